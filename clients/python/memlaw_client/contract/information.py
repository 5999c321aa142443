"""information/kl"""

from typing import Annotated

from pydantic import Field

from memlaw_client.contract.base import LONGEST, MOST_ROWS, WHOLE, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Law

Length = Annotated[int, Field(ge=1, le=LONGEST), WHOLE]


class KlRequest(Request):
    law: Law
    reference: Law | None = None
    """A white-noise law. The default has the law's own variance."""
    length: Annotated[list[Length], at_most(MOST_ROWS, least=1), one_or_many(Length)]
    """Numbers of consecutive values in the block."""


class KlRow(Reply):
    length: int
    kl: Quantity
    """The divergence of the block from the reference, in nats."""
    rate: Quantity
    """The divergence per value of an endless block."""
    remainder: Quantity
    """length·rate − kl."""
    conditional_kl: Quantity
    """The expected divergence of the block given the infinite past (Prop. 8)."""


class KlReply(Reply):
    rows: list[KlRow]
