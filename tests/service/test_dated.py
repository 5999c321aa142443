"""Dates, seasons, regressors, models and panels through the SDK and the command, on a real service."""

import csv
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import memlaw
import memlaw_client
from memlaw_client import Client, InvalidRequest
from tests.commands import run_command

HOURS = pd.date_range("2024-03-01", periods=924, freq="h", tz="Europe/Berlin")
HEAT = pd.Series(20 + memlaw.simulate(memlaw.arfima(0, [0.9]), 924, seed=1).values[0], HOURS, name="heat")
LOAD = (
    2 * HEAT
    + 5 * np.sin(np.arange(924) * np.pi / 12)
    + memlaw.simulate(memlaw.SeasonalArfima(0.3, [(24, 0.3)]), 924, seed=2).values[0]
)
PAST = LOAD[:900].rename("load")
DAYS = pd.date_range("2021-01-01", periods=150)
WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)).cumsum(axis=0), DAYS, ["a", "=b", "c"])
LONG = WIDE.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")
WITH_A_BAD_ONE = pd.concat([LONG, LONG[:5].assign(unique_id="short")])


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def means(reply):
    return [row.mean for row in reply.rows]


def test_the_sdk_gives_the_librarys_dated_forecast_whichever_way_the_rows_run(client):
    expected = memlaw.forecast(series=PAST, horizon=24, regressors=HEAT)
    reply = client.forecast(PAST[::-1], 24, regressors=HEAT)
    assert means(reply) == pytest.approx(expected.mean) and list(reply.to_frame()["time"]) == list(HOURS[900:])
    assert [each.period for each in reply.estimate.seasons] == [24] and reply.estimate.missing == 0
    assert reply.estimate.regressors[0].coefficient == pytest.approx(2, abs=0.1)
    frame = client.forecast(pd.DataFrame({"load": PAST, "heat": HEAT}), 24, regressors=["heat"])
    assert frame.index.equals(HOURS[900:]) and list(frame["mean"]) == pytest.approx(expected.mean)
    plain = client.forecast(
        PAST.to_numpy(), 24, times=HOURS[:900].tz_convert(None).to_numpy(), regressors={"heat": HEAT.to_numpy()}
    )
    assert means(plain) == pytest.approx(expected.mean)
    (row,) = client.batch(
        [{"operation": "forecast", "body": {"series": PAST[::-1], "horizon": 24, "regressors": HEAT}}]
    )
    assert [each["mean"] for each in row.response["rows"]] == pytest.approx(expected.mean)


def test_a_model_goes_between_the_sdk_the_library_and_json(client):
    estimate = client.estimate(PAST)
    expected, stored = means(client.forecast(PAST, 5)), json.loads(estimate.model.model_dump_json(exclude_none=True))
    for model in (estimate.model, stored, memlaw.as_model(stored)):
        reply = client.forecast(PAST.to_numpy(), 5, model=model)
        assert means(reply) == pytest.approx(expected) == memlaw.forecast(model, PAST, 5).mean
        assert reply.estimate is None and pd.Timestamp(reply.rows[0].time) == HOURS[900]
    plan = client.plan(model=stored)
    assert (
        plan.state.modes == client.plan(estimate.law, tolerance=plan.tolerance).state.modes > 12 and plan.expected_risk
    )
    for fields, name in (({"periods": [24]}, "periods"), ({"law": estimate.law}, "law")):
        with pytest.raises(InvalidRequest, match=name):
            client.forecast(PAST, model=stored, **fields)
    with pytest.raises(InvalidRequest, match=r"model\.version"):
        client.forecast(PAST, model=stored | {"version": 2})


def test_a_saved_forecaster_keeps_its_seasons_regressors_and_calendar(client):
    first = client.forecast(PAST[:800], regressors=HEAT, streaming=True)
    stored = json.loads(first.forecaster.model_dump_json(exclude_none=True))
    resumed = client.forecast(PAST[800:], 24, regressors=HEAT, forecaster=stored)
    own = memlaw.Forecaster.start(first.estimate.model, PAST[:800], regressors=HEAT)
    own.update(PAST[800:], regressors=HEAT)
    assert means(resumed) == pytest.approx(own.predict(24, regressors={"heat": HEAT[900:]}), rel=1e-8)
    assert pd.Timestamp(resumed.rows[-1].time) == HOURS[-1]


def test_a_panel_is_one_job_in_which_a_bad_series_fails_alone(client, monkeypatch):
    paths, send, before = [], client._send, len(client.jobs().jobs)
    monkeypatch.setattr(
        client, "_send", lambda exchange: paths.append(exchange.method + exchange.path) or send(exchange)
    )
    estimates = client.estimate(WITH_A_BAD_ONE)
    assert [each for each in paths if each.startswith("POST")] == ["POST/v1/batches"] and len(
        client.jobs().jobs
    ) == before
    assert list(estimates) == ["a", "=b", "c"] and estimates.errors["short"].code == "invalid_series"
    expected = memlaw.forecast(series=LONG, horizon=2)
    for table in (pl.from_pandas(WITH_A_BAD_ONE), WITH_A_BAD_ONE.set_index(["unique_id", "ds"])):
        found = client.forecast(table, 2, model=estimates)
        assert type(found) is type(table) and list(found["mean"])[:6] == pytest.approx(list(expected["mean"]))
        assert "none for this series" in list(found["error"])[6]
    named = memlaw_client.panel(LONG.set_axis(["day", "shop", "sold"], axis=1), id="shop")
    assert list(client.plan(series=named)) == list(client.backtest(WIDE, 1, refit_every=50)) == ["a", "=b", "c"]


def test_a_backtest_and_its_picture_have_the_seasonal_rival(client):
    reply = client.backtest(LOAD - 2 * HEAT, [1, 24], refit_every=500, level=0.8)
    rows = {row.forecaster: row for row in reply.rows}
    assert reply.period == 24 and rows["seasonal_naive"].difference > 0 and 0.7 < rows["exact"].coverage < 0.9
    picture = client.plot("backtest", series=PAST, refit_every=500, format="svg").content.decode()
    assert "Seasonal naive" in picture and "Claimed" in picture
    assert client.plot("estimate", series=PAST[::-1], regressors=HEAT).content.startswith(b"\x89PNG")


def test_the_command_reads_dates_and_regressors_and_takes_its_own_model(tmp_path):
    pd.DataFrame({"load": PAST, "heat": HEAT}).rename_axis("time")[::-1].to_csv(tmp_path / "load.csv")
    expected = memlaw.forecast(series=PAST, horizon=24, regressors=HEAT).mean
    arguments = str(tmp_path / "load.csv"), "--regressor", "heat"
    (tmp_path / "model.json").write_text(run_command("estimate", *arguments, "--json").stdout)
    for more in ((), ("--model", f"@{tmp_path / 'model.json'}")):
        rows = list(
            csv.DictReader(io.StringIO(run_command("forecast", *arguments, "--horizon", "24", "--csv", *more).stdout))
        )
        assert [float(row["mean"]) for row in rows] == pytest.approx(expected) and pd.Timestamp(
            rows[0]["time"]
        ) == HOURS[900]
    words = run_command("estimate", *arguments).stdout
    assert "24 steps long" in words and "for each unit of heat" in words


def test_the_command_answers_for_a_long_and_a_wide_table(service, tmp_path):
    WITH_A_BAD_ONE.to_csv(tmp_path / "long.csv", index=False)
    WIDE.to_csv(tmp_path / "wide.csv")
    expected = list(memlaw.forecast(series=LONG, horizon=2)["mean"])
    for place in ((), ("--server", service.url)):
        done = run_command("forecast", str(tmp_path / "long.csv"), "--horizon", "2", "--csv", *place)
        *rows, bad = csv.DictReader(io.StringIO(done.stdout))
        assert [float(row["mean"]) for row in rows] == pytest.approx(expected) and rows[2]["unique_id"] == "'=b"
        assert done.returncode == 1 and "only 5 values" in bad["error"] and "1 of 4 series failed" in done.stderr
    (tmp_path / "models.json").write_text(run_command("estimate", str(tmp_path / "wide.csv"), "--json").stdout)
    for command in (
        ("plan",),
        ("forecast", "--model", f"@{tmp_path / 'models.json'}"),
        ("backtest", "--refit-every", "50"),
    ):
        done = run_command(command[0], str(tmp_path / "wide.csv"), *command[1:])
        assert done.returncode == 0 and "=b" in done.stdout, done.stderr
