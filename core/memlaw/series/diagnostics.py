"""What a user should know about an estimate."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from memlaw.numerics.arrays import Floats
from memlaw.series.exact import Fitted
from memlaw.series.likelihood import Stretch, fit_law
from memlaw.series.observations import Observations
from memlaw.series.periodogram import Periodogram
from memlaw.series.regressors import Regressors
from memlaw.series.shape import Shape
from memlaw.series.whittle import SpectralFit, local_whittle

_SIGNIFICANCE = 1e-3
_SHORT_LENGTH = 250
_TREND_POINTS = 512
# From d = 1½ on, a slope cannot be told from the noise.
_HIGHEST_D_WITH_A_SLOPE = 1.45
_SKEW_POINTS = 20_000
_STRONG_SKEW = 1.0


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str


_MESSAGES = {
    "nonstationary": "d is ½ or more, so the series is not stationary. The law is that of its differences.",
    "near_nonstationary": "The 95% interval of d spans ½, so the series may or may not be stationary.",
    "no_memory": "The 95% interval of d includes 0: the series shows no long memory.",
    "short_series": f"With fewer than {_SHORT_LENGTH} values, d comes out about 5/length too low.",
    "trend": "The series has a linear trend, which mimics memory and inflates d. Use detrend.",
    "skewed": "The values are positive and strongly skewed. Take their logarithm, with the transform 'log'.",
    "cycle": "The series has a cycle of {period:.4g} steps that the law lacks. Ask for cycles 'auto'.",
    "persistent_cycle": "A cycle is as strong as a stationary one can be, so its d may be too low.",
    "poor_fit": "The prediction errors are still correlated, which biases d. Ask for orders or cycles 'auto'.",
    "stretches": "The series was fitted as {stretches:,} independent stretches, for its gaps or its length.",
}


def diagnose(
    series: Floats | None, observations: Observations, fitted: Fitted, spectral: SpectralFit
) -> tuple[Diagnostic, ...]:
    """`series` is None if it has been transformed already."""
    low, high = (fitted.centre + sign * 1.96 * fitted.spreads for sign in (-1, 1))
    shape, d = fitted.shape, float(fitted.vector[0])
    # Interpolated values would make the errors look correlated.
    is_complete = len(observations.missing) ** 2 <= len(observations.values)
    found = {
        "nonstationary": d >= 0.5,
        "near_nonstationary": low[0] < 0.5 <= high[0],
        "no_memory": low[0] <= 0 <= high[0] and not shape.frequencies,
        "short_series": observations.count < _SHORT_LENGTH,
        "trend": observations.trend is None and d < _HIGHEST_D_WITH_A_SLOPE and _has_trend(observations.values, d),
        "skewed": series is not None and _is_skewed(series),
        "cycle": spectral.line is not None and not shape.frequencies,
        "persistent_cycle": (shape.split(fitted.vector)[0] > 0.49).any(),
        "poor_fit": is_complete and spectral.predictable_share > 0,
        "stretches": fitted.stretches > 1,
    }
    facts = {"period": 2 * math.pi / (spectral.line or 1), "stretches": fitted.stretches}
    return tuple(Diagnostic(code, _MESSAGES[code].format(**facts)) for code in found if found[code])


def _has_trend(values: Floats, d: float) -> bool:
    """Test a slope at the d that is left beside it, since a d fitted without it absorbs the trend.

    Block means keep the slope and the long memory, and lose most short-range dynamics.
    """
    width = math.ceil(len(values) / _TREND_POINTS)
    means = values[: len(values) // width * width].reshape(-1, width).mean(axis=1)
    times = np.arange(len(means)) - (len(means) - 1) / 2
    residuals = means - times * (times @ means) / (times @ times)
    beside = local_whittle(Periodogram(residuals, int(d > 0.9)), max(len(means) // 4, 7))
    # The slope's error depends steeply on d, so allow for an estimate that is one standard error too low.
    cautious = np.clip(beside.vector + beside.errors, min(d, 0), 1.499)
    fit = fit_law(*Shape().law(cautious), [Stretch(means, np.empty(0, dtype=int))], Regressors(2))
    return bool(special.chdtrc(1, fit.last_score) < _SIGNIFICANCE)


def _is_skewed(series: Floats) -> bool:
    sample = series[:: len(series) // _SKEW_POINTS | 1]
    sample = sample[~np.isnan(sample)]
    if not (len(sample) and sample.min() > 0 and (plain := _skewness(sample)) > _STRONG_SKEW):
        return False
    return bool(np.nanmin(series) > 0) and abs(_skewness(np.log(sample))) < plain / 2


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    squares = centred * centred
    return float(squares @ centred / len(values) / max(squares.mean(), 1e-200) ** 1.5)
