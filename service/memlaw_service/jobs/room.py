"""Whether there is room for a job's rows: on the disk or in the memory of the store, and in its owner's share."""

from functools import cached_property

from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.store import Store
from memlaw_service.settings import Settings

# With less than this, a store counts as full.
LEAST_ROOM = 2**20


class Room:
    """As it is now. The store is asked at most once for each figure."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._cap = store, settings.max_stored_bytes

    @cached_property
    def in_store(self) -> float:
        return self._store.room()

    @cached_property
    def _usage(self) -> dict[str, int]:
        return self._store.usage()

    def in_share(self, job: JobRecord) -> int:
        """What its owner may still store. Half of the cap is kept for the owners in equal parts; the rest is common."""
        kept = self._cap // (2 * job.owners)
        others = [max(size, kept) for owner, size in self._usage.items() if owner != job.owner]
        without_jobs = max(job.owners - 1 - len(others), 0)
        own, free = self._usage.get(job.owner, 0), self._cap - sum(self._usage.values())
        # Others may be above their shares, as after a key was added. What is free of the own part still counts.
        return max(self._cap - sum(others) - without_jobs * kept - own, min(kept - own, free), 0)

    def store_is_full(self, job: JobRecord | None = None) -> bool:
        return self.in_store < LEAST_ROOM + (job.room_needed if job else 0)

    def awaited_by(self, job: JobRecord) -> str | None:
        """What keeps the job from going on, in the words of `waiting_for`."""
        if self.store_is_full(job):
            return f"Room in the store. {self._store.when_full} Delete old jobs, or have the operator make room."
        if job.row_bytes > job.reserved_bytes and not self.in_share(job):
            return (
                "Room in your share of the store, which its rows have filled. Delete old jobs, cancel this one to read"
                " the rows so far, or have the operator raise MEMLAW_MAX_STORED_BYTES."
            )
        return None
