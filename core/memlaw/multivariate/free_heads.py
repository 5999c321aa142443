"""Heads of any shape, by alternating least squares under the spectrum.

The risk is quadratic in the heads for fixed matrices, and the reverse. A coloured input lets a head stand in for what
other heads or series would have told, so the best heads are not combinations of the memory's own.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memlaw.multivariate.decays import MOST_LEARNED
from memlaw.multivariate.heads import MOST_LAGS, MOST_MODES, Heads
from memlaw.multivariate.memory import MOST_ENTRIES, MatrixMemory
from memlaw.multivariate.population import Population
from memlaw.multivariate.regression import Factors, negligible_gain, shared_factors, solve, whitener
from memlaw.numerics.arrays import Complexes, Floats

_FURTHER_LAGS = 64  # A head may go so far beyond the last lag of a finite memory.
_MOST_SINGLE_LAGS = 128  # So many first lags move one by one, and the later ones in smooth shapes.
_MOST_OWN = 64  # Of the memory's own shapes in time.
_RATE_RATIO = 2.5  # Between neighbouring decays that heads are built from.
_FASTEST_RATE = 4.0
_SLOWEST_ALTERNATING = 0.05  # Unless the memory has a slower decay that alternates.
_LEAST_INDEPENDENCE = 1e-8  # A combination of unit shapes with less energy needs weights that cancel, and is not used.

_MOST_SWEEPS = 300
_MOST_WORK = 2e9  # Of all the sweeps from one start, in products of spectral entries. It takes a few seconds.
_MOST_EQUATIONS = 2.5e7  # Frequencies times pairs of heads. A sweep with more would take over 1 GB.
_FEWEST_SWEEPS = 4  # However long they take.
_SETTLED = 1e-5  # They have converged once a sweep takes less than this share off the risk.
_GRADIENT_STEPS = 6  # Of conjugate gradients, for the heads in each sweep.


def head_shapes(memory: MatrixMemory, slowest_rate: float) -> Heads:
    """What free heads are built from, beside the memory's own. White input needs nothing else."""
    own = memory.heads
    if memory.input == "innovations":
        return Heads.of_taps(np.zeros((own.lags, 0)))
    lags = own.lags and min(own.lags + _FURTHER_LAGS, MOST_LAGS, max(MOST_ENTRIES // memory.dimension**2, own.lags))
    alternating = max(own.rates[own.signs < 0].min(initial=1) / 8, slowest_rate)
    parts = [Heads.of_taps(np.eye(lags, min(lags, _MOST_SINGLE_LAGS)))]
    for sign, slowest in ((1, slowest_rate), (-1, min(alternating, _SLOWEST_ALTERNATING))):
        count = math.ceil(math.log(_FASTEST_RATE / slowest, _RATE_RATIO)) + 1
        parts.append(Heads.exponential(np.geomspace(_FASTEST_RATE, slowest, count), sign))
    # A model must stay within the limits on a memory, so that it can be sent back as one.
    has_room = len(own.rates) + sum(len(each.rates) for each in parts) + MOST_LEARNED <= MOST_MODES
    return _like(own, Heads.joined(parts if has_room else parts[:1]), lags)


def _like(own: Heads, heads: Heads, lags: int) -> Heads:
    """A finite memory gets finite heads, since a reply has no form for those that mix lags with decays."""
    return heads if len(own.rates) else Heads.of_taps(heads.first(lags))


@dataclass(frozen=True, eq=False)
class _Iterate:
    """`weights` combine the shapes into heads, which have these `responses`."""

    weights: Floats
    responses: Complexes
    factors: Factors


class FreeSearch:
    """The population's grid must resolve the `shapes`. `tensor` is the memory in orthonormal sequences."""

    def __init__(self, population: Population, tensor: Floats, shapes: Heads) -> None:
        self._population, self._memory, self._others = population, population.spectrum.memory, shapes
        self._tensor = tensor @ self._memory.noise_root

    def start(self, count: int, width: int) -> Heads:
        """The leading shapes in time of the memory's strongest subspaces, as in a Tucker decomposition."""
        output = _leading_vectors(self._tensor, 1, width)
        heads = self._own_shapes(output, _leading_vectors(output.T @ self._tensor, 2, width), count)
        if width == self._memory.dimension or (spare := min(count, width**2) - len(heads)) <= 0:
            return heads
        # More heads than the memory has can make up for the series that a narrow model does not read.
        others = self._others @ np.eye(len(self._others))[:, : len(heads) + spare]
        own, new = np.hsplit(Heads.joined([heads, others]).coordinates, [len(heads)])
        axes = np.linalg.svd(new - own @ (own.T @ new), full_matrices=False)[2]
        return Heads.joined([heads, others @ axes[:spare].T])

    def improved(self, start: Heads, width: int) -> tuple[Heads, Floats | None, bool]:
        """Heads with no more risk, the directions that they read, and whether the sweeps converged."""
        population = self._population
        start = _like(self._memory.heads, start, self._others.lags)
        start = start @ whitener(start)
        if len(population.spectrum.grid.offsets) * len(start) ** 2 > _MOST_EQUATIONS:
            return start, None, False
        shapes = Heads.joined([start, self._shapes])
        samples = np.hstack([_stacked(start.response(population.spectrum.grid)), self._samples])

        def at(weights: Floats, basis: Floats | None) -> _Iterate:
            moments = population.moments_of(responses := _unstacked(samples @ weights))
            return _Iterate(weights, responses, shared_factors(moments, width, start=basis, sweeps=2))

        point = at(np.eye(len(shapes), len(start)), None)
        total = float(np.sum(population.prediction_root**2))
        steps = _HeadSteps(population, samples, point)
        last, streak = point.weights, 0
        work = (population.cells * len(start) + samples.size) * len(start) + (
            self._memory.dimension * len(start)
        ) ** 3 / 20
        for _ in range(min(max(int(_MOST_WORK / work), _FEWEST_SWEEPS), _MOST_SWEEPS)):
            # Plain sweeps crawl along a valley, so each carries on in the direction of the one before.
            moved = steps.best_weights(point)
            unit = steps.normaliser(ahead := moved + streak / (streak + 3) * (moved - last))
            trial = at(ahead @ unit, point.factors.basis)
            gain, loss = point.factors.loss - trial.factors.loss, point.factors.loss
            has_gained = gain > max(_SETTLED * loss / (1 + streak), negligible_gain(loss, total))
            if gain > 0:
                point, last = trial, moved @ unit
            if not (has_gained or streak):
                return shapes @ point.weights, point.factors.basis, True
            streak = streak + 1 if has_gained else 0
        return shapes @ point.weights, point.factors.basis, False

    def _own_shapes(self, output: Floats, basis: Floats, count: int) -> Heads:
        """Orthonormal combinations of the memory's heads, the strongest between these subspaces first."""
        memory = self._memory
        _, sizes, axes = np.linalg.svd(unfolded(output.T @ self._tensor @ basis, 0), full_matrices=False)
        count = min(count, int(np.sum(sizes > 1e-13 * sizes[0])))
        cores = unfolded(output.T @ memory.matrices @ memory.noise_root @ basis, 0)
        return memory.heads @ (cores @ axes[:count].T / sizes[:count])

    @cached_property
    def _shapes(self) -> Heads:
        whole = np.eye(self._memory.dimension)
        return Heads.joined([self._own_shapes(whole, whole, _MOST_OWN), self._others])

    @cached_property
    def _samples(self) -> Floats:
        return _stacked(self._shapes.response(self._population.spectrum.grid))


class _HeadSteps:
    """Least squares for the heads, by conjugate gradients.

    The preconditioner is exact where the normal equations at every frequency are multiples of one matrix.
    """

    def __init__(self, population: Population, samples: Floats, first: _Iterate) -> None:
        self._population, self._samples = population, samples
        normal = population.head_equations(first.factors.matrices)[0]
        levels = np.einsum("fqp,pq->f", normal, _inverse(normal.real.sum(axis=0))).real
        self._gram = gram = (samples.T * np.tile(levels, 2)) @ samples
        norms = np.sqrt(np.maximum(np.diag(gram), 1e-300))
        sizes, axes = np.linalg.eigh(gram / np.outer(norms, norms))
        kept = sizes > _LEAST_INDEPENDENCE
        self._whitener = axes[:, kept] / np.sqrt(sizes[kept]) / norms[:, None]

    def normaliser(self, weights: Floats) -> Floats:
        """Makes the heads orthonormal, so that they do not drift together."""
        gram = weights.T @ self._gram @ weights
        return np.linalg.inv(np.linalg.cholesky(gram + 1e-10 * np.diag(np.diag(gram)))).T

    def best_weights(self, point: _Iterate) -> Floats:
        normal, right = self._population.head_equations(point.factors.matrices)
        inverse = _inverse(normal.real.sum(axis=0))

        def applied(responses: Complexes) -> Complexes:
            return (responses[:, None] @ normal)[:, 0]

        def projected(responses: Complexes) -> Floats:
            return self._whitener.T @ (self._samples.T @ _stacked(responses))

        residual = projected(right - applied(point.responses))
        move, direction, previous = np.zeros_like(residual), np.zeros_like(residual), 1.0
        for _ in range(_GRADIENT_STEPS):
            size = float(np.vdot(residual, scaled := residual @ inverse))
            direction = scaled + size / previous * direction
            image = projected(applied(_unstacked(self._samples @ (self._whitener @ direction))))
            if not (curvature := np.vdot(direction, image)) > 0:
                break
            move += size / curvature * direction
            residual, previous = residual - size / curvature * image, size
        return point.weights + self._whitener @ move


def _stacked(values: Complexes) -> Floats:
    """Real weights then need only real products."""
    return np.vstack([values.real, values.imag])


def _unstacked(rows: Floats) -> Complexes:
    return rows[: len(rows) // 2] + 1j * rows[len(rows) // 2 :]


def _inverse(gram: Floats) -> Floats:
    """With a ridge, since a spare head has a matrix that is zero or a combination of the others."""
    return solve(gram + np.diag(1e-9 * np.diag(gram) + 1e-14 * np.trace(gram)), np.eye(len(gram)))


def unfolded(tensor: Floats, axis: int) -> Floats:
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)


def _leading_vectors(tensor: Floats, axis: int, count: int) -> Floats:
    return np.linalg.svd(unfolded(tensor, axis), full_matrices=False)[0][:, :count]
