"""Results that doubles cannot resolve, and the rules that recognise them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memlaw.numerics.arrays import Floats

EPSILON = float(np.finfo(float).eps)

# Sums whose terms underflow lose digits somewhat above the smallest normal double.
SMALLEST_RESOLVED = 1e-290

# A risk is reported while its worst-case rounding error is below this share of it.
ROUNDING_SHARE = 0.01

# A gap or a divergence is reported while its estimated error is below this share of it.
EXACT_SHARE = 1e-6


@dataclass(frozen=True)
class Unresolved:
    """Stands in for a risk or a gap that is lost in rounding, of which only a cap is known.

    A function returns this in place of a float whose digits would be noise. The true value is not negative.

    Attributes
    ----------
    at_most : float
        The true value is no larger.

    Examples
    --------
    >>> import memlaw
    >>> gap = memlaw.context_gap(memlaw.arfima(0, ma=[0.5]), 10_000)
    >>> isinstance(gap, memlaw.Unresolved), gap.at_most < 1e-200
    (True, True)
    """

    at_most: float


def ceiling(value: float | Unresolved) -> float:
    return value.at_most if isinstance(value, Unresolved) else value


def scaled(value: float | Unresolved, factor: float) -> float | Unresolved:
    return Unresolved(value.at_most * factor) if isinstance(value, Unresolved) else value * factor


def unless_underflowed(value: float | Unresolved, variance: float = 1.0) -> float | Unresolved:
    """Flag a positive quantity, already multiplied by `variance`, that fell out of the range of doubles."""
    smallest = SMALLEST_RESOLVED * max(variance, 1.0)
    return value if ceiling(value) >= smallest else Unresolved(smallest)


def error_of_squares(residuals: Floats, errors: Floats) -> float:
    """How far Σ residual² can move when each residual moves by its error."""
    return float(np.sum(errors * (2 * residuals + errors)))


def unless_rounded_away(total: float, error: float) -> float | Unresolved:
    if error <= ROUNDING_SHARE * total:
        return total
    return Unresolved(math.nextafter(total + error, math.inf))


class Approximation(NamedTuple):
    """A non-negative value, an estimate of its absolute error, and a cap that holds however large that error is."""

    value: float
    error: float = 0.0
    cap: float = math.inf

    def is_within(self, share: float) -> bool:
        return self.error <= share * self.value

    def resolved(self, factor: float = 1.0, share: float = EXACT_SHARE) -> float | Unresolved:
        if self.is_within(share):
            return float(factor * self.value)
        estimate = abs(self.value) + self.error
        # An estimate of the error is only good while it is small.
        doubtful = not estimate < self.cap or (self.cap < math.inf and not self.is_within(0.5))
        return Unresolved(factor * (self.cap if doubtful else estimate))
