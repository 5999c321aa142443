"""Kernels for seasonal noise further ahead, copied from one season's. They reach any lag."""

import math
from functools import cache

import numpy as np

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.kernels.path import PathModes
from memlaw.laws.ahead import ahead
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.risk.excess import unit_risk
from memlaw.state.optimal.designer import MOST_MODES, MOST_SEASONAL_STATES, Designer, Scored
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.path import PathDesigner
from memlaw.state.optimal.periodic import PeriodicDesigner
from memlaw.state.optimal.seasonal import SLOWEST_RATE


class SeasonalAheadDesigner(Designer):
    def __init__(self, law: Law) -> None:
        self._law, self._predict, self._bound = law, law.lead.predict, PeriodicDesigner(law)
        self.stride = period = law.one_step.period
        self.most_states = min(MOST_MODES, MOST_SEASONAL_STATES // period) * period
        target = ahead(
            law.one_step.season, math.ceil(len(law.lead) / period), "value" if self._predict == "value" else "path"
        )
        self._designer = PathDesigner(target) if target.lead.is_path else GeneralDesigner(target)
        self._copied = cache(self._copies)

    def lower(self, states: int) -> float:
        return self._bound.lower(states)

    def guess(self, risk: float) -> int:
        self._bound.reach(risk)
        return min(self._designer.guess(risk) * self.stride, self.most_states)

    def best(self, states: int) -> Scored:
        return self._copied(states // self.stride)

    def _copies(self, count: int) -> Scored:
        if not count:
            return Scored(NO_MODES, self._law.window.gap(0).value)
        (kernel, risk), lead, period = self._designer.best(count), len(self._law.lead), self.stride
        if not len(kernel) or kernel.rates.min() < SLOWEST_RATE * period:
            return self._copied(count - 1)
        spread = self._law.one_step.spread
        if self._predict == "value":
            return Scored(spread(kernel).after((lead - 1) % period), risk)
        rows = getattr(kernel, "readouts", kernel.weights[None])
        cycles = [spread(Modes(row, kernel.rates, kernel.frequencies)) for row in rows]
        shifts = np.array([cycles[0].powers(shift) for shift in range(min(period, lead))])
        readouts = np.vstack([each.weights * shifts for each in cycles])[:lead]
        path, is_path = PathModes.on(cycles[0], readouts), self._predict == "path"
        risks = []
        for share, season, _ in self._law.by_season():
            own = rows[: len(season.lead)]
            own = PathModes.on(kernel, own if is_path else own.mean(axis=0, keepdims=True))
            risks.append(scaled(unit_risk(season, own, None), share))
        total = sum(map(ceiling, risks))
        risk = Unresolved(total) if any(isinstance(each, Unresolved) for each in risks) else total
        return Scored(path if is_path else Modes(path.readouts.mean(axis=0), path.rates, path.frequencies), risk)
