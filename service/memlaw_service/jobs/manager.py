"""What owners do with jobs: submit, look, cancel and delete."""

import hashlib
import itertools
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError
from memlaw_service.jobs.record import ENDED, JobRecord, Queue, Unit
from memlaw_service.jobs.room import Room
from memlaw_service.jobs.store import Store, StoreFull, StoreUnavailable
from memlaw_service.logs import log
from memlaw_service.settings import Settings

_BLOCKS_A_JOB = 16
_BLOCK_LINES = 2000
_BLOCK_BYTES = 2**20

# A new job goes ahead of jobs that were served this recently, which cannot starve them.
_HEAD_START_SECONDS = 30.0
_RETRY_AFTER_SECONDS = 5

_NO_SUCH_JOB = Problem.of(404, "job_not_found", "You have no job with this id.", "List your jobs to find it.")
_KEY_REUSED = Problem.of(
    422, "idempotency_key_reused", "It was used for another request.", "Send a new key.", "Idempotency-Key"
)
_MAKE_DURABLE = (
    "The operator must run Redis with --appendonly yes --appendfsync always --maxmemory-policy noeviction, or set"
    " MEMLAW_REDIS_IS_DURABLE=true if it is durable by other means."
)
_WAITING_FOR: dict[Queue, str] = {
    "analytic": "A worker. None is alive: start `memlaw worker`.",
    "training": "A training worker. None is alive: install memlaw[train], and start `memlaw worker --queues training`.",
}


class JobManager:
    """Refusals are raised as `ProblemError`. `announce` tells workers that there is something new."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        announce: Callable[[], None] = lambda: None,
        has_worker: Callable[[Queue], bool] = lambda _: True,
    ) -> None:
        self.store, self._settings, self._announce, self._has_worker = store, settings, announce, has_worker

    def submit(
        self, owner: str, operation: str, text: bytes, reply_bytes: int, key: str | None, runs: list[int] | None = None
    ) -> JobRecord:
        """Store a job with a line for each line of `text`. The same owner and `key` give the same job again.

        With `runs` it is a training job: each line is a unit of its own, and gives that many rows.
        """
        lines = text.split(b"\n")
        if runs:
            edges = itertools.pairwise(itertools.accumulate(runs, initial=0))
            units = [Unit(block=start, start=start, end=end) for start, end in edges]
            blocks = {unit.block: line for unit, line in zip(units, lines, strict=True)}
        else:
            units = _units(lines)
            blocks = {unit.block: b"\n".join(lines[unit.start : unit.end]) for unit in units}
        now = self.store.now()
        job = JobRecord(
            id=hashlib.sha256(f"{owner}:{key}".encode()).hexdigest()[:24] if key else secrets.token_hex(12),
            owner=owner,
            operation=operation,
            queue="training" if runs else "analytic",
            fingerprint=hashlib.sha256(operation.encode() + b"\n" + text).hexdigest(),
            total=units[-1].end,
            created_at=now,
            turn=now - _HEAD_START_SECONDS,
            # The input is held until the job ends, and each row repeats its line's custom_id.
            reserved_bytes=2 * len(text) + reply_bytes,
            owners=len(set(self._settings.owners_by_secret.values())) or 1,
            units=units,
        )
        stored = self.store.create(job, blocks, partial(self._admit, job))
        if stored.fingerprint != job.fingerprint:
            raise ProblemError(_KEY_REUSED)
        self._announce()
        # The job is stored, so its owner must learn its id even if the store fails now.
        with suppress(StoreUnavailable):
            self._explain([stored])
        return stored

    def _explain(self, jobs: list[JobRecord]) -> list[JobRecord]:
        """A worker that is shutting down no longer reports, but still holds its leases."""
        room, has_worker, now = Room(self.store, self._settings), cache(self._has_worker), cache(self.store.now)
        for job in jobs:
            if job.finished_at is None:
                job.waiting_for = room.awaited_by(job)
                if not (job.waiting_for or has_worker(job.queue) or job.held(now())):
                    job.waiting_for = _WAITING_FOR[job.queue]
        return jobs

    def check_ready(self) -> None:
        """Raise the reason why the store serves nobody. What only one owner lacks is no such reason."""
        if self._usable_room().holds_up_ordinary_rows():
            raise StoreFull(self.store.when_full)

    def _usable_room(self) -> Room:
        if not self._settings.redis_is_durable and (hazard := self.store.hazard()):
            raise ProblemError(Problem.of(503, "store_not_durable", hazard, _MAKE_DURABLE))
        if (room := Room(self.store, self._settings)).store_is_full():
            raise StoreFull(self.store.when_full)
        return room

    def _admit(self, job: JobRecord, active_jobs: int) -> None:
        room = self._usable_room()
        if active_jobs >= (most := self._settings.max_active_jobs):
            cause = f"You have {most} jobs waiting or running, which is the limit."
            problem = Problem.of(429, "too_many_jobs", cause, "Wait for one to end, cancel one, or send a batch.")
            raise ProblemError(problem, _RETRY_AFTER_SECONDS)
        need = f"The job needs about {job.size:,} bytes of storage"
        if room.is_below_cap and job.size > room.in_store:
            raise StoreFull(f"{self.store.when_full} {need}, and {room.in_store:,.0f} are left.")
        if job.size > (free := room.in_share(job)):
            remedy = f"Delete old jobs, send less at once, or have the operator {room.operators_remedy}."
            raise ProblemError(Problem.of(413, "storage_full", f"{need}, and your share has {free:,} left.", remedy))

    def get(self, owner: str, job_id: str) -> JobRecord:
        return self._explain([self._own(owner, job_id)])[0]

    def _own(self, owner: str, job_id: str) -> JobRecord:
        """Another owner's job looks like no job."""
        job = self.store.get(job_id)
        if not job or job.owner != owner:
            raise ProblemError(_NO_SUCH_JOB)
        return job

    def owned(self, owner: str, before: str | None, limit: int) -> list[JobRecord]:
        return self._explain(self.store.owned(owner, before, limit))

    def cancel(self, owner: str, job_id: str) -> JobRecord:
        """A job that has ended stays as it is."""

        def change(job: JobRecord, now: float) -> None:
            if job.finished_at is None:
                job.skipped = sorted((unit.start, unit.end) for unit in job.units)
                job.status, job.finished_at, job.units = "canceled", now, []

        self.store.update(self._own(owner, job_id).id, change)
        return self.get(owner, job_id)

    def delete(self, owner: str, job_id: str) -> None:
        self.store.delete(self._own(owner, job_id).id)

    def expire(self) -> None:
        """Delete the jobs that ended longer ago than the retention, if there is one."""
        if days := self._settings.retention_days:
            while job_id := self.store.first_due(ENDED, self.store.now() - days * 86400):
                self.store.delete(job_id)
                log.info("job_expired job_id=%s", job_id)


def _units(lines: list[bytes]) -> list[Unit]:
    """Enough blocks to occupy several workers, each small enough to load at every claim."""
    most_lines = min(-(-len(lines) // _BLOCKS_A_JOB), _BLOCK_LINES)
    units, start, size = [], 0, 0
    for end, line in enumerate(lines, start=1):
        size += len(line)
        if end - start == most_lines or size >= _BLOCK_BYTES or end == len(lines):
            units.append(Unit(block=start, start=start, end=end))
            start, size = end, 0
    return units
