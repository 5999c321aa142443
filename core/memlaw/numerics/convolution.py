"""Products of power series."""

import numpy as np
from scipy import fft

from memlaw.numerics.arrays import Floats

_LONGEST_PLAIN = 512  # up to here, a plain convolution is quicker than FFTs


def convolved(first: Floats, second: Floats) -> Floats:
    """All the coefficients of their product."""
    if min(len(first), len(second)) < _LONGEST_PLAIN:
        return np.convolve(first, second)
    count = len(first) + len(second) - 1
    size = fft.next_fast_len(count, real=True)
    return fft.irfft(fft.rfft(first, size) * fft.rfft(second, size), size)[:count]


def reciprocal(series: Floats) -> Floats:
    """As many coefficients of 1/series, for a series that starts with 1."""
    values = np.ones(len(series))
    backwards = -series[:0:-1]
    for power in range(1, len(series)):
        values[power] = backwards[-power:] @ values[:power]
    return values


def integrated(rows: Floats, times: int) -> Floats:
    """Each row over (1 − z)^times, which undoes so many differences."""
    for _ in range(times):
        rows = np.cumsum(rows, axis=-1)
    return rows


def lagged_products(values: Floats) -> Floats:
    """Σ values[t]·values[t + lag], for each lag from 0 on."""
    size = fft.next_fast_len(2 * len(values), real=True)
    return fft.irfft(np.abs(fft.rfft(values, size)) ** 2, size)[: len(values)]


def variance_steps(weights: Floats, covariances: Floats) -> Floats:
    """What each term adds to the variance of Σ weights[k]·X_k, for a process with these autocovariances."""
    count = len(weights)
    return weights * (2 * convolved(weights, covariances[:count])[:count] - weights * covariances[0])
