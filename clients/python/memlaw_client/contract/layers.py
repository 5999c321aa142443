"""audit"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from memlaw_client.contract.base import ARRAY, Gain, Horizon, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.stability import Scoped

MOST_CHANNELS = 16_384
MOST_MODES = 16_384
MOST_LAYERS = 1024

AT_THE_BIAS = "Mamba's step depends on its input. These figures hold at one fixed step, as given by the bias alone."
BEYOND_THE_GAIN = "Where a floor exceeds its risk, that risk needs weights beyond the gain that was given."


def _by_channel(value: Any) -> Any:
    return [value] if isinstance(value, list) and not any(isinstance(each, list) for each in value[:1]) else value


_Row = Annotated[list[float], at_most(MOST_MODES, least=1)]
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


class _Stored(Request):
    """A layer that takes its whole state dict, and leaves out the `weights` that have no part in its timescales."""

    weights: ClassVar[tuple[str, ...]] = ("B", "C", "D")

    @model_validator(mode="before")
    @classmethod
    def _timescales(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        renamed = {} if "dt_bias" in given else {"dt_proj.bias": "dt_bias"}
        named = ((renamed.get(name, name), each) for name, each in given.items())
        return {name: each for name, each in named if str(name).partition(".")[0] not in cls.weights}


class S4dLayer(_Stored):
    """A = −exp(log_A_real) + i·A_imag, with a step exp(log_dt) for each channel."""

    kind: Literal["s4d"] = "s4d"
    log_A_real: _PerMode
    A_imag: _PerMode | None = None
    log_dt: _PerChannel
    discretization: Literal["zoh", "bilinear"] = "zoh"


class MambaLayer(_Stored):
    """A = −exp(A_log), at a fixed step for each channel: `dt`, or else softplus(dt_bias)."""

    weights = (*_Stored.weights, "in_proj", "conv1d", "x_proj", "dt_proj", "out_proj")

    kind: Literal["mamba"] = "mamba"
    A_log: _PerMode
    dt: _PerChannel | None = None
    dt_bias: _PerChannel | None = None


class Mamba2Layer(_Stored):
    """One decay a head, exp(−dt·exp(A_log)), at a fixed step: `dt`, or else softplus(dt_bias)."""

    weights = (*_Stored.weights, "in_proj", "conv1d", "norm", "out_proj")

    kind: Literal["mamba2"] = "mamba2"
    A_log: _PerChannel
    dt: _PerChannel | None = None
    dt_bias: _PerChannel | None = None


class LruLayer(_Stored):
    """λ = exp(−exp(nu_log) + i·exp(theta_log))."""

    weights = (*_Stored.weights, "gamma_log", "B_re", "B_im", "C_re", "C_im")

    kind: Literal["lru"] = "lru"
    nu_log: _PerMode
    theta_log: _PerMode


Layer = Annotated[RatesLayer | PolesLayer | S4dLayer | MambaLayer | Mamba2Layer | LruLayer, Field(discriminator="kind")]
_Name = Annotated[str, Field(max_length=1000)]


class AuditRequest(Request):
    law: Law | None = None
    """Without one, only the reach is given."""
    layer: Layer | None = None
    """One layer's timescales, for a row on each of its channels."""
    layers: Annotated[dict[_Name, Layer], Field(min_length=1, max_length=MOST_LAYERS)] | None = None
    """In place of that, a model's layers by name."""
    gain: Gain | None = None
    """The gain at which to give each channel's stability floor. The default is large enough for its risk."""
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


class LayerRow(Reply):
    name: str
    kind: str
    channels: int
    """Channels, or Mamba-2's heads."""
    modes: int
    """The modes of one channel."""
    timescales: list[float]
    """The steps in which a mode fades by the factor e: the shortest, the percentiles 10, 50 and 90, and the longest."""
    margin: float
    """The slowest rate."""
    reach: float
    """Beyond this lag, every mode has faded to less than 1%."""
    median_reach: float
    """The same for the median channel."""
    risk: Quantity | None = None
    """The least risk of any readout of all the layer's decays together."""
    readout_risk: Quantity | None = None
    """The risk of a readout with moderate weights, on up to 256 of those decays."""
    channels_scored: int | None = None
    """So many channels, evenly spaced in the order of their margins, were also scored alone."""
    best_channel_risk: Quantity | None = None
    median_channel_risk: Quantity | None = None
    worst_channel_risk: Quantity | None = None


class AuditReply(Scoped):
    rows: list[AuditRow]
    """One for each channel of `layer`, if there is a law."""
    layers: list[LayerRow] | None = None
    zero_risk: Quantity | None = None
    """The risk of predicting zero."""
    step_note: str | None = None
    """For a layer whose step depends on its input."""
    floor_note: str | None = None
    """Why a row's floor exceeds its risk, if one does."""
