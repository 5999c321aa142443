"""The processes that compute for the event loop. Run as a module, this is one of them.

anyio's pool would do, except that its processes share the service's process group, and so die of its Ctrl-C.
"""

import os
import pickle
import signal
import struct
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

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
_LOST = Problem.of(
    503, "worker_lost", "Two processes died while computing this, as when memory runs out.", "Try again, or send less."
)


class Pool:
    """Has as many processes as there have been calls at once. Each ends when its standard input closes."""

    def __init__(self) -> None:
        self._idle: list[Process] = []

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function without side effects. If its process dies, a new one tries once more."""
        call = pickle.dumps((function, arguments))
        for reuse in (True, False):
            process = self._idle.pop() if reuse and self._idle else await _start()
            try:
                reply = await _exchange(process, call)
            except (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, ConnectionError):
                await process.aclose()
                log.warning("worker_died pid=%d code=%s", process.pid, process.returncode)
                continue
            self._idle.append(process)
            outcome: T | Exception = pickle.loads(reply)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        raise Unavailable(_LOST)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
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
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                outcome = function(*arguments)
            except Exception:
                outcome = RuntimeError(traceback.format_exc())
            reply = pickle.dumps(outcome)
            replies.write(_LENGTH.pack(len(reply)) + reply)
            replies.flush()


if __name__ == "__main__":
    _answer_calls()
