"""Signals to a service or worker, sent to its whole process group as a terminal sends them."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from memlaw_cli import serve
from memlaw_cli.errors import UsageError
from memlaw_client import Client
from tests.jobs.requests import SLOW, slow_body
from tests.processes import MEMLAW, Process, Service, Stack, environment, free_port, wait_until

# Holds an import until the test has sent its signal. Python runs sitecustomize in every process.
PAUSE = """
import os, pathlib, sys, time

def pause(event, arguments):
    if event == "import" and arguments[0] == {module!r} and (os.getppid() != {test}) == {in_child}:
        mark = pathlib.Path({mark!r})
        mark.touch()
        while not mark.with_suffix(".over").exists():
            time.sleep(0.01)

sys.addaudithook(pause)
"""


def test_a_stopping_service_answers_what_it_holds(tmp_path):
    with (
        Service(tmp_path, embedded_workers=1) as service,
        httpx.Client(base_url=service.url, timeout=60, headers={"Prefer": "wait=60"}) as web,
        ThreadPoolExecutor() as pool,
    ):
        held = pool.submit(web.post, f"/v1/{SLOW}", json=slow_body(256))
        (job,) = wait_until(lambda: web.get("/v1/jobs").json()["jobs"])
        with web.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
            service.signal_group(signal.SIGINT)
            events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
        assert events[-1]["id"] == job["id"]
        assert (held.result().status_code, held.result().json()["id"]) == (202, job["id"])
        assert service.process.wait(30) == 0
    for word in ("Traceback", "Warning", "ERROR", "worker_died"):
        assert word not in service.log.read_text()


def test_a_worker_finishes_what_it_holds_before_it_stops(tmp_path):
    with Stack("celery", tmp_path) as stack, Client(stack.url) as client:
        job = client.submit(SLOW, slow_body(80))
        wait_until(lambda: client.job(job).status == "running")
        stack.worker.signal_group(signal.SIGTERM)
        assert stack.worker.process.wait(30) == 0
        assert client.job(job).status == "succeeded"


@pytest.mark.parametrize(
    ("command", "module", "in_child"),
    [
        ("serve", "cyclopts", False),
        ("serve", "pydantic", True),
        ("worker", "celery", False),
        ("worker", "pydantic", True),
    ],
)
def test_ctrl_c_during_the_start_is_quiet(tmp_path, redis_server, command, module, in_child):
    mark = tmp_path / "paused"
    (tmp_path / "sitecustomize.py").write_text(
        PAUSE.format(module=module, in_child=in_child, mark=str(mark), test=os.getpid())
    )
    if command == "serve":
        options, settings = ["--port", free_port()], environment(data_dir=tmp_path, embedded_workers=1)
    else:
        options, settings = ["--concurrency", 1], environment(redis_url=redis_server.url)
    with Process([MEMLAW, command, *options], tmp_path / "log", settings | {"PYTHONPATH": str(tmp_path)}) as started:
        wait_until(mark.exists)
        started.signal_group(signal.SIGINT)
        mark.with_suffix(".over").touch()
        assert started.process.wait(30) in (0, 1, -signal.SIGINT)
    assert "Traceback" not in started.log.read_text()


def test_a_worker_says_that_windows_lacks_these_signals(monkeypatch):
    monkeypatch.setattr(serve, "_exit_at_once_on_interrupt", lambda: None)
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="Windows lacks"):
        patch.setattr(sys, "platform", "win32")
        serve.worker()
