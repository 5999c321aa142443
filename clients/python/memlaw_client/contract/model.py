"""A fitted model, as users store it."""

import math
from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import ARRAY, LONGEST, WHOLE, Request, at_most
from memlaw_client.contract.laws import FROM_LIBRARY, Law

LONGEST_SERIES = 1_000_000
MOST_REGRESSORS = 64

Transform = Literal["log", "log1p", "sqrt"]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Position = Annotated[int, Field(ge=-LONGEST, le=LONGEST), WHOLE]
Number = Annotated[float, Field(ge=-1e150, le=1e150)]
Size = Annotated[float, Field(ge=0, le=1e150)]
Waves = Annotated[list[Annotated[float, Field(gt=0, le=math.pi)]], at_most(12)]
_Shifts = Annotated[list[Number], at_most(12)]
_ForHarmonics = Annotated[list[Number], at_most(200), ARRAY]


class Calendar(Request):
    """When the fitted values fell."""

    start: Annotated[str, Field(max_length=64)] | Number
    unit: Literal["second", "month", "number"]
    step: float
    open: Annotated[list[Position], at_most(10_080)] = Field(default_factory=list)
    """If some steps of the week never have a value: those that do, counted from the start."""
    holidays: Annotated[list[Position], at_most(8 * LONGEST_SERIES)] = Field(default_factory=list)
    """The open steps that were closed all the same, counted among the open ones."""
    day: Annotated[int, Field(ge=1, le=31)] | Literal["first weekday", "last weekday"] = 1
    """For monthly steps. 31 is always the last day."""
    zone: Annotated[str, Field(max_length=64)] | None = None
    """A time zone whose summer time the clock follows, where the times did not say so."""


class Profile(Request):
    """The fixed shape of a season: Σ cosine·cos(ωt) + sine·sin(ωt), with ω = 2π·harmonic/period."""

    period: float
    harmonics: Annotated[list[Position], at_most(200), ARRAY]
    cosines: _ForHarmonics
    sines: _ForHarmonics
    uncertainties: Annotated[list[Annotated[float, Field(ge=0, le=1)]], at_most(200), ARRAY]


class Effect(Request):
    """One term of a regressor's effect. The plain one comes first, and then any for a bend or a delay."""

    name: Name
    coefficient: Number
    standard_error: Size | None = None
    """It allows for the memory. A regressor that is constant, or follows from earlier ones, has none and no effect."""
    centre: Number
    """The term's mean in the fitted series, at which it adds nothing."""
    window: Position = 1
    """The term reads the mean of the regressor over so many steps, up to the present one."""
    knot: Number | None = None
    """If present, the term is by how much that mean exceeds it, and 0 below it."""


class Member(Request):
    """One of the laws whose forecasts are averaged, with its own fixed part."""

    weight: float
    law: Law
    level: Number | None = None
    trend: Number | None = None
    shifts: _Shifts = Field(default_factory=list)


class LeftOut(Request):
    position: Position
    value: float


class Known(Request):
    """What a model and a streaming forecaster both keep."""

    version: Literal[1]
    law: Law
    transform: Transform | None = None
    has_trend: bool
    mean: float | None = None
    """The mean, if it was given and not estimated."""
    waves: Waves
    """The frequencies of any sinusoids whose size a forecast estimates."""
    breaks: Annotated[list[Position], at_most(12)] = Field(default_factory=list)
    """The steps at which the level shifted."""
    seasons: Annotated[list[Profile], at_most(12)] = Field(default_factory=list)
    effects: Annotated[list[Effect], at_most(256)] = Field(default_factory=list)
    calendar: Calendar | None = None
    spread: Size | None = None
    """After a logarithm, an error beyond this raises the mean no further."""


class Model(Known):
    """Everything that was fitted. Store it as JSON, and send it back to forecast or plan without a new fit."""

    differences: Annotated[int, Field(ge=0, le=2), WHOLE] = 0
    outliers: Annotated[list[LeftOut], at_most(LONGEST_SERIES)] = Field(default_factory=list)
    level: Number | None = None
    """The fitted line at the first step. Differences remove it."""
    trend: Number | None = None
    shifts: _Shifts = Field(default_factory=list)
    """The size of each break."""
    length: Annotated[int, Field(ge=0, le=LONGEST), WHOLE] = 0
    """The steps of the fitted series."""
    default_tolerance: Size | None = None
    estimation_risk: Size | None = None
    blend: Annotated[list[Member], at_most(4)] = Field(default_factory=list)
    """If there are any, the exact forecast is their weighted mean."""


GivenModel = Annotated[Model, FROM_LIBRARY]
