"""A series split by time into windows to train, validate and test on. Only the first part is ever fitted."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from memlaw.context.predictor import finite_predictor
from memlaw.errors import InputError
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.series.aligned import Aligned
from memlaw.series.estimate import estimate_of, screened
from memlaw.series.observations import SHORTEST_SERIES, observed_span
from memlaw.series.options import Fitting
from memlaw.series.target import Target

Origins = NDArray[np.intp]

_PARTS = ("training", "validation", "test")
_FEWEST_WINDOWS = 20
_LONGEST_PAST = 4096
_FILLING_LAGS = 256


def random_part(series: Aligned, shares: Sequence[float], fitting: Fitting) -> tuple[Law, Floats, list[int]]:
    """The law of the training part, the values that follow it, and where validation and test begin among those.

    The values are transformed, less their seasons, regressors and line, and differenced. NaN marks a missing one.
    """
    with series.naming_rows():
        given = screened(series, fitting.get("transform"), fitting.get("keep_outliers", False))[0]
    span = observed_span(given, math.ceil(SHORTEST_SERIES * sum(shares) / shares[0]))
    cuts = [span.start + round((span.stop - span.start) * each / sum(shares)) for each in np.cumsum(shares[:2])]
    model = estimate_of(series.part(0, cuts[0]), fitting).model
    values = model.read(series)[1] - model.fitted_part(len(given))
    # The model knows the gross errors of the training part alone.
    values[cuts[0] :][np.isnan(given[cuts[0] :])] = np.nan
    first = span.start + model.differences
    return model.law, np.diff(values[span], model.differences), [cut - first for cut in cuts]


class SeriesSplits:
    """A window is named by its origin, the index of its newest value. All values are divided by `scale`.

    A window belongs to the part that holds all that it forecasts. Its inputs may reach back into earlier parts.
    """

    def __init__(self, law: Law, values: Floats, cuts: Sequence[int], context: int, target: Target) -> None:
        self._law, self._edges, self._context, self._target = law, [0, *cuts, len(values)], context, target
        self.scale = math.sqrt(np.nanmean(values[: cuts[0]] ** 2))
        self._values = values / self.scale

    def origins(self, part: int, most: int) -> Origins:
        """Those whose newest input and whose target were observed. Of more than `most`, a fixed sample."""
        first, stop = list(pairwise(self._edges))[part]
        found = np.arange(max(first, self._context) - 1, stop - self._target.lead)
        if len(found):
            found = found[~np.isnan(self._values[found] + self.targets[found])]
        if len(found) < _FEWEST_WINDOWS:
            cause = f"Its {_PARTS[part]} part has {len(found)} usable windows, and needs {_FEWEST_WINDOWS}."
            remedy = "Shorten the context or the lead, or give more values, or fewer missing ones."
            raise InputError("invalid_series", "series", cause, remedy)
        return found if len(found) <= most else np.sort(np.random.default_rng(part).choice(found, most, replace=False))

    @cached_property
    def targets(self) -> Floats:
        """For each origin. With differences it is what the coming ones add to the forecast of the series itself."""
        shares, is_missing = self._target.summed(self._law.differences), np.isnan(self._values)
        sums, gaps = (
            convolved(*pair)[self._target.lead : len(is_missing)]
            for pair in ((shares, np.nan_to_num(self._values)), (1.0 * (shares != 0), 1.0 * is_missing))
        )
        return np.where(gaps > 0.5, np.nan, sums)

    def windows(self, origins: Origins) -> Floats:
        """Oldest input first."""
        return np.asarray(sliding_window_view(self._filled, self._context)[origins + 1 - self._context])

    def best_forecasts(self, origins: Origins) -> Floats:
        """The law's, from as long a past as the first of these origins has."""
        lags, target = max(min(int(origins[0]) + 1, _LONGEST_PAST), self._context), self._target
        weights = finite_predictor(self._law, lags, lead=target.lead, predict=target.predict).weights
        return convolved(weights, self._filled)[origins]

    @cached_property
    def _filled(self) -> Floats:
        """A missing input is its forecast from the past, kept within the training values so that it cannot run away."""
        weights, training = finite_predictor(self._law, _FILLING_LAGS).weights[::-1], self._values[: self._edges[1]]
        least, most = float(np.nanmin(training)), float(np.nanmax(training))
        filled = np.append(np.zeros(_FILLING_LAGS), self._values)
        for index in np.flatnonzero(np.isnan(filled)).tolist():
            filled[index] = min(max(weights @ filled[index - _FILLING_LAGS : index], least), most)
        return filled[_FILLING_LAGS:]
