"""One suite for both stores."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memlaw_client.contract.problem import INTERNAL_ERROR
from memlaw_client.errors import ProblemError
from memlaw_service.jobs import results
from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.record import ENDED
from memlaw_service.jobs.room import LEAST_ROOM
from memlaw_service.jobs.sqlite_store import SqliteStore
from memlaw_service.jobs.store import StoreFull
from memlaw_service.operations.lines import answer_line
from memlaw_service.settings import Settings
from memlaw_worker import runner
from tests.jobs.requests import gap_lines
from tests.processes import wait_until


@pytest.fixture
def manager(store):
    return JobManager(store, Settings())


@pytest.fixture
def leases(store):
    return Leases(store, Settings())


def submit(manager, count, owner="ann", key=None, operation="batches", **options):
    return manager.submit(owner, operation, b"\n".join(b"%d" % n for n in range(count)), 10 * count, key, **options)


def echo(leases, claim, count=None, release=True):
    return leases.commit(claim, claim.start, [(line, None) for line in claim.lines[:count]], release=release)


def drain(leases, count=None):
    while claim := leases.claim("analytic"):
        echo(leases, claim, count)


def page(manager, job, cursor=0, limit=10_000):
    return json.loads(results.page(manager.store, manager.get(job.owner, job.id), cursor, limit))


def refusal(call, *arguments, **options):
    with pytest.raises(ProblemError) as caught:
        call(*arguments, **options)
    return caught.value


def lapse(store, job):
    def change(record, now):
        for unit in record.units:
            unit.lease_until = min(unit.lease_until, now - 1)

    store.update(job.id, change)


def test_a_job_runs_from_queued_to_succeeded(manager, leases):
    job = submit(manager, 100)
    assert (job.status, refusal(page, manager, job).code) == ("queued", "job_not_finished")
    running = echo(leases, leases.claim("analytic"), 3)
    assert (running.status, running.completed) == ("running", 3)
    drain(leases)
    done = manager.get("ann", job.id)
    assert (done.status, done.completed, done.units) == ("succeeded", 100, [])
    assert done.created_at <= done.started_at <= done.finished_at
    assert page(manager, job) == {"rows": list(range(100))}
    assert manager.store.block(job.id, 0) is None


def test_racing_workers_lose_and_double_nothing(manager, leases):
    jobs = [submit(manager, 150) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda count: drain(leases, count), [1, 2, 3, 5, 8, 13]))
    assert [page(manager, job)["rows"] for job in jobs] == [list(range(150))] * 3


@pytest.mark.parametrize("limit", [1, 7, 50, 51])
def test_pages_join_up(manager, leases, limit):
    job = submit(manager, 50)
    drain(leases, 3)
    pages = [page(manager, job, 0, limit)]
    while "next_cursor" in pages[-1]:
        pages.append(page(manager, job, int(pages[-1]["next_cursor"]), limit))
    assert [row for each in pages for row in each["rows"]] == list(range(50))
    assert len(pages) == -(-50 // limit)


def test_a_page_of_large_rows_ends_early(manager, leases):
    job = manager.submit("ann", "batches", b"\n".join([b'"%s"' % (b"x" * 2**20)] * 9), 0, None)
    drain(leases)
    assert page(manager, job)["next_cursor"] == "4"


def test_only_the_current_attempt_may_write(manager, leases, store):
    job = submit(manager, 1)
    first = leases.claim("analytic")
    assert leases.claim("analytic") is None and leases.renew(first)
    lapse(store, job)
    second = leases.claim("analytic")
    assert (second.attempt, second.careful, leases.renew(first)) == (2, True, False)
    leases.commit(first, 0, [(b"99", None)], release=True)
    echo(leases, second)
    assert page(manager, job)["rows"] == [0]


def test_a_repeated_commit_changes_nothing(manager, leases):
    submit(manager, 100)
    claim = leases.claim("analytic")
    assert [echo(leases, claim, 2, release=False).completed for _ in range(2)] == [2, 2]


def test_handing_a_unit_back_costs_no_attempt(manager, leases):
    submit(manager, 1)
    for _ in range(3):
        claim = leases.claim("analytic")
        assert (claim.attempt, claim.careful) == (1, False)
        echo(leases, claim, 0)


def test_the_last_unit_is_halved_for_idle_workers(manager, leases):
    submit(manager, 160)
    claims = [leases.claim("analytic") for _ in range(16)]
    echo(leases, claims[0], 2)
    assert [len(leases.claim("analytic").lines) for _ in range(2)] == [4, 4]


def test_jobs_take_turns_and_a_new_one_goes_first(manager, leases):
    first, second = submit(manager, 100), submit(manager, 100)
    assert [leases.claim("analytic").job_id for _ in range(4)] == [first.id, second.id] * 2
    assert submit(manager, 1).id == leases.claim("analytic").job_id


@pytest.mark.parametrize(("seconds", "completed"), [(600, [20, 0]), (0, [1, 0])])
def test_a_turn_is_a_slice_of_time_however_many_units_that_takes(manager, leases, monkeypatch, seconds, completed):
    monkeypatch.setattr(runner, "SLICE_SECONDS", seconds)
    text = "\n".join(map(json.dumps, gap_lines(20))).encode()
    jobs = [manager.submit("ann", "batches", text, 0, None) for _ in range(2)]
    assert runner.Runner(leases, Settings()).run_slice("analytic")
    assert [manager.get("ann", job.id).completed for job in jobs] == completed


def test_a_line_that_is_nested_too_deeply_gets_a_row():
    row, _ = answer_line(0, b"[" * 100_000 + b"]" * 100_000)
    assert json.loads(row)["error"]["code"] == "invalid_line"


def test_queues_are_separate(manager, leases):
    job = submit(manager, 1, runs=[1])
    assert leases.claim("analytic") is None
    assert leases.claim("training").job_id == job.id


def test_cancel_keeps_finished_rows_and_then_nothing_changes(manager, leases):
    job = submit(manager, 160)
    claims = [leases.claim("analytic") for _ in range(3)]
    echo(leases, claims[2], 2)
    echo(leases, claims[0], 1)
    canceled = manager.cancel("ann", job.id)
    assert not leases.renew(claims[1]) and leases.claim("analytic") is None
    echo(leases, claims[1])
    assert manager.cancel("ann", job.id) == canceled
    assert (canceled.status, canceled.completed, page(manager, job)["rows"]) == ("canceled", 3, [0, 20, 21])


def test_an_error_fails_a_single_request_but_not_a_batch(manager, leases):
    for operation, status in [("plan", "failed"), ("batches", "succeeded")]:
        submit(manager, 1, operation=operation)
        job = leases.commit(leases.claim("analytic"), 0, [(b"{}", INTERNAL_ERROR)], release=True)
        assert (job.status, job.failed, job.error) == (status, 1, INTERNAL_ERROR if status == "failed" else None)


def test_delete_frees_everything(manager, leases, store):
    finished = submit(manager, 40)
    drain(leases)
    finished = manager.get("ann", finished.id)
    running = submit(manager, 40)
    claim = leases.claim("analytic")
    for job in (finished, running):
        manager.delete("ann", job.id)
    assert echo(leases, claim) is None
    assert (store.usage(), store.count(ENDED), store.count("analytic")) == ({}, 0, 0)
    assert (store.owned("ann", None, 9), store.chunks(finished.id, 0, 9), store.block(running.id, 0)) == ([], [], None)
    assert refusal(results.page, store, finished, 0, 9).code == "job_not_found"


def test_an_idempotency_key_belongs_to_one_owner_and_one_request(manager):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: submit(manager, 5, key="k").id, range(8)))
    assert len(ids) == len(manager.store.owned("ann", None, 9)) == 1
    assert submit(manager, 5, owner="bob", key="k").id not in ids
    assert refusal(submit, manager, 6, key="k").code == "idempotency_key_reused"
    assert refusal(submit, manager, 5, key="k", operation="plan").code == "idempotency_key_reused"


def test_owners_see_their_own_jobs_newest_first(manager, store):
    jobs = [submit(manager, 1, owner=owner) for owner in ("ann", "bob", "ann", "ann")]
    newest = store.owned("ann", None, 2)
    assert newest + store.owned("ann", newest[-1].position, 2) == [jobs[3], jobs[2], jobs[0]]
    for action in (manager.get, manager.cancel, manager.delete):
        assert refusal(action, "bob", jobs[0].id).status == 404


def test_the_cap_on_active_jobs_holds_under_a_race(store):
    manager = JobManager(store, Settings(max_active_jobs=3))
    first = submit(manager, 1, key="k")
    with ThreadPoolExecutor(8) as pool:
        errors = [future.exception() for future in [pool.submit(submit, manager, 1) for _ in range(8)]]
    assert [(error.status, error.retry_after) for error in errors if error] == [(429, 5)] * 6
    assert submit(manager, 1, key="k") == first
    assert submit(manager, 1, owner="bob")
    manager.cancel("ann", first.id)
    assert submit(manager, 1)


def test_storage_is_reserved_before_a_job_is_accepted(store, leases):
    manager = JobManager(store, Settings(max_stored_bytes=30_000))
    submit(manager, 1000)
    assert refusal(submit, manager, 1000).code == "storage_full"
    drain(leases)
    assert submit(manager, 1000)


@pytest.mark.parametrize("bound", ["the cap", "the disk"])
def test_an_owner_cannot_take_the_part_that_is_kept_for_the_others(store, monkeypatch, bound):
    cap = {"max_stored_bytes": 600_000} if bound == "the cap" else {}
    manager = JobManager(store, Settings(api_keys="ann:a bob:b cy:c", **cap))
    if not cap:
        monkeypatch.setattr(store, "room", lambda: LEAST_ROOM + 600_000 - 1000 * store.count("analytic"))

    def fill(owner):
        with pytest.raises(ProblemError, match="your share"):
            while True:
                manager.submit(owner, "batches", b"0", 8_998, None)

    for owner in ("ann", "bob", "cy"):
        fill(owner)
    assert store.usage() == {"ann": 400_000, "bob": 100_000, "cy": 100_000}
    manager.check_ready()


def test_nothing_is_kept_for_an_owner_whose_key_is_gone(store):
    JobManager(store, Settings()).submit("local", "batches", b"0", 8_998, None)
    JobManager(store, Settings(max_stored_bytes=600_000, api_keys="ann:a")).submit(
        "ann", "batches", b"0", 588_998, None
    )
    assert store.usage() == {"local": 10_000, "ann": 590_000}


def test_one_huge_row_that_does_not_fit_leaves_the_service_ready(manager, leases, store, monkeypatch):
    job = submit(manager, 1)
    leases.put_off(leases.claim("analytic"), [(bytes(2**26), None)])
    monkeypatch.setattr(store, "room", lambda: 2**25)
    assert "is full" in manager.get("ann", job.id).waiting_for
    manager.check_ready()
    monkeypatch.setattr(store, "room", lambda: 2**22)
    with pytest.raises(StoreFull):
        manager.check_ready()


def test_a_job_that_outgrows_its_owners_share_waits_for_room(store):
    settings = Settings(max_stored_bytes=40_000, api_keys="ann:a bob:b")
    manager, leases = JobManager(store, settings), Leases(store, Settings(max_stored_bytes=40_000))
    old = manager.submit("ann", "batches", b"x" * 9_000, 0, None)
    drain(leases)
    job = manager.submit("ann", "batches", b"\n".join([b"0"] * 25), 0, None)

    def work():
        while claim := leases.claim("analytic"):
            leases.commit(claim, claim.start, [(b"1" * 1000, None)], release=True)

    work()
    waiting = manager.get("ann", job.id)
    assert (waiting.completed, store.usage()) == (19, {"ann": 30_000}) and "your share" in waiting.waiting_for
    manager.check_ready()
    assert not leases.has_work("analytic") and submit(manager, 10, owner="bob")
    manager.delete("ann", old.id)
    work()
    assert len(page(manager, job)["rows"]) == 25


def test_owners_take_turns_however_many_jobs_they_have(manager, leases):
    owners = {submit(manager, 100, owner=owner).id: owner for owner in ["ann"] * 5 + ["bob"]}
    assert [owners[leases.claim("analytic").job_id] for _ in range(4)] == ["ann", "bob"] * 2
    owners[submit(manager, 100, owner="cy").id] = "cy"
    assert [job.owner for job in leases.shut_out("analytic")] == ["cy"]
    assert [owners[leases.claim("analytic").job_id] for _ in range(2)] == ["cy"] * 2
    assert leases.claim("analytic", for_shut_out=True) is None


def test_a_worker_alternates_between_owners_of_single_lines(manager, leases):
    owners = {submit(manager, 1, owner=owner).id: owner for owner in ["ann"] * 3 + ["bob"] * 2}
    served = [owners[echo(leases, leases.claim("analytic")).id] for _ in range(5)]
    assert served == ["ann", "bob", "ann", "bob", "ann"]


def lose(store, part, job, index):
    """Remove the chunk that ends at an index, or the block that starts there, behind the store's back."""
    if isinstance(store, SqliteStore):
        column = {"chunks": "stop", "blocks": "start"}[part]
        store._rows(f"DELETE FROM {part} WHERE job = ? AND {column} = ?", job.id, index)
    else:
        command = {"chunks": ("ZREMRANGEBYSCORE", index, index), "blocks": ("HDEL", index)}[part]
        store._redis.execute_command(command[0], f"memlaw:{part}:{job.id}", *command[1:])


@pytest.mark.parametrize("ending", ["succeeded", "canceled", "canceled by 0.1.0"])
@pytest.mark.parametrize("end", [1, 3, 4])
def test_a_missing_row_is_an_error(manager, leases, store, ending, end):
    job = submit(manager, 4 if ending == "succeeded" else 6)
    for _ in range(4):
        echo(leases, leases.claim("analytic"))
    manager.cancel("ann", job.id)
    if ending == "canceled by 0.1.0":
        store.update(job.id, lambda record, _: setattr(record, "skipped", None))
    assert page(manager, job)["rows"] == [0, 1, 2, 3]
    lose(store, "chunks", job, end)
    assert refusal(page, manager, job).code == "job_data_lost"


def test_a_job_whose_input_is_missing_fails_with_that_cause(manager, leases, store):
    job, other = submit(manager, 3), submit(manager, 3)
    lose(store, "blocks", job, 1)
    drain(leases)
    assert (refusal(page, manager, job).code, page(manager, other)["rows"]) == ("job_data_lost", [0, 1, 2])


on_redis = pytest.mark.parametrize("store", ["redis"], indirect=True)


@on_redis
def test_a_job_whose_lane_was_evicted_runs_once_it_is_asked_for(manager, leases, store):
    job = submit(manager, 3)
    store._redis.delete("memlaw:lane:analytic")
    manager.get("ann", job.id)
    drain(leases)
    assert page(manager, job)["rows"] == [0, 1, 2]


@on_redis
def test_evicted_records_hide_no_job_and_count_against_nothing(store):
    manager = JobManager(store, Settings(max_active_jobs=3))
    oldest, *evicted = (submit(manager, 1) for _ in range(3))
    store._redis.delete(*(f"memlaw:job:{job.id}" for job in evicted))
    assert store.owned("ann", None, 1) == [oldest]
    assert (store.usage(), store.count("analytic")) == ({"ann": oldest.size}, 1)
    assert submit(manager, 1)


@on_redis
def test_the_key_of_an_evicted_job_does_not_bring_back_its_rows(manager, leases, store):
    job = submit(manager, 3, key="key")
    drain(leases)
    store._redis.delete(f"memlaw:job:{job.id}")
    again = manager.submit("ann", "batches", b"7\n8\n9", 0, "key")
    drain(leases)
    assert page(manager, again)["rows"] == [7, 8, 9]
    assert [each.position for each in store.owned("ann", None, 9)] == [again.position]
    assert store.usage() == {"ann": manager.get("ann", again.id).size}


def test_a_key_of_a_deleted_job_starts_clean_and_the_file_shrinks(tmp_path, monkeypatch):
    store = SqliteStore(path := tmp_path / "jobs")
    manager, leases = JobManager(store, Settings()), Leases(store, Settings())
    job = manager.submit("ann", "batches", b"\n".join([b"1" * 40_000] * 100), 0, "key")
    drain(leases, 1)
    with monkeypatch.context() as patch:
        patch.setattr(store, "tidy", lambda: None)
        manager.delete("ann", job.id)
    assert store.chunks(job.id, 0, 1) and path.stat().st_size > 4e6
    job = submit(manager, 100, key="key")
    drain(leases)
    wait_until(lambda: store.tidy() or path.stat().st_size < 1.5e6)
    assert page(manager, job)["rows"] == list(range(100))


def test_ended_jobs_stay_unless_there_is_a_retention(manager, store):
    ended, waiting = manager.cancel("ann", submit(manager, 1).id), submit(manager, 1)
    time.sleep(0.02)
    for days in (None, 1):
        JobManager(store, Settings(retention_days=days)).expire()
    assert store.get(ended.id)
    JobManager(store, Settings(retention_days=1e-7)).expire()
    assert store.owned("ann", None, 9) == [waiting]
