"""A family of laws to fit, and the vector of parameters that picks one of them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from memlaw.laws.cyclic import Cyclic, Pole, simplest
from memlaw.laws.factors import power_series
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import MOST_DIFFERENCES
from memlaw.laws.seasonal_arfima import SeasonalArfima, SeasonalTerms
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
# A law with seasons is worked out from its autocovariances, which doubles must hold.
_LARGEST_DECAY_WITH_SEASONS = 1 - 1e-4
_STRONGEST_WITH_SEASONS = 0.495
# An AR term of 0.999 is a seasonal unit root, as far as hundreds of cycles can tell.
_SEASONAL_BOUNDS = {"d": (0.0, 0.49), "ar": (-0.5, math.atanh(0.999)), "ma": (-1.0, math.atanh(0.99))}


class SeasonalTerm(NamedTuple):
    lag: int
    kind: str  # "d", "ar" or "ma"


@dataclass(frozen=True)
class Shape:
    """The vector is the total d at frequency 0, each cycle's d, the terms of φ and of θ, and those of the `seasons`.

    A term is the artanh of a partial autocorrelation, so any terms give a stable polynomial. With `fixed_d`, the first
    entry is not estimated. With `has_noise`, a last entry is the log of the variance of added white noise, over that
    of the innovations beneath it.
    """

    ar: int = 0
    ma: int = 0
    frequencies: tuple[float, ...] = ()
    fixed_d: float | None = None
    has_noise: bool = False
    seasons: tuple[SeasonalTerm, ...] = ()

    @property
    def parameters(self) -> int:
        """Those that are estimated at the regular rate, which leaves out the frequencies."""
        return (self.fixed_d is None) + len(self.frequencies) + self.ar + self.ma + self.has_noise + len(self.seasons)

    @property
    def free_frequencies(self) -> int:
        return sum(frequency < math.pi for frequency in self.frequencies)

    def bounds(self, highest_d: float = HIGHEST_D) -> tuple[Floats, Floats]:
        low, high = _bounds(len(self.frequencies), self.ar + self.ma, self.seasons, self.has_noise).copy()
        low[0], high[0] = (-STRONGEST, highest_d) if self.fixed_d is None else (self.fixed_d, self.fixed_d)
        return low, high

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """The cycles' d, and the terms of φ and θ."""
        first_ar = 1 + len(self.frequencies)
        first_ma = first_ar + self.ar
        return vector[1:first_ar], vector[first_ar:first_ma], vector[first_ma : first_ma + self.ma]

    def seasonal(self, vector: Floats) -> Floats:
        first = 1 + len(self.frequencies) + self.ar + self.ma
        return vector[first : first + len(self.seasons)]

    def seasonal_terms(self, vector: Floats) -> list[SeasonalTerms]:
        found: dict[int, dict[str, Any]] = defaultdict(dict)
        for (lag, kind), value in zip(self.seasons, self.seasonal(vector).tolist(), strict=True):
            found[lag][kind] = value if kind == "d" else (math.tanh(value if kind == "ar" else -value),)
        return [SeasonalTerms(lag, **terms) for lag, terms in found.items()]

    def terms(self, vector: Floats) -> tuple[Floats, Floats]:
        """`ar` and `ma`."""
        largest = _LARGEST_DECAY_WITH_SEASONS if self.seasons else _LARGEST_DECAY
        ar, ma = (
            predictor_weights(np.tanh(each)) * largest ** np.arange(1, len(each) + 1) for each in self.split(vector)[1:]
        )
        return ar, -ma

    def responses(self, vector: Floats, count: int) -> Floats:
        """Of the series itself to one shock. It leaves out any cycles and noise."""
        parts = [SeasonalTerms(1, float(vector[0]), *map(tuple, self.terms(vector))), *self.seasonal_terms(vector)]
        powers = np.diff([*(each.d for each in parts), 0])
        polynomials = ((np.append(1, each.ma), np.append(1, np.negative(each.ar))) for each in parts)
        return power_series(
            ((each.period, power, *terms) for each, power, terms in zip(parts, powers, polynomials, strict=True)), count
        )

    def start_from(self, other: "Shape", vector: Floats) -> Floats:
        """The other shape's vector, with its parts cut or padded with zeros."""
        start = np.zeros(1 + len(self.frequencies) + self.ar + self.ma + len(self.seasons) + self.has_noise)
        start[0] = vector[0]
        for own, given in zip(self.split(start), other.split(vector), strict=True):
            own[: len(given)] = given[: len(own)]
        if self.seasons:
            known = dict(zip(other.seasons, other.seasonal(vector), strict=True))
            self.seasonal(start)[:] = [known.get(each, 0.0) for each in self.seasons]
        if self.has_noise and other.has_noise:
            start[-1] = vector[-1]
        return start

    def law(self, vector: Floats, variance: float = 1.0) -> tuple[Fractional | Cyclic | SeasonalArfima, int]:
        """The law of the series' differences, and how many those are. It leaves out any noise."""
        differences = differences_for(float(vector[0]))
        d = min(max(float(vector[0]) - differences, _NEAREST_TO_A_HALF - 0.5), 0.5 - _NEAREST_TO_A_HALF)
        if self.seasons:
            d, (ar, ma) = min(d, _STRONGEST_WITH_SEASONS), (each.tolist() for each in self.terms(vector))
            return SeasonalArfima(d, self.seasonal_terms(vector), ar, ma, variance, differences), differences
        if not (self.ar or self.ma or self.frequencies):
            return Fractional(d, variance, differences=differences), differences
        poles = list(map(Pole, self.frequencies, self.split(vector)[0].tolist()))
        ar, ma = self.terms(vector)
        at_zero = [Pole(0.0, d)] * (bool(d) or not poles)
        return simplest(Cyclic(at_zero + poles, ar.tolist(), ma.tolist(), variance, differences)), differences


def differences_for(d: float) -> int:
    return min(max(math.floor(d + 0.5), 0), MOST_DIFFERENCES)


@cache
def _bounds(cycles: int, terms: int, seasons: tuple[SeasonalTerm, ...], has_noise: bool) -> Floats:
    rows = [(-STRONGEST, STRONGEST)] * (1 + cycles) + [(-_LARGEST_TERM, _LARGEST_TERM)] * terms
    rows += [_SEASONAL_BOUNDS[each.kind] for each in seasons]
    return np.transpose(rows + [_LOG_NOISES] * has_noise).copy()
