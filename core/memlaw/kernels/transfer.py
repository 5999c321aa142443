"""A kernel's transfer function on the unit circle, split at a context."""

from dataclasses import dataclass

import numpy as np

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import EPSILON


@dataclass(frozen=True)
class Transfer:
    """Σ b_j·z^(j−1) at z = e^(−iω), in parts with whole = head + e^(−iL·offset)·tail.

    The offset is that of ω from its anchor. The head (lags up to the context L) is computed on its
    own, since the difference of the other two cancels near the anchor. Each array has the three parts
    as its rows. `rounding` caps the error of the arithmetic, and `drift` the error that an
    ill-conditioned description of the kernel adds.
    """

    parts: Complexes
    rounding: Floats
    drift: Floats

    @classmethod
    def exact(cls, parts: Complexes, sizes: Floats) -> "Transfer":
        """Parts that were added up from terms whose moduli sum to `sizes`."""
        return cls(parts, 2 * EPSILON * sizes, np.zeros_like(sizes))

    def __add__(self, other: "Transfer") -> "Transfer":
        return Transfer(self.parts + other.parts, self.rounding + other.rounding, self.drift + other.drift)

    def times(self, turns: Complexes | complex) -> "Transfer":
        """The parts times numbers of modulus 1."""
        return Transfer(self.parts * turns, self.rounding, self.drift)


WHOLE, HEAD, TAIL = range(3)
