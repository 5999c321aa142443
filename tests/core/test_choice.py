"""The default's choice of a model, and the plans that follow from it, on series that memlaw did not make."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import linalg, optimize, signal, stats

from benchmarks.choice import FIXED, true_risk
from benchmarks.processes import Process
from memlaw import Cyclic, Forecaster, Pole, backtest, estimate_memory, excess_risk, forecast, plan, simulate
from memlaw.series.autoregression import Autoregression, volatility_inflation
from memlaw.series.holdout import loss_beside
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import whittle
from memlaw.series.shape import Shape
from memlaw.state.optimal.budget import state_budget
from tests.conftest import DATA
from tests.support import close_to
from tests.twins import dense

TIMES = np.arange(2000)


def draw(seed, length=2000, **process):
    return Process(**process).draw(np.random.default_rng(seed), length)[0]


def codes(estimate):
    return [each.code for each in estimate.diagnostics]


@pytest.mark.parametrize("process", FIXED, ids=str)
def test_intervals_cover_and_verdicts_hold(process):
    """A small version of the benchmark. Its limits are the targets less two standard errors of 80 series."""
    rng = np.random.default_rng(0)
    found = [estimate_memory(process.draw(rng, 2000)[0]) for _ in range(80)]
    covered = np.mean([each.interval[0] <= process.d <= each.interval[1] for each in found])
    verdicts = Counter(each.memory for each in found)
    assert covered >= (0.77 if process.noise else 0.84)
    assert verdicts["short" if process.d else "long"] <= 8
    if process == Process(d=0.3):
        assert verdicts["long"] >= 72 and np.median([np.ptp(each.interval) for each in found]) < 0.102


@pytest.mark.parametrize("process", [Process(ar=0.5), Process(d=0.3), Process(d=0.3, garch=(0.15, 0.8))], ids=str)
@pytest.mark.parametrize("tolerance", [1e-6, 1e-3])
def test_the_expected_risk_is_what_the_kernel_loses(process, tolerance):
    rng, expected, true = np.random.default_rng(1), [], []
    for _ in range(60):
        estimate = estimate_memory(process.draw(rng, 2000)[0])
        state = state_budget(estimate.law, tolerance)
        expected.append(getattr(state.risk, "at_most", state.risk) + estimate.estimation_risk)
        true.append(true_risk(process, estimate.model, state.kernel))
    assert 0.5 < np.mean(true) / np.mean(expected) < 2


def test_the_frequency_of_a_cycle_has_its_price():
    law = Cyclic([Pole(1.0, 0.3)])
    found = [estimate_memory(simulate(law, 1000, seed=seed).values[0], cycles=1, orders=(0, 0)) for seed in range(30)]
    expected = np.mean([each.estimation_risk for each in found])
    assert expected > 4 / 1000 * 0.9 and 0.5 < np.mean([excess_risk(law, each.law) for each in found]) / expected < 2


def test_a_tolerance_that_the_values_cannot_give_says_how_many_would():
    found = plan(series=draw(0, d=0.3), tolerance=1e-6)
    assert found.state.risk <= 1e-6 and 4e-4 < found.expected_risk < 2e-3
    assert found.values_needed == math.ceil(2000 * found.estimate.estimation_risk / 1e-6)
    assert plan(series=draw(0, d=0.3), tolerance=0.5).values_needed is None


def test_an_autoregression_needs_one_state_and_one_value():
    found = plan(series=draw(0, ar=0.5))
    assert (found.estimate.memory, found.estimate.d, found.state.modes, found.context.length) == ("short", 0, 1, 1)
    assert found.law.ar == pytest.approx([0.5], abs=0.05)
    assert estimate_memory(draw(0, ar=0.5), orders=(0, 0)).d == pytest.approx(0.41, abs=0.04)


def test_series_that_release_0_1_0_got_wrong(data_file):
    el_nino = estimate_memory(np.loadtxt(data_file("elnino_anomaly.csv"), skiprows=1))
    assert el_nino.model.differences == 0 and el_nino.law.ar
    refused = estimate_memory(np.loadtxt(DATA.parent / "inputs" / "ar1_refused.csv", skiprows=1), orders="auto")
    assert refused.memory == "short" and refused.law.ar == pytest.approx([0.8], abs=0.02)


@pytest.mark.parametrize(("ar", "slope", "size"), [(0, 0, 1), (0.9, 0, 10), (0.3, 0.002, -3)])
def test_a_level_shift_is_found_and_forecast_from(ar, slope, size):
    values = np.append([np.nan] * 5, 7 + draw(2, ar=ar) + slope * TIMES + size * (TIMES >= 1200))
    estimate = estimate_memory(values)
    ((position, found),) = estimate.breaks
    assert estimate.memory == "short" and abs(position - 1205) <= 10 and found == close_to(size, 0.15)
    assert (estimate.trend or 0) == pytest.approx(slope, abs=3e-4)
    far = forecast(estimate.model, values, 100)
    assert far.mean[-1] == pytest.approx(7 + size + slope * 2100, abs=0.3 * far.errors[-1])


def test_a_level_that_keeps_shifting_gets_a_law_that_follows_it():
    values = draw(0, 4000) + 5 * (np.arange(4000) // 450 % 2)
    found = plan(series=values[:2000])
    assert [each.position for each in found.estimate.breaks] == pytest.approx([450, 900, 1350, 1800], abs=1)
    assert found.estimate.d == 0 and "recurring_breaks" in codes(found.estimate)
    forecaster = Forecaster.start(found.estimate.model, values[:2000], found.state.kernel)
    errors = forecaster.recurrence.read(values[2000:] - forecaster.coefficients[0])[0]
    assert np.mean(errors**2) < 1.35


def test_volatile_spells_and_large_innovations_are_no_breaks():
    rng = np.random.default_rng(0)
    series = [Process(garch=(0.2, 0.78)).draw(rng, 2000)[0] for _ in range(40)]
    series += [signal.lfilter([1], [1, -ar], rng.standard_t(3, 2000)) for ar in (0.9, 1) for _ in range(20)]
    assert sum(bool(estimate_memory(each).breaks) for each in series) <= 1


@pytest.mark.parametrize("method", ["exact", "whittle"])
def test_a_walk_keeps_its_drift_unless_told_otherwise(method):
    values = (0.3 + draw(0)).cumsum()
    estimate = estimate_memory(values, method=method)
    assert (estimate.memory, estimate.d, estimate.trend) == ("integrated", 1, close_to(np.diff(values).mean(), 1e-9))
    assert forecast(estimate.model, values, 100).mean[-1] - values[-1] == pytest.approx(30, abs=4)
    assert estimate_memory(values, method=method, detrend=False).trend is None
    assert estimate_memory(draw(0).cumsum(), method=method).trend is None
    assert estimate_memory(draw(0).cumsum(), method=method, detrend=True).trend is not None


@pytest.mark.parametrize("slope", [0.001, 1, 1e4])
def test_a_line_under_short_memory_is_a_trend(slope):
    estimate = estimate_memory(draw(3, ar=0.5) + slope * TIMES)
    assert (estimate.d, estimate.trend) == (0, pytest.approx(slope, abs=3e-4))
    assert estimate.law.ar == pytest.approx([0.5], abs=0.05)
    for options in ({"detrend": False}, {"orders": (0, 0)}):
        # Without its line, the law must follow the series by itself.
        assert estimate_memory(draw(3, ar=0.5) + slope * TIMES, **options).law.variance < 2.5 + 1.1 * slope**2


def test_two_unit_roots_and_a_difference_too_many():
    twice, over = estimate_memory(draw(0).cumsum().cumsum()), estimate_memory(np.diff(draw(0)))
    assert (twice.memory, twice.d, twice.law.is_zero) == ("integrated", 2, True)
    assert over.law.ma == pytest.approx([-1], abs=0.003) and "overdifferenced" in codes(over)


def test_added_noise_becomes_a_law_with_its_spectrum():
    process = Process(d=0.4, noise=1)
    estimate = estimate_memory(process.draw(np.random.default_rng(0), 100_000)[0])
    assert estimate.near_best[0].noise and estimate.interval[0] < 0.4 < estimate.interval[1]
    assert true_risk(process, estimate.model, state_budget(estimate.law, 1e-6).kernel) < 2e-4


def test_many_gaps_do_not_pass_for_dynamics():
    found = []
    for seed in range(10):
        values = draw(seed, 1000)
        values[np.random.default_rng(seed).random(1000) < 0.25] = np.nan
        found.append(estimate_memory(values).law.is_zero)
    assert sum(found) >= 9


def test_a_series_that_changes_only_a_few_times_is_a_walk():
    assert estimate_memory(np.repeat([1.0, 1.25, 2.0, 1.5, 0.5], 100)).model.differences == 1


def test_a_smoothed_series_has_no_cycles():
    estimate = estimate_memory(signal.lfilter(*signal.butter(2, 0.1), draw(0))[100:])
    assert (estimate.memory, estimate.near_best[0].orders, estimate.cycles) == ("short", (2, 2), [])


def test_a_short_series_decides_nothing():
    assert {estimate_memory(draw(seed, 60, d=0.2)).memory for seed in range(20)} <= {"undecided", "long"}


def test_clustered_volatility_widens_the_error_to_the_true_one():
    rng = np.random.default_rng(0)
    volatile = [Process(d=0.3, garch=(0.2, 0.75)).draw(rng, 2000)[0] for _ in range(150)]
    found = [estimate_memory(each, orders=(0, 0)) for each in volatile]
    spread = np.std([each.d for each in found])
    assert spread > 0.025 and np.sqrt(np.mean([each.standard_error**2 for each in found])) == close_to(spread, 0.2)
    assert volatility_inflation(rng.standard_normal(100_000)) == pytest.approx(1, abs=0.02)


def test_a_rival_that_clearly_wins_gives_the_law():
    """BIC will not pay for forty weak lags, which together predict a good deal."""
    rng = np.random.default_rng(0)
    taps = np.append(1, 0.05 * rng.choice([-1, 1], 40))
    values = signal.lfilter([1], taps, rng.standard_normal(2000))
    estimate = estimate_memory(values)
    assert "rival_won" in codes(estimate) and estimate.memory == "undecided"
    truth = Cyclic(ar=-taps[1:])
    assert excess_risk(truth, estimate.law) < 0.4 * excess_risk(truth, estimate_memory(values, orders=(1, 1)).law)


def test_a_late_break_does_not_hand_the_law_to_a_rival():
    found = plan(series=draw(0) + 3 * (TIMES >= 1700))
    assert found.check.winner and found.law.is_zero and len(found.estimate.breaks) == 1


def test_the_check_is_a_plain_loop_over_the_last_quarter():
    values = 5 + draw(0, 400, d=0.4)
    check, earlier = plan(series=values, tolerance=1e-3).check, plan(series=values[:300], tolerance=1e-3)
    forecaster, errors = Forecaster.start(earlier.estimate.model, values[:300], earlier.state.kernel), []
    for value in values[300:]:
        errors.append(value - forecaster.predict()[0])
        forecaster.update(value)
    assert (check.held_out, check.squared_error) == (100, close_to(np.mean(np.square(errors)), 1e-9))
    assert check.rivals["last"].value == close_to(np.mean(np.diff(values[299:]) ** 2), 1e-9)
    lags = np.column_stack(
        [values[check.ar_order - lag : -lag] - values[:300].mean() for lag in range(1, check.ar_order + 1)]
    )
    targets = values[check.ar_order :] - values[:300].mean()
    weights = np.linalg.lstsq(lags[:-100], targets[:-100])[0]
    assert check.rivals["ar"].value == close_to(np.mean((targets - lags @ weights)[-100:] ** 2), 0.01)
    assert plan(series=values[:79]).check is None


@pytest.mark.parametrize("sums", [0, 1])
def test_the_likelihood_and_the_residuals_are_the_dense_ones(sums):
    values = 3 * draw(0, 200, d=0.2, ma=0.6)
    estimate = estimate_memory(values.cumsum() if sums else values, orders=(0, 1))
    data, law = values[sums:], estimate.law
    covariance = law.variance * linalg.toeplitz(dense.autocovariances(law, len(data) - 1).astype(float))
    shares = np.linalg.solve(covariance, np.ones(len(data))) * (not sums)
    mean = shares @ data / (shares.sum() or 1)
    assert estimate.model.differences == sums
    expected = stats.multivariate_normal(np.full(len(data), mean), covariance).logpdf(data)
    assert estimate.log_likelihood == pytest.approx(expected, abs=0.01)
    root = np.linalg.cholesky(covariance)
    innovations = np.diag(root) * np.linalg.solve(root, data - data.mean() * (not sums))
    residuals = estimate.residuals(values.cumsum() if sums else values)
    assert np.isnan(residuals[:sums]).all() and residuals[sums:] == pytest.approx(innovations, abs=1e-7)


@pytest.mark.parametrize("shape", [Shape(2, 1), Shape(1, 2, (1.0,), fixed_d=0), Shape(has_noise=True)], ids=str)
def test_the_compiled_fit_is_the_minimum_of_a_plain_likelihood(shape):
    values = draw(0, 500, d=0.3, ar=-0.5, ma=0.6, noise=1)
    periodogram = Periodogram.prewhitened(values, Autoregression.of_order(values, 4), 1.0, None, {})
    bins, size = periodogram.around(shape.frequencies), len(shape.bounds()[0])
    z = np.exp(-1j * bins.frequencies)

    def deviance(vector):
        ar, ma = shape.terms(vector)
        gains = np.abs(np.polyval([*ma[::-1], 1], z) / np.polyval([*-ar[::-1], 1], z)) ** 2
        spectrum = gains * np.exp(-vector[: len(bins.chords)] @ bins.chords) + shape.has_noise * np.exp(vector[-1])
        count = bins.counts.sum()
        return 2 * count * math.log(np.sum(bins.power / spectrum) / count) + 2 * bins.counts @ np.log(spectrum)

    fit = whittle(periodogram, shape, np.full(size, 0.1))
    best = optimize.minimize(deviance, fit.vector, bounds=np.transpose(shape.bounds()))
    assert fit.converged and fit.deviance == pytest.approx(deviance(fit.vector), abs=1e-3)
    assert fit.deviance < best.fun + 0.05


def test_whittles_estimate_stands_in_for_the_exact_one_in_a_long_series():
    values = draw(0, 5000, d=0.3, ar=-0.5)
    chosen, exact = estimate_memory(values), estimate_memory(values, orders=(1, 0))
    assert chosen.near_best[0].orders == (1, 0) and chosen.d == pytest.approx(exact.d, abs=0.25 * exact.standard_error)


@pytest.mark.parametrize("transform", [None, "log"])
@pytest.mark.parametrize(
    "name",
    ["nile_minima", "varve", "sea_level", "nhemi_temp", "sunspots_yearly", "spy_realized_variance", "elnino_anomaly"],
)
def test_a_kernel_from_the_first_half_is_never_clearly_worse_than_an_autoregression(data_file, name, transform):
    values = np.loadtxt(data_file(f"{name}.csv"), delimiter=",", skiprows=1, usecols=-1)
    if transform:
        values = np.log(values - min(values.min() - 1, 0) * (values.min() <= 0))
    half = len(values) // 2
    found = plan(series=values[:half])
    forecaster = Forecaster.start(found.estimate.model, values[:half], found.state.kernel)
    errors = np.empty(len(values) - half)
    for index, value in enumerate(values[half:]):
        errors[index] = value - forecaster.predict()[0]
        forecaster.update(value)
    lags = np.column_stack([np.ones(len(values) - 5), *(values[5 - lag : -lag] for lag in range(1, 6))])
    rival = values[half:] - lags[half - 5 :] @ np.linalg.lstsq(lags[: half - 5], values[5:half])[0]
    loss = loss_beside(rival**2, errors**2)
    assert loss.difference > -2 * loss.standard_error


def test_log_spy_ties_or_beats_har(data_series):
    scores = backtest(data_series("spy_realized_variance.csv"), transform="log").scores
    assert [each.squared_error.difference > 0 for each in scores if each.forecaster == "har"] == [True] * 3


def test_a_backtest_goes_on_from_the_level_after_a_break():
    values = draw(0, 900) + 5 * (np.arange(900) >= 300)
    scores = {each.forecaster: each.squared_error.value for each in backtest(values, [1], window=500).scores}
    assert max(scores["modes"], scores["exact"], scores["window"]) < 1.05 * np.var(values[500:])


def test_a_shift_during_a_gap_is_one_break():
    for seed in range(8):
        values = draw(seed, 1000) + 5 * (TIMES[:1000] >= 500)
        values[480:520] = np.nan
        estimate = estimate_memory(values)
        assert estimate.breaks == [(520, close_to(5, 0.05))] and estimate.d == 0


def test_the_check_scores_no_value_that_a_drawn_one_has_seen():
    values = draw(1, 2000).cumsum()
    values[np.random.default_rng(0).random(2000) < 0.4] = np.nan
    steps = np.diff(values)
    check = plan(series=values).check
    assert check.rivals["last"].value == close_to(np.mean(steps[~np.isnan(steps)][-check.held_out :] ** 2), 1e-9)


def test_options_do_not_invent_memory():
    assert "long" not in {estimate_memory(draw(seed, 1000), cycles=1).memory for seed in range(5)}
    assert estimate_memory(draw(0) + 2 * (TIMES >= 900), detrend=False).memory == "short"


@pytest.mark.parametrize("options", [{"method": "local_whittle"}, {"method": "whittle", "orders": (0, 0)}], ids=str)
def test_the_published_estimators_give_a_law_that_follows_an_unfitted_line(options):
    values = draw(1, 1000) + 0.02 * TIMES[:1000]
    found = forecast(estimate_memory(values, **options).model, values, 3)
    assert found.mean[-1] == pytest.approx(20, abs=2 * found.errors[-1])
