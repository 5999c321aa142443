import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

from memlaw import (
    Algebraic,
    Fractional,
    InputError,
    Modes,
    StateSpace,
    Unresolved,
    excess_risk,
    state_bounds,
    zero_memory_risk,
)
from memlaw.risk.error import KernelError
from memlaw.risk.spectral import spectral_risk
from tests.support import (
    autoregression,
    close_to,
    fractional_laws,
    innovation_laws,
    laws,
    log_uniform,
    memory_parameters,
    observation_laws,
    whole_log_uniform,
)
from tests.twins import precise
from tests.twins.precise import mp

closed_laws = fractional_laws | innovation_laws
mode_lists = st.lists(st.tuples(st.floats(-2, 2), log_uniform(1e-14, 30)), min_size=1, max_size=4)
seeds = st.integers(0, 2**32)


def random_system(seed, size):
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((size, size))
    matrix *= rng.uniform(0.1, 0.999) / np.abs(np.linalg.eigvals(matrix)).max()
    return matrix, rng.standard_normal(size), rng.standard_normal(size)


def impulse_response(matrix, readout, inflow, count):
    matrix, state, values = mp.matrix(matrix.tolist()), mp.matrix(inflow.tolist()), []
    for _ in range(count):
        values.append(mp.fdot(readout.tolist(), state))
        state = matrix * state
    return values


@given(memory_parameters, memory_parameters)
def test_another_exponent_follows_theorem_19(d, other):
    difference = mp.mpf(d) - other
    risk = excess_risk(Fractional(d), Fractional(other))
    assert risk == (math.inf if difference >= 0.5 else close_to(precise.prediction_variance(difference, 0) - 1, 1e-13))


@given(fractional_laws, whole_log_uniform(1, 1e15))
@settings(max_examples=25)
def test_the_series_for_a_cut_kernel_agrees_with_the_spectral_integral(law, context):
    assert excess_risk(law, law, context) == close_to(spectral_risk(KernelError(law, law, context)), 1e-12)


@given(closed_laws, closed_laws, st.integers(1, 90))
@settings(max_examples=30)
def test_a_cut_law_equals_the_dense_quadratic_form(law, candidate, context):
    values = [precise.coefficient(candidate, lag) for lag in range(1, context + 1)]
    assert excess_risk(law, candidate, context) == close_to(precise.risk_of_coefficients(law, values), 1e-12)


@pytest.mark.parametrize(("alpha", "other", "context"), [(1.1, 1.2, 10**15), (1.0, 1 + 1e-9, 10**12), (3, 1, 10**6)])
def test_another_algebraic_exponent_at_a_long_cut(alpha, other, context):
    def head(power):
        return mp.zeta(power) - mp.zeta(power, context + 1)

    expected = mp.zeta(2 * mp.mpf(alpha)) - 2 * head(mp.mpf(alpha) + other) + head(2 * mp.mpf(other))
    assert excess_risk(Algebraic(alpha), Algebraic(other), context) == close_to(expected, 1e-12)


@pytest.mark.parametrize(
    ("law", "candidate", "depth"),
    [
        (Fractional(0.4), Algebraic(1, 0.4), 220),
        (Fractional(1e-6), Algebraic(1, 1e-6), 50),
        (Fractional(-0.3), Algebraic(1.7, -0.3), 50),
        (Algebraic(1.2, 0.3), Fractional(-0.4), 180),
        (autoregression(1.1, 0.9), Fractional(-0.4), 180),
        (autoregression(1.1, 0.9), Algebraic(1.3, 0.1), 50),
    ],
    ids=str,
)
def test_an_uncut_law_of_another_family(law, candidate, depth):
    assert excess_risk(law, candidate) == close_to(precise.risk_of_law(law, candidate, depth), 1e-12)


@given(closed_laws, mode_lists)
@settings(max_examples=30)
def test_an_exponential_kernel_equals_the_closed_form(law, modes):
    weights, rates = zip(*modes, strict=True)
    assert excess_risk(law, Modes.of(weights, rates)) == close_to(precise.risk_of_modes(law, weights, rates), 1e-12)


@given(closed_laws | st.just(autoregression(1.1, 0.9)), mode_lists, st.integers(1, 12))
@settings(max_examples=30)
def test_a_cut_exponential_kernel_equals_the_dense_quadratic_form(law, modes, context):
    values = [mp.fsum(w * mp.exp(-mp.mpf(rate) * lag) for w, rate in modes) for lag in range(context)]
    risk = excess_risk(law, Modes.of(*zip(*modes, strict=True)), context)
    assert risk == close_to(precise.risk_of_coefficients(law, values), 1e-12)


@given(closed_laws, seeds, st.integers(1, 6))
@settings(max_examples=20)
def test_a_state_space_equals_the_sum_of_its_complex_modes(law, seed, size):
    matrix, readout, inflow = random_system(seed, size)
    eigenvalues, vectors = mp.eig(mp.matrix(matrix.tolist()))
    left, right = mp.matrix([readout.tolist()]) * vectors, mp.lu_solve(vectors, inflow.tolist())
    expected = precise.risk_of_modes(law, [left[k] * right[k] for k in range(size)], [-mp.log(x) for x in eigenvalues])
    assert excess_risk(law, StateSpace(matrix, readout, inflow)) == close_to(expected, 1e-10)


@given(closed_laws, seeds, st.integers(1, 6), st.integers(1, 120))
@settings(max_examples=20)
def test_a_cut_state_space_equals_its_impulse_response(law, seed, size, context):
    system = random_system(seed, size)
    expected = precise.risk_of_coefficients(law, impulse_response(*system, context))
    assert excess_risk(law, StateSpace(*system), context) == close_to(expected, 1e-11)


@pytest.mark.parametrize("decay", [0.0, 0.5])
def test_a_defective_matrix(decay):
    law, size = Fractional(0.35), 60
    system = decay * np.eye(size) + 0.5 * np.eye(size, k=-1), np.cos(np.arange(size)) * 1.9 ** (-decay), np.eye(size)[0]
    expected = precise.risk_of_coefficients(law, impulse_response(*system, 400 if decay else size))
    assert excess_risk(law, StateSpace(*system)) == close_to(expected, 1e-11)


@pytest.mark.parametrize("context", [None, 3, 10**6, 10**14])
def test_a_diagonal_state_space_keeps_the_digits_of_slow_modes(context):
    law, decays, weights = Fractional(0.45), np.array([1 - 2.0**-45, 0.999, 0.3]), np.array([1e-14, 1e-4, 0.4])
    expected = excess_risk(law, Modes.of(weights, -np.log1p(decays - 1)), context)
    assert excess_risk(law, StateSpace(np.diag(decays), weights, np.ones(3)), context) == close_to(expected, 1e-11)


@given(laws, st.integers(1, 12))
@settings(max_examples=20)
def test_a_designed_kernel_has_the_risk_that_the_design_reports(law, modes):
    bounds = state_bounds(law, modes)
    risk = excess_risk(law, bounds.kernel)
    if isinstance(risk, Unresolved) or isinstance(bounds.upper, Unresolved):
        assert bounds.lower < 1e-24 * zero_memory_risk(law)
    else:
        assert risk == close_to(bounds.upper, max(1e-9, 1e-14 * math.sqrt(zero_memory_risk(law) / risk)))


@pytest.mark.parametrize("share", [1 - 1e-7, 1e-7 - 1])
def test_a_resonant_law(share):
    law = autoregression(2, share)
    assert excess_risk(law, Modes.of([1e-30], [1])) == close_to(zero_memory_risk(law), 1e-7)


def test_a_risk_lost_in_rounding_is_flagged():
    law = Algebraic(6)
    risk = excess_risk(law, state_bounds(law, 30).kernel)
    assert isinstance(risk, Unresolved)
    assert risk.at_most < 1e-28


def test_a_risk_that_an_ill_conditioned_matrix_hides_is_flagged():
    rotation = linalg.qr(np.random.default_rng(0).standard_normal((2, 2)))[0]
    matrix = rotation @ np.diag([1 - 1e-13, 0.5]) @ rotation.T
    assert isinstance(excess_risk(Fractional(0.3), StateSpace(matrix, [1, 1], [1, 1])), Unresolved)


@pytest.mark.parametrize(
    ("build", "code"),
    [
        (lambda: Modes.of([1], [0]), "unstable_candidate"),
        (lambda: Modes.of([1, 2], [1]), "shape_mismatch"),
        (lambda: Modes.of([np.nan], [1]), "out_of_range"),
        (lambda: StateSpace([[1.0]], [1], [1]), "unstable_candidate"),
        (lambda: StateSpace([[0.6, -0.8], [0.8, 0.6]], [1, 0], [1, 0]), "unstable_candidate"),
        (lambda: StateSpace([[0.5, 0], [0]], [1, 0], [1, 0]), "shape_mismatch"),
        (lambda: StateSpace([[0.5]], [1, 0], [1]), "shape_mismatch"),
        (lambda: excess_risk(Fractional(0.1), StateSpace(1e50 * np.eye(5, k=1), [1] * 5, [1] * 5)), "out_of_range"),
        (lambda: StateSpace([[np.nan]], [1], [1]), "out_of_range"),
    ],
)
def test_bad_candidates_are_refused(build, code):
    with pytest.raises(InputError) as refusal:
        build()
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("system", "context", "expected"),
    [
        (([[0.5, 1e-16], [1e-16, 0.6]], [0, 3e15], [1, 0]), None, 0.57173502),
        ((np.eye(4, k=-1) + 1e-16 * np.eye(4, k=3), [0.3, 0.1, 0.06, 0.04], [1, 0, 0, 0]), None, 0.03094900),
        (([[-0.999999999]], [0.1], [1]), 1, 0.216781531712),
    ],
    ids=["badly scaled", "nearly a delay line", "cut at once"],
)
def test_ill_conditioned_recurrences(system, context, expected):
    """The risks are from mpmath."""
    assert excess_risk(Fractional(0.3), StateSpace(*system), context) == close_to(expected, 2e-7)


@given(observation_laws, st.sampled_from([1, 2, 30, 10**4, 10**9, 10**15]))
def test_the_quick_risk_of_a_cut_autoregression_is_the_general_one(law, context):
    assert excess_risk(law, law, context) == close_to(spectral_risk(KernelError(law, law, context)), 1e-9)
