"""Kernels of hundreds of states, for a law with memory at every harmonic of a period.

A balanced truncation gives the decays, and the autocovariances give their best weights. There is no further search.
"""

import bisect
import math
from functools import cache, cached_property, lru_cache
from operator import attrgetter

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.laws.seasonal import require_listed
from memlaw.numerics.arrays import Floats
from memlaw.numerics.search import first_true
from memlaw.outcomes import Unresolved
from memlaw.state.optimal.components import Components, StackedHankel
from memlaw.state.optimal.covariance_weights import FADED, with_best_weights
from memlaw.state.optimal.designer import MOST_SEASONAL_STATES, Designer, Scored, least_risky, never_rising
from memlaw.state.optimal.weighted_hankel import ProjectedHankel, root_weights

_FIRST_ROWS = 2048
_REACH_FACTOR = 4  # each level's matrix reaches this factor further
_LEFT_OUT_SHARE = 0.5  # of a lower bound, that the gap at the matrix's last row may be
_NOISE = 1e-9  # a lower bound, from which on the risk is lost in rounding
_USUAL_SIZE = 900  # of the matrix, where the period leaves a choice
_LARGEST_SIZE = 4800  # of a later level, which then takes about 1.5 GB
_GROWTHS = (1.2, 2.0)  # the factor by which each block of cycles ends beyond its start, for short and long periods
_MOST_COMPONENTS = 4  # of a path, beside the random ones
_KEPT_READOUTS = 20_000  # of earlier attempts, where a path has one for each lead
_FASTEST_RATES = (math.inf, 3.0)
_BLURS = (1e-4, 1e-3, 1e-2)  # a delay line has no modes, but has them once noise of this size is added to it


def _block_edges(period: int, cycles: int) -> list[int]:
    growth = min(max(cycles ** (period / _USUAL_SIZE), _GROWTHS[0]), _GROWTHS[1])
    edges = [0]
    while edges[-1] < cycles:
        edges.append(min(max(math.ceil(edges[-1] * growth), edges[-1] + 1), cycles))
    return edges


class PeriodicHankel(ProjectedHankel):
    """A test vector sums one step of the cycle over a block of cycles. The blocks grow geometrically."""

    def __init__(self, values: Floats, period: int, cycles: int) -> None:
        self._values, self._period, self._edges = values, period, np.array(_block_edges(period, cycles))

    @cached_property
    def _plain(self) -> Floats:
        return self._matrix(self._values)

    @cached_property
    def _differenced(self) -> Floats:
        return self._matrix(np.diff(self._values))

    @property
    def pencil(self) -> tuple[Floats, Floats]:
        return self._plain, self._differenced

    def _matrix(self, values: Floats) -> Floats:
        period, edges = self._period, self._edges
        cycles = values[: 2 * edges[-1] * period].reshape(-1, period)
        # Summed twice from the far end, the values give the sum over two blocks as a second difference.
        sums = np.pad(cycles, ((0, 2), (0, 0)))[::-1].cumsum(axis=0).cumsum(axis=0)[::-1]
        corners = np.concatenate([sums[edges[:, None] + edges + later] for later in (0, 1)], axis=2)
        blocks = np.diff(np.diff(corners, axis=0), axis=1)[:, :, np.add.outer(*[np.arange(period)] * 2)]
        scales = root_weights((edges[1:, None] - 1.0) * period + np.arange(period)) / np.sqrt(np.diff(edges))[:, None]
        blocks *= scales[:, None, :, None]
        blocks *= scales[:, None]
        return blocks.swapaxes(1, 2).reshape(scales.size, -1)


def is_within_reach(law: Law, risk: float) -> bool:
    """Whether the lags that this risk needs are known. A mean gains most from a truncation, so it is tried further."""
    share = 2 if law.lead.predict == "mean" else _LEFT_OUT_SHARE
    return bool(FADED * law.leading_gap(1) < share * risk * law.known_lags)


class PeriodicDesigner(Designer):
    most_states = MOST_SEASONAL_STATES

    def __init__(self, law: Law) -> None:
        require_listed(law.cycle)
        self._law, self.stride = law, law.cycle
        # Short periods are taken several at a time, which resolves what lies between their harmonics.
        self._period = law.cycle * max(24 // law.cycle, 1)
        self._level = cache(self._hankel_at)
        self._attempt = lru_cache(_KEPT_READOUTS // len(law.lead))(self._search)
        self._planned: int | None = None

    def _rows(self, level: int) -> int:
        return max(_FIRST_ROWS, 4 * self._law.degree) * _REACH_FACTOR**level // self._period * self._period

    def _size(self, level: int) -> int:
        return self._period * (len(_block_edges(self._period, self._rows(level) // self._period)) - 1)

    def _hankel_at(self, level: int, blur: float = 0.0) -> ProjectedHankel:
        law, rows = self._law, self._rows(level)
        # Each season is the same process, so the whitened kernel is one season's with its lags a period apart.
        period, values = law.one_step.period, np.zeros(2 * rows + len(law.lead))
        count = len(values) // period
        values[period - 1 :: period] = law.one_step.season.whitened(count + 1).coefficients(count)
        first = 2 * law.degree
        values[:first] += blur / math.sqrt(first) * np.random.default_rng(0).standard_normal(first)
        leads = self._components.leads if law.lead.is_path else [law.lead]
        matrices = (PeriodicHankel(each.kernel(values), self._period, rows // self._period) for each in leads)
        if law.lead.is_path:
            return StackedHankel(map(attrgetter("pencil"), matrices), self._components.exact, by_squares=True)
        return next(matrices)

    @cached_property
    def _components(self) -> Components:
        return Components(self._law, _MOST_COMPONENTS)

    def _level_for(self, risk: float) -> int:
        """The first whose rows leave out little of this risk."""
        level = 0
        while FADED * self._rows(level) < self._law.known_lags and self._size(level + 1) <= _LARGEST_SIZE:
            rows = self._rows(level)
            if (self._law.leading_gap(rows) or self._law.window.gap(rows).value) <= _LEFT_OUT_SHARE * risk:
                break
            level += 1
        return level

    def _level_of(self, states: int) -> int:
        """A plan's own, or else one that suits so many states."""
        if self._planned is not None:
            return self._planned
        level = 0
        while level < self._level_for(max(self._level(level).estimate(states), 1e-12)):
            level += 1
        return level

    def lower(self, states: int) -> float:
        return 0.0 if states >= self._law.rank else self._level(self._level_of(states)).lower(states)

    def reach(self, risk: float) -> None:
        """Settles on the matrix for a plan with this risk."""
        self._planned = self._level_for(risk)

    def guess(self, risk: float) -> int:
        self.reach(risk)
        fewest = first_true(
            lambda count: self._level(self._level_of(count)).estimate(count) <= risk, 1, self.most_states
        )
        return first_true(lambda count: self.meets(count, risk), fewest + fewest // 8, self.most_states)

    def best(self, states: int) -> Scored:
        return never_rising(self._attempt, self.lower, states)

    def attempt(self, states: int, risk: float = math.inf) -> Scored:
        return self._attempt(states)

    def _search(self, states: int) -> Scored:
        level, states = self._level_of(states), int(min(states, self._law.rank))
        if states < self._law.rank:
            # Further decays would come from rounding, and spoil the weights of the others.
            states = bisect.bisect(range(states), False, key=lambda count: self._level(level).estimate(count) <= _NOISE)
        best = self._weighted(self._level(level).truncated(states))
        for blur in _BLURS if states == self._law.rank else ():
            if isinstance(best.risk, Unresolved) or best.risk > blur**2:
                best = least_risky(best, self._weighted(self._level(level, blur).truncated(states)))
        return best

    def _weighted(self, decays: Modes) -> Scored:
        """A delay comes out as very fast modes, whose weights would cancel. A wider ring of them does as well."""
        rates = np.maximum(decays.rates, FADED / self._law.known_lags)
        caps = {min(cap, rates.max(initial=0)) for cap in _FASTEST_RATES}
        trials = (Modes(decays.weights, np.minimum(rates, cap), decays.frequencies) for cap in sorted(caps))
        return least_risky(*(with_best_weights(self._law, each) for each in trials))
