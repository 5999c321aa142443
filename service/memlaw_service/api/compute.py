"""Where a request is computed: on the event loop if it takes microseconds, and otherwise in a helper process.

Threads would not do, because they share the interpreter lock with the loop.
"""

import asyncio
import json
import math
import os
from collections.abc import Callable
from typing import TypeVar

import anyio

from memlaw_client.contract.plots import is_plot
from memlaw_client.contract.problem import Problem
from memlaw_service.api.pool import Pool
from memlaw_service.operations.examples import EXAMPLES
from memlaw_service.operations.lines import Lines, batch_lines, single_line
from memlaw_service.operations.registry import TooCostly, answer, answer_within
from memlaw_service.settings import Settings
from memlaw_service.sweeps.extra import TORCH_MISSING, servable_queues
from memlaw_service.sweeps.planning import sweep_lines

T = TypeVar("T")

_INLINE_SECONDS = 2e-4
_INLINE_BYTES = 4096
_QUICK_SECONDS = 0.1
_JOB_SECONDS = 1.0
_PARSING_SECONDS_A_BYTE = 1e-7

_WARMED = [name for name in EXAMPLES if not is_plot(name)]


def _warm_up(names: list[str], budget: float = math.inf) -> None:
    for name in names:
        answer_within(name, json.dumps(EXAMPLES[name]).encode(), budget)


class Compute:
    """Quick and slow requests queue apart, so that neither a slow one nor many of them hold up the rest.

    Pictures have a queue and a process of their own.
    """

    def __init__(self, pool: Pool, painter: Pool, stopping: asyncio.Event, settings: Settings) -> None:
        self._pool, self._stopping, self._time_limit = pool, stopping, settings.time_limit_seconds
        self._painter, self._drawing = painter, anyio.CapacityLimiter(1)
        # With Redis, only the workers need torch.
        self._can_train = bool(settings.redis_url) or "training" in servable_queues()
        lanes = min(os.cpu_count() or 1, 8)
        self.quick, self.slow = anyio.CapacityLimiter(lanes), anyio.CapacityLimiter(max(lanes - 1, 1))

    async def warm_up(self) -> None:
        """So that no first request waits for imports or for compiled code."""
        async with anyio.create_task_group() as group:
            for _ in (self.quick, self.slow):
                group.start_soon(self._pool.run, _warm_up, _WARMED)
            group.start_soon(self._painter.run, _warm_up, ["plots/estimate"])
        _warm_up(list(EXAMPLES), _INLINE_SECONDS)

    async def answer(self, name: str, body: bytes, *, as_job: bool) -> bytes | Problem | Lines:
        """The reply, the refusal, or the input of a job."""
        budget = -1.0 if as_job else _JOB_SECONDS
        if len(body) <= _INLINE_BYTES:
            outcome = answer_within(name, body, min(budget, _INLINE_SECONDS))
        else:
            lane = self._reading_lane(body)
            lane_budget = min(budget, _QUICK_SECONDS) if lane is self.quick or is_plot(name) else budget
            async with lane:
                outcome = await self._pool.run(answer_within, name, body, lane_budget)
        if not isinstance(outcome, TooCostly):
            return outcome
        if outcome.seconds <= budget:
            lane, pool = (self._drawing, self._painter) if is_plot(name) else (self._lane(outcome.seconds), self._pool)
            async with lane:
                # A shutdown cannot wait for a whole queue, so what is left of it becomes jobs.
                if not self._stopping.is_set():
                    return await pool.run(answer, name, body)
        return single_line(name, body, outcome.reply_bytes)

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
            return await self._pool.run(sweep_lines, body, self._time_limit)

    def _lane(self, seconds: float) -> anyio.CapacityLimiter:
        return self.quick if seconds <= _QUICK_SECONDS else self.slow

    def _reading_lane(self, body: bytes) -> anyio.CapacityLimiter:
        return self._lane(len(body) * _PARSING_SECONDS_A_BYTE)
