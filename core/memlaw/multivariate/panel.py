"""Several series side by side, and the regressors that heads make of them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.multivariate.grid import slices
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MOST_SERIES, as_array, checked_array, shape_of
from memlaw.numerics.arrays import Floats


def checked_series(series: ArrayLike) -> Floats:
    """A row for each time, oldest first."""
    values = as_array("series", series, 2)
    if values.shape[1] > MOST_SERIES:
        remedy = f"Give a row for each time, with at most {MOST_SERIES} series in it."
        raise InputError("shape_mismatch", "series", f"It is {shape_of(values)}.", remedy)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        cause = f"Value {row + 1:,} of series {column + 1} is missing or not finite."
        raise InputError("invalid_series", f"series[{row}][{column}]", cause, "Give a stretch without gaps.")
    return checked_array("series", values, 2)


def filtered(series: Floats, heads: Heads, states: Floats) -> Iterator[tuple[slice, Floats]]:
    """Stretches of rows, each with its times × heads × series regressors. `states` ends after the last row."""
    # Imported here because loading numba takes longer than most answers.
    from memlaw.multivariate.steps import filter_series

    series, taps, mixing = (np.ascontiguousarray(each) for each in (series, heads.taps, heads.mixing))
    for rows in slices(len(series), len(heads) * series.shape[1]):
        out = np.empty((len(series[rows]), len(heads), series.shape[1]))
        filter_series(series, rows.start, taps, heads.losses, mixing, states, out)
        yield rows, out
