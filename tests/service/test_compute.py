"""The lanes and the processes that compute. Only processes that a test started are signalled."""

import asyncio
import json
import os
import signal

import pytest

from memlaw_client import Unavailable
from memlaw_service.api.compute import Compute
from memlaw_service.api.pool import Pool
from memlaw_service.operations.lines import Lines
from memlaw_service.settings import Settings
from tests.jobs.requests import SLOW, slow_body

PADDING = b" " * 5000


def test_a_large_costly_body_waits_in_the_slow_lane_and_a_shutdown_makes_it_a_job():
    costly, cheap = (json.dumps(slow_body(rows)).encode() + PADDING for rows in (6, 1))

    async def scenario():
        stopping = asyncio.Event()
        async with (compute := Compute(stopping, Settings())).running():

            async def behind_a_full_slow_lane(meanwhile):
                compute.slow.total_tokens = 1
                async with compute.slow:
                    waiting = asyncio.create_task(compute.answer(SLOW, costly, as_job=False))
                    while not (waiting.done() or compute.slow.statistics().tasks_waiting):
                        await asyncio.sleep(0.01)
                    assert not waiting.done()
                    assert isinstance(await compute.answer(SLOW, cheap, as_job=False), bytes)
                    meanwhile()
                return await waiting

            assert len(json.loads(await behind_a_full_slow_lane(lambda: None))["rows"]) == 18
            assert isinstance(await behind_a_full_slow_lane(stopping.set), Lines)

    asyncio.run(scenario())


@pytest.mark.parametrize("padding", [b"", PADDING, 1100 * PADDING], ids=len)
def test_a_call_that_outruns_its_estimate_becomes_a_job(monkeypatch, padding):
    monkeypatch.setattr("memlaw_service.api.compute._allowance", lambda body: 0.002)
    body = json.dumps({"law": {"kind": "fractional", "d": 0.3}, "modes": [63, 64]}).encode() + padding

    async def scenario():
        compute = Compute(asyncio.Event(), Settings())
        async with compute._pool:
            return await compute.answer("state/bounds", body, as_job=False)

    assert isinstance(asyncio.run(scenario()), Lines)


def test_the_pool_ignores_stop_signals_and_replaces_a_dead_process_once():
    async def scenario():
        async with Pool() as pool:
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
