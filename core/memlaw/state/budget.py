"""How many states a tolerance needs."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from memlaw.context.gap import zero_memory_risk
from memlaw.errors import InputError
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.state.bounds import MOST_MODES, NO_MODES
from memlaw.state.design import Design
from memlaw.state.spacing import Spacing


@dataclass(frozen=True)
class StateBudget:
    """`modes` modes meet the tolerance with `kernel`. No linear recurrence with fewer than `modes_lower` does."""

    modes: int
    modes_lower: int
    risk: float | Unresolved
    kernel: Modes


def state_budget(law: Law, tolerance: float) -> StateBudget:
    if (risk := zero_memory_risk(law)) <= tolerance:
        return StateBudget(0, 0, risk, NO_MODES)
    spacing = Spacing(law)
    design = cache(lambda count: Design(law, count, spacing))

    def might_meet(count: int) -> bool:
        return bool(design(count).white_risk * law.variance <= tolerance)

    def meets(count: int) -> bool:
        return might_meet(count) and ceiling(design(count).upper) * law.variance <= tolerance

    log_risks = spacing.log_risks(np.arange(1.0, MOST_MODES))
    count = 1 + int(np.sum(log_risks > math.log(tolerance) - math.log(law.variance)))
    while count > 1 and meets(count - 1):
        count -= 1
    while not meets(count):
        lost_in_rounding = might_meet(count) and isinstance(design(count).upper, Unresolved)
        if count == MOST_MODES or lost_in_rounding:
            # Rounding noise varies from one kernel to the next.
            headroom = 10 if isinstance(design(count).upper, Unresolved) else 1.1
            raise _out_of_reach(tolerance, headroom * ceiling(design(count).upper) * law.variance)
        count += 1

    too_few = count - 1
    while too_few and design(too_few).lower * law.variance <= tolerance:
        too_few -= 1
    return StateBudget(count, too_few + 1, scaled(design(count).upper, law.variance), design(count).kernel)


def _out_of_reach(tolerance: float, reachable: float) -> InputError:
    return InputError(
        "tolerance_out_of_reach",
        "tolerance",
        f"No kernel of up to {MOST_MODES} modes in double precision can be shown to reach {tolerance:g}.",
        f"Give a tolerance of at least {reachable:.2g}.",
    )
