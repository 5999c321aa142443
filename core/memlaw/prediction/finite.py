"""Processes that a plain recursion answers: autoregressions, and moving averages of any sign."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.expansion import Expansion
from memlaw.numerics.arithmetic import DOUBLES, with_digits
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.process import LONGEST_CURVE, Process, Reflections

_CHEAP_ORDER = 256  # up to this order, more digits are cheap and always used
_HIGHEST_PRECISE_ORDER = 2048  # up to this one, they are used where doubles would lose too many
_GOOD_SHARE = 1e-8  # the relative error that counts as too many
_DIGITS = 100  # of the precise recursion


class Autoregression(Process):
    """X = Σ weights[j−1]·B^j·X + ε. `condition` is the ratio of the extremes of its spectrum."""

    def __init__(self, weights: Floats, condition: float) -> None:
        self._weights, self._condition = weights, condition
        self.order = len(weights)

    @cached_property
    def _all(self) -> Reflections:
        """The Durbin–Levinson recursion backwards."""
        order = len(self._weights)
        growth = math.sqrt(order) * self._condition
        highest = _CHEAP_ORDER if 10.0**-DOUBLES.digits * growth < _GOOD_SHARE else _HIGHEST_PRECISE_ORDER
        digits = _DIGITS if order <= highest else DOUBLES.digits
        partials, log_variances = np.empty(order), np.zeros(order + 1)
        with with_digits(digits) as arithmetic:
            weights = arithmetic.number(self._weights)
            for k in reversed(range(order)):
                partials[k] = last = weights[k]
                log_variances[k] = log_variances[k + 1] - arithmetic.log1p(-last * last)
                weights = (weights[:k] + last * weights[:k][::-1]) / (1 - last * last)
        return Reflections(partials, log_variances, 4 * EPSILON + 10.0**-digits * growth)

    def gap(self, context: int) -> Approximation:
        return self._all.gap(min(context, len(self._weights)))

    def log_determinant(self, length: int) -> Approximation:
        return self._all.log_determinant(min(length, len(self._weights)))

    def reflections(self, count: int) -> Reflections:
        known = self._all.first(count)
        extra = (0, count - len(known.partials))
        return Reflections(np.pad(known.partials, extra), np.pad(known.log_variances, extra), known.error)


class MovingAverage(Process):
    """X = (1 + Σ a_j·B^j)·ε, by Schur's recursion. The kernel is finite, or else all modes.

    `excess` is Σ a_j², and `condition` the mean of the spectrum over its least value.
    """

    def __init__(self, kernel: Callable[[float], Expansion], excess: float, condition: float) -> None:
        self._kernel, self._excess, self._condition = kernel, excess, condition
        self._known = self._run(0)

    def gap(self, context: int) -> Approximation:
        return self.reflections(context).gap(context)

    def log_determinant(self, length: int) -> Approximation:
        return self.reflections(length - 1).log_determinant(length)

    def reflections(self, count: int) -> Reflections:
        if count > LONGEST_CURVE:
            cause = "This moving average is worked through one value at a time, which takes too long here."
            raise InputError("out_of_range", "length", cause, f"Give at most {LONGEST_CURVE:,}.")
        if len(self._known.partials) < count:
            self._known = self._run(max(count, min(2 * len(self._known.partials), LONGEST_CURVE)))
        return self._known.first(count)

    def _run(self, count: int) -> Reflections:
        kernel = self._kernel(count + 1)
        modes = kernel.modes
        if kernel.degree:
            forward = np.correlate(np.append(kernel.head, np.zeros(kernel.degree)), np.append(1, kernel.head))
        else:
            forward = modes.weights * (1 + modes.decays * modes.transfer_at(modes))
        # These are the covariances of the two prediction errors with earlier values, lag by lag or mode by mode.
        backward, variance = forward.copy(), 1 + self._excess
        partials = np.zeros(count)
        for lag in range(count):
            partials[lag] = partial = (forward[0] if kernel.degree else forward.sum().real) / variance
            if not abs(partial) < 1:
                cause = "The process is too close to a unit root for doubles to predict."
                raise InputError("unresolved", "law", cause, "Make its slowest modes faster or weaker.")
            variance *= 1 - partial * partial
            shifted = np.append(forward[1:], 0) if kernel.degree else modes.decays * forward
            forward, backward = shifted - partial * backward, backward - partial * shifted
            if lag % 256 == 0 and np.abs(forward).sum() < 1e-150:
                break
        first = math.log1p(self._excess)
        log_variances = first + np.append(0, np.cumsum(np.log1p(-(partials**2))))
        return Reflections(partials, log_variances, absolute_error=4 * EPSILON * first * self._condition)
