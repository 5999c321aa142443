"""A family of laws to fit, and the vector of parameters that picks one of them."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.laws.cyclic import Cyclic, Pole, simplest
from memlaw.laws.fractional import Fractional
from memlaw.numerics.arrays import Floats
from memlaw.numerics.minimise import STEP
from memlaw.prediction.polynomials import predictor_weights

MOST_DIFFERENCES = 2
STRONGEST = 0.5 - 2 * STEP
HIGHEST_D = MOST_DIFFERENCES + STRONGEST

_LARGEST_PARTIAL = 1 - 2 * STEP
_NEAREST_TO_A_HALF = 1e-5


@dataclass(frozen=True)
class Shape:
    """The vector is the total d at frequency 0, each cycle's d, and the partial autocorrelations of φ and of θ.

    Any partials inside (−1, 1) give a stable polynomial. Without `has_d`, the first entry is fixed at 0.
    """

    ar: int = 0
    ma: int = 0
    frequencies: tuple[float, ...] = ()
    has_d: bool = True

    @property
    def parameters(self) -> int:
        """Those that are estimated at the regular rate, which leaves out the frequencies."""
        return self.has_d + len(self.frequencies) + self.ar + self.ma

    def bounds(self, low: float = -STRONGEST, high: float = HIGHEST_D) -> tuple[Floats, Floats]:
        """With these bounds on the first entry."""
        rest = np.repeat([STRONGEST, _LARGEST_PARTIAL], [len(self.frequencies), self.ar + self.ma])
        return np.append(low * self.has_d, -rest), np.append(high * self.has_d, rest)

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """The cycles' d, and the partials of φ and θ."""
        first_ar = 1 + len(self.frequencies)
        return vector[1:first_ar], vector[first_ar : first_ar + self.ar], vector[first_ar + self.ar :]

    def terms(self, vector: Floats) -> tuple[Floats, Floats]:
        """`ar` and `ma`."""
        _, ar, ma = self.split(vector)
        return predictor_weights(ar), -predictor_weights(ma)

    def start_from(self, other: "Shape", vector: Floats) -> Floats:
        """The other shape's vector, with its parts cut or padded with zeros."""
        sizes = len(self.frequencies), self.ar, self.ma
        parts = (np.pad(part, (0, size))[:size] for part, size in zip(other.split(vector), sizes, strict=True))
        return np.concatenate([vector[:1], *parts])

    def law(self, vector: Floats, variance: float = 1.0) -> tuple[Fractional | Cyclic, int]:
        """The law of the series' differences, and how many those are."""
        differences = min(max(math.floor(vector[0] + 0.5), 0), MOST_DIFFERENCES)
        d = min(max(float(vector[0]) - differences, _NEAREST_TO_A_HALF - 0.5), 0.5 - _NEAREST_TO_A_HALF)
        if self == Shape():
            return Fractional(d, variance), differences
        poles = [Pole(0.0, d)] * self.has_d + list(map(Pole, self.frequencies, self.split(vector)[0].tolist()))
        ar, ma = self.terms(vector)
        return simplest(Cyclic(poles, ar.tolist(), ma.tolist(), variance)), differences
