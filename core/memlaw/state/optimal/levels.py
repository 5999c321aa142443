"""Which weighted Hankel matrix suits a law and a number of states."""

import math
from functools import cache

import numpy as np

from memlaw.kernels.expansion import Expansion
from memlaw.laws.law import Law
from memlaw.state.optimal.weighted_hankel import FINE_GROWTH, ProjectedHankel, WeightedHankel

_TIERS = (12, 30)  # the whitened kernel is worked out as far as one of these powers of 10
_STRIDE = 3  # decades by which each coarse matrix reaches further than the last
_LEFT_OUT_SHARE = 0.01  # of a bound, that the energy beyond a matrix's rows may be
_COARSEST_GROWTH = 2.0


class Levels:
    """Matrices that reach further and further, since more states hold slower modes.

    Their size grows with the number of singular frequencies. So where there are several, searches start from a matrix
    with longer blocks, and only a bound that is reported comes from the fine one.
    """

    def __init__(self, law: Law, horizon: int | None) -> None:
        self._law, self._horizon = law, horizon
        waves = sum(1 + (0 < frequency < math.pi) for frequency in law.singularities)
        self._growth = min(FINE_GROWTH ** max(waves, 1) ** 0.7, _COARSEST_GROWTH)
        self._tier, self._matrix, self.coarse = cache(self._whitened), cache(self._built), cache(self._coarse)

    def _rows(self, decades: int) -> int:
        return max(10**decades, self._law.degree)

    def _whitened(self, tier: int) -> tuple[Expansion, list[float]]:
        """The kernel, and roughly its energy beyond each power of 10: modes at different frequencies barely overlap."""
        kernel = self._law.whitened(min(2 * 10**tier, self._horizon or math.inf))
        contexts = [max(self._rows(decades) - kernel.degree, 0) for decades in range(tier + 1)]
        energies, modes = np.zeros(tier + 1), kernel.modes
        for frequency in np.unique(modes.frequencies) if len(modes) else ():
            alike = modes[modes.frequencies == frequency]
            faded = alike.weights * np.exp(-np.outer(np.array(contexts, dtype=float), alike.rates))
            overlaps = -1 / np.expm1(-(alike.rates[:, None] + alike.rates))
            energies += np.sum(faded.conj() * (faded @ overlaps), axis=1).real / (1 + alike.paired[0])
        return kernel, np.abs(energies).tolist()

    def _tier_for(self, decades: int) -> tuple[Expansion, list[float]]:
        return self._tier(next(tier for tier in _TIERS if tier >= decades))

    def _left_out(self, decades: int) -> float:
        if self._horizon and self._horizon < 2 * self._rows(decades):
            return 0.0
        return self._tier_for(decades)[1][decades]

    def _kernel_for(self, decades: int) -> Expansion:
        return self._tier_for(decades)[0]

    def _rows_within_horizon(self, decades: int) -> int:
        return min(self._rows(decades), (self._horizon + 1) // 2) if self._horizon else self._rows(decades)

    def _built(self, decades: int, growth: float) -> ProjectedHankel:
        kernel, rows = self._kernel_for(decades), self._rows_within_horizon(decades)
        return WeightedHankel(kernel, rows, growth, 1e-3 * math.sqrt(self._left_out(decades)))

    def _coarse(self, states: int) -> ProjectedHankel:
        for decades in range(_STRIDE, _TIERS[-1] + 1, _STRIDE):
            matrix, left_out = self._matrix(decades, self._growth), self._left_out(decades)
            if not left_out or left_out <= _LEFT_OUT_SHARE * max(matrix.lower(states), 1e-26 * matrix.lower(0)):
                break
        return matrix

    def fine(self, states: int) -> ProjectedHankel:
        coarse = self.coarse(states)
        if self._growth == FINE_GROWTH:
            return coarse
        allowed = 2 * _LEFT_OUT_SHARE * max(coarse.lower(states), 1e-26 * coarse.lower(0))
        decades = next((each for each in range(_STRIDE, _TIERS[-1]) if self._left_out(each) <= allowed), _TIERS[-1])
        return self._matrix(decades, FINE_GROWTH)
