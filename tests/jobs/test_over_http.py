"""Jobs through a real service, once with its embedded workers and once with Redis and Celery."""

import asyncio
import csv
import json
import re
import signal
import subprocess
import time

import httpx
import pytest

from memlaw_client import AccessDenied, AsyncClient, Client, InvalidRequest, NoResult, NotFound
from memlaw_service.operations.registry import answer
from tests.jobs.requests import LAW, SLOW, gap_lines, plan_lines, slow_body
from tests.processes import MEMLAW, Redis, Stack, environment, run_memlaw, wait_until

KEYS = "ann:ann-secret,ann:ann-new-secret bob:bob-secret"
ASYNC = {"Prefer": "respond-async"}
# A reply with rows, one without, one with flagged values, and a picture.
BODIES = {
    "state/bounds": {"law": LAW, "modes": [64, 64]},
    "read-table": {"text": "1\n2\n7\n4\n" * 50},
    "context/gap": {"law": {"kind": "algebraic", "alpha": 10, "c": 1e-99}, "context": [0, 1e15] * 50},
    "plots/context/gap": {"law": LAW, "context": 100, "format": "svg"},
}


@pytest.fixture(scope="module", params=["embedded", "celery"])
def stack(request, tmp_path_factory):
    with Stack(request.param, tmp_path_factory.mktemp(request.param), api_keys=KEYS, max_active_jobs=4) as running:
        yield running


# For what is the same with either store, such as the command.
embedded_only = pytest.mark.parametrize("stack", ["embedded"], indirect=True, scope="module")


@pytest.fixture
def web(stack):
    with httpx.Client(base_url=stack.url, headers={"Authorization": "Bearer ann-secret"}, timeout=60) as client:
        yield client


@pytest.fixture
def ann(stack):
    with Client(stack.url, api_key="ann-secret") as client:
        yield client
        for job in client.jobs().jobs:
            client.delete(job)


@pytest.fixture
def cli(stack):
    return lambda *arguments, **options: run_memlaw(*arguments, url=stack.url, api_key="ann-secret", **options)


@pytest.mark.parametrize("name", BODIES)
def test_a_job_gives_the_direct_answer(web, ann, name):
    accepted = web.post(
        f"/v1/{name}", content=json.dumps(BODIES[name], indent=1), headers=ASYNC | {"Content-Type": "application/json"}
    )
    assert accepted.status_code == 202 and accepted.headers["Location"] == f"/v1/jobs/{accepted.json()['id']}"
    assert web.get(accepted.headers["Location"], headers={"Prefer": "wait=30"}).json()["status"] == "succeeded"
    direct = answer(name, json.dumps(BODIES[name]).encode())
    assert web.get(accepted.headers["Location"] + "/result").json() == json.loads(direct)


def test_a_costly_call_becomes_a_job_and_the_sdk_hides_that(stack, web, ann):
    accepted = web.post(f"/v1/{SLOW}", json=slow_body(50))
    assert accepted.status_code == 202
    ann.delete(accepted.json()["id"])
    law = {"kind": "algebraic", "alpha": 9, "c": 0.5, "input": "observations"}
    assert [row.context for row in ann.context_gap(law, range(1500)).rows] == list(range(1500))
    with pytest.raises(InvalidRequest, match="not the innovations"):
        asyncio.run(
            AsyncClient(stack.url, api_key="bob-secret").information_kl(
                {"kind": "algebraic", "alpha": 2, "c": 9}, range(1, 999)
            )
        )
    assert ann.jobs().jobs == []


def test_prefer_wait_holds_the_call_for_its_result(web, ann):
    body = {"law": LAW, "context": list(range(1200))}
    held = web.post("/v1/context/gap", json=body, headers={"Prefer": "respond-async, wait=30"})
    assert (held.status_code, held.json()) == (200, web.post("/v1/context/gap", json=body).json())
    first = web.get(held.headers["Content-Location"]).json()
    rest = web.get(held.headers["Content-Location"], params={"cursor": first["next_cursor"]}).json()
    assert (len(first["rows"]), first["rows"] + rest["rows"]) == (1000, held.json()["rows"])
    assert web.post(f"/v1/{SLOW}", json=slow_body(256), headers={"Prefer": "wait=1"}).status_code == 202
    assert ann.jobs().jobs[0].status == "running"


def test_bad_requests_are_refused_at_once_or_fail_their_job(web, ann):
    assert web.post("/v1/plan", json={"law": LAW | {"d": 0.7}, "tolerance": 1}, headers=ASYNC).status_code == 422
    job = ann.wait(ann.submit("plan", {"series": [1] * 50}))
    assert (job.status, job.error.code) == ("failed", "constant_series")
    with pytest.raises(InvalidRequest, match="constant"):
        ann.result(job)


def test_a_bad_line_fails_alone(ann):
    bad = [
        (
            {"custom_id": "a", "operation": "context/gap", "body": {"law": LAW | {"d": float("nan")}, "context": 1}},
            "not_finite",
        ),
        ({"custom_id": "b", "operation": "plan", "body": {"series": [1] * 50}}, "constant_series"),
        ({"custom_id": "c", "operation": "batches", "body": {}}, "unknown_operation"),
        ({"custom_id": "d", "operation": ["plan"], "body": 3}, "invalid_value"),
        ({"custom_id": "e\n" * 200, "operation": "plan", "body": {}}, "too_long"),
        ({"custom_id": "f", "operation": "plan", "bdoy": {}}, "unknown_field"),
    ]
    rows = ann.batch([*gap_lines(2), *(line for line, _ in bad), 17, None, *plan_lines(1)])
    assert [(row.custom_id, row.error.code) for row in rows[2:8]] == [(line["custom_id"], code) for line, code in bad]
    assert [row.error.code for row in rows[8:10]] == ["invalid_line"] * 2
    assert [row.index for row in rows if row.response] == [0, 1, 10]
    job = ann.jobs().jobs[0]
    assert (job.status, job.progress.completed, job.progress.failed, job.progress.total) == ("succeeded", 3, 8, 11)


def test_text_that_is_not_unicode_fails_its_own_line(web, ann):
    good, bad = gap_lines(2)
    rows = ann.batch([bad | {"custom_id": "cut \ud83d"}, bad | {"body": {"\udc00": 1}}, good])
    assert [(row.custom_id, row.error.code) for row in rows[:2]] == [
        ("cut \\ud83d", "invalid_json"),
        ("g1", "invalid_json"),
    ]
    assert rows[2].response
    latin = json.dumps({"requests": [bad | {"custom_id": "é"}, good]}, ensure_ascii=False).encode("latin-1")
    held = web.post("/v1/batches", content=latin, headers={"Content-Type": "application/json", "Prefer": "wait=30"})
    assert ["response" in row for row in held.json()["rows"]] == [False, True]


def test_the_largest_batch_pages_and_streams_in_order(web, ann):
    lines = gap_lines(100_000)
    assert web.post("/v1/batches", json={"requests": [*lines, {}]}).json()["code"] == "too_long"
    job = ann.wait(ann.submit_batch(lines))
    rows = ann.result(job)["rows"]
    assert [(row["custom_id"], row["response"]["rows"][0]["context"]) for row in rows] == [
        (f"g{n}", n) for n in range(100_000)
    ]
    with web.stream("GET", f"/v1/jobs/{job.id}/result", headers={"Accept": "application/x-ndjson"}) as stream:
        assert [json.loads(line) for line in stream.iter_lines()] == rows


def test_a_small_job_passes_a_large_batch_and_cancel_keeps_rows(ann):
    large = ann.submit_batch(plan_lines(50_000))
    wait_until(lambda: ann.job(large).progress.completed)
    small = ann.wait(ann.submit("context/gap", {"law": LAW, "context": 1}))
    assert (small.started_at - small.created_at).total_seconds() < 5
    with pytest.raises(NoResult):
        ann.result(large)
    canceled = ann.cancel(large)
    assert canceled.status == "canceled"
    assert 0 < len(ann.result(large)["rows"]) == canceled.progress.completed < 50_000


def test_cancel_frees_a_worker_from_a_long_line(ann):
    long = ann.submit("information/kl", {"law": {"kind": "algebraic", "alpha": 1.1}, "length": [10**15 - 1] * 10_000})
    wait_until(lambda: ann.job(long).status == "running")
    ann.cancel(long)
    following = ann.submit_batch(gap_lines(1))
    wait_until(lambda: ann.job(following).is_finished, 10)
    with pytest.raises(NoResult, match="canceled"):
        ann.result(long)


@embedded_only
def test_events_follow_a_job_to_its_end(web, ann):
    job = ann.submit_batch(plan_lines(200))
    with web.stream("GET", f"/v1/jobs/{job.id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line.startswith("data:")]
    counts = [event["progress"]["completed"] for event in events]
    assert len(set(counts)) > 2 and counts == sorted(counts)
    assert (events[-1]["status"], counts[-1]) == ("succeeded", 200)


def test_listing_is_paged_and_idempotency_keys_replay(ann):
    jobs = [ann.wait(ann.submit_batch(gap_lines(1), idempotency_key=f"key {n}")) for n in range(5)]
    assert ann.submit_batch(gap_lines(1), idempotency_key="key 2") == jobs[2]
    with pytest.raises(InvalidRequest, match="Idempotency-Key"):
        ann.submit_batch(gap_lines(2), idempotency_key="key 2")
    first = ann.jobs(limit=3)
    second = ann.jobs(limit=3, cursor=first.next_cursor)
    assert (first.jobs + second.jobs, second.next_cursor) == (jobs[::-1], None)
    with pytest.raises(InvalidRequest, match="cursor"):
        ann.jobs(cursor="x")


def test_too_many_jobs_get_429(web, ann):
    for _ in range(4):
        ann.submit(SLOW, slow_body(256))
    refused = web.post("/v1/batches", json={"requests": gap_lines(1)})
    assert (refused.status_code, refused.headers["Retry-After"], refused.json()["code"]) == (429, "5", "too_many_jobs")


def test_one_owner_cannot_touch_the_job_of_another(stack, ann):
    job = ann.submit(SLOW, slow_body(256))
    bob = Client(stack.url, api_key="bob-secret")
    for action in (bob.job, bob.cancel, bob.delete, bob.result):
        with pytest.raises(NotFound):
            action(job)
    events = httpx.get(f"{stack.url}/v1/jobs/{job.id}/events", headers={"Authorization": "Bearer bob-secret"})
    assert events.status_code == 404
    assert job.id not in [each.id for each in bob.jobs().jobs]
    assert not Client(stack.url, api_key="ann-new-secret").job(job).is_finished


def test_everything_but_health_and_docs_needs_a_key(stack):
    for key in (None, "ann", "ann:ann-secret", "wrong"):
        with pytest.raises(AccessDenied):
            Client(stack.url, api_key=key).context_gap(LAW, 1)
    paths = ["/healthz", "/readyz", "/docs", "/docs/assets/swagger-ui.css", "/openapi.json", "/metrics", "/v1/jobs"]
    assert [httpx.get(stack.url + path).status_code for path in paths] == [200] * 5 + [401] * 2


def test_logs_and_metrics_name_requests_and_jobs_but_no_secret(stack, web, ann):
    accepted = web.post("/v1/batches?key=ann-secret", json={"requests": gap_lines(1)})
    job_id = ann.wait(accepted.json()["id"]).id
    for path in ("/ann-secret", "/v1/jobs/ann-secret"):
        web.get(path)
    metrics = web.get("/metrics").text
    assert re.search(r'memlaw_request_seconds_count\{method="POST",route="/v1/batches",status="202"\} [1-9]', metrics)
    assert 'route="/v1/jobs/{job_id}"' in metrics and "memlaw_store_up 1.0" in metrics
    logs = "".join(process.log.read_text() for process in (stack.service, stack.worker) if process)
    assert re.search(rf"request_id={accepted.headers['X-Request-ID']} .* owner=ann job_id={job_id}", logs)
    assert f"unit_claimed job_id={job_id}" in logs
    assert not re.search(f"-secret|{Redis.PASSWORD}|Traceback", logs + metrics)


@embedded_only
def test_the_batch_command_writes_csv_in_which_text_stays_text(cli, ann, tmp_path):
    labels = ["=1+1", "+x", "-2", "@SUM(A1)", " =1", "\t=1", "'quoted", 'a,"b"\nc', "007", "é"]
    lines = [line | {"custom_id": label} for line, label in zip(gap_lines(10), labels, strict=True)]
    text = "\r\n".join([*map(json.dumps, lines), "", "{broken", json.dumps(gap_lines(1)[0] | {"=x": 1})])
    (tmp_path / "in.jsonl").write_text("\ufeff" + text, newline="")
    result = cli("batch", tmp_path / "in.jsonl", "--output", tmp_path / "out.csv")
    assert result.returncode == 0 and "10 answered and 2 failed" in result.stderr and "12/12" in result.stderr
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert [row["custom_id"] for row in rows[:10]] == [f"'{label}" for label in labels[:7]] + labels[7:]
    assert rows[1]["gap"] == ann.context_gap(LAW, 1).rows[0].gap and rows[0]["leading_order.status"] == "infinite"
    assert (rows[10]["error.code"], rows[11]["error.detail"][:3]) == ("invalid_line", "'=x")
    assert "overwrite" in cli("batch", tmp_path / "in.jsonl", "--output", tmp_path / "in.jsonl").stderr


@embedded_only
def test_the_batch_command_reattaches_after_ctrl_c(stack, cli, ann, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, plan_lines(300))))
    settings = environment(url=stack.url, api_key="ann-secret")
    with subprocess.Popen(
        [MEMLAW, "batch", tmp_path / "in.jsonl"], env=settings, stderr=subprocess.PIPE, text=True
    ) as first:
        job_id = first.stderr.readline().split()[1]
        time.sleep(0.3)
        first.send_signal(signal.SIGINT)
        assert f"memlaw batch --job {job_id}" in first.stderr.read()
    assert first.returncode == 130
    rows = [json.loads(line) for line in cli("batch", "--job", job_id).stdout.splitlines()]
    assert [row["custom_id"] for row in rows] == [f"p{n}" for n in range(300)]


@embedded_only
def test_the_jobs_command(cli, ann):
    job = ann.submit_batch(plan_lines(5000))
    assert job.id in cli("jobs").stdout
    assert json.loads(cli("jobs", "list", "--json").stdout)["jobs"][0]["id"] == job.id
    assert "canceled" in cli("jobs", "cancel", job.id).stdout
    done = json.loads(cli("jobs", "show", job.id, "--json").stdout)["progress"]["completed"]
    assert len(json.loads(cli("jobs", "result", job.id).stdout)["rows"]) == done
    assert cli("jobs", "delete", job.id).returncode == 0
    assert "no job with this id" in cli("jobs", "show", job.id).stderr
