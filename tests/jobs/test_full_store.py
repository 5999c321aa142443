"""A disk with no byte left, and a Redis at its maxmemory."""

import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import redis

from memlaw_client import Client, ProblemError
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.redis_store import RedisStore
from memlaw_service.jobs.store import StoreFull
from memlaw_service.settings import Settings
from tests.jobs.requests import LAW, LONG_LINE, bulky_lines, gap_lines
from tests.processes import Redis, Stack, wait_until

# A mount that only the command and its children see.
ON_SMALL_DISK = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=128m none "$0" && exec "$@"']


@pytest.fixture(params=["embedded", "celery"])
def stack(request, tmp_path):
    stack = Stack(request.param, tmp_path, lease_seconds=1, max_attempts=2)
    if not stack.redis:
        (tmp_path / "data").mkdir()
        mounted = [*ON_SMALL_DISK, str(tmp_path / "data")]
        if subprocess.run(["env", *mounted, "true"], check=False).returncode:
            pytest.skip("this system cannot mount a small disk for one process")
        stack.service.command[:0] = mounted
    with stack:
        yield stack


def leave(stack, room):
    """Take all the store's room but so many bytes, or more than all if that is 0."""
    if stack.redis:
        server = redis.Redis.from_url(stack.redis.url)
        memory = server.info("memory")
        server.config_set("maxmemory", memory["used_memory"] - memory["mem_not_counted_for_evict"] + (room or -(2**22)))
        return
    filler = Path(f"/proc/{stack.service.process.pid}/root{stack.service.log.parent}/data/filler")
    with filler.open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - room)


def readiness(stack):
    response = httpx.get(f"{stack.url}/readyz")
    return response.status_code, response.json().get("code")


def test_a_full_store_says_so_loses_nothing_and_lets_jobs_be_removed(stack):
    with Client(stack.url) as client:
        old = client.wait(client.submit_batch(bulky_lines(11)))
        kept = client.wait(client.submit_batch(bulky_lines(1)))
        long = client.submit_batch([LONG_LINE])
        wait_until(lambda: client.job(long).status == "running")
        waiting = client.submit_batch(bulky_lines(1))

        leave(stack, 0)
        assert readiness(stack) == (503, "store_full")
        with pytest.raises(ProblemError, match="is full") as refusal:
            client.submit_batch(gap_lines(1))
        assert (refusal.value.status, refusal.value.code) == (507, "store_full")
        assert client.cancel(long).status == "canceled"
        client.delete(long)
        assert ["is full" in (job.waiting_for or "") for job in client.jobs().jobs] == [True, False, False]

        leave(stack, 0)
        if stack.worker:
            stack.worker.kill_with_children()
            stack.worker.start()
        client.delete(old)
        assert client.wait(waiting).progress.completed == 1
        assert client.result(waiting)["rows"] == client.result(kept)["rows"]
        assert readiness(stack) == (200, None)

        long = client.submit_batch([LONG_LINE])
        wait_until(lambda: client.job(long).status == "running")
        waiting = client.submit_batch([{"operation": "simulate", "body": {"law": LAW, "length": 300_000}}])
        # That is room enough to start the line, but not for its row, even once Redis has shrunk its buffers.
        leave(stack, 1_300_000)
        client.cancel(long)
        log = (stack.worker or stack.service).log
        wait_until(lambda: f"job_needs_room job_id={waiting.id}" in log.read_text())
        assert "is full" in client.job(waiting).waiting_for
        assert (client.job(waiting).status, readiness(stack)) == ("running", (503, "store_full"))
        leave(stack, 16 * 2**20)
        assert client.wait(waiting).progress.completed == 1
        assert "attempt=2" not in log.read_text()


def test_a_redis_that_could_not_write_a_snapshot_is_not_ready(tmp_path):
    with Redis(tmp_path) as running:
        server, manager = redis.Redis.from_url(running.url), JobManager(RedisStore(running.url), Settings())
        manager.check_ready()
        (tmp_path / "dump.rdb").mkdir()
        server.bgsave()
        wait_until(lambda: server.info("persistence")["rdb_last_bgsave_status"] == "err")
        with pytest.raises(StoreFull, match="cannot write to its disk"):
            manager.check_ready()
