"""forecast and backtest"""

import numpy as np

import memlaw
from memlaw.errors import inside
from memlaw.forecasting.recurrence import Recurrence
from memlaw.series.aligned import Aligned
from memlaw_client.contract import forecast as wire
from memlaw_client.contract.model import Known
from memlaw_client.wire import encode_series, written
from memlaw_service.operations.convert import filled, to_modes
from memlaw_service.operations.cost import Cost, Fields, count, items
from memlaw_service.operations.handler import SERIES, handles
from memlaw_service.operations.handlers.series import estimate_numbers, to_estimate
from memlaw_service.operations.requests import fitting_of, refuse_fitting, refuse_given, series_of, values_of

_FORECASTER_NUMBERS = 100
_STEPS = count("horizon")


def _numbers(fields: Fields) -> int:
    is_fitted = not any(map(fields.get, ("model", "law", "forecaster")))
    is_saved = any(map(fields.get, ("streaming", "modes", "forecaster")))
    return is_fitted * estimate_numbers(fields) + is_saved * _FORECASTER_NUMBERS


# Fitting takes as long as a thousand rows.
_FORECAST = Cost(2e-5, 165, _STEPS, numbers=_numbers, effort=lambda fields: 1 + 1000 / _STEPS(fields))


@handles("forecast", _FORECAST, series=SERIES[:40], horizon=3, modes=2)
def _forecast(request: wire.ForecastRequest) -> wire.ForecastReply:
    series, reply = series_of(request), wire.ForecastReply(rows=[], level=request.level)
    if saved := request.forecaster:
        refuse_fitting(request, cause := "The forecaster has settled that already.")
        refuse_given(request, ["model", "law", "mean", "modes"], cause)
        forecaster = _opened(saved)
        forecaster.update(series)
    else:
        model = _model(request, series, reply)
        if not request.streaming and request.modes is None:
            reply.rows = _rows(memlaw.forecast(model, series, request.horizon), request.level)
            return reply
        forecaster = memlaw.Forecaster.start(model, series, request.modes)
    aligned = Aligned.of(series, forecaster.model.calendar) if request.regressors else None
    future = aligned and aligned.part(len(aligned.values), len(aligned.values)).regressors
    reply.rows = _rows(forecaster.forecast(request.horizon, regressors=future), request.level)
    reply.forecaster = _saved(forecaster)
    return reply


def _model(request: wire.ForecastRequest, series: memlaw.TimeSeries, reply: wire.ForecastReply) -> memlaw.Model:
    if request.series is None:
        raise memlaw.InputError("missing_field", "series", "There is nothing to go on.", "Give one, or a forecaster.")
    if request.model:
        refuse_fitting(request, cause := "The model has settled that already.")
        refuse_given(request, ["law", "mean"], cause)
        return memlaw.as_model(request.model)
    if request.law:
        refuse_fitting(request, "The law is given, so nothing is estimated.", "transform", "detrend")
        return memlaw.Model(memlaw.as_law(request.law), 0, request.transform, bool(request.detrend), request.mean)
    refuse_given(request, ["mean"], "It goes with a given law.")
    estimate = memlaw.estimate_memory(series, **fitting_of(request))
    reply.estimate = to_estimate(estimate, request)
    return estimate.model


def _rows(found: memlaw.Forecast, level: float) -> list[wire.ForecastRow]:
    columns = found.columns(level) | {"time": written(found.times or [None] * len(found.centres))}
    return [
        filled(wire.ForecastRow, **dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]


def _saved(forecaster: memlaw.Forecaster) -> wire.Forecaster:
    kernel, states = forecaster.recurrence.kernel, forecaster.recurrence.states
    fields = vars(forecaster) | forecaster.model.to_dict() | {"kernel": kernel.to_dict()}
    fields |= {"states_real": states.real, "states_imag": states.imag if kernel.paired.any() else []}
    fields["recent"] = {name: encode_series(each) for name, each in forecaster.recent.items()}
    return filled(wire.Forecaster, forecaster.recurrence, **fields)


def _opened(saved: wire.Forecaster) -> memlaw.Forecaster:
    model = memlaw.as_model(saved.model_dump(include=set(Known.model_fields), exclude_none=True), "forecaster")
    with inside("forecaster"):
        modes = to_modes(saved.kernel)
        if len(saved.states_imag) != len(saved.states_real) * modes.paired.any():
            raise memlaw.InputError("shape_mismatch", "states_imag", "It does not match.", "Send it back unchanged.")
        states = np.array(saved.states_real) + 1j * np.array(saved.states_imag or 0)
        recurrence, counts = (
            Recurrence(modes, states, np.array(saved.levels)),
            (saved.count, saved.fitted, saved.unseen),
        )
        recent = {name: values_of(each) for name, each in saved.recent.items()}
        return memlaw.Forecaster(
            model, recurrence, np.array(saved.coefficients), *counts, tuple(saved.error_codes), saved.origin, recent
        )


def _score_numbers(fields: Fields) -> int:
    """Six forecasters at each horizon, of which there are three by default."""
    return 50 * (items("horizon")(fields) if "horizon" in fields else 3)


_BACKTEST = Cost(0.9, 100, numbers=_score_numbers, effort=lambda fields: 1 + count("series")(fields) / 50_000)


@handles("backtest", _BACKTEST, series=SERIES, window=150, refit_every=100)
def _backtest(request: wire.BacktestRequest) -> wire.BacktestReply:
    sizes = request.model_dump(include={"window", "refit_every", "modes", "lags", "ar_order", "level"})
    found = memlaw.backtest(series_of(request), request.horizon, **sizes, **fitting_of(request))
    return filled(wire.BacktestReply, found, rows=map(_score, found.scores))


def _score(score: memlaw.Score) -> wire.BacktestRow:
    names = "squared_error", "difference", "standard_error", "qlike", "qlike_difference", "qlike_standard_error"
    losses = (*score.squared_error, *(score.qlike or ()))
    return filled(wire.BacktestRow, score, **dict(zip(names, losses, strict=False)))
