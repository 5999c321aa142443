"""Gives one job one slice of time. Celery's task and the embedded workers both call this."""

import threading
import time
from collections.abc import Callable

from memlaw_client.contract.problem import INTERNAL_ERROR, Problem
from memlaw_service.jobs.leases import Claim, Leases, Row
from memlaw_service.jobs.record import JobRecord, Queue
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import log
from memlaw_service.operations.lines import answer_line, fail_line
from memlaw_service.settings import Settings
from memlaw_service.sweeps.stack import fail_stack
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

    def run_slice(self, queue: Queue, on_claim: Callable[[], None] = lambda: None) -> bool:
        """Whether there was anything to do.

        A turn is a slice of time, not one unit: a small job would otherwise wait behind a slow line for each unit.
        """
        if not (claim := self._leases.claim(queue)):
            return False
        deadline = time.monotonic() + SLICE_SECONDS
        while claim:
            self._run_unit(claim, deadline, on_claim)
            if time.monotonic() > deadline or self.stopping.is_set():
                break
            claim = self._leases.claim_from(claim.job_id)
        return True

    def _run_unit(self, claim: Claim, deadline: float, on_claim: Callable[[], None]) -> None:
        log.info("unit_claimed job_id=%s line=%d attempt=%d", claim.job_id, claim.start, claim.attempt)
        on_claim()
        with Supervision(lambda: self._leases.renew(claim), self._settings, self.stopping) as supervision:
            job = (
                self._train(claim, supervision)
                if claim.queue == "training"
                else self._work(claim, deadline, supervision)
            )
        if job and job.finished_at:
            log.info("job_ended job_id=%s status=%s failed=%d", job.id, job.status, job.failed)

    def _work(self, claim: Claim, deadline: float, supervision: Supervision) -> JobRecord | None:
        if problem := self._given_up(claim):
            return self._commit(claim, claim.start, [fail_line(claim.start, claim.lines[0], problem)], release=True)

        rows: list[Row] = []
        start, size = claim.start, 0
        for index, line in enumerate(claim.lines, start=claim.start):
            if claim.careful and rows:
                self._commit(claim, start, rows, release=False)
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
        return self._commit(claim, start, rows, release=True)

    def _train(self, claim: Claim, supervision: Supervision) -> JobRecord | None:
        """A stack is trained whole, or handed back whole."""
        rows: list[Row] = []
        if not (problem := self._given_up(claim)):
            try:
                # Imported here because torch is optional, and takes seconds to load.
                from memlaw_worker.training.placement import train_on_own_device

                rows = train_on_own_device(self.process, claim.start, claim.lines[0], supervision.start_checks())
            except Interrupted as interruption:
                problem = self._too_slow("Lower the steps, batch or context.") if interruption.timed_out else None
            except Exception:
                log.exception("stack_crashed job_id=%s index=%d", claim.job_id, claim.start)
                problem = INTERNAL_ERROR
        if problem:
            rows = fail_stack(claim.start, claim.lines[0], problem)
        return self._commit(claim, claim.start, rows, release=True)

    def _given_up(self, claim: Claim) -> Problem | None:
        if claim.attempt <= self._settings.max_attempts:
            return None
        cause = f"Its worker was lost {claim.attempt - 1} times while running it, as when memory runs out."
        return Problem.of(422, "worker_lost", cause, "Split the request, or give the workers more memory.")

    def _too_slow(self, remedy: str) -> Problem:
        return Problem.of(
            422, "time_limit", f"It ran for more than {self._settings.time_limit_seconds:g} seconds.", remedy
        )

    def _commit(self, claim: Claim, start: int, rows: list[Row], *, release: bool) -> JobRecord | None:
        """Finished rows are worth waiting for the store, for as long as the lease could still be ours."""
        deadline = time.monotonic() + self._settings.lease_seconds
        while True:
            try:
                return self._leases.commit(claim, start, rows, release=release)
            except StoreUnavailable:
                if time.monotonic() > deadline or self.stopping.wait(0.5):
                    raise
