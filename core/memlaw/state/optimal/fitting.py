"""Modes fitted to samples by variable projection: weights by least squares, decays by Levenberg–Marquardt steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Floats
from memlaw.state.optimal.samples import Samples

# The best weights for these columns and this target, and an orthonormal basis of the directions that they can move in.
Solver = Callable[[Floats, Floats], tuple[Floats, Floats]]

FASTEST_FITTED_RATE = 40.0  # such a mode is below rounding from its second lag on

_LONGEST_STEP = 1.5  # in any log-rate
_MOST_TRIALS = 8  # if none of so many ever more damped steps gains, the fit has converged
_STALLED = 3  # as it has after this many steps in a row that gain little


def least_squares(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Columns that add nothing to the others get no weight."""
    norms = np.maximum(linalg.norm(columns, axis=0, check_finite=False), 1e-300)
    basis, triangle, order = linalg.qr(columns / norms, mode="economic", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 1e-13)
    weights = np.zeros(len(norms))
    basis = basis[:, :rank]
    weights[order[:rank]] = linalg.solve_triangular(triangle[:rank, :rank], basis.T @ target, check_finite=False)
    return weights / norms, basis


class Fit:
    """The best weights for the decays of `start`. It has `converged` once steps on the decays have stopped gaining."""

    converged = False

    def __init__(self, samples: Samples, start: Modes, solve: Solver = least_squares) -> None:
        values, self._slopes = samples.basis(start)
        columns = np.hstack([values.real, -values[:, start.paired].imag])
        solution, self._free = solve(columns, samples.target)
        weights = solution[: len(start)] + 0j
        weights[start.paired] += 1j * solution[len(start) :]
        self.modes = Modes.from_complex(weights, start.rates, start.frequencies)
        self.residuals: Floats = samples.target - columns @ solution
        self.risk = float(self.residuals @ self.residuals)

    def __lt__(self, other: "Fit") -> bool:
        return self.risk < other.risk

    def unexplained(self, columns: Floats) -> Floats:
        """The part of each column that a change of the weights cannot produce."""
        return columns - self._free @ (self._free.T @ columns)

    def jacobian(self) -> Floats:
        """Kaufman's, in the log-rates and then in each pair's frequency, measured in its rate."""
        moves = self._slopes * (self.modes.weights * self.modes.rates)
        return self.unexplained(np.hstack([-moves.real, -moves[:, self.modes.paired].imag]))


@dataclass(frozen=True)
class Fitter:
    """Rates stay at or above `slowest`."""

    samples: Samples
    slowest: float = 1e-60
    solve: Solver = least_squares

    def weighted(self, modes: Modes) -> Fit:
        rates = np.clip(modes.rates, self.slowest, max(FASTEST_FITTED_RATE, self.slowest))
        return Fit(self.samples, Modes(modes.weights, rates, modes.frequencies), self.solve)

    def improved(self, fit: Fit, *, steps: int = 60, progress: float = 1e-4) -> Fit:
        """Stops once several steps in a row gain less than the share `progress`, or unconverged after `steps`."""
        damping, stalled = 1e-3, 0
        for _ in range(steps):
            if not (fit.risk > 0 and len(fit.modes)) or stalled == _STALLED:
                break
            jacobian = fit.jacobian()
            held = np.flatnonzero(
                (fit.modes.rates <= self.slowest) & (fit.residuals @ jacobian[:, : len(fit.modes)] < 0)
            )
            jacobian[:, held] = 0
            triangle = linalg.qr(np.column_stack([jacobian, fit.residuals]), mode="raw", check_finite=False)[1]
            left, sizes, right = linalg.svd(triangle[:, :-1], full_matrices=False, lapack_driver="gesvd")
            pulls = sizes * (triangle[:, -1] @ left)
            for _ in range(_MOST_TRIALS):
                step = pulls / (sizes**2 + damping * fit.risk) @ right
                step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
                if (trial := self.weighted(_moved(fit.modes, step))).risk < fit.risk:
                    break
                damping = max(8 * damping, 1e-3)
            else:
                break
            stalled = stalled + 1 if trial.risk > (1 - progress) * fit.risk else 0
            fit, damping = trial, max(damping / 5, 1e-9)
        else:
            return fit
        fit.converged = True
        return fit

    def resumed(self, fit: Fit, *, progress: float = 1e-4) -> Fit:
        """A second run for a fit that ran out of steps. Callers score what they return, so it need not converge."""
        return fit if fit.converged else self.improved(fit, progress=progress)


def _moved(modes: Modes, step: Floats) -> Modes:
    frequencies = modes.frequencies.copy()
    shifted = np.abs(frequencies[modes.paired] + step[len(modes) :] * modes.rates[modes.paired])
    # A pair stays a pair, mirrored at either end.
    folded = np.where(shifted < math.pi, shifted, np.arccos(np.cos(shifted)))
    frequencies[modes.paired] = np.clip(folded, 1e-200, math.pi - 1e-15)
    return Modes(modes.weights, modes.rates * np.exp(step[: len(modes)]), frequencies)
