"""The few primitives that the lifecycle needs from a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from memlaw_service.jobs.record import JobRecord


class StoreUnavailable(Exception):
    """The store did not answer. A write may or may not have happened."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, one a line. `end` is the index after the last."""

    end: int
    rows: bytes


# Is given the stored bytes, and the number of active jobs that the owner has in that queue.
Admit = Callable[[int, int], None]
Change = Callable[[JobRecord, float], Chunk | None]


class Store(ABC):
    """Every method is atomic across threads and processes, and durable once it returns.

    Callbacks may run more than once, so they must not have effects of their own. If one raises,
    nothing is written. Any method can raise `StoreUnavailable`.
    """

    # How long a request waits for the store before it is refused.
    patience_seconds: float

    @abstractmethod
    def now(self) -> float:
        """The one clock that all workers share. Reading it shows that the store answers."""

    @abstractmethod
    def create(self, job: JobRecord, blocks: Mapping[int, bytes], admit: Admit) -> JobRecord:
        """Store a job and its input if `admit` does not raise. If its id is taken, return that job instead."""

    @abstractmethod
    def update(self, job_id: str, change: Change) -> JobRecord | None:
        """Let `change` edit the job, given the time, and add the chunk that it returns. Input goes when a job ends."""

    @abstractmethod
    def delete(self, job_id: str) -> None: ...

    @abstractmethod
    def get(self, job_id: str) -> JobRecord | None: ...

    @abstractmethod
    def owned(self, owner: str, before: str | None, limit: int) -> list[JobRecord]:
        """An owner's jobs whose `position` is below `before`, newest first."""

    @abstractmethod
    def first_due(self, lane: str, until: float) -> str | None:
        """The id of the lane's job with the earliest `due_at`, if that is no later than `until`."""

    @abstractmethod
    def block(self, job_id: str, start: int) -> bytes | None: ...

    @abstractmethod
    def chunks(self, job_id: str, after: int, limit: int) -> list[Chunk]:
        """The first chunks whose `end` is above `after`, in order."""

    @abstractmethod
    def count(self, lane: str) -> int: ...

    @abstractmethod
    def stored_bytes(self) -> int: ...
