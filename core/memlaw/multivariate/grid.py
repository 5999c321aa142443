"""Frequencies in [0, π], each as an offset from the nearer end, so that slow modes of either sign keep their digits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.panels import Panels

SIDES = (1.0, -1.0)

_CELLS_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class Grid:
    """The frequency is `offset` on side 1, and π − `offset` on side −1. The weights average over the circle."""

    sides: Floats
    offsets: Floats
    weights: Floats

    @classmethod
    def at(cls, side: float, offsets: Floats) -> "Grid":
        return cls(np.full(len(offsets), side), offsets, np.zeros(len(offsets)))

    @classmethod
    def of(cls, panels: list[Panels]) -> "Grid":
        """From the panels of each side."""
        sides = np.repeat(SIDES, [each.nodes.size for each in panels])
        offsets = np.concatenate([each.nodes[np.argsort(each.low)].ravel() for each in panels])
        weights = np.concatenate([each.weights[np.argsort(each.low)].ravel() for each in panels])
        return cls(sides, offsets, weights / math.pi)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Grid":
        return Grid(self.sides[chosen], self.offsets[chosen], self.weights[chosen])

    def pieces(self, cells: int) -> Iterator["Grid"]:
        """Short enough for arrays with so many cells at each frequency."""
        return (self[part] for part in slices(len(self), cells))

    def powers(self, exponents: NDArray[Any]) -> Complexes:
        """z^exponent at z = e^(−iω), with a row for each frequency."""
        signs = np.where(exponents % 2 == 1, self.sides[:, None], 1.0)
        return signs * np.exp(-1j * np.outer(self.sides * self.offsets, exponents))

    def one_pole(self, rates: Floats, signs: Floats) -> Complexes:
        """1/(1 − sign·e^(−rate)·z), with a row for each frequency."""
        minus_one = np.expm1(-rates - 1j * (self.sides * self.offsets)[:, None])
        return 1 / np.where(self.sides[:, None] == signs, -minus_one, 2 + minus_one)


def slices(count: int, cells: int) -> Iterator[slice]:
    step = max(_CELLS_AT_ONCE // max(cells, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))


def graded_panels(rates: Floats, signs: Floats, lags: int) -> list[Panels]:
    """For each side, panels that resolve these modes and so many lags."""
    lowest = [rates[signs == side].min(initial=1.0) / 2 for side in SIDES]
    nowhere = np.empty(0, dtype=complex)
    return [Panels.graded(low, math.pi / 2, nowhere, from_zero=True, degree=lags, ratio=2) for low in lowest]
