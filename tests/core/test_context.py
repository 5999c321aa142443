import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, special

from memlaw import Algebraic, Fractional, InputError, context_gap, context_gaps, excess_risk, leading_order
from memlaw.context.budget import context_budget
from memlaw.prediction.hankel import Hankel
from tests.support import alphas, autoregression, close_to, laws, log_uniform, memory_parameters, whole_log_uniform
from tests.twins import precise
from tests.twins.precise import mp

contexts = whole_log_uniform(0, 1e15)
AUTOREGRESSIONS = [(1.1, 0.9), (1.0, -0.6), (1.5, 0.999), (2.0, 0.5), (3.7, -0.7), (10.0, 0.8), (1.3, 1e-4)]
AUTOREGRESSIONS += [(alpha, 1 - 2e-8) for alpha in (1.2, 1.5, 2.0, 6.0)]


@given(memory_parameters, contexts)
def test_fractional_gap_equals_the_gamma_formula(d, context):
    expected = 2.5 * (precise.prediction_variance(d, context) - 1)
    assert context_gap(Fractional(d, 2.5), context) == close_to(expected, 1e-14)
    assert context_gaps(Fractional(d, 2.5), [context])[0] == close_to(expected, 1e-14)


@given(alphas, contexts)
def test_gap_with_innovations_is_the_tail_of_squares(alpha, context):
    with mp.workdps(400):
        expected = 9 * mp.zeta(2 * mp.mpf(alpha), context + 1)
    assert context_gap(Algebraic(alpha, -3), context) == close_to(expected, 1e-13)


@pytest.mark.parametrize(("alpha", "share"), AUTOREGRESSIONS)
def test_autoregression_gap_equals_a_ratio_of_toeplitz_determinants(alpha, share):
    law = autoregression(alpha, share)

    def log_determinant(size):
        return precise.toeplitz_log_determinant(lambda lag: precise.autocovariance(law, lag), size)

    for context in (0, 1, 2) if alpha > 5 else (0, 1, 2, 7):
        expected = mp.expm1(log_determinant(context + 1) - log_determinant(context))
        assert context_gap(law, context) == close_to(expected, max(1e-12, 1e-14 / (1 - share)))


def test_autoregression_gap_equals_levinson_at_a_long_context():
    law, context, size = autoregression(2.3, 0.7), 100, 2**22
    wrapped = law.c * size**-law.alpha * special.zeta(law.alpha, np.roll(np.arange(1, size + 1), 1) / size)
    spectrum = np.abs(1 - np.fft.rfft(wrapped)) ** -2
    covariances = np.fft.irfft(spectrum)[: context + 1]
    variance = covariances[0] - linalg.solve_toeplitz(covariances[:-1], covariances[1:]) @ covariances[1:]
    assert context_gap(law, context) == close_to(variance - 1, 1e-6)


@given(st.floats(-0.1, 0.1).filter(lambda d: abs(d) > 1e-9), contexts)
def test_the_general_method_reproduces_the_fractional_closed_form(d, context):
    law = Fractional(d)
    assert Hankel(law.whitened(context + 1).modes).at(context).gap().value == close_to(context_gap(law, context), 1e-12)


@pytest.mark.parametrize("law", [Fractional(-0.3), Algebraic(1.4), autoregression(2.2, 0.8), autoregression(9, -0.5)])
def test_gap_tends_to_its_leading_order(law):
    assert context_gap(law, 10**13) == close_to(leading_order(law, 10**13), 1e-11)


def test_gaps_keep_the_shape_of_their_input():
    assert context_gaps(Fractional(0.2), np.arange(6).reshape(2, 3)).shape == (2, 3)
    assert context_gaps(autoregression(2, 0.5), []).shape == (0,)


@pytest.mark.parametrize("context", [-1, 2.5, 10**15 + 1, np.nan])
def test_a_context_must_be_a_whole_number_in_range(context):
    with pytest.raises(InputError, match="context"):
        context_gap(Fractional(0.2), context)
    with pytest.raises(InputError, match="context"):
        context_gaps(Fractional(0.2), [1, context, 7])


@given(laws, log_uniform(1e-9, 0.9))
def test_budget_lengths_are_the_shortest_that_meet_the_tolerance(law, share):
    tolerance = share * min(context_gap(law, 0), 1)
    budget = context_budget(law, tolerance)
    assert budget.gap == close_to(context_gap(law, budget.length), 1e-12)
    assert budget.gap <= tolerance < context_gap(law, budget.length - 1) * (1 + 1e-12)
    if budget.length_if_cut < 1e11:
        assert excess_risk(law, law, budget.length_if_cut) <= tolerance * (1 + 1e-12)
        assert excess_risk(law, law, budget.length_if_cut - 1) > tolerance * (1 - 1e-12)


def test_a_context_near_the_harmonic_limit():
    """The lengths are from mpmath."""
    budget = context_budget(Algebraic(1.000000001, -1, "observations"), 1e-15)
    assert (budget.length, budget.length_if_cut) == (close_to(1099483281946, 1e-11), close_to(1103762053070, 1e-11))
