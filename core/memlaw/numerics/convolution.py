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
