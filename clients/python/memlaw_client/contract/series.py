"""estimate, difference and simulate"""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

from memlaw_client.contract.base import ARRAY, WHOLE, Reply, Request, at_most
from memlaw_client.contract.laws import Law

LONGEST_SERIES = 1_000_000
MOST_PATHS = 10_000

Series = Annotated[list[float | None], at_most(LONGEST_SERIES)]
Method = Literal["exact", "whittle", "local_whittle"]
Transform = Literal["log"]
Seed = Annotated[
    Annotated[int, Field(ge=0, lt=2**53), WHOLE] | None,
    Field(description="The same request and seed give the same values. The default is a fresh one."),
]


def _or_auto(other: str) -> WrapValidator:
    """One message for both forms, in place of one for each."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("or_auto", "Give 'auto', or {other}", {"other": other}) from None

    return WrapValidator(validate)


Orders = Annotated[
    Annotated[list[Annotated[int, Field(ge=0, le=8), WHOLE]], at_most(2, least=2), ARRAY] | Literal["auto"],
    _or_auto("the AR and the MA order, each from 0 to 8"),
]
Cycles = Annotated[Annotated[int, Field(ge=0, le=6), WHOLE] | Literal["auto"], _or_auto("a number from 0 to 6")]


class Fitting(Request):
    """How to estimate a law from a series."""

    method: Method | None = None
    """The default is exact maximum likelihood."""
    orders: Orders | None = None
    """The AR and the MA order, or auto to choose them by BIC. The default is neither."""
    cycles: Cycles | None = None
    """The number of cyclic poles, or auto to find poles and fixed waves. By default only a dominant cycle is fitted."""
    bandwidth: Annotated[int, Field(ge=3, le=LONGEST_SERIES), WHOLE] | None = None
    """The number of frequencies that local_whittle uses. The default is length^0.65."""
    transform: Transform | None = None
    """Take logarithms of the series first."""
    detrend: bool = False
    """Allow for a straight line in the series."""


class EstimateRequest(Fitting):
    series: Series
    """Oldest first, with null for a missing value."""


class Diagnostic(Reply):
    code: str
    message: str


class Cycle(Reply):
    """A pole of the law: a cycle whose amplitude and phase wander."""

    frequency: float
    period: float
    d: float
    standard_error: float


class Wave(Reply):
    """A sinusoid of fixed amplitude and phase, such as a season. The law is of what is left without it."""

    frequency: float
    period: float
    amplitude: float


class Estimate(Reply):
    d: float
    """The memory at frequency 0, differences included. If the law has cyclic poles alone, that of the strongest."""
    standard_error: float
    interval: list[float]
    """The ends of the 95% interval of d."""
    stationary: bool
    law: Law
    mean: float
    """Of the observed values, after any transform."""
    trend: float | None = None
    """The slope per step that `detrend` removed."""
    length: int
    """The number of values used."""
    missing: int
    method: Method
    bandwidth: int | None = None
    cycles: list[Cycle]
    waves: list[Wave]
    diagnostics: list[Diagnostic]


class DifferenceState(Request):
    """All that a difference remembers of the series so far. Send it back unchanged."""

    version: Literal[1]
    d: float
    values: Annotated[list[float], at_most(256)]


class DifferenceRequest(Request):
    series: Series
    """Oldest first, with no missing value. It counts as 0 before its start."""
    d: Annotated[float, Field(ge=-2.5, le=2.5)]
    """The order of (1 − B)^d."""
    inverse: bool = False
    """Undo that difference instead."""
    streaming: bool = False
    """Also return the state, from which later values can go on."""
    state: DifferenceState | None = None
    """The state after the earlier values. It implies streaming."""


class DifferenceReply(Reply):
    series: list[float]
    """One value for each that was given."""
    state: DifferenceState | None = None


class SimulateRequest(Request):
    law: Law
    length: Annotated[int, Field(ge=1, le=2**20), WHOLE]
    """The number of values in a path."""
    paths: Annotated[int, Field(ge=1, le=MOST_PATHS), WHOLE] = 1
    """The number of independent paths."""
    seed: Seed = None


class Path(Reply):
    series: list[float]
    innovations: list[float] | None = None
    """The noise that the kernel read, if its input is innovations."""


class SimulateReply(Reply):
    rows: list[Path]
    seed: int
