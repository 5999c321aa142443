"""What workers do with jobs: claim a unit, keep its lease, and hand in rows."""

import secrets
from dataclasses import dataclass

from memlaw_client.contract.jobs import BATCHES
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SWEEPS
from memlaw_service.jobs.record import JobRecord, Queue, Unit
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
        self._store, self._lease_seconds = store, settings.lease_seconds

    def has_work(self, queue: Queue) -> bool:
        return self._first_due(queue) is not None

    def _first_due(self, queue: Queue) -> str | None:
        return self._store.first_due(queue, self._store.now())

    def claim(self, queue: Queue) -> Claim | None:
        """A free unit of the job whose turn it is."""
        while job_id := self._first_due(queue):
            if claim := self.claim_from(job_id):
                return claim
        return None

    def claim_from(self, job_id: str) -> Claim | None:
        """A free unit of this job."""
        token = secrets.token_hex(8)

        def change(job: JobRecord, now: float) -> None:
            if unit := next((unit for unit in job.units if unit.lease_until <= now), None):
                unit.careful |= unit.token is not None
                unit.token, unit.lease_until, unit.attempts = token, now + self._lease_seconds, unit.attempts + 1
                job.status, job.started_at, job.turn = "running", job.started_at or now, now

        job = self._store.update(job_id, change)
        if job and (unit := _held(job, token)) and (block := self._store.block(job_id, unit.block)) is not None:
            lines = block.split(b"\n")[unit.start - unit.block : unit.end - unit.block]
            return Claim(job_id, job.queue, token, unit.start, lines, unit.attempts, unit.careful)
        return None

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
                job.row_bytes += len(chunk.rows)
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


def _held(job: JobRecord, token: str) -> Unit | None:
    return next((unit for unit in job.units if unit.token == token), None)


def _release(job: JobRecord, unit: Unit) -> None:
    """Give a unit back without counting the attempt. If no other is free, halve it, so that idle workers can help."""
    if job.queue == "analytic" and unit.end - unit.start > 1 and all(other.token for other in job.units):
        middle = (unit.start + unit.end) // 2
        job.units.append(Unit(block=unit.block, start=middle, end=unit.end, careful=unit.careful))
        unit.end = middle
    unit.token, unit.lease_until, unit.attempts = None, 0, unit.attempts - 1
