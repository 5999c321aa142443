import asyncio
import json
import signal
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from memlaw_client import (
    Algebraic,
    AsyncClient,
    BatchLine,
    Client,
    ConnectionFailed,
    Fractional,
    Infinite,
    InvalidRequest,
    MemlawError,
    ProblemError,
    StateSpace,
    Unavailable,
    Unresolved,
    Zero,
)
from memlaw_client.contract.operations import OPERATIONS
from tests.jobs.requests import slow_body
from tests.processes import free_port, wait_until
from tests.support import close_to, fractional_noise

LAW = Fractional(d=0.3)


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


def test_every_operation_has_a_method():
    assert all(callable(getattr(Client, name.replace("/", "_").replace("-", "_"))) for name in OPERATIONS)


def test_the_nile_series(client, data_series):
    plan = client.plan(series=data_series("nile_minima.csv"))
    assert (round(plan.law.d, 3), round(plan.estimate.standard_error, 3)) == (0.393, 0.030)
    assert (plan.state.modes, len(plan.state.kernel.rates), plan.context.length) == (3, 3, 103)
    assert plan.stability.kernel_margin < plan.stability.max_margin


def test_replies_are_typed(client):
    bounds = client.state_bounds(Algebraic(alpha=5), modes=[2, 40]).rows
    assert isinstance(bounds[1].upper, Unresolved)
    assert client.risk(Algebraic(alpha=5), bounds[0].kernel).risk == close_to(bounds[0].upper, 1e-9)
    assert isinstance(client.risk(LAW, Fractional(d=-0.4)).risk, Infinite)
    assert client.risk(LAW, Zero()).risk == client.context_gap(LAW, 0).rows[0].gap
    assert client.information_kl(LAW, 2).rows[0].kl == close_to(0.14298315948989911, 1e-12)
    assert client.stability_floor(Algebraic(alpha=1.1), 0.8, gain=4).rows[0].crossing_lag == 27


def test_numpy_and_pandas_values_are_accepted(client):
    series = fractional_noise(0.2, 200, 0)
    series[5] = np.nan
    expected = client.plan(series=[None if np.isnan(value) else value for value in series.tolist()])
    for form in (
        series,
        pd.Series(series),
        pd.Series(series, dtype="Float64"),
        np.ma.masked_invalid(series),
        list(series),
        list(pd.Series(series, dtype="Float64")),
    ):
        assert client.plan(series=form) == expected
    for contexts in (np.arange(3), pd.Index([0, 1, 2]), range(3), np.arange(3.0), [np.int32(0), 1, 2]):
        assert [row.context for row in client.context_gap(LAW, contexts).rows] == [0, 1, 2]
    as_arrays = {"kind": "state_space", "A": np.eye(2) / 2, "u": np.ones(2), "v": np.ones(2, dtype=np.float32)}
    assert client.risk({"kind": "fractional", "d": np.float64(0.3)}, as_arrays) == client.risk(
        LAW, StateSpace(A=np.eye(2) / 2, u=np.ones(2), v=(1, 1))
    )


def test_nan_and_na_are_missing_values_in_jobs_too(client):
    series = fractional_noise(0.2, 200, 0)
    series[5] = np.nan
    lines = [
        {"operation": "plan", "body": {"series": series}},
        {"operation": "plan", "body": {"series": list(pd.Series(series, dtype="Float64"))}},
        BatchLine(operation="plan", body={"series": series.tolist()}),
    ]
    *rows, bad = client.batch([*lines, {"operation": "plan", "body": {"series": 7}}])
    replies = [client.result(client.wait(client.submit("plan", {"series": series}))), *(row.response for row in rows)]
    assert [reply["estimate"]["missing"] for reply in replies] == [1] * 4
    assert bad.error.field == "series"


def test_only_a_batch_can_be_saved(client, tmp_path):
    job = client.wait(client.submit("context/gap", {"law": LAW, "context": 1}))
    for given in (job, job.id):
        with pytest.raises(MemlawError, match="not a batch"):
            client.save_batch(given, tmp_path / "rows.csv")
    assert not (tmp_path / "rows.csv").exists()


def test_a_job_that_nobody_asked_for_goes_however_the_call_ends(service, client):
    def running():
        return [job for job in client.jobs().jobs if job.id not in earlier and job.status == "running"]

    def is_awaited():
        """The log names a job a second time once its caller has asked after it."""
        requests = [line for line in service.log.read_text().splitlines() if "request_id" in line]
        return any(sum(job.id in line for line in requests) > 1 for job in running())

    def interrupt():
        wait_until(is_awaited)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    async def cancel():
        async with AsyncClient(service.url) as connected:
            call = asyncio.create_task(connected.information_pole_cusp(**slow_body(256)))
            await asyncio.to_thread(wait_until, is_awaited)
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call

    earlier = {job.id for job in client.jobs().jobs}
    with pytest.raises(InvalidRequest, match="not the innovations"):
        client.information_kl({"kind": "algebraic", "alpha": 2, "c": 9}, range(1, 999))
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        client.information_pole_cusp(**slow_body(256))
    asyncio.run(cancel())
    assert {job.id for job in client.jobs().jobs} <= earlier


@pytest.mark.parametrize("key", ["hush\nhush", "hush-é", "hush\x00"])
def test_a_malformed_key_is_refused_and_not_shown(key):
    with pytest.raises(MemlawError, match="API key") as refusal:
        Client(api_key=key)
    assert "hush" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("url", ["http://127.0.0.1:port", "http://[::1", "http://127.0.0.1:99999", "http://a..invalid"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(MemlawError, match="is not a URL"):
        Client(url)


def test_a_table_is_not_a_series(client):
    with pytest.raises(InvalidRequest, match="series"):
        client.plan(series=pd.DataFrame({"year": range(50), "value": range(50)}))


def test_errors_are_typed(client):
    with pytest.raises(InvalidRequest) as refusal:
        client.context_gap({"kind": "fractional", "d": float("nan")}, 1)
    assert (refusal.value.code, refusal.value.field, refusal.value.status) == ("not_finite", "law.d", 422)
    with pytest.raises(ConnectionFailed, match="memlaw serve"):
        Client(f"http://127.0.0.1:{free_port()}", retries=1).context_gap(LAW, 1)


def test_the_async_client_gives_the_same_answers(service, client):
    async def ask():
        async with AsyncClient(service.url) as connected:
            with pytest.raises(InvalidRequest):
                await connected.plan(LAW)
            return await asyncio.gather(connected.plan(LAW, tolerance=1e-4), connected.context_gap(LAW, [1, 2]))

    assert asyncio.run(ask()) == [client.plan(LAW, tolerance=1e-4), client.context_gap(LAW, [1, 2])]


@pytest.fixture
def scripted():
    """A server that answers with the statuses in `script`, dropping the connection for None."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.authorization = self.headers["Authorization"]
            if status := server.script.pop(0):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(server.reply if status == 200 else b"<html>")

        def do_DELETE(self):
            self.do_POST()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.reply = json.dumps({"risk": 1.5, "added_later": True}).encode()
        yield server
        server.shutdown()


def test_passing_failures_are_retried_and_new_fields_tolerated(scripted):
    scripted.script = [503, None, 200, 429, 200]
    assert Client(scripted.url).risk(LAW, Zero()).risk == 1.5
    assert asyncio.run(AsyncClient(scripted.url).risk(LAW, Zero())).risk == 1.5


def test_retries_end_and_refusals_are_not_retried(scripted):
    scripted.script = [502, 502, 422, 200]
    with pytest.raises(Unavailable):
        Client(scripted.url, retries=1).risk(LAW, Zero())
    with pytest.raises(InvalidRequest):
        Client(scripted.url).risk(LAW, Zero())
    assert scripted.script == [200]


def test_white_space_around_a_key_is_dropped(scripted):
    scripted.script = [200]
    Client(scripted.url, api_key=" secret\r\n").risk(LAW, Zero())
    assert scripted.authorization == "Bearer secret"


@pytest.mark.parametrize(
    ("reply", "call"),
    [
        (b"<html>", lambda client: client.risk(LAW, Zero())),
        (b"<html>", lambda client: client.delete("job")),
        (b'{"hello": 1}', lambda client: client.risk(LAW, Zero())),
    ],
)
def test_a_success_from_another_server_is_an_error(scripted, reply, call):
    scripted.script, scripted.reply = [200], reply
    with pytest.raises(ProblemError, match="Check the URL") as refusal:
        call(Client(scripted.url))
    assert refusal.value.code == "unexpected_response"


def test_a_type_checker_sees_both_clients(tmp_path):
    (tmp_path / "use.py").write_text(
        "from typing import assert_type\n"
        "from memlaw_client import AsyncClient, Client, Fractional\n"
        "assert_type(Client().plan(Fractional(d=0.3), tolerance=1e-3).state.modes, int)\n"
        "async def use() -> None:\n"
        "    assert_type((await AsyncClient().context_gap(Fractional(d=0.3), [1])).rows[0].context, int)\n"
        "Client().plan(tolerence=1)  # type: ignore[call-arg]\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "use.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
