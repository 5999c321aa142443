"""The helper processes, which compute for the event loop.

A process may die or be ended at any time. That breaks the whole of a ProcessPoolExecutor or of loky's pool, and
Pebble's if the process was idle. anyio's processes share the service's process group, and so die of its Ctrl-C.
"""

import asyncio
import pickle
import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import Unavailable
from memlaw_service.api import helper
from memlaw_service.logs import log

T = TypeVar("T")

IDLE_SECONDS = 120.0

# -P keeps the working directory off the module path.
_COMMAND = [sys.executable, "-P", "-m", helper.__name__]
_DEATH = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, ConnectionError)
_LOST = Problem.of(
    503, "worker_lost", "Two processes died while computing this, as when memory runs out.", "Try again, or send less."
)


class Overtime(Exception):
    """A call used up its processor time, and its process was ended."""


class Pool(AbstractAsyncContextManager["Pool"]):
    """Starts a process when a call finds none idle, and ends one that has been idle for a while.

    A process imports the handlers and `modules` before its first call. It ends when its standard input closes. A call
    that takes more than `memory_limit` bytes is refused.
    """

    def __init__(self, memory_limit: int, *modules: str) -> None:
        self._command = [*_COMMAND, str(int(memory_limit)), *modules]
        # Each with the time at which it is to end. The latest is used first, so that spare ones run out their time.
        self._idle: list[tuple[Process, float]] = []
        self._ending: asyncio.Task[None] | None = None

    async def run(self, function: Callable[..., T], *arguments: object, cpu_seconds: float = 0) -> T:
        """Call a function without side effects. If its process dies, a new one tries once more."""
        call = pickle.dumps((function, arguments, cpu_seconds))
        for reuse in (True, False):
            if reuse and self._idle:
                process, _ = self._idle.pop()
            else:
                process = await anyio.open_process(self._command, stderr=None, start_new_session=True)
            try:
                reply = await _exchange(process, call)
            except _DEATH:
                await process.aclose()
                if cpu_seconds and helper.CAN_TIME and process.returncode == -signal.SIGPROF:
                    raise Overtime from None
                log.warning("worker_died pid=%d code=%s", process.pid, process.returncode)
                continue
            self._idle.append((process, time.monotonic() + IDLE_SECONDS))
            self._ending = self._ending or asyncio.create_task(self._end_idle())
            outcome: T | Exception = pickle.loads(reply)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        raise Unavailable(_LOST)

    async def _end_idle(self) -> None:
        while self._idle:
            if (seconds := self._idle[0][1] - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
            else:
                await self._idle.pop(0)[0].aclose()
        self._ending = None

    async def __aexit__(self, *_: object) -> None:
        if self._ending:
            self._ending.cancel()
            await asyncio.wait([self._ending])
        await asyncio.gather(*(process.aclose() for process, _ in self._idle))


async def _exchange(process: Process, call: bytes) -> bytes:
    assert process.stdin and process.stdout
    await process.stdin.send(call)
    replies = BufferedByteReceiveStream(process.stdout)
    (length,) = helper.LENGTH.unpack(await replies.receive_exactly(helper.LENGTH.size))
    return await replies.receive_exactly(length)
