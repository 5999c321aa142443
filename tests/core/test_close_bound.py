"""The close lower bound: its measure against the circle, and the bound against optimised recurrences."""

import math

import numpy as np
import pytest
from numpy.polynomial import polynomial
from scipy import linalg, signal

from memlaw import Algebraic, Coefficients, Cyclic, Fractional, Mixture, Pole, Seasonal, Term, state_bounds
from memlaw.outcomes import ceiling
from memlaw.state.optimal import measures
from memlaw.state.optimal.close_bound import close_bound
from memlaw.state.optimal.measures import measure_of
from tests import random_laws
from tests.core.test_general_state import least_risk, least_risk_on_lags
from tests.support import close_to
from tests.twins import dense


def with_roots(d, ar=(), ma=(), at_pi=0.0):
    """By the reciprocals of the roots."""
    phi, theta = (np.atleast_1d(np.poly(each)).real[1:] for each in (ar, ma))
    return Cyclic([Pole(0, d), Pole(math.pi, at_pi)], -phi, theta)


AWKWARD = {
    "ar on the cut": with_roots(0.3, [0.5]),
    "double ar on the cut": with_roots(-0.3, [0.5, 0.5]),
    "complex ar": with_roots(0.25, [0.6 + 0.5j, 0.6 - 0.5j, -0.3]),
    "ar near the circle": with_roots(0.1, [0.999]),
    "integrable pole at 0": with_roots(-0.3, [-0.6]),
    "ma on the cut": with_roots(0.45, [], [0.6]),
    "double ma on the cut": with_roots(0.2, [-0.4], [0.75, 0.75]),
    "ma beside the cut": with_roots(0.4, [], [0.5 + 0.05j, 0.5 - 0.05j]),
    "atoms of both signs": with_roots(0.35, [0.2], [-0.9, -0.5, -0.2]),
    "double ma off the cut": with_roots(-0.2, [], [-0.5, -0.5]),
    "complex ma": with_roots(0.3, [0.4], [-0.6 + 0.4j, -0.6 - 0.4j, -0.3]),
    "ma near the circle": with_roots(-0.4, [0.3, -0.3], [0.99j, -0.99j]),
    "cancelling": with_roots(0.3, [-0.5], [-0.5]),
    "pole at pi": with_roots(0, [-0.5], [0.6], at_pi=0.3),
    "both poles": with_roots(0.3, [0.5], [0.5j, -0.5j], at_pi=0.2),
    "both poles, negative": with_roots(-0.4, [0.2], [], at_pi=0.1),
}
each_awkward = pytest.mark.parametrize("law", AWKWARD.values(), ids=AWKWARD)


def readout_of(law, lead):
    """For the value so many steps ahead: the moving-average weights, last first. On innovations it is a shift."""
    kernel = dense.coefficients(law, lead).astype(float) * (not law.reads_innovations)
    return signal.lfilter([1], np.append(1, -kernel), np.eye(1, lead)[0])[::-1]


def on_circle(law, readout):
    """z, weights for the upper half circle, the outer factor, and Σ target_j·z^(j−1)."""
    if dense.as_cyclic(law):
        circle = dense.circle_of(law, degree=40)
        z, weights, whitening = circle.z, circle.weights, circle.whitening(law)
        outer, kernel, target = 1 / whitening, (1 - whitening) / z, 0
        for weight, first in zip(readout, dense.coefficients(law, len(readout)), strict=True):
            target, kernel = target + weight * kernel, (kernel - first) / z
        # Nearer to a pole the samples would overflow doubles, and weigh nothing at |d| ≤ 0.45.
        used = np.abs(circle.offsets) > 1e-150
        return (each[used].astype(complex) for each in (z, weights, outer, target))
    kernel, z = dense.coefficients(law, 2047 + len(readout)).astype(float), np.exp(-2j * np.pi * np.arange(2048) / 2048)
    outer = 1 / (1 - z * np.fft.fft(kernel[:2048]) * (not law.reads_innovations))
    return z, np.full(2048, 1 / 2048), outer, np.fft.fft(np.correlate(kernel, readout, "valid"))


def least_rival(law, states, readout=(1.0,)):
    z, weights, outer, target = on_circle(law, readout)
    scale = np.sqrt(weights.real) * np.abs(outer)
    powers, target = scale[:, None] * np.vander(z, states, True), scale * target

    def columns_of(polynomial):
        columns = powers / np.polyval(polynomial[::-1], z)[:, None]
        return np.vstack([columns.real, columns.imag])

    return least_risk(columns_of, np.append(target.real, target.imag), states, starts=2)


@each_awkward
@pytest.mark.parametrize("readout", [[1.0], [-0.3, 0.2, 0.0, 1.0]])
def test_the_measure_is_the_law_against_any_test_function(law, readout):
    measure = measure_of(law).read_by(np.array(readout))
    z, weights, outer, target = on_circle(law, readout)
    decays = measure.signs * np.exp(-measure.rates)
    surplus = len(law.factors.phi) - len(law.factors.theta) - (sum(law.singularities.values()) < 0)
    killed = [each for each in law.factors.ma_decays if np.abs(decays[-3:] - each).min() > 1e-12]
    inner = z ** max(surplus, 0) * np.prod([(z - each) / (1 - each * z) for each in killed], axis=0)

    def pairing(function):
        """Over the whole circle, where everything but the function is symmetric."""
        rest = weights * target.conj() * outer * inner
        return np.sum(rest * function(z) + rest.conj() * function(z.conj())) / 2

    for function in (np.ones_like, lambda x: (x + 0.2) / (1 - 0.9 * x) ** 2):
        assert pairing(function) == pytest.approx(measure.masses @ function(decays), rel=1e-7, abs=1e-10)
    for root, strength in zip(measure.removed, measure.strengths, strict=True):
        residue = pairing(lambda x, root=root: 1 / (x - root)) - measure.masses @ (1 / (decays - root))
        assert abs(residue) == close_to(strength, 1e-5)


@each_awkward
def test_no_optimised_recurrence_goes_below_it(law):
    bound = close_bound(law)
    assert 0 < bound(3) <= least_rival(law, 3)
    for states in (0, 1, 6):
        assert 0 < bound(states) <= state_bounds(law, states).upper


@pytest.mark.parametrize(
    "law",
    [
        Fractional(0.4),
        Fractional(-0.3),
        AWKWARD["complex ma"],
        Algebraic(4, -0.5),
        Mixture([Term(1, 4), Term(-6, 4.5, 1)]),
        Mixture([Term(0.3, 4), Term(-4, 4.5, 1)], "observations"),
    ],
)
def test_it_holds_further_ahead(law):
    for lead, states in ((2, 1), (7, 3)):
        readout = readout_of(law, lead)
        assert 0 < close_bound(law, readout=readout)(states) <= least_rival(law, states, readout)


@pytest.mark.parametrize(("d", "factor"), [(0.4, 2.7), (-0.3, 12)])
def test_it_stays_close_further_ahead(d, factor):
    """For negative d the readout changes sign, which costs about one state's worth."""
    readout = readout_of(law := Fractional(d), 24)
    assert 1 < least_rival(law, 3, readout) / close_bound(law, readout=readout)(3) < factor


@pytest.mark.parametrize("law", [Fractional(0.4), Fractional(-0.3), Fractional(0.3, ma=[0.5]), Algebraic(1.2)])
def test_it_brackets_the_kernel_for_a_long_lead(law):
    assert 1 < state_bounds(law, 8, lead=720).upper / close_bound(law, readout=readout_of(law, 720))(8) < 2.7


def test_a_long_readout_is_the_law_further_on():
    readout = np.append(np.zeros(9999), -2)
    found = close_bound(Algebraic(1.2), readout=readout)(8)
    assert found == close_to(state_bounds(Mixture([Term(2, 1.2, 9999)]), 8).lower, 0.02)


def test_a_readout_that_cancels_to_rounding_gives_no_false_bound():
    """The sixth differences of j^−1.1 are a one-signed law, so the bound is within its usual factor or below."""
    readout = np.poly(np.ones(6))
    target = Mixture([Term(weight, 1.1, shift) for shift, weight in enumerate(readout)])
    for states in (1, 4, 12):
        assert close_bound(Algebraic(1.1), readout=readout)(states) <= ceiling(state_bounds(target, states).upper)


@pytest.mark.parametrize("law", [Fractional(0.3), Fractional(-0.45), Algebraic(1), Algebraic(1.3, 0.2, "observations")])
def test_with_one_sign_it_is_the_one_signed_bound(law):
    bound = close_bound(law)
    for states in (2, 16, 48):
        assert bound(states) == close_to(state_bounds(law, states).lower, 0.03)


@each_awkward
def test_a_finer_quadrature_agrees(law, monkeypatch):
    """Only the places of the sign changes move, by less than a step."""
    usual = close_bound(law)(32)
    monkeypatch.setattr(measures, "_STEP", 0.1)
    assert usual == close_to(close_bound(law)(32), 0.3)


def test_arfima_brackets_are_close():
    laws = [
        Fractional(0.3, ar=[0.5]),
        Fractional(0.45, ma=[-0.6]),
        Fractional(-0.3, ar=[0.6]),
        *(random_laws.draw(random_laws.arfima, seed) for seed in range(4)),
    ]
    for states in (8, 16):
        ratios = [state_bounds(law, states).upper / close_bound(law)(states) for law in laws]
        assert min(ratios) > 1 and np.median(ratios) <= 5


HORIZON_LAWS = [
    Algebraic(0.01),
    Algebraic(0.4),
    Algebraic(1),
    Algebraic(2.5, -3),
    Mixture([Term(1, 1.1), Term(-0.8, 1.5)]),
    Mixture([Term(1, 1.2, 30)]),
]


@pytest.mark.parametrize("law", HORIZON_LAWS)
@pytest.mark.parametrize("readout", [[1.0], [0.4, -1.0, 0.3]])
def test_on_a_horizon_no_optimised_recurrence_goes_below_it(law, readout):
    for horizon, states in ((1, 0), (2, 1), (9, 1), (40, 0), (40, 2), (400, 3)):
        target = np.correlate(dense.coefficients(law, horizon + len(readout) - 1).astype(float), readout, "valid")
        rival = least_risk_on_lags(target, states) if states else target @ target
        found = close_bound(law, horizon, np.array(readout))(states)
        assert found <= rival and (found > 0 or horizon < 40)


def test_the_mean_of_squares_is_bounded_for_any_recurrence():
    """The two facts behind the horizon's proof, for a characteristic polynomial with roots on and beyond the circle."""
    characteristic, terms = np.poly([1, 1, 0, -1.3, 0.9 + 0.3j, 0.9 - 0.3j]).real[::-1], 30
    multiples = np.linalg.qr(linalg.convolution_matrix(characteristic, terms - 6))[0].T
    quotients = [polynomial.polydiv(each[: 7 + index], characteristic)[0] for index, each in enumerate(multiples)]
    reflected = [np.convolve(characteristic, each[::-1]) for each in quotients]

    def squares(polynomials, at):
        return np.array([polynomial.polyval(at, each) ** 2 for each in polynomials])

    assert np.abs(squares(reflected, np.exp(1j * np.linspace(0, np.pi, 500)))).sum(axis=0).max() <= terms + 1e-6
    x = np.linspace(0.05, 0.95, 10)
    kernels = np.cumsum(squares(multiples, x), axis=0)
    expected = (1 - x**2) * kernels[:-1].sum(axis=0) + kernels[-1]
    assert squares(reflected, x).sum(axis=0) == pytest.approx(expected, rel=1e-6)


def test_a_long_horizon_is_nearly_as_close_as_none():
    law = Algebraic(1.5)
    assert 0.8 < close_bound(law, 10**15)(6) / close_bound(law)(6) < 1.01
    assert 1 < state_bounds(Algebraic(1.2), 8, 10**6).upper / close_bound(Algebraic(1.2), 10**6)(8) < 4


@pytest.mark.parametrize(
    "law",
    [Fractional(0), Cyclic([], [0.5], [0.2]), Cyclic([Pole(1, 0.2)]), Seasonal(0.3, 4), Coefficients([0.5, 0.2])],
)
def test_it_declines_other_laws(law):
    assert close_bound(law) is None
