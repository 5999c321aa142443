"""information/…"""

from typing import Annotated

from memlaw_client.contract.base import (
    MOST_ROWS,
    Length,
    Memory,
    Positive,
    Quantity,
    Reply,
    Request,
    at_most,
    one_or_many,
)
from memlaw_client.contract.laws import Law

Lengths = Annotated[list[Length], at_most(MOST_ROWS, least=1), one_or_many(Length)]


class KlRequest(Request):
    law: Law
    reference: Law | None = None
    """The law to compare with. The default is white noise with the law's own variance."""
    length: Lengths
    """Numbers of consecutive values in the block. Against a reference with memory, each is at most 2²⁰."""


class KlRow(Reply):
    length: int
    kl: Quantity
    """The divergence of the block from the reference, in nats."""
    rate: Quantity
    """The divergence per value of an endless block."""
    remainder: Quantity
    """length·rate − kl. It can be negative if the reference has memory."""
    conditional_kl: Quantity
    """The expected divergence of the block given the infinite past (Prop. 8)."""


class KlReply(Reply):
    rows: list[KlRow]


class FisherHartwigRequest(Request):
    law: Law
    length: Lengths
    """Numbers of consecutive values in the block."""


class FisherHartwigRow(Reply):
    length: int
    log_determinant: Quantity
    """The exact log det of the block's covariance, at unit innovation variance."""
    expansion: float | None = None
    """(73) without its O(1) term. Absent where strongest_cluster reaches 0.5."""
    constant: float | None = None
    """That O(1) term: log_determinant − expansion."""
    strongest_cluster: float
    """The largest sum of positive d over singularities that lie within 1/length of each other."""
    doubling: Quantity
    """What doubling the length adds to log_determinant."""
    doubling_limit: float
    """What that tends to with the present clusters: log 2 times the sum of their squared strengths."""
    resolution: float | None = None
    """length times the least distance between singularities. They merge below about 1."""


class FisherHartwigReply(Reply):
    rows: list[FisherHartwigRow]
    uniform: bool
    """Whether (71) holds, so that the constant is bounded wherever the poles lie."""
    doubling_if_apart: float
    """The limit of doubling with all singularities apart."""
    doubling_if_merged: float | None = None
    """Its limit with all of them merged. Absent if their sum is not stationary."""


class LocalLimitRequest(Request):
    h: float
    """The memory parameter is h/√length."""
    length: Lengths
    """Numbers of consecutive values in the block."""


class LocalLimitRow(Reply):
    length: int
    d: float
    kl: Quantity
    """The exact divergence from white noise, in nats."""
    limit: float
    """What it tends to, π²h²/12."""


class LocalLimitReply(Reply):
    rows: list[LocalLimitRow]


class FisherRequest(Request):
    law: Law


class FisherRow(Reply):
    parameter: str
    information: list[float]
    """This parameter's row of the Fisher information matrix of one observation."""
    standard_error: Quantity
    """An efficient estimator's standard error times √T. Infinite if the parameters cannot be told apart."""


class FisherReply(Reply):
    rows: list[FisherRow]


class EstimationRiskRequest(Request):
    law: Law
    length: Length
    """The number of values that the law is estimated from."""
    context: Annotated[list[Length], at_most(256, least=1), one_or_many(Length)]
    """Numbers of past values that the predictor sees."""


class EstimationRiskRow(Reply):
    context: int
    estimation: float
    """The leading order p·σ²/T of what estimating p parameters costs."""
    gap: Quantity
    """What the context costs with its best weights."""
    cut_risk: Quantity
    """What it costs if the kernel is merely cut, as in (46)."""
    total: Quantity
    """estimation + gap, to leading order."""
    total_if_cut: Quantity
    """estimation + cut_risk, to leading order."""
    scale: float
    """σ²·(1/L + 1/T), the order in (46). The paper leaves its constant open."""


class EstimationRiskReply(Reply):
    rows: list[EstimationRiskRow]


class PoleCuspRequest(Request):
    frequency: float
    """The true pole, in radians between 0 and π."""
    d: Memory
    """Its strength."""
    shift: Annotated[list[float], at_most(1000, least=1), one_or_many(float)]
    """Errors in the frequency."""
    variance: Positive = 1.0
    """The variance of the innovations."""


class PoleCuspRow(Reply):
    shift: float
    risk: Quantity
    """The exact excess risk with the pole at frequency + shift."""
    leading_order: Quantity
    """slope·|shift|."""


class PoleCuspReply(Reply):
    rows: list[PoleCuspRow]
    slope: float
    """2σ²·d·tan(πd), the slope on both sides of the cusp."""
