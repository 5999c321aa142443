"""Modes that run along a series and predict its differences. A step takes O(modes)."""

from dataclasses import dataclass

import numpy as np

from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import unit


@dataclass(frozen=True, eq=False)
class Recurrence:
    """`states` has each mode's sum of past differences. `levels` is the last value, and then its last difference."""

    kernel: Modes
    states: Complexes
    levels: Floats

    @classmethod
    def at_rest(cls, kernel: Modes, differences: int) -> "Recurrence":
        return cls(kernel, np.zeros(len(kernel)), np.zeros(differences))

    def read(self, values: Floats) -> tuple[Floats, "Recurrence"]:
        """The error of each prediction, and the recurrence afterwards. A NaN counts as its prediction."""
        return self._run(values, from_errors=False)

    def generate(self, errors: Floats) -> tuple[Floats, "Recurrence"]:
        """The values that have these errors, which undoes `read`."""
        return self._run(errors, from_errors=True)

    def _run(self, inputs: Floats, *, from_errors: bool) -> tuple[Floats, "Recurrence"]:
        # Imported here because loading numba takes longer than most answers.
        from memlaw.forecasting.steps import run_steps

        kernel = self.kernel
        # 1 − decay keeps the digits of slow modes.
        leaks: Complexes = -np.expm1(-np.minimum(kernel.rates, FASTEST_RATE))
        if kernel.frequencies.any():
            leaks = leaks + (1 - leaks) * (1 - unit(kernel.frequencies))
        kind = complex if kernel.paired.any() else float
        weights, leaks, states = (
            np.array(each if kind is complex else each.real, kind) for each in (kernel.weights, leaks, self.states)
        )
        outputs, levels = np.array(inputs, dtype=float), np.array(self.levels, dtype=float)
        run_steps(outputs, weights, leaks, states, levels, from_errors)
        return outputs, Recurrence(kernel, states, levels)
