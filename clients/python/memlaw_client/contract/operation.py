"""What an operation is, and how an entry of the table becomes a method of the clients."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, Generic, TypeVar

from memlaw_client.binding import Method, P
from memlaw_client.contract.base import Reply, Request

R = TypeVar("R", bound=Reply)


@dataclass(frozen=True)
class Operation(Generic[R]):
    name: str
    request: type[Request]
    reply: type[R]
    summary: str

    @property
    def path(self) -> str:
        return f"/v1/{self.name}"


OPERATIONS: dict[str, Operation[Any]] = {}


def operation(name: str, request: type[Request]) -> Callable[[Callable[Concatenate[Any, P], R]], Method[P, R]]:
    """Decorates a method without a body. Its parameters are fields of the request, and its docstring the summary."""

    def enter(declared: Callable[Concatenate[Any, P], R]) -> Method[P, R]:
        signature = inspect.signature(declared)
        signature = signature.replace(parameters=list(signature.parameters.values())[1:])
        entry = OPERATIONS[name] = Operation(name, request, signature.return_annotation, declared.__doc__ or "")

        @wraps(declared)
        def start(*arguments: P.args, **keywords: P.kwargs) -> Any:
            # Imported here because the service and the command should not wait for the HTTP library.
            from memlaw_client.calls import call

            given = signature.bind(*arguments, **keywords)
            return call(entry, **dict(zip(signature.parameters, given.args, strict=False)), **given.kwargs)

        start.__signature__ = signature  # type: ignore[attr-defined]
        return Method(start)

    return enter
