"""Forecasts of a series or a panel, in the form that it came in."""

from collections.abc import Mapping
from typing import Any, Unpack, overload

from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between, require_whole
from memlaw.forecasting.exact import exact_forecast
from memlaw.forecasting.outcome import LONGEST_HORIZON, Forecast
from memlaw.series.aligned import Aligned, Table, for_each, read
from memlaw.series.estimate import estimate_of
from memlaw.series.model import ModelLike, model_for
from memlaw.series.options import Fitting, refuse_fitting
from memlaw_frames import TimeSeries, forecasts_as_given

Models = ModelLike | Mapping[Any, Any] | None


@overload
def forecast(model: Models = None, *, series: Table, **keywords: Any) -> Any: ...
@overload
def forecast(model: Models, series: Table, horizon: int = 1, **keywords: Any) -> Any: ...
@overload
def forecast(
    model: Models = None,
    series: ArrayLike | TimeSeries | None = None,
    horizon: int = 1,
    *,
    times: Any = None,
    regressors: Any = None,
    **fitting: Unpack[Fitting],
) -> Forecast: ...
def forecast(  # type: ignore[misc]
    model: Models = None,
    series: Any = None,
    horizon: int = 1,
    *,
    times: Any = None,
    regressors: Any = None,
    level: float = 0.95,
    **fitting: Unpack[Fitting],
) -> Any:
    """The best linear forecasts of a series, with their errors.

    Parameters
    ----------
    model : Model, optional
        From `estimate_memory`, or made from a law. Without one, it is estimated from the series. A panel takes one
        model for all, or a `Panel` of estimates.
    series : array_like, data frame or dict
        As for `estimate_memory`. Without times, it starts where the fitted series did.
    horizon : int
        Forecast each step up to this one after the end of the series.
    times : sequence, optional
        A date or a number for each value.
    regressors : dict, data frame or list of str, optional
        As for `estimate_memory`, with their future values after the others. In a frame, those are in last rows that
        have no value of the series.
    level : float
        The probability of the intervals in a frame.
    **fitting
        The keywords of `estimate_memory`, if there is no model.

    Returns
    -------
    Forecast
        For a data frame it is a frame of the same library, with a row for each series and step, and an ``error``
        column for a panel. For a dict it is a `Panel` of forecasts.

    Examples
    --------
    >>> import memlaw
    >>> model = memlaw.Model(memlaw.arfima(0, ar=[0.5]), mean=0)
    >>> memlaw.forecast(model, [1.0, -2.0, 8.0], 3).mean.round(6).tolist()
    [4.0, 2.0, 1.0]
    """
    if series is None:
        raise InputError("missing_field", "series", "There is nothing to go on.", "Give one.")
    require_whole("horizon", horizon, 1, LONGEST_HORIZON)
    require_between("level", level, 0.01, 0.999999)
    if model is not None:
        refuse_fitting(fitting, "The model has settled that already.")

    def of_one(name: Any, one: TimeSeries) -> Forecast:
        own = model_for(model, name)
        aligned = own.aligned(one) if own else Aligned.of(one)
        return exact_forecast(own or estimate_of(aligned, fitting).model, aligned, horizon)

    given = read(series, times, regressors)
    found = for_each(given, of_one)
    return forecasts_as_given(series, given, found, lambda each: each.columns(level))
