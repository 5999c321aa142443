"""Kernels for seasonal noise: one season's kernel, copied to every harmonic."""

import math
from functools import cache

import numpy as np

from memlaw.kernels.modes import NO_MODES
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import Law
from memlaw.state.optimal.designer import MOST_MODES, MOST_SEASONAL_STATES, Designer, Scored, least_risky, slowest_first
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.one_signed import OneSignedDesigner

_LONGEST_SEARCHED_PERIOD = 24  # for longer ones only the weights are fitted, and not the decays
_SLOWEST_RATE = 1e-11  # a slower mode would be moved off its harmonic by the rounding of its frequency


class SeasonalDesigner(Designer):
    def __init__(self, law: Law, season: Laplace) -> None:
        self._law, self._period = law, law.period
        self._season, self._season_bound = OneSignedDesigner(season), GeneralDesigner(season)
        self._general = GeneralDesigner(law)
        self._best = cache(self._search)
        self.stride = law.period
        self.most_states = max(min(MOST_MODES * law.period, MOST_SEASONAL_STATES), MOST_MODES)

    def lower(self, states: int) -> float:
        """With the weights u_⌊i/period⌋/period, each singular value of one season's matrix comes `period` times."""
        return self._season_bound.hankel(states // self._period + 1).lower(states / self._period)

    def quick_lower(self, states: int) -> float:
        return self._season.quick_lower(min(math.ceil(states / self._period), MOST_MODES))

    def guess(self, risk: float) -> int:
        return min(self._season.guess(risk) * self._period, self.most_states)

    def best(self, states: int) -> Scored:
        return self._best(states if states <= MOST_MODES else states - states % self._period)

    def _copied(self, count: int) -> Scored:
        if not count:
            return self._general.score(NO_MODES)
        kernel, risk = self._season.best(count)
        if kernel.rates.min() < _SLOWEST_RATE * self._period and self._period > 2:
            return self._copied(count - 1)
        return Scored(slowest_first(self._law.spread(kernel)), risk)

    def _search(self, states: int) -> Scored:
        """States beyond a multiple of the period give the lowest harmonics one more mode each."""
        count, rest = divmod(states, self._period)
        even = self._copied(count)
        if not rest:
            return even
        richer = self._copied(count + 1).kernel
        harmonics = np.unique(richer.frequencies)
        chosen = harmonics[(rest + 1) % 2 : rest // 2 + 1]
        mixed = richer[np.isin(richer.frequencies, chosen)] + even.kernel[~np.isin(even.kernel.frequencies, chosen)]
        if self._period <= _LONGEST_SEARCHED_PERIOD:
            scored = self._general.polished(mixed)
        else:
            scored = self._general.score(self._general.fitter(mixed).weighted(mixed).modes)
        return least_risky(even, scored)
