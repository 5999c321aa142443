import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from memlaw import Algebraic, Fractional, Modes, excess_risk, plan, stability_floor, zero_memory_risk
from memlaw.stability.floor import floor_by_margin
from tests.support import alphas, autoregression, close_to, laws, log_uniform
from tests.twins import precise
from tests.twins.precise import mp

contractions = st.floats(0, 0.9) | log_uniform(1e-4, 0.5).map(lambda margin: 1 - margin)
gains = log_uniform(1e-6, 1e6)


def lags_until_negligible(contraction):
    return np.arange(2.0, 2000 + 250 / (1 - contraction))


@given(alphas, log_uniform(1e-3, 10), contractions, gains)
def test_algebraic_floor_equals_a_plain_sum(alpha, c, contraction, gain):
    lags = lags_until_negligible(contraction)
    kernel, envelope = c * lags**-alpha, gain * contraction ** (lags - 1)
    expected = np.sum(np.maximum(kernel - envelope, 0) ** 2) + c**2 * special.zeta(2 * alpha, lags[-1] + 1)
    crossing = lags[envelope > kernel / 2].max(initial=1) + 1

    result = stability_floor(Algebraic(alpha, -c, variance=3), contraction, gain)
    assert result.floor == close_to(3 * expected, 1e-12)
    assert result.crossing_lag == crossing
    assert result.crossing_floor == close_to(3 * c**2 / (4 * (2 * alpha - 1)) * crossing ** (1 - 2 * alpha), 1e-12)
    assert result.crossing_floor <= result.floor


@pytest.mark.parametrize(("alpha", "margin", "gain"), [(1.1, 1e-12, 2.0), (4.0, 1e-15, 1e-20), (1.0, 1e-9, 1e-5)])
def test_floor_with_a_tiny_margin_equals_euler_maclaurin(alpha, margin, gain):
    contraction = 1 - margin
    rate = -mp.log(contraction)
    argument = -rate / alpha * (contraction / mp.mpf(gain)) ** (1 / mp.mpf(alpha))
    first, last = (-alpha / rate * mp.lambertw(argument, branch) for branch in (0, -1))

    def term(lag):
        return (lag ** -mp.mpf(alpha) - gain * mp.exp(-rate * (lag - 1))) ** 2

    head = np.arange(2.0, float(first))
    with mp.workdps(30):
        start = mp.ceil(last)
        tail = mp.quad(lambda x: term(start * x) / term(2 * start), [1, 1.02, 1.1, 1.3, 2, 4, 20, mp.inf])
        expected = start * term(2 * start) * tail + term(start) / 2
    expected += np.sum((head**-alpha - gain * np.exp(-float(rate) * (head - 1))) ** 2)
    assert stability_floor(Algebraic(alpha), contraction, gain).floor == close_to(expected, 1e-12)


@pytest.mark.parametrize("d", [1e-6, 0.3, 0.499999])
def test_fractional_floor_is_the_larger_of_the_sum_and_the_window(d):
    law, contraction, gain = Fractional(d), 0.8, 0.7
    kernel = [precise.coefficient(law, lag) for lag in range(1, 400)]
    excess = [max(value - gain * mp.mpf(contraction) ** k, 0) for k, value in enumerate(kernel)][1:]
    tail = precise.prediction_variance(-d, 0) - 1 - mp.fdot(kernel, kernel)
    expected = (mp.fdot(excess, excess) + tail) * precise.spectrum(law, mp.pi)
    reach = gain * mp.sqrt(precise.prediction_variance(d, 0)) / (1 - mp.mpf(contraction))
    window = max(mp.sqrt(precise.prediction_variance(d, n) - 1) - reach * contraction**n for n in range(1, 200))
    assert stability_floor(law, contraction, gain).floor == close_to(max(expected, window**2), 1e-12)


@pytest.mark.parametrize("law", [autoregression(1.3, 0.9), autoregression(1.3, -0.9), autoregression(7, 0.5)], ids=str)
def test_the_spectrum_floor_is_its_minimum(law):
    least = min(precise.spectrum(law, mp.mpf(frequency)) for frequency in [1e-60, *np.linspace(0.01, math.pi, 12)])
    assert law.spectrum_floor == close_to(least, 1e-12)


@given(laws, st.integers(0, 2**32))
def test_no_kernel_inside_the_envelope_is_below_the_floor(law, seed):
    rng = np.random.default_rng(seed)
    rates = np.exp(rng.uniform(-6, 2, 3))
    weights = np.sign(law.amplitude) * rng.dirichlet([1, 1, 1]) * abs(law.coefficients(np.ones(1))[0])
    floor = stability_floor(law, math.exp(-rates.min()), np.abs(weights).sum()).floor
    assert floor <= excess_risk(law, Modes.of(weights, rates))


@given(laws, log_uniform(1e-12, 0.5))
def test_the_largest_margin_spends_the_tolerance_and_admits_the_kernel(law, share):
    tolerance = share * min(zero_memory_risk(law), 1)
    budget = plan(law, tolerance).stability
    assert budget.kernel_margin <= budget.max_margin
    if budget.max_margin < math.inf:
        assert floor_by_margin(law, budget.gain)(budget.max_margin) == close_to(tolerance, 1e-9)
    else:
        assert stability_floor(law, 0, budget.gain).floor <= tolerance


def test_a_small_gain_leaves_no_margin():
    assert plan(Algebraic(1.1), 1e-6, gain=0.01).stability.max_margin is None
