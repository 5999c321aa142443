"""Compression, weak memory, capped kernels and gates."""

import dataclasses
import math

import numpy as np
import pytest
from scipy import optimize, special

from memlaw import (
    Algebraic,
    Coefficients,
    Exponential,
    Fractional,
    Gate,
    InputError,
    Mixture,
    Modes,
    Term,
    arfima,
    capped_kernel,
    compress,
    first_chaos,
    gate_bounds,
    short_memory,
    state_bounds,
)
from memlaw.state.constructions.uniform import UniformFits
from tests import random_laws
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense
from tests.twins.precise import mp


@pytest.mark.parametrize(
    "law", [Algebraic(1.1), Algebraic(4, -2), Fractional(0.4), Fractional(-0.2), Mixture([Term(1, 2), Term(3, 1, 50)])]
)
@pytest.mark.parametrize(("context", "allowed"), [(1, 0.1), (7, 1e-9), (300, 0.05), (20_000, 1e-5)])
def test_a_compressed_kernel_meets_its_error_at_every_lag(law, context, allowed):
    found = compress(law, context, allowed)
    values = dense.coefficients(law, context)
    errors = np.abs(dense.mode_coefficients(found.kernel, context) / values - 1)
    assert errors.max() <= found.relative_error <= min(allowed, errors.max() + 1e-13)
    assert (found.kernel.weights * values[0] > 0).all()
    # No r modes do better at all the points where the error of some r modes alternates 2r times.
    if fewer := len(found.kernel) - 1:
        errors = dense.mode_coefficients(UniformFits(law, context)[fewer].kernel, context) / values - 1
        assert np.count_nonzero(np.diff(np.sign(errors[np.abs(errors) > 0.9 * allowed]))) >= 2 * fewer


def test_the_risk_of_a_compressed_kernel_is_that_of_its_cut():
    found = compress(Fractional(0.3), 200, 1e-3)
    expected = dense.risk_of_coefficients(Fractional(0.3), dense.mode_coefficients(found.kernel, 200))
    assert found.risk == close_to(expected, 1e-10)


def curve(kernel, times):
    return np.exp(-np.outer(times - 1, kernel.rates)) @ kernel.weights


@pytest.mark.parametrize(
    ("terms", "context", "allowed"),
    [
        ([(1, 1.5, 0)], 1000, 1e-9),
        ([(-3, 0.001, 0)], 10**9, 1e-6),
        ([(1, 10, -0.9)], 30, 1e-8),
        ([(1, 0.3, 50), (2, 2, 0)], 2, 1e-10),
    ],
)
def test_a_compressed_kernel_can_hold_between_the_lags(terms, context, allowed):
    found = compress(Mixture(terms), context, allowed, between_lags=True)
    times = np.append(1 + np.geomspace(1e-6, context - 1, 20_000), np.linspace(1, context, 2000))
    errors = np.abs(curve(found.kernel, times) / sum(c * (times + shift) ** -alpha for c, alpha, shift in terms) - 1)
    assert errors.max() <= found.relative_error <= min(allowed, 1.001 * errors.max() + 1e-13)


def test_a_rough_volatility_kernel_takes_few_modes_and_has_no_risk():
    found = compress(Algebraic(0.4), 1000, 3.2e-7, between_lags=True)
    times = np.geomspace(1, 1000, 20_000)
    assert np.abs(curve(found.kernel, times) * times**0.4 - 1).max() <= 3.2e-7
    assert len(found.kernel) <= 14
    assert found.risk is None and found.law_total_mass == math.inf


def test_the_risk_of_a_compressed_slow_kernel_includes_its_tail():
    assert compress(Algebraic(0.51), 100, 1e-9).risk == close_to(special.zeta(1.02, 101), 1e-12)


@pytest.mark.parametrize(("alpha", "shift"), [(1.001, 0), (1.2, 0), (1.3, 1e4), (4, -0.5), (1, 0), (0.4, 0), (1e-3, 7)])
@pytest.mark.parametrize("between_lags", [False, True])
def test_a_compressed_kernel_can_keep_the_mass(alpha, shift, between_lags):
    law, lags = Mixture([Term(-0.2, alpha, shift)]), np.arange(1.0, 501)
    if between_lags:
        within = -0.2 * mp.quad(lambda t: (t + shift) ** -alpha, [1, 3, 20, 500], maxdegree=4)
        total = -0.2 * (1 + shift) ** (1 - alpha) / (alpha - 1) if alpha > 1 else -math.inf
    else:
        within = -0.2 * np.sum((lags + shift) ** -alpha)
        total = -0.2 * special.zeta(alpha, 1 + shift) if alpha > 1 else -math.inf
    free = compress(law, 500, 1e-3, between_lags=between_lags)
    for kept, wanted in [("context", within), ("total", total)][: 1 + (alpha > 1)]:
        found = compress(law, 500, 1e-3, between_lags=between_lags, keep_mass=kept)
        rates, kernel = found.kernel.rates, found.kernel
        masses = kernel.weights / (rates if between_lags else -np.expm1(-rates))
        assert found.total_mass == close_to(masses.sum(), 1e-13)
        cut = masses @ -np.expm1(-499 * rates) if between_lags else curve(kernel, lags).sum()
        assert found.context_mass == close_to(cut, 1e-13)
        assert getattr(found, f"{kept}_mass") == close_to(wanted, 1e-12)
        assert (found.law_context_mass, found.law_total_mass) == (close_to(within, 1e-12), close_to(total, 1e-12))
        assert np.abs(curve(kernel, lags) / (-0.2 * (lags + shift) ** -alpha) - 1).max() <= 1e-3
        assert len(kernel) <= len(free.kernel) + 1


def test_the_weights_of_compressed_fractional_noise_can_add_up_to_one():
    kernel = compress(Fractional(0.2), 1000, 1e-4, keep_mass="total").kernel
    assert np.sum(kernel.weights / -np.expm1(-kernel.rates)) == close_to(1, 1e-14)


@pytest.mark.parametrize(("law", "kept"), [(Algebraic(1), "total"), (Fractional(-0.2), "total"), (Algebraic(2), True)])
def test_only_a_finite_mass_can_be_kept(law, kept):
    with pytest.raises(InputError, match=r"keep_mass.*'context'"):
        compress(law, 100, 0.1, keep_mass=kept)


def test_compression_needs_one_sign():
    with pytest.raises(InputError, match="one sign"):
        compress(arfima(0.3, ar=[0.5]), 100, 0.1)


@pytest.mark.parametrize("d", [1e-30, 1e-9, 1e-3, -0.05, 0.3])
def test_the_harmonic_risk_is_that_of_lemma_27(d):
    with mp.workdps(200):
        x = mp.mpf(d)
        p = mp.psi(0, 1 - x) - mp.psi(0, 1 - 2 * x)
        variance = mp.gamma(1 - 2 * x) / mp.gamma(1 - x) ** 2
        expected = variance * ((1 - x * p) ** 2 + x**2 * mp.psi(1, 1 - 2 * x)) - 1
    found = short_memory(d, 1.0)
    assert found.harmonic_risk == close_to(expected, 1e-11)
    assert found.zero_memory_risk == close_to(variance - 1, 1e-13)


def test_weak_memory_passes_through_three_regimes():
    none, harmonic, exact = (short_memory(0.01, tolerance) for tolerance in (2e-4, 1e-6, 1e-10))
    assert [each.regime for each in (none, harmonic, exact)] == ["no_memory", "harmonic", "exact_kernel"]
    assert 0 == none.best.modes < harmonic.best.modes < exact.best.modes and exact.construction is None
    built = harmonic.construction
    values = dense.mode_coefficients(built.kernel, built.context)
    assert built.risk == close_to(dense.risk_of_coefficients(Fractional(0.01), values), 1e-9) and built.risk <= 1e-6
    assert np.abs(values * np.arange(1, built.context + 1) / 0.01 - 1).max() <= built.relative_error
    assert len(built.kernel) >= harmonic.best.modes_lower


def convex_optimum(values, contraction, gain):
    """Any number of decays on a grid. A heavy row holds the gain, and one column takes up what is unused."""
    columns = np.linspace(0, contraction, 300) ** np.arange(len(values))[:, None]
    system = np.block([[columns, -columns, np.zeros((len(values), 1))], [np.full(601, 1e4)]])
    return optimize.nnls(system, np.append(values, 1e4 * gain), maxiter=50_000)[1] ** 2


@pytest.mark.parametrize(
    "law", [Algebraic(1.1), Coefficients(0.9 ** np.arange(64)), Coefficients(np.cos(np.arange(64) / 5))]
)
@pytest.mark.parametrize(("contraction", "gain"), [(0.5, 4), (0.8, 4), (0.95, 0.7), (0.9, 30)])
def test_a_capped_kernel_reaches_the_convex_optimum(law, contraction, gain):
    values = dense.coefficients(law, 64).astype(float)
    found, optimum = capped_kernel(law, 12, contraction, gain, horizon=64), convex_optimum(values, contraction, gain)
    kernel = found.kernel
    assert kernel.gain <= gain and kernel.rates.min() >= -math.log(contraction) and not kernel.frequencies.any()
    if optimum > 1e-20:
        assert found.upper == close_to(np.sum((values - dense.mode_coefficients(kernel, 64)) ** 2), 1e-8)
        assert found.floor * (1 - 1e-11) <= found.lower <= optimum
        assert found.upper <= 1.01 * optimum and found.lower >= 0.95 * found.upper


@each_law(1)
def test_no_random_member_of_the_capped_class_beats_its_bound(law):
    found = capped_kernel(law, 2, 0.8, 0.5)
    assert found.lower <= found.upper == close_to(dense.risk_of_modes(law, found.kernel), 1e-8)
    rng = np.random.default_rng(0)
    for _ in range(10):
        rates = np.maximum(found.kernel.rates * rng.lognormal(0, 0.1, len(found.kernel)), -math.log(0.8))
        rival = type(found.kernel)(found.kernel.weights * rng.uniform(0.95, 1, len(rates)), rates)
        assert dense.risk_of_modes(law, rival) >= found.upper * (1 - 1e-4)


def test_loose_caps_give_the_free_optimum():
    assert capped_kernel(Fractional(0.3), 4, 1 - 1e-9, 10).upper == state_bounds(Fractional(0.3), 4).upper


def test_a_gate_matches_its_simulation():
    bias, slope, inflow, readout = np.array([[0.5, -1], [1.5, -2], [1, 0.7], [0.6, 0.4]])
    law = Coefficients([0.9, 0.4, 0.2, 0.1, 0.1])
    inputs = np.random.default_rng(0).standard_normal((40, 200_000, 1))
    state = np.zeros(2)
    for value in inputs:
        state = special.expit(bias + slope * value) * state + inflow * value
    output, newest = state @ readout, inputs[::-1, :, 0]
    found = first_chaos(law, Gate.sigmoid(bias, slope, inflow, readout), 5)
    assert found.coefficients == pytest.approx(newest[:5] @ output / len(output), abs=0.01)
    assert found.risk == close_to(np.mean((output - law.values @ newest[:5]) ** 2), 0.03)
    assert gate_bounds(law, 2).lower <= found.first_chaos_risk < found.risk


def test_a_sampled_gate_matches_a_sum_over_every_path():
    rng = np.random.default_rng(0)
    A, b, c, d = 0.02 * rng.normal(size=(3, 2, 2)), rng.normal(size=(3, 2)), rng.normal(size=(3, 2)), rng.normal(size=3)
    nodes, weights = special.roots_hermitenorm(3)
    paths = np.indices((3,) * 10).reshape(10, -1)
    chances, state = np.prod(weights[paths] / weights.sum(), axis=0), np.zeros((paths.shape[1], 2))
    for step in paths[:0:-1]:
        state = np.einsum("nij,nj->ni", A[step], state) + b[step]
    output = np.sum(c[paths[0]] * state, axis=1) + d[paths[0]]
    law = Coefficients([0.5, -0.3, 0.2], variance=2)
    found = first_chaos(law, Gate.sampled(A, b, c, d), 4)
    assert found.coefficients == pytest.approx(nodes[paths[:4]] @ (chances * output), abs=1e-11)
    assert found.risk == close_to(2 * chances @ (output - law.values @ nodes[paths[:3]]) ** 2, 1e-11)


@each_law(2, random_laws.EXPLICIT)
def test_a_gate_gets_its_first_lag_for_free(law):
    law = dataclasses.replace(law, input="innovations")
    found = gate_bounds(law, 2)
    errors = dense.coefficients(law, 4001)[1:] - dense.mode_coefficients(found.kernel, 4000)
    assert found.lower <= found.upper == close_to(errors @ errors, 1e-7)
    assert found.upper <= state_bounds(law, 2).upper


@pytest.mark.parametrize(
    ("law", "transition", "code"), [(Fractional(0.2), 0.5, "not_applicable"), (Algebraic(2), 1.0, "unstable_candidate")]
)
def test_a_gate_that_has_no_risk_is_refused(law, transition, code):
    with pytest.raises(InputError) as caught:
        first_chaos(law, Gate.sampled([[[transition]], [[-transition]]], [[1], [2]], [[1], [1]], [0, 0]), 3)
    assert caught.value.code == code


def test_a_long_horizon_of_an_oscillating_law_is_not_taken_for_an_endless_one():
    law = Exponential(Modes.of([1, 0.5, 0.3], [1e-7, 1e-6, 1e-3], [0, 0, math.pi]))
    short, long = (capped_kernel(law, 2, 0.99999, 10, horizon) for horizon in (16_384, 16_500))
    errors = dense.coefficients(law, 16_500) - dense.mode_coefficients(short.kernel, 16_500)
    assert short.lower <= long.lower <= long.upper <= 1.001 * (errors @ errors)
    found = state_bounds(law, 2, 10**5)
    assert found.upper < 10 * found.lower


def test_a_gate_whose_decay_is_lost_in_rounding_is_flagged():
    def risk(bias):
        return first_chaos(Coefficients([]), Gate.sigmoid([bias], [0], [1], [1]), 1).first_chaos_risk

    assert risk(16) == close_to(1 / (special.expit(-16) * (1 + special.expit(16))), 1e-8)
    assert risk(27).at_most >= 1 / (2 * special.expit(-27))


@pytest.mark.parametrize("horizon", [None, 10**9])
def test_a_capped_fit_to_a_long_finite_kernel_meets_its_bound(horizon):
    law = Coefficients(np.arange(1, 3001) ** -1.1)
    found = capped_kernel(law, 4, 0.9, 2, horizon)
    assert found.upper == close_to(dense.risk_of_modes(law, found.kernel), 1e-9)
    assert 0.99 * found.upper < found.lower < found.upper
