"""A law, together with what ties it to a series."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.errors import InputError, require_between, require_whole
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.series.observations import Transform
from memlaw.series.regressors import Regressors
from memlaw.series.shape import MOST_DIFFERENCES


@dataclass(frozen=True)
class Model:
    """After `transform`, the series is a fixed part plus something whose `differences` follow `law`.

    The fixed part is a constant, or a line with `has_trend`, and a sinusoid at each frequency in `waves`. Forecasts
    estimate it, except for a constant given as `mean`, and their errors allow for that.
    """

    law: Law
    differences: int = 0
    transform: Transform = None
    has_trend: bool = False
    mean: float | None = None
    waves: tuple[float, ...] = ()

    def __post_init__(self) -> None:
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
        return Regressors((self.mean is None) + self.has_trend, self.waves)

    @property
    def fewest_values(self) -> int:
        """That a forecast needs."""
        return self.differences + self.regressors.count(self.differences) + 1

    def coefficients(self, values: Floats) -> Floats:
        """Of the fixed part of these transformed values."""
        return self.regressors.fitted(values - (self.mean or 0), self.differences)

    def fixed_part(self, coefficients: Floats, start: int, count: int) -> Floats:
        times = start + np.arange(float(count))
        return (self.mean or 0) + self.regressors.combined(coefficients, times, self.differences)
