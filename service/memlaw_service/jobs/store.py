"""The few primitives that the lifecycle needs from a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from memlaw_client.contract.problem import Problem
from memlaw_service.jobs.record import JobRecord, Queue


class StoreUnavailable(Exception):
    """The store did not answer. A write may or may not have happened. The message is for the log alone."""

    @property
    def problem(self) -> Problem:
        """What a caller is told."""
        remedy = "Try again shortly. Calls that need no job still work."
        return Problem.of(503, "store_unavailable", "The job store does not answer.", remedy)


class StoreFull(StoreUnavailable):
    """A write found no room, and did not happen. The message is the store's `when_full`."""

    @property
    def problem(self) -> Problem:
        return Problem.of(507, "store_full", str(self), "Delete old jobs, or have the operator make room.")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, one a line. `end` is the index after the last."""

    end: int
    rows: bytes


# Is given the number of active jobs that the owner has in that queue.
Admit = Callable[[int], None]
Change = Callable[[JobRecord, float], Chunk | None]


class Store(ABC):
    """Every method is atomic across threads and processes, and durable once it returns.

    Callbacks may run more than once, so they must not have effects of their own. If one raises,
    nothing is written. Any method can raise `StoreUnavailable`.

    A full store refuses only new jobs and new rows, with `StoreFull`. Leases, canceling and deleting go on working.
    """

    # How long a request waits for the store before it is refused.
    patience_seconds: float
    # The cause of a lack of room, as a sentence.
    when_full: str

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
    def active(self, queue: Queue) -> list[JobRecord]:
        """The queue's jobs that have not ended."""

    @abstractmethod
    def block(self, job_id: str, start: int) -> bytes | None: ...

    @abstractmethod
    def chunks(self, job_id: str, after: int, limit: int) -> list[Chunk]:
        """The first chunks whose `end` is above `after`, in order."""

    @abstractmethod
    def count(self, lane: str) -> int: ...

    @abstractmethod
    def usage(self) -> dict[str, int]:
        """The sum of each owner's jobs' `size`. Inside `create`, it holds until the job is stored."""

    @abstractmethod
    def room(self) -> float:
        """The bytes that the disk or the memory behind the store has left."""

    @abstractmethod
    def hazard(self) -> str | None:
        """Why the store could lose a job that it took, as a sentence."""

    @abstractmethod
    def tidy(self) -> None:
        """Go on for a moment with giving back the space of deleted jobs."""
