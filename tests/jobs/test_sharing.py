"""One owner's work does not stop another's."""

import asyncio
import json
import threading

import psutil
import pytest

from memlaw_client import Client, InvalidRequest
from memlaw_service.api.job_access import JobAccess
from memlaw_service.api.pool import Pool
from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.sqlite_store import SqliteStore
from memlaw_service.operations import lines
from memlaw_service.settings import Settings
from memlaw_worker.runner import Runner
from tests.jobs.requests import LONG_LINE, gap_lines
from tests.processes import Stack, wait_until


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_a_small_job_passes_another_owners_long_lines_and_they_lose_nothing(tmp_path, mode):
    with Stack(mode, tmp_path, api_keys="ann:a bob:b") as stack:
        ann, bob = (Client(stack.url, api_key=key) for key in "ab")
        long = [ann.submit_batch([LONG_LINE] * 2) for _ in range(3)]
        wait_until(lambda: ann.job(long[0]).status == "running")
        assert all(row.response for row in bob.batch(gap_lines(3)))
        assert [ann.job(job).status for job in long] == ["running", "queued", "queued"]
        parent = stack.worker or stack.service
        assert parent.log.read_text().count(f"unit_claimed job_id={long[0].id}") == 1

        reliefs = [each for each in psutil.Process(parent.process.pid).children() if "relief" in each.cmdline()]
        for job in long:
            ann.cancel(job)
        parent.process.terminate()
        assert reliefs and not psutil.wait_procs(reliefs, 30)[1]


def test_one_owners_calls_to_the_store_hold_up_neither_another_nor_the_readiness_check(tmp_path):
    manager, gate = JobManager(SqliteStore(tmp_path / "jobs"), Settings()), threading.Event()

    async def scene():
        jobs = JobAccess(manager, asyncio.Event())
        held = [asyncio.create_task(jobs.run("ann", gate.wait, 60)) for _ in range(20)]
        await asyncio.sleep(0)
        assert await jobs.run("bob", manager.owned, "bob", None, 1) == []
        await jobs.run(None, manager.check_ready)
        gate.set()
        assert all(await asyncio.gather(*held))

    asyncio.run(scene())


def test_a_line_that_exhausts_its_memory_fails_alone(tmp_path, monkeypatch):
    store, settings = SqliteStore(tmp_path / "jobs"), Settings(memory_limit="512MiB")
    answer = lines.answer
    monkeypatch.setattr(
        lines, "answer", lambda name, body: bytes(2**30) if body["context"] == 1 else answer(name, body)
    )
    text = "\n".join(map(json.dumps, gap_lines(3))).encode()
    job = JobManager(store, settings).submit("ann", "batches", text, 10_000, None)
    while Runner(Leases(store, settings), settings).run_slice("analytic"):
        pass
    rows = [json.loads(chunk.rows) for chunk in store.chunks(job.id, 0, 3)]
    assert [row.get("error", {}).get("code") for row in rows] == [None, "out_of_memory", None]
    assert len(bytes(2**30)) == 2**30


def test_so_does_a_direct_call():
    async def scenario():
        async with Pool(2**29) as pool:
            with pytest.raises(InvalidRequest) as refusal:
                await pool.run(bytearray, 2**30)
            assert refusal.value.code == "out_of_memory" and await pool.run(bytearray, 2) == b"\0\0"

    asyncio.run(scenario())
