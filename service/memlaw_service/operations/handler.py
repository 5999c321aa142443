"""What the service adds to an operation of the contract."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from memlaw_client.contract.operations import Operation, Q, R


@dataclass(frozen=True)
class Handler(Generic[Q, R]):
    """`cost` estimates the seconds that `run` takes. It decides where a request runs, so it must be quick itself."""

    operation: Operation[Q, R]
    run: Callable[[Q], R]
    cost: Callable[[Q], float]
