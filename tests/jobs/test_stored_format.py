"""Stores written in format 1 must open whole. Never regenerate format_1/: add a format and a migration."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import redis

from memlaw_service.jobs import results
from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.record import JobRecord, NewerFormat
from memlaw_service.jobs.redis_store import RedisStore
from memlaw_service.jobs.sqlite_store import SqliteStore
from memlaw_service.settings import Settings
from memlaw_service.sweeps import reading
from memlaw_worker.runner import Runner
from tests.support import close_to

STORED = Path(__file__).parent / "format_1"


@pytest.fixture(params=["sqlite", "redis"])
def old_store(request, tmp_path):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "old")) as database:
            database.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")
            database.executescript((STORED / "sqlite.sql").read_text())
        return SqliteStore(tmp_path / "old")
    url = request.getfixturevalue("redis_server").url
    client = redis.Redis.from_url(url)
    client.flushall()
    for line in (STORED / "redis.jsonl").read_text().splitlines():
        client.execute_command(*json.loads(line))
    return RedisStore(url)


def forget_the_clock(job, _):
    job.turn = 0
    for unit in job.units:
        unit.lease_until = 0


def test_format_1_opens_and_its_unfinished_job_finishes(old_store):
    def rows(job):
        return json.loads(results.page(old_store, old_store.get(job.id), 0, 10))["rows"]

    running, canceled, failed, single = old_store.owned("ann", None, 9)
    assert [job.public().status for job in (running, canceled, failed, single)] == [
        "running",
        "canceled",
        "failed",
        "succeeded",
    ]
    assert rows(single)[1]["gap"] == close_to(0.07465800990204466, 1e-12)
    assert failed.error.code == "constant_series"
    assert [row["custom_id"] for row in rows(canceled)] == ["g0"]

    old_store.update(running.id, forget_the_clock)
    runner = Runner(Leases(old_store, Settings()), Settings())
    while runner.run_slice("analytic"):
        pass
    assert [row["response"]["rows"][0]["context"] for row in rows(running)] == [0, 1, 2]
    for job in (running, canceled, failed, single):
        JobManager(old_store, Settings()).delete("ann", job.id)
    assert old_store.usage() == {"bob": old_store.owned("bob", None, 9)[0].size}


def test_the_unfinished_sweep_of_format_1_finishes(old_store):
    (job,) = old_store.owned("bob", None, 9)
    assert (job.completed, job.total) == (2, 4)
    old_store.update(job.id, forget_the_clock)
    Runner(Leases(old_store, Settings()), Settings()).run_slice("training")
    job = old_store.get(job.id)
    ssm, gated = json.loads(reading.page(old_store, job, 0, 10))["rows"]
    assert ssm["unexplained"]["mean"] == close_to(0.9734322869538696, 1e-15)
    assert [run["status"] for run in gated["runs"]] == ["trained", "trained"]
    assert len(json.loads(reading.run_detail(old_store, job, 1))["parameters"]["B"]) == 2


def test_each_owners_bytes_are_known(old_store):
    sizes = {owner: sum(job.size for job in old_store.owned(owner, None, 9)) for owner in ("ann", "bob")}
    assert old_store.usage() == old_store.usage() == sizes


@pytest.mark.parametrize("old_store", ["sqlite"], indirect=True)
def test_no_file_keeps_a_write_ahead_log(old_store, tmp_path):
    SqliteStore(tmp_path / "new")
    for name in ("old", "new"):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            assert database.execute("PRAGMA journal_mode").fetchone() != ("wal",)
            assert database.execute("PRAGMA auto_vacuum").fetchone() == (2,)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(NewerFormat):
        JobRecord.decode('{"format": 2}')
    with closing(sqlite3.connect(tmp_path / "new")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(NewerFormat):
        SqliteStore(tmp_path / "new")
