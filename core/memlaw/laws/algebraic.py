"""The algebraic law a_j = c·j^−α."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import special

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import LARGEST_WEIGHT
from memlaw.laws.law import SMALLEST_MARGIN, Law, check_scales
from memlaw.numerics.arrays import Complexes, Floats


@dataclass(frozen=True)
class Algebraic(Law):
    """a_j = c·j^−alpha, reading white noise or, as its own autoregression, the observations."""

    alpha: float
    c: float = 1.0
    input: Literal["innovations", "observations"] = "innovations"
    variance: float = 1.0

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 1, 10)
        require_between("c", self.c, -LARGEST_WEIGHT, LARGEST_WEIGHT)
        check_scales(self.variance, "c", self.c)
        if self.input not in ("innovations", "observations"):
            cause = f"{self.input!r} is unknown."
            raise InputError("out_of_range", "input", cause, "Give 'innovations' or 'observations'.")
        if not self.reads_innovations and self._margin < SMALLEST_MARGIN:
            raise self._explosive()

    def _explosive(self) -> InputError:
        state = "is explosive" if self._margin <= 0 else f"is within {SMALLEST_MARGIN:g} of a unit root"
        zeta, eta = self._unit_sums
        return InputError(
            "explosive_autoregression",
            "c",
            f"With alpha = {self.alpha:g} and c = {self.c:.12g} the autoregression {state}.",
            f"Keep c strictly between {-1 / eta:.6g} and {1 / zeta:.6g}, or use input 'innovations'.",
        )

    @cached_property
    def _unit_sums(self) -> tuple[float, float]:
        """ζ(α) = Σ j^−α and η(α) = Σ (−1)^(j−1)·j^−α."""
        if self.alpha == 1:
            return math.inf, math.log(2)
        zeta = float(special.zeta(self.alpha))
        return zeta, -math.expm1((1 - self.alpha) * math.log(2)) * zeta

    @property
    def ends(self) -> tuple[float, float]:
        zeta, eta = self._unit_sums
        return (self.c * zeta, -self.c * eta) if self.c else (0.0, 0.0)

    @property
    def _margin(self) -> float:
        return 1 - max(self.ends)

    @property
    def reads_innovations(self) -> bool:
        return self.input == "innovations"

    @property
    def amplitude(self) -> float:
        return self.c / math.gamma(self.alpha)

    @property
    def tail_exponent(self) -> float:
        return self.alpha - 1

    @property
    def spectrum_floor(self) -> float:
        return 1.0 if self.reads_innovations else (1 - min(self.ends)) ** -2

    @property
    def resonance(self) -> float:
        return 1.0 if self.reads_innovations else self._margin**-2

    def has_kernel_of(self, other: Law) -> bool:
        return isinstance(other, Algebraic) and (other.alpha, other.c) == (self.alpha, self.c)

    def coefficients(self, lags: Floats) -> Floats:
        return self.c * lags**-self.alpha

    def density(self, rates: Any, functions: Any) -> Any:
        gamma = math.gamma if functions is np else functions.gamma
        return self.c / gamma(self.alpha) * (rates**self.tail_exponent * functions.exp(-rates))

    def outer(self, points: Floats) -> Floats:
        if self.reads_innovations:
            return np.ones_like(points)
        return 1 / (1 - (1 - points) * self.modes_down_to(float(points.min())).response(points))

    def _whitening(self, warped: Floats) -> Complexes:
        """1 − Σ a_j·z^j."""
        return 1 - (1 - 1j * warped) * self.frequency_response(warped)

    def spectrum(self, warped: Floats) -> Floats:
        return np.ones_like(warped) if self.reads_innovations else np.abs(self._whitening(warped)) ** -2.0

    def regular_spectrum_below(self, frequency: float, depths: Floats) -> Floats:
        if self.reads_innovations:
            return np.ones_like(depths)
        return np.abs(self._whitening(np.array([frequency / 2])) - self.change_below(frequency, depths)) ** -2.0

    def leading_gap(self, context: int) -> float:
        tail = self.c**2 * math.pow(context, 1 - 2 * self.alpha) / (2 * self.alpha - 1)
        if self.reads_innovations:
            return tail
        # The spectrum at 0 scales the tail. At α = 1 it vanishes there, like a squared logarithm.
        return tail / (1 - (self.ends[0] if self.alpha > 1 else self.c * math.log(context))) ** 2

    def _tail_energy(self, contexts: Any) -> Any:
        return self.c**2 * special.zeta(2 * self.alpha, contexts + 1.0)

    @property
    def closed_gap(self) -> Callable[[int], float] | None:
        return (lambda context: float(self._tail_energy(context))) if self.reads_innovations else None

    def closed_gaps(self, contexts: Floats) -> Floats | None:
        return self._tail_energy(contexts) if self.reads_innovations else None

    @property
    def closed_cut_risk(self) -> Callable[[int], float] | None:
        return self.closed_gap
