"""A kernel against the envelope gain·ρ^(j−1) of a contracting recurrence (Thm. 6)."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.sums import finite_sum, infinite_sum

# Spaced for a crossing to be bracketed, and then pinned down, in a few vector evaluations.
_UNIT_GRID = np.linspace(0, 1, 129)


@dataclass(frozen=True)
class Envelope:
    """gain·e^(−margin·(j−1)), with margin = −log ρ."""

    gain: float
    margin: float

    def at(self, lags: Floats) -> Floats:
        return self.gain * np.exp(-self.margin * (lags - 1))

    def covered_lags(self, law: Law) -> tuple[float, float] | None:
        """The first and last lag from 2 on at which the envelope is at least |a_j|.

        A mixture of one sign is log-convex, so those lags are consecutive.
        """

        def headroom(lags: Floats) -> Floats:
            sizes = np.maximum(np.abs(law.coefficients(lags)), 1e-320)
            return math.log(self.gain) - self.margin * (lags - 1) - np.log(sizes)

        if self.gain == 0 or self.margin == math.inf:
            return None
        # No kernel in the range of doubles is still covered after the envelope has fallen by e^−1000.
        lags = np.unique(np.floor(2 * (1 + 500 / self.margin) ** _UNIT_GRID))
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

    def shortfall(self, law: Law) -> float:
        """Σ max(|a_j| − envelope, 0)² over j ≥ 2."""

        def term(lags: Floats) -> Floats:
            return (np.abs(law.coefficients(lags)) - self.at(lags)) ** 2

        first, last = self.covered_lags(law) or (2.0, 1.0)
        tail = infinite_sum(term, last + 1, excess_decay=1 + 2 * law.tail_exponent, scale=1 / self.margin)
        return tail + finite_sum(term, 2, first - 1) if first > 2 else tail


def _between(start: float, end: float) -> Floats:
    return np.round(start + (end - start) * _UNIT_GRID)
