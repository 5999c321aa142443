"""Gaps, partial autocorrelations and predictor weights of the laws that have no closed form."""

import math

import numpy as np
import pytest

from memlaw import (
    Algebraic,
    Cyclic,
    Fractional,
    InputError,
    Mixture,
    Pole,
    Seasonal,
    Term,
    Unresolved,
    arfima,
    context_gap,
    context_gaps,
    finite_predictor,
    kl_divergence,
    leading_order,
)
from tests import random_laws
from tests.core.test_laws import AWKWARD
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense

LONGEST = 300


def expected_gaps(law):
    """V_L − 1 up to LONGEST, and what rounding in the twin amounts to."""
    if law.reads_innovations:
        return np.cumsum(dense.coefficients(law, dense.SUPPORT)[::-1] ** 2)[::-1][: LONGEST + 1].astype(float), 1e-26
    covariances = dense.autocovariances(law, LONGEST)
    weights, _, variances = dense.durbin(covariances)
    return (variances - 1).astype(float), 1e-17 * float(covariances[0] * (1 + np.abs(weights).sum()) ** 2)


def assert_gaps_match(law):
    expected, noise = expected_gaps(law)
    for context in (0, 1, 5, 17, 23, 100, LONGEST):
        gap = context_gap(law, context)
        if isinstance(gap, Unresolved):
            assert expected[context] <= gap.at_most + noise and gap.at_most < 1e-13
        else:
            assert gap == pytest.approx(expected[context], rel=1e-9, abs=noise)
    assert finite_predictor(law, LONGEST).gaps == pytest.approx(expected[1:], rel=1e-9, abs=noise)


@each_law(5)
def test_gaps_match_the_levinson_recursion(law):
    assert_gaps_match(law)


@pytest.mark.parametrize("law", AWKWARD, ids=str)
def test_gaps_with_repeated_roots_and_roots_on_a_cut(law):
    assert_gaps_match(law)


@each_law(5)
def test_the_predictor_solves_the_yule_walker_equations(law):
    found, (gaps, noise) = finite_predictor(law, LONGEST), expected_gaps(law)
    if law.reads_innovations:
        weights = dense.coefficients(law, LONGEST)
        partials = weights / np.sqrt(1 + gaps[:-1])
    else:
        weights, partials, _ = dense.durbin(dense.autocovariances(law, LONGEST))
    assert found.weights == pytest.approx(weights.astype(float), rel=1e-9, abs=noise + 1e-13)
    assert found.partial_autocorrelations == pytest.approx(partials.astype(float), rel=1e-9, abs=noise + 1e-13)


@each_law(5)
def test_the_kl_from_white_noise_matches_the_determinant(law):
    covariances = dense.autocovariances(law, LONGEST)
    logarithms = np.cumsum(np.log(dense.durbin(covariances)[2]))
    for length in (1, 2, 16, 19, 40, LONGEST):
        found = kl_divergence(law, length)
        assert found.remainder == close_to(logarithms[length - 1] / 2, 1e-9)
        assert found.kl == close_to((length * (covariances[0] - 1) - logarithms[length - 1]) / 2, 1e-9)
        assert found.rate == close_to((covariances[0] - 1) / 2, 1e-9)


@each_law(2, [random_laws.arfima, random_laws.poles])
def test_the_fast_polynomials_match_the_plain_recursion(law):
    count = 5000
    found = finite_predictor(law, count)
    weights = np.empty(0)
    for partial in found.partial_autocorrelations:
        weights = np.append(weights - partial * weights[::-1], partial)
    assert found.weights == pytest.approx(weights, rel=1e-9, abs=1e-14)
    expected = dense.autocovariances(law, LONGEST).astype(float)
    assert law.process.autocovariances(count)[: LONGEST + 1] == pytest.approx(expected, abs=1e-9 * expected[0])


@pytest.mark.parametrize("d", [1e-7, 0.1, 0.45, 0.4999, -0.3, -0.4999])
@pytest.mark.parametrize(
    ("general", "closed"),
    [
        (lambda d: arfima(d, ar=[0.5], ma=[-0.5]), Fractional),
        (lambda d: Cyclic([Pole(math.pi, d)]), Fractional),
        (lambda d: Cyclic([Pole(0, d), Pole(math.pi, d)]), lambda d: Seasonal(d, 2)),
    ],
    ids=["cancelling", "alternating", "period 2"],
)
def test_the_general_method_meets_the_closed_forms_at_any_context(general, closed, d):
    law, twin = general(d), closed(d)
    for context in (3, 1001, 10**6, 10**12 + 1, 10**15):
        assert context_gap(law, context) == close_to(context_gap(twin, context), 1e-9)
        assert kl_divergence(law, context).remainder == close_to(kl_divergence(twin, context).remainder, 1e-9)


def test_a_long_curve_meets_the_closed_form():
    contexts = np.arange(2**17)
    law = Cyclic([Pole(0, 0.35), Pole(2 * math.pi / 3, 0.35)])
    assert np.abs(context_gaps(law, contexts) / context_gaps(Seasonal(0.35, 3), contexts) - 1).max() < 1e-9


@each_law(3, [random_laws.arfima, random_laws.poles, random_laws.merging, random_laws.seasonal])
def test_the_gap_tends_to_its_leading_order(law):
    assert context_gap(law, 10**15) == close_to(leading_order(law, 10**15), 1e-4)


@pytest.mark.parametrize("reads", ["innovations", "observations"])
def test_a_mixture_with_a_term_of_the_other_sign_meets_the_algebraic_law(reads):
    law, twin = Mixture([Term(0.2, 1.3), Term(-1e-30, 2, 1)], reads), Algebraic(1.3, 0.2, reads)
    for context in (0, 7, 1000, 10**14):
        assert context_gap(law, context) == close_to(context_gap(twin, context), 1e-9)
    assert kl_divergence(law, 2000).remainder == close_to(kl_divergence(twin, 2000).remainder, 1e-9)


def test_an_exponentially_small_gap_keeps_its_digits_or_is_flagged():
    law = Cyclic(ma=[0.5])
    for context in (3, 60, 400):
        assert context_gap(law, context) == close_to(0.75 * 0.25 ** (context + 1) / (1 - 0.25 ** (context + 1)), 1e-9)
    assert context_gap(law, 10**6) == Unresolved(1e-290)
    assert context_gap(Cyclic(ar=[0.5, 0.2]), 2) == 0


def test_a_predictor_past_the_limit_is_refused():
    with pytest.raises(InputError, match="context"):
        finite_predictor(Fractional(0.3), 2**20 + 1)
