"""What a job survives. Only processes that the test started are signalled."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx
import psutil
import pytest
import redis

from memlaw_client import Client
from memlaw_service.operations.lines import answer_line
from tests.jobs.requests import LAW, SLOW, gap_lines, plan_lines, slow_body
from tests.processes import Redis, Service, Stack, Worker, wait_until

LINES = plan_lines(300)
MODES = ["embedded", "celery"]

# Makes one line kill its process, as running out of memory would, and another run for ever.
BAD_LINES = """
import os, signal, time
from memlaw_service.operations import lines

def misbehave(index, line, answer_line=lines.answer_line):
    if b"deadly" in line:
        os.kill(os.getpid(), signal.SIGKILL)
    while b"endless" in line:
        time.sleep(0.01)
    return answer_line(index, line)

lines.answer_line = misbehave
"""


@cache
def expected_rows():
    return [json.loads(answer_line(index, json.dumps(line).encode())[0]) for index, line in enumerate(LINES)]


def kill_api(stack):
    children = psutil.Process(stack.service.process.pid).children()
    stack.service.kill()
    wait_until(lambda: not any(map(is_alive, children)))
    stack.service.start()


def kill_worker_children(stack):
    (child,) = stack.worker_children()
    child.kill()


def kill_celery(stack):
    children = stack.worker_children()
    stack.worker.kill()
    for child in children:
        if is_alive(child):
            child.kill()
    stack.worker.start()


def kill_redis(stack):
    stack.redis.kill()
    time.sleep(2)
    stack.redis.start()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("mode", "kills"),
    [
        ("embedded", [kill_api, kill_worker_children]),
        ("celery", [kill_api, kill_worker_children, kill_celery, kill_redis]),
    ],
    ids=MODES,
)
def test_kill_9_in_mid_job_loses_and_doubles_nothing(tmp_path, mode, kills):
    with Stack(mode, tmp_path, lease_seconds=2) as stack, Client(stack.url) as client, ThreadPoolExecutor() as pool:
        for kill in kills:
            survives(kill, stack, client, pool)


def survives(kill, stack, client, pool):
    job = client.submit_batch(LINES)
    waiting = pool.submit(Client(stack.url).wait, job)
    assert wait_until(lambda: client.job(job).progress.completed) < len(LINES)
    just_accepted = client.submit_batch(gap_lines(3))
    kill(stack)
    assert waiting.result(timeout=60).status == "succeeded"
    assert client.result(job)["rows"] == expected_rows()
    assert client.wait(just_accepted).progress.completed == 3


@pytest.fixture
def _bad_lines(tmp_path, monkeypatch):
    # Python runs sitecustomize in every process, so the workers' children get it too.
    (tmp_path / "sitecustomize.py").write_text(BAD_LINES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


@pytest.mark.usefixtures("_bad_lines")
@pytest.mark.parametrize("mode", MODES)
def test_a_line_that_kills_its_worker_fails_alone(tmp_path, mode):
    lines = gap_lines(160)
    lines[25]["custom_id"] = "deadly"
    with Stack(mode, tmp_path, lease_seconds=1, max_attempts=2) as stack, Client(stack.url) as client:
        job, following = client.submit_batch(lines), client.submit_batch(gap_lines(3))
        wait_until(lambda: client.job(job).is_finished and client.job(following).is_finished, 90)
        rows = client.result(job)["rows"]
        assert [row["index"] for row in rows] == list(range(160))
        assert [(row["custom_id"], row["error"]["code"]) for row in rows if "error" in row] == [
            ("deadly", "worker_lost")
        ]


@pytest.mark.usefixtures("_bad_lines")
@pytest.mark.parametrize("mode", MODES)
def test_a_long_line_keeps_its_lease_until_the_time_limit(tmp_path, mode):
    with Stack(mode, tmp_path, lease_seconds=1, time_limit_seconds=3) as stack, Client(stack.url) as client:
        rows = client.batch([gap_lines(1)[0] | {"custom_id": "endless"}, *gap_lines(1)])
        assert rows[0].error.code == "time_limit" and rows[1].response
        assert "attempt=2" not in (stack.worker or stack.service).log.read_text()


@pytest.mark.parametrize("failure", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_without_redis_analytic_calls_answer_and_job_calls_are_refused_quickly(tmp_path, failure):
    with (
        Redis(tmp_path) as store,
        Service(tmp_path, redis_url=store.url) as service,
        httpx.Client(base_url=service.url) as web,
    ):
        job = web.post("/v1/batches", json={"requests": gap_lines(1)}).headers["Location"]
        store.process.send_signal(failure)
        calls = [
            ("GET", job, None),
            ("GET", "/v1/jobs", None),
            ("POST", f"{job}/cancel", None),
            ("GET", "/readyz", None),
        ]
        calls += [("POST", "/v1/batches", {"requests": gap_lines(9)}), ("POST", f"/v1/{SLOW}", slow_body(99))]
        with ThreadPoolExecutor(30) as pool:
            refusals = pool.map(lambda call: web.request(call[0], call[1], json=call[2]), calls * 5)
            assert web.post("/v1/context/gap", json={"law": LAW, "context": 1}).status_code == 200
            assert web.post("/v1/plan", json={"law": LAW, "tolerance": 1e-3}).status_code == 200
        for refusal in refusals:
            assert (refusal.status_code, refusal.json()["code"]) == (503, "store_unavailable")
            assert refusal.elapsed.total_seconds() < 2
        assert web.get("/healthz").status_code == 200 and "memlaw_store_up 0.0" in web.get("/metrics").text

        store.process.send_signal(signal.SIGCONT) if failure == signal.SIGSTOP else store.start()
        wait_until(lambda: web.get("/readyz").status_code == 200)
        assert web.get(job).status_code == 200
        assert Redis.PASSWORD not in service.log.read_text()


def test_a_stopped_service_hands_its_work_back(tmp_path):
    with Stack("embedded", tmp_path, lease_seconds=600) as stack, Client(stack.url) as client:
        job = client.submit(SLOW, slow_body(80))
        wait_until(lambda: client.job(job).status == "running")
        stack.service.process.terminate()
        stack.service.process.wait(30)
        stack.service.start()
        wait_until(lambda: client.job(job).status == "succeeded")


def test_waiting_jobs_do_not_flood_the_queue_and_a_worker_keeps_to_its_own(tmp_path):
    with (
        Redis(tmp_path) as store,
        Service(tmp_path, redis_url=store.url) as service,
        Worker(tmp_path / "training.log", "--queues", "training", redis_url=store.url),
        Client(service.url) as client,
    ):
        jobs = [client.submit_batch(gap_lines(100)) for _ in range(20)]
        time.sleep(2.5)
        assert 1 <= redis.Redis.from_url(store.url).llen("memlaw.analytic") <= 2
        assert {client.job(job).status for job in jobs} == {"queued"}
        service.kill()
        with Worker(tmp_path / "analytic.log", redis_url=store.url) as analytic:
            wait_until(lambda: analytic.log.read_text().count("job_ended") == 20)
