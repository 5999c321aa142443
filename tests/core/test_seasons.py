"""Seasons, regressors and stored models, on series whose truth is known and on real ones."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal

import memlaw
from memlaw import SeasonalArfima, estimate_memory, forecast, simulate
from memlaw.series.autoregression import Autoregression
from memlaw.series.seasons.harmonic_fit import Harmonics
from memlaw.series.seasons.known import Profile, profile_variances
from memlaw.series.seasons.periods import echoes
from tests.processes import ROOT

HOURS = np.arange(3000)
DAY = 4 * np.sin(2 * np.pi * HOURS / 24) + 2 * (HOURS % 24 == 18)
WEEKEND = -3.0 * (HOURS // 24 % 7 > 4)
WANDERING = SeasonalArfima(0.3, [(24, 0.2)], [0.4])
STAMPS = pd.date_range("2022-01-03", periods=len(HOURS), freq="h")


def noise(length, seed=0, law=None):
    return simulate(law or memlaw.Fractional(0.3), length, seed=seed).values[0]


def periods_of(estimate):
    return [each.period for each in estimate.seasons]


@pytest.fixture(scope="module")
def load():
    return 50 + DAY + WEEKEND + noise(len(HOURS), law=WANDERING)


@pytest.fixture(scope="module")
def fitted(load):
    return estimate_memory(load[:2000], times=STAMPS[:2000])


@pytest.mark.parametrize("times", [None, STAMPS], ids=["by values", "by dates"])
def test_a_day_and_a_week_are_found_with_how_they_wander(load, times):
    estimate = estimate_memory(load, times=times)
    day, week = estimate.seasons
    assert (day.period, day.lag, week.period, week.lag) == (24, 24, 168, None)
    assert day.d == pytest.approx(0.2, abs=0.05) and estimate.interval[0] < 0.3 < estimate.interval[1]
    assert estimate.memory == "long" and estimate.law.variance == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("periods", [[12.42], [7, 365.25], [52.1786], [10, 29.53]])
def test_periods_need_not_be_whole(periods):
    waves = sum(
        3 * np.cos(2 * np.pi * np.arange(2600) / each + 1) + np.sin(4 * np.pi * np.arange(2600) / each)
        for each in periods
    )
    series = waves + noise(2600, 1, memlaw.arfima(0, [0.5]))
    estimate = estimate_memory(series[:2500])
    assert periods_of(estimate) == pytest.approx(periods, rel=1e-3) and estimate.memory == "short"
    assert np.abs(forecast(estimate.model, series[:2500], 100).mean - waves[2500:])[10:].max() < 0.6


@pytest.mark.parametrize("frequency", [None, "D", "MS"])
def test_seasons_are_rarely_found_where_there_are_none(frequency):
    laws = (
        memlaw.Fractional(0),
        memlaw.Fractional(0.4),
        memlaw.arfima(0, [1.6, -0.9]),
        memlaw.Fractional(0, differences=1),
    )
    times = frequency and pd.date_range("1900", periods=900, freq=frequency)
    assert sum(bool(estimate_memory(noise(900, seed, laws[seed % 4]), times=times).seasons) for seed in range(40)) <= 2


def test_given_periods_are_used_and_an_empty_list_fits_none(load):
    assert periods_of(estimate_memory(load, periods=[24])) == [24] and not estimate_memory(load, periods=[]).seasons
    with pytest.raises(memlaw.InputError, match=r"periods\[1\].*two cycles"):
        estimate_memory(load, periods=[24, 8766])


def test_a_seasonal_walk_is_integrated_and_forecast_by_its_last_cycle():
    series = signal.lfilter([1], np.append(1, -np.eye(12)[-1]), np.random.default_rng(0).normal(size=600))
    estimate = estimate_memory(series)
    found = forecast(estimate.model, series, 36)
    assert estimate.memory == "integrated" and estimate.seasons[0].ar > 0.97
    assert found.mean[:12] == pytest.approx(series[-12:], abs=0.5)
    assert found.errors[[0, 12, 24]] == pytest.approx(np.sqrt([1, 2, 3]), rel=0.15)


def test_forecasts_come_near_the_truths_and_their_intervals_cover():
    truth, ratios, inside = memlaw.Model(WANDERING, mean=0), [], []
    for seed in range(16):
        rest = noise(1444, seed, WANDERING)
        series = rest + (DAY + WEEKEND)[:1444]
        found = forecast(series=series[:1344], horizon=100)
        best = forecast(truth, rest[:1344], 100).mean
        ratios.append([np.mean((found.mean - series[1344:]) ** 2), np.mean((best - rest[1344:]) ** 2)])
        inside.append(np.mean(np.abs(found.mean - series[1344:]) < 1.96 * found.errors))
    assert np.divide(*np.mean(ratios, axis=0)) < 1.25 and 0.92 < np.mean(inside) < 0.98


def test_the_exact_forecast_of_a_seasonal_law_equals_a_dense_solve():
    values, covariances = noise(300, law=WANDERING), WANDERING.process.autocovariances(330)
    whole = linalg.toeplitz(covariances[:330])
    weights = np.linalg.solve(whole[:300, :300], whole[:300, 300:])
    found = forecast(memlaw.Model(WANDERING, mean=0), values, 30)
    assert found.mean == pytest.approx(values @ weights, abs=1e-9)
    assert found.errors**2 == pytest.approx(np.diag(whole[300:, 300:] - whole[300:, :300] @ weights), rel=1e-9)


def test_the_projection_and_the_profiles_error_equal_plain_sums():
    frequencies, times, values = np.array([0.05, 0.06, 1.0, np.pi]), np.arange(333), noise(333)
    table = np.column_stack(
        [np.ones(333), np.cos(np.outer(times, frequencies)), np.sin(np.outer(times, frequencies[:-1]))]
    )
    assert Harmonics(frequencies).projection(values) == pytest.approx(
        table @ np.linalg.lstsq(table, values)[0], abs=1e-7
    )
    profile, responses = Profile(7.5, (1, 3), (1, 1), (0, 0), (0.01, 0.02)), 0.9 ** np.arange(40)
    sums = np.cumsum(responses[:, None] * np.exp(1j * np.outer(np.arange(40), profile.frequencies)), axis=0)
    assert profile_variances([profile], responses) == pytest.approx(np.abs(sums) ** 2 @ profile.uncertainties)


@pytest.mark.parametrize("length", [66, 69])  # The second has a Fourier transform of odd length.
def test_the_echoes_equal_plain_sums(length):
    values = np.random.default_rng(0).standard_normal(length)
    errors, scores = Autoregression.of_order(values, 2).errors(values), echoes(values)[0]
    sums, squares = (np.correlate(each, each, "full")[len(errors) - 1 :][: len(scores)] for each in (errors, errors**2))
    assert scores == pytest.approx(sums / np.sqrt(np.maximum(squares, sums[0] ** 2 / len(errors))), abs=1e-12)


def test_gaps_leave_the_seasons_as_they_are(load):
    holed = load.copy()
    holed[np.random.default_rng(0).choice(3000, 150)] = holed[1000:1100] = np.nan
    whole, found = (forecast(series=each, horizon=48) for each in (load, holed))
    assert np.abs(found.mean - whole.mean)[5:].max() < 0.7 * whole.errors[-1]


def test_a_model_survives_json_and_pickle_and_gives_the_same_forecast(load, fitted):
    direct = forecast(series=load[:2000], times=STAMPS[:2000], horizon=30)
    for model in (json.loads(json.dumps(fitted.model.to_dict())), pickle.loads(pickle.dumps(fitted.model))):
        again = forecast(model, load[:2000], 30)
        assert again.mean == pytest.approx(direct.mean, rel=1e-12) and again.times == direct.times == list(
            STAMPS[2000:2030]
        )
    with pytest.raises(memlaw.InputError, match=r"model\.version"):
        forecast(fitted.model.to_dict() | {"version": 2}, load)


def test_a_model_of_version_1_still_opens():
    saved = json.loads((ROOT / "tests" / "core" / "model_version_1.json").read_text())
    found = forecast(saved["model"], saved["series"], 6, times=saved["times"], regressors=saved["regressors"])
    assert [*found.mean, *found.errors] == pytest.approx(saved["expected"], rel=1e-8)


def test_times_place_a_later_window_in_the_seasons(load, fitted):
    whole = forecast(fitted.model, load[:2905], 48)
    window = forecast(fitted.model, load[2203:2905], 48, times=STAMPS[2203:2905])
    assert window.times == whole.times and np.abs(window.mean - whole.mean).max() < 0.3 * whole.errors[-1]
    for times in (STAMPS[:1400:2], range(700), STAMPS[:700] + pd.Timedelta(minutes=30) * (np.arange(700) % 2)):
        with pytest.raises(memlaw.InputError, match="calendar"):
            forecast(fitted.model, load[:700], times=times)


def test_a_short_series_keeps_the_fitted_level():
    model = estimate_memory(10 + noise(2000, law=memlaw.arfima(0, [0.5]))).model
    assert forecast(model, [13.0], 30).mean[[0, -1]] == pytest.approx([11.5, 10], abs=0.15)
    assert memlaw.Forecaster.start(model, [12.0, 13.0]).predict(30)[[0, -1]] == pytest.approx([11.5, 10], abs=0.15)


def test_a_streaming_forecaster_follows_the_seasons_and_the_times(load, fitted):
    stream = memlaw.Forecaster.start(fitted.model, load[:2000])
    stream.update(load[2000:2100])
    stream.update(load[2110:2500], times=STAMPS[2110:2500])
    seen = np.where((HOURS >= 2100) & (HOURS < 2110), np.nan, load)[:2500]
    exact, found = forecast(replace(fitted.model, blend=()), seen, 48), stream.forecast(48)
    assert found.times == exact.times and np.abs(found.mean - exact.mean).max() < 0.3 * exact.errors[-1]
    assert found.errors == pytest.approx(exact.errors, rel=0.05)
    with pytest.raises(memlaw.InputError, match="has not seen"):
        stream.update(load[2490:2510], times=STAMPS[2490:2510])


def test_a_plan_answers_for_the_fitted_seasons_and_for_the_model(load, fitted):
    found = memlaw.plan(series=load[:2000], times=STAMPS[:2000])
    assert found.state.modes > 24 and found.state.risk <= found.tolerance and found.check.winner is None
    again = memlaw.plan(model=fitted.model.to_dict(), series=load)
    assert (again.state.modes, again.expected_risk, again.estimate) == (found.state.modes, found.expected_risk, None)
    assert again.check.squared_error == pytest.approx(1 + found.expected_risk, rel=0.12)
    assert memlaw.plan(model=fitted.model, series=load[:2000]).check is None


def test_a_backtest_has_the_seasonal_naive_rival_and_the_coverage(load):
    found = memlaw.backtest(load[:1900], [1, 30], refit_every=500)
    scores = {each.forecaster: each for each in found.scores if each.horizon == 30}
    origins = np.arange(found.window, 1900 - 29)
    assert found.period == 168 and scores["seasonal_naive"].coverage is None
    assert scores["seasonal_naive"].squared_error.value == pytest.approx(
        np.mean((load[origins + 29] - load[origins + 29 - 168]) ** 2)
    )
    assert (
        max(scores[name].squared_error.value for name in ("exact", "modes"))
        < scores["seasonal_naive"].squared_error.value
    )
    assert 0.88 < scores["exact"].coverage < 0.99


def test_the_errors_of_effects_allow_for_the_memory():
    scores = []
    for seed in range(60):
        slow = noise(600, 100 + seed, memlaw.arfima(0, [0.98]))
        effect, *others = estimate_memory(
            2 * slow + noise(600, seed, memlaw.Fractional(0.4)), regressors={"x": slow}
        ).regressors
        scores.append([(effect.coefficient - 2) / effect.standard_error, len(others)])
    assert 0.75 < np.std(scores, axis=0)[0] < 1.3 and np.sum(scores, axis=0)[1] <= 2


def test_a_bend_a_delay_and_a_holiday_are_learned_and_need_their_future():
    heat, holiday = (
        20 + 2 * noise(2100, 5, memlaw.arfima(0, [0.9])),
        np.isin(np.arange(2100), [300, 777, 1500, 1900, 2050]),
    )
    cooling = np.maximum(signal.lfilter(np.ones(9) / 9, 1, heat - 20), 0)
    truth, regressors = 2 * cooling - 60.0 * holiday, {"heat": heat, "holiday": holiday, "never": np.zeros(2100)}
    series = (truth + noise(2100))[:2000]
    estimate = estimate_memory(series, regressors=regressors)
    assert not estimate.outliers and estimate.diagnostics[-1].code == "unused_regressors"
    found = forecast(estimate.model.to_dict(), series, 100, regressors=regressors)
    assert np.sqrt(np.mean((found.mean - truth[2000:]) ** 2)) < 0.6
    stream = memlaw.Forecaster.start(estimate.model, series[:1990], regressors=regressors)
    stream.update(series[1990:], regressors={name: each[1990:2000] for name, each in regressors.items()})
    assert stream.predict(100, regressors={name: each[2000:] for name, each in regressors.items()}) == pytest.approx(
        found.mean, abs=0.4
    )
    with pytest.raises(memlaw.InputError, match=r"regressors\.heat.*step 101"):
        forecast(estimate.model, series, 101, regressors=regressors)
    with pytest.raises(memlaw.InputError, match="fitted with the regressor 'heat'"):
        forecast(estimate.model, series)


def test_a_regressor_that_a_season_could_replace_gets_its_effect():
    weekend = 1.0 * (np.arange(700) % 7 > 4)
    estimate = estimate_memory(
        noise(700) - 4 * weekend, times=pd.date_range("2020", periods=700), regressors={"weekend": weekend}
    )
    assert estimate.regressors[0].coefficient == pytest.approx(-4, abs=0.25) and not estimate.seasons


def test_the_durance_has_its_year_and_no_mean_above_its_record(data_file):
    (river,) = memlaw.read_panel(data_file("durance_flow.csv")).values()
    flows = np.array(river.values, dtype=float)
    for end in range(1300, len(flows), 401):
        estimate = estimate_memory(flows[:end], transform="log")
        assert 365.25 in periods_of(estimate) and forecast(estimate.model, flows[:end], 365).mean.max() < np.nanmax(
            flows[:end]
        )


@pytest.mark.parametrize("seed", [0, 1, 5, 28, 31, 41])
def test_a_flashy_river_without_a_season_has_no_mean_above_its_record(seed):
    rng = np.random.default_rng(seed)
    rain = (rng.random(1500) < 0.08) * rng.gamma(0.7, 9, 1500)
    flows = (signal.lfilter([0.2], [1, -0.8], rain) + signal.lfilter([0.001], [1, -0.97], rain))[300:]
    assert forecast(series=flows, horizon=365, transform="log").mean.max() < flows.max()


def test_a_season_that_grows_keeps_its_phase():
    steps = np.arange(241)
    values = (23 + 0.28 * steps) * np.sin(np.pi * steps / 6) + np.random.default_rng(1).normal(size=241)
    (profile,) = memlaw.estimate_memory(values, periods=[12]).model.seasons
    assert (profile.cosines[0], profile.sines[0]) == pytest.approx((0, 23 + 0.28 * 120), abs=2)
