"""Learning exponential heads (F.5). A head's decay is tanh(place), which covers both signs and very slow rates."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.kernels.modes import FASTEST_RATE
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.regression import Factors, Moments, Source, shared_factors, solve, whitener
from memlaw.numerics.arrays import Floats

MOST_LEARNED = 12
MOST_LEARNED_REGRESSORS = 512

_NUDGE = 1e-4
_MOST_STEPS = 60
_LONGEST_MOVE = 0.5
_MOST_TRIAL_REGRESSORS = 1280


def heads_at(places: Floats) -> Heads:
    with np.errstate(divide="ignore"):
        rates = np.log1p(2 / np.expm1(2 * np.abs(places)))
    return Heads.exponential(np.minimum(rates, FASTEST_RATE), np.where(places < 0, -1.0, 1.0))


def place_of(rate: float) -> float:
    return math.log1p(2 / math.expm1(rate)) / 2


@dataclass(frozen=True, eq=False)
class _Point:
    """`moments` are of the whitened heads, followed by the slope of each raw head in its place."""

    places: Floats
    weights: Floats
    moments: Moments
    factors: Factors


class Learner:
    """Finds the decays for any number of heads, none slower than `slowest_rate`."""

    def __init__(self, source: Source, dimension: int, slowest_rate: float) -> None:
        self._source, self._limit = source, place_of(slowest_rate)
        count = int(np.clip(round(self._limit / 0.5), MOST_LEARNED - 2, _MOST_TRIAL_REGRESSORS // dimension - 4))
        self._trials = np.append([-2.5, -1.2, -0.5], np.linspace(0, self._limit, count + 1))
        self._trial_moments = source(heads_at(self._trials))

    def learn(self, count: int, width: int, price: float = 0.0) -> Heads:
        """Slowest head first. The loss gains `price` times the heads' leverage, which is about Σ 2/rate."""
        point = self._at(self._trials[self._choose(count, width, price)], width, None)
        damping = 1e-4
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(point)
            gradient = gradient + 2 * price * np.sinh(2 * point.places)
            curvature = curvature + np.diag(4 * price * np.cosh(2 * point.places))
            loose = ~((np.abs(point.places) >= self._limit) & (gradient * point.places < 0))
            gradient, curvature = gradient * loose, curvature * np.outer(loose, loose)
            while True:
                ridge = damping * (np.diag(curvature) + 1e-9 * np.trace(curvature)) + 1e-300
                move = -np.linalg.solve(curvature + np.diag(ridge), gradient)
                if damping > 1e6 or not -gradient @ move > self._negligible(point):
                    return _in_order(point.places)
                move = np.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE)
                trial = self._at(np.clip(point.places + move, -self._limit, self._limit), width, point.factors.basis)
                if trial.factors.loss - point.factors.loss < price * (
                    _leverage(point.places) - _leverage(trial.places)
                ):
                    break
                damping *= 30
            point, damping = trial, max(damping / 10, 1e-10)
        return _in_order(point.places)

    @staticmethod
    def _negligible(point: _Point) -> float:
        return max(1e-9 * point.factors.loss, 1e-14 * float(np.trace(point.moments.target)))

    def _choose(self, count: int, width: int, price: float) -> list[int]:
        """Trial decays, added one at a time, and then each exchanged for the best beside the others."""
        lengths = np.sqrt(np.einsum("qaqa->q", self._trial_moments.gram))

        def loss(chosen: list[int]) -> float:
            moments = self._trial_moments.of_heads(chosen).mixed(np.diag(1 / lengths[chosen]))
            return shared_factors(moments, width, sweeps=2).loss + price * _leverage(self._trials[chosen])

        def best_beside(others: list[int]) -> list[int]:
            return min(([*others, each] for each in range(len(self._trials)) if each not in others), key=loss)

        chosen: list[int] = []
        for _ in range(count):
            chosen = best_beside(chosen)
        for _ in range(count if count > 1 else 0):
            chosen = best_beside(chosen[1:])
        return chosen

    def _at(self, places: Floats, width: int, basis: Floats | None) -> _Point:
        heads = heads_at(places)
        weights = whitener(heads)
        nudged = heads_at(np.append(places + _NUDGE, places - _NUDGE))
        slopes = nudged @ np.kron([[1], [-1]], np.eye(len(places)) / (2 * _NUDGE))
        moments = self._source(Heads.joined([heads @ weights, slopes]))
        factors = shared_factors(moments.of_heads(range(weights.shape[1])), width, start=basis)
        return _Point(places, weights, moments, factors)

    @staticmethod
    def _derivatives(point: _Point) -> tuple[Floats, Floats]:
        """Half the gradient, and Gauss–Newton's curvature once the cores have followed the move."""
        factors, count = point.factors, len(point.places)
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


def _leverage(places: Floats) -> float:
    return float(np.sum(2 * np.cosh(2 * places)))


def _in_order(places: Floats) -> Heads:
    return heads_at(places[np.argsort(-np.abs(places))])
