"""Risks and stability floors of every kind of law."""

import dataclasses
import math

import numpy as np
import pytest

from memlaw import (
    Coefficients,
    Cyclic,
    Exponential,
    Modes,
    Pole,
    StateSpace,
    context_gaps,
    excess_risk,
    finite_predictor,
    stability_floor,
)
from memlaw.laws.laplace import one_signed
from memlaw.stability import shortfall
from tests import random_laws
from tests.random_laws import SPECTRAL, draw, each_law
from tests.support import close_to
from tests.twins import dense


@each_law(4)
def test_the_risk_of_real_and_complex_modes(law):
    modes = random_laws.modes(np.random.default_rng(1), 5).times(0.2)
    assert excess_risk(law, modes) == close_to(dense.risk_of_modes(law, modes), 1e-10)
    for context in (1, 20, 300):
        expected = dense.risk_of_coefficients(law, dense.mode_coefficients(modes, context))
        assert excess_risk(law, modes, context) == close_to(expected, 1e-10)


@each_law(3)
def test_the_risk_of_a_cut_law(law):
    others = (draw(kind, 9) for kind in (random_laws.poles, random_laws.seasonal, random_laws.coefficients))
    for context, other in zip((300, 25, 3), others, strict=True):
        for candidate in (law, other):
            values = dense.coefficients(candidate, context)
            expected = dense.risk_of_coefficients(law, values)
            found = excess_risk(law, candidate, context)
            # The twin subtracts the innovation variance from a sum of large terms.
            noise = 1e-17 * float(dense.autocovariances(law, 0)[0] * (1 + np.abs(values).sum()) ** 2)
            assert getattr(found, "at_most", found) == pytest.approx(expected, rel=1e-9, abs=noise)


@each_law(3, SPECTRAL)
def test_the_risk_of_an_uncut_law(law):
    weaker = Cyclic([Pole(frequency, 0.7 * d) for frequency, d in dense.as_cyclic(law).poles], ar=[0.3])
    for candidate in (weaker, Cyclic([Pole(0.5, -0.3)], ma=[0.2])):
        assert excess_risk(law, candidate) == close_to(dense.risk_of_law(law, candidate), 1e-10)
    assert excess_risk(law, law) == 0


@each_law(2)
def test_a_rotation_is_a_complex_pair(law):
    rotation = 0.9 * np.array([[math.cos(1), -math.sin(1)], [math.sin(1), math.cos(1)]])
    pair = Modes.of([0.3], [-math.log(0.9)], [1.0])
    assert excess_risk(law, StateSpace(rotation, [0.3, 0], [1, 0])) == close_to(dense.risk_of_modes(law, pair), 1e-10)


def test_a_pole_of_the_other_sign_can_make_the_risk_infinite():
    assert excess_risk(Cyclic([Pole(1, 0.3)]), Cyclic([Pole(1, -0.2)])) == math.inf


def least_spectrum(law):
    if law.reads_innovations:
        return 1.0
    if not dense.as_cyclic(law):
        return float(np.abs(np.fft.rfft(np.append(1, -dense.coefficients(law, 4096)), 2**18)).max() ** -2)
    circle = dense.circle_of(law, degree=3000)
    return 0.0 if any(d < 0 for _, d in dense.as_cyclic(law).poles) else float(abs(circle.whitening(law)).max() ** -2)


def plain_shortfall(law, contraction, gain, count):
    sizes = np.abs(dense.coefficients(law, count))
    return float(np.sum(np.maximum(sizes - gain * dense.LONG(contraction) ** np.arange(count), 0)[1:] ** 2))


@each_law(4)
def test_the_floor_is_the_plain_sum_or_the_best_window(law):
    least, count = least_spectrum(law), 2**13
    assert law.spectrum_floor == close_to(least, 1e-5) and law.spectrum_floor <= least * (1 + 1e-12)
    gaps = np.append(context_gaps(law, 0), finite_predictor(law, count).gaps)
    for contraction, gain in [(0, 1), (0.5, 0.1), (0.9, 1), (0.98, 0.01)]:
        if law.reads_innovations:
            beyond = float(np.sum(dense.coefficients(law, dense.SUPPORT)[count:] ** 2))
            expected = plain_shortfall(law, contraction, gain, count) + beyond
        else:
            spread = (1 + gaps[0]) * (2 / (1 - contraction**law.period) - 1) / (1 - contraction**2)
            window = np.max(
                np.sqrt(np.fmax(gaps[1:], 0)) - gain * np.sqrt(spread) * contraction ** np.arange(1, count + 1)
            )
            first = plain_shortfall(law, contraction, gain, 4096)
            if one_signed(law.season):
                first += law.season.tail_energy(4096 // law.period).value
            expected = max(max(window, 0) ** 2, law.spectrum_floor * first)
        assert stability_floor(law, contraction, gain).floor == pytest.approx(expected, rel=1e-9, abs=1e-17)


@each_law(3, random_laws.EXPLICIT)
def test_a_horizon_ends_the_sum(law):
    law = dataclasses.replace(law, input="innovations")
    for horizon in (1, 30, 5000):
        expected = plain_shortfall(law, 0.7, 0.02, horizon)
        assert stability_floor(law, 0.7, 0.02, horizon).floor == close_to(expected, 1e-10)


@pytest.mark.parametrize("frequencies", [[1.0, 1.0], [0, 2.0]])
def test_blocks_of_far_lags_give_a_close_bound_from_below(frequencies, monkeypatch):
    law = Exponential([0.3, 0.003], [0.01, 2e-4], frequencies)
    exact = stability_floor(law, 0.9995, 0.01).floor
    monkeypatch.setattr(shortfall, "LONGEST_DIRECT_SUM", 2**12)
    assert 0.9 * exact < stability_floor(law, 0.9995, 0.01).floor < exact


def test_a_kernel_inside_the_envelope_has_no_floor():
    assert stability_floor(Coefficients([5, 0.4, -0.2]), 0.5, 1).floor == 0
