"""Forecasts further ahead, as combinations of the one-step kernel's lags."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.convolution import convolved, variance_steps
from memlaw.numerics.sums import power_sums

Predict = Literal["value", "mean", "path"]

LONGEST_LEAD = 10_000


@dataclass(frozen=True, eq=False)
class Lead:
    """Row i, from 1 to the lead h, is the forecast with the kernel Σ responses[k]·a_(j+i−1−k) over k < i.

    If the responses are the moving-average weights ψ, that is the best forecast i steps ahead. A path counts the mean
    of all rows' risks, and any other forecast is the last row alone.
    """

    responses: Floats
    predict: Predict = "value"

    def __len__(self) -> int:
        return len(self.responses)

    @property
    def is_path(self) -> bool:
        return self.predict == "path"

    @property
    def readout(self) -> Floats:
        """The last row multiplies the mode x by Σ readout[k]·x^k."""
        return self.responses[::-1]

    @property
    def span(self) -> int:
        """The responses before the zeros at their end. The last row leaves out one lag for each of those."""
        return int(np.flatnonzero(self.responses).max(initial=0)) + 1

    def filtered(self, values: Floats) -> Floats:
        """For each row, Σ responses[k]·values[i − 1 − k]."""
        return convolved(self.responses, values[: len(self)])[: len(self)]

    def counted(self, risks: Floats) -> float:
        """From the risk of each row."""
        return float(risks.mean() if self.is_path else risks[-1])

    def quadratic(self, first_row: Floats, steps: Floats | None = None) -> float:
        """A risk that is a quadratic form Q in the readout.

        Q has this first row. Each step along its diagonals adds a form whose value for each row is in `steps`.
        """
        terms = variance_steps(self.responses, first_row)
        if steps is not None:
            terms[1:] += steps[: len(self) - 1]
        return self.counted(np.cumsum(terms))

    def kernel(self, values: Floats) -> Floats:
        """The last row, from a kernel that is h − 1 lags longer."""
        if len(values) < len(self):
            return values[:0]
        used = self.responses[: self.span]
        return convolved(used, values[len(self) - len(used) :])[len(used) - 1 :][: len(values) - len(self) + 1]

    def kernels(self, values: Floats) -> Iterator[Floats]:
        """`kernel` for each row that counts."""
        if not self.is_path:
            yield self.kernel(values)
            return
        row = np.zeros(len(values) + 1)
        for response in self.responses.tolist():
            row = row[1:] + response * values[: len(row) - 1]
            yield row[: len(values) - len(self) + 1]

    def factor(self, modes: Modes) -> Complexes:
        """What the last row multiplies each mode by."""
        return power_sums(self.readout, 1j * modes.frequencies - np.minimum(modes.rates, FASTEST_RATE))

    def moved(self, kernel: Expansion) -> Expansion:
        """The last row."""
        head = self.kernel(kernel.coefficients(kernel.degree + len(self) - 1)) if kernel.degree else kernel.head
        return Expansion(head, kernel.modes.times(self.factor(kernel.modes)))

    def transfers(self, transfer: Complexes, z: Complexes, values: Floats) -> Iterator[Complexes]:
        """Σ b_j·z^(j−1) for each row, from that of a kernel and its first h values."""
        row, back = np.zeros_like(transfer), z.conj()
        firsts = np.append(0, self.filtered(values)[:-1]).tolist()
        for response, first in zip(self.responses.tolist(), firsts, strict=True):
            row = (row - first) * back + response * transfer
            yield row


ONE_STEP = Lead(np.ones(1))
