"""A sweep's job, with the runner in this process."""

import json
import statistics
import threading
from unittest.mock import Mock

import pytest

from memlaw_client.contract.sweeps import SweepReply
from memlaw_client.errors import ProblemError
from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.sqlite_store import SqliteStore
from memlaw_service.settings import Settings
from memlaw_service.sweeps import planning, reading
from memlaw_worker import runner
from memlaw_worker.training import stacks
from tests.processes import wait_until
from tests.support import close_to
from tests.sweeps.support import SMALL

ALIAS = {"name": "same law", "law": {"kind": "algebraic", "alpha": 1.1}}
ENDLESS = {"models": "gated", "seeds": [0, 1], "steps": 10**5}


class Bench:
    def __init__(self, folder, **settings):
        self.store, settings = SqliteStore(folder / "jobs"), Settings(**settings)
        self.manager, self.leases = JobManager(self.store, settings), Leases(self.store, settings)
        self.runner = runner.Runner(self.leases, settings)

    def submit(self, **fields):
        lines = planning.sweep_lines(json.dumps(SMALL | {"steps": 5} | fields).encode(), 600)
        self.reserved = lines.reply_bytes
        return self.manager.submit("ann", "sweeps", lines.text, lines.reply_bytes, None, lines.runs)

    def finish(self, job):
        while self.runner.run_slice("training"):
            pass
        return self.store.get(job.id)

    def page(self, job, cursor=0, limit=1000):
        return SweepReply.model_validate_json(reading.page(self.store, self.store.get(job.id), int(cursor), limit))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def one_run_a_stack(monkeypatch):
    monkeypatch.setattr(planning, "_WORKING_BYTES", 0)
    monkeypatch.setattr(runner, "SLICE_SECONDS", 0)


def test_rows_do_not_depend_on_the_stacks_or_the_pages(bench, request):
    parts = [{"widths": [5, 2], "seeds": [7, 1, 3]}, {"widths": 2, "targets": ALIAS, "seeds": [3, 4]}]
    job = bench.finish(bench.submit(parts=parts))
    rows = bench.page(job).rows
    assert (job.status, job.completed, job.total) == ("succeeded", 14, 14)
    assert job.row_bytes < bench.reserved
    assert [(row.model, row.target, row.width, row.seeds) for row in rows] == [
        (model, *rest)
        for model in ("ssm", "gated")
        for rest in [("algebraic", 5, [7, 1, 3]), ("algebraic", 2, [7, 1, 3]), ("same law", 2, [3, 4])]
    ]
    assert rows[1].runs[2] == rows[2].runs[0]
    values = [run.unexplained for run in rows[0].runs]
    assert rows[0].unexplained.values == values and len(set(values)) == 3
    assert rows[0].unexplained.mean == close_to(sum(values) / 3, 1e-15)
    assert rows[0].unexplained.standard_error == close_to((statistics.variance(values) / 3) ** 0.5, 1e-15)
    details = [json.loads(reading.run_detail(bench.store, job, run.index)) for run in rows[0].runs]
    assert rows[0].first_chaos[3] == close_to(sum(each["first_chaos"][3] for each in details) / 3, 1e-12)

    request.getfixturevalue("one_run_a_stack")
    apart = bench.submit(parts=parts)
    assert len(apart.units) == 14
    apart, cursor = bench.finish(apart), "0"
    for row in rows:
        page = bench.page(apart, cursor, limit=1)
        (found,), cursor = page.rows, page.next_cursor
        assert [(run.index, run.hash) for run in found.runs] == [(run.index, run.hash) for run in row.runs]
        assert found.unexplained.values == pytest.approx(row.unexplained.values, rel=1e-12)
    assert cursor is None


@pytest.mark.usefixtures("one_run_a_stack")
def test_a_canceled_sweep_keeps_its_finished_runs(bench):
    job = bench.submit(models="gated", widths=[2, 3, 4], seeds=[0, 1])
    held = bench.leases.claim("training")
    for _ in range(3):
        bench.runner.run_slice("training")
    job = bench.manager.cancel("ann", job.id)
    rows = bench.page(job).rows
    assert [(row.width, row.seeds) for row in rows] == [(2, [1]), (3, [0, 1])]
    assert rows[0].unexplained.standard_error is None
    for absent in (held.start, 5):
        with pytest.raises(ProblemError, match="no such run"):
            reading.run_detail(bench.store, job, absent)


def test_a_diverged_seed_is_named_and_left_out_of_the_mean(bench, monkeypatch):
    class Unlucky(stacks.Trainer):
        def train(self):
            self.raw.data[1] = float("nan")
            return super().train()

    monkeypatch.setattr(stacks, "Trainer", Unlucky)
    job = bench.finish(bench.submit(models="ssm"))
    (row,) = bench.page(job).rows
    assert (job.status, job.completed, job.failed) == ("succeeded", 2, 1)
    assert [run.status for run in row.runs] == ["trained", "diverged", "trained"]
    first, absent, last = row.unexplained.values
    assert absent is None and row.unexplained.mean == close_to((first + last) / 2, 1e-15)


def test_a_stack_past_the_time_limit_fails_alone(bench, monkeypatch):
    # Only a training step moves this clock, so the machine's speed plays no part.
    steps = []
    monkeypatch.setattr(stacks.Trainer, "step", lambda _: steps.append(100))
    monkeypatch.setattr("memlaw_worker.supervision.time", Mock(monotonic=lambda: sum(steps)))
    job = bench.finish(bench.submit(models=["gated", "attention"], seeds=[0], steps={"gated": 10**5, "attention": 0}))
    slow, quick = bench.page(job).rows
    assert (slow.runs[0].status, slow.runs[0].error.code, slow.unexplained.mean) == ("failed", "time_limit", None)
    assert quick.runs[0].status == "trained"


def test_a_stack_that_keeps_losing_its_worker_is_given_up(tmp_path):
    bench = Bench(tmp_path, max_attempts=2)
    job = bench.submit(**ENDLESS)
    for _ in range(2):
        bench.leases.claim("training")
        bench.store.update(job.id, lambda job, _: setattr(job.units[0], "lease_until", 0))
    (row,) = bench.page(bench.finish(job)).rows
    assert [run.error.code for run in row.runs] == ["worker_lost"] * 2


def test_a_stopping_worker_hands_its_stack_back_whole(bench):
    job = bench.submit(**ENDLESS)

    def stop():
        wait_until(lambda: bench.store.get(job.id).status == "running")
        bench.runner.stopping.set()

    threading.Thread(target=stop).start()
    bench.runner.run_slice("training")
    (unit,) = bench.store.get(job.id).units
    assert (unit.start, unit.end, unit.token, unit.attempts) == (0, 2, None, 0)


def test_a_stack_of_another_protocol_version_is_not_trained(bench, monkeypatch):
    monkeypatch.setattr(stacks, "PROTOCOL_VERSION", 3)
    (row,) = bench.page(bench.finish(bench.submit(models="ssm", seeds=[0]))).rows
    assert row.runs[0].error.code == "protocol_changed"
