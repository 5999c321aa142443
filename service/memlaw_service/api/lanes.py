"""A queue for a few places to compute in, which owners share fairly."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import Unavailable

LONGEST_WAIT_SECONDS = 10.0

_BUSY = Problem.of(503, "busy", "Too many calls are waiting for a core.", "Try again shortly, with fewer at once.")


class Crowded(Unavailable):
    """No place came free in time."""


class Lane:
    """A free place goes to the owner who holds the fewest, and among those to the one served longest ago.

    So however many calls one owner has sent, another waits only until one that is running ends.
    """

    def __init__(self, places: int) -> None:
        self.free = places
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self._held = Counter[str]()
        self._served_at: dict[str, int] = {}

    @asynccontextmanager
    async def place(self, caller: Request) -> AsyncIterator[None]:
        """Raises `Crowded`, or `ClientDisconnect` if the caller hangs up first. Its body must have been read."""
        owner, granted = caller.state.owner, asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(granted)
        self._grant()
        try:
            if not granted.done():
                await _wait(granted, caller)
            yield
        finally:
            if granted.done():
                self._held[owner] -= 1
                self.free += 1
                self._grant()
            else:
                self._leave(owner, granted)

    def _grant(self) -> None:
        if self.free and self._waiting:
            owner = min(self._waiting, key=lambda each: (self._held[each], self._served_at.get(each, 0)))
            self._leave(owner, granted := self._waiting[owner][0])
            self._held[owner] += 1
            self.free -= 1
            self._served_at[owner] = time.perf_counter_ns()
            granted.set_result(None)

    def _leave(self, owner: str, granted: asyncio.Future[None]) -> None:
        self._waiting[owner].remove(granted)
        if not self._waiting[owner]:
            del self._waiting[owner]


async def _wait(granted: asyncio.Future[None], caller: Request) -> None:
    hung_up = asyncio.create_task(_hang_up(caller))
    try:
        done, _ = await asyncio.wait(
            [granted, hung_up], timeout=LONGEST_WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        hung_up.cancel()
    if hung_up in done:
        raise ClientDisconnect
    if not done:
        raise Crowded(_BUSY, 2)


async def _hang_up(caller: Request) -> None:
    while (await caller.receive())["type"] != "http.disconnect":
        pass
