import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize, signal

from memlaw import Cyclic, Fractional, InputError, Pole, arfima, estimate_memory, simulate
from memlaw.series.likelihoods import periodogram
from memlaw.series.likelihoods.gaussian import Stretch, fit_law
from memlaw.series.likelihoods.quick_filter import quick_error_filter
from memlaw.series.regressors import Regressors
from memlaw.series.shape import Shape
from tests import random_laws
from tests.random_laws import each_law
from tests.support import close_to, fractional_noise
from tests.twins import dense

METHODS = ["exact", "whittle", "local_whittle"]
NOISE = np.random.default_rng(5).standard_normal(500)


def codes(estimate):
    return [diagnostic.code for diagnostic in estimate.diagnostics]


def as_fractional_noise(series, method="exact", **options):
    return estimate_memory(series, method=method, orders=None if method == "local_whittle" else (0, 0), **options)


def path(d, length, seed, **terms):
    """With the total d."""
    differences = math.floor(d + 0.5)
    return simulate(arfima(d - differences, **terms), length, seed=seed, differences=differences).values[0]


def dense_deviance(law, values, terms, restricted):
    seen = np.flatnonzero(~np.isnan(values))
    covariance = linalg.toeplitz(dense.autocovariances(law, len(values) - 1).astype(float))[np.ix_(seen, seen)]
    root = np.linalg.cholesky(covariance)
    line, data = (np.linalg.solve(root, each) for each in (np.vander(seen, terms), values[seen]))
    count = len(seen) - terms * restricted
    squares = np.sum((data - line @ np.linalg.lstsq(line, data)[0]) ** 2)
    extra = np.linalg.slogdet(line.T @ line)[1] * restricted
    return count * math.log(squares / count) + 2 * np.log(np.diag(root)).sum() + extra


@each_law(3, [random_laws.arfima, random_laws.poles, random_laws.seasonal])
@pytest.mark.parametrize(("terms", "restricted"), [(0, False), (1, False), (1, True), (2, True)])
def test_the_likelihood_equals_the_dense_one_on_the_observed_values(law, terms, restricted):
    values, missing = NOISE[:60].copy(), np.array([1, 20, 21, 58])
    found = fit_law(law, 0, [Stretch(values.copy(), missing)], Regressors(terms), integrated=terms * restricted)
    values[missing] = np.nan
    assert found.deviance == pytest.approx(dense_deviance(law, values, terms, restricted), abs=1e-7)


@given(st.sampled_from([0.5, 1.5]), st.sets(st.integers(1, 58), max_size=5))
def test_the_restricted_likelihood_is_continuous_across_each_half(half, missing):
    stretches, shape = [Stretch(NOISE[:60].cumsum(), np.array(sorted(missing), dtype=int))], Shape(ar=1)
    below, above = (
        fit_law(*shape.law(np.array([half + step, 0.3])), stretches, Regressors(2)).deviance for step in (-2e-5, 2e-5)
    )
    assert below == pytest.approx(above, abs=0.01)


@each_law(4, [random_laws.arfima, random_laws.poles, random_laws.merging])
def test_the_quick_filter_is_the_exact_one(law):
    quick, exact = quick_error_filter(law.factors, 700), law.process.error_filter(700)
    assert quick.taps == pytest.approx(exact.taps, abs=1e-9)
    assert quick[1:] == pytest.approx(exact[1:], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "options", "printed"),
    [
        ("nile_minima", {}, "0.3926"),
        ("nile_minima", {"method": "whittle"}, "0.399"),
        ("nile_minima", {"method": "local_whittle", "bandwidth": 68}, "0.409044"),
        ("varve", {"transform": "log"}, "0.3728"),
        ("sea_level", {"method": "local_whittle", "bandwidth": 118}, "0.859211"),
        ("sea_level", {"method": "local_whittle", "detrend": True}, "0.454184"),
        ("nhemi_temp", {"method": "local_whittle", "bandwidth": 122}, "0.506426"),
        ("nhemi_temp", {}, "0.3890"),
        ("spy_realized_variance", {"method": "local_whittle", "transform": "log"}, "0.508500"),
    ],
    ids=str,
)
def test_published_estimates(data_series, name, options, printed):
    estimate = estimate_memory(data_series(f"{name}.csv"), **options)
    assert f"{estimate.d:.{len(printed) - 2}f}" == printed
    assert estimate.model.differences == ("nonstationary" in codes(estimate)) == (estimate.d > 0.5)


def test_published_standard_errors(data_series):
    nile = data_series("nile_minima.csv")
    assert f"{estimate_memory(nile).standard_error:.3f}" == "0.030" and codes(estimate_memory(nile)) == []
    assert f"{estimate_memory(data_series('varve.csv'), transform='log').standard_error:.4f}" == "0.0273"
    assert "skewed" in codes(estimate_memory(data_series("varve.csv")))
    # The published 0.393717 is 0.39371646 in pyelw too.
    assert estimate_memory(nile, method="local_whittle", detrend=True).d == pytest.approx(0.393717, abs=6e-7)
    nile[300] = np.nan
    for method in METHODS:
        gappy = estimate_memory(nile, method=method)
        assert (gappy.missing, gappy.d) == (1, pytest.approx(0.4, abs=0.012))


def test_the_sunspot_cycle_is_found_unasked(data_series):
    sunspots = data_series("sunspots_yearly.csv")
    estimate = estimate_memory(sunspots[49:225])
    (cycle,) = estimate.cycles
    assert math.cos(cycle.frequency) == pytest.approx(0.85, abs=0.01)
    assert estimate.d == cycle.d == pytest.approx(0.42, abs=estimate.standard_error)
    # Gray, Zhang and Woodward's law lies within the 95% region of ours, and does not beat it.
    published = Cyclic([Pole(math.acos(0.85), 0.42)], ar=[0.49])
    own, theirs = (dense_deviance(law, sunspots[49:225], 1, True) for law in (estimate.law, published))
    assert len(estimate.law.ar) == 1 and -0.5 < theirs - own < 7.8
    (whole,) = estimate_memory(sunspots).cycles
    assert whole.frequency == pytest.approx(2 * math.pi / 11, abs=2 * math.pi / len(sunspots))
    assert "cycle" in codes(estimate_memory(sunspots, method="local_whittle"))


def test_the_estimate_maximises_the_dense_likelihood():
    values = path(0.2, 150, 1, ar=[-0.5])
    estimate = estimate_memory(values, orders=(1, 0))
    best = optimize.minimize(
        lambda x: dense_deviance(arfima(x[0], ar=[x[1]]), values, 1, False),
        [0.2, -0.5],
        bounds=[(-0.4, 0.4), (-0.9, 0.5)],
    )
    assert [estimate.d, *estimate.law.ar] == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("d", [-0.3, 0.0, 0.47, 0.55, 1.0, 1.48, 2.1])
def test_intervals_cover(method, d):
    estimates = [as_fractional_noise(path(d, 500, seed), method) for seed in range(120) if d > 0 or method == "exact"]
    estimates = estimates or [as_fractional_noise(path(d, 5000, seed), method) for seed in range(120)]
    assert np.mean([each.interval[0] < d < each.interval[1] for each in estimates]) > 0.87
    assert np.std([each.d for each in estimates]) == close_to(
        np.mean([each.standard_error for each in estimates]), 0.25
    )
    assert np.mean(["trend" in codes(each) or "cycle" in codes(each) for each in estimates]) < 0.03


def test_the_estimate_does_not_jump_at_a_half():
    noise = NOISE - NOISE.mean()
    filters = (np.cumprod(np.append(1, 1 + (d - 1) / np.arange(1, 500))) for d in np.arange(0.42, 0.6, 0.005))
    estimates = [estimate_memory(np.convolve(noise, each)[:500]) for each in filters]
    assert {each.model.differences for each in estimates} == {0, 1}
    assert min(steps := np.diff([each.d for each in estimates])) > 0 and max(steps) < 0.012
    assert all("near_nonstationary" in codes(each) for each in estimates if abs(each.d - 0.5) < 0.04)


@pytest.mark.parametrize("method", ["exact", "whittle"])
@pytest.mark.parametrize(
    ("d", "ar", "ma"), [(0.3, [], []), (0.2, [-0.6], []), (0.0, [0.8], []), (0.8, [], [0.6]), (0.1, [0.9, -0.6], [])]
)
def test_bic_finds_the_orders(method, d, ar, ma):
    estimate = estimate_memory(path(d, 3000, 0, ar=ar, ma=ma), method=method, orders="auto")
    assert list(getattr(estimate.law, "ar", [])) == pytest.approx(ar, abs=0.12)
    assert list(getattr(estimate.law, "ma", [])) == pytest.approx(ma, abs=0.12)
    assert estimate.d == pytest.approx(d, abs=3 * estimate.standard_error) and "poor_fit" not in codes(estimate)
    assert estimate.default_tolerance == (bool(d) + len(ar) + len(ma)) * estimate.law.variance / 3000


@pytest.mark.parametrize("method", ["exact", "whittle"])
@pytest.mark.parametrize(
    ("poles", "length"),
    [([Pole(0, 0.25), Pole(1.0, 0.3)], 2000), ([Pole(0.5, 0.4), Pole(math.pi, 0.3)], 2000), ([Pole(2.0, 0.2)], 40_000)],
)
def test_cycles_are_found_and_fitted(method, poles, length):
    estimate = estimate_memory(simulate(Cyclic(poles), length, seed=0).values[0], method=method, cycles="auto")
    assert np.array(estimate.law.poles) == pytest.approx(np.array(poles), abs=0.05)
    assert [pole.frequency for pole in estimate.law.poles] == pytest.approx(
        [pole[0] for pole in poles], abs=40 / length
    )


@pytest.mark.parametrize("method", ["exact", "whittle"])
@pytest.mark.parametrize(("d", "ar", "ma"), [(1.0, [0.4], []), (1.2, [-0.3], []), (0.0, [0.95], []), (1.0, [], [-0.7])])
def test_a_root_near_one_is_told_from_a_unit_of_d(method, d, ar, ma):
    paths = (path(d, 1000, seed, ar=ar, ma=ma) for seed in range(8))
    intervals = [estimate_memory(each, method=method, orders=(len(ar), len(ma))).interval for each in paths]
    assert sum(low < d < high for low, high in intervals) >= 6


def test_short_range_dynamics_are_not_taken_for_a_long_cycle():
    assert codes(as_fractional_noise(path(0.1, 2000, 0, ar=[-0.6]))) == ["poor_fit"]
    damped = estimate_memory(signal.lfilter([1], [1, -1.2, 0.6], np.random.default_rng(0).standard_normal(3000)))
    assert not damped.cycles and damped.law.ar == pytest.approx([1.2, -0.6], abs=0.1) and "no_memory" in codes(damped)


@pytest.mark.parametrize("period", [2, 7, 47.3, 365.25])
def test_a_wave_is_taken_out_or_else_named(period):
    noise, wave = path(0.2, 3000, 0), np.cos(2 * math.pi * np.arange(3000) / period)
    faint = noise + (0.2 if period == 2 else 0.3) * wave
    weak, strong = as_fractional_noise(faint, cycles=0), estimate_memory(noise + 3 * wave)
    assert period > 10 or [each.frequency for each in estimate_memory(faint).waves] == [
        close_to(2 * math.pi / period, 0.003)
    ]
    assert not weak.waves and (period > 10 or f"cycle of {period}" in weak.diagnostics[0].message.replace("6.99", "7"))
    assert strong.waves == [(close_to(2 * math.pi / period, 0.003), close_to(3, 0.05))] and not strong.cycles
    assert strong.d == pytest.approx(estimate_memory(noise).d, abs=0.005) and codes(strong) == []


@pytest.mark.parametrize(("d", "length"), [(0.0, 144), (0.3, 600), (1.0, 600)])
def test_a_fixed_season_leaves_d_as_it_is(d, length):
    noise = path(d, length, 0)
    values = noise + np.resize([3, 9, 12, 20, 14, 9, 11, 2, 0, -8, -1, 6], length)
    values[[17, 80]] = np.nan
    estimate = estimate_memory(values)
    assert estimate.d == pytest.approx(estimate_memory(noise).d, abs=estimate.standard_error)
    harmonics = np.array([wave.frequency * 6 / math.pi for wave in estimate.waves])
    assert len(harmonics) >= 4 and harmonics == pytest.approx(np.round(harmonics), abs=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_level_and_units_do_not_matter(method):
    series = fractional_noise(0.25, 300, 0)
    plain, moved = (estimate_memory(each, method=method) for each in (series, 1e-9 * (series + 1e5)))
    assert moved.d == pytest.approx(plain.d, abs=1e-6)
    assert moved.law.variance == close_to(1e-18 * plain.law.variance, 1e-6)


@pytest.mark.parametrize(
    ("d", "ar", "seed"), [(0.4, 0.9, 17), (0.4, 0.9, 62), (1, 0.4, 11), (1, 0.4, 44), (1, 0.4, 49)]
)
def test_an_ar_root_near_one_neither_hides_the_best_peak_nor_shrinks_the_interval(d, ar, seed):
    low, high = estimate_memory(path(d, 1000, seed, ar=[ar]), orders=(1, 0)).interval
    assert low < d < high


def test_two_peaks_that_fit_equally_are_reported():
    found = [estimate_memory(path(1, 300, seed, ar=[0.4]), orders=(1, 0)) for seed in range(6)]
    ambiguous = [each for each in found if "ambiguous" in codes(each)]
    assert ambiguous and all(each.interval[0] < 0.6 and each.interval[1] > 0.9 for each in ambiguous)


def test_bins_do_not_move_whittles_estimate(monkeypatch):
    values = path(0.3, 100_000, 0, ar=[0.5])
    binned = estimate_memory(values, method="whittle", orders=(1, 0))
    monkeypatch.setattr(periodogram.Periodogram, "_starts", lambda self, poles: np.arange(len(self.power)))
    plain = estimate_memory(values, method="whittle", orders=(1, 0))
    assert binned.d == pytest.approx(plain.d, abs=0.02 * plain.standard_error)


def test_a_long_series_takes_the_sample_mean():
    values = path(0.3, 20_000, 0)
    stretches = [Stretch(values, np.empty(0, dtype=int))]
    best = optimize.minimize_scalar(
        lambda d: fit_law(Fractional(d), 0, stretches, Regressors(1), integrated=0).deviance, bounds=(0, 0.49)
    )
    assert estimate_memory(values).d == pytest.approx(best.x, abs=2e-5)


def test_missing_values_are_counted_and_barely_move_the_estimate():
    series = fractional_noise(0.25, 600, 0)
    gappy = np.concatenate([[np.nan], series, [np.nan]])
    gappy[[40, 41, 300]] = np.nan
    estimate = estimate_memory(gappy)
    assert (estimate.length, estimate.missing) == (597, 3)
    assert estimate.d == pytest.approx(estimate_memory(series).d, abs=0.01)


@pytest.mark.parametrize("d", [0.3, 0.9])
def test_many_missing_values_are_fitted_in_stretches(d):
    values = path(d, 8000, 0)
    values[np.random.default_rng(0).random(8000) < 0.25] = values[3000:4000] = np.nan
    estimate = estimate_memory(values)
    assert estimate.d == pytest.approx(d, abs=2.5 * estimate.standard_error) and estimate.standard_error < 0.015
    assert "stretches" in codes(estimate) and estimate.law.variance == close_to(1, 0.06)
    with pytest.raises(InputError, match="missing values") as caught:
        estimate_memory(values, method="whittle")
    assert np.isnan(values[int(caught.value.field[7:-1])])


@pytest.mark.parametrize("method", METHODS)
def test_a_trend_is_reported_and_can_be_removed(method):
    series = np.random.default_rng(0).standard_normal(800) + 0.004 * np.arange(800)
    given = as_fractional_noise(series, method)
    assert "trend" in codes(given) and given.memory == "undecided"
    detrended = estimate_memory(series, method=method, detrend=True)
    assert codes(detrended) == ["no_memory"]
    assert detrended.trend == close_to(0.004, 0.1)


@pytest.mark.parametrize("method", METHODS)
def test_prices_are_not_stationary(method):
    estimate = estimate_memory(100 + NOISE.cumsum(), method=method)
    assert estimate.d == pytest.approx(1, abs=2.5 * estimate.standard_error) and codes(estimate) == ["nonstationary"]
    assert (estimate.model.differences, estimate.law.d) == (1, pytest.approx(estimate.d - 1))


@pytest.mark.parametrize(
    ("series", "options", "code"),
    [
        (np.full(100, 0.1), {}, "constant_series"),
        (np.zeros(100), {}, "constant_series"),
        (np.arange(100.0), {"detrend": True}, "constant_series"),
        (np.arange(100.0), {}, "constant_series"),
        (np.tile([1.0, -1.0], 50), {}, "constant_series"),
        (NOISE.cumsum().cumsum().cumsum(), {}, "nonstationary_series"),
        (np.diff(NOISE), {"orders": (0, 0)}, "overdifferenced_series"),
        (np.diff(NOISE, 2), {"method": "local_whittle"}, "overdifferenced_series"),
        (NOISE[:10], {}, "invalid_series"),
        (NOISE[:30], {"orders": (2, 2)}, "invalid_series"),
        (NOISE.reshape(-1, 2), {}, "invalid_series"),
        (np.append(NOISE, np.inf), {}, "invalid_series"),
        (1e200 * NOISE, {"detrend": True}, "invalid_series"),
        (NOISE, {"transform": "log"}, "invalid_series"),
        (NOISE, {"bandwidth": 20}, "conflicting_fields"),
        (NOISE, {"method": "local_whittle", "orders": "auto"}, "conflicting_fields"),
        (NOISE, {"method": "local_whittle", "bandwidth": 250}, "out_of_range"),
    ],
)
def test_a_series_without_an_answer_is_refused(series, options, code):
    with pytest.raises(InputError) as refusal:
        estimate_memory(series, **options)
    assert refusal.value.code == code


@pytest.mark.parametrize(("length", "flagged"), [(100, True), (250, False)])
def test_a_short_series_is_said_to_understate_d(length, flagged):
    assert ("short_series" in codes(as_fractional_noise(fractional_noise(0.2, length, 1)))) == flagged
