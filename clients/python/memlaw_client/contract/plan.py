"""plan"""

from typing import Annotated, Literal

from memlaw_client.contract.base import (
    Gain,
    Horizon,
    Infinite,
    Positive,
    Quantity,
    Reply,
    Request,
    Unattainable,
    at_most,
)
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.stability import Scoped

Series = Annotated[list[float | None], at_most(1_000_000)]


class PlanRequest(Request):
    law: Law | None = None
    series: Series | None = None
    """Values to estimate fractional noise from, oldest first, with null for a missing one."""
    tolerance: Positive | None = None
    """The excess one-step mean squared error to allow. For a series the default is what estimating d costs, σ²/T."""
    gain: Gain | None = None
    """The gain at which to give the stability margin. The default is the sum of the kernel's |weights|."""
    horizon: Horizon = None
    transform: Literal["log"] | None = None
    """Take logarithms of the series first."""
    detrend: bool = False
    """Remove a straight line from the series first."""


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


class Diagnostic(Reply):
    code: str
    message: str


class Estimate(Reply):
    d: float
    standard_error: float
    mean: float
    trend: float | None = None
    """The slope per step that `detrend` removed."""
    length: int
    """The number of values used."""
    missing: int
    diagnostics: list[Diagnostic]
    """Signs that fractional noise does not describe the series."""


class PlanReply(Reply):
    law: Law
    tolerance: float
    estimate: Estimate | None = None
    """Present when the law was estimated from a series."""
    state: StateBudget
    context: ContextBudget
    stability: StabilityBudget
