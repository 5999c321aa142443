"""Modes of one sign that follow a kernel with a level relative error over a finite context."""

import math
from typing import NamedTuple

import numpy as np

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Floats
from memlaw.numerics.search import zoomed_maximum
from memlaw.outcomes import EPSILON
from memlaw.state.optimal.designer import slowest_first
from memlaw.state.optimal.fitting import Fit, Fitter
from memlaw.state.optimal.samples import LagSamples

_LAGS_A_MODE = 12  # sampled lags for each mode, which makes about two ripples
_LEVELLING_ROUNDS = 10  # of reweighting, at least; the error is measured afterwards, level or not
_SPARE_ROUNDS = 120  # divided by the modes and added, since rounds are cheap for few modes
_GROWTH = 1.25  # a fit starts from one with at most this factor fewer modes


class Uniform(NamedTuple):
    kernel: Modes
    relative_error: float


class UniformFits:
    """Each fit starts from the rates of a smaller one, spread over more modes."""

    def __init__(self, law: Laplace, context: int) -> None:
        self._law, self._context = law, context
        self._fits: dict[int, Uniform] = {}
        self._unlevelled: dict[int, Fit] = {}

    def _lags(self, count: int) -> Floats:
        scale = 1 / self._law.rate_scales[1]
        early = np.geomspace(1, self._context, 4 * (count + 4))
        # Ripples are evenly spread in the logarithm of the lag, but crowd towards the last one.
        last = self._context + scale - 1
        steps = np.linspace(0, math.acosh(math.sqrt(max(last / scale, 1))), _LAGS_A_MODE * (count + 4))
        late = last / np.cosh(steps) ** 2 + 1 - scale
        return np.unique(np.clip(np.round(np.append(early if scale > 2 else [], late)), 1, self._context))

    def _fitter(self, lags: Floats, emphasis: Floats | float) -> Fitter:
        values = self._law.coefficients(lags)
        return Fitter(LagSamples(lags, values, emphasis / np.abs(values)), slowest=1e-6 / self._context)

    def least_squares(self, count: int) -> Fit:
        if count not in self._unlevelled:
            fitter = self._fitter(self._lags(count), 1.0)
            fewer = max((known for known in self._unlevelled if known < count), default=0)
            if count > _GROWTH * fewer + 1:
                fewer = math.ceil((count - 1) / _GROWTH)
            start = self._spread(self.least_squares(fewer).modes if fewer else NO_MODES, count)
            fit = fitter.improved(fitter.weighted(start), steps=200, progress=1e-2)
            for _ in range(4):
                if (useful := self._useful(fit.modes)).all() or fit.risk < (1e3 * EPSILON) ** 2:
                    break
                fit = fitter.improved(fitter.weighted(self._spread(fit.modes[useful], count)), steps=200, progress=1e-2)
            self._unlevelled[count] = fitter.resumed(fit, progress=1e-2)
        return self._unlevelled[count]

    def _useful(self, modes: Modes) -> np.ndarray:
        return modes.weights.real * self._law.amplitude > 0

    def _spread(self, modes: Modes, count: int) -> Modes:
        logs = np.log(np.unique(modes.rates[self._useful(modes)]))
        if len(logs) < 2:
            # A mode serves the lags around α/rate.
            reach = 1 + self._law.tail_exponent
            logs = np.log([reach / (self._context + 1 / self._law.rate_scales[0]), reach * self._law.rate_scales[1]])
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
            errors = np.abs(fit.residuals / emphasis)
            if errors.max() < best.relative_error and (fit.modes.weights.real * self._law.amplitude >= 0).all():
                best = Uniform(fit.modes, float(errors.max()))
            # At the first lags a ripple is a single point, so ripples are told apart by their signs.
            starts = np.flatnonzero(np.diff(fit.residuals > 0, prepend=fit.residuals[0] <= 0))
            ripples = np.repeat(np.maximum.reduceat(errors, starts), np.diff(starts, append=len(lags)))
            if ripples.min() > 0.98 * ripples.max() or ripples.max() < 100 * EPSILON:
                break
            emphasis *= np.sqrt(np.maximum(ripples / ripples.max(), 0.01))
            fitter = self._fitter(lags, emphasis)
            fit = fitter.improved(fitter.weighted(fit.modes), steps=4 + _SPARE_ROUNDS * 2 // count)
        kernel = slowest_first(best.kernel[best.kernel.weights != 0])
        return Uniform(kernel, self._largest_error(kernel, self._lags(4 * count + 16)))

    def _largest_error(self, kernel: Modes, lags: Floats) -> float:
        """Over every whole lag. It is rounded up for the error of this evaluation."""

        def errors(places: Floats) -> Floats:
            whole = np.round(places)
            return np.abs(
                np.exp(-np.outer(whole - 1, kernel.rates)) @ kernel.weights.real / self._law.coefficients(whole) - 1
            )

        return zoomed_maximum(errors, lags, errors(lags)) + 16 * EPSILON
