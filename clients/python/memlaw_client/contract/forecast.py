"""forecast and backtest"""

import math
from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import LONGEST, WHOLE, Quantity, Reply, Request, at_most, one_or_many
from memlaw_client.contract.laws import Exponential, Law
from memlaw_client.contract.series import Estimate, Fitting, Outlier, Reporting, Series, Transform
from memlaw_client.contract.state import ModeCount

LONGEST_HORIZON = 100_000

_Numbers = Annotated[list[Annotated[float, Field(ge=-1e150, le=1e150)]], at_most(256)]
_Count = Annotated[int, Field(ge=0, le=LONGEST), WHOLE]
_Steps = Annotated[int, Field(ge=1, le=LONGEST_HORIZON), WHOLE]


class Forecaster(Request):
    """A streaming forecaster, whole. Store it as JSON, and send it back unchanged with new observations."""

    version: Literal[1]
    law: Law
    transform: Transform | None = None
    has_trend: bool
    mean: float | None = None
    """The mean, if it was given and not estimated."""
    waves: Annotated[list[Annotated[float, Field(gt=0, le=math.pi)]], at_most(12)]
    breaks: Annotated[list[_Count], at_most(12)] = Field(default_factory=list)
    """The times at which the level shifted."""
    coefficients: _Numbers
    """The constant and the slope that survive the differences, each wave's cosine and sine, and each break's size."""
    kernel: Exponential
    states_real: _Numbers
    states_imag: _Numbers
    levels: _Numbers
    """For a law with differences: the last value less its fixed part, and then its last difference."""
    count: _Count
    """The values taken so far. Time is 0 at the first."""
    fitted: _Count
    """How many of them gave the coefficients."""
    unseen: _Count
    """How many at the end were missing."""
    error_codes: Annotated[list[float], at_most(16)] = Field(default_factory=list)
    """The values of the outliers that the fit found. They count as missing whenever they come again."""


class ForecastRequest(Reporting):
    series: Series | None = None
    """Oldest first, with null for a missing value. With a forecaster, only the values that it has not seen."""
    horizon: _Steps = 1
    """Forecast from 1 to this many steps ahead."""
    level: Annotated[float, Field(ge=0.01, le=0.999999)] = 0.95
    """The probability of the intervals, 0.95 if left out."""
    law: Law | None = None
    """Use this law instead of estimating one."""
    mean: float | None = None
    """With a law: the true mean after the transform, if it is known."""
    streaming: bool = False
    """Use a forecaster with a few modes instead of the exact predictor, and return it."""
    modes: ModeCount | None = None
    """Its number of states. It implies streaming. By default they cost a tenth of what estimating d does."""
    forecaster: Forecaster | None = None
    """A forecaster that was returned before, to go on from."""


class ForecastRow(Reply):
    step: int
    mean: Quantity
    median: Quantity
    """It differs from the mean after a transform."""
    lower: Quantity
    upper: Quantity
    standard_error: float
    """The root mean squared error at this step, after any transform."""


class ForecastReply(Reply):
    rows: list[ForecastRow]
    level: float
    estimate: Estimate | None = None
    """Present when the law was estimated."""
    forecaster: Forecaster | None = None


class BacktestRequest(Fitting):
    series: Series
    """Oldest first, with null for a missing value."""
    horizon: Annotated[list[_Steps], at_most(16, least=1), one_or_many(_Steps)] = Field(default=[1, 5, 22])
    """Steps ahead. The default is 1, 5 and 22."""
    window: Annotated[int, Field(ge=100, le=20_000), WHOLE] | None = None
    """How many past values each forecaster is estimated from and sees. The default is half the series, up to 1,000."""
    refit_every: Annotated[int, Field(ge=1, le=10**9), WHOLE] | None = None
    """Steps between estimates. The default makes 50 of them."""
    modes: ModeCount = 8
    """The states of the streaming forecaster, 8 if left out."""
    lags: Annotated[int, Field(ge=3, le=20_000), WHOLE] = 22
    """The context of the forecaster named window, 22 if left out."""
    ar_order: Annotated[int, Field(ge=1, le=100), WHOLE] = 5
    """The order of the autoregression, 5 if left out."""


class BacktestRow(Reply):
    horizon: int
    forecaster: Literal["modes", "exact", "window", "ar", "har", "last"]
    count: int
    """The number of forecasts scored."""
    squared_error: float
    """The mean, after any transform."""
    difference: float
    """By how much that exceeds the one of modes. Negative is better than modes."""
    standard_error: float
    """Of the difference. One within two of these is a tie."""
    qlike: float | None = None
    """The mean of y/m − log(y/m) − 1, on the original scale. Absent unless all values and forecasts are positive."""
    qlike_difference: float | None = None
    qlike_standard_error: float | None = None


class BacktestReply(Reply):
    rows: list[BacktestRow]
    window: int
    refit_every: int
    outliers: list[Outlier]
    """They counted as missing, for every forecaster."""
