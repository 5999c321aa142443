"""How small a stability margin a tolerance needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from scipy import optimize

from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.printing import printed
from memlaw.stability.floor import floor_by_margin

_LOG_MARGINS = (-150.0, 7.0)  # margins beyond these act like 0 and like infinity


@printed
@dataclass(frozen=True)
class StabilityBudget:
    """A margin is −log ρ. `max_margin` is infinite if any margin may do, and None if none can at this gain."""

    max_margin: float | None
    gain: float
    kernel_margin: float


def stability_budget(
    law: Law, tolerance: float, kernel: Modes, gain: float | None = None, horizon: int | None = None
) -> StabilityBudget:
    """The largest margin whose floor is within the tolerance. The gain defaults to the kernel's own."""
    gain = kernel.gain if gain is None else gain
    kernel_margin = float(kernel.rates.min(initial=math.inf))
    floor = floor_by_margin(law, gain, horizon)
    return StabilityBudget(_max_margin(floor, tolerance, kernel_margin), gain, kernel_margin)


def _max_margin(floor: Callable[[float], float], tolerance: float, start: float) -> float | None:
    @cache
    def excess(log_margin: float) -> float:
        return math.log(max(floor(math.exp(log_margin)) / tolerance, 1e-300))

    # The floor grows roughly like margin², so a step by that law lands near the root.
    here = min(math.log(start), 0.0)
    boost = 1.0
    while True:
        step = -boost * min(max(excess(here) / 2, -3), 3)
        there = min(max(here + step + math.copysign(1e-3, step), _LOG_MARGINS[0]), _LOG_MARGINS[1])
        if there == here:
            return math.inf if excess(here) <= 0 else None
        if (excess(there) <= 0) != (excess(here) <= 0):
            return math.exp(optimize.brentq(excess, here, there, xtol=1e-12))
        here, boost = there, 2 * boost
