"""context/…"""

from typing import Annotated

from pydantic import Field

from memlaw_client.contract.base import MOST_ROWS, WHOLE, Ahead, Context, Quantity, Reply, at_most, one_or_many
from memlaw_client.contract.laws import Law


class GapRequest(Ahead):
    law: Law
    context: Annotated[list[Context], at_most(MOST_ROWS, least=1), one_or_many(Context)]
    """Numbers of past values that the predictor sees."""


class GapRow(Reply):
    context: int
    gap: Quantity
    """The excess risk V_L − V_∞ of the best predictor with this context."""
    leading_order: Quantity | None = None
    """What the gap tends to for long contexts, such as σ²d²/L. Absent if it falls faster than any power."""


class GapReply(Reply):
    rows: list[GapRow]
    best_error: float | None = None
    """V_∞, the mean squared error of the best forecast from the whole past."""


class PredictorRequest(Ahead):
    law: Law
    context: Annotated[int, Field(ge=1, le=2**20), WHOLE]
    """The number of past values that the predictor sees."""


class PredictorReply(Reply):
    """Entry j − 1 of each list belongs to lag j."""

    weights: list[float]
    """The weight of this lag in the best predictor with the full context. For a path, of its last value."""
    partial_autocorrelations: list[float]
    """The correlation of what `weights` forecasts with this lag, given the newer ones."""
    gaps: list[Quantity]
    """The excess risk of the best predictor whose context ends at this lag."""
    leading_order: list[Quantity] | None = None
    """What that gap tends to for long contexts."""
    path_weights: list[list[float]] | None = None
    """For a path, the `weights` of each lead in a row."""
