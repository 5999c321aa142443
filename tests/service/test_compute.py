"""The lanes and the processes that compute. Only processes that a test started are signalled."""

import asyncio
import json
import os
import signal

import pytest
from fastapi import Request

from memlaw_client import Unavailable
from memlaw_service.api.compute import Compute
from memlaw_service.api.lanes import Lane
from memlaw_service.api.pool import Pool
from memlaw_service.operations.lines import Lines
from memlaw_service.settings import Settings
from tests.jobs.requests import SLOW, slow_body

PADDING = b" " * 5000


def caller_of(owner):
    """One who never hangs up."""
    return Request({"type": "http", "state": {"owner": owner}}, asyncio.Event().wait)


def test_a_shutdown_makes_a_job_of_a_call_that_waits():
    async def scenario():
        stopping = asyncio.Event()
        async with (compute := Compute(stopping, Settings())).running():
            compute.slow = Lane(1)
            async with compute.slow.place(caller_of("ann")):
                body = json.dumps(slow_body(6)).encode()
                waiting = asyncio.create_task(compute.answer(caller_of("ann"), SLOW, body, as_job=False))
                while not (waiting.done() or compute.slow._waiting):
                    await asyncio.sleep(0.01)
                assert not waiting.done()
                stopping.set()
            assert isinstance(await waiting, Lines)

    asyncio.run(scenario())


def test_a_lane_favours_the_owner_with_fewest_places_and_loses_none_to_a_canceled_call():
    async def scenario():
        lane, order = Lane(2), []

        async def call(owner):
            async with lane.place(caller_of(owner)):
                order.append(owner)

        async with lane.place(caller_of("ann")):
            async with lane.place(caller_of("bob")):
                calls = [asyncio.create_task(call(owner)) for owner in ("ann", "eve", "joe", "bob", "bob")]
                await asyncio.sleep(0)
                calls[2].cancel()
            # Its place is granted, but it has not yet woken up.
            calls[1].cancel()
            await asyncio.wait(calls)
        assert (order, lane.free) == (["bob", "bob", "ann"], 2)

    asyncio.run(scenario())


@pytest.mark.parametrize("padding", [b"", PADDING, 1100 * PADDING], ids=len)
def test_a_call_that_outruns_its_estimate_becomes_a_job(monkeypatch, padding):
    monkeypatch.setattr("memlaw_service.api.compute._allowance", lambda body: 0.002)
    body = json.dumps({"law": {"kind": "fractional", "d": 0.3}, "modes": [63, 64]}).encode() + padding

    async def scenario():
        compute = Compute(asyncio.Event(), Settings())
        async with compute._pool:
            return await compute.answer(caller_of("ann"), "state/bounds", body, as_job=False)

    assert isinstance(asyncio.run(scenario()), Lines)


def test_the_pool_ignores_stop_signals_and_replaces_a_dead_process_once():
    async def scenario():
        async with Pool(2**32) as pool:
            first = await pool.run(os.getpid)
            assert os.getpgid(first) != os.getpgid(0)
            for number in (signal.SIGINT, signal.SIGTERM):
                os.kill(first, number)
            assert await pool.run(os.getpid) == first
            with pytest.raises(RuntimeError, match="ZeroDivisionError"):
                await pool.run(divmod, 1, 0)
            os.kill(first, signal.SIGKILL)
            assert await pool.run(os.getpid) != first
            with pytest.raises(Unavailable) as refusal:
                await pool.run(os._exit, 1)
            assert (refusal.value.status, refusal.value.code) == (503, "worker_lost")

    asyncio.run(scenario())
