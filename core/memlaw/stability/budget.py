"""How small a stability margin a tolerance needs."""

import math
from dataclasses import dataclass
from functools import cache

from scipy import optimize

from memlaw.errors import require_between
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.stability.floor import LARGEST_GAIN, floor_at_margin

# Margins beyond these act like 0 and like infinity.
_LOG_MARGINS = (-150.0, 7.0)


@dataclass(frozen=True)
class StabilityBudget:
    """A margin is −log ρ. `max_margin` is infinite if any margin may do, and None if none can at this gain."""

    max_margin: float | None
    gain: float
    kernel_margin: float


def stability_budget(law: Law, tolerance: float, kernel: Modes, gain: float | None = None) -> StabilityBudget:
    """The largest margin whose floor is within the tolerance. The gain defaults to the kernel's own."""
    gain = float(abs(kernel.weights).sum()) if gain is None else gain
    require_between("gain", gain, 0, LARGEST_GAIN)
    kernel_margin = float(kernel.rates.min(initial=math.inf))
    return StabilityBudget(_max_margin(law, tolerance, gain, kernel_margin), gain, kernel_margin)


def _max_margin(law: Law, tolerance: float, gain: float, start: float) -> float | None:
    if law.is_zero or law.spectrum_floor == 0:
        return math.inf

    @cache
    def excess(log_margin: float) -> float:
        return math.log(max(floor_at_margin(law, math.exp(log_margin), gain) / tolerance, 1e-300))

    # The floor grows like margin^(1+2β), up to a logarithm, so a step by that law lands near the root.
    here = min(math.log(start), 0.0)
    boost = 1.0
    while True:
        step = -boost * excess(here) / (1 + 2 * law.tail_exponent)
        there = min(max(here + step + math.copysign(1e-3, step), _LOG_MARGINS[0]), _LOG_MARGINS[1])
        if there == here:
            return math.inf if excess(here) <= 0 else None
        if (excess(there) <= 0) != (excess(here) <= 0):
            return math.exp(optimize.brentq(excess, here, there, xtol=1e-12))
        here, boost = there, 2 * boost
