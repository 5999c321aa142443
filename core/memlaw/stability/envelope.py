"""A smooth kernel against the envelope gain·ρ^(j−1) of a contracting recurrence (Thm. 6)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.sums import Remainder, finite_sum, infinite_sum

# Spaced for a crossing to be bracketed, and then pinned down, in a few vector evaluations.
_UNIT_GRID = np.linspace(0, 1, 129)


@dataclass(frozen=True)
class SmoothKernel:
    """|a_j| for j from `first` to `last`, log-convex in j. Beyond the lag `scale` it tends to a power of j.

    If it tends to a sum of powers, `squares_beyond` gives the integral of its square from a distant lag on.
    """

    sizes: Callable[[Floats], Floats]
    first: float
    last: float
    tail_exponent: float
    scale: float = 1.0
    squares_beyond: Remainder | None = None


@dataclass(frozen=True)
class Envelope:
    """gain·e^(−margin·(j−1)), with margin = −log ρ."""

    gain: float
    margin: float

    def at(self, lags: Floats) -> Floats:
        return self.gain * np.exp(-min(self.margin, 1e3) * (lags - 1))

    def covered_lags(self, kernel: SmoothKernel) -> tuple[float, float] | None:
        """The first and last lag at which the envelope is at least |a_j|. By convexity those lags are consecutive."""

        def headroom(lags: Floats) -> Floats:
            return math.log(self.gain) - self.margin * (lags - 1) - np.log(np.maximum(kernel.sizes(lags), 1e-320))

        if self.gain == 0 or self.margin == math.inf:
            return None
        # No kernel in the range of doubles is still covered after the envelope has fallen by e^−1000.
        lags = np.unique(np.floor(kernel.first * (1 + 1000 / (self.margin * kernel.first)) ** _UNIT_GRID))
        room = headroom(lags)
        while room.max() < 0:
            peak = int(room.argmax())
            low, high = lags[max(peak - 1, 0)], lags[min(peak + 1, len(lags) - 1)]
            if high - low <= max(2, 1e-15 * high):
                return None
            lags = np.unique(_between(low, high))
            room = headroom(lags)
        covered = np.flatnonzero(room >= 0)

        def edge(inside: int, outside: int) -> float:
            near, far = lags[inside], lags[min(max(outside, 0), len(lags) - 1)]
            while abs(far - near) > max(1, 1e-15 * far):
                trials = _between(near, far)
                last = np.count_nonzero(headroom(trials[1:-1]) >= 0)
                near, far = trials[last], trials[last + 1]
            return float(near)

        return edge(covered[0], covered[0] - 1), edge(covered[-1], covered[-1] + 1)

    def shortfall(self, kernel: SmoothKernel) -> float:
        """Σ max(|a_j| − envelope, 0)²."""

        def term(lags: Floats) -> Floats:
            return (kernel.sizes(lags) - self.at(lags)) ** 2

        first, last = self.covered_lags(kernel) or (kernel.first, kernel.first - 1)
        before = finite_sum(term, kernel.first, min(first - 1, kernel.last)) if first > kernel.first else 0.0
        if kernel.last < math.inf:
            return before + finite_sum(term, last + 1, kernel.last)
        scale, decay = max(kernel.scale, 1 / self.margin), 1 + 2 * kernel.tail_exponent
        return before + infinite_sum(term, last + 1, excess_decay=decay, scale=scale, beyond=kernel.squares_beyond)


def _between(start: float, end: float) -> Floats:
    return np.round(start + (end - start) * _UNIT_GRID)
