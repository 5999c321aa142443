"""Sums of decaying exponentials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.kernels.transfer import Transfer, one_minus_z
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import EPSILON

SLOWEST_RATE = 1e-60
LARGEST_WEIGHT = 1e50

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Modes:
    """The kernel b_j = Σ weight·exp(−rate·(j − 1)).

    Rates are kept rather than decays, because exp(−rate) rounds to 1 for the slow modes.
    """

    weights: Floats
    rates: Floats

    @classmethod
    def of(cls, weights: ArrayLike, rates: ArrayLike) -> "Modes":
        """A user's modes, checked."""
        modes = cls(np.asarray(weights, dtype=float), np.asarray(rates, dtype=float))
        if modes.weights.ndim != 1 or modes.weights.shape != modes.rates.shape:
            cause = f"There are {modes.weights.size} weights and {modes.rates.size} rates."
            raise InputError("shape_mismatch", "rates", cause, "Give one rate for each weight.")
        for index, (weight, rate) in enumerate(zip(modes.weights, modes.rates, strict=True)):
            if rate <= 0:
                cause = f"A mode with rate {rate:g} never decays, so the kernel is unstable."
                raise InputError("unstable_candidate", f"rates[{index}]", cause, "Give positive rates.")
            require_between(f"rates[{index}]", rate, SLOWEST_RATE, 1e300)
            require_between(f"weights[{index}]", weight, -LARGEST_WEIGHT, LARGEST_WEIGHT)
        return modes

    def __len__(self) -> int:
        return len(self.rates)

    @property
    def is_zero(self) -> bool:
        return not self.weights.any()

    @cached_property
    def decays(self) -> Floats:
        return np.exp(-self.rates)

    @cached_property
    def poles(self) -> Floats:
        """p = (1 − x)/(1 + x) for the decay x. With s = (1 − z)/(1 + z), the mode has its pole at s = −p."""
        return np.tanh(self.rates / 2)

    @property
    def residues(self) -> Floats:
        """c in Σ b_j·z^(j−1) = (1 + s)·Σ c/(s + p)."""
        return self.weights / (1 + self.decays)

    @property
    def singularities(self) -> Complexes:
        """The complex frequencies at which the transfer function is infinite."""
        return 1j * self.rates

    def response(self, points: Floats) -> Floats:
        """Σ c/(s + p) at positive s."""
        return 1 / (points[:, None] + self.poles) @ self.residues

    def frequency_response(self, warped: Floats) -> Complexes:
        """Σ c/(s + p) at s = i·warped, where warped = tan(ω/2)."""
        inverse = 1 / (warped[:, None] ** 2 + self.poles**2)
        return inverse @ (self.residues * self.poles) - 1j * warped * (inverse @ self.residues)

    def transfer(self, frequencies: Floats, context: int) -> Transfer:
        exponents = -np.minimum(self.rates, 1e3) * float(context)
        shares = self.weights * np.array([np.ones(len(self)), -np.expm1(exponents), np.exp(exponents)])
        signed = np.empty((3, len(frequencies)), dtype=complex)
        absolute = np.empty((3, len(frequencies)))
        for start in range(0, len(frequencies), _BLOCK):
            block = slice(start, start + _BLOCK)
            # 1 − x·z = (1 − x) + x·(1 − z), and neither real part is negative.
            inverse = 1 / (self.decays[:, None] * one_minus_z(frequencies[block]) - np.expm1(-self.rates)[:, None])
            signed[:, block] = shares @ inverse
            absolute[:, block] = np.abs(shares) @ np.abs(inverse)
        turn = one_minus_z(float(context) * frequencies)
        signed[1] += turn * signed[2]
        absolute[1] += np.abs(turn) * absolute[2]
        return Transfer(signed, 2 * EPSILON * absolute, np.zeros_like(absolute))
