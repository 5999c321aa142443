"""Where a request is computed: on the event loop if it takes microseconds, and otherwise in a helper process.

Threads would not do, because they share the interpreter lock with the loop.
"""

import os
from functools import partial

import anyio
from anyio import to_process

from memlaw_client.contract.problem import Problem
from memlaw_service.operations.registry import TooCostly, answer, answer_within

_INLINE_SECONDS = 2e-4
_INLINE_BYTES = 4096
_QUICK_SECONDS = 0.1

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

    async def answer(self, name: str, body: bytes) -> bytes | Problem:
        small = len(body) <= _INLINE_BYTES
        outcome = answer_within(name, body, _INLINE_SECONDS) if small else TooCostly(len(body) * 1e-7)
        if not isinstance(outcome, TooCostly):
            return outcome
        lane = self._quick if outcome.seconds <= _QUICK_SECONDS else self._slow
        return await to_process.run_sync(answer, name, body, limiter=lane)
