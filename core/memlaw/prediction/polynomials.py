"""Predictor weights and autocorrelations from partial autocorrelations, in O(n·log² n)."""

import numpy as np

# scipy keeps a plan for each length, which would come to 200 MB.
from numpy import fft
from scipy.fft import next_fast_len

from memlaw.numerics.arrays import Floats

_LONGEST_PLAIN = 4096  # up to here the plain recursion is as quick, and keeps the digits of tiny weights
_SHORTEST_RUN = 16  # steps that are taken one by one before FFTs join the runs
_OVERSAMPLING = 8  # undoing the radius magnifies rounding by _ALIASING^(−1/_OVERSAMPLING), which is 75
_ALIASING = 1e-15  # the share of a late autocorrelation that folds back onto an early one


def predictor_weights(partials: Floats) -> Floats:
    """The weight of each lag in the best predictor."""
    used = partials if partials[-1:].all() else np.trim_zeros(partials, "b")
    if len(used) > _LONGEST_PLAIN:
        even, odd = _wall_pair(partials)
        return (odd - even)[1:]
    weights = partials.copy()
    for order, partial in enumerate(used):
        weights[:order] -= partial * weights[:order][::-1]
    return weights


def autocorrelations(partials: Floats) -> Floats:
    """Lags 0 to n. 1 + 2·Σ ρ(h)·z^h is the ratio of the error filters for −α and for α.

    They are divided on a circle just inside the unit one. Dividing the power series blows up for a smooth process.
    """
    even, odd = _wall_pair(partials)
    size = next_fast_len(_OVERSAMPLING * len(odd), real=True)
    radii = _ALIASING ** (np.arange(len(odd)) / size)
    ratios = fft.rfft(odd * radii, size)
    ratios /= 1 + fft.rfft((even - odd) * radii, size)
    correlations = fft.irfft(ratios, size)[: len(odd)] / radii
    correlations[0] = 1
    return correlations


def _wall_pair(partials: Floats) -> tuple[Floats, Floats]:
    """The parts of the error filter that are even and odd in the α, as 1 + even − odd.

    Runs of steps are joined in pairs. The 1 is kept apart, so that weak memory is not rounded away.
    """
    size = max(1 << max(len(partials) - 1, 0).bit_length(), _SHORTEST_RUN)
    even, odd = _short_runs(np.pad(partials, (0, size - len(partials))).reshape(-1, _SHORTEST_RUN))
    while len(even) > 1:
        even, odd = _joined(even, odd)
    return even[0, : len(partials) + 1], odd[0, : len(partials) + 1]


def _short_runs(partials: Floats) -> tuple[Floats, Floats]:
    """The pair of each row, one step at a time."""
    parts = np.zeros((2, _SHORTEST_RUN + 1, len(partials)))
    for step, partial in enumerate(partials.T):
        parts[:, 1 : step + 2] += partial * parts[::-1, step::-1]
        parts[1, step + 1] += partial
    return parts[0].T, parts[1].T


def _joined(even: Floats, odd: Floats) -> tuple[Floats, Floats]:
    """Each run followed by the next. Runs have no constant term, so circular products of twice their length do."""
    steps = even.shape[1] - 1
    next_even, next_odd = fft.rfft(even[1::2], 2 * steps), fft.rfft(odd[1::2], 2 * steps)
    # The second run's odd part acts on the first run reversed.
    next_odd[:, 1::2] *= -1
    firsts = fft.rfft(even[::2], 2 * steps), fft.rfft(odd[::2], 2 * steps)
    joined = np.zeros((2, len(even) // 2, 2 * steps + 1))
    for part, own, other in zip(joined, firsts, firsts[::-1], strict=True):
        part[:, 1:] = np.roll(fft.irfft(next_even * own + next_odd * other.conj()), -1, axis=1)
    joined[0, :, : steps + 1] += even[::2] + even[1::2]
    joined[1, :, : steps + 1] += odd[::2]
    joined[1, :, steps:] += odd[1::2]
    return joined[0], joined[1]


def filter_sums(partials: Floats, coefficients: Floats) -> Floats:
    """Σ coefficients[k]·Φ_k for each row, where Φ_k is the error filter of order k with its oldest lag first.

    Over a run of steps, such a sum is U·Φ + W·Φ* in the first Φ and its reverse. Runs are joined in pairs.
    """
    rows, count = coefficients.shape
    size = 1 << (count - 1).bit_length()
    sums = np.zeros((2, rows, size, 1))
    sums[0, :, :count, 0] = coefficients
    # A run takes Φ to own·Φ + other·Φ*.
    own, other = np.tile([0.0, 1.0], (size, 1)), np.zeros((size, 2))
    other[: len(partials), 0] = -partials
    while len(own) > 1:
        steps = own.shape[1] - 1
        first = fft.rfft([own[::2], other[::2]], 2 * steps)
        # Φ* goes to the reverse of that.
        mirrored = first[::-1].conj()
        mirrored[..., 1::2] *= -1
        later = fft.rfft(sums[:, :, 1::2], 2 * steps)
        joined = fft.irfft(later[0] * first[:, None] + later[1] * mirrored[:, None])
        joined[..., :steps] += sums[:, :, ::2]
        second = fft.rfft([own[1::2], other[1::2]], 2 * steps)
        both = fft.irfft(second[0] * first + second[1] * mirrored)
        # `own` has no constant term and `other` no highest one, so the circular products are unambiguous.
        own, other = np.pad(both, ((0, 0), (0, 0), (0, 1)))
        own[:, [0, -1]], sums = own[:, [-1, 0]], joined
    return sums.sum(axis=0)[:, 0, :count]
