"""Modes fitted to a long finite kernel on white input, by Newton's method on the decays alone."""

import cmath
import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal import all_pass
from memlaw.state.optimal.fitting import FASTEST_FITTED_RATE
from memlaw.state.optimal.moves import reshaped
from memlaw.state.optimal.weighted_hankel import ProjectedHankel

_LONGEST_STEP = 0.8  # about a factor of 4 in a rate
_MOST_TRIALS = 10  # if none of so many ever more damped steps gains, the fit has converged
_SPARE = 4  # a larger truncation has at least so many more states, and serves so many orders
_SLOWEST_RATE = 1e-12  # of a start, which keeps its decays inside the circle


class FilterFit:
    """The best weights for these decays, in which a conjugate follows each complex one."""

    def __init__(self, values: Floats, decays: Complexes) -> None:
        self.decays, self.errors, self.strengths = decays, np.empty(len(values)), np.empty_like(decays)
        self.risk: float = all_pass.filtered(values, decays, self.errors, self.strengths)

    def __lt__(self, other: "FilterFit") -> bool:
        return self.risk < other.risk

    def losses(self) -> Floats:
        """Roughly by how much the risk rises for each state that is dropped."""
        return np.abs(self.strengths) ** 2 * (1 - np.abs(self.decays) ** 2)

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
        self._ladders: dict[tuple[ProjectedHankel, int], list[FilterFit]] = {}

    def fitted(self, hankel: ProjectedHankel, states: int) -> FilterFit:
        """From the truncation, or from a larger one without its weakest modes, whichever is closer.

        The Hankel matrix undervalues a mode that lasts long, against one that is brief.
        """
        order = _SPARE * (math.ceil(states / _SPARE) + 1)
        if (hankel, order) not in self._ladders:
            self._ladders[hankel, order] = [self.weighted(hankel.truncated(order))]
        ladder = self._ladders[hankel, order]
        while len(ladder[-1].decays) > states:
            ladder.append(self._pruned(ladder[-1]))
        pruned = next(fit for fit in ladder if len(fit.decays) <= states)
        return reshaped(self, self.improved(min(self.weighted(hankel.truncated(states)), pruned)))

    def weighted(self, modes: Modes) -> FilterFit:
        decays: list[complex] = []
        for rate, frequency in zip(modes.rates.tolist(), modes.frequencies.tolist(), strict=True):
            decay = cmath.rect(math.exp(-min(max(rate, _SLOWEST_RATE), FASTEST_FITTED_RATE)), frequency)
            decays += [decay, decay.conjugate()] if frequency % math.pi else [decay.real]
        return FilterFit(self._values, np.array(decays, dtype=complex))

    def _pruned(self, fit: FilterFit) -> FilterFit:
        """Without its weakest mode."""
        weakest = fit.decays[fit.losses().argmin()]
        return FilterFit(self._values, fit.decays[(fit.decays != weakest) & (fit.decays != weakest.conjugate())])

    def improved(self, fit: FilterFit, *, steps: int = 60, progress: float = 5e-4) -> FilterFit:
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
