"""Where a request is computed: on the event loop if it takes microseconds, and otherwise in a helper process.

Threads would not do, because they share the interpreter lock with the loop.
"""

import asyncio
import json
import math
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from memlaw_client.contract.plots import is_plot
from memlaw_client.contract.problem import Problem
from memlaw_service.api.pool import Overtime, Pool
from memlaw_service.operations.lines import Lines, batch_lines, single_line
from memlaw_service.operations.registry import HANDLERS, TooCostly, answer, answer_within, refusal_of
from memlaw_service.settings import Settings
from memlaw_service.sweeps.extra import TORCH_MISSING, servable_queues
from memlaw_service.sweeps.planning import sweep_lines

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

# The two that are left out are slow, and load nothing of their own.
_WARMED = [name for name in HANDLERS if not (is_plot(name) or name.endswith(("context-bounds", "short-memory")))]


def _warm_up(names: list[str], budget: float = math.inf) -> None:
    for name in names:
        answer_within(name, json.dumps(HANDLERS[name].example).encode(), budget)
    # Against white noise, a divergence takes a path of its own.
    answer("information/kl", {"law": {"kind": "fractional", "d": 0.3}, "length": 1000})


class Compute:
    """Quick and slow requests queue apart, so that neither a slow one nor many of them hold up the rest.

    Pictures have a queue and a process of their own.
    """

    def __init__(self, stopping: asyncio.Event, settings: Settings) -> None:
        self._stopping, self._time_limit = stopping, settings.time_limit_seconds
        self._warms_up = settings.warm_up
        # With Redis, only the workers need torch.
        self._can_train = bool(settings.redis_url) or "training" in servable_queues()
        lanes = min(os.cpu_count() or 1, 8)
        self.quick, self.slow = anyio.CapacityLimiter(lanes), anyio.CapacityLimiter(max(lanes - 1, 1))
        self._drawing = anyio.CapacityLimiter(1)
        self._pool = Pool(partial(_warm_up, _WARMED), most=2 * lanes)
        self._painter = Pool(partial(_warm_up, ["plots/estimate"]), most=1)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """It warms up first, so that no first request waits for imports or for compiled code."""
        async with self._pool, self._painter:
            if self._warms_up:
                async with anyio.create_task_group() as group:
                    for pool in (self._pool, self._pool, self._painter):
                        group.start_soon(pool.add)
                _warm_up(list(HANDLERS), _INLINE_SECONDS)
            yield

    async def answer(self, name: str, body: bytes, *, as_job: bool) -> bytes | Problem | Lines:
        """The reply, the refusal, or the input of a job."""
        budget = -1.0 if as_job else _JOB_SECONDS
        outcome = await self._first_look(name, body, budget)
        if not isinstance(outcome, TooCostly):
            return outcome
        if outcome.seconds <= budget:
            lane, pool = (self._drawing, self._painter) if is_plot(name) else (self._lane(outcome.seconds), self._pool)
            async with lane:
                # A shutdown cannot wait for a whole queue, so what is left of it becomes jobs.
                if not self._stopping.is_set():
                    with suppress(Overtime):
                        return await pool.run(answer, name, body, cpu_seconds=_allowance(body))
        elif law := outcome.law:
            # A bad law is refused at once, and not in a job.
            async with self.quick:
                with suppress(Overtime):
                    check = partial(self._pool.run, refusal_of, law, cpu_seconds=_OVERTIME_SECONDS)
                    if problem := refusal_of(law) if law.has_closed_forms else await check():
                        return problem
        return single_line(name, body, outcome.reply_bytes)

    async def _first_look(self, name: str, body: bytes, budget: float) -> bytes | Problem | TooCostly:
        """Checks the request, and answers it too if that fits where it is being read."""
        if len(body) <= _INLINE_BYTES:
            return answer_within(name, body, min(budget, _INLINE_SECONDS))
        async with (lane := self._reading_lane(body)):
            if lane is self.quick or is_plot(name):
                budget = min(budget, _QUICK_SECONDS)
            try:
                return await self._pool.run(answer_within, name, body, budget, cpu_seconds=_allowance(body))
            except Overtime:
                outcome = await self._pool.run(answer_within, name, body, -1.0)
        return TooCostly(math.inf, outcome.reply_bytes) if isinstance(outcome, TooCostly) else outcome

    async def draw(self, function: Callable[..., T], *arguments: object) -> T:
        async with self._drawing:
            return await self._painter.run(function, *arguments)

    async def split_batch(self, body: bytes) -> Lines | Problem:
        if len(body) <= _INLINE_BYTES:
            return batch_lines(body)
        async with self._reading_lane(body):
            return await self._pool.run(batch_lines, body)

    async def plan_sweep(self, body: bytes) -> Lines | Problem:
        if not self._can_train:
            return TORCH_MISSING
        async with self.slow:
            with suppress(Overtime):
                return await self._pool.run(sweep_lines, body, self._time_limit, cpu_seconds=_PLANNING_SECONDS)
        return _SLOW_TARGETS

    def _lane(self, seconds: float) -> anyio.CapacityLimiter:
        return self.quick if seconds <= _QUICK_SECONDS else self.slow

    def _reading_lane(self, body: bytes) -> anyio.CapacityLimiter:
        return self._lane(len(body) * _PARSING_SECONDS_A_BYTE)


def _allowance(body: bytes) -> float:
    return _OVERTIME_SECONDS + len(body) * _PARSING_SECONDS_A_BYTE
