"""The part of a series that follows a fixed rule with unknown coefficients: a constant, a line, and waves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memlaw.numerics.arrays import Floats

_BLOCK = 2**16


@dataclass(frozen=True)
class Regressors:
    """The first `terms` powers of time, and a cosine and a sine at each frequency in `waves`.

    Powers that `differences` would remove are left out, and so is the sine at π.
    """

    terms: int = 0
    waves: tuple[float, ...] = ()

    def count(self, differences: int) -> int:
        return len(self.rows(np.zeros(1), differences))

    def _each(self, times: Floats, differences: int) -> Iterator[Floats]:
        yield from (times**power for power in range(differences, self.terms))
        for frequency in self.waves:
            yield from (wave(frequency * times) for wave in (np.cos, np.sin)[: 1 + (frequency < math.pi)])

    def rows(self, times: Floats, differences: int) -> Floats:
        return np.vstack([np.empty((0, len(times))), *self._each(times, differences)])

    def combined(self, coefficients: Floats, times: Floats, differences: int) -> Floats:
        terms = zip(coefficients, self._each(times, differences), strict=True)
        return sum((coefficient * row for coefficient, row in terms), np.zeros(len(times)))

    def fitted(self, values: Floats, differences: int) -> Floats:
        """The coefficients for the times 0, 1, …, by least squares on the differences that are not NaN."""
        count = self.count(differences)
        gram, products = np.zeros((count, count)), np.zeros(count)
        for start in range(0, len(values) - differences if count else 0, _BLOCK):
            block = values[start : start + _BLOCK + differences]
            rows = np.diff(self.rows(start + np.arange(float(len(block))), differences), differences)
            seen = ~np.isnan(block := np.diff(block, differences))
            gram += rows[:, seen] @ rows[:, seen].T
            products += rows[:, seen] @ block[seen]
        sizes = np.sqrt(np.maximum(np.diag(gram), 1e-300))
        return np.linalg.lstsq(gram / sizes / sizes[:, None], products / sizes)[0] / sizes
