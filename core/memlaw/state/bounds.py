"""What a given number of states can reach."""

from dataclasses import dataclass

import numpy as np

from memlaw.context.gap import zero_memory_risk
from memlaw.errors import require_whole
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved, scaled
from memlaw.state.design import Design
from memlaw.state.spacing import Spacing

MOST_MODES = 64

NO_MODES = Modes(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class StateBounds:
    """`kernel` has the risk `upper`, and no linear recurrence with `modes` real states has less than `lower`."""

    modes: int
    upper: float | Unresolved
    lower: float
    kernel: Modes


def state_bounds(law: Law, modes: int) -> StateBounds:
    """The best kernel with so many modes, its risk over an infinite horizon, and a lower bound."""
    require_whole("modes", modes, 0, MOST_MODES)
    if modes == 0 or law.is_zero:
        risk = zero_memory_risk(law)
        return StateBounds(modes, risk, risk, NO_MODES)
    design = Design(law, int(modes), Spacing(law))
    return StateBounds(modes, scaled(design.upper, law.variance), design.lower * law.variance, design.kernel)
