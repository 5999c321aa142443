"""Forecasts, backtests, fractional differences and simulated paths."""

import math
from copy import copy

import numpy as np
import pytest
from scipy import linalg, signal, stats

from memlaw import (
    Algebraic,
    Coefficients,
    Cyclic,
    Differencer,
    Forecaster,
    Fractional,
    InputError,
    Model,
    Pole,
    arfima,
    backtest,
    difference,
    estimate_memory,
    forecast,
    simulate,
)
from memlaw.series import simulate as simulation
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense
from tests.twins.precise import mp

PAST, AHEAD = 70, 25
NOISE = np.random.default_rng(0).standard_normal(PAST)
FORMS = [(0, False, ()), (0, True, (1.0, math.pi)), (1, False, (0.5,)), (1, True, ()), (2, False, ())]


def level_covariance(law, differences):
    """Of sums that start from 0. A forecast that allows for an unknown start does not depend on that."""
    sums = np.linalg.matrix_power(np.tri(PAST + AHEAD), differences)
    return law.variance * sums @ linalg.toeplitz(dense.autocovariances(law, PAST + AHEAD - 1).astype(float)) @ sums.T


@each_law(1)
@pytest.mark.parametrize(("differences", "has_trend", "waves"), FORMS)
def test_the_exact_forecast_is_dense_kriging(law, differences, has_trend, waves):
    values = 50 + NOISE.cumsum()
    values[[0, 2, 30, 31, PAST - 4, PAST - 2, PAST - 1]] = np.nan
    seen, covariance = np.flatnonzero(~np.isnan(values)), level_covariance(law, differences)
    times = np.arange(PAST + AHEAD)
    sinusoids = [wave(each * times) for each in waves for wave in (np.cos, np.sin)[: 1 + (each < 3)]]
    line = np.column_stack([np.vander(times, max(differences, 1 + has_trend)), *sinusoids])
    system = np.block([[covariance[np.ix_(seen, seen)], line[seen]], [line[seen].T, 0 * line.T @ line]])
    known = np.vstack([covariance[seen, PAST:], line[PAST:].T])
    weights = np.linalg.solve(system, known)
    found = forecast(Model(law, differences, has_trend=has_trend, waves=waves), values, AHEAD)
    assert found.centres == pytest.approx(values[seen] @ weights[: len(seen)], abs=1e-6 * found.errors[-1])
    assert found.errors**2 == pytest.approx(np.diag(covariance)[PAST:] - np.sum(weights * known, axis=0), rel=1e-6)


@pytest.mark.parametrize("differences", [0, 1])
def test_a_forecast_with_a_break_is_dense_kriging_and_streams_with_its_own_error(differences):
    law, times = arfima(0.2, ar=[0.3]), np.arange(PAST + AHEAD)
    values, covariance = NOISE + 5 * (times[:PAST] >= 40), level_covariance(law, differences)
    line = np.column_stack([times**0, times >= 40])
    system = np.block([[covariance[:PAST, :PAST], line[:PAST]], [line[:PAST].T, np.zeros((2, 2))]])
    known = np.vstack([covariance[:PAST, PAST:], line[PAST:].T])
    weights = np.linalg.solve(system, known)
    # Positions count the missing values in front, and a break that the values do not show is left out.
    model, padded = Model(law, differences, breaks=(1, 43, 500)), np.append([np.nan] * 3, values)
    found = forecast(model, padded, AHEAD)
    assert found.centres == pytest.approx(values @ weights[:PAST], abs=1e-8)
    assert found.errors**2 == pytest.approx(np.diag(covariance)[PAST:] - np.sum(weights * known, axis=0), rel=1e-8)

    first = Forecaster.start(model, padded, 3)
    units = [Forecaster.start(first.model, each, first.recurrence.kernel).predict(AHEAD) for each in np.eye(PAST)]
    errors = np.hstack([-np.transpose(units), np.eye(AHEAD)])
    assert first.forecast(AHEAD).errors ** 2 == pytest.approx(np.diag(errors @ covariance @ errors.T), rel=1e-7)


def test_a_smooth_autoregression_is_forecast_by_its_own_recursion():
    taps = signal.butter(4, 0.05)[1]
    values = signal.lfilter([1], taps, np.random.default_rng(0).standard_normal(3000))[1000:]
    found = forecast(Model(Cyclic(ar=-taps[1:]), mean=0), values, 3)
    plain = signal.lfilter([1], taps, np.zeros(3), zi=signal.lfiltic([1], taps, values[::-1]))[0]
    assert found.centres == pytest.approx(plain, abs=0.01) and found.errors[0] == close_to(1, 1e-3)


@pytest.mark.parametrize(
    ("transform", "forward", "back"), [("log1p", np.log1p, np.expm1), ("sqrt", np.sqrt, np.square)]
)
def test_a_transform_that_takes_zeros_forecasts_nothing_below_zero(transform, forward, back):
    found = forecast(Model(Cyclic(ar=[0.5], variance=0.6), transform=transform, mean=0.4), [3.0, 0.0, 2.0], 2)
    assert found.centres[0] == close_to(0.4 + 0.5 * (forward(2.0) - 0.4), 1e-12)
    for centre, error, mean in zip(found.centres, found.errors, found.mean, strict=True):
        expected = stats.norm(centre, error).expect(back, lb=0, ub=centre + 12 * error)
        assert mean == close_to(expected, 1e-8)
    assert (found.interval()[0] == 0).all() and found.median == pytest.approx(back(found.centres))
    with pytest.raises(InputError, match=r"series\[1\].*-1"):
        forecast(Model(Fractional(0.1), transform=transform), [1.0, -1.0, 2.0], 1)


def test_a_known_mean_and_a_logarithm():
    found = forecast(Model(Cyclic(ar=[0.5], variance=0.3), transform="log", mean=1), [9.0, math.exp(3)], 2)
    centres, variances = np.array([2, 1.5]), np.array([0.3, 0.375])
    assert found.median == pytest.approx(np.exp(centres))
    assert found.mean == pytest.approx(np.exp(centres + variances / 2))
    assert found.interval(0.9)[1] == pytest.approx(np.exp(centres + 1.6448536 * np.sqrt(variances)))


def test_forecasts_barely_move_across_a_half():
    values = 10 + simulate(Fractional(0.49), 2000, seed=1).values[0]
    models = Model(Fractional(0.499)), Model(Fractional(-0.499), 1)
    below, above = (forecast(model, values, 200) for model in models)
    assert np.abs(below.centres - above.centres).max() < 0.01 and below.errors == pytest.approx(above.errors, rel=0.01)
    for model in models:
        streamed = Forecaster.start(model, values).forecast(50)
        assert np.abs((streamed.centres - below.centres[:50]) / streamed.errors).max() < 0.15
        assert streamed.errors == pytest.approx(below.errors[:50], rel=0.02)


@pytest.mark.parametrize("law", [Fractional(0.4, 2), Fractional(-0.3), Cyclic([Pole(1, 0.3)], ar=[-0.4])], ids=str)
@pytest.mark.parametrize(("differences", "has_trend", "waves"), FORMS)
def test_a_streaming_forecaster_knows_its_own_error(law, differences, has_trend, waves):
    model = Model(law, differences, has_trend=has_trend, waves=waves)
    kernel = Forecaster.start(model, NOISE, 3).recurrence.kernel

    def after(values):
        forecaster = Forecaster.start(model, values[:40], kernel)
        forecaster.update(values[40:])
        return forecaster

    errors = np.hstack([-np.transpose([after(each).predict(AHEAD) for each in np.eye(PAST)]), np.eye(AHEAD)])
    expected = np.diag(errors @ level_covariance(law, differences) @ errors.T)
    found = after(NOISE).forecast(AHEAD).errors
    assert found**2 == pytest.approx(expected, rel=1e-7)
    assert (found >= forecast(model, NOISE, AHEAD).errors).all()


def test_a_streaming_forecaster_applies_its_kernel():
    forecaster = Forecaster.start(Model(Cyclic([Pole(1, 0.3)]), mean=2), NOISE, 5)
    weights = dense.mode_coefficients(forecaster.recurrence.kernel, PAST)
    assert forecaster.predict()[0] == close_to(2 + weights @ (NOISE - 2)[::-1], 1e-12)


def test_observations_can_come_singly_or_together_and_may_be_missing():
    together = Forecaster.start(Model(arfima(0.2, ar=[0.3]), 1, "log", True), np.exp(NOISE[:50]))
    singly, news = copy(together), np.exp(NOISE[50:])
    news[3] = np.nan
    together.update(news)
    for value in news:
        singly.update(value)
    before = together.forecast(5)
    assert (singly.forecast(5).mean == before.mean).all()
    together.update([np.nan, np.nan])
    assert together.forecast(3).interval()[0] == pytest.approx(before.interval()[0][2:], rel=1e-12)


def test_a_streaming_forecaster_needs_a_kernel_that_reads_the_series():
    with pytest.raises(InputError, match="innovations"):
        Forecaster.start(Model(Algebraic(2)), NOISE)


def test_a_backtest_scores_what_each_window_alone_gives():
    values = np.exp(simulate(Fractional(0.3, 0.2), 140, seed=0).values[0])
    found = backtest(values, [1, 4], window=100, refit_every=25, modes=3, lags=6, ar_order=2, transform="log")
    logs, forecasts = np.log(values), {name: [] for name in ("modes", "exact", "window", "ar", "har", "last")}
    for start in range(37):
        fitted, window = logs[start // 25 * 25 :][:100], logs[start : start + 100]
        model = estimate_memory(fitted).model
        short = forecast(Model(model.law, mean=window.mean()), window[-6:], 4)
        results = Forecaster.start(model, window, 3).forecast(4), forecast(model, window, 4), short
        for name, each in zip(forecasts, results, strict=False):
            forecasts[name].append((each.centres[3], each.errors[3] ** 2))
        for name, lags, features in [
            ("ar", 2, lambda x: x[-2:]),
            ("har", 22, lambda x: [x[-k:].mean() for k in (1, 5, 22)]),
        ]:
            rows = np.array([[1, *features(fitted[:end])] for end in range(lags, 97)])
            weights, (squares,), *_ = np.linalg.lstsq(rows, fitted[lags + 3 :])
            forecasts[name].append((weights @ [1, *features(window)], squares / (len(rows) - len(weights))))
        forecasts["last"].append((window[-1], 0))
    scores = {each.forecaster: each for each in found.scores if each.horizon == 4}
    baseline = (logs[103:] - np.array(forecasts["modes"])[:, 0]) ** 2
    for name, pairs in forecasts.items():
        centres, variances = np.transpose(pairs)
        ratios, excess = values[103:] / np.exp(centres + variances / 2), (logs[103:] - centres) ** 2 - baseline
        bartlett = np.maximum(1 - linalg.toeplitz(np.arange(37)) / 11, 0)
        score, centred = scores[name], excess - excess.mean()
        assert score.count == 37 and score.qlike.value == close_to(np.mean(ratios - np.log(ratios) - 1), 1e-9)
        assert score.squared_error.difference == pytest.approx(excess.mean(), abs=1e-12)
        assert score.squared_error.standard_error == pytest.approx(
            math.sqrt(centred @ bartlett @ centred) / 37, abs=1e-12
        )


def test_a_backtest_skips_missing_outcomes_and_has_no_qlike_for_negative_values():
    values = simulate(Fractional(0.3), 400, seed=0).values[0]
    values[[50, 300]] = np.nan
    scores = backtest(values, [1], refit_every=100).scores
    assert {(each.count, each.qlike) for each in scores} == {(199, None)}
    last = scores[-1].squared_error
    assert last.difference > 2 * last.standard_error


@pytest.mark.parametrize("d", [0, 1e-9, 0.3, 0.5, 0.50001, 1, 1.7, -0.4, -1.5, 2.5])
def test_a_difference_has_the_binomial_weights_and_an_exact_inverse(d):
    weights = difference(np.eye(1, 200_000)[0], d)
    for lag in (0, 1, 2, 3, 50, 199_999):
        assert weights[lag] == pytest.approx(float((-1) ** lag * mp.binomial(d, lag)), rel=1e-10, abs=1e-17)
    prices = 100 + np.random.default_rng(0).standard_normal(3000).cumsum()
    assert difference(difference(prices, abs(d)), -abs(d)) == pytest.approx(prices, abs=1e-12 * 3000 ** abs(d))


def test_differences_in_pieces_equal_those_in_one_pass():
    first = Differencer(0.8)
    start = first.update(NOISE[:9])
    assert (np.append(start, Differencer(0.8, first.state).update(NOISE[9:])) == difference(NOISE, 0.8)).all()
    with pytest.raises(InputError, match="state"):
        Differencer(0.3, first.state)
    with pytest.raises(InputError, match=r"series\[1\]"):
        difference([1, math.nan], 0.3)


class UnitDraws:
    """Stands in for the random numbers. Each path gets one unit draw, so the paths are a root of their covariance."""

    def __init__(self):
        self.used = 0

    def standard_normal(self, shape):
        self.used += shape[1]
        return np.eye(*shape, k=shape[1] - self.used)


def simulated_covariance(law, length, monkeypatch):
    draws = UnitDraws()
    monkeypatch.setattr(simulation.np.random, "default_rng", lambda seed: draws)
    paths = simulate(law, length, 1500).values
    assert draws.used <= 1500
    return paths.T @ paths


@each_law(3)
@pytest.mark.parametrize("length", [1, 37])
def test_paths_have_exactly_the_laws_covariance(law, length, monkeypatch):
    expected = linalg.toeplitz(dense.autocovariances(law, 36).astype(float)[:length])
    assert simulated_covariance(law, length, monkeypatch) == pytest.approx(expected, abs=1e-9 * expected[0, 0])


def test_paths_of_a_slowly_decaying_or_non_invertible_kernel(monkeypatch):
    covariance = simulated_covariance(Algebraic(1, variance=2), 3, monkeypatch)
    assert covariance[0] == pytest.approx([2 + math.pi**2 / 3, 4, 2.5], rel=1e-12)
    assert simulated_covariance(Coefficients([2.0]), 3, monkeypatch)[0] == pytest.approx([5, 2, 0])


def test_paths_are_seeded_and_come_with_their_innovations():
    first, again, other = (simulate(Coefficients([0.5]), 9, 2, seed=seed) for seed in (1, 1, 2))
    assert (first.values == again.values).all() and not np.isin(first.values, other.values).any()
    assert first.values[:, 1:] == pytest.approx(first.innovations[:, 1:] + 0.5 * first.innovations[:, :-1])
