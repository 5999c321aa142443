"""Whittle's approximate likelihood, over all frequencies or only the lowest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, special

from memlaw.laws.law import MOST_DIFFERENCES
from memlaw.numerics.arrays import Floats
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.observations import Observations
from memlaw.series.shape import HIGHEST_D, STRONGEST, Shape

_PORTMANTEAU_LAGS = 20
_SIGNIFICANCE = 1e-3

# A Gaussian spectrum gives a line this far above log(number of frequencies) once in 20,000 series.
LINE_MARGIN = 10.0

# A plain periodogram is blind to d above 1, and its estimates lose their normal errors from ¾. The local method's
# limit is higher, since its published estimates are of the levels up to there.
_HIGHEST_FOR_WHITTLE = 0.6
_HIGHEST_FOR_LOCAL_WHITTLE = 0.9

# The log of the factor by which a root at 0.8 changes the power at frequency 0.
_CANCELLING = -2 * math.log(0.2)
_LOWEST_UNCANCELLED_D = -0.2

_HIGHEST_STAND_IN_ORDER = 4
# Of what estimating one parameter costs.
_STAND_IN_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class SpectralFit:
    """A law beside a periodogram. `deviance` is −2·log-likelihood up to a constant, and `hessian` its curvature."""

    periodogram: Periodogram
    shape: Shape
    vector: Floats
    deviance: float
    hessian: Floats
    converged: bool = True

    @property
    def d(self) -> float:
        return float(self.vector[0])

    @property
    def has_profile(self) -> bool:
        """The two published estimators give a d and its error, and no deviance to follow away from it."""
        return not math.isnan(self.deviance)

    @cached_property
    def errors(self) -> Floats:
        """The standard errors for Gaussian innovations. That of a fixed d is the one that it would have if free."""
        return np.sqrt(2 * np.abs(np.diag(np.linalg.inv(self.hessian + 1e-2 * np.eye(len(self.vector))))))

    @cached_property
    def penalty(self) -> float:
        """A frequency below π counts twice, because it is estimated at the rate 1/T."""
        count = self.shape.parameters + 2 * self.shape.free_frequencies
        return count * math.log(self.periodogram.length) + self.price_of_cancelling

    @cached_property
    def price_of_cancelling(self) -> float:
        """For short-range terms that undo a unit of d or add one, and so imitate a law whose d differs by 1.

        BIC counts too little for that. This charges up to one more parameter, as the terms go beyond `_CANCELLING`.
        """
        shape, is_low = self.shape, self.d < _LOWEST_UNCANCELLED_D
        if not (shape.ar if is_low else shape.ma or shape.has_noise):
            return 0.0
        if is_low or self.d >= 0.5:
            bins, logs = self.periodogram.around(shape.frequencies), np.log(self.spectrum)
            at_zero = logs[0] + self.d * bins.chords[0, 0] - logs @ bins.counts / self.periodogram.count
            cancelled = float(at_zero if is_low else -at_zero)
        else:
            # θ(1) is the product of 1 − each partial. Beneath a slower AR root it leaves no dip, and imitates nothing.
            has_dip = self.spectrum[0] < self.spectrum[1]
            cancelled = -2 * float(np.log1p(-np.tanh(shape.split(self.vector)[2])).sum()) if has_dip else 0.0
        return min(2 * max(cancelled - _CANCELLING, 0.0), math.log(self.periodogram.length))

    @cached_property
    def bic(self) -> float:
        return self.deviance / self.periodogram.inflation + self.penalty

    def refitted(self, shape: Shape) -> "SpectralFit":
        return whittle(self.periodogram, shape, shape.start_from(self.shape, self.vector))

    @cached_property
    def spectrum(self) -> Floats:
        return self.periodogram.around(self.shape.frequencies).spectrum(self.shape, self.vector)

    @cached_property
    def variance(self) -> float:
        power = self.periodogram.around(self.shape.frequencies).power
        return float(np.sum(power / self.spectrum)) / self.periodogram.count

    @cached_property
    def without_noise(self) -> "SpectralFit":
        """Added noise is no factor of a spectrum, but a few ARMA terms at the same d match it closely."""
        if not self.shape.has_noise:
            return self
        periodogram = self.periodogram
        widths = periodogram.around(self.shape.frequencies).widths.astype(int)
        ideal = whittle(replace(periodogram, power=self.spectrum.repeat(widths), kept=None), self.shape, self.vector)
        fit = ideal
        for order in range(1, _HIGHEST_STAND_IN_ORDER + 1):
            fit = fit.refitted(Shape(order - 1, order, self.shape.frequencies, self.d))
            fit = fit.refitted(replace(fit.shape, ar=order))
            if fit.deviance < ideal.deviance + _STAND_IN_SHARE:
                break
        return replace(fit, periodogram=periodogram, deviance=self.deviance)

    @cached_property
    def predictable_share(self) -> float:
        """Roughly by how much the residuals' own first lags would reduce their variance, if that is not chance."""
        bins, length = self.periodogram.around(self.shape.frequencies), self.periodogram.length
        lags = min(_PORTMANTEAU_LAGS + self.shape.parameters - 1, length // 4)
        whitened = bins.power / self.spectrum + (bins.widths - bins.counts) * self.variance
        sums = np.cos(np.outer(np.arange(lags + 1), bins.frequencies)) @ whitened
        share, freedom = float(np.sum((sums[1:] / sums[0]) ** 2)), max(lags - self.shape.parameters, 1)
        return share if special.chdtrc(freedom, length * share / self.periodogram.inflation) < _SIGNIFICANCE else 0.0

    @cached_property
    def _tallest(self) -> tuple[float, float]:
        """The frequency of the ordinate that stands highest above the law, apart from the lowest few, and how high."""
        periodogram, bins = self.periodogram, self.periodogram.around(self.shape.frequencies)
        gains = bins.undone / (self.spectrum * self.variance)
        heights = np.maximum.reduceat(periodogram.power, bins.starts) * gains
        tallest = int(heights[3:].argmax()) + 3
        if (at_pi := periodogram.power_at_pi * gains[-1]) > heights[tallest]:
            return math.pi, float(at_pi)
        first, last = np.append(bins.starts, len(periodogram.power))[tallest : tallest + 2]
        return float(periodogram.spacing * (first + 1 + periodogram.power[first:last].argmax())), heights[tallest]

    @property
    def line(self) -> float | None:
        """That frequency, if chance does not explain it. A line inflates the variance that it is measured by."""
        frequency, height = self._tallest
        count = len(self.periodogram.power)
        return frequency if height >= -count * math.expm1(-(math.log(count) + LINE_MARGIN) / count) else None

    @property
    def line_share(self) -> float:
        """The share of the variance, or of the prediction error's, that lies at that frequency."""
        if self.line is None:
            return 0.0
        return max(self.periodogram.share_at(self.line), self._tallest[1] / len(self.periodogram.power))


def whittle(periodogram: Periodogram, shape: Shape, start: Floats) -> SpectralFit:
    """The peak of the likelihood that lies uphill of `start`."""
    # Imported here because loading numba takes longer than most answers.
    from memlaw.series.likelihoods.scoring import score

    bins = periodogram.around(shape.frequencies)
    found = score(start, *shape.bounds(), shape.ar, shape.ma, *bins.tables(shape), bins.power, bins.counts)
    return SpectralFit(periodogram, shape, *found)


def plain_whittle(observations: Observations, *, ignores_lines: bool = False) -> SpectralFit:
    """Whittle's estimator for fractional noise in its published form, which takes Σ log f as 0."""

    def fit(periodogram: Periodogram) -> SpectralFit:
        bins = periodogram.around(())
        return _power_law(periodogram, bins.power, bins.chords[0], bins.counts)

    return _on_fewest_differences(observations, fit, _HIGHEST_FOR_WHITTLE, ignores_lines)


def local_whittle(observations: Observations, bandwidth: int) -> SpectralFit:
    """Robinson's estimator. Its standard error is the finite-sample one, which is larger than 1/(2√m)."""

    def fit(periodogram: Periodogram) -> SpectralFit:
        power = periodogram.power[:bandwidth]
        logs = np.log(np.arange(1.0, len(power) + 1))
        logs = 2 * (logs - logs.mean())
        return _power_law(periodogram, power * np.exp(-periodogram.differences * logs), logs, np.ones(len(logs)))

    return _on_fewest_differences(observations, fit, _HIGHEST_FOR_LOCAL_WHITTLE, ignores_lines=False)


def _power_law(periodogram: Periodogram, power: Floats, logs: Floats, counts: Floats) -> SpectralFit:
    """The d that minimises Σ power·exp(d·logs)."""

    def slope(d: float) -> float:
        return float(power * logs @ np.exp(d * logs))

    ends = -STRONGEST, HIGHEST_D
    d = ends[0] if slope(ends[0]) >= 0 else ends[1] if slope(ends[1]) <= 0 else optimize.brentq(slope, *ends, xtol=1e-9)
    return SpectralFit(periodogram, Shape(), np.array([d]), math.nan, np.array([[2 * counts @ logs**2]]))


def _on_fewest_differences(
    observations: Observations, fit: Callable[[Periodogram], SpectralFit], highest: float, ignores_lines: bool
) -> SpectralFit:
    found = fit(observations.periodogram(0))
    for differences in range(1, MOST_DIFFERENCES + 1):
        if found.d - differences + 1 < highest:
            break
        # A d that falls far in the differences came from a line. They hide it, and a law without one must follow it.
        if (lower := fit(observations.periodogram(differences))).d < differences - 0.75 and not ignores_lines:
            break
        found = lower
    return found
