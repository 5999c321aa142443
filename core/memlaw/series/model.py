"""A law, together with what ties it to a series."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between, require_whole
from memlaw.laws.kinds import as_law
from memlaw.laws.law import MOST_DIFFERENCES, Law
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.observations import checked
from memlaw.series.outliers import Outlier
from memlaw.series.regressors import Regressors
from memlaw.series.transforms import Transform


class Model(Result):
    """All that a forecast needs: after `transform`, a fixed part plus something whose `differences` follow `law`.

    The fixed part is a constant or a line, with sinusoids and steps. Forecasts estimate it from the series, and their
    errors allow for that.

    Attributes
    ----------
    law : Law
        The memory of the random part.
    differences : int
        How often the series is differenced before it follows the law, up to 2. The default is the law's own number.
    transform : {"log", "log1p", "sqrt"} or None
        The scale on which the series is modelled.
    has_trend : bool
        Whether the fixed part has a slope.
    mean : float or None
        The constant, if it is known and need not be estimated.
    waves : tuple of float
        The frequencies of the sinusoids, in radians a step.
    breaks : tuple of int
        The positions, from 0, at which a new level starts.
    outliers : tuple of Outlier
        Each counts as missing, if the series has that value at that position.

    Examples
    --------
    >>> import memlaw
    >>> walk = memlaw.Model(memlaw.Fractional(0), differences=1)
    >>> memlaw.forecast(walk, [1.0, 4.0, 3.0], 2).mean.round(6).tolist()
    [3.0, 3.0]
    """

    law: Law
    differences: int = 0
    transform: Transform = None
    has_trend: bool = False
    mean: float | None = None
    waves: tuple[float, ...] = ()
    breaks: tuple[int, ...] = ()
    outliers: tuple[Outlier, ...] = ()

    def __post_init__(self) -> None:
        law = as_law(self.law)
        vars(self).update(law=law, differences=self.differences or law.differences)
        require_whole("differences", self.differences, 0, MOST_DIFFERENCES)
        for frequency in self.waves:
            require_between("waves", frequency, 1e-7, math.pi)
        if self.mean is not None:
            require_between("mean", self.mean, -1e100, 1e100)
            if self.differences or self.has_trend:
                cause = "A series with a trend or with differences has no constant mean."
                raise InputError("conflicting_fields", "mean", cause, "Leave it out.")

    @property
    def regressors(self) -> Regressors:
        return Regressors((self.mean is None) + self.has_trend, self.waves, self.breaks)

    @property
    def fewest_values(self) -> int:
        """That a forecast needs."""
        return self.differences + self.regressors.count(self.differences) + 1

    def values_of(self, series: ArrayLike) -> Floats:
        """After the transform, with NaN for each outlier."""
        given = checked(series)
        if places := [place for place, value in self.outliers if place < len(given) and given[place] == value]:
            given = given.copy()
            given[places] = np.nan
        return checked(given, self.transform)

    def for_span(self, values: Floats, span: slice) -> "Model":
        """The model of these values alone. It has their positions, and only the breaks that they show."""
        regressors = self.regressors.since(span.start)
        if regressors.breaks:
            regressors = regressors.seen_at(np.flatnonzero(~np.isnan(values[span])))
        return replace(self, breaks=regressors.breaks, outliers=())

    def coefficients(self, values: Floats) -> Floats:
        """Of the fixed part of these transformed values."""
        return self.regressors.fitted(values - (self.mean or 0), self.differences)

    def fixed_part(self, coefficients: Floats, start: int, count: int) -> Floats:
        times = start + np.arange(float(count))
        return (self.mean or 0) + self.regressors.combined(coefficients, times, self.differences)
