"""forecast and backtest"""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from memlaw_client.contract.base import LONGEST, WHOLE, Infinite, Quantity, Reply, at_most, one_or_many
from memlaw_client.contract.laws import Exponential, Law
from memlaw_client.contract.model import MOST_REGRESSORS, GivenModel, Known, Name, Number, Position
from memlaw_client.contract.series import LONGEST_HORIZON, Estimate, Fitting, Outlier, Reporting, Series, Timed
from memlaw_client.contract.state import ModeCount
from memlaw_frames import COLUMNS, forecast_frame

_Numbers = Annotated[list[Annotated[float, Field(ge=-1e150, le=1e150)]], at_most(1024)]
_Count = Annotated[int, Field(ge=0, le=LONGEST), WHOLE]
_Level = Annotated[float, Field(ge=0.01, le=0.999999)]
_Steps = Annotated[int, Field(ge=1, le=LONGEST_HORIZON), WHOLE]


class Forecaster(Known):
    """A streaming forecaster, whole. Store it as JSON, and send it back unchanged with new observations."""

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
    origin: Position = 0
    """The position of its first value on the calendar and in the seasons."""
    recent: Annotated[dict[Name, Annotated[list[Number | None], at_most(64)]], Field(max_length=MOST_REGRESSORS)] = (
        Field(default_factory=dict)
    )
    """The last values of each regressor, for effects with a delay."""


class ForecastRequest(Timed, Reporting):
    series: Series | None = None
    """With null for a missing value, and oldest first unless it has times. With a forecaster, only the new values."""
    horizon: _Steps = 1
    """Forecast from 1 to this many steps ahead."""
    level: _Level = 0.95
    """The probability of the intervals, 0.95 if left out."""
    model: GivenModel | None = None
    """Use this fitted model. Without times, the series starts where the fitted one did."""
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
    time: str | int | float | None = None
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

    def columns(self) -> dict[str, Any]:
        found = {name: [getattr(row, name) for row in self.rows] for name in ("time", *COLUMNS)}
        return {name: [math.inf if isinstance(each, Infinite) else each for each in found[name]] for name in found}

    def to_frame(self) -> Any:
        """The rows as a pandas frame."""
        return forecast_frame({None: self.columns()}, None, is_panel=False)


class BacktestRequest(Timed, Fitting):
    series: Series
    """With null for a missing value. Without times, the oldest is first."""
    horizon: Annotated[list[_Steps], at_most(16, least=1), one_or_many(_Steps)] = Field(default=[1, 5, 22])
    """Steps ahead. The default is 1, 5 and 22."""
    window: Annotated[int, Field(ge=100, le=20_000), WHOLE] | None = None
    """The past values that each forecaster is fitted to and sees. By default half, up to 1,000 or 6 cycles."""
    refit_every: Annotated[int, Field(ge=1, le=10**9), WHOLE] | None = None
    """Steps between estimates. The default makes 50 of them, or 10 for seasons that wander."""
    modes: ModeCount | None = None
    """The states of the streaming forecaster. The default is 8, or as many as seasons that wander need."""
    lags: Annotated[int, Field(ge=3, le=20_000), WHOLE] = 22
    """The context of the forecaster named window, 22 if left out."""
    ar_order: Annotated[int, Field(ge=1, le=100), WHOLE] = 5
    """The order of the autoregression, 5 if left out."""
    level: _Level = 0.95
    """The probability of the intervals whose coverage is measured, 0.95 if left out."""


class BacktestRow(Reply):
    horizon: int
    forecaster: Literal["modes", "exact", "window", "ar", "har", "last", "seasonal_naive"]
    count: int
    """The number of forecasts scored."""
    squared_error: float
    """The mean, after any transform."""
    difference: float
    """By how much that exceeds the one of modes. Negative is better than modes."""
    standard_error: float
    """Of the difference. One within two of these is a tie."""
    coverage: float | None = None
    """The share of the values that fell in its interval."""
    qlike: float | None = None
    """The mean of y/m − log(y/m) − 1, on the original scale. Absent unless all values and forecasts are positive."""
    qlike_difference: float | None = None
    qlike_standard_error: float | None = None


class BacktestReply(Reply):
    rows: list[BacktestRow]
    window: int
    refit_every: int
    level: float
    period: int | None = None
    """That of seasonal_naive, if the series has a season."""
    outliers: list[Outlier]
    """They counted as missing, for every forecaster."""
