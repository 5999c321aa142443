"""Modes of one sign that follow a kernel with a level relative error over a finite context."""

import math
from typing import NamedTuple

import numpy as np

from memlaw.kernels.modes import FASTEST_RATE, NO_MODES, Modes
from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Floats
from memlaw.numerics.search import zoomed_maximum
from memlaw.outcomes import EPSILON
from memlaw.state.constructions.mass import Mass, SamplesWithMass
from memlaw.state.optimal.designer import slowest_first
from memlaw.state.optimal.fitting import FASTEST_FITTED_RATE, Fit, Fitter
from memlaw.state.optimal.samples import LagSamples, Samples

_LAGS_A_MODE = 12  # sampled lags for each mode, which makes about two ripples
_LEVELLING_ROUNDS = 10  # of reweighting, at least; the error is measured afterwards, level or not
_SPARE_ROUNDS = 120  # divided by the modes and added, since rounds are cheap for few modes
_GROWTH = 1.25  # a fit starts from one with at most this factor fewer modes
_MASS_EMPHASIS = 30.0  # of the mass beside a lag; the weights are then scaled to keep it exactly


class Uniform(NamedTuple):
    kernel: Modes
    relative_error: float


class UniformFits:
    """Each fit starts from the rates of a smaller one, spread over more modes.

    With `between_lags` the lags need not be whole. Every kernel has the law's own mass of the kind `kept`.
    """

    def __init__(self, law: Laplace, context: int, *, between_lags: bool = False, kept: Mass | None = None) -> None:
        self._law, self._context, self._between_lags, self._kept = law, context, between_lags, kept
        # A mode that is gone by lag 2 still shapes the kernel before it, so the fitter then counts in shorter steps.
        self._rate_unit = FASTEST_RATE / FASTEST_FITTED_RATE if between_lags else 1.0
        self._slowest = 1e-6 * min(1 + law.tail_exponent, 1) / (context * self._rate_unit)
        if kept:
            self._mass = kept.of_law(law)
            self._seen_share = min(Mass(False, context).of_law(law) / self._mass, 1)
            self._slowest *= self._seen_share
            self._free = UniformFits(law, context, between_lags=between_lags)
        self._fits: dict[int, Uniform] = {}
        self._unlevelled: dict[int, Fit] = {}

    def _lags(self, count: int) -> Floats:
        scale = 1 / self._law.rate_scales[1]
        early = np.geomspace(1, self._context, 4 * (count + 4))
        # Ripples are evenly spread in the logarithm of the lag, but crowd towards the last one.
        last = self._context + scale - 1
        steps = np.linspace(0, math.acosh(math.sqrt(max(last / scale, 1))), _LAGS_A_MODE * (count + 4))
        late = last / np.cosh(steps) ** 2 + 1 - scale
        if self._between_lags:
            # They crowd towards the first one too, where whole lags leave no room for that.
            half = len(steps) * 2 // 3
            late = np.append(late[:half], scale * np.sinh(steps[:half]) ** 2 + 1)
        return np.unique(np.clip(self._allowed(np.append(early if scale > 2 else [], late)), 1, self._context))

    def _allowed(self, lags: Floats) -> Floats:
        return lags if self._between_lags else np.round(lags)

    def _fitter(self, lags: Floats, emphasis: Floats | float) -> Fitter:
        values = self._law.coefficients(lags)
        samples: Samples = LagSamples(1 + (lags - 1) * self._rate_unit, values, emphasis / np.abs(values))
        if self._kept:
            weight = _MASS_EMPHASIS / abs(self._mass)
            samples = SamplesWithMass(samples, self._kept, self._mass, weight, self._rate_unit)
        return Fitter(samples, self._slowest)

    def least_squares(self, count: int) -> Fit:
        if count not in self._unlevelled:
            fitter = self._fitter(self._lags(count), 1.0)
            fit = fitter.improved(fitter.weighted(self._start(count)), steps=200, progress=1e-2)
            for _ in range(4):
                if (useful := self._useful(fit.modes)).all() or fit.risk < (1e3 * EPSILON) ** 2:
                    break
                fit = fitter.improved(fitter.weighted(self._spread(fit.modes[useful], count)), steps=200, progress=1e-2)
            self._unlevelled[count] = fitter.resumed(fit, progress=1e-2)
        return self._unlevelled[count]

    def _start(self, count: int) -> Modes:
        if self._kept and self._seen_share < 0.5 and count > 1:
            # Most of the mass lies beyond the context, and takes a mode of its own that is far slower than the rest.
            free = self._free.least_squares(count - 1).modes
            return Modes(np.ones(1), free.rates.min(keepdims=True) * self._seen_share / 10) + free
        fewer = max((known for known in self._unlevelled if known < count), default=0)
        if count > _GROWTH * fewer + 1:
            fewer = math.ceil((count - 1) / _GROWTH)
        return self._spread(self.least_squares(fewer).modes if fewer else NO_MODES, count)

    def _useful(self, modes: Modes) -> np.ndarray:
        return modes.weights.real * self._law.amplitude > 0

    def _spread(self, modes: Modes, count: int) -> Modes:
        logs = np.log(np.unique(modes.rates[self._useful(modes)]))
        if len(logs) < 2:
            # A mode serves the lags around α/rate.
            reach, steepest = 1 + self._law.tail_exponent, max(1 + self._law.powers[-1][1], 1)
            logs = np.log([reach / (self._context + 1 / self._law.rate_scales[0]), steepest * self._law.rate_scales[1]])
            logs -= math.log(self._rate_unit)
            return Modes(np.ones(count), np.exp(np.interp((np.arange(count) + 0.5) / count, [0, 1], logs)))
        return Modes(np.ones(count), np.exp(np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(logs)), logs)))

    def __getitem__(self, count: int) -> Uniform:
        if count not in self._fits:
            self._fits[count] = self._levelled(count)
        return self._fits[count]

    def _levelled(self, count: int) -> Uniform:
        """Least squares, reweighted until the ripples of the error are level."""
        lags, fit = self._lags(count), self.least_squares(count)
        emphasis, best = np.ones(len(lags)), Uniform(NO_MODES, 1.0)
        for _ in range(_LEVELLING_ROUNDS + _SPARE_ROUNDS // count):
            residuals = fit.residuals[: len(lags)]
            errors = np.abs(residuals / emphasis)
            if errors.max() < best.relative_error and (fit.modes.weights.real * self._law.amplitude >= 0).all():
                best = Uniform(fit.modes, float(errors.max()))
            # At the first lags a ripple is a single point, so ripples are told apart by their signs.
            starts = np.flatnonzero(np.diff(residuals > 0, prepend=residuals[0] <= 0))
            ripples = np.repeat(np.maximum.reduceat(errors, starts), np.diff(starts, append=len(lags)))
            if ripples.min() > 0.98 * ripples.max() or ripples.max() < 100 * EPSILON:
                break
            emphasis *= np.sqrt(np.maximum(ripples / ripples.max(), 0.01))
            fitter = self._fitter(lags, emphasis)
            fit = fitter.improved(fitter.weighted(fit.modes), steps=4 + _SPARE_ROUNDS * 2 // count)
        kernel = slowest_first(best.kernel[best.kernel.weights != 0])
        kernel = Modes(kernel.weights, kernel.rates * self._rate_unit)
        if self._kept and len(kernel):
            kernel = kernel.times(self._mass / self._kept.of_modes(kernel))
        return Uniform(kernel, self._largest_error(kernel, self._lags(4 * count + 16)))

    def _largest_error(self, kernel: Modes, lags: Floats) -> float:
        """Over every lag that counts. It is rounded up for the error of this evaluation."""

        def errors(places: Floats) -> Floats:
            lags = self._allowed(places)
            return np.abs(
                np.exp(-np.outer(lags - 1, kernel.rates)) @ kernel.weights.real / self._law.coefficients(lags) - 1
            )

        return zoomed_maximum(errors, lags, errors(lags)) + 16 * EPSILON
