"""Closed forms for (1 − B^period)^d X = ε, from (41)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from memlaw.numerics.arithmetic import Arithmetic
from memlaw.numerics.arrays import Floats
from memlaw.numerics.gamma import SERIES_START, odd_series, second_difference_series, second_difference_sum
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.process import ErrorFilter, Process, Reflections
from memlaw.prediction.residuals import Residuals, whitened


@dataclass(frozen=True)
class FractionalProcess(Process):
    """With a period, the process is that many independent copies of fractional noise, interleaved."""

    d: float
    period: int = 1

    def gap(self, context: int) -> Approximation:
        return Approximation(math.expm1(log_prediction_variance(self.d, context // self.period)))

    def closed_gaps(self, contexts: Floats) -> Floats:
        return np.expm1(log_prediction_variances(self.d, contexts if self.period == 1 else contexts // self.period))

    def log_determinant(self, length: int) -> Approximation:
        cycles, rest = divmod(length, self.period)
        total = sum(early_log_variances(self.d, 1 - 2 * self.d)[:cycles])
        if cycles > SERIES_START:
            total += second_difference_sum(self.d, SERIES_START - self.d, cycles - self.d)
        return Approximation(self.period * total + (rest and rest * log_prediction_variance(self.d, cycles)))

    def reflections(self, count: int) -> Reflections:
        partials = np.zeros(count)
        partials[self.period - 1 :: self.period] = self.d / (np.arange(1, count // self.period + 1) - self.d)
        return Reflections(partials, log_prediction_variances(self.d, np.arange(count + 1.0) // self.period))

    def autocovariances(self, count: int) -> Floats:
        lags = np.arange(1.0, count // self.period + 1)
        return (1 + self.gap(0).value) * self._products((lags - 1 + self.d) / (lags - self.d), count)

    def error_filter(self, order: int) -> ErrorFilter:
        lags = np.arange(1.0, order // self.period + 1)
        ratios = (1 - (1 + self.d) / lags) * (lags / (lags - self.d))[::-1]
        log_variance = log_prediction_variance(self.d, len(lags))
        return ErrorFilter(self._products(ratios, order), log_variance, self.log_determinant(order).value)

    def weights(self, context: int) -> Iterator[Floats]:
        yield -self.error_filter(context).taps[1:]

    def residuals(self, context: int, whitening: Floats) -> Residuals:
        """One season's errors covary with its coming values as the coefficients of two hypergeometric series."""
        d, period, count = self.d, self.period, len(whitening)
        (cycles, rest), gap = divmod(context, period), self.gap(context).value
        steps = np.arange(1.0, (count - 1) // period + 1)
        growth = np.zeros(count)
        growth[period::period] = np.expm1(np.cumsum(np.log1p(d / (cycles + steps - d))))
        forward = (1 + gap) * whitened(self._products((steps - 1 + d) / steps, count - 1) * growth, whitening)
        forward[0] = gap
        ratios = (steps + d) / steps * (cycles + steps) / (cycles + 1 + steps - d)
        backward = (1 + gap) * d / (cycles + 1 - d) * whitened(self._products(ratios, count - 1), whitening)
        # The value before the window belongs to a season that comes round this much later.
        backward = np.append(np.zeros(min(period - 1 - rest, count)), backward)[:count]
        return Residuals(context, forward, backward, 16 * EPSILON * math.sqrt(count))

    def _products(self, ratios: Floats, count: int) -> Floats:
        """Lags 0 to `count`, from 1 and the ratio of each season's value to the one before."""
        values = np.zeros(count + 1)
        values[0] = 1
        np.cumprod(ratios, out=values[self.period :: self.period])
        return values

    def precise_partials(self, count: int, arithmetic: Arithmetic) -> tuple[Any, Any]:
        d, partials = arithmetic.number(self.d), arithmetic.number(np.zeros(count))
        partials[self.period - 1 :: self.period] = d / (arithmetic.number(np.arange(1.0, count // self.period + 1)) - d)
        return partials, arithmetic.gamma(1 - 2 * d) / arithmetic.gamma(1 - d) ** 2


def log_prediction_variance(d: float, context: int) -> float:
    """log(V_L/V_∞) = log Γ(L+1) + log Γ(L+1−2d) − 2·log Γ(L+1−d), from (41)."""
    if context < SERIES_START:
        return early_log_variances(d, 1 - 2 * d)[context]
    return odd_series(second_difference_series(d), context + (0.5 - d))


def log_prediction_variances(d: float, contexts: Floats) -> Floats:
    """`log_prediction_variance` for many contexts."""
    values = odd_series(second_difference_series(d), np.maximum(contexts, SERIES_START) + (0.5 - d))
    early = np.flatnonzero(contexts < SERIES_START)
    values[early] = np.array(early_log_variances(d, 1 - 2 * d))[contexts[early].astype(int)]
    return values


def early_log_variances(d: float, room: float) -> list[float]:
    """log(V_L/V_∞) below `SERIES_START`, by the Durbin–Levinson recursion backwards. `room` is 1 − 2d."""
    total = odd_series(second_difference_series(d), SERIES_START + room / 2)
    values = []
    for k in range(SERIES_START, 0, -1):
        total += math.log1p(d * d / (k * (k - 1 + room)))
        values.append(total)
    return values[::-1]
