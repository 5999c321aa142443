"""The spectrum of what a memory reads, on frequencies that resolve it, and whether it has one at all."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlaw.errors import InputError
from memlaw.multivariate.grid import SIDES, Grid, slices
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MatrixMemory
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.panels import ORDER, Panels, interpolation_errors
from memlaw.numerics.search import zoomed_maximum
from memlaw.outcomes import EPSILON

# Gauss's rule doubles these digits.
_INTERPOLATION_ERROR = 1e-8
# Results lose about log₁₀ of the sensitivity in digits.
_HIGHEST_SENSITIVITY = 1e10
_NEAR_ROOT = 1e-6  # An eigenvalue of I − A(z) below this makes too high a sensitivity a unit root.
_MOST_CELLS = 1e8  # Caps the work of one refinement, in matrix entries over all frequencies.
_MOST_KEPT_CELLS = 6e6  # Up to so many entries, about 200 MB, samples are kept and not computed again.


class Unstable(InputError):
    """The autoregression has no stationary solution."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__("explosive_autoregression", field, cause, "Make its matrices smaller.")


class Samples(NamedTuple):
    """The transfer function and the spectrum, which is root·root*, at some of the frequencies."""

    grid: Grid
    transfer: Complexes
    root: Complexes

    @property
    def weighted(self) -> Complexes:
        """The spectrum, times each frequency's weight."""
        return self.grid.weights[:, None, None] * (self.root @ self.root.conj().mT)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Iterating gives its `Samples` over the whole grid, in batches."""

    memory: MatrixMemory
    grid: Grid

    @classmethod
    def of(cls, memory: MatrixMemory, *others: Heads) -> "Spectrum":
        """It resolves the other heads too. An unstable memory is refused."""
        return cls(memory, Grid.of(resolving_panels(memory, Heads.joined([memory.heads, *others]).panels(), "memory")))

    def at(self, grid: Grid) -> Samples:
        memory, transfer = self.memory, self.memory.transfer(grid)
        if memory.input == "innovations":
            return Samples(grid, transfer, np.broadcast_to(memory.noise_root, transfer.shape))
        root = np.linalg.solve(whitening(memory, grid, transfer), memory.noise_root / memory.units[:, None])
        return Samples(grid, transfer, memory.units[:, None] * root)

    def __iter__(self) -> Iterator[Samples]:
        cells = self.memory.dimension**2
        is_small = len(self.grid.offsets) * cells <= _MOST_KEPT_CELLS
        return iter(self._kept) if is_small else map(self.at, self.grid.pieces(cells))

    @cached_property
    def _kept(self) -> list[Samples]:
        return list(map(self.at, self.grid.pieces(self.memory.dimension**2)))

    @cached_property
    def range(self) -> tuple[float, float]:
        """m and M of Thm. 34: the least and the largest eigenvalue of the spectrum at any frequency."""
        if self.memory.input == "innovations":
            return noise_range(self.memory)
        ends = suprema(lambda grid: _eigenvalue_ends(self.at(grid).root) * [-1, 1], self.grid, self.memory.dimension)
        return -float(ends[0]), float(ends[1])


def noise_range(memory: MatrixMemory) -> tuple[float, float]:
    """The least and the largest eigenvalue of the innovations' covariance."""
    return tuple(_eigenvalue_ends(memory.noise_root[None])[0].tolist())


def _eigenvalue_ends(roots: Complexes | Floats) -> Floats:
    """The least and the largest eigenvalue of root·root*, for each of the roots."""
    ends: Floats = np.linalg.svd(roots, compute_uv=False)[:, [-1, 0]]
    # In mixed units the least is lost in the rounding of the largest, but it is the largest of the inverse.
    if (lost := ends[:, 0] < 1e-6 * ends[:, 1]).any():
        units = np.linalg.norm(roots[lost], axis=2, keepdims=True)
        ends[lost, 0] = 1 / np.linalg.norm(np.linalg.inv(roots[lost] / units) / units.mT, 2, axis=(1, 2))
    return ends**2


def whitening(memory: MatrixMemory, grid: Grid, transfer: Complexes) -> Complexes:
    """I − Σ A_j·z^j, with each series in the units of its own noise."""
    ratios = memory.units / memory.units[:, None]
    return np.eye(memory.dimension) - grid.powers(np.ones(1))[:, :, None] * transfer * ratios


def suprema(curves: Callable[[Grid], Floats], grid: Grid, dimension: int) -> Floats:
    """The highest value in each column of `curves`, which the grid resolves."""

    def values(side: float, offsets: Floats) -> Floats:
        return np.concatenate([curves(piece) for piece in Grid.at(side, offsets).pieces(dimension**2)])

    def highest(side: float) -> list[float]:
        offsets = np.concatenate([[0.0], grid.offsets[grid.sides == side], [math.pi / 2]])
        most = int(np.clip(2000 // dimension**2, 2, 30))
        return [
            zoomed_maximum(lambda at, column=column: values(side, at)[:, column], offsets, heights, most, rounds=4)  # type: ignore[misc]
            for column, heights in enumerate(values(side, offsets).T)
        ]

    return np.max([highest(side) for side in SIDES], axis=0)


def resolving_panels(memory: MatrixMemory, panels: list[Panels], field: str) -> list[Panels]:
    """The panels, halved until they resolve the spectrum.

    det(I − A(z)) turns by π over the half circle for each root inside the disc, so a stable memory has no net turn.
    Panels that cannot be resolved end in a refusal.

    `laws.extremes` counts the turns of a scalar filter, and cannot serve here. It takes each step of the phase to be
    below π, but the equal roots of n series turn a determinant n times as fast, so it calls stable memories explosive.
    """
    if memory.input == "innovations":
        return panels
    resolved, turn, count = [], 0.0, 0
    for side, pending in zip(SIDES, panels, strict=True):
        lows, highs = [], []
        while len(pending.low):
            if (count := count + len(pending.low)) * ORDER * (memory.dimension**2 + 200) > _MOST_CELLS:
                cause = "Its spectrum has too many sharp peaks to integrate."
                raise InputError("too_long", field, cause, "Use fewer lags or fewer series.")
            groups = slices(len(pending.low), ORDER * memory.dimension**2)
            found = [_examine(memory, side, Panels(pending.low[each], pending.high[each]), field) for each in groups]
            smooth, turns = map(np.concatenate, zip(*found, strict=True))
            if not (smooth | pending.divisible).all():
                raise _unit_root(field)
            turn += side * turns[smooth].sum()
            lows.append(pending.low[smooth])
            highs.append(pending.high[smooth])
            pending = pending.halve(~smooth)
        resolved.append(Panels(np.concatenate(lows), np.concatenate(highs)))
    if roots := abs(round(turn / math.pi)):
        raise Unstable(field, f"The autoregression is explosive: det(I − A(z)) has {roots} of its roots in |z| < 1.")
    return resolved


def _examine(memory: MatrixMemory, side: float, panels: Panels, field: str) -> tuple[NDArray[np.bool_], Floats]:
    """Whether each panel resolves the spectrum, and how far the determinant turns across it."""
    offsets = np.column_stack([panels.low, panels.nodes, panels.high])
    grid, size = Grid.at(side, offsets.ravel()), memory.dimension
    filters = whitening(memory, grid, memory.transfer(grid)).reshape(*offsets.shape, size, size)
    phases, logs = np.linalg.slogdet(filters)
    if not np.isfinite(logs).all():
        raise _unit_root(field)
    inverses = np.linalg.inv(filters)
    norms = np.linalg.norm(memory.matrices * (memory.units / memory.units[:, None]), axis=(1, 2))
    with np.errstate(over="ignore", invalid="ignore"):
        gains = np.linalg.norm(inverses, axis=(2, 3))
        sensitivity = (gains * (1 + memory.heads.term_sizes(grid) @ norms).reshape(offsets.shape)).max(axis=1) / size
    if not sensitivity.max() < _HIGHEST_SENSITIVITY:
        raise _too_sensitive(filters[sensitivity.argmax()], field)
    # The logarithm shows every root, however little it adds to the spectrum.
    powers = (gains / gains.max(axis=1, keepdims=True)) ** 2
    errors = np.maximum(interpolation_errors(logs[:, 1:-1]), interpolation_errors(powers[:, 1:-1]))
    smooth = errors < np.maximum(_INTERPOLATION_ERROR, 100 * size * EPSILON * sensitivity)

    # Many equal roots can turn the determinant by more than π between two nodes. The traces say how many times.
    forth = np.einsum("pkij,pkji->pk", inverses[:, :-1], filters[:, 1:])
    back = np.einsum("pkij,pkji->pk", inverses[:, 1:], filters[:, :-1])
    expected = (forth - back).imag / 2
    steps = expected + np.angle(phases[:, 1:] / phases[:, :-1] * np.exp(-1j * expected))
    return smooth, steps.sum(axis=1)


def _too_sensitive(filters: Complexes, field: str) -> InputError:
    """A matrix that is far from normal amplifies as much as a unit root does, and can still be stable."""
    if np.abs(np.linalg.eigvals(filters)).min() < _NEAR_ROOT:
        return _unit_root(field)
    cause = "It amplifies its innovations so much that rounding hides its spectrum, and whether it is stable."
    return InputError("out_of_range", field, cause, "If the series differ in their units, give their covariance.")


def _unit_root(field: str) -> Unstable:
    return Unstable(field, "The autoregression has a unit root, or is within rounding of one.")
