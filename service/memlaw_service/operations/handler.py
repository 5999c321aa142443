"""What the service adds to an operation of the contract."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

from memlaw_client.contract.base import Reply
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.operations import OPERATIONS
from memlaw_service.operations.cost import Cost

F = TypeVar("F", bound=Callable[..., Reply])

# For the examples.
LAW = {"kind": "fractional", "d": 0.3}
ARFIMA = LAW | {"ar": [0.5]}
POWER_LAW = {"kind": "algebraic", "alpha": 1.1}
_NOISE = random.Random(0)
SERIES = [round(each, 2) for each in accumulate((_NOISE.gauss() for _ in range(200)), lambda last, new: last / 2 + new)]


@dataclass(frozen=True)
class Handler:
    """The `example` is a small request, which the OpenAPI document shows."""

    operation: Operation[Any]
    run: Callable[[Any], Reply]
    cost: Cost
    example: dict[str, Any]


HANDLERS: dict[str, Handler] = {}


def handles(operation: str | Operation[Any], cost: Cost, /, **example: Any) -> Callable[[F], F]:
    """Enters a function from a request to its reply. The keywords are the fields of an example."""
    entry = OPERATIONS[operation] if isinstance(operation, str) else operation

    def enter(run: F) -> F:
        HANDLERS[entry.name] = Handler(entry, run, cost, example)
        return run

    return enter
