"""Kernels given as their first lags, followed by modes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.kernels.transfer import Transfer
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.outcomes import Approximation

_BLOCK = 4096  # frequencies at a time, to limit memory


@dataclass(frozen=True, eq=False)
class Expansion:
    """b_j is `head[j − 1]` up to lag K = len(head). Lag K + j has the weight that `modes` gives lag j."""

    head: Floats
    modes: Modes = NO_MODES

    @classmethod
    def of_modes(cls, modes: Modes) -> "Expansion":
        return cls(np.empty(0), modes)

    @property
    def is_zero(self) -> bool:
        return not self.head.any() and self.modes.is_zero

    @property
    def degree(self) -> int:
        return len(self.head)

    @property
    def peaks(self) -> Complexes:
        return self.modes.peaks

    def after(self, lags: int) -> "Expansion":
        """The kernel without its first lags, moved forward."""
        return Expansion(self.head[lags:], self.modes.after(max(lags - self.degree, 0)))

    def coefficients(self, count: int) -> Floats:
        """b_1 to b_count."""
        return np.append(self.head[:count], self.modes.coefficients(max(count - self.degree, 0)))

    def tail_energies(self, contexts: Sequence[int]) -> tuple[Floats, Floats]:
        """Σ b_j² over j > context for each context, and the rounding errors."""
        energies, errors = self.modes.tail_energies([max(context - self.degree, 0) for context in contexts])
        heads = np.cumsum(np.append(0, self.head[::-1] ** 2))[::-1]
        return energies + heads[[min(context, self.degree) for context in contexts]], errors

    def tail_energy(self, context: int) -> Approximation:
        return Approximation(*(float(each[0]) for each in self.tail_energies([context])))

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        context = context or 0
        if not self.degree:
            return self.modes.transfer(frequencies, context)
        kept, dropped = self.head[:context], self.head[context:]
        head, tail = _polynomial(kept, frequencies), _polynomial(dropped, frequencies)
        parts = [head + frequencies.z_to(len(kept)) * tail, head, frequencies.anchor_to(len(kept)) * tail]
        sizes = [np.abs(each).sum() for each in (self.head, kept, dropped)]
        total = Transfer.exact(np.array(parts), np.outer(sizes, np.ones(len(frequencies))))
        if not len(self.modes):
            return total
        delay = frequencies.z_to(self.degree)
        rest = self.modes.transfer(frequencies, max(context - self.degree, 0))
        tail_delay = frequencies.anchor_to(self.degree) * np.exp(-1j * len(dropped) * frequencies.offsets)
        return total + rest.times(np.array([delay, delay, tail_delay]))


def _polynomial(coefficients: Floats, frequencies: Frequencies) -> Complexes:
    """Σ coefficients[k]·z^k, as a product of two tables of about √count powers each."""
    width = math.isqrt(len(coefficients)) + 1
    square = np.pad(coefficients, (0, width * width - len(coefficients))).reshape(width, width)
    values = []
    for start in range(0, len(frequencies), _BLOCK):
        block = frequencies[start : start + _BLOCK]
        near, far = (np.vander(block.z_to(power), width, increasing=True) for power in (1, width))
        values.append(np.sum(far @ square * near, axis=1))
    return np.concatenate(values)
