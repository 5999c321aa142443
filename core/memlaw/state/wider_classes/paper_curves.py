"""The two curves of the paper's Fig. 1(a), for a mixture of one sign."""

import math
from functools import cached_property, partial

import numpy as np
from scipy import linalg, optimize

from memlaw.kernels.modes import Modes
from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Unresolved
from memlaw.risk.excess import excess_risk
from memlaw.risk.frequency_grid import FrequencyGrid

SECTION_ORDER = 1200  # rows of the Hankel section, which holds the lags up to 2,399

_SLOWEST_LOG_RATE = -130.0  # of a node


class PaperCurves:
    def __init__(self, law: Laplace) -> None:
        self._law = law

    @cached_property
    def _singular_values(self) -> Floats:
        values = self._law.first_coefficients(2 * SECTION_ORDER - 1)
        section = linalg.hankel(values[:SECTION_ORDER], values[SECTION_ORDER - 1 :])
        return np.sort(np.abs(linalg.eigvalsh(section)))[::-1]

    def hankel_lower(self, modes: int) -> float | Unresolved:
        """Lem. 9 and (22) on the leading section, times the least value of the spectrum."""
        values = self._singular_values
        noise = 4 * EPSILON * values[0]
        factor = self._law.variance * self._law.spectrum_floor / SECTION_ORDER
        tail = values[modes:][values[modes:] > noise]
        if factor and values[modes] < 200 * noise:
            return Unresolved(factor * 2 * float(values[modes] + noise) ** 2)
        return factor * float(tail @ tail)

    def quadrature_upper(self, modes: int) -> float | Unresolved:
        """The risk of the trapezoid rule (26) with so many nodes, at its best step and position."""
        law = self._law
        top = math.log(law.rate_scales[1])
        steps = math.pi / math.sqrt((0.5 + law.tail_exponent - law.pole) * (modes + 1)) * np.array([0.5, 0.7, 1, 1.4])
        grid = FrequencyGrid.of(law, law.rate_scales[0] * math.exp(max(-steps.max() * modes, _SLOWEST_LOG_RATE)))
        target = law.frequency_response(grid.warped)

        def kernel(shape: Floats) -> Modes:
            step = math.exp(np.clip(shape[0], -5, 2.5))
            rates = np.exp(np.maximum(top + min(shape[1], 5) - step * np.arange(modes), _SLOWEST_LOG_RATE))
            return Modes(step * rates * law.density(rates), rates)

        def log_risk(shape: Floats) -> float:
            return math.log(np.sum(grid.rows(target - kernel(shape).frequency_response(grid.warped)) ** 2))

        starts = [np.array([math.log(step), fastest]) for step in steps for fastest in np.arange(-1, 4.1, 0.5)]
        search = partial(optimize.minimize, log_risk, method="Nelder-Mead", options={"xatol": 1e-3, "fatol": 1e-4})
        best = min(map(search, sorted(starts, key=log_risk)[:2]), key=lambda found: found.fun)
        return excess_risk(law, kernel((best if best.success else search(best.x)).x))
