"""state/bounds"""

from typing import Annotated

from pydantic import Field

from memlaw_client.contract.base import WHOLE, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Kernel, Law

ModeCount = Annotated[int, Field(ge=0, le=64), WHOLE]


class StateBoundsRequest(Request):
    law: Law
    modes: Annotated[list[ModeCount], at_most(256, least=1), one_or_many(ModeCount)]
    """Numbers of modes, up to 64."""


class StateBoundsRow(Reply):
    modes: int
    upper: Quantity
    """The risk of `kernel` over an infinite horizon."""
    lower: Quantity
    """No linear recurrence with this many real states has a smaller risk."""
    kernel: Kernel


class StateBoundsReply(Reply):
    rows: list[StateBoundsRow]
