"""A kernel's transfer function on the unit circle, split at a context."""

from dataclasses import dataclass

import numpy as np

from memlaw.numerics.arrays import Complexes, Floats


@dataclass(frozen=True)
class Transfer:
    """Σ b_j·z^(j−1) at z = e^(−iω), in parts with whole = head + z^L·tail.

    The head (lags up to the context L) is computed on its own, since whole − z^L·tail cancels at low
    frequencies. Each array has the three parts as its rows. `rounding` caps the error of the
    arithmetic, and `drift` the error that an ill-conditioned description of the kernel adds.
    """

    parts: Complexes
    rounding: Floats
    drift: Floats

    def __sub__(self, other: "Transfer") -> "Transfer":
        return Transfer(self.parts - other.parts, self.rounding + other.rounding, self.drift + other.drift)


WHOLE, HEAD, TAIL = range(3)


def one_minus_z(frequencies: Floats) -> Complexes:
    """1 − e^(−iω), accurate near ω = 0."""
    return -np.expm1(-1j * frequencies)
