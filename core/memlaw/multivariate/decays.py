"""Learning exponential heads (F.5). The search moves each decay's artanh, which covers both signs and slow rates."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.kernels.modes import FASTEST_RATE
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.regression import Factors, Moments, Source, negligible_gain, shared_factors, solve, whitener
from memlaw.numerics.arrays import Floats

MOST_LEARNED = 12
MOST_LEARNED_REGRESSORS = 512

_DIFFERENCE_STEP = 1e-4  # Of the central difference that gives a head's slope.
_MOST_STEPS = 60  # After so many, the search reports that it has not converged.
_STALLED_DAMPING = 1e3  # A gain that is negligible only under more damping than this is a stall, not a minimum.
_LONGEST_MOVE = 0.5  # In one step. It changes a slow rate by the factor e, as from one trial decay to the next.
_MOST_TRIAL_REGRESSORS = 1280  # Caps the Gram matrix of all trial decays, at 13 MB.


def _heads_at(artanhs: Floats) -> Heads:
    with np.errstate(divide="ignore"):
        rates = np.log1p(2 / np.expm1(2 * np.abs(artanhs)))
    return Heads.exponential(np.minimum(rates, FASTEST_RATE), np.where(artanhs < 0, -1.0, 1.0))


@dataclass(frozen=True, eq=False)
class _Iterate:
    """`moments` are of the whitened heads, followed by the slope of each raw head in its artanh."""

    artanhs: Floats
    weights: Floats
    moments: Moments
    factors: Factors


class DecaySearch:
    """Finds the decays for any number of heads, none slower than `slowest_rate`.

    It is Levenberg–Marquardt within bounds, on second moments. SciPy's `least_squares` needs the residuals themselves.
    Its L-BFGS-B does as well on a few heads, but takes 1.8 to 4 times as long on 7 to 12 heads of a power law.
    """

    def __init__(self, source: Source, dimension: int, slowest_rate: float) -> None:
        self._source, self._limit = source, math.log1p(2 / math.expm1(slowest_rate)) / 2
        count = int(np.clip(round(self._limit / 0.5), MOST_LEARNED - 2, _MOST_TRIAL_REGRESSORS // dimension - 4))
        self._trials = np.append([-2.5, -1.2, -0.5], np.linspace(0, self._limit, count + 1))
        self._trial_moments = source(_heads_at(self._trials))

    def learn(self, count: int, width: int, penalty: float = 0.0) -> tuple[Heads, bool]:
        """The heads, slowest first, and whether they converged. The loss gains `penalty` times their leverage."""
        point = self._at(self._trials[self._choose(count, width, penalty)], width, None)
        damping = 1e-4
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(point)
            gradient = gradient + 2 * penalty * np.sinh(2 * point.artanhs)
            curvature = curvature + np.diag(4 * penalty * np.cosh(2 * point.artanhs))
            movable = ~((np.abs(point.artanhs) >= self._limit) & (gradient * point.artanhs < 0))
            gradient, curvature = gradient * movable, curvature * np.outer(movable, movable)
            negligible = negligible_gain(point.factors.loss, float(np.trace(point.moments.target)))
            while True:
                ridge = damping * (np.diag(curvature) + 1e-9 * np.trace(curvature)) + 1e-300
                move = -np.linalg.solve(curvature + np.diag(ridge), gradient)
                if damping > 1e6 or not -gradient @ move > negligible:
                    return _in_order(point.artanhs), damping < _STALLED_DAMPING
                moved = np.clip(point.artanhs + np.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE), -self._limit, self._limit)
                trial = self._at(moved, width, point.factors.basis)
                if trial.factors.loss - point.factors.loss < penalty * (_leverage(point.artanhs) - _leverage(moved)):
                    break
                damping *= 30
            point, damping = trial, max(damping / 10, 1e-10)
        return _in_order(point.artanhs), False

    def _choose(self, count: int, width: int, penalty: float) -> list[int]:
        """Trial decays, added one at a time, and then each exchanged for the best beside the others."""
        lengths = np.sqrt(np.einsum("qaqa->q", self._trial_moments.gram))

        def loss(chosen: list[int]) -> float:
            moments = self._trial_moments.of_heads(chosen).mixed(np.diag(1 / lengths[chosen]))
            return shared_factors(moments, width, sweeps=2).loss + penalty * _leverage(self._trials[chosen])

        def best_beside(others: list[int]) -> list[int]:
            return min(([*others, each] for each in range(len(self._trials)) if each not in others), key=loss)

        chosen: list[int] = []
        for _ in range(count):
            chosen = best_beside(chosen)
        for _ in range(count if count > 1 else 0):
            chosen = best_beside(chosen[1:])
        return chosen

    def _at(self, artanhs: Floats, width: int, basis: Floats | None) -> _Iterate:
        heads = _heads_at(artanhs)
        weights = whitener(heads)
        shifted = _heads_at(np.append(artanhs + _DIFFERENCE_STEP, artanhs - _DIFFERENCE_STEP))
        slopes = shifted @ np.kron([[1], [-1]], np.eye(len(artanhs)) / (2 * _DIFFERENCE_STEP))
        moments = self._source(Heads.joined([heads @ weights, slopes]))
        factors = shared_factors(moments.of_heads(range(weights.shape[1])), width, start=basis)
        return _Iterate(artanhs, weights, moments, factors)

    @staticmethod
    def _derivatives(point: _Iterate) -> tuple[Floats, Floats]:
        """Half the gradient, and Gauss–Newton's curvature once the cores have followed the move."""
        factors, count = point.factors, len(point.artanhs)
        moments = point.moments.reading(factors.basis).writing(factors.output.T)
        width, gram = len(moments.target), moments.flat_gram
        cut = len(factors.cores) * width
        own, between, slopes = gram[:cut, :cut], gram[:cut, cut:], gram[cut:, cut:]
        raw = np.tensordot(point.weights, factors.cores, 1)
        misfit = np.hstack(list(factors.cores)) @ between - np.hstack(list(moments.cross[-count:]))
        gradient = np.einsum("qia,iqa->q", raw, misfit.reshape(width, count, width))
        free = (slopes - between.T @ solve(own, between)).reshape(count, width, count, width)
        sizes, axes = np.linalg.eigh(np.einsum("qia,qapb,pib->qp", raw, free, raw, optimize=True))
        return gradient, axes * np.abs(sizes) @ axes.T


def _leverage(artanhs: Floats) -> float:
    """About Σ 2/rate."""
    return float(np.sum(2 * np.cosh(2 * artanhs)))


def _in_order(artanhs: Floats) -> Heads:
    return _heads_at(artanhs[np.argsort(-np.abs(artanhs))])
