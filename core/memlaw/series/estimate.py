"""Exact maximum likelihood for the memory parameter d."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.laws.fractional import Fractional
from memlaw.numerics.arrays import Floats
from memlaw.series.diagnostics import Diagnostic, diagnose
from memlaw.series.likelihood import EDGE, best_d, fit_at
from memlaw.series.observations import Observations


@dataclass(frozen=True)
class Estimate:
    """Fractional noise fitted to `length` observed values, after any transform. `trend` is per step."""

    law: Fractional
    standard_error: float
    mean: float
    trend: float | None
    length: int
    missing: int
    diagnostics: tuple[Diagnostic, ...]

    @property
    def estimation_risk(self) -> float:
        """The excess risk σ²/T that estimating d costs on average (C.9)."""
        return self.law.variance / self.length


def estimate_memory(series: ArrayLike, *, transform: Literal["log"] | None = None, detrend: bool = False) -> Estimate:
    """Fit fractional noise to a series, oldest value first, with NaN for a missing one.

    The sample mean is removed. The standard error comes from the curvature of the likelihood.
    """
    observations = Observations.of(series, transform, detrend)
    columns = observations.columns()
    _require_stationary(columns)
    deviance = cache(lambda d: fit_at(d, columns).deviance)
    d = best_d(deviance, tolerance=1e-7)
    if d < 1e-4 - EDGE:
        cause = "The estimate of d runs into the bound −½, as it does for a series that was differenced too often."
        raise InputError("overdifferenced_series", "series", cause, "Give its cumulative sum instead.")
    step = min(1e-3, (0.5 - d) / 20)
    information = (deviance(d - step) - 2 * deviance(d) + deviance(d + step)) / (2 * step**2)
    fit = fit_at(d, columns)
    law = Fractional(d, fit.variance * observations.scale**2)
    standard_error = 1 / math.sqrt(information)
    return Estimate(
        law,
        standard_error,
        observations.mean,
        observations.trend if detrend else None,
        observations.count,
        len(observations.missing),
        diagnose(d, standard_error, fit, columns),
    )


def _require_stationary(columns: Floats) -> None:
    """The stationary likelihood always turns back just short of ½. That of the differences is smooth across it."""
    differences = np.diff(columns)

    def deviance(d: float) -> float:
        return fit_at(d - 1, differences).deviance

    if deviance(0.5 + 1e-4) < deviance(0.5 - 1e-4):
        d = best_d(deviance, 0.5, 1 + EDGE, tolerance=2e-3)
        size = "1.5 or more" if d > 1.49 else f"about {d:.2f}"
        raise InputError(
            "nonstationary_series",
            "series",
            f"The estimate of d runs into the bound ½. Fractional noise fits only with d {size}, where it is "
            "not stationary. A wandering level, a trend or a strong cycle has that effect.",
            "Give the differences of the series, or remove its trend (detrend) or its cycle.",
        )
