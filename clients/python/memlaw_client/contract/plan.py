"""plan"""

from typing import Literal

from memlaw_client.contract.base import Ahead, Gain, Horizon, Infinite, Positive, Predict, Quantity, Reply, Unattainable
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.lookback import LookBack
from memlaw_client.contract.model import GivenModel
from memlaw_client.contract.series import Estimate, Reporting, Series, Timed
from memlaw_client.contract.stability import Scoped


class PlanRequest(Ahead, Timed, Reporting):
    law: Law | None = None
    series: Series | None = None
    """Values to estimate the law from, with null for a missing one. Without times, the oldest is first."""
    model: GivenModel | None = None
    """Plan for this fitted model. A series then serves the look-back, and the check after the fitted values."""
    tolerance: Positive | None = None
    """The excess mean squared error to allow. For a series the default is the share p/T of the best error."""
    relative_tolerance: Positive | None = None
    """In place of `tolerance`, the share of the best possible error to allow on top of it, such as 0.01."""
    gain: Gain | None = None
    """The gain at which to give the stability margin. The default is the sum of the kernel's |weights|."""
    horizon: Horizon = None


class StateBudget(Reply):
    modes: int
    """The fewest real states whose kernel was found to meet the tolerance."""
    modes_lower: int
    """No linear recurrence with fewer real states meets it, under `law`. For a series, that is the fitted law.

    A kernel that is cut at a finite context is no such recurrence. `state/finite-context-bounds` covers those.
    """
    risk: Quantity
    kernel: Kernel


class ContextBudget(Reply):
    length: int
    """The shortest context whose best predictor meets the tolerance."""
    gap: Quantity
    length_if_cut: int
    """The context needed if the infinite kernel is merely cut off."""
    length_if_learned: int | None = None
    """For a series or a model. The best window of a linear model whose weights are learned from that many values."""


class StabilityBudget(Scoped):
    max_margin: float | Infinite | Unattainable
    """The largest −log ρ that the stability floor leaves possible at `gain`."""
    margin_reached: float | Infinite | None = None
    """A margin at which a recurrence with that gain does meet the tolerance. Absent if none was found."""
    gain: float
    kernel_margin: float | Infinite
    """The slowest rate of the returned kernel."""


class IntervalEnd(Reply):
    """The budgets for the same tolerance, under the best model whose d lies at one end of its interval."""

    d: float
    differences: int
    modes: int
    modes_lower: int
    length: int
    max_margin: float | Infinite | Unattainable


class Rival(Reply):
    forecaster: Literal["last", "ar"]
    """The last value, or a plain autoregression."""
    squared_error: float
    difference: float
    """By how much that exceeds the plan's. Negative is better than the plan."""
    standard_error: float
    """Of the difference. One within two of these is a tie."""


class Check(Reply):
    """The same plan made from the earlier values alone, and scored at its lead on the last quarter."""

    held_out: int
    """The number of forecasts scored."""
    squared_error: float
    """The mean for that plan's kernel, after any transform."""
    rivals: list[Rival]
    ar_order: int
    winner: Literal["last", "ar"] | None = None
    """The rival that was clearly better, if one was."""


class PlanReply(Reply):
    law: Law
    tolerance: float
    lead: int = 1
    predict: Predict = "value"
    best_error: float | None = None
    """The mean squared error of the best forecast from the whole past. The tolerance comes on top of it."""
    estimate: Estimate | None = None
    """Present when the law was estimated from a series."""
    state: StateBudget
    context: ContextBudget
    stability: StabilityBudget
    expected_risk: float | None = None
    """For a series or a model, at lead 1. What the kernel will lose on new data: `state.risk` plus the fit's cost."""
    values_needed: int | None = None
    """Present if the tolerance is below `expected_risk`: the fewest values whose estimate costs no more than it."""
    check: Check | None = None
    """Present with `estimate`, from 80 values and 36 times the lead on, if the earlier values allow a plan."""
    across_interval: list[IntervalEnd] | None = None
    """Present with `estimate`. An end at which the tolerance is out of reach is left out."""
    look_back: LookBack | None = None
    """The errors behind `context.length_if_learned`, against the window."""
