"""What workers do with jobs: claim a unit, keep its lease, and hand in rows."""

import secrets
from collections import Counter
from dataclasses import dataclass

from memlaw_client.contract.jobs import BATCHES
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SWEEPS
from memlaw_service.jobs.record import QUEUES, JobRecord, Queue, Unit
from memlaw_service.jobs.results import LOST
from memlaw_service.jobs.room import Room
from memlaw_service.jobs.store import Chunk, Store
from memlaw_service.settings import Settings

Row = tuple[bytes, Problem | None]


@dataclass(frozen=True)
class Claim:
    """The right to answer `lines`, of which the first has the index `start`."""

    job_id: str
    queue: Queue
    token: str
    start: int
    lines: list[bytes]
    attempt: int
    careful: bool


class Leases:
    """Leases are the only retry: a unit whose lease has run out is free again."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._lease_seconds = store, settings, settings.lease_seconds
        self._last_served: dict[str, float] = {}

    def _in_line(self, queue: Queue) -> list[tuple[int, JobRecord]]:
        """The jobs that could use a worker, each with the number that its owner has, in the order of their turns.

        Owners with fewer workers go first, then those that this worker has not served for longest.
        """
        if not self._store.first_due(queue, now := self._store.now()):
            return []
        jobs, room, held = self._store.active(queue), Room(self._store, self._settings), Counter[str]()
        for job in jobs:
            held[job.owner] += job.held(now)
        ready = [job for job in jobs if job.due_at <= now and not room.awaited_by(job)]
        ready.sort(key=lambda job: (held[job.owner], self._last_served.get(job.owner, 0), job.due_at))
        return [(held[job.owner], job) for job in ready]

    def has_work(self, queue: Queue) -> bool:
        return bool(self._in_line(queue))

    def shut_out(self, queue: Queue, seconds: float = 0) -> list[JobRecord]:
        """The jobs in line for that long whose owner has no worker in the queue, while another owner has some."""
        if not (jobs := [job for held, job in self._in_line(queue) if not held]):
            return []
        now = self._store.now()
        holders = {job.owner for each in QUEUES for job in self._store.active(each) if job.held(now)}
        return [job for job in jobs if holders - {job.owner} and max(job.due_at, job.created_at) <= now - seconds]

    def claim(self, queue: Queue, *, for_shut_out: bool = False) -> Claim | None:
        """A free unit of the job whose turn it is."""
        jobs = self.shut_out(queue) if for_shut_out else [job for _, job in self._in_line(queue)]
        return next(filter(None, (self.claim_from(job.id) for job in jobs)), None)

    def claim_from(self, job_id: str) -> Claim | None:
        """A free unit of this job."""
        token = secrets.token_hex(8)

        def change(job: JobRecord, now: float) -> None:
            if unit := next((unit for unit in job.units if unit.lease_until <= now), None):
                unit.careful |= unit.token is not None
                unit.token, unit.lease_until, unit.attempts = token, now + self._lease_seconds, unit.attempts + 1
                job.status, job.started_at, job.turn = "running", job.started_at or now, now

        def give_up(job: JobRecord, now: float) -> None:
            if _held(job, token):
                job.status, job.error, job.finished_at, job.units = "failed", LOST, now, []

        if not (job := self._store.update(job_id, change)) or not (unit := _held(job, token)):
            return None
        if (block := self._store.block(job_id, unit.block)) is None:
            self._store.update(job_id, give_up)
            return None
        self._last_served[job.owner] = job.turn
        lines = block.split(b"\n")[unit.start - unit.block : unit.end - unit.block]
        return Claim(job_id, job.queue, token, unit.start, lines, unit.attempts, unit.careful)

    def renew(self, claim: Claim) -> bool:
        """Whether the claim still stands. It does not if the job was canceled or deleted, or the unit taken over."""

        def change(job: JobRecord, now: float) -> None:
            if unit := _held(job, claim.token):
                unit.lease_until = now + self._lease_seconds

        job = self._store.update(claim.job_id, change)
        return bool(job and _held(job, claim.token))

    def commit(self, claim: Claim, start: int, rows: list[Row], *, release: bool) -> JobRecord | None:
        """Store the rows of the lines from `start` on, if the claim stands. A repeated commit changes nothing."""
        errors = [error for _, error in rows if error]
        chunk = Chunk(start + len(rows), b"\n".join(row for row, _ in rows)) if rows else None

        def change(job: JobRecord, now: float) -> Chunk | None:
            if not (unit := _held(job, claim.token)) or unit.start != start:
                return None
            if chunk:
                unit.start, unit.attempts = chunk.end, 1
                job.completed += len(rows) - len(errors)
                job.failed += len(errors)
                job.row_bytes, job.room_needed = job.row_bytes + len(chunk.rows), 0
            if unit.start == unit.end:
                job.units.remove(unit)
            elif release:
                _release(job, unit)
            if not job.units:
                # A batch or a sweep succeeds whatever its lines do.
                job.error = errors[0] if errors and job.operation not in (BATCHES, SWEEPS) else None
                job.status, job.finished_at = "failed" if job.error else "succeeded", now
            return chunk

        return self._store.update(claim.job_id, change)

    def put_off(self, claim: Claim, rows: list[Row]) -> JobRecord | None:
        """Hand a unit back whose rows the store has no room for. That costs no attempt."""

        def change(job: JobRecord, now: float) -> None:
            if unit := _held(job, claim.token):
                # Redis rounds up what it allocates.
                job.room_needed = 3 * sum(len(row) for row, _ in rows) // 2
                _release(job, unit)

        return self._store.update(claim.job_id, change)


def _held(job: JobRecord, token: str) -> Unit | None:
    return next((unit for unit in job.units if unit.token == token), None)


def _release(job: JobRecord, unit: Unit) -> None:
    """Give a unit back without counting the attempt. If no other is free, halve it, so that idle workers can help."""
    if job.queue == "analytic" and unit.end - unit.start > 1 and all(other.token for other in job.units):
        middle = (unit.start + unit.end) // 2
        job.units.append(Unit(block=unit.block, start=middle, end=unit.end, careful=unit.careful))
        unit.end = middle
    unit.token, unit.lease_until, unit.attempts = None, 0, unit.attempts - 1
