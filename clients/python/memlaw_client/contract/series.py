"""estimate, difference and simulate"""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

from memlaw_client.contract.base import ARRAY, WHOLE, Reply, Request, at_most
from memlaw_client.contract.laws import Law
from memlaw_client.contract.model import LONGEST_SERIES, MOST_REGRESSORS, Effect, Model, Name, Transform

LONGEST_HORIZON = 100_000
MOST_PATHS = 10_000

Series = Annotated[list[float | None], at_most(LONGEST_SERIES)]
Method = Literal["exact", "whittle", "local_whittle"]
Verdict = Literal["long", "short", "undecided", "integrated"]
Seed = Annotated[
    Annotated[int, Field(ge=0, lt=2**53), WHOLE] | None,
    Field(description="The same request and seed give the same values. The default is a fresh one."),
]


def _either(forms: str) -> WrapValidator:
    """One message for both forms, in place of one for each."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise PydanticCustomError("either", "Give {forms}", {"forms": forms}) from None

    return WrapValidator(validate)


Orders = Annotated[
    Annotated[list[Annotated[int, Field(ge=0, le=8), WHOLE]], at_most(2, least=2), ARRAY] | Literal["auto"],
    _either("'auto', or the AR and the MA order, each from 0 to 8"),
]
Cycles = Annotated[
    Annotated[int, Field(ge=0, le=6), WHOLE] | Literal["auto"], _either("'auto', or a number from 0 to 6")
]


_WITH_FUTURE = at_most(LONGEST_SERIES + LONGEST_HORIZON)
_Time = Annotated[Annotated[str, Field(max_length=64)] | float, _either("a date as text, or a number")]
_Regressor = Annotated[list[Annotated[float | bool | None, _either("a number, true, false or null")]], _WITH_FUTURE]


class Timed(Request):
    """What a series may come with."""

    times: Annotated[list[_Time], _WITH_FUTURE] | None = None
    """A date such as 2024-01-31T12:00, or a number, for each value. They set the order and the step."""
    regressors: Annotated[dict[Name, _Regressor], Field(max_length=MOST_REGRESSORS)] | None = None
    """Named columns that explain the series. For a forecast, their future values follow the others."""


class Fitting(Request):
    """How to estimate a law from a series."""

    periods: Annotated[list[Annotated[float, Field(ge=2, le=5e6)]], at_most(12), ARRAY] | None = None
    """The seasons in steps, such as 24 and 168, or 365.25. By default they are found. An empty list fits none."""
    method: Method | None = None
    """The default is exact maximum likelihood."""
    orders: Orders | None = None
    """Fit ARFIMA with this AR and MA order, and no other model. The default is auto, which chooses the model."""
    cycles: Cycles | None = None
    """The number of cyclic poles, or auto for all that fit. By default a dominant one is fitted."""
    bandwidth: Annotated[int, Field(ge=3, le=LONGEST_SERIES), WHOLE] | None = None
    """The number of frequencies that local_whittle uses. The default is length^0.65."""
    transform: Transform | None = None
    """Model the series on this scale. log1p, which is log(1 + x), and sqrt take zeros."""
    detrend: bool | None = None
    """Whether the model has a straight line, which for a walk is a drift. By default that is chosen too."""
    keep_outliers: bool = False
    """Take gross errors, such as -9999, for honest values. By default they are named and count as missing."""


class Reporting(Fitting):
    """For an operation whose reply has an estimate."""

    residuals: bool = False
    """Add the model's one-step errors to the estimate."""


class EstimateRequest(Timed, Reporting):
    series: Series
    """With null for a missing value. Without times, the oldest is first."""


class Diagnostic(Reply):
    code: str
    message: str


class Cycle(Reply):
    """A pole of the law: a cycle whose amplitude and phase wander."""

    frequency: float
    period: float
    d: float
    standard_error: float


class Season(Reply):
    """A fixed profile, and a part that wanders from cycle to cycle. The law is of what the profile leaves."""

    period: float
    amplitude: float
    """Half of the profile's swing, after any transform. It leaves out what a shorter season accounts for."""
    lag: int | None = None
    """The whole number of steps at which it wanders. Absent if it does not."""
    d: float
    ar: float
    """0.999 is a seasonal unit root."""
    ma: float


class Wave(Reply):
    """One of the strongest sinusoids of the seasons' profiles."""

    frequency: float
    period: float
    amplitude: float


class Break(Reply):
    """A lasting shift of the level."""

    position: int
    """The index, from 0, of the first value at the new level."""
    size: float
    """The new level less the old one, after any transform."""


class Outlier(Reply):
    """A gross error, which counted as missing."""

    position: int
    """Its index in the series, from 0."""
    value: float


class Alternative(Reply):
    """A model that fits about as well as any."""

    bic_gap: float
    """By how much its BIC exceeds the best one's. 2 is odds of about 3 to 1 against it, and 6 of 20 to 1."""
    memory: Verdict
    """What this model alone says."""
    d: float
    orders: list[int]
    """Its AR and its MA order."""
    noise: bool
    """Whether white noise is added to it."""
    trend: bool
    breaks: int
    cycles: int


class Estimate(Reply):
    memory: Verdict
    """Integrated is a unit root with no sign of more. Undecided means that models of different kinds fit equally."""
    d: float
    """The memory at frequency 0, differences included. If the law has cyclic poles alone, that of the strongest."""
    standard_error: float
    """Within the chosen model. If that fixes d, it is the one that d would have if free."""
    interval: list[float]
    """The ends of the 95% interval of d. It allows for the choice of the model and for clustered volatility."""
    stationary: bool
    law: Law
    model: Model
    mean: float
    """Of the observed values, after any transform, and less their seasons and regressors."""
    trend: float | None = None
    """The slope or drift per step, if the model has one."""
    length: int
    """The number of values used."""
    missing: int
    method: Method
    bandwidth: int | None = None
    seasons: list[Season]
    regressors: list[Effect]
    cycles: list[Cycle]
    waves: list[Wave]
    breaks: list[Break]
    outliers: list[Outlier]
    near_best: list[Alternative]
    """The chosen model, and then up to nine that fit about as well."""
    log_likelihood: float | None = None
    """The Gaussian one of the transformed values, or of their differences. local_whittle has none."""
    estimation_risk: float
    """The mean squared error that the model loses on new data because it was chosen and estimated."""
    level_risk: float
    """What forecasts lose on top of that, if they also take the level from this series."""
    residuals: list[float | None] | None = None
    """On request, each value less its one-step forecast, after any transform."""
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
