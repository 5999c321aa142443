"""Jobs and batches."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from memlaw_client.contract.base import Reply, Request, at_most
from memlaw_client.contract.problem import Problem

BATCHES = "batches"
MOST_BATCH_LINES = 100_000
PAGE_ROWS = 1_000
MOST_PAGE_ROWS = 10_000

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]


class Progress(Reply):
    completed: int
    """Lines that have an answer, or a sweep's runs that were trained."""
    failed: int
    """Lines or runs that have an error."""
    total: int


class Job(Reply):
    id: str
    operation: str
    status: Status
    progress: Progress
    waiting_for: str | None = None
    """What must be started before the job can go on, while no worker serves its queue."""
    error: Problem | None = None
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def is_finished(self) -> bool:
        return self.status not in ("queued", "running")


class JobPage(Reply):
    jobs: list[Job]
    """Newest first."""
    next_cursor: str | None = None
    """Pass it as `cursor` for the next page. It is absent on the last."""


class BatchLine(Request):
    custom_id: Annotated[str, Field(max_length=256)] | None = None
    """Any text, returned with the line's result."""
    operation: str
    """The name of an operation, such as context/gap."""
    body: dict[str, Any]


class BatchRequest(Request):
    requests: Annotated[list[Any], at_most(MOST_BATCH_LINES, least=1)] = Field(
        examples=[
            [
                {
                    "custom_id": "a",
                    "operation": "context/gap",
                    "body": {"law": {"kind": "fractional", "d": 0.3}, "context": 9},
                }
            ]
        ]
    )
    """Objects with `custom_id`, `operation` and `body`. A bad one fails alone."""


class BatchRow(Reply):
    index: int
    """The line's position in the batch, from 0."""
    custom_id: str | None = None
    response: dict[str, Any] | None = None
    error: Problem | None = None


class BatchPage(Reply):
    rows: list[BatchRow]
    next_cursor: str | None = None
