"""Filters whose roots crowd the unit circle, against recursions with many digits."""

import numpy as np
import pytest

from memlaw import Coefficients, InputError, Unresolved, arfima, context_gap, kl_divergence
from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.roots import decays_of
from tests.support import close_to
from tests.twins.precise import mp

WAVE = np.exp(1j * np.array([1, -1]))


def moving_average_gaps(terms, count):
    with with_digits(90) as arithmetic:
        taps = arithmetic.number(terms)
        variance, *covariances = (taps[lag:] @ taps[: len(taps) - lag] for lag in range(len(taps)))
        forward = backward = np.array(covariances)
        gaps = [variance - 1]
        for _ in range(count):
            partial, shifted = forward[0] / variance, np.append(forward[1:], 0)
            variance *= 1 - partial * partial
            forward, backward = shifted - partial * backward, backward - partial * shifted
            gaps.append(variance - 1)
        return np.array(gaps, dtype=float)


@pytest.mark.parametrize(
    "decays",
    [[-0.9999999], [-0.9999982, -0.9], [0.99998, 0.93, 0.9988], 0.9999998 * WAVE, [-0.99999564, -0.99977, 0.96, 0.96]],
)
def test_gaps_next_to_a_unit_root_keep_their_digits(decays):
    terms = np.poly(decays).real
    law, gaps = arfima(0, ma=terms[1:]), moving_average_gaps(terms, 3000)
    for context in (20, 100, 3000):
        assert context_gap(law, context) == close_to(gaps[context], 2e-7)


@pytest.mark.parametrize("decays", [[-0.999999] * 2, [0.99999, 0.99999, 0.9999], [*0.999998 * WAVE, *0.9999997 * WAVE]])
def test_roots_that_crowd_too_closely_give_a_true_value_or_a_true_cap(decays):
    terms = np.poly(decays).real
    law, gaps = arfima(0, ma=terms[1:]), moving_average_gaps(terms, 600)
    pairs = [(context_gap(law, context), gaps[context]) for context in (20, 600)]
    for found, exact in [*pairs, (kl_divergence(law, 600).remainder, np.log1p(gaps[:600]).sum() / 2)]:
        assert found.at_most >= exact if isinstance(found, Unresolved) else found == close_to(exact, 1e-6)


def test_crowded_decays_are_right_to_rounding():
    terms = np.poly([0.9999, 0.99991, 0.9998, -0.5])
    exact = np.array(mp.polyroots(terms.tolist(), maxsteps=500, extraprec=300), dtype=complex)
    assert np.abs(np.sort(decays_of(terms)) - np.sort(exact)).max() < 3e-16
    assert decays_of(np.poly([0.875] * 6)) == pytest.approx([0.875] * 6, abs=0.01)


@pytest.mark.parametrize("decays", [[0.875] * 6, [0.875] * 4 + [-0.5] * 2, [0.9375] * 4 + [0.875]])
def test_exactly_repeated_decays_are_right_to_rounding(decays):
    terms = np.poly(decays)
    assert np.abs(np.sort(decays_of(terms)) - np.sort(decays)).max() < 3e-16
    assert context_gap(arfima(0, ma=terms[1:]), 700) == close_to(moving_average_gaps(terms, 700)[700], 1e-9)


def test_roots_that_cannot_be_told_apart_are_refused():
    with pytest.raises(InputError) as refusal:
        arfima(0, ma=[*np.poly([0.875] * 6)[1:], 1e-100])
    assert (refusal.value.code, refusal.value.field) == ("unresolved", "ma")


def test_a_long_autoregression_next_to_a_unit_root_is_resolved():
    decay, weight = 1 - 2.0**-20, 2.0**-30
    law = Coefficients([decay, *[0] * 298, weight], "observations")
    # So small a last weight only moves the root.
    assert context_gap(law, 0) == close_to(1 / (1 - (decay + weight) ** 2), 1e-5)
