"""Whittle's approximate likelihood, over all frequencies or only the lowest."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from memlaw.numerics.arrays import Floats
from memlaw.numerics.minimise import minimise
from memlaw.series.periodogram import Periodogram
from memlaw.series.shape import HIGHEST_D, STRONGEST, Shape

_PORTMANTEAU_LAGS = 20
_SIGNIFICANCE = 1e-3

# A Gaussian spectrum gives a line this far above log(number of frequencies) once in 20,000 series.
_LINE_MARGIN = 10.0


@dataclass(frozen=True, eq=False)
class SpectralFit:
    """A law beside a periodogram, and what their ratio leaves unexplained."""

    periodogram: Periodogram
    shape: Shape
    vector: Floats
    errors: Floats

    @cached_property
    def _whitening(self) -> Floats:
        return self.periodogram.around(self.shape.frequencies).whitening(self.shape, self.vector)

    @cached_property
    def variance(self) -> float:
        power = self.periodogram.around(self.shape.frequencies).power
        return float(power @ self._whitening) / len(self.periodogram.power)

    @property
    def deviance(self) -> float:
        return self.periodogram.length * math.log(self.variance)

    @property
    def bic(self) -> float:
        """A frequency below π counts twice, because it is estimated at the rate 1/T."""
        free = sum(frequency < math.pi for frequency in self.shape.frequencies)
        return self.deviance + (self.shape.parameters + 2 * free) * math.log(self.periodogram.length)

    @cached_property
    def _correlations(self) -> Floats:
        bins = self.periodogram.around(self.shape.frequencies)
        lags = min(_PORTMANTEAU_LAGS + self.shape.parameters - 1, self.periodogram.length // 4)
        sums = (bins.power * self._whitening) @ np.polynomial.chebyshev.chebvander(np.cos(bins.frequencies), lags)
        return sums[1:] / sums[0]

    @property
    def predictable_share(self) -> float:
        """Roughly by how much the residuals' own first lags would reduce their variance, if that is not chance."""
        length, squares = self.periodogram.length, self._correlations**2
        freedom = max(len(squares) - self.shape.parameters, 1)
        return float(squares.sum()) if special.chdtrc(freedom, length * squares.sum()) < _SIGNIFICANCE else 0.0

    @cached_property
    def _tallest(self) -> tuple[float, float]:
        """The frequency of the ordinate that stands highest above the law, apart from the lowest few, and how high."""
        periodogram = self.periodogram
        starts = periodogram.around(self.shape.frequencies).starts
        heights = np.maximum.reduceat(periodogram.power, starts) * self._whitening / self.variance
        tallest = int(heights[3:].argmax()) + 3
        if (at_pi := periodogram.power_at_pi * self._whitening[-1] / self.variance) > heights[tallest]:
            return math.pi, float(at_pi)
        first, last = np.append(starts, len(periodogram.power))[tallest : tallest + 2]
        return float(periodogram.spacing * (first + 1 + periodogram.power[first:last].argmax())), heights[tallest]

    @property
    def line(self) -> float | None:
        """That frequency, if chance does not explain it. A line inflates the variance that it is measured by."""
        frequency, height = self._tallest
        count = len(self.periodogram.power)
        return frequency if height >= -count * math.expm1(-(math.log(count) + _LINE_MARGIN) / count) else None

    @property
    def line_share(self) -> float:
        """The share of the variance, or of the prediction error's, that lies at that frequency."""
        if self.line is None:
            return 0.0
        return max(self.periodogram.share_at(self.line), self._tallest[1] / len(self.periodogram.power))


def whittle(periodogram: Periodogram, shape: Shape, start: Floats) -> SpectralFit:
    bins = periodogram.around(shape.frequencies)

    def deviance(vector: Floats) -> float:
        return periodogram.length * math.log(bins.power @ bins.whitening(shape, vector))

    best = minimise(deviance, start, *shape.bounds())
    return SpectralFit(periodogram, shape, best.point, best.errors)


def local_whittle(periodogram: Periodogram, bandwidth: int) -> SpectralFit:
    """Robinson's estimator. Its standard error is the finite-sample one, which is larger than 1/(2√m)."""
    power = periodogram.power[:bandwidth]
    logs = np.log(np.arange(1.0, len(power) + 1))
    logs = 2 * (logs - logs.mean())

    def score(d: float) -> float:
        return float(power * logs @ np.exp((d - periodogram.differences) * logs))

    ends = -STRONGEST, HIGHEST_D
    d = ends[0] if score(ends[0]) >= 0 else ends[1] if score(ends[1]) <= 0 else optimize.brentq(score, *ends, xtol=1e-9)
    return SpectralFit(periodogram, Shape(), np.array([d]), np.array([(logs @ logs) ** -0.5]))
