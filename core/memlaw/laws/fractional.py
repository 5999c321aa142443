"""Fractional noise, (1 − B)^d X = ε."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.laws.law import Law, check_scales
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.gamma import SERIES_START, gamma_ratio, odd_series, second_difference_series, second_difference_sum
from memlaw.numerics.sums import infinite_sum


@dataclass(frozen=True)
class Fractional(Law):
    """Fractional noise with memory parameter d. Its kernel is its own autoregression."""

    d: float
    variance: float = 1.0

    def __post_init__(self) -> None:
        if not -0.5 < self.d < 0.5:
            cause = f"d = {self.d} is outside (−0.5, 0.5), where the process is stationary and invertible."
            remedy = "Difference the series once and use d − 1." if self.d >= 0.5 else "Give d inside that range."
            raise InputError("out_of_range", "d", cause, remedy)
        check_scales(self.variance, "d", self.d)

    @property
    def reads_innovations(self) -> bool:
        return False

    @property
    def amplitude(self) -> float:
        return math.sin(math.pi * self.d) / math.pi

    @property
    def tail_exponent(self) -> float:
        return self.d

    @property
    def pole(self) -> float:
        return self.d

    @property
    def spectrum_floor(self) -> float:
        return 4.0**-self.d if self.d >= 0 else 0.0

    @property
    def ends(self) -> tuple[float, float]:
        return (1.0 if self.d > 0 else -math.inf if self.d else 0.0), 1 - 2.0**self.d

    def has_kernel_of(self, other: Law) -> bool:
        return isinstance(other, Fractional) and other.d == self.d

    def coefficients(self, lags: Floats) -> Floats:
        return self.d / math.gamma(1 - self.d) * gamma_ratio(lags, -self.d) / lags

    def density(self, rates: Any, functions: Any) -> Any:
        """Lem. 21, which holds for either sign of d."""
        amplitude = functions.sin(functions.pi * self.d) / functions.pi
        return amplitude * (functions.exp(-rates) * functions.expm1(rates) ** self.d)

    def outer(self, points: Floats) -> Floats:
        return (2 * points / (1 + points)) ** -self.d

    def spectrum(self, warped: Floats) -> Floats:
        return (4 / (1 + warped**-2.0)) ** -self.d

    def frequency_response(self, warped: Floats) -> Complexes:
        points = 1j * warped
        return -np.expm1(self.d * np.log(2 * points / (1 + points))) / (1 - points)

    def leading_gap(self, context: int) -> float:
        return self.d**2 / context

    @property
    def closed_gap(self) -> Callable[[int], float]:
        return lambda context: math.expm1(log_prediction_variance(self.d, context))

    def closed_gaps(self, contexts: Floats) -> Floats:
        return np.expm1(log_prediction_variances(self.d, contexts))

    @property
    def closed_log_determinant(self) -> Callable[[int], float]:
        return self._log_determinant

    def _log_determinant(self, length: int) -> float:
        """Σ log V_L over L < length."""
        early = sum(_early_log_variances(self.d, 1 - 2 * self.d)[:length])
        if length <= SERIES_START:
            return early
        return early + second_difference_sum(self.d, SERIES_START - self.d, length - self.d)

    @property
    def closed_cut_risk(self) -> Callable[[int], float]:
        return self._cut_risk

    def _cut_risk(self, context: int) -> float:
        """[sin(πd)/π·Γ(L+1−d)/L!]²·Σ [Γ(m+d)/(Γ(m)·(m+L))]² over m ≥ 1."""
        length = float(context)
        front = self.amplitude * float(gamma_ratio(np.array([length + 1]), -self.d)[0])
        return front**2 * infinite_sum(
            lambda m: (gamma_ratio(m, self.d) / (m + length)) ** 2, 1, excess_decay=1 - 2 * self.d, scale=length
        )

    def closed_risk_of(self, candidate: Law) -> float | None:
        """Thm. 19: the zero-memory risk of the difference in d, and infinite once that reaches ½."""
        if not isinstance(candidate, Fractional):
            return None
        room = math.fsum([1, -2 * self.d, 2 * candidate.d])
        return math.expm1(_early_log_variances(self.d - candidate.d, room)[0]) if room > 0 else math.inf


def log_prediction_variance(d: float, context: int) -> float:
    """log(V_L/V_∞) = log Γ(L+1) + log Γ(L+1−2d) − 2·log Γ(L+1−d), from (41)."""
    if context < SERIES_START:
        return _early_log_variances(d, 1 - 2 * d)[context]
    return odd_series(second_difference_series(d), context + (0.5 - d))


def log_prediction_variances(d: float, contexts: Floats) -> Floats:
    """`log_prediction_variance` for many contexts."""
    values = odd_series(second_difference_series(d), np.maximum(contexts, SERIES_START) + (0.5 - d))
    early = np.flatnonzero(contexts < SERIES_START)
    values[early] = np.array(_early_log_variances(d, 1 - 2 * d))[contexts[early].astype(int)]
    return values


def _early_log_variances(d: float, room: float) -> list[float]:
    """log(V_L/V_∞) below `SERIES_START`, by the Durbin–Levinson recursion backwards. `room` is 1 − 2d."""
    total = odd_series(second_difference_series(d), SERIES_START + room / 2)
    values = []
    for k in range(SERIES_START, 0, -1):
        total += math.log1p(d * d / (k * (k - 1 + room)))
        values.append(total)
    return values[::-1]
