"""audit"""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from memlaw_client.contract.base import ARRAY, Gain, Horizon, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.stability import Scoped

MOST_CHANNELS = 1024


def _by_channel(value: Any) -> Any:
    return [value] if isinstance(value, list) and not any(isinstance(each, list) for each in value[:1]) else value


_Row = Annotated[list[float], at_most(256, least=1)]
_PerMode = Annotated[
    list[_Row],
    at_most(MOST_CHANNELS, least=1),
    BeforeValidator(_by_channel, json_schema_input_type=_Row | Annotated[list[_Row], Field(min_length=1)]),
    ARRAY,
]
_PerChannel = Annotated[list[float], at_most(MOST_CHANNELS, least=1), one_or_many(float), ARRAY]


class RatesLayer(Request):
    """The decays exp(−rate + i·frequency). Each array is a list of modes, or a list of those with one a channel."""

    kind: Literal["rates"] = "rates"
    rates: _PerMode
    frequencies: _PerMode | None = None


class PolesLayer(Request):
    """The eigenvalues of a discrete recurrence."""

    kind: Literal["poles"] = "poles"
    real: _PerMode
    imag: _PerMode | None = None


class S4dLayer(Request):
    """A = −exp(log_A_real) + i·A_imag, with a step exp(log_dt) for each channel."""

    kind: Literal["s4d"] = "s4d"
    log_A_real: _PerMode
    A_imag: _PerMode | None = None
    log_dt: _PerChannel
    discretization: Literal["zoh", "bilinear"] = "zoh"


class MambaLayer(Request):
    """A = −exp(A_log), at a fixed step for each channel: `dt`, or else softplus(dt_bias)."""

    kind: Literal["mamba"] = "mamba"
    A_log: _PerMode
    dt: _PerChannel | None = None
    dt_bias: _PerChannel | None = None


class LruLayer(Request):
    """λ = exp(−exp(nu_log) + i·exp(theta_log))."""

    kind: Literal["lru"] = "lru"
    nu_log: _PerMode
    theta_log: _PerMode


Layer = Annotated[RatesLayer | PolesLayer | S4dLayer | MambaLayer | LruLayer, Field(discriminator="kind")]


class AuditRequest(Request):
    law: Law
    layer: Layer
    """The layer's timescales."""
    gain: Gain | None = None
    """The gain at which to give the stability floor. The default is that of the best kernel of the same size."""
    horizon: Horizon = None


class AuditRow(Reply):
    channel: int
    states: int
    """Real states. A complex mode takes two."""
    risk: Quantity
    """The least risk of any readout of these timescales."""
    optimum: Quantity
    """The risk of the best kernel with as many states, or with 64 if there are more."""
    ratio: float | None = None
    """risk over optimum."""
    margin: float
    """The slowest rate."""
    gain: float
    floor: Quantity
    """The stability floor at that margin and gain, which more states would not lower."""
    readout_risk: Quantity
    """The risk of `readout`, whose weights are moderate. The least risk can need weights that no float holds."""
    readout: Kernel


class AuditReply(Scoped):
    rows: list[AuditRow]
