"""The part of a series that follows a fixed rule with unknown coefficients: a constant, a line, waves and shifts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from memlaw.numerics.arrays import Floats

_BLOCK = 2**16


@dataclass(frozen=True)
class Regressors:
    """The first `terms` powers of time, a cosine and a sine at each frequency in `waves`, and a step at each break.

    Powers that `differences` would remove are left out, and so is the sine at π. A step is −1 before its break and 0
    from there on, so the constant is the latest level.
    """

    terms: int = 0
    waves: tuple[float, ...] = ()
    breaks: tuple[int, ...] = ()

    def count(self, differences: int) -> int:
        return len(self.rows(np.zeros(1), differences))

    def since(self, origin: int) -> "Regressors":
        """For a time that is 0 at `origin`."""
        return replace(self, breaks=tuple(each - origin for each in self.breaks))

    def seen_at(self, times: NDArray[np.intp]) -> "Regressors":
        """Without the breaks that values at these rising times cannot show."""
        places = dict(zip(np.searchsorted(times, self.breaks).tolist(), self.breaks, strict=True))
        return replace(self, breaks=tuple(each for place, each in places.items() if 0 < place < len(times)))

    def _each(self, times: Floats, differences: int) -> Iterator[Floats]:
        yield from (times**power for power in range(differences, self.terms))
        for frequency in self.waves:
            yield from (wave(frequency * times) for wave in (np.cos, np.sin)[: 1 + (frequency < math.pi)])
        yield from (-1.0 * (times < each) for each in self.breaks)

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
