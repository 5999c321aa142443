"""Modes fitted to a long finite kernel on white input, by Newton's method on the decays alone."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal import all_pass
from memlaw.state.optimal.fitting import FASTEST_FITTED_RATE

_LONGEST_STEP = 0.8  # about a factor of 4 in a rate
_MOST_TRIALS = 10  # if none of so many ever more damped steps gains, the fit has converged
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

    def weighted(self, modes: Modes) -> FilterFit:
        counts = 1 + modes.paired
        decays = np.repeat(
            np.exp(1j * modes.frequencies - np.clip(modes.rates, _SLOWEST_RATE, FASTEST_FITTED_RATE)), counts
        )
        decays.imag *= np.repeat(modes.paired, counts)
        decays.imag[np.cumsum(counts) - 1] *= -1
        return FilterFit(self._values, decays)

    def improved(self, fit: FilterFit, *, steps: int = 60, progress: float = 1e-4) -> FilterFit:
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
