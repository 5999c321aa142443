"""A process whose reweighted kernel is a sum of modes, at least beyond its first few lags."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from memlaw.numerics.arithmetic import Arithmetic
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.hankel import Hankel
from memlaw.prediction.levinson import LONGEST_PRECISE, Levinson
from memlaw.prediction.process import USUAL_CURVE, Process, Reflections
from memlaw.prediction.residuals import Residuals

_GOOD_SHARE = 1e-9  # where doubles lose more than this share, short contexts are done again with more digits
_REACH_FACTOR = 16  # one operator is built for all the contexts up to each power of this
_SLOW_STATES = 300  # a larger operator takes longer to solve at one context than to peel through its neighbours
_NEIGHBOURS = 1024


class ModalProcess(Process):
    """`operator(L)` serves every context up to L. No gap is above `cap`."""

    def __init__(self, operator: Callable[[float], Hankel], cap: float = math.inf) -> None:
        self._cap = cap
        self._operator_of_level = cache(lambda level: operator(float(_REACH_FACTOR) ** level))
        self._first_fredholm = cache(lambda each: each.at(each.start).log_fredholm())
        self._known: Reflections | None = None
        self._stretch: tuple[range, Reflections] | None = None

    def _operator(self, context: int) -> Hankel:
        return self._operator_of_level(math.ceil(math.log(context + 1, _REACH_FACTOR)))

    def gap(self, context: int) -> Approximation:
        return self._operator(context).at(context).gap()._replace(cap=self._cap)

    def residuals(self, context: int, whitening: Floats) -> Residuals:
        section = self._operator(context + len(whitening)).at(context)
        (forward, backward), gap = section.residuals(len(whitening)), section.gap()
        forward[0] = gap.value
        return Residuals(context, forward, backward, 4 * EPSILON + (gap.error and gap.error / abs(gap.value)))

    def log_determinant(self, length: int) -> Approximation:
        """Σ log V_L from the operator's start on."""
        operator = self._operator(length)
        (first, first_error), (last, last_error) = self._first_fredholm(operator), operator.at(length).log_fredholm()
        return Approximation(last - first, first_error + last_error, length * math.log1p(self._cap))

    def searched_gap(self, context: int) -> Approximation:
        operator = self._operator(context)
        if operator.modes.states < _SLOW_STATES:
            return self.gap(context)
        if context <= USUAL_CURVE:
            self._stretch = range(operator.start, USUAL_CURVE + 1), self.reflections(USUAL_CURVE)
        elif not self._stretch or context not in self._stretch[0]:
            reach = _NEIGHBOURS + min(context // _NEIGHBOURS, 8 * _NEIGHBOURS)
            first, last = max(context - reach, operator.start), context + reach
            later = replace(operator, modes=operator.modes.after(first - operator.start), start=first)
            self._stretch = range(first, last + 1), _peeled(later, last)
        gap = self._stretch[1].gap(context - self._stretch[0].start)
        return gap if gap.is_within(_GOOD_SHARE) else self.gap(context)

    def reflections(self, count: int) -> Reflections:
        """Those from the operator's start on. The last run is kept, since a plan asks for it several times."""
        operator = self._operator(count)
        if (
            not self._known
            or not self._known.error <= _GOOD_SHARE
            or len(self._known.partials) < count - operator.start
        ):
            self._known = self._checked(operator, _peeled(operator, count))
        return self._known.first(count - operator.start)

    def _checked(self, operator: Hankel, result: Reflections) -> Reflections:
        # The recursion must arrive at the gap that the operator gives directly.
        expected = operator.at(operator.start).gap()
        mismatch = abs(result.gap(0).value - expected.value) + expected.error
        error = mismatch / abs(expected.value) if expected.value else 0.0
        return replace(result, error=max(error, result.error) if error >= 0 else math.inf)


def _peeled(operator: Hankel, context: int) -> Reflections:
    # Imported here because loading numba takes longer than most answers.
    from memlaw.prediction.layers import peel

    with np.errstate(invalid="ignore", divide="ignore"):
        return peel(operator, context)


class SplicedProcess(Process):
    """Levinson's recursion below the context `start`, and modes from there on wherever they are accurate."""

    def __init__(self, early: Levinson, start: int, late: ModalProcess) -> None:
        self._early, self._start, self._late = early, start, late

    def gap(self, context: int) -> Approximation:
        if context >= self._start:
            gap = self._late.gap(context)
            if gap.is_within(_GOOD_SHARE):
                return gap
            if context > LONGEST_PRECISE:
                return gap._replace(cap=sum(self.gap(self._start)[:2]))
        return self._early.reflections(context, exact_up_to=context).gap(context)

    def searched_gap(self, context: int) -> Approximation:
        is_late = context >= self._start and (gap := self._late.searched_gap(context)).is_within(_GOOD_SHARE)
        return gap if is_late else self.gap(context)

    def residuals(self, context: int, whitening: Floats) -> Residuals:
        late = self._late.residuals(max(context, self._start), whitening)
        if late.error <= _GOOD_SHARE or context > LONGEST_PRECISE:
            return late
        early = super().residuals(context, whitening)
        return early if early.absolute_error < late.error * abs(early.forward[0]) else late

    def log_determinant(self, length: int) -> Approximation:
        if length > self._start:
            head = self._early.reflections(self._start, exact_up_to=0)
            early, late = head.log_determinant(self._start), self._late.log_determinant(length)
            cap = early.value + (length - self._start) * (float(head.log_variances[-1]) + head.absolute_error)
            total = Approximation(early.value + late.value, early.error + late.error, cap)
            if total.is_within(_GOOD_SHARE) or length > LONGEST_PRECISE:
                return total
        return self._early.reflections(length - 1, exact_up_to=0).log_determinant(length)

    def reflections(self, count: int) -> Reflections:
        if count > self._start:
            late = self._late.reflections(count)
            if late.error <= _GOOD_SHARE or count > LONGEST_PRECISE:
                head = self._early.reflections(self._start, exact_up_to=self._start)
                return Reflections(
                    np.append(head.partials, late.partials),
                    np.append(head.log_variances[:-1], late.log_variances),
                    max(late.error, head.absolute_error / max(head.log_variances[-2], head.absolute_error)),
                )
        return self._early.reflections(count, exact_up_to=count)

    def precise_partials(self, count: int, arithmetic: Arithmetic) -> tuple[Any, Any]:
        return self._early.precise_partials(count, arithmetic)
