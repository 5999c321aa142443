"""Frequencies in [0, π], each as an offset from the nearer end, so that slow modes of either sign keep their digits.

The nodes and weights are those of `numerics.panels`. Scalar laws walk them one `numerics.sides.Side` at a time, as
they can have a pole at any frequency. Heads have only real decays, so there are always the same two sides. A `Grid`
holds both in one array with their weights, and a matrix is then solved at all frequencies in one call.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.panels import Panels

SIDES = (1.0, -1.0)

_CELLS_AT_ONCE = 2**19  # Of a temporary array: 8 MB of complex numbers.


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

    def pieces(self, cells: int) -> Iterator["Grid"]:
        """Short enough for arrays with so many cells at each frequency."""
        for part in slices(len(self.offsets), cells):
            yield Grid(self.sides[part], self.offsets[part], self.weights[part])

    def powers(self, exponents: Floats) -> Complexes:
        """z^exponent at z = e^(−iω), with a row for each frequency."""
        signs = np.where(exponents % 2 == 1, self.sides[:, None], 1.0)
        return signs * np.exp(-1j * np.outer(self.sides * self.offsets, exponents))

    def polynomials(self, terms: Floats) -> Complexes:
        """Σ terms[k]·z^k for each column, from two tables of about √k powers each."""
        width, count = math.isqrt(len(terms)) + 1, terms.shape[1]
        table = np.zeros((width, width * count), dtype=complex)
        table.reshape(width**2, count)[: len(terms)] = terms
        steps = np.arange(float(width))
        sums = [
            each.powers(steps)[:, None] @ (each.powers(width * steps) @ table).reshape(len(each.sides), width, count)
            for each in self.pieces(width * count)
        ]
        return np.concatenate(sums)[:, 0]

    def one_pole(self, rates: Floats, signs: Floats) -> Complexes:
        """1/(1 − sign·e^(−rate)·z), with a row for each frequency."""
        minus_one = np.expm1(-rates - 1j * (self.sides * self.offsets)[:, None])
        return 1 / np.where(self.sides[:, None] == signs, -minus_one, 2 + minus_one)


def slices(count: int, cells: int) -> Iterator[slice]:
    step = max(_CELLS_AT_ONCE // max(cells, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))
