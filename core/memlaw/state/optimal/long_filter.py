"""Modes fitted to a long finite kernel on white input, by Newton's method on the decays alone."""

import cmath
import math
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.linalg import lapack

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal import all_pass
from memlaw.state.optimal.fitting import FASTEST_FITTED_RATE
from memlaw.state.optimal.moves import reshaped

_LONGEST_STEP = 0.8  # about a factor of 4 in a rate
_MOST_TRIALS = 10  # if none of so many ever more damped steps gains, the fit has converged
_CLOSE = 1.1  # a second start is tried if it has less than so many times the risk of the first fit
_PROBING_STEPS = 3
_MOST_TRADES = 4
_PROMISING = 0.7  # a trade is tried where the new pair gains at least this share of what the old one did
_SLOWEST_RATE = 1e-12  # of a start, which keeps its decays inside the circle


class FilterFit:
    """The best weights for these decays, in which a conjugate follows each complex one."""

    def __init__(self, values: Floats, decays: Complexes) -> None:
        self.decays, self.errors, self.strengths = decays, np.empty(len(values)), np.empty_like(decays)
        self.risk: float = all_pass.filtered(values, decays, self.errors, self.strengths)

    def __lt__(self, other: "FilterFit") -> bool:
        return self.risk < other.risk

    @cached_property
    def modes(self) -> Modes:
        upper = self.decays.imag >= 0
        decays = self.decays[upper]
        differences = decays[:, None] - self.decays
        differences[differences == 0] = 1
        slopes = np.prod(differences / (1 - decays[:, None] * self.decays), axis=1)
        weights = (1 + (decays.imag > 0)) * self.strengths[upper] / slopes
        rates = -np.log(np.maximum(np.abs(decays), math.exp(-FASTEST_FITTED_RATE)))
        return Modes.from_complex(weights, rates, np.abs(np.angle(decays)))


class FilterFitter:
    """Each step costs a few operations for each lag and state, where a least-squares fit costs the states squared."""

    def __init__(self, values: Floats) -> None:
        self._values = values

    def fitted(self, starts: list[Modes]) -> FilterFit:
        """A truncation can keep the wrong resonances, so the weakest is traded for the best one that is missing."""
        fit = reshaped(self, self.improved(self.weighted(starts[0])))
        for other in map(self.weighted, starts[1:]):
            if other.risk < _CLOSE * fit.risk:
                fit = self._challenged(fit, other)
        for _ in range(_MOST_TRADES):
            if (traded := self._traded(fit)) is None or (winner := self._challenged(fit, traded)) is fit:
                break
            fit = winner
        return fit

    def _challenged(self, fit: FilterFit, start: FilterFit) -> FilterFit:
        """Another start is followed to its end only if a few steps put it ahead."""
        trial = self.improved(start, steps=_PROBING_STEPS)
        return self.improved(trial) if trial.risk < fit.risk else fit

    def _traded(self, fit: FilterFit) -> FilterFit | None:
        decays = fit.decays
        # Roughly by how much the risk rises for each state that is dropped.
        losses = np.abs(fit.strengths) ** 2 * (1 - np.abs(decays) ** 2)
        pairs, reals = np.flatnonzero(decays.imag)[::2], np.flatnonzero(decays.imag == 0)
        choices = [pairs[losses[pairs].argmin()] + np.arange(2)] if len(pairs) else []
        choices += [reals[np.argsort(losses[reals])[:2]]] if len(reals) > 1 else []
        if not choices:
            return None
        weakest = min(choices, key=lambda each: losses[each].sum())
        if losses[weakest].sum() * _PROMISING > fit.risk:
            return None
        gain, decay = _strongest_pair(fit.errors)
        if gain < _PROMISING * losses[weakest].sum():
            return None
        return FilterFit(self._values, np.append(np.delete(decays, weakest), [decay, decay.conjugate()]))

    def weighted(self, modes: Modes) -> FilterFit:
        decays: list[complex] = []
        for rate, frequency in zip(modes.rates.tolist(), modes.frequencies.tolist(), strict=True):
            decay = cmath.rect(math.exp(-min(max(rate, _SLOWEST_RATE), FASTEST_FITTED_RATE)), frequency)
            decays += [decay, decay.conjugate()] if frequency % math.pi else [decay.real]
        return FilterFit(self._values, np.array(decays, dtype=complex))

    def improved(self, fit: FilterFit, *, steps: int = 60, progress: float = 1e-3) -> FilterFit:
        """Stops once a step promises, or twice in a row gains, less than the share `progress`."""
        count, damping, stalled = len(fit.decays), 1e-2, 0
        matrices, pulls, identity = np.empty((2, count, count)), np.empty(count), np.eye(count)
        for _ in range(steps if count else 0):
            all_pass.derivatives(fit.errors, fit.decays, fit.strengths, matrices, pulls)
            for _ in range(_MOST_TRIALS):
                shift = damping * fit.risk * identity
                _, step, failed = lapack.dposv(matrices[0] + shift, pulls)
                if failed:
                    _, step, failed = lapack.dposv(matrices[1] + shift, pulls)
                elif step @ pulls < progress * fit.risk:
                    return fit
                if not failed:
                    trial = FilterFit(self._values, all_pass.moved(fit.decays, step, _LONGEST_STEP))
                    if trial.risk < fit.risk:
                        break
                damping = max(8 * damping, 1e-3)
            else:
                break
            stalled = stalled + 1 if trial.risk > (1 - progress) * fit.risk else 0
            fit, damping = trial, max(damping / 5, 1e-9)
            if stalled == 2:
                break
        return fit


def _strongest_pair(errors: Floats) -> tuple[float, complex]:
    """A pair at x lowers the risk by about 2·(1 − |x|²)·|U(x)|². Each FFT gives that for one rate."""
    best, length = (0.0, 0j), fft.next_fast_len(len(errors), real=True)
    while length >= 16:
        rate, kept = 3 / length, errors[:length]
        sizes = np.abs(fft.rfft(kept * np.exp(-rate * np.arange(len(kept))), length)[1:-1])
        place = int(sizes.argmax())
        if (gain := -2 * math.expm1(-2 * rate) * float(sizes[place]) ** 2) > best[0]:
            best = gain, cmath.rect(math.exp(-rate), 2 * math.pi * (place + 1) / length)
        length = fft.next_fast_len(length // 4, real=True)
    return best
