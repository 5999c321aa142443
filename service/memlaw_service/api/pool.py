"""The processes that compute for the event loop. Run as a module, this is one of them.

A process may die or be ended at any time. That breaks the whole of a ProcessPoolExecutor or of loky's pool, and
Pebble's if the process was idle. anyio's processes share the service's process group, and so die of its Ctrl-C.
"""

import asyncio
import os
import pickle
import signal
import struct
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import TypeVar

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import Unavailable
from memlaw_service.logs import log

T = TypeVar("T")

_LENGTH = struct.Struct("!Q")
# -P keeps the working directory off the module path.
_COMMAND = [sys.executable, "-P", "-m", __name__]
_DEATH = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, ConnectionError)
_CAN_TIME = hasattr(signal, "setitimer")
_LOST = Problem.of(
    503, "worker_lost", "Two processes died while computing this, as when memory runs out.", "Try again, or send less."
)


class Overtime(Exception):
    """A call used up its processor time, and its process was ended."""


class Pool(AbstractAsyncContextManager["Pool"]):
    """Keeps the processes that calls have needed at once, up to `most`. Each ends when its standard input closes.

    `prepare` makes a process quick on its first call. It is run in advance, never while a call waits.
    """

    def __init__(self, prepare: Callable[[], object] = int, most: int = 16) -> None:
        self._most = most
        self._prepare = pickle.dumps((prepare, (), 0))
        self._idle: list[Process] = []
        self._replacing: set[asyncio.Task[None]] = set()

    async def add(self) -> None:
        process = await _start()
        try:
            await _exchange(process, self._prepare)
        except BaseException as error:
            with suppress(ProcessLookupError):
                process.kill()
            if not isinstance(error, _DEATH):
                raise
        else:
            await self._keep(process)

    async def _keep(self, process: Process) -> None:
        self._idle.append(process)
        if len(self._idle) > self._most:
            await self._idle.pop(0).aclose()

    async def run(self, function: Callable[..., T], *arguments: object, cpu_seconds: float = 0) -> T:
        """Call a function without side effects. If its process dies, a new one tries once more."""
        call = pickle.dumps((function, arguments, cpu_seconds))
        for reuse in (True, False):
            process = self._idle.pop() if reuse and self._idle else await _start()
            try:
                reply = await _exchange(process, call)
            except _DEATH:
                await process.aclose()
                if cpu_seconds and _CAN_TIME and process.returncode == -signal.SIGPROF:
                    self._replacing.add(task := asyncio.create_task(self.add()))
                    task.add_done_callback(self._replacing.discard)
                    raise Overtime from None
                log.warning("worker_died pid=%d code=%s", process.pid, process.returncode)
                continue
            await self._keep(process)
            outcome: T | Exception = pickle.loads(reply)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        raise Unavailable(_LOST)

    async def __aexit__(self, *_: object) -> None:
        for task in self._replacing:
            task.cancel()
        await asyncio.gather(*self._replacing, return_exceptions=True)
        for process in self._idle:
            await process.aclose()


async def _start() -> Process:
    return await anyio.open_process(_COMMAND, stderr=None, start_new_session=True)


async def _exchange(process: Process, call: bytes) -> bytes:
    assert process.stdin and process.stdout
    await process.stdin.send(call)
    replies = BufferedByteReceiveStream(process.stdout)
    (length,) = _LENGTH.unpack(await replies.receive_exactly(_LENGTH.size))
    return await replies.receive_exactly(length)


def _end_after(cpu_seconds: float) -> None:
    """The timer's signal ends the process even inside compiled code. 0 stops it."""
    if _CAN_TIME:
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def _answer_calls() -> None:
    # A service manager may signal every process of the service. The parent decides when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with (
        suppress(EOFError, pickle.UnpicklingError, BrokenPipeError),
        os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies,
    ):
        # What a library prints must not pass for a reply.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        while True:
            function, arguments, cpu_seconds = pickle.load(sys.stdin.buffer)
            _end_after(cpu_seconds)
            try:
                outcome = function(*arguments)
            except Exception:
                outcome = RuntimeError(traceback.format_exc())
            _end_after(0)
            reply = pickle.dumps(outcome)
            replies.write(_LENGTH.pack(len(reply)) + reply)
            replies.flush()


if __name__ == "__main__":
    _answer_calls()
