"""forecast and backtest"""

from dataclasses import replace

import numpy as np

import memlaw
from memlaw.errors import inside
from memlaw.forecasting.recurrence import Recurrence
from memlaw_client.contract import forecast as wire
from memlaw_client.contract import laws
from memlaw_service.operations.convert import filled, to_modes
from memlaw_service.operations.cost import Cost, count
from memlaw_service.operations.handler import SERIES, handles
from memlaw_service.operations.handlers.series import (
    ESTIMATE,
    OUTLIER_BYTES,
    fitting_of,
    refuse_fitting,
    refuse_given,
    to_estimate,
    values_of,
)

_FORECASTER_BYTES = 40_000
_FORECAST = replace(ESTIMATE, seconds=2e-5, reply=200, units=count("horizon"), fixed=ESTIMATE.fixed + _FORECASTER_BYTES)


@handles("forecast", _FORECAST, series=SERIES[:40], horizon=3, modes=2)
def _forecast(request: wire.ForecastRequest) -> wire.ForecastReply:
    values, reply = values_of(request.series), wire.ForecastReply(rows=[], level=request.level)
    if saved := request.forecaster:
        refuse_fitting(request, cause := "The forecaster has settled that already.")
        refuse_given(request, ["law", "mean", "modes"], cause)
        with inside("forecaster"):
            law, forecaster = saved.law, _opened(saved)
        forecaster.update(values)
    else:
        if request.series is None:
            cause = "There is nothing to go on."
            raise memlaw.InputError("missing_field", "series", cause, "Give one, or a forecaster.")
        if request.law:
            law = request.law
            refuse_fitting(request, "The law is given, so nothing is estimated.", "transform", "detrend")
            model = memlaw.Model(memlaw.as_law(law), 0, request.transform, bool(request.detrend), request.mean)
        else:
            refuse_given(request, ["mean"], "It goes with a given law.")
            estimate = memlaw.estimate_memory(values, **fitting_of(request))
            reply.estimate = to_estimate(estimate, request, values)
            law, model = reply.estimate.law, estimate.model
        if not request.streaming and request.modes is None:
            reply.rows = _rows(memlaw.forecast(model, values, request.horizon), request.level)
            return reply
        forecaster = memlaw.Forecaster.start(model, values, request.modes)
    reply.rows, reply.forecaster = _rows(forecaster.forecast(request.horizon), request.level), _saved(forecaster, law)
    return reply


def _rows(found: memlaw.Forecast, level: float) -> list[wire.ForecastRow]:
    columns = (each.tolist() for each in (found.mean, found.median, *found.interval(level), found.errors))
    return [
        filled(wire.ForecastRow, step=step, mean=mean, median=median, lower=lower, upper=upper, standard_error=error)
        for step, (mean, median, lower, upper, error) in enumerate(zip(*columns, strict=True), start=1)
    ]


def _saved(forecaster: memlaw.Forecaster, law: laws.Law) -> wire.Forecaster:
    kernel, states = forecaster.recurrence.kernel, forecaster.recurrence.states
    fields = vars(forecaster.model) | vars(forecaster) | {"law": law, "kernel": kernel.to_dict(), "version": 1}
    fields |= {"states_real": states.real, "states_imag": states.imag if kernel.paired.any() else []}
    return filled(wire.Forecaster, forecaster.recurrence, **fields)


def _opened(saved: wire.Forecaster) -> memlaw.Forecaster:
    fixed = saved.has_trend, saved.mean, tuple(saved.waves), tuple(saved.breaks)
    model = memlaw.Model(memlaw.as_law(saved.law), 0, saved.transform, *fixed)
    modes = to_modes(saved.kernel)
    if len(saved.states_imag) != len(saved.states_real) * modes.paired.any():
        raise memlaw.InputError("shape_mismatch", "states_imag", "It does not match.", "Send it back unchanged.")
    states = np.array(saved.states_real) + 1j * np.array(saved.states_imag or 0)
    recurrence, counts = Recurrence(modes, states, np.array(saved.levels)), (saved.count, saved.fitted, saved.unseen)
    return memlaw.Forecaster(model, recurrence, np.array(saved.coefficients), *counts, tuple(saved.error_codes))


@handles("backtest", Cost(0.9, 30_000, echo=OUTLIER_BYTES), series=SERIES, window=150, refit_every=100)
def _backtest(request: wire.BacktestRequest) -> wire.BacktestReply:
    sizes = request.model_dump(include={"window", "refit_every", "modes", "lags", "ar_order"})
    found = memlaw.backtest(values_of(request.series), request.horizon, **sizes, **fitting_of(request))
    return filled(wire.BacktestReply, found, rows=map(_score, found.scores))


def _score(score: memlaw.Score) -> wire.BacktestRow:
    names = "squared_error", "difference", "standard_error", "qlike", "qlike_difference", "qlike_standard_error"
    losses = (*score.squared_error, *(score.qlike or ()))
    return filled(wire.BacktestRow, score, **dict(zip(names, losses, strict=False)))
