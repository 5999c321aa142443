"""Gross errors: values so far beyond all others that no heavy tail explains them.

In a tail of the power-law kind, k·log(kth largest/next largest) is exponential with the same mean for every k (Rényi).
So the values further in say how wide a gap the outermost may leave. Lighter tails leave narrower gaps still.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from memlaw.numerics.arrays import Floats
from memlaw.printing import printed

# How often each test takes an honest value for an error, if the tail is an exact power law.
_FALSE_ALARMS = 1e-4

# The largest of 1e7 Gaussian steps is about 8 times their median size.
_USUAL_STEP = 9.0
_NARROWEST_GAP = 3.0
# A tail with a finite variance leaves a wider one less often than `_FALSE_ALARMS`.
_WIDEST_GAP = 100.0
# A Gaussian tail looks at least this heavy. Ties, as in counts, can make one look lighter.
_LIGHTEST_TAIL = 0.1
# A short series has too little tail to judge by. If the rest keep within so many median steps, as Gaussian values do,
# then a gap of this factor is enough.
_LIGHT_REACH, _WIDE_GAP = 7.0, 5.0
_TAIL_POINTS = 60
_SAMPLE = 2000
_NEIGHBOURS = 7
_MOST_SPIKES = 0.01
# Of the series, for 0 and for any other value. More zeros than this are days without sales or rain.
_MOST_CODES = (0.2, 0.5)


@printed
class Outlier(NamedTuple):
    """A value that was left out as an error.

    Attributes
    ----------
    position : int
        Its index in the series, from 0.
    value : float
        The value as it was given.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000)
    >>> series[70] = -9999
    >>> memlaw.estimate_memory(series).outliers
    [Outlier(position=70, value=-9999)]
    """

    position: int
    value: float


def find_outliers(series: Floats) -> NDArray[np.intp]:
    """The positions of codes such as −9999, and of lone spikes. NaN marks a missing value."""
    absent = np.isnan(series)
    values = series[~absent] if absent.any() else series
    steps = np.abs(np.diff(values))
    if len(values) < 2 * _NEIGHBOURS or steps.max() <= _USUAL_STEP * (step := float(np.median(_sample(steps)))):
        return np.empty(0, dtype=int)
    is_code, places = _is_code(values) | _is_code(-values), np.flatnonzero(~absent)
    groups = places[is_code], np.sort(places[~is_code][_spikes(values[~is_code], step)])
    return np.sort(np.concatenate([each[:0] if _is_regular(each) else each for each in groups]))


def _is_regular(places: NDArray[np.intp]) -> bool:
    """Whether they mostly recur at one period, as the zeros of a shop that closes on Sundays. Errors do not."""
    periods = np.diff(places[np.diff(places, prepend=-2) > 1])
    return len(periods) >= 4 and bool(np.mean(periods == np.median(periods)) > 0.5)


def _spikes(values: Floats, step: float) -> NDArray[np.intp]:
    """A running median follows level shifts and walks, and passes over up to three bad values in a row."""
    deviations = values - ndimage.median_filter(values, _NEIGHBOURS, mode="mirror")
    # Along a slope most values are their own running median, so sizes below the usual step say nothing.
    sizes = np.maximum(np.abs(deviations), step)
    below, above = np.maximum(np.quantile(_sample(deviations), [0.05, 0.95]) * [-1, 1], step)
    is_symmetric = max(below, above) < 2 * min(below, above)
    count = _count_apart(sizes, max(int(_MOST_SPIKES * len(values)), 2), _LIGHT_REACH * step * is_symmetric)
    found = np.argpartition(-sizes, count)[:count]
    # Nothing has followed the last values, so they may be a real jump.
    found = found[found < np.setdiff1d(np.arange(len(values))[-_NEIGHBOURS:], found).max(initial=0)]
    # Where the series is steep or volatile, its own steps there are the measure.
    around = np.clip(found[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1), 1, len(values) - 1)
    local = [np.median(np.abs(values[each] - values[each - 1])) for each in map(np.unique, around)]
    return found[sizes[found] > _LIGHT_REACH * np.array(local)]


def _sample(values: Floats) -> Floats:
    return values[:: len(values) // _SAMPLE | 1]


def _is_code(values: Floats) -> NDArray[np.bool_]:
    """Whether each value is the largest, if that lies far beyond the rest. It may be repeated any number of times."""
    is_largest = values == values.max()
    others = values[~is_largest]
    if len(others) < (1 - _MOST_CODES[bool(values.max())]) * len(values):
        return is_largest & False
    sizes = np.append(others, values.max()) - np.median(_sample(others))
    if np.mean(sizes > 0) < 0.15:
        # This side has no tail to give a scale, as below a rainfall of 0.
        sizes = np.maximum(sizes, np.ptp(others))
    return is_largest & (_count_apart(sizes, 1) == 1)


def _count_apart(sizes: Floats, most: int, light: float = 0.0) -> int:
    """How many of the largest sizes, up to `most`, lie beyond a gap that the next ones do not explain.

    Sizes that end below `light` have a light tail.
    """
    points = min(max(len(sizes) // 8, 6), _TAIL_POINTS)
    top = -np.sort(np.partition(-sizes, most + points)[: most + points + 1])
    top = top[top > 0]
    if (most := len(top) - points - 1) < 1:
        return 0
    gaps, ranks = -np.diff(np.log(top)), np.arange(1, len(top))
    tails = np.convolve(ranks * gaps, np.ones(points) / points, "valid")[1:]
    tails = np.maximum(tails, _LIGHTEST_TAIL)
    # The root of k, in place of k, asks more of a group of values than of one.
    chances = special.fdtrc(2, 2 * points, gaps[:most] * np.sqrt(ranks[:most]) / tails)
    is_wide = (top[1 : most + 1] < light) & (gaps[:most] > np.log(_WIDE_GAP))
    apart = np.flatnonzero(
        is_wide
        | (gaps[:most] > np.log(_WIDEST_GAP))
        | ((chances < _FALSE_ALARMS) & (gaps[:most] > np.log(_NARROWEST_GAP)))
    )
    return int(apart[-1]) + 1 if len(apart) else 0
