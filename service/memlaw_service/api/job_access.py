"""The blocking job store, as the event loop may use it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import anyio
from anyio import to_thread
from fastapi import Request

from memlaw_client.contract.sweeps import SWEEPS
from memlaw_service.api import deferred
from memlaw_service.jobs import results
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.store import StoreUnavailable

T = TypeVar("T")

_THREADS_AN_OWNER = 8
_FIRST_POLL_SECONDS = 0.005
_LONGEST_POLL_SECONDS = 0.25
# A sweep's rows are summed up from its runs as they are read.
_SUMMARY_SECONDS = 10.0


class JobAccess:
    """Each owner has threads of their own, and so has the monitoring, so that nobody queues behind another's calls."""

    def __init__(self, manager: JobManager, stopping: asyncio.Event) -> None:
        self._stopping = stopping
        self.manager, self.store = manager, manager.store
        self._threads = defaultdict[str | None, anyio.CapacityLimiter](lambda: anyio.CapacityLimiter(_THREADS_AN_OWNER))

    async def run(
        self, owner: str | None, function: Callable[..., T], *arguments: object, extra_seconds: float = 0
    ) -> T:
        """The deadline includes the wait for a thread, so a frozen store cannot build up a queue."""
        with anyio.move_on_after(self.store.patience_seconds + extra_seconds):
            return await to_thread.run_sync(function, *arguments, abandon_on_cancel=True, limiter=self._threads[owner])
        raise StoreUnavailable("no answer in time")

    async def _get(self, owner: str, job_id: str) -> JobRecord:
        return await self.run(owner, self.manager.get, owner, job_id)

    async def own(self, request: Request, job_id: str) -> JobRecord:
        job = await self._get(request.state.owner, job_id)
        request.state.job_id = job.id
        return job

    async def summarise(self, function: Callable[..., T], job: JobRecord, *arguments: object) -> T:
        return await self.run(job.owner, function, self.store, job, *arguments, extra_seconds=_SUMMARY_SECONDS)

    async def page(self, job: JobRecord, cursor: int, limit: int) -> bytes:
        if job.operation == SWEEPS:
            return await self.summarise(deferred.sweep_page, job, cursor, limit)
        return await self.run(job.owner, results.page, self.store, job, cursor, limit)

    async def watch(self, job: JobRecord, seconds: float) -> AsyncIterator[JobRecord]:
        """The job as it stands, again and again, until it ends, the time is up or the service stops."""
        start = anyio.current_time()
        yield job
        while job.finished_at is None and (elapsed := anyio.current_time() - start) < seconds:
            if self._stopping.is_set():
                return
            await anyio.sleep(min(max(elapsed / 20, _FIRST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
            yield (job := await self._get(job.owner, job.id))

    async def wait(self, job: JobRecord, seconds: float) -> JobRecord:
        async for current in self.watch(job, seconds):
            job = current
        return job
