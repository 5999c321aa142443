"""Gives one job one slice of time. Celery's task and the embedded workers both call this.

The mathematics and torch are imported only when a unit needs them, so an idle worker is small and starts at once.
"""

import threading
import time
from collections.abc import Callable

from memlaw_client.contract.problem import INTERNAL_ERROR, Problem
from memlaw_service.jobs.leases import Claim, Leases, Row
from memlaw_service.jobs.record import JobRecord, Queue
from memlaw_service.jobs.store import StoreFull, StoreUnavailable
from memlaw_service.logs import log
from memlaw_service.memory import memory_limited
from memlaw_service.operations.registry import load_handlers
from memlaw_service.settings import Settings
from memlaw_worker.supervision import Interrupted, Supervision

# A worker leaves a job after this long, so that other jobs get their turn.
SLICE_SECONDS = 1.0
_SLICE_BYTES = 2**20


class Runner:
    """Set `stopping` to have it hand back what it holds. It must run on the main thread.

    `process` is its number among its worker's processes, from 0, which picks its GPU.
    """

    def __init__(self, leases: Leases, settings: Settings, process: int = 0) -> None:
        self._leases, self._settings, self.process = leases, settings, process
        self.stopping = threading.Event()

    def run_slice(
        self, queue: Queue, on_claim: Callable[[], None] = lambda: None, *, for_shut_out: bool = False
    ) -> bool:
        """Whether there was anything to do.

        A turn is a slice of time, not one unit: a small job would otherwise wait behind a slow line for each unit.
        """
        if not (claim := self._leases.claim(queue, for_shut_out=for_shut_out)):
            return False
        deadline = time.monotonic() + SLICE_SECONDS
        while claim:
            job = self._run_unit(claim, deadline, on_claim)
            # Only a claim in turn checks for room.
            has_room = job and not job.room_needed and job.row_bytes <= job.reserved_bytes
            if not has_room or time.monotonic() > deadline or self.stopping.is_set():
                break
            claim = self._leases.claim_from(claim.job_id)
        return True

    def _run_unit(self, claim: Claim, deadline: float, on_claim: Callable[[], None]) -> JobRecord | None:
        log.info("unit_claimed job_id=%s line=%d attempt=%d", claim.job_id, claim.start, claim.attempt)
        on_claim()
        with Supervision(lambda: self._leases.renew(claim), self._settings, self.stopping) as supervision:
            is_training = claim.queue == "training"
            job = self._train(claim, supervision) if is_training else self._work(claim, deadline, supervision)
        if job and job.room_needed:
            log.warning("job_needs_room job_id=%s bytes=%d", job.id, job.room_needed)
        if job and job.finished_at:
            log.info("job_ended job_id=%s status=%s failed=%d", job.id, job.status, job.failed)
        return job

    def _work(self, claim: Claim, deadline: float, supervision: Supervision) -> JobRecord | None:
        from memlaw_service.operations.lines import answer_line, fail_line

        if problem := self._given_up(claim):
            return self._commit(claim, claim.start, [fail_line(claim.start, claim.lines[0], problem)])

        # Outside `supervision.run`, because an import must not be interrupted.
        load_handlers()
        rows: list[Row] = []
        start, size = claim.start, 0
        with memory_limited(self._settings.memory_limit):
            for index, line in enumerate(claim.lines, start=claim.start):
                if claim.careful and rows:
                    if not (job := self._commit(claim, start, rows, release=False)) or job.room_needed:
                        return job
                    start, rows = index, []
                try:
                    rows.append(supervision.run(answer_line, index, line))
                except Interrupted as interruption:
                    if interruption.timed_out:
                        rows.append(fail_line(index, line, self._too_slow("Split the request.")))
                    break
                size += len(rows[-1][0])
                if size > _SLICE_BYTES or time.monotonic() > deadline:
                    break
        return self._commit(claim, start, rows)

    def _train(self, claim: Claim, supervision: Supervision) -> JobRecord | None:
        """A stack is trained whole, or handed back whole."""
        from memlaw_service.sweeps.stack import fail_stack

        rows: list[Row] = []
        if not (problem := self._given_up(claim)):
            try:
                from memlaw_worker.training.placement import train_on_own_device

                rows = train_on_own_device(self.process, claim.start, claim.lines[0], supervision.start_checks())
            except Interrupted as interruption:
                problem = self._too_slow("Lower the steps, batch or context.") if interruption.timed_out else None
            except Exception:
                log.exception("stack_crashed job_id=%s index=%d", claim.job_id, claim.start)
                problem = INTERNAL_ERROR
        if problem:
            rows = fail_stack(claim.start, claim.lines[0], problem)
        return self._commit(claim, claim.start, rows)

    def _given_up(self, claim: Claim) -> Problem | None:
        if claim.attempt <= self._settings.max_attempts:
            return None
        cause = f"Its worker was lost {claim.attempt - 1} times while running it, as when memory runs out."
        return Problem.of(422, "worker_lost", cause, "Split the request, or give the workers more memory.")

    def _too_slow(self, remedy: str) -> Problem:
        return Problem.of(
            422, "time_limit", f"It ran for more than {self._settings.time_limit_seconds:,.15g} seconds.", remedy
        )

    def _commit(self, claim: Claim, start: int, rows: list[Row], *, release: bool = True) -> JobRecord | None:
        """Finished rows are worth waiting for the store, for as long as the lease could still be ours."""
        deadline = time.monotonic() + self._settings.lease_seconds
        while True:
            try:
                return self._leases.commit(claim, start, rows, release=release)
            except StoreUnavailable as error:
                if time.monotonic() > deadline or self.stopping.wait(0.5):
                    if isinstance(error, StoreFull):
                        return self._leases.put_off(claim, rows)
                    raise
