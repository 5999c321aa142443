"""Searches along a line: where a falling curve meets a level, and how high a rippling one gets."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from memlaw.numerics.arrays import Floats

_ZOOM = np.linspace(0, 1, 17)  # Each round keeps two of these 16 intervals, so it narrows a bracket 8 times.

# Curves are good to about 1e-15, so neighbours closer than this cannot be told apart.
_RESOLUTION = 10**15


def first_at_or_below(curve: Callable[[int], float], level: float, *, guess: float, decay: float) -> int:
    """The smallest n ≥ 0 with curve(n) ≤ level, for a positive curve that falls roughly like n^−decay.

    Secant steps on log-log axes need only a handful of evaluations. Above 10¹⁵ the answer is
    rounded up in its sixteenth digit. It falls back on bisection and returns only once the bracket has closed, so it
    has always converged. SciPy's `brentq` needs a bracket to start from, and twice the evaluations.
    """
    above, below = -1, math.inf
    position = max(round(guess), 0)
    previous: tuple[float, float] | None = None
    steps = 0
    while True:
        value = curve(position)
        if value <= level:
            below = position
        else:
            above = position
        if below - above <= max(1, above // _RESOLUTION):
            return int(below)
        here, excess = position + 0.5, math.log(max(value / level, 1e-300))
        if previous and abs(run := math.log(here / previous[0])) > 1e-9:
            decay = max((previous[1] - excess) / run, 0.05)
        previous = here, excess
        target = math.ceil(here * math.exp(min(excess / decay, 30)) - 0.5)
        steps += 1
        if steps > 12 and below < math.inf:
            target = (above + int(below)) // 2
        position = int(min(max(target, above + max(1, above // _RESOLUTION)), below - 1))


def first_true(holds: Callable[[int], bool], guess: int, most: int) -> int:
    """A count from 1 to `most` that holds, where the one before does not. `most` is taken to hold, and not tried."""
    low, high, count, stride = 0, most, guess, 1
    while high - low > 1:
        count = min(max(count, low + 1), high - 1)
        low, high = (low, count) if holds(count) else (count, high)
        # Steps away from the guess double until both ends are known.
        count = high - stride if not low else low + stride if high == most else (low + high) // 2
        stride *= 2
    return high


def summits(heights: Floats) -> NDArray[np.intp]:
    """The indices of the local maxima, ends included."""
    padded = np.pad(heights, 1, constant_values=-np.inf)
    return np.flatnonzero((heights >= padded[:-2]) & (heights > padded[2:]))


def zoomed_maximum(
    curve: Callable[[Floats], Floats], places: Floats, heights: Floats, most: int = 1000, rounds: int = 8
) -> float:
    """The maximum of a curve whose every ripple shows in `heights`, by zooming in on the `most` highest.

    It has no stopping rule that could fail: the error in height falls about 64 times a round. SciPy's `find_minimum`
    takes 8 times as long on a cheap curve, and cannot bracket a maximum at either end.
    """
    tops = summits(heights)
    tops = tops[np.argsort(-heights[tops])[:most]]
    low, high = places[np.maximum(tops - 1, 0)], places[np.minimum(tops + 1, len(places) - 1)]
    rows, highest = np.arange(len(tops)), float(heights.max())
    for _ in range(rounds):
        points = low[:, None] + (high - low)[:, None] * _ZOOM
        values = curve(points.ravel()).reshape(points.shape)
        best, highest = values.argmax(axis=1), max(highest, float(values.max()))
        low, high = points[rows, np.maximum(best - 1, 0)], points[rows, np.minimum(best + 1, len(_ZOOM) - 1)]
    return highest
