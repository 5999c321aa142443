"""Signs that fractional noise does not describe a series."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from memlaw.numerics.arrays import Floats
from memlaw.series.likelihood import Fit, best_d, fit_at

_SIGNIFICANCE = 1e-3
_PORTMANTEAU_LAGS = 20
_SHORT_LENGTH = 250


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str


_MESSAGES = {
    "near_nonstationary": "The 95% interval of d reaches ½, where the series stops being stationary.",
    "no_memory": "The 95% interval of d includes 0: the series may have no long memory.",
    "short_series": f"With fewer than {_SHORT_LENGTH} values, d comes out about 5/length too low.",
    "trend": "The series has a linear trend, which mimics memory and inflates d. Use detrend.",
    "poor_fit": "The prediction errors are still correlated: fractional noise misses a cycle or short-range dynamics.",
}


def diagnose(d: float, standard_error: float, fit: Fit, columns: Floats) -> tuple[Diagnostic, ...]:
    found = {
        "near_nonstationary": d + 1.96 * standard_error >= 0.5,
        "no_memory": abs(d) <= 1.96 * standard_error,
        "short_series": columns.shape[1] - len(columns) + 1 < _SHORT_LENGTH,
        "trend": _has_trend(columns),
        "poor_fit": _is_correlated(fit.innovations),
    }
    return tuple(Diagnostic(code, _MESSAGES[code]) for code in found if found[code])


def _has_trend(columns: Floats) -> bool:
    """Test a slope at the d that is left beside it, since a d fitted without it absorbs the trend."""
    length = columns.shape[1]
    level = np.vstack([np.ones(length), columns])
    line = np.vstack([np.linspace(-1, 1, length), level])
    d = best_d(lambda d: fit_at(d, line).deviance, tolerance=5e-3)
    without, with_slope = fit_at(d, level), fit_at(d, line)
    explained = np.sum(without.innovations**2) - np.sum(with_slope.innovations**2)
    return bool(special.chdtrc(1, explained / with_slope.variance) < _SIGNIFICANCE)


def _is_correlated(innovations: Floats) -> bool:
    """The Ljung–Box test."""
    length = len(innovations)
    lags = np.arange(1, min(_PORTMANTEAU_LAGS, length // 4) + 1)
    correlations = np.array([innovations[lag:] @ innovations[:-lag] for lag in lags]) / (innovations @ innovations)
    statistic = length * (length + 2) * np.sum(correlations**2 / (length - lags))
    return bool(special.chdtrc(len(lags) - 1, statistic) < _SIGNIFICANCE)
