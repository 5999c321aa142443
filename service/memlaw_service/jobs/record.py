"""A job as it is stored. A change here is a change of the stored format: see docs/production.md."""

from datetime import UTC, datetime
from typing import Literal

import pydantic_core
from pydantic import BaseModel, Field, ValidationError

from memlaw_client.contract.jobs import Job, Progress, Status
from memlaw_client.contract.problem import Problem

FORMAT = 1

Queue = Literal["analytic", "training"]
QUEUES: tuple[Queue, ...] = ("analytic", "training")

# Jobs that have ended wait in this lane until they are deleted.
ENDED = "ended"


class NewerFormat(Exception):
    def __init__(self, found: object) -> None:
        super().__init__(f"The store has format {found}, and this memlaw reads format {FORMAT}. Upgrade memlaw.")


class Unit(BaseModel):
    """The lines from `start` up to `end` that have no row yet. In training, one line gives all those rows."""

    block: int
    """The index of the first line of the stored block that holds them."""
    start: int
    end: int
    attempts: int = 0
    """Claims since the last finished line."""
    careful: bool = False
    """A worker was lost here, so each line is stored as it ends, to find the one at fault."""
    token: str | None = None
    """Names the current attempt. Only it may write."""
    lease_until: float = 0


class JobRecord(BaseModel):
    """Times are seconds since 1970 on the store's clock."""

    format: Literal[1] = 1
    id: str
    owner: str
    operation: str
    queue: Queue
    fingerprint: str
    status: Status = "queued"
    total: int
    completed: int = 0
    failed: int = 0
    error: Problem | None = None
    created_at: float
    started_at: float | None = None
    finished_at: float | None = None
    turn: float
    """Of the jobs with a free unit, the one with the earliest turn is served next."""
    reserved_bytes: int
    row_bytes: int = 0
    owners: int = 1
    """How many shared the store when the job was submitted. Workers do not know the keys."""
    room_needed: int = 0
    """Rows were computed that the store could not take. They are computed again once it has this much room."""
    units: list[Unit]
    skipped: list[tuple[int, int]] | None = None
    """The spans of lines, with their ends excluded, that canceling left without rows. Release 0.1.0 kept none."""
    waiting_for: str | None = Field(default=None, exclude=True)
    """Never stored: the manager fills it in for the owner."""

    @classmethod
    def decode(cls, data: bytes | str) -> "JobRecord":
        try:
            return cls.model_validate_json(data)
        except ValidationError:
            if (found := pydantic_core.from_json(data).get("format")) != FORMAT:
                raise NewerFormat(found) from None
            raise

    def encode(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @property
    def lane(self) -> str:
        return self.queue if self.finished_at is None else ENDED

    @property
    def due_at(self) -> float:
        """From when the job needs a worker. For one that has ended, when it did."""
        if self.finished_at is not None:
            return self.finished_at
        return min(unit.lease_until if unit.token else self.turn for unit in self.units)

    def held(self, now: float) -> int:
        """How many workers it has."""
        return sum(unit.lease_until > now for unit in self.units)

    @property
    def size(self) -> int:
        """What the job counts against the cap on stored bytes."""
        return 1000 + max(self.reserved_bytes if self.finished_at is None else 0, self.row_bytes)

    @property
    def position(self) -> str:
        """Sorts an owner's jobs by age."""
        return f"{round(self.created_at * 1e6):017d}-{self.id}"

    def public(self) -> Job:
        times = {name: getattr(self, name) for name in ("created_at", "started_at", "finished_at")}
        moments = {name: datetime.fromtimestamp(each, UTC) for name, each in times.items() if each is not None}
        progress = Progress(completed=self.completed, failed=self.failed, total=self.total)
        shared = {name: getattr(self, name) for name in ("id", "operation", "status", "waiting_for", "error")}
        return Job(progress=progress, **shared, **moments)
