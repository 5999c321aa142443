"""Where a request is computed: on the event loop if it takes microseconds, and otherwise in a helper process.

Threads would not do, because they share the interpreter lock with the loop.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import anyio
from anyio import to_thread
from fastapi import Request

from memlaw_client.contract.laws import Law
from memlaw_client.contract.plots import is_plot
from memlaw_client.contract.problem import Problem
from memlaw_service.api import deferred
from memlaw_service.api.lanes import Crowded, Lane
from memlaw_service.api.pool import Overtime, Pool
from memlaw_service.cores import usable_cores
from memlaw_service.operations.lines import Lines, batch_lines, single_line
from memlaw_service.operations.registry import TooCostly, answer, answer_within, load_handlers, refusal_of
from memlaw_service.settings import Settings
from memlaw_service.sweeps.extra import TORCH_MISSING, servable_queues

T = TypeVar("T")

_INLINE_SECONDS = 2e-4
_INLINE_BYTES = 4096
_QUICK_SECONDS = 0.1
_JOB_SECONDS = 1.0
# An estimate can be wrong. A call that has used this much processor time is stopped, and becomes a job.
_OVERTIME_SECONDS = 3.0
_PLANNING_SECONDS = 10.0
_PARSING_SECONDS_A_BYTE = 2e-8

_SLOW_TARGETS = Problem.of(422, "sweep_too_large", "Checking its laws takes too long.", "Split the sweep.", "targets")

# These can be answered in microseconds, and then neither import nor compile anything, which would stall the loop.
INLINE_OPERATIONS = ("context/gap", "information/fisher", "information/local-limit", "multivariate/classes")


class Compute:
    """Quick and slow requests queue apart, so that neither a slow one nor many of them hold up the rest.

    Pictures have a queue and a process of their own. A call that finds no place in time becomes a job. One that has
    not been read by then, or that cannot be a job, is refused as `Crowded`.
    """

    def __init__(self, stopping: asyncio.Event, settings: Settings) -> None:
        self._stopping, self._time_limit = stopping, settings.time_limit_seconds
        self._has_handlers, self._loading = False, anyio.CapacityLimiter(1)
        # With Redis, only the workers need torch.
        self._can_train = bool(settings.redis_url) or "training" in servable_queues()
        cores = min(usable_cores(), 8)
        self.quick, self.slow, self._drawing = Lane(cores), Lane(max(cores - 1, 1)), Lane(1)
        self._pool = Pool(settings.memory_limit)
        self._painter = Pool(settings.memory_limit, "memlaw_service.plots.render")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._pool, self._painter:
            yield

    async def _load_handlers(self) -> None:
        if not self._has_handlers:
            await to_thread.run_sync(load_handlers, limiter=self._loading)
            self._has_handlers = True

    async def answer(self, caller: Request, name: str, body: bytes, *, as_job: bool) -> bytes | Problem | Lines:
        """The reply, the refusal, or the input of a job."""
        budget = -1.0 if as_job else _JOB_SECONDS
        outcome = await self._first_look(caller, name, body, budget)
        if not isinstance(outcome, TooCostly):
            return outcome
        with suppress(Overtime, Crowded):
            if outcome.seconds <= budget:
                draws = is_plot(name)
                lane, pool = (self._drawing, self._painter) if draws else (self._lane(outcome.seconds), self._pool)
                async with lane.place(caller):
                    # A shutdown cannot wait for a whole queue, so what is left of it becomes jobs.
                    if not self._stopping.is_set():
                        return await pool.run(answer, name, body, cpu_seconds=_allowance(body))
            elif outcome.law and (problem := await self._refusal_of(caller, outcome.law)):
                return problem
        return single_line(name, body, outcome.reply_bytes)

    async def _first_look(self, caller: Request, name: str, body: bytes, budget: float) -> bytes | Problem | TooCostly:
        """Checks the request, and answers it too if that fits where it is being read."""
        is_inline = name in INLINE_OPERATIONS
        # A call that needs a helper anyway, and can have one at once, does not wait for the handlers to load here too.
        if len(body) <= _INLINE_BYTES and (self._has_handlers or is_inline or budget < 0 or not self.quick.free):
            await self._load_handlers()
            return answer_within(name, body, min(budget, _INLINE_SECONDS) if is_inline else -1.0)
        async with (lane := self._reading_lane(body)).place(caller):
            if lane is self.quick or is_plot(name):
                budget = min(budget, _QUICK_SECONDS)
            try:
                return await self._pool.run(answer_within, name, body, budget, cpu_seconds=_allowance(body))
            except Overtime:
                outcome = await self._pool.run(answer_within, name, body, -1.0)
        return TooCostly(math.inf, outcome.reply_bytes) if isinstance(outcome, TooCostly) else outcome

    async def _refusal_of(self, caller: Request, law: Law) -> Problem | None:
        """A bad law is refused at once, and not in a job."""
        if law.has_closed_forms and self._has_handlers:
            return refusal_of(law)
        async with self.quick.place(caller):
            return await self._pool.run(refusal_of, law, cpu_seconds=_OVERTIME_SECONDS)

    async def draw(self, caller: Request, function: Callable[..., T], *arguments: object) -> T:
        async with self._drawing.place(caller):
            return await self._painter.run(function, *arguments)

    async def split_batch(self, caller: Request, body: bytes) -> Lines | Problem:
        if len(body) <= _INLINE_BYTES:
            await self._load_handlers()
            return batch_lines(body)
        async with self._reading_lane(body).place(caller):
            return await self._pool.run(batch_lines, body)

    async def plan_sweep(self, caller: Request, body: bytes) -> Lines | Problem:
        if not self._can_train:
            return TORCH_MISSING
        async with self.slow.place(caller):
            with suppress(Overtime):
                return await self._pool.run(deferred.sweep_lines, body, self._time_limit, cpu_seconds=_PLANNING_SECONDS)
        return _SLOW_TARGETS

    def _lane(self, seconds: float) -> Lane:
        return self.quick if seconds <= _QUICK_SECONDS else self.slow

    def _reading_lane(self, body: bytes) -> Lane:
        return self._lane(len(body) * _PARSING_SECONDS_A_BYTE)


def _allowance(body: bytes) -> float:
    return _OVERTIME_SECONDS + len(body) * _PARSING_SECONDS_A_BYTE
