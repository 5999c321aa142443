"""forecast and backtest"""

import numpy as np

import memlaw
from memlaw.forecasting.backtest import MOST_REFITS, SHORTEST_WINDOW, Score
from memlaw.forecasting.outcome import Forecast
from memlaw.forecasting.recurrence import Recurrence
from memlaw_client.contract import forecast as wire
from memlaw_client.contract import laws, operations
from memlaw_client.contract.series import Outlier
from memlaw_service.operations.convert import differences_of, inside, kernel, quantity, to_law, to_modes
from memlaw_service.operations.costs import effort, estimation_seconds
from memlaw_service.operations.handler import Fields, Handler, count_of, fields_of, law_bytes, rows
from memlaw_service.operations.handlers.series import (
    estimate_bytes,
    fitting_of,
    outlier_bytes,
    refuse_fitting,
    refuse_given,
    to_estimate,
    values_of,
)

_FORECASTER_BYTES = 40_000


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
            raise memlaw.InputError(
                "missing_field", "series", "There is nothing to go on.", "Give one, or a forecaster."
            )
        if request.law:
            refuse_fitting(request, "The law is given, so nothing is estimated.", "transform", "detrend")
            law = request.law
            model = memlaw.Model(
                to_law(law), differences_of(law), request.transform, bool(request.detrend), request.mean
            )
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


def _rows(found: Forecast, level: float) -> list[wire.ForecastRow]:
    columns = (each.tolist() for each in (found.mean, found.median, *found.interval(level), found.errors))
    return [
        wire.ForecastRow(
            step=step,
            mean=quantity(mean),
            median=quantity(median),
            lower=quantity(lower),
            upper=quantity(upper),
            standard_error=error,
        )
        for step, (mean, median, lower, upper, error) in enumerate(zip(*columns, strict=True), start=1)
    ]


def _saved(forecaster: memlaw.Forecaster, law: laws.Law) -> wire.Forecaster:
    model, recurrence = forecaster.model, forecaster.recurrence
    return wire.Forecaster(
        version=1,
        law=law,
        transform=model.transform,
        has_trend=model.has_trend,
        mean=model.mean,
        waves=list(model.waves),
        breaks=list(model.breaks),
        coefficients=forecaster.coefficients.tolist(),
        kernel=kernel(recurrence.kernel).as_candidate(),
        states_real=recurrence.states.real.tolist(),
        states_imag=recurrence.states.imag.tolist() if recurrence.kernel.paired.any() else [],
        levels=recurrence.levels.tolist(),
        count=forecaster.count,
        fitted=forecaster.fitted,
        unseen=forecaster.unseen,
    )


def _opened(saved: wire.Forecaster) -> memlaw.Forecaster:
    fixed = saved.has_trend, saved.mean, tuple(saved.waves), tuple(saved.breaks)
    model = memlaw.Model(to_law(saved.law), differences_of(saved.law), saved.transform, *fixed)
    with inside("kernel"):
        modes = to_modes(saved.kernel)
    if len(saved.states_imag) != len(saved.states_real) * modes.paired.any():
        raise memlaw.InputError("shape_mismatch", "states_imag", "It does not match.", "Send it back unchanged.")
    states = np.array(saved.states_real) + 1j * np.array(saved.states_imag or 0)
    recurrence = Recurrence(modes, states, np.array(saved.levels))
    return memlaw.Forecaster(model, recurrence, np.array(saved.coefficients), saved.count, saved.fitted, saved.unseen)


def _forecast_cost(request: wire.ForecastRequest) -> float:
    series, saved = request.series or [], request.forecaster
    law = saved.law if saved else request.law
    each = effort(law or laws.Fractional(d=0))
    steps = len(series) + request.horizon + (min(saved.count, 2**15) if saved else 0)
    seconds = 0.01 + 8e-6 * request.horizon + (1e-6 if each.has_closed_forms else 5e-6) * steps + 20 * each.gap
    seconds += 2e-7 * min(series.count(None) * steps, 4e6) + (
        request.streaming or bool(request.modes)
    ) * 3 * each.design(16)
    return seconds + (each.build if saved else 0) + (0 if law else estimation_seconds(request, series))


def _forecast_size(fields: Fields) -> int:
    laws_bytes = law_bytes(fields) + law_bytes(fields_of(fields, "forecaster"))
    horizon = count_of(fields, "horizon", default=1, most=wire.LONGEST_HORIZON)
    return estimate_bytes(fields) + _FORECASTER_BYTES + laws_bytes + 200 * horizon


def _backtest(request: wire.BacktestRequest) -> wire.BacktestReply:
    found = memlaw.backtest(
        values_of(request.series),
        request.horizon,
        window=request.window,
        refit_every=request.refit_every,
        modes=request.modes,
        lags=request.lags,
        ar_order=request.ar_order,
        **fitting_of(request),
    )
    return wire.BacktestReply(
        rows=list(map(_score, found.scores)),
        window=found.window,
        refit_every=found.refit_every,
        outliers=[Outlier(**each._asdict()) for each in found.outliers],
    )


def _score(score: Score) -> wire.BacktestRow:
    squared, qlike = score.squared_error, score.qlike
    row = wire.BacktestRow.model_validate(
        {
            "horizon": score.horizon,
            "forecaster": score.forecaster,
            "count": score.count,
            "squared_error": squared.value,
            "difference": squared.difference,
            "standard_error": squared.standard_error,
        }
    )
    if qlike:
        row.qlike, row.qlike_difference, row.qlike_standard_error = qlike.value, qlike.difference, qlike.standard_error
    return row


def _backtest_cost(request: wire.BacktestRequest) -> float:
    length = len(request.series)
    window = request.window or min(length // 2, 1000)
    refits = min(length / request.refit_every, MOST_REFITS) if request.refit_every else 50 * (length > SHORTEST_WINDOW)
    return refits * (0.003 + estimation_seconds(request, request.series[:window])) + min(length, 5000) * (
        1e-4 + 1e-7 * window
    )


def _backtest_size(fields: Fields) -> int:
    return 3 * rows(6 * 300, "horizon")(fields) + outlier_bytes(fields)


HANDLERS = [
    Handler(operations.FORECAST, _forecast, _forecast_cost, _forecast_size),
    Handler(operations.BACKTEST, _backtest, _backtest_cost, _backtest_size),
]
