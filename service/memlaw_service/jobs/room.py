"""Whether there is room for a job's rows: on the disk or in the memory of the store, and in its owner's share."""

from functools import cached_property

from memlaw_service.jobs.record import QUEUES, JobRecord
from memlaw_service.jobs.store import Store
from memlaw_service.settings import Settings

# With less than this, a store counts as full.
LEAST_ROOM = 2**20
# With more than this, a row that does not fit is its own job's trouble, and says nothing about the service.
_AMPLE_ROOM = 16 * 2**20


class Room:
    """As it is now. The store is asked at most once for each figure."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._cap = store, int(settings.max_stored_bytes)

    @cached_property
    def in_store(self) -> float:
        return self._store.room()

    @cached_property
    def _usage(self) -> dict[str, int]:
        return self._store.usage()

    @cached_property
    def _active(self) -> list[JobRecord]:
        return [job for queue in QUEUES for job in self._store.active(queue)]

    @cached_property
    def _capacity(self) -> int:
        """What the owners share: the cap, or less if the disk or Redis could not hold that much."""
        if (spare := self.in_store - LEAST_ROOM) >= self._cap:
            return self._cap
        unfilled = sum(max(job.reserved_bytes - job.row_bytes, 0) for job in self._active)
        return min(self._cap, sum(self._usage.values()) - unfilled + int(spare))

    @property
    def is_below_cap(self) -> bool:
        return self._capacity < self._cap

    @property
    def operators_remedy(self) -> str:
        return "give the store more disk space or memory" if self.is_below_cap else "raise MEMLAW_MAX_STORED_BYTES"

    def in_share(self, job: JobRecord) -> int:
        """What its owner may still store. Half of the capacity is kept for the owners in equal parts."""
        kept, own = self._capacity // (2 * job.owners), self._usage.get(job.owner, 0)
        others = [size for owner, size in self._usage.items() if owner != job.owner]
        # Jobs outlast their owner's key, so more may have jobs than have a part.
        with_parts = sorted(others + [0] * (job.owners - 1 - len(others)))[: job.owners - 1]
        free = self._capacity - own - sum(others)
        # Others may be above their shares, as after a key was added. What is free of the own part still counts.
        return max(free - sum(max(kept - size, 0) for size in with_parts), min(kept - own, free), 0)

    def store_is_full(self, job: JobRecord | None = None) -> bool:
        return self.in_store < LEAST_ROOM + (job.room_needed if job else 0)

    def holds_up_ordinary_rows(self) -> bool:
        """A store that jobs have filled keeps the room that their last rows did not fit into."""
        return any(map(self.store_is_full, self._active)) and self.in_store < _AMPLE_ROOM

    def awaited_by(self, job: JobRecord) -> str | None:
        """What keeps the job from going on, in the words of `waiting_for`."""
        if self.store_is_full(job):
            return f"Room in the store. {self._store.when_full} Delete old jobs, or have the operator make room."
        if job.row_bytes > job.reserved_bytes and not self.in_share(job):
            return (
                "Room in your share of the store, which its rows have filled. Delete old jobs, cancel this one to read"
                f" the rows so far, or have the operator {self.operators_remedy}."
            )
        return None
