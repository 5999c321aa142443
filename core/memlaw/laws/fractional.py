"""Fractional noise, (1 − B)^d X = ε."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import MOST_DIFFERENCES, NEGLIGIBLE_LOG, Law, check_scales, kind_of_law
from memlaw.numerics.arithmetic import DOUBLES, Arithmetic
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.gamma import gamma_ratio
from memlaw.numerics.sums import infinite_sum
from memlaw.outcomes import Approximation
from memlaw.prediction.fractional import FractionalProcess, early_log_variances
from memlaw.prediction.process import Process


@dataclass(frozen=True)
class Fractional(Laplace):
    """Fractional noise, the standard model of long memory: (1 − B)^d X = ε.

    B shifts the series back one step. Autocorrelations fall like lag^(2d−1), and the kernel, which reads the series
    itself, like j^−(1+d). With `ar` or `ma` this is ARFIMA, φ(B)·(1 − B)^d X = θ(B)·ε, and the object that comes
    back is a `Cyclic` with one pole at frequency 0.

    Parameters
    ----------
    d : float
        The strength of the memory, between −0.5 and 0.5. Above 0 it is long, and 0 is none.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.
    ar : sequence of float
        The autoregressive terms, in φ(B) = 1 − Σ ar_k·B^k.
    ma : sequence of float
        The moving-average terms, in θ(B) = 1 + Σ ma_k·B^k. R's package arfima gives them the other sign.
    differences : int
        The law is about the series differenced this often: 0, 1 or 2.

    Raises
    ------
    InputError
        If d is out of range, or φ or θ has a root on or inside the unit circle.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Fractional(0.3).first_coefficients(3).round(4)
    array([0.3   , 0.105 , 0.0595])
    >>> memlaw.Fractional(0.3, ar=[0.5]).first_coefficients(3).round(4)
    array([ 0.8  , -0.045,  0.007])
    """

    d: float
    variance: float = 1.0
    _: KW_ONLY
    ar: Sequence[float] = field(default=(), repr=False)
    ma: Sequence[float] = field(default=(), repr=False)
    differences: int = 0
    kind: str = kind_of_law("fractional")

    is_process = True

    def __new__(
        cls, d: float | None = None, variance: float = 1.0, *, ar: Any = (), ma: Any = (), differences: int = 0
    ) -> Any:
        """ARMA terms leave no closed forms, so with them this is the general law, with one pole at frequency 0."""
        # A copy is made without arguments.
        if d is None or not (len(ar) or len(ma)):
            return super().__new__(cls)
        from memlaw.laws.cyclic import Cyclic, Pole

        check_memory(d, variance)
        return Cyclic([Pole(0.0, d)], ar, ma, variance, differences)

    def __post_init__(self) -> None:
        check_memory(self.d, self.variance)
        require_whole("differences", self.differences, 0, MOST_DIFFERENCES)
        vars(self).update(ar=(), ma=())

    @property
    def kernel_key(self) -> object:
        return ((0.0, self.d),), [1.0], [1.0]

    @property
    def powers(self) -> list[tuple[float, float]]:
        return [(math.sin(math.pi * self.d) / math.pi, self.d)] if self.d else []

    @property
    def pole(self) -> float:
        return self.d

    @property
    def ends(self) -> tuple[float, float]:
        return (1.0 if self.d > 0 else -math.inf if self.d else 0.0), 1 - 2.0**self.d

    def coefficients(self, lags: Floats) -> Floats:
        return self.d / math.gamma(1 - self.d) * gamma_ratio(lags, -self.d) / lags

    def density(self, rates: Any, arithmetic: Arithmetic = DOUBLES) -> Any:
        """Lem. 21, which holds for either sign of d."""
        amplitude = arithmetic.sin(arithmetic.pi * self.d) / arithmetic.pi
        return amplitude * (arithmetic.exp(-rates) * arithmetic.expm1(rates) ** self.d)

    def outer(self, points: Floats) -> Floats:
        return (2 * points / (1 + points)) ** -self.d

    def spectrum(self, warped: Floats) -> Floats:
        return (4 / (1 + warped**-2.0)) ** -self.d

    def frequency_response(self, warped: Floats) -> Complexes:
        points = 1j * warped
        return -np.expm1(self.d * np.log(2 * points / (1 + points))) / (1 - points)

    def log_whitening(self, frequencies: Frequencies) -> Complexes:
        return self.d * np.log(frequencies.chords(np.zeros(1))[0])

    def whitened(self, longest: float) -> Expansion:
        modes = self.modes(-math.log(longest) - NEGLIGIBLE_LOG)
        return Expansion.of_modes(modes.times(self.outer(modes.poles)))

    def leading_gap(self, context: Any) -> Any:
        return self.d**2 / context

    def _autoregression(self) -> Process:
        return FractionalProcess(self.d)

    def closed_cut_risk(self, context: int) -> Approximation:
        """[sin(πd)/π·Γ(L+1−d)/L!]²·Σ [Γ(m+d)/(Γ(m)·(m+L))]² over m ≥ 1."""
        length = float(context)
        front = math.sin(math.pi * self.d) / math.pi * float(gamma_ratio(np.array([length + 1]), -self.d)[0])
        total = infinite_sum(
            lambda m: (gamma_ratio(m, self.d) / (m + length)) ** 2, 1, excess_decay=1 - 2 * self.d, scale=length
        )
        return Approximation(front**2 * total)

    def closed_risk_of(self, candidate: Law) -> float | None:
        """Thm. 19: the zero-memory risk of the difference in d, and infinite once that reaches ½."""
        if not isinstance(candidate, Fractional):
            return None
        room = math.fsum([1, -2 * self.d, 2 * candidate.d])
        return math.expm1(early_log_variances(self.d - candidate.d, room)[0]) if room > 0 else math.inf


def check_memory(d: float, variance: float) -> None:
    if not -0.5 < d < 0.5:
        cause = f"d = {d} is outside (−0.5, 0.5), where the process is stationary and invertible."
        remedy = "Difference the series once and use d − 1." if d >= 0.5 else "Give d inside that range."
        raise InputError("out_of_range", "d", cause, remedy)
    check_scales(variance, "d", d)
