"""Finite-past prediction at any context in constant time.

Let a′ be the kernel reweighted by the outer factor, and H its Hankel operator beyond lag L. Then
V_L − 1 = e₀ᵀH(I − H²)⁻¹H·e₀ and log det Γ_T = log det(I − H_T²) − log det(I − H_0²). Where a′ is a sum of
modes, H is a small matrix whatever L is.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import lapack

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import EPSILON, Approximation

_NEGLIGIBLE_SHARE = 1e-19  # modes this much weaker than the strongest are below rounding
_TAIL_TERMS = 400  # of a slow tail's geometric sums; at a step of 0.3 the last is below e^−60
_BLOCK_ENTRIES = 2**17  # of a complex temporary; twelve poles would take a gigabyte without blocks

# First-order error estimates hold while noise moves a matrix by less than this share of its way to a singular one.
_LINEAR_SHARE = 0.03


@dataclass(frozen=True)
class SlowTail:
    """The endless run of ever slower nodes below `edge` on the ray of a pole with this d, as one mode.

    As |d| nears ½ the run matters down to any depth. There the solution is proportional to t^−|d|, so
    one basis vector of that shape replaces it. Nodes are `step` apart in log t.
    """

    frequency: float
    d: float
    edge: float
    step: float

    @property
    def _ratio(self) -> float:
        return math.exp(-(1 - abs(self.d)) * self.step)

    @property
    def rate(self) -> float:
        return self.edge * (1 - self._ratio) / (math.exp(self.step) - self._ratio)

    @property
    def weight_ratio(self) -> float:
        """Its weight over that of the node at the edge."""
        return math.expm1((1 - 2 * abs(self.d)) * self.step) * (self._ratio / (1 - self._ratio)) ** 2

    def coupling(self, rates: Floats) -> Floats:
        """What to add to 1/(1 − x·ȳ) between it and the modes of its own frequency."""
        depths = np.arange(_TAIL_TERMS)
        nodes = self.edge * np.exp(-self.step * (depths + 1))
        return (1 - self._ratio) * self._ratio**depths @ (1 / (nodes[:, None] + rates)) - 1 / (self.rate + rates)

    @cached_property
    def diagonal(self) -> tuple[float, float]:
        """Its own entry in the operator, and one minus that."""
        distances = self.step * np.arange(1, 4 * _TAIL_TERMS)
        scale = self.step * math.sin(math.pi * abs(self.d)) / math.pi
        room = (0.5 - abs(self.d)) * distances
        entry = scale * (0.5 + float(np.exp(-room) @ (1 / np.cosh(distances / 2))))
        return entry, 1 - entry if entry < 0.5 else scale * float(np.sinh(room) @ (1 / np.cosh(distances / 2)))


@dataclass(frozen=True, eq=False)
class Hankel:
    """`modes` is a′ beyond lag `start`, and `noise` the relative error of each weight. Slow tails come last."""

    modes: Modes
    noise: Floats | float = 2 * EPSILON
    start: int = 0
    tails: tuple[SlowTail, ...] = ()

    def at(self, context: int) -> "Section":
        return Section(self, self.modes.after(context - self.start))


class Section:
    """H at one context, as B·J·Bᵀ. B has a real column for each state, and J = ±1 on its diagonal."""

    def __init__(self, operator: Hankel, modes: Modes) -> None:
        sizes = np.abs(modes.weights)
        strengths = sizes / -np.expm1(-2 * modes.rates)
        kept = np.zeros(len(modes), dtype=bool)
        for each in (sizes, strengths):
            kept |= each > _NEGLIGIBLE_SHARE * each.max(initial=0)
        self._all, self._kept = modes, np.flatnonzero(kept)
        self._tails = dict(zip(range(len(modes) - len(operator.tails), len(modes)), operator.tails, strict=True))

        active = modes[self._kept]
        paired = np.flatnonzero(active.paired)
        roots = np.sqrt(np.where(active.paired, active.weights, np.abs(active.weights)))
        self._mode_of = np.append(np.arange(len(active)), paired)
        self._scales = np.append(roots, -1j * roots[paired]) if len(paired) else roots
        self._signs = np.append(np.where(active.paired, 1, np.sign(active.weights.real)), -np.ones(len(paired)))
        self._noise = np.broadcast_to(operator.noise, len(modes))[self._kept][self._mode_of]
        self._gram = np.empty((len(self._mode_of),) * 2)
        for block in _blocks(len(active)):
            states = np.flatnonzero((block.start <= self._mode_of) & (self._mode_of < block.stop))
            columns = self._columns_at(self._kept[block])[self._mode_of[states] - block.start]
            self._gram[states] = (self._scales[states, None] * columns).real
        self._tail_states = {
            state: self._tails[index]
            for state, index in enumerate(self._kept[self._mode_of].tolist())
            if index in self._tails
        }
        for state, tail in self._tail_states.items():
            self._gram[state, state] = tail.diagonal[0]

    def _columns_at(self, indices: NDArray[np.intp]) -> Complexes:
        """The generating function of each column of B at the decays of these modes: mode × state."""
        points, active = self._all[indices], self._all[self._kept]
        crossed = points.products(active, conjugate=True)
        plain = points.products(active, conjugate=False) if active.paired.any() or points.paired.any() else crossed
        for index, tail in self._tails.items():
            rows, columns = points.frequencies == tail.frequency, active.frequencies == tail.frequency
            if not rows.any():
                continue
            for matrix in (crossed, plain)[: 1 + (plain is not crossed and tail.frequency % np.pi == 0)]:
                matrix[np.ix_(indices == index, columns)] += tail.coupling(active.rates[columns])
                matrix[np.ix_(rows, self._kept == index)] += tail.coupling(points.rates[rows])[:, None]
                own = np.ix_(indices == index, self._kept == index)
                matrix[own] = tail.diagonal[0] * (1 + self._all.paired[index]) / abs(self._all.weights[index] or 1)
        if plain is crossed:
            return plain * self._scales
        return (plain[:, self._mode_of] * self._scales + crossed[:, self._mode_of] * self._scales.conj()) / 2

    def _factor(self, sign: int) -> tuple[tuple[Floats, NDArray[np.intc]], Floats]:
        """The LU factors of D·(J − sign·G)·D, and the scales D that give the slow tails a unit diagonal."""
        matrix = -sign * self._gram
        matrix.flat[:: len(matrix) + 1] += self._signs
        scales = np.ones(len(matrix))
        for state, tail in self._tail_states.items():
            if self._signs[state] == sign:
                scales[state] = tail.diagonal[1] ** -0.5
                matrix[state] *= scales[state]
                matrix[:, state] *= scales[state]
                matrix[state, state] = sign
        factors, pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)
        # A pivot that has cancelled altogether must leave the solution finite, so that it can be flagged.
        np.fill_diagonal(factors, np.where(np.diag(factors), np.diag(factors), EPSILON**2))
        return (factors, pivots), scales

    @cached_property
    def _factors(self) -> list[tuple[tuple[Floats, NDArray[np.intc]], Floats]]:
        return [self._factor(1), self._factor(-1)]

    @cached_property
    def _inverse_norms(self) -> list[float]:
        return [1 / max(lapack.dgecon(factors, 1.0)[0], 1e-100) for (factors, _), _ in self._factors]

    def _sizes_times(self, vector: Floats) -> Floats:
        """|G|·vector."""
        return np.concatenate([np.abs(self._gram[block]) @ vector for block in _blocks(len(vector))])

    def _trusted(self, error: float) -> float:
        """Once noise swamps an eigenvalue of I ∓ H, the solution loses that direction and looks well conditioned."""
        noise = float(np.max((self._noise + EPSILON) * self._sizes_times(np.ones(len(self._gram)))))
        return error if noise * max(self._inverse_norms) < _LINEAR_SHARE else math.inf

    @cached_property
    def _solutions(self) -> list[Floats]:
        """y with (I ∓ H)⁻¹·e₀ = e₀ ± B·y."""
        start = self._scales.real
        return [
            scales * linalg.lu_solve(factors, scales * start, check_finite=False) for factors, scales in self._factors
        ]

    def gap(self) -> Approximation:
        if not len(self._kept):
            return Approximation(0.0)
        plus, minus = self._solutions
        difference = self._gram @ (plus + minus)
        spread = np.abs(plus) + np.abs(minus)
        for state, tail in self._tail_states.items():
            # A tail's large diagonal entry is exact.
            difference[state] *= math.sqrt(tail.diagonal[1])
            spread[state] *= math.sqrt(tail.diagonal[1])
        error = self._noise @ (np.abs(difference) * spread) + EPSILON * spread @ self._sizes_times(spread)
        return Approximation(float(plus @ self._gram @ minus), self._trusted(float(error)))

    def predictor_pair(self) -> tuple[Complexes, Complexes]:
        """The generating functions of (I − H²)⁻¹·e₀ and of H times that, at the decay of every mode."""
        if not len(self._kept):
            return np.ones(len(self._all), dtype=complex), np.zeros(len(self._all), dtype=complex)
        plus, minus = self._solutions
        states, indices = (
            np.c_[self._signs * (self._gram @ (plus + minus)), plus + minus] / 2,
            np.arange(len(self._all)),
        )
        values = np.vstack([self._columns_at(indices[block]) @ states for block in _blocks(len(indices))]) + 0j
        return 1 + values[:, 0], values[:, 1]

    def residuals(self, count: int) -> tuple[Floats, Floats]:
        """The first entries of H²·(I − H²)⁻¹·e₀ and of H·(I − H²)⁻¹·e₀."""
        if not len(self._kept):
            return np.zeros(count), np.zeros(count)
        active, backward = self._all[self._kept], np.mean(self._solutions, axis=0)

        def entries(states: Floats) -> Floats:
            weights = np.zeros(len(active), dtype=complex)
            np.add.at(weights, self._mode_of, self._scales * states)
            return Modes.from_complex(weights, active.rates, active.frequencies).coefficients(count)

        return entries(self._signs * (self._gram @ backward)), entries(backward)

    def log_fredholm(self) -> tuple[float, float]:
        """log det(I − H²), and its error."""
        if not len(self._kept):
            return 0.0, 0.0
        size = float(self._sizes_times(np.ones(len(self._gram))).max())
        error = size * float(self._noise @ np.abs(np.diag(self._gram)))
        if size < 0.5:
            # No rows are exchanged, and a pivot's distance from 1 can be summed again without rounding it away.
            signed = self._signs[:, None] * self._gram
            square = signed @ signed
            factors = lapack.dgetrf(np.eye(len(square)) - square)[0]
            distances = np.diag(square) + np.einsum("ij,ji->i", np.tril(factors, -1), factors)
            return float(np.log1p(-distances).sum()), 2 * error
        pivots = np.array([np.abs(np.diag(factors)) / scales**2 for (factors, _), scales in self._factors])
        return float(np.log(pivots).sum()), self._trusted(error * sum(self._inverse_norms))


def _blocks(count: int) -> list[slice]:
    """Of the rows of a matrix that is about square."""
    rows = max(_BLOCK_ENTRIES // max(count, 1), 1)
    return [slice(start, start + rows) for start in range(0, count, rows)]
