import numpy as np
import pytest
from hypothesis import given
from scipy import linalg, signal

from memlaw import (
    Algebraic,
    Cyclic,
    FisherHartwig,
    Fractional,
    InputError,
    Unresolved,
    context_gaps,
    fisher_information,
    kl_divergence,
    moved_pole_risk,
)
from memlaw.information.cusp import cusp_leading_order
from memlaw.information.kl import divergence_curve
from tests.support import autoregression, close_to, fractional_covariance, memory_parameters, whole_log_uniform
from tests.twins import precise


@given(memory_parameters, whole_log_uniform(1, 1e15))
def test_fractional_kl_equals_the_barnes_g_formula(d, length):
    rate = (precise.prediction_variance(d, 0) - 1) / 2
    remainder = precise.log_determinant(d, length) / 2
    result = kl_divergence(Fractional(d, variance=7), length)
    assert result.kl == close_to(length * rate - remainder, 1e-13)
    assert result.remainder == close_to(remainder, 1e-13)
    assert result.rate == close_to(rate, 1e-13)
    assert result.conditional_kl == close_to(length * rate, 1e-13)


@pytest.mark.parametrize(
    "law",
    [
        Algebraic(1.1),
        Algebraic(1.0, 1.4),
        Algebraic(2.0, -0.6),
        Algebraic(10.0),
        Algebraic(4.5, -0.3),
        Algebraic(1.3, 1e-3),
        autoregression(1.1, 0.9),
        autoregression(1.0, -0.6),
        autoregression(10.0, 0.8),
    ],
    ids=str,
)
def test_algebraic_kl_equals_the_dense_formula(law):
    covariance = precise.moving_average_autocovariance if law.reads_innovations else precise.autocovariance
    for length in (1, 2, 3, 8):
        result = kl_divergence(law, length)
        remainder = precise.toeplitz_log_determinant(lambda lag: covariance(law, lag), length) / 2
        assert result.remainder == close_to(remainder, 1e-11)
        assert result.kl == close_to(length * (covariance(law, 0) - 1) / 2 - remainder, 1e-11)


@pytest.mark.parametrize("alpha", [1.2, 2, 10])
@pytest.mark.parametrize("share", [1 - 2e-8, 2e-8 - 1])
def test_a_moving_average_near_a_unit_root(alpha, share):
    law = Algebraic(alpha, -autoregression(alpha, share).c)
    expected = precise.toeplitz_log_determinant(lambda lag: precise.moving_average_autocovariance(law, lag), 5) / 2
    assert kl_divergence(law, 5).remainder == close_to(expected, 1e-6)


def test_moving_average_remainder_at_a_long_length():
    law, length = Algebraic(1.8, 0.9), 1001
    kernel = np.append(1, law.c * np.arange(1.0, 2**21) ** -law.alpha)
    covariances = signal.fftconvolve(kernel, kernel[::-1])[len(kernel) - 1 :][:length]
    expected = np.linalg.slogdet(linalg.toeplitz(covariances))[1] / 2
    assert kl_divergence(law, length).remainder == close_to(expected, 1e-10)


@pytest.mark.parametrize("alpha", [1.000001, 1.05, 3])
def test_remainder_sums_the_log_prediction_variances(alpha):
    law = autoregression(alpha, -0.8)
    expected = np.log1p(context_gaps(law, np.arange(60))).sum() / 2
    assert divergence_curve(law, 10**15)(60).remainder == close_to(expected, 1e-12)


def test_a_white_reference_may_have_another_variance():
    ratio = 3 * fractional_covariance(0.3, 20) / 5
    expected = (np.trace(ratio) - 20 - np.linalg.slogdet(ratio)[1]) / 2
    result = kl_divergence(Fractional(0.3, 3), 20, Fractional(0, 5))
    assert result.kl == close_to(expected, 1e-12)
    assert 20 * result.rate - result.remainder == close_to(expected, 1e-12)


def test_white_noise_has_no_divergence():
    assert kl_divergence(Algebraic(2, 0), 9).kl == 0


@pytest.mark.parametrize("law", [Algebraic(1.1, 2), Algebraic(1.1, -0.5), Algebraic(1, -0.01)])
def test_noise_that_is_no_process_innovations_is_refused(law):
    with pytest.raises(InputError) as refusal:
        kl_divergence(law, 5)
    assert refusal.value.code == "not_invertible"


@pytest.mark.parametrize("d", [-0.3, 0.1, 0.45])
def test_the_cusp_leads_the_risk_of_a_small_shift(d):
    assert cusp_leading_order(d, -1e-7, 3) == close_to(moved_pole_risk(1.0, d, -1e-7, 3), 1e-4)
    assert cusp_leading_order(d, 0) == cusp_leading_order(0, 0.1) == 0
    assert isinstance(cusp_leading_order(d, 1e-300), Unresolved)
    with pytest.raises(InputError, match="shift"):
        cusp_leading_order(d, np.nan)


def test_the_constant_is_what_the_expansion_leaves_of_the_log_determinant():
    found = FisherHartwig(Fractional(0.3)).at(1000)
    assert (found.length, found.constant) == (1000, found.log_determinant - found.expansion)
    merged = FisherHartwig(Cyclic([(1e-3, 0.3)])).at(10)
    assert merged.expansion is merged.constant is None


def test_parameters_that_are_zero_have_information_too():
    found = fisher_information(Cyclic([(0, 0.0)], ar=[0.0]))
    assert found.parameters == ["d", "ar[0]"]
    np.testing.assert_allclose(found.matrix, [[np.pi**2 / 6, 1], [1, 1]], rtol=1e-12)
