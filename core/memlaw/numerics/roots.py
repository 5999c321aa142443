"""The roots of a filter's polynomial, to rounding even where they crowd towards the unit circle."""

import gmpy2
import numpy as np

from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.arrays import Complexes, Floats

_HARMLESS_CANCELLATION = 1e4
_MOST_STEPS = 200
_SETTLED = 1e-25


def decays_of(coefficients: Floats) -> Complexes:
    """The reciprocals of the roots. The lowest power comes first, and its coefficient is 1."""
    decays = np.roots(coefficients) + 0j
    # These belong to slightly different coefficients, which shows where the filter nearly vanishes on the circle.
    least = np.abs(np.polyval(coefficients, np.exp(1j * np.angle(decays)))).min(initial=np.inf)
    if np.abs(coefficients).sum() < _HARMLESS_CANCELLATION * least:
        return decays
    return _polished(coefficients, decays)


def _polished(coefficients: Floats, decays: Complexes) -> Complexes:
    """Weierstrass's iteration. The start is unsymmetric, so that two real decays can become a pair."""
    start = decays * (1 + 1e-10 * np.exp(1j * np.arange(1, len(decays) + 1)))
    with with_digits(80) as arithmetic:
        points, terms = np.frompyfunc(gmpy2.mpc, 1, 1)(start), arithmetic.number(coefficients)
        for _ in range(_MOST_STEPS):
            steps = np.polyval(terms, points) / np.prod(points[:, None] - points + np.eye(len(points)), axis=1)
            points = points - steps
            if (np.abs(steps) <= _SETTLED * np.abs(points)).all():
                found = points.astype(complex)
                return np.where(np.abs(found.imag) < 1e-20 * np.abs(found), found.real, found)
    return decays
