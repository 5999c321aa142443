"""Sweeps through real services and workers. Only processes that a test started are signalled."""

import csv
import json
import signal
import subprocess

import httpx
import numpy as np
import pandas as pd
import pytest

from memlaw_client import Algebraic, Client, InvalidRequest, MemlawError, NotFound, ProblemError, Target
from tests.jobs.requests import gap_lines
from tests.processes import MEMLAW, Redis, Service, Stack, environment, fuzz, run_memlaw, wait_until
from tests.support import fractional_noise
from tests.sweeps.support import SMALL, stacks_of, trained

ENDLESS = SMALL | {"models": "gated", "seeds": [0], "steps": 10**5}


HIDE_TORCH = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Stack("embedded", tmp_path_factory.mktemp("sweeps"), lease_seconds=1.5) as running:
        yield running


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def survives_kill_9_and_cancel(stack, client):
    fields = SMALL | {
        "models": ["ssm", "attention", "gated"],
        "seeds": [0],
        "steps": {"ssm": 5, "gated": 5, "attention": 100},
    }
    job = client.submit_sweep(**fields)
    assert wait_until(lambda: client.job(job).progress.completed) < 3
    (child,) = stack.worker_children()
    child.kill()
    expected = [stored.run for each in stacks_of(**fields) for stored in trained(each)]
    assert client.wait(job).progress.completed == 3
    found = [client.sweep_run(job, row.runs[0].index) for row in client.sweep_result(job).rows]
    assert [(run.hash, run.parameters) for run in found] == [(run.hash, run.parameters) for run in expected]

    endless = client.submit_sweep(**ENDLESS)
    wait_until(lambda: client.job(endless).status == "running")
    assert client.cancel(endless).status == "canceled"
    assert client.sweep_result(endless).rows == []
    following = client.submit_batch(gap_lines(1))
    wait_until(lambda: client.job(following).is_finished, 10)


def test_an_embedded_sweep_survives_kill_9_and_can_be_canceled(service, client):
    survives_kill_9_and_cancel(service, client)


def test_on_celery_a_sweep_says_what_it_waits_for_and_then_does_the_same(tmp_path):
    stack = Stack("celery", tmp_path, lease_seconds=1.5)
    with stack.redis, stack.service, Client(stack.url) as client:
        command = [MEMLAW, "sweep", "--preset", "quick", "--server", stack.url]
        with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as waiting:
            job = waiting.stderr.readline().split()[1]
            assert "memlaw worker --queues training" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert f"memlaw sweep --job {job}" in waiting.stderr.read()
        assert waiting.returncode == 130
        assert "training worker" in client.jobs().jobs[0].waiting_for

        fuzz(stack, tmp_path, "--include-path", "/v1/sweeps")
        for each in client.jobs(limit=1000).jobs:
            client.delete(each)
        with stack.worker:
            assert client.submit_sweep(**SMALL, models="ssm").waiting_for is None
            survives_kill_9_and_cancel(stack, client)


def test_the_quick_preset_over_http(service):
    response = httpx.post(
        f"{service.url}/v1/sweeps", json={"preset": "quick"}, headers={"Prefer": "wait=55"}, timeout=60
    )
    rows = response.json()["rows"]
    assert {row["model"] for row in rows} == {"ssm", "gated", "attention"}
    for row in rows:
        assert row.keys() >= {"target", "width", "contraction", "seeds", "slope"}
        assert row["floor"] < row["unexplained"]["mean"] < 0.3 and row["unexplained"]["standard_error"] > 0
    means = {row["target"]: row["unexplained"]["mean"] for row in rows if (row["model"], row["width"]) == ("ssm", 16)}
    assert means["matched"] < means["algebraic"] < means["slower"]


def test_the_sdk(client):
    target = Target(name="steep", law=Algebraic(alpha=2))
    result = client.sweep(**SMALL, models="ssm", targets=[target], widths=range(2, 4), seeds=(5,), budgets=None)
    assert [(row.target, row.width, row.protocol.budgets) for row in result.rows] == [
        ("steep", n, None) for n in (2, 3)
    ]
    assert {name: len(values) for name, values in client.sweep_run(result.job, 1).parameters.items()} == {
        "B": 3,
        "C": 3,
        "rates": 3,
    }
    with pytest.raises(NotFound):
        client.sweep_run(result.job, 2)
    with pytest.raises(InvalidRequest, match=r"widths\[0\]"):
        client.sweep(widths=0)
    batch = client.wait(client.submit_batch(gap_lines(1)))
    with pytest.raises(MemlawError, match="not a sweep"):
        client.sweep_result(batch.id)
    with pytest.raises(NotFound):
        client.sweep_run(batch, 0)


def test_the_command_keeps_a_name_as_text_and_reports_divergence(service, tmp_path):
    name = "=1+1 [red]\x1b[2J"
    (tmp_path / "sweep.json").write_text(json.dumps(SMALL | {"budgets": None, "rate": {"gated": 1e30}, "seeds": [9]}))
    target = json.dumps({"name": name, "law": {"kind": "fractional", "d": 0.2}})
    first = run_memlaw("sweep", tmp_path / "sweep.json", "--targets", target, "--seeds", 0, 1, url=service.url)
    assert first.returncode == 0, first.stderr
    assert repr(name) in first.stdout and "\x1b" not in first.stdout and "seed 1: diverged" in first.stdout
    assert "succeeded: 2 runs trained and 2 failed, of 4" in first.stderr

    again = "sweep", "--job", first.stderr.split()[1]
    rows = json.loads(run_memlaw(*again, "--json", url=service.url).stdout)["rows"]
    run_memlaw(*again, "--output", tmp_path / "rows.csv", url=service.url)
    ssm, gated = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert (rows[0]["target"], ssm["target"]) == (name, f"'{name}")
    assert float(ssm["unexplained.mean"]) == rows[0]["unexplained"]["mean"]
    assert (float(ssm["excess_risk.mean"]), ssm["verdict"]) == (rows[0]["excess_risk"]["mean"], rows[0]["verdict"])
    assert (gated["unexplained.mean"], gated["runs.status"]) == ("", '["diverged", "diverged"]')


def test_a_dated_series_with_gaps_gives_the_same_through_the_sdk_and_the_command(service, client, tmp_path):
    series = pd.Series(np.exp(fractional_noise(0.3, 400, 2)), pd.date_range("2020-01-01", periods=400), name="flow")
    series = series.drop(series.index[[40, 41, 333]])
    series.iloc[100] = np.nan
    series.rename_axis("day").to_csv(tmp_path / "flow.csv")
    fields = {"models": "complex", "context": 8, "steps": 20, "lead": 2, "transform": "log"}
    rows = client.sweep(series=series, **fields).rows
    assert [(row.target, row.start, row.inputs) for row in rows] == [
        ("series", each, "series") for each in ("s4d", "lru")
    ]
    # The test part is the last 114 days. Its first origin is the day before, and one absent day spoils two origins.
    assert rows[0].protocol.test == 114 - 1 - 2

    options = [word for name, value in fields.items() for word in (f"--{name}", value)]
    done = run_memlaw(
        "sweep", "--series", tmp_path / "flow.csv", *options, "--plot", tmp_path / "p.svg", url=service.url
    )
    assert rows[0].verdict in done.stdout and f"{rows[1].excess_risk.mean:.4g}" in done.stdout, done.stderr
    assert "Excess risk ± sampling error" in (tmp_path / "p.svg").read_text()


def test_without_torch_the_extra_is_named(tmp_path, monkeypatch):
    # Python runs sitecustomize in every process.
    (tmp_path / "sitecustomize.py").write_text(HIDE_TORCH)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Service(tmp_path, embedded_workers=1) as api, pytest.raises(ProblemError, match=r"memlaw\[train\]"):
        Client(api.url).sweep("quick")
    with Redis(tmp_path) as store:
        worker = run_memlaw("worker", "--queues", "training", redis_url=store.url)
    assert worker.returncode == 1 and "memlaw[train]" in worker.stderr
