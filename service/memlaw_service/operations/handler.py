"""What the service adds to an operation of the contract."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic

from memlaw_client.contract.base import MOST_ROWS
from memlaw_client.contract.operations import Operation, Q, R

# No problem document is longer.
PROBLEM_BYTES = 1000
NUMBER_BYTES = 25

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Handler(Generic[Q, R]):
    """`cost` estimates the seconds that `run` takes. It decides where a request runs, so it must be quick itself.

    `size` caps the JSON of the reply, from fields that may not have been checked yet.
    """

    operation: Operation[Q, R]
    run: Callable[[Q], R]
    cost: Callable[[Q], float]
    size: Callable[[Fields], int]

    def reply_bytes(self, fields: Fields) -> int:
        return PROBLEM_BYTES + self.size(fields)


def rows(row_bytes: int, *lists: str) -> Callable[[Fields], int]:
    """The size of a reply with a row for each combination of the items of these fields."""

    def size(fields: Fields) -> int:
        count = 1
        for name in lists:
            count *= items_of(fields, name)
        return row_bytes * min(count, MOST_ROWS)

    return size


def lags(lag_bytes: int, name: str, *, default: int, most: int) -> Callable[[Fields], int]:
    """The size of a reply with entries for as many lags as this field says."""
    return lambda fields: lag_bytes * count_of(fields, name, default=default, most=most)


def count_of(fields: Fields, name: str, *, default: int, most: int) -> int:
    return int(count if isinstance(count := fields.get(name), int | float) and 0 < count <= most else default)


def items_of(fields: Fields, name: str) -> int:
    return len(items) if isinstance(items := fields.get(name), list) else 1


def fields_of(fields: Fields, name: str) -> Fields:
    """Those of a nested object."""
    inner = fields.get(name)
    return inner if isinstance(inner, dict) else getattr(inner, "__dict__", {})


def law_bytes(fields: Fields) -> int:
    """For a reply that repeats the law."""
    law = fields_of(fields, "law")
    return 100 * sum(items_of(law, name) for name in law)
