"""The exact Gaussian likelihood of fractional noise, in O(T·log T)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg, optimize

from memlaw.numerics.arrays import Floats
from memlaw.prediction.fractional import log_prediction_variances

# The search for d stays this close to 0.
EDGE = 0.5 - 1e-6


@dataclass(frozen=True, eq=False)
class Fit:
    """`deviance` is −2·log-likelihood up to a constant, at the best `variance`."""

    deviance: float
    variance: float
    innovations: Floats


def fit_at(d: float, columns: Floats) -> Fit:
    """Fit the last row. The rows above it are directions that were not observed, and are integrated out."""
    whitened, log_determinant = _whiten(d, columns)
    innovations, unknowns = whitened[-1], whitened[:-1]
    if len(unknowns):
        factor = linalg.cho_factor(unknowns @ unknowns.T)
        innovations = innovations - linalg.cho_solve(factor, unknowns @ innovations) @ unknowns
        log_determinant += 2 * float(np.log(np.diag(factor[0])).sum())
    count = len(innovations) - len(unknowns)
    variance = float(innovations @ innovations) / count
    return Fit(count * math.log(variance) + log_determinant, variance, innovations)


def best_d(deviance: Callable[[float], float], low: float = -EDGE, high: float = EDGE, *, tolerance: float) -> float:
    return float(optimize.minimize_scalar(deviance, bounds=(low, high), options={"xatol": tolerance}).x)


def _whiten(d: float, columns: Floats) -> tuple[Floats, float]:
    """Standardised finite-past prediction errors of each row, and the log-determinant of the covariance.

    The Durbin–Levinson weights factor, so the errors are g·(π ∗ (x/g)) with g_t = t!/Γ(t+1−d) and π the
    coefficients of (1 − z)^d. That holds for every d < ½.
    """
    length = columns.shape[1]
    times = np.arange(float(length))
    difference, growth = np.ones(length), np.ones(length)
    np.cumprod((times[:-1] - d) / times[1:], out=difference[1:])
    np.cumprod(times[1:] / (times[1:] - d), out=growth[1:])
    size = fft.next_fast_len(2 * length - 1, real=True)
    filtered = fft.irfft(fft.rfft(columns / growth, size) * fft.rfft(difference, size), size)[:, :length]
    log_variances = log_prediction_variances(d, times)
    return filtered * (growth * np.exp(-log_variances / 2)), float(log_variances.sum())
