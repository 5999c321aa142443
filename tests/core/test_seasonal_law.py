"""The law with wandering seasons, against the same law written with poles, and against dense algebra."""

import math

import numpy as np
import pytest
from scipy import linalg, signal

import memlaw
from memlaw import SeasonalArfima
from memlaw.prediction.schur import schur

QUARTERLY = SeasonalArfima(0.2, [(2, 0.3), (4, 0.1, [0.5], [-0.3])], [0.4], [0.2], variance=2.0)
WITH_POLES = memlaw.Poles(
    [(0, 0.2), (math.pi / 2, 0.1), (math.pi, 0.3)],
    -np.convolve([1, -0.4], [1, 0, 0, 0, -0.5])[1:],
    np.convolve([1, 0.2], [1, 0, 0, 0, -0.3])[1:],
    variance=2.0,
)
HOURLY = SeasonalArfima(0.37, [(24, 0.36, [0.96], [-0.92]), (168, 0.1, [0.86], [-0.57])], [1.55, -0.59], [0.27])


def test_schurs_recursion_equals_a_dense_solve():
    covariances = memlaw.arfima(0.4, [0.5]).process.autocovariances(4000)
    partials, taps = schur(covariances)
    assert -taps[1:] == pytest.approx(linalg.solve_toeplitz(covariances[:-1], covariances[1:]), abs=1e-11)
    assert partials[1999] == pytest.approx(linalg.solve_toeplitz(covariances[:2000], covariances[1:2001])[-1], rel=1e-7)


@pytest.mark.parametrize("context", [0, 5, 100, 10**4, 10**6, 10**15])
def test_gaps_equal_those_of_the_same_law_by_other_methods(context):
    assert memlaw.context_gap(QUARTERLY, context) == pytest.approx(memlaw.context_gap(WITH_POLES, context), rel=1e-7)
    pure, closed = SeasonalArfima(0.3, [(168, 0.3)]), memlaw.Seasonal(0.3, 168)
    assert memlaw.context_gap(pure, context) == pytest.approx(memlaw.context_gap(closed, context), rel=1e-7)


def test_the_other_quantities_equal_those_of_the_law_with_poles():
    kernel = memlaw.state_bounds(WITH_POLES, 6).kernel
    for ask in (
        lambda law: law.first_coefficients(300),
        lambda law: law.whitened(300).coefficients(300),
        lambda law: law.spectrum_floor,
        lambda law: memlaw.finite_predictor(law, 40).weights,
        lambda law: memlaw.excess_risk(law, kernel),
        lambda law: memlaw.excess_risk(law, kernel, 3000),
        lambda law: memlaw.excess_risk(law, law, 100),
        lambda law: memlaw.excess_risk(memlaw.Fractional(0.1), law, 100),
        lambda law: memlaw.kl_divergence(law, 500).kl,
        lambda law: memlaw.kl_divergence(law, 500, memlaw.Fractional(0.1)).kl,
    ):
        assert ask(QUARTERLY) == pytest.approx(ask(WITH_POLES), rel=1e-8, abs=1e-12)
    floor, exact = (memlaw.stability_floor(law, 0.9, 2).floor for law in (QUARTERLY, WITH_POLES))
    assert 0.999 * exact < floor <= exact


@pytest.mark.parametrize("seed", range(6))
def test_autocovariances_of_short_memory_equal_a_sum_over_the_impulse_response(seed):
    rng = np.random.default_rng(seed)
    period, (own, other), angle = int(rng.integers(2, 60)), rng.uniform(-0.9, 0.97, 2), rng.uniform(0, math.pi)
    ar = [2 * 0.99 * math.cos(angle), -(0.99**2)]
    seasonal = [np.append(1, np.eye(period)[-1] * -each) for each in (other, own)]
    response = signal.lfilter(seasonal[0], np.convolve(seasonal[1], [1, -ar[0], -ar[1]]), np.eye(1, 100_000)[0])
    expected = signal.fftconvolve(response, response[::-1])[len(response) - 1 :][:3001]
    law = SeasonalArfima(0, [(period, 0, [own], [-other])], ar)
    assert law.process.autocovariances(3000) == pytest.approx(expected, abs=1e-10 * expected[0])


def test_fisher_information_equals_a_sum_over_the_scores_series():
    law = SeasonalArfima(0.2, [(12, 0.1, [0.5])], ma=[0.3])
    lags = np.arange(1, 2_000_001)
    is_seasonal = lags % 12 == 0
    scores = [1 / lags, (-0.3) ** (lags - 1.0), (12 * is_seasonal - 1) / lags, is_seasonal * 0.5 ** (lags / 12 - 1)]
    found = memlaw.fisher_information(law)
    assert found.parameters == ["d", "ma[0]", "seasons[0].d", "seasons[0].ar[0]"]
    assert found.matrix == pytest.approx(np.inner(scores, scores), abs=1e-5)


@pytest.mark.parametrize(
    "law",
    [HOURLY, QUARTERLY, SeasonalArfima(0, [(24, 0, [0.5])], [0.8]), SeasonalArfima(-0.3, [(12, 0, [0.999], [-0.4])])],
)
def test_a_plans_kernel_has_its_stated_risk_by_the_spectrum(law):
    plan = memlaw.plan(law, 1e-3)
    assert plan.state.modes_lower <= plan.state.modes == plan.state.kernel.states and plan.state.risk <= 1e-3
    assert memlaw.excess_risk(law, plan.state.kernel) == pytest.approx(plan.state.risk, rel=0.01)
    assert memlaw.context_gap(law, plan.context.length) <= 1e-3 < memlaw.context_gap(law, plan.context.length - 1)


@pytest.mark.parametrize("states", [12, 24, 48])
def test_its_bounds_hold_the_best_kernel_of_seasonal_noise_closely(states):
    best = memlaw.state_bounds(memlaw.Seasonal(0.3, 12), states).upper
    found = memlaw.state_bounds(SeasonalArfima(0.3, [(12, 0.3)]), states)
    assert best / 20 < found.lower < best <= found.upper < 1.3 * best


def test_simulated_paths_have_white_errors_of_the_laws_variance():
    values = memlaw.simulate(HOURLY, 40_000, seed=0).values[0]
    errors = np.convolve(values, np.append(1, -memlaw.finite_predictor(HOURLY, 5000).weights), "valid")
    assert errors.var() == pytest.approx(1, abs=0.03)
    assert max(abs(np.mean(errors[lag:] * errors[:-lag])) for lag in (1, 24, 168)) < 0.02


@pytest.mark.parametrize(
    ("seasons", "field"),
    [
        ([], "seasons"),
        ([(24, 0.1), (100, 0.1)], "seasons[1].period"),
        ([(52.18, 0.1)], "seasons[0].period"),
        ([(12, 0.5)], "seasons[0].d"),
        ([(12, 0, [1.0])], "seasons[0].ar"),
        ([(12, 0, [-0.9999999])], "seasons"),
    ],
)
def test_bad_seasons_are_refused_by_name(seasons, field):
    with pytest.raises(memlaw.InputError) as refusal:
        SeasonalArfima(0.1, seasons)
    assert refusal.value.field == field


def test_a_faint_long_season_has_a_plan():
    law = memlaw.SeasonalArfima(0.292, [{"period": 67, "ar": [0.099]}])
    assert memlaw.plan(law, 1e-3).state.modes == 67
    assert memlaw.plan(law, 1e-6).state.modes <= 72
