import asyncio
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from memlaw_client import (
    Algebraic,
    AsyncClient,
    Client,
    ConnectionFailed,
    Fractional,
    Infinite,
    InvalidRequest,
    StateSpace,
    Unavailable,
    Unresolved,
    Zero,
)
from memlaw_client.contract.operations import OPERATIONS
from tests.processes import free_port
from tests.support import close_to, fractional_noise

LAW = Fractional(d=0.3)


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


def test_every_operation_has_a_method():
    assert all(callable(getattr(Client, name.replace("/", "_"))) for name in OPERATIONS)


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
    ):
        assert client.plan(series=form) == expected
    for contexts in (np.arange(3), pd.Index([0, 1, 2]), range(3), np.arange(3.0), [np.int32(0), 1, 2]):
        assert [row.context for row in client.context_gap(LAW, contexts).rows] == [0, 1, 2]
    as_arrays = {"kind": "state_space", "A": np.eye(2) / 2, "u": np.ones(2), "v": np.ones(2, dtype=np.float32)}
    assert client.risk({"kind": "fractional", "d": np.float64(0.3)}, as_arrays) == client.risk(
        LAW, StateSpace(A=np.eye(2) / 2, u=np.ones(2), v=(1, 1))
    )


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
            self.rfile.read(int(self.headers["Content-Length"]))
            if status := server.script.pop(0):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(
                    json.dumps({"risk": 1.5, "added_later": True}).encode() if status == 200 else b"<html>"
                )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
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
