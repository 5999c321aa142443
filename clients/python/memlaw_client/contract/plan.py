"""plan"""


from memlaw_client.contract.base import (
    Gain,
    Horizon,
    Infinite,
    Positive,
    Quantity,
    Reply,
    Unattainable,
)
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.series import Estimate, Fitting, Series
from memlaw_client.contract.stability import Scoped


class PlanRequest(Fitting):
    law: Law | None = None
    series: Series | None = None
    """Values to estimate the law from, oldest first, with null for a missing one."""
    tolerance: Positive | None = None
    """The excess one-step mean squared error to allow. For a series the default is what its estimate costs, p·σ²/T."""
    gain: Gain | None = None
    """The gain at which to give the stability margin. The default is the sum of the kernel's |weights|."""
    horizon: Horizon = None


class StateBudget(Reply):
    modes: int
    """The fewest real states whose kernel was found to meet the tolerance."""
    modes_lower: int
    """No linear recurrence with fewer real states meets it."""
    risk: Quantity
    kernel: Kernel


class ContextBudget(Reply):
    length: int
    """The shortest context whose best predictor meets the tolerance."""
    gap: Quantity
    length_if_cut: int
    """The context needed if the infinite kernel is merely cut off."""


class StabilityBudget(Scoped):
    max_margin: float | Infinite | Unattainable
    """The largest −log ρ that the stability floor leaves possible at `gain`."""
    gain: float
    kernel_margin: float | Infinite
    """The slowest rate of the returned kernel."""


class IntervalEnd(Reply):
    """The budgets for the same tolerance, if d lay at one end of its interval."""

    d: float
    differences: int
    modes: int
    modes_lower: int
    length: int
    max_margin: float | Infinite | Unattainable


class PlanReply(Reply):
    law: Law
    tolerance: float
    estimate: Estimate | None = None
    """Present when the law was estimated from a series."""
    state: StateBudget
    context: ContextBudget
    stability: StabilityBudget
    across_interval: list[IntervalEnd] | None = None
    """Present with `estimate`. An end at which the tolerance is out of reach is left out."""
