"""The roots of a filter's polynomial, to rounding even where they crowd towards the unit circle."""

from collections.abc import Iterator
from typing import Any

import gmpy2
import numpy as np
from numpy.polynomial import polynomial

from memlaw.errors import InputError
from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.arrays import Complexes, Floats

_HARMLESS_CANCELLATION = 1e4  # costs the filter's values four of their sixteen digits
_MOST_STEPS = 200  # enough for a double root, whose error halves at each step
_SETTLED = 1e-25  # a relative step this short moves no double


def decays_of(coefficients: Floats, field: str = "coefficients") -> Complexes:
    """The reciprocals of the roots, or a refusal. The lowest power comes first, and its coefficient is 1."""
    decays = np.roots(coefficients) + 0j
    # These belong to slightly different coefficients, which shows where the filter nearly vanishes on the circle.
    least = np.abs(np.polyval(coefficients, np.exp(1j * np.angle(decays)))).min(initial=np.inf)
    if np.abs(coefficients).sum() < _HARMLESS_CANCELLATION * least:
        return decays
    terms = np.frompyfunc(gmpy2.mpq, 1, 1)(coefficients)
    decays, converged = _polished(terms)
    if converged:
        return decays
    # The iteration crawls towards a root that is repeated exactly.
    parts, converged_parts = zip(*map(_polished, _square_free_factors(terms)), strict=True)
    if not all(converged_parts):
        cause = "Its polynomial has roots too close together to be told apart, even with 80 digits."
        raise InputError("unresolved", field, cause, "Give fewer terms, or roots that lie further apart.")
    return np.concatenate(parts)


def _polished(terms: Any) -> tuple[Complexes, bool]:
    """Weierstrass's iteration, and whether it converged. An unsymmetric start lets two real decays become a pair."""
    start = np.roots(terms.astype(float)) * (1 + 1e-10 * np.exp(1j * np.arange(1, len(terms))))
    with with_digits(80):
        points = np.frompyfunc(gmpy2.mpc, 1, 1)(start)
        for _ in range(_MOST_STEPS):
            steps = np.polyval(terms, points) / np.prod(points[:, None] - points + np.eye(len(points)), axis=1)
            points = points - steps
            if (np.abs(steps) <= _SETTLED * np.abs(points)).all():
                found = points.astype(complex)
                return np.where(np.abs(found.imag) < 1e-20 * np.abs(found), found.real, found), True
    return start, False


def _square_free_factors(terms: Any) -> Iterator[Any]:
    """Factors without repeated roots, by Euclid's algorithm on the polynomial and its derivative, in rationals."""
    while len(terms) > 1:
        common, rest = terms, terms[1:] * np.arange(1, len(terms))
        while rest.any():
            common, rest = rest / rest[-1], polynomial.polydiv(common, rest)[1]
        factor, terms = polynomial.polydiv(terms, common)[0], common
        yield factor / factor[0]
