"""A family of laws to fit, and the vector of parameters that picks one of them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from memlaw.laws.cyclic import Cyclic, Pole, simplest
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import MOST_DIFFERENCES
from memlaw.numerics.arrays import Floats
from memlaw.numerics.minimise import STEP
from memlaw.prediction.polynomials import predictor_weights

STRONGEST = 0.5 - 2 * STEP
HIGHEST_D = MOST_DIFFERENCES + STRONGEST

# Its partial autocorrelation is 1 − 1.7e-6.
_LARGEST_TERM = 7.0
_LOG_NOISES = (-6.0, 16.0)
_NEAREST_TO_A_HALF = 1e-5
# Several partials near 1 can put a root closer to the circle than a law may have it.
_LARGEST_DECAY = 1 - 1e-7


@dataclass(frozen=True)
class Shape:
    """The vector is the total d at frequency 0, each cycle's d, and then the terms of φ and of θ.

    A term is the artanh of a partial autocorrelation, so any terms give a stable polynomial. With `fixed_d`, the first
    entry is not estimated. With `has_noise`, a last entry is the log of the variance of added white noise, over that
    of the innovations beneath it.
    """

    ar: int = 0
    ma: int = 0
    frequencies: tuple[float, ...] = ()
    fixed_d: float | None = None
    has_noise: bool = False

    @property
    def parameters(self) -> int:
        """Those that are estimated at the regular rate, which leaves out the frequencies."""
        return (self.fixed_d is None) + len(self.frequencies) + self.ar + self.ma + self.has_noise

    @property
    def free_frequencies(self) -> int:
        return sum(frequency < math.pi for frequency in self.frequencies)

    def bounds(self, highest_d: float = HIGHEST_D) -> tuple[Floats, Floats]:
        low, high = _bounds(len(self.frequencies), self.ar + self.ma, self.has_noise).copy()
        low[0], high[0] = (-STRONGEST, highest_d) if self.fixed_d is None else (self.fixed_d, self.fixed_d)
        return low, high

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """The cycles' d, and the terms of φ and θ."""
        first_ar = 1 + len(self.frequencies)
        first_ma = first_ar + self.ar
        return vector[1:first_ar], vector[first_ar:first_ma], vector[first_ma : first_ma + self.ma]

    def terms(self, vector: Floats) -> tuple[Floats, Floats]:
        """`ar` and `ma`."""
        ar, ma = (
            predictor_weights(np.tanh(each)) * _LARGEST_DECAY ** np.arange(1, len(each) + 1)
            for each in self.split(vector)[1:]
        )
        return ar, -ma

    def start_from(self, other: "Shape", vector: Floats) -> Floats:
        """The other shape's vector, with its parts cut or padded with zeros."""
        start = np.zeros(1 + len(self.frequencies) + self.ar + self.ma + self.has_noise)
        start[0] = vector[0]
        for own, given in zip(self.split(start), other.split(vector), strict=True):
            own[: len(given)] = given[: len(own)]
        if self.has_noise and other.has_noise:
            start[-1] = vector[-1]
        return start

    def law(self, vector: Floats, variance: float = 1.0) -> tuple[Fractional | Cyclic, int]:
        """The law of the series' differences, and how many those are. It leaves out any noise."""
        differences = differences_for(float(vector[0]))
        d = min(max(float(vector[0]) - differences, _NEAREST_TO_A_HALF - 0.5), 0.5 - _NEAREST_TO_A_HALF)
        if not (self.ar or self.ma or self.frequencies):
            return Fractional(d, variance, differences=differences), differences
        poles = list(map(Pole, self.frequencies, self.split(vector)[0].tolist()))
        ar, ma = self.terms(vector)
        at_zero = [Pole(0.0, d)] * (bool(d) or not poles)
        return simplest(Cyclic(at_zero + poles, ar.tolist(), ma.tolist(), variance, differences)), differences


def differences_for(d: float) -> int:
    return min(max(math.floor(d + 0.5), 0), MOST_DIFFERENCES)


@cache
def _bounds(cycles: int, terms: int, has_noise: bool) -> Floats:
    rows = [(-STRONGEST, STRONGEST)] * (1 + cycles) + [(-_LARGEST_TERM, _LARGEST_TERM)] * terms
    return np.transpose(rows + [_LOG_NOISES] * has_noise).copy()
