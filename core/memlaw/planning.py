"""The three budgets for one tolerance."""

from dataclasses import dataclass

from memlaw.context.budget import ContextBudget, context_budget
from memlaw.errors import require_between
from memlaw.laws.law import Law, check_horizon
from memlaw.stability.budget import StabilityBudget, stability_budget
from memlaw.state.budget import StateBudget, state_budget


@dataclass(frozen=True)
class Plan:
    state: StateBudget
    context: ContextBudget
    stability: StabilityBudget


def plan(law: Law, tolerance: float, *, gain: float | None = None, horizon: int | None = None) -> Plan:
    """What an excess one-step risk of `tolerance` costs. Each budget spends the whole tolerance on its own.

    With a horizon, only the lags up to it count.
    """
    require_between("tolerance", tolerance, 1e-280, 1e280)
    check_horizon(law, horizon)
    state = state_budget(law, tolerance, horizon)
    stability = stability_budget(law, tolerance, state.kernel, gain, horizon)
    return Plan(state, context_budget(law, tolerance, horizon), stability)
