"""context/gap"""

from typing import Annotated

from memlaw_client.contract.base import MOST_ROWS, Context, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Law


class GapRequest(Request):
    law: Law
    context: Annotated[list[Context], at_most(MOST_ROWS, least=1), one_or_many(Context)]
    """Numbers of past values that the predictor sees."""


class GapRow(Reply):
    context: int
    gap: Quantity
    """The excess risk V_L − V_∞ of the best predictor with this context."""
    leading_order: Quantity
    """What the gap tends to for long contexts, such as σ²d²/L."""


class GapReply(Reply):
    rows: list[GapRow]
