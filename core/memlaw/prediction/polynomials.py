"""Predictor weights and autocovariances from partial autocorrelations, in O(n·log² n)."""

import math

import numpy as np
from scipy import fft, signal

from memlaw.numerics.arrays import Floats
from memlaw.prediction.process import Reflections

# Up to here the plain recursion is as quick, and it keeps the relative accuracy of tiny weights.
_LONGEST_PLAIN = 4096


def predictor_weights(partials: Floats) -> Floats:
    """The weight of each lag in the best predictor."""
    if len(partials) > _LONGEST_PLAIN:
        even, odd = _wall_pair(partials)
        return (odd - even)[1:]
    weights = partials.copy()
    for order, partial in enumerate(partials):
        weights[:order] -= partial * weights[:order][::-1]
    return weights


def autocovariances(reflections: Reflections) -> Floats:
    """Lags 0 to n. 1 + 2·Σ ρ(h)·z^h is the ratio of the error filters for −α and for α."""
    even, odd = _wall_pair(reflections.partials)
    denominator, inverse = even - odd, np.ones(1)
    denominator[0] = 1
    while len(inverse) < len(odd):
        size = min(2 * len(inverse), len(odd))
        residual = signal.fftconvolve(denominator[:size], inverse)[len(inverse) : size]
        inverse = np.append(inverse, -signal.fftconvolve(residual, inverse)[: len(residual)])
    correlations = signal.fftconvolve(odd, inverse)[: len(odd)]
    correlations[0] = 1
    return math.exp(reflections.log_variances[0]) * correlations


def _wall_pair(partials: Floats) -> tuple[Floats, Floats]:
    """The parts of the error filter that are even and odd in the α, as 1 + even − odd.

    Runs of steps are joined in pairs. The 1 is kept apart, so that weak memory is not rounded away.
    """
    size = 1 << max(len(partials) - 1, 0).bit_length()
    even, odd = np.zeros((2, size, 2))
    odd[: len(partials), 1] = partials
    while len(even) > 1:
        width = even.shape[1]
        length = fft.next_fast_len(2 * width - 1, real=True)
        first_even, first_odd = even[::2], odd[::2]
        # Reversing a first run and delaying by its length is what the second run's odd part acts on.
        terms = [first_even, first_odd, first_even[:, ::-1], first_odd[:, ::-1], even[1::2], odd[1::2]]
        e, o, e_back, o_back, next_e, next_o = (fft.rfft(each, length) for each in terms)
        joined_even = fft.irfft(next_e * e + next_o * o_back, length)[:, : 2 * width - 1]
        joined_odd = fft.irfft(next_e * o + next_o * e_back, length)[:, : 2 * width - 1]
        joined_even[:, :width] += first_even + even[1::2]
        joined_odd[:, :width] += first_odd
        joined_odd[:, width - 1 :] += odd[1::2]
        even, odd = joined_even, joined_odd
    return even[0, : len(partials) + 1], odd[0, : len(partials) + 1]
