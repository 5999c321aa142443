"""A lower bound for any kernel, and starting decays, from a weighted Hankel matrix.

With u_i = C(2i, i)/4^i, Σ u_i·u_(k−i) = 1. So the Hankel matrix of an error, scaled by √u on both sides, has the
error's norm as its Frobenius norm. Any smaller weights, and any orthonormal test vectors, keep the inequality. Here
the test vectors are single lags at first, and then waves over blocks of growing length.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import lapack

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import FASTEST_RATE, NO_MODES, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import angle_between, turned, unit
from memlaw.numerics.gamma import gamma_ratio
from memlaw.prediction.lead import Lead

if TYPE_CHECKING:
    from memlaw.state.optimal.lanczos import Lanczos

FINE_GROWTH = 1.2  # each block of lags ends this factor beyond its start

_MOST_WAVES = 1500  # test vectors, which limits the size of the eigenproblem
LARGEST_DENSE = 600  # a finite kernel with more rows is projected onto a Krylov space
_DEEPEST = 198  # of up to this dimension, about three times the most states
_LEAST_INDEPENDENCE = 1e-3  # waves that are this close to dependent on a block are left out
_ROUNDING = 1e-14  # the matrix is exact to this share of the sizes of its terms


class ProjectedHankel(ABC):
    @cached_property
    @abstractmethod
    def _plain(self) -> Floats:
        """The matrix of b_j between some test vectors."""

    @cached_property
    @abstractmethod
    def _differenced(self) -> Floats:
        """That of b_(j+1) − b_j."""

    @cached_property
    def _noise(self) -> float:
        return 10 * _ROUNDING * math.sqrt(np.vdot(self._plain, self._plain))

    @cached_property
    def _eigensystem(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self._plain)
        order = np.argsort(-np.abs(values))
        return values[order], vectors[:, order]

    @cached_property
    def _sizes(self) -> Floats:
        """The singular values, largest first, each less a cap on its error."""
        return np.abs(self._eigensystem[0]) - self._noise

    def lower(self, states: float) -> float:
        """No kernel with so many states is closer."""
        return _beyond(self._sizes, states)

    def estimate(self, states: int) -> float:
        """What `lower` would be with all test vectors. It only steers searches."""
        return self.lower(states)

    @cached_property
    def rank(self) -> int:
        return int(np.count_nonzero(np.abs(self._eigensystem[0]) > 1e-3 * self._noise))

    def suited(self, states: float = math.inf) -> "ProjectedHankel":
        """The part of it that matters for so many states."""
        return self

    def starts(self, states: int) -> list[Modes]:
        return [self.truncated(states)]

    def truncated(self, states: int) -> Modes:
        """The decays of the balanced truncation, with unit weights."""
        values, vectors = (each[..., : min(states, self.rank)] for each in self._eigensystem)
        if not len(values):
            return NO_MODES
        vectors = vectors / np.sqrt(np.abs(values))
        matrix = np.sign(values)[:, None] * (vectors.T @ self._differenced @ vectors)
        real, imaginary = lapack.dgeev(matrix, compute_vl=False, compute_vr=False)[:2]
        real, imaginary = real[imaginary >= 0], imaginary[imaginary >= 0]
        with np.errstate(divide="ignore"):
            rates = np.abs(np.log1p(np.maximum(2 * real + (real**2 + imaginary**2), -1))) / 2
        return Modes(np.ones(len(real)), np.minimum(rates, FASTEST_RATE), np.abs(np.arctan2(imaginary, 1 + real)))


class WeightedHankel(ProjectedHankel):
    """For the lags up to 2·rows − 1 of a kernel.

    A greater `growth` makes the matrix smaller, and its bound weaker. Modes that together move no singular value by
    more than `negligible` are left out, and the bound allows for them.
    """

    def __init__(self, kernel: Expansion, rows: int, growth: float = FINE_GROWTH, negligible: float = 0.0) -> None:
        self._kernel, self._left_out = kernel, 0.0
        self._dense = dense = min(rows, max(kernel.degree, 8))
        self.edges = list(range(dense + 1))
        self.sizes = self.edges.copy()
        self._late, self._waves = NO_MODES, np.empty((0, 0), dtype=complex)
        self._suited: dict[int, ProjectedHankel] = {}
        if rows > dense and len(kernel.modes):
            # The modes, anchored at the first lag after the dense rows.
            late = kernel.after(dense).modes
            effects = np.abs(late.weights) * np.exp(np.minimum(late.rates * dense, 300)) * 4 * math.sqrt(rows)
            order = np.argsort(effects)
            slight = order[(np.cumsum(effects[order]) <= negligible) & (late.rates[order] * dense < 300)]
            self._left_out = float(effects[slight].sum())
            self._late = late[np.delete(np.arange(len(late)), slight)]
            self._waves = self._add_blocks(rows, growth)

    def _add_blocks(self, rows: int, growth: float) -> Complexes:
        """Inner products of the late modes with the test vectors: vector × mode. Waves end where their modes do."""
        late, dense = self._late, self._dense
        edges = [dense]
        while edges[-1] < rows:
            edges.append(min(math.ceil(edges[-1] * growth), rows))
        angles, places = np.unique(late.frequencies, return_inverse=True)
        turns = np.array([[turned(angle, edge - dense) for angle in angles.tolist()] for edge in edges])
        fading = np.exp(-np.outer([float(edge - dense) for edge in edges[:-1]], np.minimum(late.rates, FASTEST_RATE)))
        weights = fading * np.abs(late.weights)
        lasting = weights > 1e-9 * np.abs(late.weights) + 1e-30 * weights.max(axis=1, keepdims=True, initial=0)
        alive = lasting @ (places[:, None] == np.arange(len(angles)))
        ends, widths = np.array(edges[1:], dtype=float), np.array(np.diff(np.array(edges, dtype=object)), dtype=float)
        firsts = fading * root_weights(ends - 1)[:, None]
        firsts = firsts * unit(turns[:-1])[:, places] if angles.any() else firsts
        counts = alive @ (1 + (angles % np.pi != 0))
        blocks = [np.empty((0, len(late)))]
        affordable = np.flatnonzero((counts > 0) & (np.cumsum(np.minimum(counts, widths)) - counts < 2 * _MOST_WAVES))
        for (_, is_short), group in groupby(affordable, lambda k: (alive[k].tobytes(), widths[k] <= counts[k])):
            chosen = list(group)
            if is_short:
                sums = [np.vander(late.decays, int(widths[k]), increasing=True).T for k in chosen]
            else:
                spans = np.diff(turns, axis=0)[chosen]
                sums = _waves(late.rates, angles, places, alive[chosen[0]], widths[chosen], spans)
            for block, each in zip(chosen, sums, strict=True):
                if self.sizes[-1] >= dense + _MOST_WAVES or self.edges[-1] != edges[block]:
                    return np.vstack(blocks)
                blocks.append(each * firsts[block])
                self.edges.append(edges[block + 1])
                self.sizes.append(self.sizes[-1] + len(each))
        return np.vstack(blocks)

    def _matrix(self, values: Floats, weights: Complexes) -> Floats:
        """For a sequence with these first values, and these weights on the late modes."""
        dense, late, waves = self._dense, self._late, self._waves
        scales = root_weights(np.arange(float(dense)))
        matrix = np.empty((dense + len(waves),) * 2)
        matrix[:dense, :dense] = linalg.hankel(values[:dense], values[dense - 1 : -1]) * scales * scales[:, None]
        if len(waves):
            powers = np.vander(late.decays, dense + 1, increasing=True).T
            left = np.vstack([scales[:, None] * powers[:-1] * weights, waves * (weights * powers[-1])])
            # The real part of a product, without computing its imaginary part.
            is_real = not np.iscomplexobj(waves)
            matrix[:, dense:] = left.real @ waves.T if is_real else _parts(left.conj()) @ _parts(waves).T
            matrix[dense:, :dense] = matrix[:dense, dense:].T
        return matrix

    @cached_property
    def _values(self) -> Floats:
        return self._kernel.coefficients(2 * self._dense)

    @cached_property
    def _plain(self) -> Floats:
        return self._matrix(self._values, self._late.weights)

    def _difference(self, values: Floats, weights: Complexes) -> Floats:
        late = self._late
        steps = np.expm1(-late.rates) * unit(late.frequencies) + (unit(late.frequencies) - 1)
        return self._matrix(np.diff(values, append=0), weights * steps)

    @cached_property
    def _differenced(self) -> Floats:
        return self._difference(self._values, self._late.weights)

    def pencil_for(self, lead: Lead) -> tuple[Floats, Floats]:
        """Both matrices for another combination of the kernel's lags, between the same test vectors."""
        values = lead.kernel(self._kernel.coefficients(2 * self._dense + len(lead) - 1))
        weights = self._late.times(lead.factor(self._late)).weights
        return self._matrix(values, weights), self._difference(values, weights)

    @cached_property
    def _noise(self) -> float:
        late = np.abs(self._late.weights) @ linalg.norm(self._waves, axis=0) ** 2 if len(self._waves) else 0.0
        return _ROUNDING * float(linalg.norm(self._plain) + late)

    def _sizes_of(self, size: int) -> Floats:
        values = np.linalg.eigvalsh(self._plain[:size, :size])
        return np.sort(np.abs(values))[::-1] - self._noise - self._left_out

    @cached_property
    def _sizes(self) -> Floats:
        return self._sizes_of(len(self._plain))

    @cached_property
    def _krylov(self) -> "Lanczos":
        # Imported here because loading numba takes longer than most answers.
        from memlaw.state.optimal.lanczos import Lanczos

        return Lanczos(self._values, _DEEPEST)

    def suited(self, states: float = math.inf) -> ProjectedHankel:
        """The matrix itself, or for a long finite kernel its part that matters for so many states."""
        if self._dense <= LARGEST_DENSE:
            return self
        depth = 6 * math.ceil(min(12 + 1.5 * states, _DEEPEST) / 6)
        if depth not in self._suited:
            self._suited[depth] = _KrylovHankel(self._krylov, depth)
        return self._suited[depth]

    def lower(self, states: float, edge: int | None = None) -> float:
        """No kernel with so many states is closer. With an `edge`, on the lags up to 2·edges[edge] − 1.

        A seasonal law has each singular value of one season once for each season, so it counts states per season.
        """
        if self._dense <= LARGEST_DENSE:
            return _beyond(self._sizes if edge is None else self._sizes_of(self.sizes[edge]), states)
        if edge is not None and self._dense > edge:
            return WeightedHankel(self._kernel, self.edges[edge]).lower(states)
        return self.suited().lower(states)


class _KrylovHankel(ProjectedHankel):
    def __init__(self, lanczos: "Lanczos", depth: int, *, is_weighted: bool = True) -> None:
        self._lanczos, self._depth, self._energy = lanczos, depth, lanczos.energy
        self._pencil = lanczos.pencil(depth) if is_weighted else lanczos.unweighted(depth)

    @cached_property
    def _unweighted(self) -> "_KrylovHankel":
        return _KrylovHankel(self._lanczos, self._depth, is_weighted=False)

    def starts(self, states: int) -> list[Modes]:
        return [self.truncated(states), self._unweighted.truncated(states)]

    @cached_property
    def _plain(self) -> Floats:
        return np.asarray(self._pencil[0])

    @cached_property
    def _differenced(self) -> Floats:
        return np.asarray(self._pencil[1])

    def estimate(self, states: int) -> float:
        """What the vectors miss counts too, as if it had no large singular value."""
        missed = (1 - 1e-12) * self._energy - float(np.vdot(self._plain, self._plain))
        return self.lower(states) + max(missed, 0)


def _beyond(values: Floats, states: float) -> float:
    whole = int(states)
    rest = np.maximum(values[whole:], 0)
    return float(rest[1:] @ rest[1:] + (whole + 1 - states) * rest[0] ** 2) if len(rest) else 0.0


def root_weights(indices: Floats) -> Floats:
    return np.sqrt(gamma_ratio(indices + 1, -0.5) / math.sqrt(math.pi))


def _parts(matrix: Complexes) -> Floats:
    """Real and imaginary parts, side by side."""
    return np.ascontiguousarray(matrix, dtype=complex).view(float)


def _waves(
    rates: Floats, angles: Floats, places: NDArray[np.intp], used: NDArray[np.bool_], widths: Floats, spans: Floats
) -> list[Complexes]:
    """For each block, the inner products of x^i, from i = 0 on, with orthonormal real waves: wave × mode.

    A mode's frequency is angles[place], and the waves have the `used` ones. `spans` are the angles times the widths.
    """
    if not angles.any():
        return list((np.expm1(-np.outer(widths, rates)) / np.expm1(-rates) / np.sqrt(widths)[:, None])[:, None])
    paired = angles[used] % np.pi != 0
    signed = np.append(angles[used], -angles[used][paired])
    signed_spans = np.hstack([spans[:, used], -spans[:, used][:, paired]])
    # Cosines, then sines, as combinations of the exponentials at the signed angles.
    mix = np.eye(len(signed), dtype=complex)
    own, mirrored = np.flatnonzero(paired), np.arange(len(paired), len(signed))
    mix[own, mirrored], mix[mirrored, own], mix[mirrored, mirrored] = 1, -1j, 1j

    def geometric_sums(others: Floats, other_spans: Floats, places: NDArray[np.intp], rates: Floats) -> Complexes:
        """Σ (e^(i·angle)·x)^k over k < width: block × signed angle × mode."""
        turns, lengths = angle_between(signed[:, None], -others), widths[:, None, None]
        whole = np.where(np.abs(turns) * lengths < 1, turns * lengths, signed_spans[:, :, None] + other_spans[:, None])
        sums = np.expm1(1j * whole)[:, :, places]
        sums *= np.exp(-lengths * rates)
        sums += np.expm1(-lengths * rates)
        steps = np.expm1(1j * turns[:, places] - rates)
        sums *= 1 / np.where(steps == 0, 1, steps)
        sums[:, steps == 0] = widths[:, None]
        return sums

    gram = mix @ geometric_sums(signed, signed_spans, np.arange(len(signed)), np.zeros(len(signed))) @ mix.T
    sizes, axes = np.linalg.eigh(gram.real)
    kept = sizes > _LEAST_INDEPENDENCE * widths[:, None]
    sums = (
        (axes / np.sqrt(np.where(kept, sizes, 1))[:, None]).swapaxes(1, 2)
        @ mix
        @ geometric_sums(angles, spans, places, rates)
    )
    return [each[chosen] for each, chosen in zip(sums, kept, strict=True)]
