"""stability/floor"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import MOST_ROWS, Ahead, Gain, Horizon, Quantity, Reply, at_most, one_or_many
from memlaw_client.contract.laws import Law

Contraction = Annotated[float, Field(ge=0, lt=1)]


class Scoped(Reply):
    applies_to: Literal["any_recurrence", "linear_recurrences"]
    """On Gaussian input the floor binds any recurrence. Only a stored result can have the other value."""
    note: str
    """The same in words."""


class FloorRequest(Ahead):
    law: Law
    contraction: Annotated[list[Contraction], at_most(MOST_ROWS, least=1), one_or_many(Contraction)]
    """Factors ρ by which the state shrinks at each step, from 0 to below 1."""
    gain: Gain
    """The bound M·K on the input and readout derivatives: lag j gets a weight of at most gain·ρ^(j−1)."""
    horizon: Horizon = None


class FloorRow(Reply):
    contraction: float
    floor: Quantity
    """No recurrence with this contraction and gain has a smaller risk."""
    crossing_lag: int | None = None
    """From this lag on, the envelope is at most half the kernel. It needs a mixture of one sign."""
    crossing_floor: Quantity | None = None
    """The paper's weaker floor, from the lags beyond the crossing (Lem. 30)."""


class FloorReply(Scoped):
    rows: list[FloorRow]
