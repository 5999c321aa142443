import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlaw import InputError, estimate_memory
from memlaw.series.likelihood import fit_at
from memlaw.series.observations import Observations
from tests.support import close_to, fractional_covariance, fractional_noise


def codes(estimate):
    return [diagnostic.code for diagnostic in estimate.diagnostics]


@given(st.floats(-1.4, 0.499), st.sets(st.integers(1, 58), max_size=6))
def test_likelihood_equals_the_dense_one_on_the_observed_values(d, missing):
    series = np.random.default_rng(1).standard_normal(60)
    series[list(missing)] = np.nan
    observations, seen = Observations.of(series, None, False), ~np.isnan(series)
    covariance, values = fractional_covariance(d, 60)[np.ix_(seen, seen)], observations.values[seen]
    variance = values @ np.linalg.solve(covariance, values) / len(values)
    fit = fit_at(d, observations.columns())
    assert fit.variance == close_to(variance, 1e-9)
    assert fit.deviance == pytest.approx(len(values) * np.log(variance) + np.linalg.slogdet(covariance)[1], abs=1e-7)


def test_nile_minima(data_series):
    estimate = estimate_memory(data_series("nile_minima.csv"))
    assert estimate.law.d == pytest.approx(0.3926, abs=5e-5)
    assert estimate.standard_error == pytest.approx(0.030, abs=5e-4)
    assert codes(estimate) == []


def test_log_varve(data_series):
    estimate = estimate_memory(data_series("varve.csv"), transform="log")
    assert estimate.law.d == pytest.approx(0.3728, abs=1e-4)
    assert estimate.standard_error == pytest.approx(0.0273, abs=5e-5)


@pytest.mark.parametrize("d", [-0.3, 0.0, 0.3])
def test_errors_match_the_standard_error(d):
    paths = np.linalg.cholesky(fractional_covariance(d, 500)) @ np.random.default_rng(0).standard_normal((500, 300))
    estimates = [estimate_memory(path) for path in paths.T]
    scores = np.array([(estimate.law.d - d) / estimate.standard_error for estimate in estimates])
    assert abs(scores.mean()) < 0.5
    assert 0.85 < scores.std() < 1.15
    assert sum("trend" in codes(estimate) or "poor_fit" in codes(estimate) for estimate in estimates) <= 0.02 * 300


def test_level_and_units_do_not_matter():
    series = fractional_noise(0.25, 300, 0)
    plain, moved = estimate_memory(series), estimate_memory(1e-9 * (series + 1e5))
    assert moved.law.d == pytest.approx(plain.law.d, abs=1e-6)
    assert moved.law.variance == close_to(1e-18 * plain.law.variance, 1e-6)


def test_missing_values_are_counted_and_barely_move_the_estimate():
    series = fractional_noise(0.25, 600, 0)
    gappy = np.concatenate([[np.nan], series, [np.nan]])
    gappy[[40, 41, 300]] = np.nan
    estimate = estimate_memory(gappy)
    assert (estimate.length, estimate.missing) == (597, 3)
    assert estimate.law.d == pytest.approx(estimate_memory(series).law.d, abs=0.01)


def test_a_trend_is_reported_and_can_be_removed():
    series = np.random.default_rng(0).standard_normal(800) + 0.004 * np.arange(800)
    assert "trend" in codes(estimate_memory(series))
    detrended = estimate_memory(series, detrend=True)
    assert codes(detrended) == ["no_memory"]
    assert detrended.trend == close_to(0.004, 0.1)


def test_a_cycle_is_reported_as_a_poor_fit():
    series = np.random.default_rng(0).standard_normal(800) + np.sin(2 * np.arange(800))
    assert "poor_fit" in codes(estimate_memory(series))


NOISE = np.random.default_rng(5).standard_normal(500)


@pytest.mark.parametrize(
    ("series", "options", "code"),
    [
        (np.full(100, 0.1), {}, "constant_series"),
        (np.zeros(100), {}, "constant_series"),
        (np.arange(100.0), {"detrend": True}, "constant_series"),
        (np.arange(100.0), {}, "nonstationary_series"),
        (NOISE.cumsum(), {}, "nonstationary_series"),
        (fractional_noise(-0.35, 500, 2).cumsum(), {}, "nonstationary_series"),
        (np.diff(NOISE), {}, "overdifferenced_series"),
        (np.tile([1.0, -1.0], 50), {}, "overdifferenced_series"),
        (NOISE[:10], {}, "invalid_series"),
        (NOISE.reshape(-1, 2), {}, "invalid_series"),
        (np.append(NOISE, np.inf), {}, "invalid_series"),
        (1e200 * NOISE, {"detrend": True}, "invalid_series"),
        (NOISE, {"transform": "log"}, "invalid_series"),
    ],
)
def test_a_series_without_an_answer_is_refused(series, options, code):
    with pytest.raises(InputError) as refusal:
        estimate_memory(series, **options)
    assert refusal.value.code == code


@pytest.mark.parametrize(("length", "flagged"), [(100, True), (250, False)])
def test_a_short_series_is_said_to_understate_d(length, flagged):
    assert ("short_series" in codes(estimate_memory(fractional_noise(0.2, length, 1)))) == flagged
