"""Answers a request to any operation, from JSON to JSON. Importing this module does not load the mathematics."""

import math
import pkgutil
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from memlaw_client.contract.base import Reply
from memlaw_client.contract.laws import Law
from memlaw_client.contract.operations import OPERATIONS
from memlaw_client.contract.plots import FIGURE_1, PLOTS
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.tables import READ_TABLE
from memlaw_client.wire import dump_json
from memlaw_service.operations import handlers
from memlaw_service.operations.bulk import too_bulky
from memlaw_service.operations.handler import HANDLERS as _ENTERED
from memlaw_service.operations.handler import Handler
from memlaw_service.operations.validation import input_problem, validation_problem

SERVED = {each.name: each for each in (*OPERATIONS.values(), READ_TABLE, *PLOTS.values(), FIGURE_1)}

# Two threads that enter the library at different modules could each wait for the other.
_LOADING = threading.Lock()


@cache
def load_handlers() -> dict[str, Handler]:
    """Imports the mathematics, which takes most of a second and 110 MB. It must not be interrupted."""
    with _LOADING:
        for module in pkgutil.iter_modules(handlers.__path__):
            import_module(f"{handlers.__name__}.{module.name}")
    return _ENTERED


class _Handlers(Mapping[str, Handler]):
    """The names are known from the contract. Asking for a handler loads them all."""

    def __getitem__(self, name: str) -> Handler:
        return load_handlers()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(SERVED)

    def __len__(self) -> int:
        return len(SERVED)


HANDLERS = _Handlers()

Body = bytes | dict[str, Any]


@dataclass(frozen=True)
class TooCostly:
    """The request has a valid shape. Its reply would take about `seconds` and `reply_bytes`."""

    seconds: float
    reply_bytes: int
    law: Law | None = None


def answer(name: str, body: Body) -> bytes | Problem:
    outcome = answer_within(name, body, math.inf)
    assert not isinstance(outcome, TooCostly)
    return outcome


def answer_within(name: str, body: Body, budget: float) -> bytes | Problem | TooCostly:
    """The reply as JSON, unless the request is bad or is estimated to take more than `budget` seconds."""
    handler = HANDLERS[name]
    from memlaw import InputError

    model = handler.operation.request
    if isinstance(body, bytes) and (refusal := too_bulky(body)):
        return refusal
    try:
        request = model.model_validate_json(body) if isinstance(body, bytes) else model.model_validate(body)
    except ValidationError as failure:
        return validation_problem(model, failure)
    if budget < math.inf:
        fields, text = vars(request), body if isinstance(body, bytes) else dump_json(body)
        if (seconds := handler.cost.seconds_for(fields, text)) > budget:
            return TooCostly(seconds, handler.cost.reply_bytes(fields, text), fields.get("law"))
    try:
        return to_json(handler.run(request))
    except InputError as error:
        return input_problem(error)


def refusal_of(law: Law) -> Problem | None:
    from memlaw import InputError, as_law

    try:
        as_law(law)
    except InputError as error:
        return input_problem(error)
    return None


def to_json(reply: Reply) -> bytes:
    return reply.__pydantic_serializer__.to_json(reply, exclude_none=True)
