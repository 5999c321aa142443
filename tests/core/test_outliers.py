"""Gross errors are named and left out, and honest values never are."""

import numpy as np
import pytest

from memlaw import Forecaster, estimate_memory, forecast
from memlaw.series.outliers import find_outliers
from tests.support import fractional_noise

CLEAN = 20 + fractional_noise(0.4, 2000, 0)


def spoiled(values, places, bad):
    values = values.copy()
    values[places] = bad
    return values


@pytest.mark.parametrize(
    "options", [{}, {"orders": (0, 0)}, {"method": "whittle"}, {"method": "local_whittle"}], ids=str
)
@pytest.mark.parametrize(
    ("places", "bad"),
    [([700], -9999), ([700], 60), ([0, 1999], 1e6), ([5, 6, 900], [-999, 500, -30]), (list(range(300, 330)), -9999)],
)
def test_errors_are_named_and_leave_the_clean_estimate(places, bad, options):
    values = spoiled(CLEAN, places, bad)
    found, clean = estimate_memory(values, **options), estimate_memory(CLEAN, **options)
    assert found.outliers == list(zip(places, values[places], strict=True))
    assert (found.length, found.missing) == (2000 - len(places), 0)
    assert found.d == pytest.approx(clean.d, abs=clean.standard_error)


def test_forecasts_leave_them_out_too():
    values = spoiled(CLEAN, [1990, 1999], -9999)
    model, gappy = estimate_memory(values).model, spoiled(CLEAN, [1990, 1999], np.nan)
    assert (forecast(model, values, 3).mean == forecast(model, gappy, 3).mean).all()
    assert Forecaster.start(model, values).predict() == Forecaster.start(model, gappy).predict()
    # Another series keeps its own values at those places.
    assert forecast(model, CLEAN, 1).errors < forecast(model, gappy, 1).errors


def test_they_can_be_kept():
    kept = estimate_memory(spoiled(CLEAN, [700], -9999), keep_outliers=True)
    assert kept.outliers == [] and kept.law.variance > 1e4


@pytest.mark.parametrize("length", [60, 200, 2000])
def test_forty_sigmas_stand_out_in_any_kind_of_gaussian_series(length):
    rng, times = np.random.default_rng(0), np.arange(length)
    for _ in range(20):
        noise, place = rng.standard_normal(length), rng.integers(5, length - 5)
        for values in (noise, noise.cumsum(), noise + times, noise + 5 * (times > length // 2)):
            assert find_outliers(values).tolist() == []
            assert place in find_outliers(spoiled(values, place, values[place] + 40))


HONEST = {
    "lognormal": lambda rng, n: np.exp(2 * rng.standard_normal(n)),
    "pareto": lambda rng, n: rng.pareto(1.5, n),
    "rain": lambda rng, n: rng.gamma(0.6, 8, n) * (rng.random(n) < 0.2),
    "counts": lambda rng, n: rng.poisson(0.3, n) * 1.0,
    "student": lambda rng, n: rng.standard_t(3, n),
    "walk with jumps": lambda rng, n: rng.standard_t(2, n).cumsum(),
    "closed on Sundays": lambda rng, n: (1000 + 50 * rng.standard_normal(n)) * (np.arange(n) % 7 > 0),
    "growth": lambda rng, n: np.exp(np.arange(n) / 100 + 0.003 * rng.standard_normal(n)),
}


@pytest.mark.parametrize("kind", HONEST)
def test_heavy_tails_are_no_outliers(kind):
    rng = np.random.default_rng(0)
    assert not any(len(find_outliers(HONEST[kind](rng, 2000))) for _ in range(100))


@pytest.mark.parametrize("name", ["nile_minima", "varve", "spy_realized_variance", "durance_flow", "sunspots_yearly"])
def test_published_series_lose_no_value_but_a_code(data_file, name):
    values = np.genfromtxt(data_file(f"{name}.csv"), delimiter=",", skip_header=1, usecols=1)
    assert find_outliers(values).tolist() == [] and find_outliers(spoiled(values, 100, -9999)).tolist() == [100]


@pytest.mark.parametrize("spread", [0.3, 0.4, 1])
def test_coarse_rounding_makes_no_outliers(spread):
    for seed in range(10):
        assert not len(find_outliers(np.round(20 + spread * np.random.default_rng(seed).standard_normal(2000))))


@pytest.mark.parametrize("places", [np.random.default_rng(0).choice(2000, 60, replace=False), np.arange(500, 504)])
def test_dropouts_to_zero_are_named(places):
    assert find_outliers(spoiled(80 + CLEAN, places, 0)).tolist() == sorted(places)


def test_a_jump_at_the_end_of_a_walk_is_forecast_from():
    values = np.random.default_rng(1).standard_normal(1000).cumsum()
    values[-2:] += 40
    assert forecast(estimate_memory(values).model, values, 1).mean[0] == pytest.approx(values[-1], abs=2)


def test_a_forecaster_knows_an_error_code_again():
    values = spoiled(CLEAN, [100], -9999)
    coded, gappy = (Forecaster.start(estimate_memory(values).model, values) for _ in range(2))
    coded.update([20.5, -9999])
    gappy.update([20.5, np.nan])
    assert coded.predict() == gappy.predict()
