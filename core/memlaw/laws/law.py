"""The interface that every algorithm is written against."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats

LONGEST = 10**15

# exp(−40) is below the rounding error of a double.
NEGLIGIBLE_LOG = 40.0

# Results lose about log₁₀(1/margin) digits as a filter nears a unit root.
SMALLEST_MARGIN = 1e-8

_FASTEST_LOG_RATE = 4.5
_WEAKEST = 1e-100


class Law(ABC):
    """A kernel a_j = ∫ density(t)·e^(−(j−1)t) dt of one sign, and the spectrum of the input that it reads.

    Methods answer for unit variance. Frequencies are often warped to ν = tan(ω/2), so that
    s = (1 − z)/(1 + z) = iν. A `closed_…` method is the law's own faster answer to a question that
    has a general algorithm, or None.
    """

    variance: float

    @property
    @abstractmethod
    def reads_innovations(self) -> bool:
        """Whether the kernel reads white noise, rather than the process that it predicts."""

    @property
    @abstractmethod
    def amplitude(self) -> float:
        """K in density(t) → K·t^β as t → 0."""

    @property
    @abstractmethod
    def tail_exponent(self) -> float:
        """β in density(t) → K·t^β, so that a_j falls like j^−(1+β)."""

    @property
    def pole(self) -> float:
        """d, where the input's spectrum is |1 − z|^(−2d) times a regular part."""
        return 0.0

    @property
    @abstractmethod
    def spectrum_floor(self) -> float:
        """The least value of the input's spectrum."""

    @property
    def resonance(self) -> float:
        """The greatest value of the spectrum's regular part, and at least 1."""
        return 1.0

    @property
    def is_zero(self) -> bool:
        """Whether the kernel is zero, which makes the process white noise."""
        return self.amplitude == 0

    @property
    @abstractmethod
    def ends(self) -> tuple[float, float]:
        """Σ a_j·z^j at z = 1 and z = −1, where |1 ± Σ a_j·z^j| takes its extremes on the unit circle."""

    @abstractmethod
    def has_kernel_of(self, other: "Law") -> bool: ...

    @abstractmethod
    def coefficients(self, lags: Floats) -> Floats:
        """a_j, continued smoothly between whole lags."""

    @abstractmethod
    def density(self, rates: Any, functions: Any) -> Any:
        """The Laplace density, computed with `functions`: numpy, or a precise mpmath context."""

    @abstractmethod
    def outer(self, points: Floats) -> Floats:
        """The outer factor O of the input's spectrum |O|², at positive s."""

    @abstractmethod
    def spectrum(self, warped: Floats) -> Floats:
        """The input's spectrum."""

    def regular_spectrum_below(self, frequency: float, depths: Floats) -> Floats:
        """The regular part of the spectrum at frequency·e^depth, for a frequency below all the law's scales."""
        return np.ones_like(depths)

    @abstractmethod
    def leading_gap(self, context: int) -> float:
        """The leading order of the context gap, for a context ≥ 1."""

    @property
    def closed_gap(self) -> Callable[[int], float] | None:
        return None

    def closed_gaps(self, contexts: Floats) -> Floats | None:
        return None

    @property
    def closed_log_determinant(self) -> Callable[[int], float] | None:
        """log det of the covariance of a block, by its length."""
        return None

    @property
    def closed_cut_risk(self) -> Callable[[int], float] | None:
        """The risk of the law's own kernel, cut at a context."""
        return None

    def closed_risk_of(self, candidate: "Law") -> float | None:
        return None

    @property
    def quadrature_step(self) -> float:
        """The step in log t at which the trapezoid rule reaches rounding. Steep densities need a finer one."""
        return 0.21875 if self.tail_exponent <= 1.5 else 0.15625

    def modes(self, slowest_log_rate: float, step: float | None = None) -> Modes:
        """The kernel's measure above a slowest rate, by the trapezoid rule in log t."""
        step = step or self.quadrature_step
        rates = np.exp(step * np.arange(math.floor(slowest_log_rate / step), math.ceil(_FASTEST_LOG_RATE / step) + 1))
        return Modes(step * rates * self.density(rates, np), rates)

    def modes_down_to(self, frequency: float, step: float | None = None) -> Modes:
        """Modes whose transfer function is the kernel's, to rounding, from `frequency` upwards."""
        return self.modes(math.log(min(frequency, 1)) - NEGLIGIBLE_LOG / (1 + self.tail_exponent), step)

    def frequency_response(self, warped: Floats) -> Complexes:
        """Σ a_j·z^(j−1)/(1 + s) at s = i·warped."""
        return self.modes_down_to(float(warped.min())).frequency_response(warped)

    def change_below(self, frequency: float, depths: Floats, damping: float = 0.0) -> Complexes:
        """How the transfer function changes from a tiny frequency to frequency·e^depth, times e^(damping·depth).

        Down there it is a constant minus K·π/sin(πβ)·(iω)^β. The damping keeps that finite for β < 0.
        """
        beta = self.tail_exponent
        if beta > 0.95:
            return np.zeros_like(depths, dtype=complex)
        growth = np.expm1(abs(beta) * depths) / abs(beta) if beta else depths
        size = -self.amplitude * (1j * frequency) ** beta / np.sinc(beta)
        return np.asarray(size * growth * np.exp((damping + min(beta, 0)) * depths))


def check_scales(variance: float, name: str, strength: float) -> None:
    """Keep a law's risks inside the range of doubles."""
    require_between("variance", variance, 1e-100, 1e100)
    if 0 < abs(strength) < _WEAKEST:
        cause = f"{strength:g} is so close to 0 that risks would underflow."
        raise InputError("out_of_range", name, cause, f"Give 0, or a size of at least {_WEAKEST:g}.")
