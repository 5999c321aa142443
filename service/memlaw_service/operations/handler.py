"""What the service adds to an operation of the contract."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic

from memlaw_client.contract.base import MOST_ROWS
from memlaw_client.contract.operations import Operation, Q, R

# No problem document is longer.
PROBLEM_BYTES = 1000


@dataclass(frozen=True)
class Handler(Generic[Q, R]):
    """`cost` estimates the seconds that `run` takes. It decides where a request runs, so it must be quick itself.

    `row_bytes` caps the JSON of one row of the reply. Rows answer the items of the field `rows_of`.
    """

    operation: Operation[Q, R]
    run: Callable[[Q], R]
    cost: Callable[[Q], float]
    row_bytes: int
    rows_of: str | None = None

    def reply_bytes(self, fields: Mapping[str, Any]) -> int:
        items = fields.get(self.rows_of) if self.rows_of else None
        return PROBLEM_BYTES + self.row_bytes * (min(len(items), MOST_ROWS) if isinstance(items, list) else 1)
