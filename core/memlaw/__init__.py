"""What long memory costs: the states, context and stability margin that a forecast risk needs."""

from memlaw.context.gap import context_gap, context_gaps, leading_order, zero_memory_risk
from memlaw.errors import InputError
from memlaw.information.kl import kl_divergence
from memlaw.kernels.modes import Modes
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.algebraic import Algebraic
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved
from memlaw.planning import plan
from memlaw.risk.excess import excess_risk
from memlaw.series.estimate import estimate_memory
from memlaw.stability.floor import stability_floor
from memlaw.state.bounds import state_bounds

__all__ = [
    "Algebraic",
    "Fractional",
    "InputError",
    "Law",
    "Modes",
    "StateSpace",
    "Unresolved",
    "context_gap",
    "context_gaps",
    "estimate_memory",
    "excess_risk",
    "kl_divergence",
    "leading_order",
    "plan",
    "stability_floor",
    "state_bounds",
    "zero_memory_risk",
]
