"""The best recurrence that starts from rest at the beginning of a window.

Its kernel is cut at the context. That takes it out of the class of `state_bounds`, which it can therefore beat.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from memlaw.context.forecast import WindowForecast
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.numerics.arrays import Complexes
from memlaw.numerics.sums import power_sums
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.fitting import Fit, Fitter
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.moves import exchanged, reshaped, resized, with_other_pairs, without
from memlaw.state.optimal.samples import PenalisedSamples, Samples

_SINGLE_ROUNDING = 2.0**-23
_NEGLIGIBLE_SHARE = 1e-3  # of the gap: more states could then gain no more than this
_MOST_GROWN = 8  # modes, up to which a kernel is also grown from the one with a mode fewer


class Found(NamedTuple):
    kernel: Modes
    distance: float


class WindowSamples(Samples):
    """A cut kernel's distance, exactly, by the Gauss rule of the input's spectrum in cos(frequency).

    The squared size of a transfer function with L lags is a polynomial of degree L − 1 in that, so L/2 nodes suffice.
    Geronimus' relations give the rule's Jacobi matrix from the partial autocorrelations.
    """

    def __init__(self, forecast: WindowForecast) -> None:
        self._context, count = forecast.context, (forecast.context + 1) // 2
        partials = np.concatenate([[0, -1], forecast.process.reflections(2 * count).partials])
        even, odd = partials[::2], partials[1::2]
        diagonal = (1 - odd[:-1]) * even[1:] - (1 + odd[:-1]) * even[:-1]
        beside = np.sqrt((1 - odd[:-2]) * (1 - even[1:-1] ** 2) * (1 + odd[1:-1]))
        nodes, vectors = linalg.eigh_tridiagonal(diagonal, beside)
        angles, self._root_weights = np.arccos(np.clip(nodes / 2, -1, 1)), np.abs(vectors[0])
        self._z, self._last_z = np.exp(1j * angles), np.exp(1j * angles * self._context)
        weighted = self._root_weights * power_sums(forecast.weights, 1j * angles)
        self.target = np.append(weighted.real, weighted.imag)

    def _sums(self, exponents: Complexes) -> Complexes:
        """Σ u^j and Σ j·u^j over j < L, for u = x·z, with one row for each decay x."""
        inverse = 1 / (1 - np.exp(exponents)[:, None] * self._z)
        last = np.exp(exponents * self._context)[:, None] * self._last_z
        values = (1 - last) * inverse
        return np.array([values, (values - 1 - (self._context - 1) * last) * inverse]) * self._root_weights

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        own, pairs = self._sums(1j * modes.frequencies - modes.rates), modes.paired
        rows = np.concatenate([own.real, own.imag], axis=2)
        if pairs.any():
            own, mirrored = own[:, pairs], self._sums(-1j * modes.frequencies[pairs] - modes.rates[pairs]).conj()
            rows = rows + 0j
            rows[:, pairs] = np.concatenate([0.5 * (own + mirrored), 0.5j * (mirrored - own)], axis=2)
        return rows[0].T, rows[1].T


class WindowDesigner:
    """Weights pay for what rounding them to single precision could cost, so that a trained model can hold them."""

    def __init__(self, forecast: WindowForecast) -> None:
        self.forecast = forecast
        # The best kernel with so many real states, and with so many modes that are all complex.
        self.with_states = self._doubling(self._states, MOST_MODES)
        self.with_pairs = self._doubling(self._pairs, MOST_MODES // 2)

    @cached_property
    def samples(self) -> WindowSamples:
        return WindowSamples(self.forecast)

    @cached_property
    def _on_white_noise(self) -> GeneralDesigner:
        return GeneralDesigner(self.forecast.on_white_noise, self.forecast.context)

    def scored(self, kernel: Modes) -> Found:
        return Found(kernel, self.forecast.distance(kernel.coefficients(self.forecast.context)))

    def lower(self, states: int) -> float:
        """No linear recurrence with so many real states is nearer."""
        forecast = self.forecast
        if states > MOST_MODES or 2 * states >= forecast.context or self._is_enough(self.with_states(states)):
            return 0.0
        return forecast.white_share * forecast.on_white_noise.variance * self._on_white_noise.lower(states)

    def _is_enough(self, found: Found) -> bool:
        forecast = self.forecast
        gap = forecast.excess_risk(0) / forecast.scale if forecast.law.has_finite_energy else 0
        return found.distance <= max(_NEGLIGIBLE_SHARE * gap, _SINGLE_ROUNDING**2 * forecast.variance)

    def _doubling(self, search: Callable[[int], Found], most: int) -> Callable[[int], Found]:
        """Large searches are slow, so they run only where the power of two below leaves something to gain."""

        @cache
        def best(count: int) -> Found:
            if count > most:
                return best(most)
            if count == 0:
                return self.scored(NO_MODES)
            smaller = best(2 ** (count - 1).bit_length() // 2)
            return smaller if self._is_enough(smaller) else min(search(count), smaller, key=lambda each: each.distance)

        return best

    def _fitter(self, most: int) -> Fitter:
        context = self.forecast.context
        samples = PenalisedSamples(self.samples, most, _SINGLE_ROUNDING * context)
        return Fitter(samples, 1e-6 / context, resolution=0.3 / context)

    def _states(self, states: int) -> Found:
        fitter = self._fitter(states)
        start = resized(fitter, fitter.weighted(self._on_white_noise.attempt(states).kernel), states)
        fit = exchanged(fitter, reshaped(fitter, fitter.improved(start, progress=1e-3)), 1)
        return self.scored(fitter.improved(fit, progress=1e-3).modes)

    def _pairs(self, count: int) -> Found:
        """A complex mode stands in for a real one at a small frequency."""
        fitter = self._fitter(2 * count)

        def as_pairs(modes: Modes) -> Fit:
            least = np.minimum(0.3 * (modes.rates + fitter.resolution), 1.0)
            angles = np.where(modes.paired, modes.frequencies, np.abs(modes.frequencies - least))
            fit = fitter.weighted(replace(modes, frequencies=angles))
            while len(fit.modes) > count:
                fit = fitter.improved(without(fitter, fit, int(fit.losses().argmin())), steps=3)
            while len(fit.modes) < count:
                fit = fitter.improved(min(with_other_pairs(fitter, fit)), steps=3)
            return fit

        starts = [as_pairs(self.with_states(states).kernel) for states in (2 * count, count)]
        if count <= _MOST_GROWN:
            starts += with_other_pairs(fitter, fitter.weighted(self.with_pairs(count - 1).kernel))
        hopeful = min(fitter.improved(start, steps=10, progress=1e-3) for start in starts)
        return self.scored(fitter.improved(hopeful, progress=1e-3).modes)
