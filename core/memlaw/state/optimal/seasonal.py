"""Kernels for seasonal noise: one season's kernel, copied to every harmonic."""

import math
from functools import cache

import numpy as np

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import Law
from memlaw.numerics.search import first_true
from memlaw.outcomes import ceiling
from memlaw.state.optimal.covariance_weights import FADED, with_best_weights
from memlaw.state.optimal.designer import (
    MOST_MODES,
    MOST_SEASONAL_STATES,
    Designer,
    Scored,
    least_risky,
    never_rising,
    slowest_first,
)
from memlaw.state.optimal.fitting import Fit
from memlaw.state.optimal.general import SAMPLING_ERROR, GeneralDesigner
from memlaw.state.optimal.one_signed import OneSignedDesigner

_LONGEST_SEARCHED_PERIOD = 24  # for longer ones only the weights are fitted, and not the decays
_MOST_MIXED = 1200  # states up to which harmonics may have different numbers of modes
_LONGEST_SUM = 2**20  # and autocovariances up to which they may
SLOWEST_RATE = 1e-11  # a slower mode would be moved off its harmonic by the rounding of its frequency


class SeasonalDesigner(Designer):
    def __init__(self, law: Law, season: Laplace) -> None:
        self._law, self._period = law, law.period
        self._season, self._season_bound = OneSignedDesigner(season), GeneralDesigner(season)
        self._general = GeneralDesigner(law)
        self._attempt, self._copied = cache(self._search), cache(self._copy)
        self._polished = cache(self._polish)
        self.stride = law.period
        self.most_states = max(min(MOST_MODES * law.period, MOST_SEASONAL_STATES), MOST_MODES)

    def lower(self, states: int) -> float:
        """With the weights u_⌊i/period⌋/√period, one season's singular values over √period each come `period` times."""
        return self._season_bound.hankel(states // self._period + 1).lower(states / self._period)

    def quick_lower(self, states: int) -> float:
        return self._season.quick_lower(min(math.ceil(states / self._period), MOST_MODES))

    def guess(self, risk: float) -> int:
        """Between two multiples of the period, the risk falls almost in a straight line."""
        most = self.most_states // self._period
        count = first_true(lambda count: self._season.meets(count, risk), self._season.guess(risk), max(most, 1))
        poorer, richer = (ceiling(self._copied(each).risk) for each in (count - 1, count))
        share = (poorer - risk) / (poorer - richer) if poorer > risk > richer and self._mixes(count) else 1
        return min(math.ceil((count - 1 + share) * self._period), self.most_states)

    def best(self, states: int) -> Scored:
        return never_rising(self._attempt, self.lower, states, self._foreseen)

    def attempt(self, states: int, risk: float = math.inf) -> Scored:
        return self._attempt(states)

    def _mixes(self, count: int) -> bool:
        """Whether some harmonics can have so many modes, and the others one fewer."""
        if (count - 1) * self._period < MOST_MODES:
            return True
        slowest = self._season.best(count).kernel.rates.min()
        return count * self._period <= _MOST_MIXED and FADED / slowest <= _LONGEST_SUM

    def _copy(self, count: int) -> Scored:
        if not count:
            return self._general.score(NO_MODES)
        kernel, risk = self._season.best(count)
        if kernel.rates.min() < SLOWEST_RATE * self._period and self._period > 2:
            return self._copied(count - 1)
        return Scored(slowest_first(self._law.spread(kernel)), risk)

    def _mixed(self, states: int) -> Modes:
        """States beyond a multiple of the period give the lowest harmonics one more mode each."""
        count, rest = divmod(states, self._period)
        if not (rest and self._mixes(count + 1)):
            return NO_MODES
        poorer, richer = (self._copied(each).kernel for each in (count, count + 1))
        chosen = np.unique(richer.frequencies)[(rest + 1) % 2 : rest // 2 + 1]
        return richer[np.isin(richer.frequencies, chosen)] + poorer[~np.isin(poorer.frequencies, chosen)]

    def _polish(self, states: int) -> Fit | None:
        is_small = states <= MOST_MODES and self._period <= _LONGEST_SEARCHED_PERIOD
        return self._general.converged(mixed) if is_small and len(mixed := self._mixed(states)) else None

    def _foreseen(self, states: int) -> float:
        fit = self._polished(states)
        return min(fit.risk / SAMPLING_ERROR, ceiling(self._copied(states // self._period).risk)) if fit else 0.0

    def _search(self, states: int) -> Scored:
        even = self._copied(states // self._period)
        if fit := self._polished(states):
            return least_risky(even, self._general.checked(fit))
        return least_risky(even, with_best_weights(self._law, mixed)) if len(mixed := self._mixed(states)) else even

    def is_exhausted(self, states: int) -> bool:
        return not self._polished(states) and super().is_exhausted(states)

    def meets(self, states: int, risk: float) -> bool:
        return self.quick_lower(states) <= risk and self._foreseen(states) <= risk and super().meets(states, risk)
