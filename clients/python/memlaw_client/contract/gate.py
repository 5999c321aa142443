"""state/gate and state/gate-bounds"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import ARRAY, WHOLE, Quantity, Reply, Request, at_most
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.state import ModeCounts

_PerState = Annotated[list[float], at_most(32, least=1), ARRAY]
_Matrix = Annotated[list[_PerState], at_most(32, least=1), ARRAY]
_PER_NODE = at_most(128, least=1)


class SampledGate(Request):
    """S_t = A(Z_t)·S_(t−1) + b(Z_t), read as c(Z_t)ᵀ·S_(t−1) + d(Z_t).

    Each map is given at the nodes of the Gauss–Hermite rule for a standard Gaussian, in rising order.
    """

    kind: Literal["sampled"] = "sampled"
    A: Annotated[list[_Matrix], _PER_NODE, ARRAY]
    b: Annotated[list[_PerState], _PER_NODE, ARRAY]
    c: Annotated[list[_PerState], _PER_NODE, ARRAY]
    d: Annotated[list[float], _PER_NODE, ARRAY]


class SigmoidGate(Request):
    """S_t = sigmoid(bias + slope·Z_t) ⊙ S_(t−1) + inflow·Z_t, read after the update as readoutᵀ·S_t."""

    kind: Literal["sigmoid"] = "sigmoid"
    bias: _PerState
    slope: _PerState
    inflow: _PerState
    readout: _PerState


Gate = Annotated[SampledGate | SigmoidGate, Field(discriminator="kind")]


class GateRequest(Request):
    law: Law
    gate: Gate
    """The recurrence. It reads the innovations divided by σ, and its output is multiplied by σ."""
    lags: Annotated[int, Field(ge=1, le=65_536), WHOLE] = 16
    """How many coefficients to return."""


class GateReply(Reply):
    first_chaos_risk: Quantity
    """Σ (a_j − β_j)² over all lags, a lower bound on the risk."""
    risk: Quantity
    """The gate's exact excess risk."""
    coefficients: list[float]
    """β_j, the covariance of the output with the input at this lag."""


class GateBoundsRequest(Request):
    law: Law
    modes: ModeCounts


class GateBoundsRow(Reply):
    modes: int
    upper: Quantity
    """The risk of a gate with constant maps: the law's own weight on lag 1, and `kernel` from lag 2 on."""
    lower: Quantity
    """No affine gate with this many states has a smaller risk, however it depends on its current input."""
    kernel: Kernel


class GateBoundsReply(Reply):
    rows: list[GateBoundsRow]
