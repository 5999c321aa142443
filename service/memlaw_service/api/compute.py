"""Where a request is computed: on the event loop if it takes microseconds, and otherwise in a helper process.

Threads would not do, because they share the interpreter lock with the loop.
"""

import os
from functools import partial

import anyio
from anyio import to_process

from memlaw_client.contract.problem import Problem
from memlaw_service.operations.lines import Lines, batch_lines, single_line
from memlaw_service.operations.registry import TooCostly, answer, answer_within

_INLINE_SECONDS = 2e-4
_INLINE_BYTES = 4096
_QUICK_SECONDS = 0.1
_JOB_SECONDS = 1.0
_PARSING_SECONDS_A_BYTE = 1e-7

_WARM_UP = b'{"law": {"kind": "fractional", "d": 0.3}, "tolerance": 0.001}'


class Compute:
    """Quick and slow requests queue apart, so that neither a slow one nor many of them hold up the rest."""

    def __init__(self) -> None:
        lanes = min(os.cpu_count() or 1, 8)
        self._quick, self._slow = anyio.CapacityLimiter(lanes), anyio.CapacityLimiter(max(lanes - 1, 1))

    async def warm_up(self) -> None:
        """Start helpers now, so that the first requests do not wait for their imports."""
        async with anyio.create_task_group() as group:
            for lane in (self._quick, self._slow):
                group.start_soon(partial(to_process.run_sync, answer, "plan", _WARM_UP, limiter=lane))

    async def answer(self, name: str, body: bytes, *, as_job: bool) -> bytes | Problem | Lines:
        """The reply, the refusal, or the input of a job."""
        budget = -1.0 if as_job else _JOB_SECONDS
        if len(body) > _INLINE_BYTES:
            outcome = await to_process.run_sync(answer_within, name, body, budget, limiter=self._reading_lane(body))
        else:
            outcome = answer_within(name, body, min(budget, _INLINE_SECONDS))
            if isinstance(outcome, TooCostly) and outcome.seconds <= budget:
                return await to_process.run_sync(answer, name, body, limiter=self._lane(outcome.seconds))
        return single_line(name, body, outcome.reply_bytes) if isinstance(outcome, TooCostly) else outcome

    async def split_batch(self, body: bytes) -> Lines | Problem:
        if len(body) <= _INLINE_BYTES:
            return batch_lines(body)
        return await to_process.run_sync(batch_lines, body, limiter=self._reading_lane(body))

    def _lane(self, seconds: float) -> anyio.CapacityLimiter:
        return self._quick if seconds <= _QUICK_SECONDS else self._slow

    def _reading_lane(self, body: bytes) -> anyio.CapacityLimiter:
        return self._lane(len(body) * _PARSING_SECONDS_A_BYTE)
