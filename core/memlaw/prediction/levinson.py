"""The first reflections of a spectrum, with as many digits as they turn out to need."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from memlaw.numerics.arithmetic import DOUBLES, Arithmetic, with_digits
from memlaw.prediction.process import Reflections

LONGEST_PRECISE = 512

_GOOD_SHARE = 1e-10  # digits are added until the gap's relative error is below this
_LONGEST_IN_DOUBLES = 96  # longer recursions start with more digits
_MOST_DIGITS = 160  # what is still missing then is reported as the gap's error

# Lags 0 to n, and their error as a share of the first.
Autocovariances = Callable[[int, Arithmetic], tuple[Any, float]]


class Levinson:
    """The Durbin–Levinson recursion. It keeps its last run, which usually answers the next question too."""

    def __init__(self, autocovariances: Autocovariances) -> None:
        self._autocovariances = autocovariances
        self._digits = DOUBLES.digits
        self._last: Reflections | None = None

    def reflections(self, count: int, *, exact_up_to: int) -> Reflections:
        """The first `count` reflections, with enough digits for log V_L at L = `exact_up_to`."""
        result = self._last
        if not result or len(result.partials) < count:
            # Growing by a factor keeps a search from paying for each context that it tries.
            result = self._run(max(count, min(2 * len(result.partials), LONGEST_PRECISE) if result else 0))
        while self._digits < _MOST_DIGITS and not (gap := result.gap(exact_up_to)).is_within(_GOOD_SHARE):
            # An error near the value itself says only that many digits are missing.
            missing = math.log10(gap.error / gap.value / _GOOD_SHARE) + 4 if gap.is_within(0.01) else self._digits
            self._digits = min(self._digits + math.ceil(missing), _MOST_DIGITS)
            result = self._run(len(result.partials))
        return result.first(count)

    def _run(self, count: int) -> Reflections:
        if count > _LONGEST_IN_DOUBLES:
            self._digits = max(self._digits, 28)
        with with_digits(self._digits) as arithmetic, np.errstate(all="ignore"):
            covariances, share = self._autocovariances(count, arithmetic)
            partials, variances, amplification = _durbin(covariances)
            # V_n is a quadratic form in the autocovariances, with the predictor as its vector.
            absolute_error = share * float(variances[0]) * amplification**2
            self._last = Reflections(
                partials.astype(float), arithmetic.log(variances).astype(float), absolute_error=absolute_error
            )
        return self._last

    def precise_partials(self, count: int, arithmetic: Arithmetic) -> tuple[Any, Any]:
        partials, variances, _ = _durbin(self._autocovariances(count, arithmetic)[0])
        return partials, variances[0]


def _durbin(covariances: Any) -> tuple[Any, Any, float]:
    """The partial autocorrelations, the variances, and the largest sum of the sizes of an error filter's weights."""
    weights, variances, partials = covariances[:0], [covariances[0]], []
    amplification = 1.0
    for order in range(1, len(covariances)):
        partial = (covariances[order] - np.dot(weights, covariances[order - 1 : 0 : -1])) / variances[-1]
        weights = np.append(weights - partial * weights[::-1], partial)
        variances.append(variances[-1] * (1 - partial * partial))
        partials.append(partial)
        amplification = max(amplification, 1 + float(np.abs(weights).sum()))
    return np.array(partials), np.array(variances), amplification
