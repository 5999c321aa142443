"""The floor that the gap of a window puts on a recurrence that forgets. docs/methods.md has the proof."""

import math
from functools import cache, cached_property

import numpy as np

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.prediction.process import LONGEST_CURVE, USUAL_CURVE

_FEWEST_CYCLES = 32  # every context is tried up to so many cycles of a season
_RUNG = 1.03  # the factor between the longer contexts that are tried
_FARTHEST = 1e90
_MOST_MOVES = 12  # of the search along those; any context gives a valid floor


class WindowFloor:
    """√risk ≥ √gap(L) − reach·ρ^L for every L, where reach·ρ^L caps what the lags beyond L can add to the forecast."""

    def __init__(self, law: Law, gain: float, horizon: int | None = None) -> None:
        self._law, self._gain, self._horizon = law, gain, horizon
        order = math.inf if horizon else law.window.order
        self._longest = int(min(max(USUAL_CURVE, _FEWEST_CYCLES * law.cycle * law.period), LONGEST_CURVE))
        self._longest = max(int(order), 1) if order < math.inf else self._longest
        self._root_gap = cache(self._root_gap_at)

    def __call__(self, margin: float) -> float:
        """At unit variance."""
        margin = min(margin, 1e3)
        reach, best = self.reach(margin), 0.0
        if self._horizon:
            return max(self._on_ladder(margin, reach, self._longest), 0) ** 2
        context = self._expected_context(margin, reach)
        if context <= self._longest:
            with np.errstate(under="ignore"):
                heights = self._root_curve - reach * np.exp(-margin * np.arange(1, self._longest + 1))
            context, best = 1 + heights.argmax(), float(heights.max())
        if context >= self._longest and self._longest < self._law.window.order:
            best = max(best, self._on_ladder(margin, reach, float(context)))
        return max(best, 0) ** 2

    def reach(self, margin: float) -> float:
        """No covariance exceeds the variance, and those of a seasonal law vanish between its cycles."""
        law = self._law.one_step
        spread = 1 if law.reads_innovations else self._variance / math.tanh(margin * law.period / 2)
        return self._gain * math.sqrt(spread / -math.expm1(-2 * margin))

    @cached_property
    def _variance(self) -> float:
        gap = self._law.process.gap(0)
        return 1 + gap.value + gap.error

    @cached_property
    def _root_curve(self) -> Floats:
        gaps, errors = self._law.window.reflections(self._longest).gaps()
        return np.sqrt(np.fmax(gaps - errors, 0))[1:]

    def _root_gap_at(self, rung: int) -> float:
        law, context = self._law, int(_RUNG**rung)
        gap = law.energy_between(context, self._horizon) if self._horizon else law.window.gap(context)
        return math.sqrt(gap.value - gap.error) if gap.is_within(1) else 0.0

    @staticmethod
    def _balanced(margin: float, reach: float, context: float, root_gap: float) -> float:
        """Where the two terms fall equally fast, if the gap falls like 1/L."""
        return min(math.log1p(2 * reach * margin * context / root_gap) / margin, _FARTHEST)

    def _expected_context(self, margin: float, reach: float) -> float:
        context = min(10 / margin, _FARTHEST)
        for _ in range(4):
            if not (gap := self._law.leading_gap(max(context, 2.0))):
                return 0.0
            context = self._balanced(margin, reach, context, math.sqrt(gap))
        return context

    def _on_ladder(self, margin: float, reach: float, context: float) -> float:
        best, rung = 0.0, int(math.log(context, _RUNG))
        for _ in range(_MOST_MOVES):
            for each in (rung, rung + 1):
                best = max(best, self._root_gap(each) - reach * math.exp(-margin * int(_RUNG**each)))
            if not (root_gap := self._root_gap(rung)):
                break
            context = max(self._balanced(margin, reach, _RUNG**rung, root_gap), self._longest)
            if rung == (rung := int(math.log(context, _RUNG))):
                break
        return best
