"""Modes fitted to samples by variable projection: weights by least squares, decays by Levenberg–Marquardt steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal.samples import Samples

# The best weights for these columns and this target, and an orthonormal basis of the directions that they can move in.
Solver = Callable[[Floats, Floats], tuple[Floats, Floats]]

FASTEST_FITTED_RATE = 40.0  # such a mode is below rounding from its second lag on

_LONGEST_STEP = 1.5  # in any log-rate
_MOST_TRIALS = 8  # if none of so many ever more damped steps gains, the fit has converged
_STALLED = 3  # as it has after this many steps in a row that gain little
_FEWEST_FOR_CHOLESKY = 12  # columns from which two Cholesky factorisations are quicker than one QR


def least_squares(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Columns that add nothing to the others get no weight. A target may have several columns of its own."""
    norms = np.maximum(np.sqrt(np.einsum("ij,ij->j", columns, columns)), 1e-300)
    weights = np.zeros((len(norms), *target.shape[1:]))
    if not len(norms):
        return weights, columns
    basis, triangle, used = _orthonormal(np.asfortranarray(columns / norms))
    if len(used):
        weights[used] = lapack.dtrtrs(triangle, basis.T @ target)[0]
    return (weights.T / norms).T, basis


def _orthonormal(columns: Floats) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Q and R of the independent ones among some unit columns, and which those are."""
    count = columns.shape[1]
    if count >= _FEWEST_FOR_CHOLESKY:
        first, failed = lapack.dpotrf(columns.T @ columns)
        if not failed and first.diagonal().min() > 1e-6:
            rough = blas.dtrsm(1.0, first, columns, side=1)
            # A second pass makes the basis orthonormal to rounding, if the first came close.
            if np.abs((gram := rough.T @ rough) - np.eye(count)).max() < 0.1 / count:
                second = lapack.dpotrf(gram)[0]
                basis = blas.dtrmm(1.0, lapack.dtrtri(second)[0], rough, side=1, overwrite_b=True)
                return basis, second @ first, np.arange(count)
    packed, order, scales, *_ = lapack.dgeqp3(columns, lwork=64 * (count + 1))
    rank = np.count_nonzero(np.abs(packed.diagonal()) > 1e-13)
    basis = lapack.dorgqr(packed[:, :rank], scales[:rank], lwork=64 * count)[0] if rank else columns[:, :0]
    return basis, packed[:rank, :rank], order[:rank] - 1


class Fit:
    """The best weights for the decays of `start`. It has `converged` once steps on the decays have stopped gaining.

    Where the samples have several targets, `weights` and `residuals` have a column for each, `risk` is the sum of
    their risks, and `modes` is the first of `kernels`.
    """

    converged = False

    def __init__(self, samples: Samples, start: Modes, solve: Solver = least_squares) -> None:
        self._start, count = start, len(start)
        self._columns, self._slopes = samples.columns(start)
        self._solution, self._free = solve(self._columns, samples.target)
        self.weights: Complexes = self._solution[:count] + 0j
        self.weights[start.paired] += 1j * self._solution[count:]
        self.residuals: Floats = samples.target - self._columns @ self._solution
        self.risk = float(np.vdot(self.residuals, self.residuals))

    def __lt__(self, other: "Fit") -> bool:
        return self.risk < other.risk

    @cached_property
    def modes(self) -> Modes:
        return self._with(self.weights if self.weights.ndim == 1 else self.weights[:, 0])

    @property
    def kernels(self) -> list[Modes]:
        """One for each target."""
        return [self._with(each) for each in np.atleast_2d(self.weights.T)]

    def _with(self, weights: Complexes) -> Modes:
        return Modes.from_complex(weights, self._start.rates, self._start.frequencies)

    def unexplained(self, columns: Floats) -> Floats:
        """The part of each column that a change of the weights cannot produce."""
        return columns - (columns.T @ self._free @ self._free.T).T

    def losses(self) -> Floats:
        """By how much the risk rises if one mode is dropped, and the other weights make up for it."""
        duals = np.linalg.pinv(self._free.T @ self._columns, rcond=1e-15)
        duals /= (norms := np.linalg.norm(duals, axis=1, keepdims=True) + 1e-150)
        own = self._solution.reshape(len(duals), -1) / norms
        count, pairs = len(self._start), self._start.paired
        overlaps = np.sum(duals[:count][pairs] * duals[count:], axis=1, keepdims=True)
        losses: Floats = np.sum(own[:count] ** 2, axis=1)
        seconds = (own[count:] - overlaps * own[:count][pairs]) ** 2 / np.maximum(1 - overlaps**2, 1e-16)
        losses[pairs] += seconds.sum(axis=1)
        return losses

    def normal_equations(self) -> tuple[Floats, Floats]:
        """JᵀJ and Jᵀ·residuals for Kaufman's Jacobian J, in the rates and then in each pair's frequency.

        For each target, a column of J is the unexplained part of own·slope + other·(slope of the pair's other half).
        """
        count, pairs = len(self._start), np.flatnonzero(self._start.paired)
        weights = self.weights.reshape(count, -1)
        slopes = self.unexplained(self._slopes)
        gram, pulls = slopes.T @ slopes, slopes.T @ self.residuals.reshape(len(slopes), -1)
        own = np.concatenate([-weights.real, weights.real[pairs]])
        matrix, vector = gram * (own @ own.T), (own * pulls).sum(axis=1)
        if len(pairs):
            other = -np.concatenate([weights.imag, weights.imag[pairs]])
            halves = np.concatenate([np.arange(count), pairs])
            halves[pairs] = np.arange(count, len(halves))
            swapped = gram[:, halves]
            mixed = swapped * (own @ other.T)
            matrix += mixed + mixed.T + swapped[halves] * (other @ other.T)
            vector += (other * pulls[halves]).sum(axis=1)
        return matrix, vector


@dataclass(frozen=True)
class Fitter:
    """Rates stay at or above `slowest`. Steps are measured in a mode's rate plus `resolution`.

    A horizon cannot tell rates apart that are far below its reciprocal. Without that as the resolution, a mode that
    had become so slow could change neither its rate nor its frequency again.
    """

    samples: Samples
    slowest: float = 1e-60
    solve: Solver = least_squares
    resolution: float = 0.0

    def weighted(self, modes: Modes) -> Fit:
        rates = np.minimum(np.maximum(modes.rates, self.slowest), max(FASTEST_FITTED_RATE, self.slowest))
        return Fit(self.samples, Modes(modes.weights, rates, modes.frequencies), self.solve)

    def improved(self, fit: Fit, *, steps: int = 60, progress: float = 1e-4) -> Fit:
        """Stops once several steps in a row gain less than the share `progress`, or unconverged after `steps`."""
        damping, stalled = 1e-3, 0
        for _ in range(steps):
            if not (fit.risk > 0 and len(modes := fit.modes)) or stalled >= _STALLED:
                break
            matrix, vector = fit.normal_equations()
            units = modes.rates + self.resolution
            scales = np.concatenate(
                [units * ((modes.rates > self.slowest) | (vector[: len(modes)] >= 0)), units[modes.paired]]
            )
            matrix, vector = matrix * scales * scales[:, None], vector * scales
            # The second term keeps rounding from making the matrix indefinite.
            floor = 1e-15 * matrix.diagonal()
            for _ in range(_MOST_TRIALS):
                _, step, failed = lapack.dposv(matrix + np.diag(damping * fit.risk + floor), vector)
                step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
                if not failed and (trial := self.weighted(_moved(modes, step, units))).risk < fit.risk:
                    break
                damping, floor = max(8 * damping, 1e-3), floor * (8 if failed else 1)
            else:
                break
            gain = 1 - trial.risk / fit.risk
            stalled = stalled + 1 + (gain < progress / 10) if gain < progress else 0
            fit, damping = trial, max(damping / 5, 1e-9)
        else:
            return fit
        fit.converged = True
        return fit

    def resumed(self, fit: Fit, *, progress: float = 1e-4) -> Fit:
        """A second run for a fit that ran out of steps. Callers score what they return, so it need not converge."""
        return fit if fit.converged else self.improved(fit, progress=progress)


def _moved(modes: Modes, step: Floats, units: Floats) -> Modes:
    frequencies, count = modes.frequencies, len(modes)
    if len(step) > count:
        frequencies = frequencies.copy()
        shifted = np.abs(frequencies[modes.paired] + step[count:] * units[modes.paired])
        # A pair stays a pair, mirrored at either end.
        folded = np.where(shifted < math.pi, shifted, np.arccos(np.cos(shifted)))
        frequencies[modes.paired] = np.minimum(np.maximum(folded, 1e-200), math.pi - 1e-15)
    return Modes(modes.weights, modes.rates + units * np.expm1(step[:count]), frequencies)
