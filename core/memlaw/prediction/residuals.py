"""Two sequences from which a window's gap follows at every lead. docs/methods.md has the derivation."""

from typing import NamedTuple

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.outcomes import EPSILON


class Residuals(NamedTuple):
    """How the coming innovations ε_0, ε_1, … covary with the errors of the best predictors from `context` values.

    `forward` is for the error in the next value, less the 1 that ε_0 gives, so it starts with the gap. `backward` is
    for the error in the value just before the window. Entries have a relative `error`, and an absolute one on top.
    """

    context: int
    forward: Floats
    backward: Floats
    error: float = 4 * EPSILON
    absolute_error: float = 0.0


def whitened(values: Floats, whitening: Floats) -> Floats:
    return convolved(whitening, values)[: len(whitening)]


def from_covariances(covariances: Floats, taps: Floats, whitening: Floats, share: float) -> Residuals:
    """For an error filter, and autocovariances that reach as many lags further as `whitening` has, and are off by
    this `share` of the first."""
    context, count = len(taps) - 1, len(whitening)
    forward = whitened(convolved(covariances[: context + count], taps[::-1])[context:][:count], whitening)
    backward = whitened(convolved(covariances[1 : context + count + 1], taps)[context:][:count], whitening)
    forward[0] -= 1
    return Residuals(context, forward, backward, absolute_error=float(share * covariances[0] * (taps @ taps)))


def at_rest(context: int, count: int) -> Residuals:
    """For a window that holds all that matters."""
    return Residuals(context, np.zeros(count), np.zeros(count))
