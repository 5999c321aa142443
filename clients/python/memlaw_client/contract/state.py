"""state/…, apart from the gates"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import (
    WHOLE,
    Ahead,
    Gain,
    Horizon,
    Length,
    Memory,
    Positive,
    Quantity,
    Reply,
    Request,
    at_most,
    one_or_many,
)
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.stability import Contraction

ModeCount = Annotated[int, Field(ge=0, le=64), WHOLE]
ModeCounts = Annotated[
    list[ModeCount],
    at_most(256, least=1),
    one_or_many(ModeCount),
    Field(description="Numbers of real states, up to 64. A complex pair takes two."),
]


class StateBoundsRequest(Ahead):
    law: Law
    modes: ModeCounts
    horizon: Horizon = None


class StateBoundsRow(Reply):
    modes: int
    upper: Quantity
    """The risk of `kernel`."""
    lower: Quantity
    """No linear recurrence with this many real states has a smaller risk."""
    kernel: Kernel


class StateBoundsReply(Reply):
    rows: list[StateBoundsRow]


class FiniteContextRequest(Request):
    law: Law
    modes: ModeCounts


class FiniteContextRow(Reply):
    modes: int
    upper: Quantity
    """The risk of `kernel`, cut at `context` if there is one."""
    lower: Quantity
    """No linear recurrence with this many real states has a smaller risk, wherever it is cut."""
    context: int | None = None
    """Absent if no cut beat the endless kernel."""
    quadrature_upper: Quantity | None = None
    """The paper's upper curve: the best trapezoid rule. It needs a mixture of one sign."""
    hankel_lower: Quantity | None = None
    """The paper's lower curve, from a Hankel section of order 1,200. It binds only contexts from 2,399."""
    kernel: Kernel


class FiniteContextReply(Reply):
    rows: list[FiniteContextRow]


KeptMass = Literal["total", "context"]


class CompressRequest(Request):
    law: Law
    context: Length
    """The last lag to follow."""
    relative_error: Annotated[float, Field(ge=1e-12, le=0.5)]
    """The largest error to allow at any lag, as a share of that lag's weight."""
    between_lags: bool = False
    """Keep to that error between the whole lags too, as a model in continuous time needs."""
    keep_mass: KeptMass | None = None
    """Keep the law's mass exactly: its total, as a Hawkes process needs, or that up to the context."""


class CompressReply(Reply):
    modes: int
    """The fewest modes found, all with the kernel's own sign."""
    relative_error: float
    """The largest that they reach."""
    risk: Quantity | None = None
    """The risk of `kernel`, cut at the context. Absent for an exponent up to ½, where every risk is infinite."""
    total_mass: float | None = None
    """The sum of the weights of `kernel` over all lags, or with `between_lags` their integral from lag 1 on."""
    law_total_mass: float | None = None
    """The same for the law. Absent if it is infinite."""
    context_mass: float | None = None
    """The mass of `kernel` up to the context."""
    law_context_mass: float | None = None
    """The same for the law."""
    kernel: Kernel


class ShortMemoryRequest(Request):
    d: Annotated[list[Memory], at_most(256, least=1), one_or_many(Memory)]
    """Memory parameters of fractional noise."""
    tolerance: Positive
    """The excess one-step mean squared error to allow."""
    variance: Positive = 1.0
    """The variance of the innovations."""


class ShortMemoryRow(Reply):
    d: float
    zero_memory_risk: Quantity
    """The risk of always predicting zero, about π²σ²d²/6."""
    harmonic_risk: Quantity
    """The risk of the kernel d/j, about 11π⁴σ²d⁴/360."""
    regime: Literal["no_memory", "harmonic", "exact_kernel"]
    """The simplest kernel that meets the tolerance: zero, d/j, or only the law's own."""
    modes: int
    """The fewest modes that meet the tolerance, with `best_kernel`."""
    modes_lower: int
    """No linear recurrence with fewer real states meets it. One that is cut, as `kernel` is, may."""
    construction_modes: int | None = None
    """The modes of `kernel`, the construction of Thm. 5. It exists in the harmonic regime only."""
    context: int | None = None
    """Where `kernel` is cut."""
    risk: Quantity | None = None
    """The risk of `kernel`, cut there."""
    scale: float
    """[1 + log(σ²d²/τ)]². Thm. 5 bounds the modes by an unspecified multiple of it."""
    kernel: Kernel | None = None
    best_kernel: Kernel


class ShortMemoryReply(Reply):
    rows: list[ShortMemoryRow]


class CappedRequest(Request):
    law: Law
    modes: Annotated[list[ModeCount], at_most(16, least=1), one_or_many(ModeCount)]
    """Numbers of modes, up to 64."""
    contraction: Annotated[list[Contraction], at_most(16, least=1), one_or_many(Contraction)]
    """Caps on the decays. Each is combined with each number of modes."""
    gain: Gain
    """The cap on the sum of the |weights|."""
    horizon: Horizon = None


class CappedRow(Reply):
    modes: int
    contraction: float
    upper: Quantity
    """The risk of `kernel`, which keeps to both caps."""
    lower: Quantity
    """No kernel with so many decays in [0, contraction] and this gain has a smaller risk."""
    floor: Quantity
    """The stability floor, which binds any number of states."""
    kernel: Kernel


class CappedReply(Reply):
    rows: list[CappedRow]
