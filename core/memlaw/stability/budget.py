"""How small a stability margin a tolerance needs."""

import math
from collections.abc import Callable
from functools import cache

from scipy import optimize

from memlaw.context.budget import ContextBudget, context_budget
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.printing import Result
from memlaw.stability.floor import floor_by_margin
from memlaw.stability.register import register_margin

_LOG_MARGINS = (-150.0, 7.0)  # margins beyond these act like 0 and like infinity
_USUAL_RATIO = 1.8  # of the two ends; it only decides where a search starts


class StabilityBudget(Result):
    """How close to instability a recurrence must run to meet a tolerance: the `stability` of a `Plan`.

    A recurrence that forgets by the factor ρ at each step has the margin −log ρ. Long memory forces it towards 0
    (Cor. 7). The largest margin that works lies between `margin_reached` and `max_margin`.

    Attributes
    ----------
    max_margin : float or None
        No recurrence of this gain with a larger margin meets the tolerance. It is infinite if no margin is ruled
        out, and None if all are.
    margin_reached : float or None
        A recurrence of this gain with this margin does meet it. It is None if none was found.
    gain : float
        The gain at which both hold: lag j has a weight of at most gain·ρ^(j−1).
    kernel_margin : float
        The margin of the plan's own kernel, which is its slowest rate.

    Examples
    --------
    >>> import memlaw
    >>> budget = memlaw.plan(memlaw.Fractional(0.3), 1e-4).stability
    >>> round(budget.margin_reached, 4), round(budget.max_margin, 4)
    (0.0076, 0.0133)
    """

    max_margin: float | None
    margin_reached: float | None
    gain: float
    kernel_margin: float


def stability_budget(
    law: Law,
    tolerance: float,
    kernel: Modes,
    gain: float | None = None,
    horizon: int | None = None,
    window: ContextBudget | None = None,
) -> StabilityBudget:
    """The gain defaults to the kernel's own. `window` is the context budget, if that is at hand."""
    gain = kernel.gain if gain is None else gain
    kernel_margin = float(kernel.rates.min(initial=math.inf))
    floor = floor_by_margin(law, gain, horizon)
    reached = register_margin(law, window or context_budget(law, tolerance, horizon), gain)
    reached = max(reached, kernel_margin if kernel.gain <= gain else 0.0)
    largest = _max_margin(floor, tolerance, _USUAL_RATIO * reached if reached > 0 else kernel_margin)
    return StabilityBudget(largest, reached if reached > 0 else None, gain, kernel_margin)


def _max_margin(floor: Callable[[float], float], tolerance: float, start: float) -> float | None:
    @cache
    def excess(log_margin: float) -> float:
        return math.log(max(floor(math.exp(log_margin)) / tolerance, 1e-300))

    # The floor grows roughly like the margin or its square, so a step by that law lands near the root.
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
