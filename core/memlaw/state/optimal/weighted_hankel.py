"""A lower bound for any kernel, and starting decays, from a weighted Hankel matrix.

With u_i = C(2i, i)/4^i, Σ u_i·u_(k−i) = 1. So the Hankel matrix of an error, scaled by √u on both sides, has the
error's norm as its Frobenius norm. Any smaller weights, and any orthonormal test vectors, keep the inequality. Here
the test vectors are single lags at first, and then waves over blocks of growing length.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import linalg

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import angle_between, rotations, unit
from memlaw.numerics.gamma import gamma_ratio

_GROWTH = 1.2  # each block of lags ends this factor beyond its start
_MOST_WAVES = 1500  # test vectors, which limits the size of the eigenproblem
_LARGEST_DENSE = 600  # a finite kernel with more rows is projected onto a subspace
_SUBSPACE = 200  # of this dimension, about three times the most states
_LEAST_INDEPENDENCE = 1e-3  # waves that are this close to dependent on a block are left out
_ROUNDING = 1e-14  # the matrix is exact to this share of the sizes of its terms


class ProjectedHankel(ABC):
    _driver = "ev"

    @cached_property
    @abstractmethod
    def _pencil(self) -> tuple[Floats, Floats]:
        """The matrices of b_j and of b_(j+1) − b_j between some test vectors."""

    @cached_property
    def _noise(self) -> float:
        return 10 * _ROUNDING * float(linalg.norm(self._pencil[0]))

    @cached_property
    def _eigensystem(self) -> tuple[Floats, Floats]:
        values, vectors = linalg.eigh(self._pencil[0], driver=self._driver)
        order = np.argsort(-np.abs(values))
        return values[order], vectors[:, order]

    def lower(self, states: float) -> float:
        """No kernel with so many states is closer."""
        return _beyond(np.abs(self._eigensystem[0]) - self._noise, states)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(np.abs(self._eigensystem[0]) > 1e-3 * self._noise))

    def truncated(self, states: int) -> Modes:
        """The decays of the balanced truncation, with unit weights."""
        values, vectors = (each[..., : min(states, self.rank)] for each in self._eigensystem)
        vectors = vectors / np.sqrt(np.abs(values))
        steps = linalg.eigvals(np.sign(values)[:, None] * (vectors.T @ self._pencil[1] @ vectors))
        steps = steps[steps.imag >= 0]
        with np.errstate(divide="ignore"):
            rates = np.abs(np.log1p(np.maximum(2 * steps.real + np.abs(steps) ** 2, -1))) / 2
        return Modes(np.ones(len(steps)), np.minimum(rates, FASTEST_RATE), np.abs(np.angle(1 + steps)))


class WeightedHankel(ProjectedHankel):
    """For the lags up to 2·rows − 1 of a kernel."""

    def __init__(self, kernel: Expansion, rows: int) -> None:
        self._kernel = kernel
        modes = kernel.modes
        self._dense = dense = min(rows, max(kernel.degree, 8))
        # The modes, anchored at the first lag after the dense rows.
        self._late = late = kernel.after(dense).modes if rows > dense else modes[:0]
        self.edges = list(range(dense + 1))
        self.sizes = list(range(dense + 1))
        blocks = [np.empty((0, len(late)), dtype=complex)]
        while self.edges[-1] < rows and self.sizes[-1] < dense + _MOST_WAVES:
            start = self.edges[-1]
            weights = np.abs(late.after(start - dense).weights)
            if not weights.any():
                break
            angles = np.unique(late.frequencies[weights > 1e-9 * np.abs(late.weights) + 1e-30 * weights.max()])
            if not len(angles):
                break
            end = min(math.ceil(start * _GROWTH), rows)
            blocks.append(_waves(late, angles, start - dense, end - start) * root_weights(np.array([end - 1.0])))
            self.edges.append(end)
            self.sizes.append(self.sizes[-1] + len(blocks[-1]))
        self._waves = np.vstack(blocks)

    def _matrix(self, values: Floats, weights: Complexes) -> Floats:
        """For a sequence with these first values, and these weights on the late modes."""
        dense, late = self._dense, self._late
        scales = root_weights(np.arange(float(dense)))
        first = scales[:, None] * linalg.hankel(values[:dense], values[dense - 1 : 2 * dense - 1]) * scales
        powers = np.vander(late.decays, dense + 1, increasing=True).T
        mixed = (scales[:, None] * powers[:-1] * weights @ self._waves.T).real
        return np.block([[first, mixed], [mixed.T, (self._waves * (weights * powers[-1]) @ self._waves.T).real]])

    @cached_property
    def _pencil(self) -> tuple[Floats, Floats]:
        values, late = self._kernel.coefficients(2 * self._dense), self._late
        if self._dense > _LARGEST_DENSE:
            return _compressed(values)
        steps = np.expm1(-late.rates) * unit(late.frequencies) + (unit(late.frequencies) - 1)
        return self._matrix(values, late.weights), self._matrix(np.diff(values), late.weights * steps)

    @cached_property
    def _noise(self) -> float:
        late = np.abs(self._late.weights) @ linalg.norm(self._waves, axis=0) ** 2
        return _ROUNDING * float(linalg.norm(self._pencil[0]) + late)

    def lower(self, states: float, edge: int | None = None) -> float:
        """No kernel with so many states is closer. With an `edge`, on the lags up to 2·edges[edge] − 1.

        A seasonal law has each singular value of one season once for each season, so it counts states per season.
        """
        if edge is not None and self._dense > max(edge, _LARGEST_DENSE):
            return WeightedHankel(self._kernel, self.edges[edge]).lower(states)
        if edge is None or self._dense > _LARGEST_DENSE:
            return super().lower(states)
        size = self.sizes[edge]
        return _beyond(np.sort(np.abs(linalg.eigvalsh(self._pencil[0][:size, :size])))[::-1] - self._noise, states)


def _beyond(values: Floats, states: float) -> float:
    return float(np.maximum(values, 0) ** 2 @ np.clip(np.arange(1, len(values) + 1) - states, 0, 1))


def root_weights(indices: Floats) -> Floats:
    return np.sqrt(gamma_ratio(indices + 1, -0.5) / math.sqrt(math.pi))


def _waves(modes: Modes, angles: Floats, start: int, width: int) -> Complexes:
    """Inner products of x^i, from i = start on, with orthonormal real waves at these angles: wave × mode."""
    paired = angles % np.pi != 0
    if width <= len(angles) + paired.sum():
        return modes.powers(start) * np.vander(modes.decays + 0j, width, increasing=True).T
    signed = np.append(angles, -angles[paired])
    # Cosines, then sines, as combinations of the exponentials at the signed angles.
    mix = np.eye(len(signed), dtype=complex)
    own, mirrored = np.flatnonzero(paired), np.arange(len(angles), len(signed))
    mix[own, mirrored], mix[mirrored, own], mix[mirrored, mirrored] = 1, -1j, 1j
    gram = (mix @ _geometric_sums(signed, np.zeros(len(signed)), signed, width) @ mix.T).real
    sizes, axes = linalg.eigh(gram)
    kept = sizes > _LEAST_INDEPENDENCE * width
    sums = _geometric_sums(signed, modes.rates, modes.frequencies, width) * modes.powers(start)
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ mix @ sums


def _geometric_sums(angles: Floats, rates: Floats, frequencies: Floats, width: int) -> Complexes:
    """Σ (e^(i·angle)·x)^k over k < width: angle × mode."""
    turns = angle_between(angles[:, None], -frequencies)
    whole = np.angle(rotations(angles, width)[:, None] * rotations(frequencies, width))
    whole = np.where(np.abs(turns) * width < 1, turns * width, whole)
    steps = np.expm1(1j * turns - rates)
    return np.where(steps == 0, float(width), np.expm1(1j * whole - rates * width) / np.where(steps == 0, 1, steps))


def _compressed(values: Floats) -> tuple[Floats, Floats]:
    """The pencil of a long finite kernel, on a subspace that holds its leading singular vectors."""
    size = len(values) // 2
    scales = root_weights(np.arange(float(size)))[:, None]

    def apply(sequence: Floats, vectors: Floats) -> Floats:
        toeplitz = sequence[size - 1 : 2 * size - 1], sequence[size - 1 :: -1]
        return scales * linalg.matmul_toeplitz(toeplitz, (scales * vectors)[::-1])

    basis = np.random.default_rng(0).standard_normal((size, _SUBSPACE))
    for _ in range(2):
        basis = linalg.qr(apply(values, basis), mode="economic")[0]
    return basis.T @ apply(values, basis), basis.T @ apply(np.diff(values), basis)
