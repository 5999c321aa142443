"""Series and layers through a real service."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import memlaw
from memlaw.layers import parameters
from memlaw_client import Client, Fractional, InvalidRequest, S4dLayer
from tests.support import close_to

SAVED = json.loads((Path(__file__).parent / "saved_version_1.json").read_text())
WALK = memlaw.simulate(memlaw.Fractional(-0.3), 400, seed=0, differences=1).values[0]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def test_a_non_stationary_series_is_planned_through_its_differences(client):
    plan = client.plan(series=WALK)
    assert not plan.estimate.stationary and plan.law == plan.estimate.law == client.estimate(WALK).law
    assert (plan.law.differences, plan.law.d) == (1, pytest.approx(plan.estimate.d - 1))
    assert [end.d for end in plan.across_interval] == plan.estimate.interval
    for end in plan.across_interval:
        alone = client.plan(Fractional(d=end.d - 1, variance=plan.law.variance), tolerance=plan.tolerance)
        assert (end.modes, end.length) == (alone.state.modes, alone.context.length)


def test_a_plan_uses_the_orders_and_cycles_asked_for(client):
    law = {"kind": "poles", "poles": [{"frequency": 1, "d": 0.3}], "ar": [0.4], "differences": 1}
    plan = client.plan(series=client.simulate(law, 1500, seed=0).rows[0].series, orders=(1, 0), cycles=1)
    assert plan.law.differences == 1 and plan.estimate.cycles[0].period == close_to(2 * math.pi, 0.02)
    assert plan.tolerance == close_to(3 * plan.law.variance / 1500, 1e-12)


def test_a_plan_from_a_series_is_the_librarys(client):
    series = np.random.default_rng(0).standard_normal(900) + 2 * (np.arange(900) >= 400)
    series[[7, 50]] = np.nan, -9999
    plan, expected = client.plan(series=series, residuals=True), memlaw.plan(series=series)
    estimate = plan.estimate
    assert (estimate.memory, plan.state.modes, estimate.missing) == ("short", 0, 1)
    assert [(each.position, each.value) for each in estimate.outliers] == [(50, -9999)]
    assert [(each.position, each.size) for each in estimate.breaks] == expected.estimate.breaks
    assert [each.bic_gap for each in estimate.near_best] == [each.bic_gap for each in expected.estimate.near_best]
    assert (plan.expected_risk, estimate.log_likelihood) == (expected.expected_risk, expected.estimate.log_likelihood)
    assert [each.squared_error for each in plan.check.rivals] == [each.value for each in expected.check.rivals.values()]
    assert np.array_equal(np.array(estimate.residuals, float), expected.estimate.residuals(series), equal_nan=True)
    assert client.estimate(series, keep_outliers=True).outliers == [] and client.estimate(series).residuals is None
    assert [each.position for each in client.backtest(series, 1, refit_every=200).outliers] == [50]


def test_a_forecaster_keeps_its_break(client):
    series = np.random.default_rng(0).standard_normal(600) + 4 * (np.arange(600) >= 400)
    first = client.forecast(series[:590], streaming=True)
    later = client.forecast(series[590:], forecaster=json.loads(first.forecaster.model_dump_json()))
    assert later.forecaster.breaks == [400] and later.rows[0].mean == close_to(series[400:590].mean(), 1e-9)


def test_a_forecast_is_the_librarys(client):
    found = client.forecast(np.exp(WALK), 3, transform="log", level=0.8)
    expected = memlaw.forecast(memlaw.estimate_memory(np.exp(WALK), transform="log").model, np.exp(WALK), 3)
    columns = np.array([[row.mean, row.median, row.lower, row.upper] for row in found.rows]).T
    assert columns == pytest.approx(np.array([expected.mean, expected.median, *expected.interval(0.8)]), rel=1e-9)
    assert found.forecaster is None


def test_a_mean_beyond_doubles_is_flagged(client):
    law = Fractional(d=0.4, differences=2)
    assert client.forecast([1, 2, 3], 200, law=law, transform="log").rows[-1].mean.status == "infinite"


def test_a_forecaster_is_saved_sent_and_resumed(client):
    law = {"kind": "poles", "poles": [{"frequency": 1, "d": 0.3}], "differences": 1}
    first = client.forecast(WALK[:300], law=law, modes=5)
    stored = json.loads(first.forecaster.model_dump_json(exclude_none=True))
    assert client.forecast(forecaster=stored).rows[0].mean == close_to(first.rows[0].mean, 1e-12)
    resumed, whole = client.forecast(WALK[300:], 4, forecaster=stored), client.forecast(WALK, 4, law=law, modes=5)
    for row, expected in zip(resumed.rows, whole.rows, strict=True):
        assert row.model_dump(exclude_none=True) == pytest.approx(expected.model_dump(exclude_none=True), rel=1e-10)
    with pytest.raises(InvalidRequest, match=r"forecaster\.states"):
        client.forecast([1.0], forecaster=stored | {"levels": []})


@pytest.mark.parametrize("case", SAVED, ids=lambda case: case["operation"])
def test_what_version_1_saved_still_goes_on(http, case):
    reply = http.post(f"/v1/{case['operation']}", json=case["body"], headers={"Prefer": "wait=60"}).json()
    found = reply["series"] if "series" in reply else [row[name] for row in reply["rows"] for name in ("mean", "upper")]
    assert found == pytest.approx(case["expected"], rel=1e-9)


def test_a_difference_streams(client):
    first = client.difference(WALK[:100], 0.7, streaming=True)
    rest = client.difference(WALK[100:], 0.7, state=first.state)
    assert first.series + rest.series == client.difference(WALK, 0.7).series
    with pytest.raises(InvalidRequest, match="state"):
        client.difference(WALK, 0.7, inverse=True, state=first.state)


def test_a_path_can_be_made_again_from_its_seed(client):
    first = client.simulate(Fractional(d=0.2), 30, paths=2)
    assert (
        client.simulate(Fractional(d=0.2), 30, paths=2, seed=first.seed)
        == first
        != client.simulate(Fractional(d=0.2), 30, 2)
    )


def test_each_channel_of_a_layer_is_audited(client):
    log_A_real, log_dt = np.log([1, 2, 3]), np.log([0.01, 0.1])
    rows = client.audit(Fractional(d=0.3), S4dLayer(log_A_real=log_A_real, log_dt=log_dt)).rows
    for row, step in zip(rows, log_dt, strict=True):
        assert row.risk == close_to(
            memlaw.audit(memlaw.Fractional(0.3), parameters.from_s4d(log_A_real, step)).risk, 1e-9
        )
        assert row.readout_risk == close_to(client.risk(Fractional(d=0.3), row.readout).risk, 1e-9)


@pytest.mark.parametrize("name", ["s4d", "mamba", "lru"])
def test_an_export_passes_its_audit(client, name):
    law = Fractional(d=0.3)
    exported = client.export(law, name, kernel=client.state_bounds(law, 6).rows[0].kernel)
    row = client.audit(law, {"kind": name, **exported.parameters}).rows[0]
    assert row.ratio == close_to(1, 1e-6) and exported.risk == close_to(row.risk, 1e-4)
