"""A series beside its fitted spectrum, its forecast, or its backtest."""

from typing import Any

import numpy as np

from memlaw import Model
from memlaw.numerics.arrays import Floats
from memlaw.numerics.circle import Frequencies
from memlaw.series.aligned import Aligned
from memlaw.series.observations import Observations
from memlaw_client.contract.forecast import BacktestReply, ForecastReply
from memlaw_client.contract.series import Estimate
from memlaw_service.plots.chart import BLACK, BLUE, COLOURS, GREY, RED, Band, Curve, Level, Panel, Part, column, ladder

_MOST_POINTS = 1500
_BINS = 150
_FEW_STEPS = 3
_FORECASTERS = {
    "exact": "The law, exact",
    "modes": "The law, streaming",
    "window": "The law, last lags",
    "ar": "Autoregression",
    "har": "HAR",
    "last": "Last value",
    "seasonal_naive": "Seasonal naive",
}
_SCALES = {None: "Value", "log": "Logarithm of the value", "log1p": "log(1 + value)", "sqrt": "Root of the value"}


def estimate(reply: Estimate, model: Model, series: Aligned) -> list[Panel]:
    """The spectra leave out the known part. With differences, they are those of the differences over their filter's."""
    law, values = model.law, model.adjusted(series)
    # A law that was fitted to recurring shifts has them in its spectrum.
    shifts = sum(size * (np.arange(len(values)) < at) for at, size in zip(model.breaks, model.shifts, strict=True))
    observations = Observations.of(values + shifts, reply.trend is not None)
    periodogram = observations.periodogram(law.differences)
    count = len(periodogram.power)
    frequencies = periodogram.spacing * np.arange(1.0, count + 1)

    def undone(power: Floats, at: Floats) -> Any:
        return power / (2 * np.sin(at / 2)) ** (2 * law.differences)

    starts = np.array(ladder(count, _BINS)) - 1
    sizes = np.diff(starts, append=count)
    power = undone(periodogram.power * observations.scale**2, frequencies)
    centres, means = (np.add.reduceat(each, starts) / sizes for each in (frequencies, power))
    grid = np.geomspace(frequencies[0], frequencies[-1], 800)
    with np.errstate(divide="ignore", invalid="ignore"):
        fitted = undone(law.variance * law.root_spectrum(Frequencies(0.0, grid)) ** 2, grid)
    label = f"Fitted law, d = {reply.d:.3f} ({reply.interval[0]:.3f} to {reply.interval[1]:.3f})"
    spectra = [
        Curve("Periodogram, averaged in bands", centres / (2 * np.pi), means, GREY, "points"),
        Curve(label, grid / (2 * np.pi), fitted),
    ]
    return [
        Panel(
            "Series",
            "Time, in steps",
            _SCALES[model.transform],
            [_history("", model.transformed(series), 1)],
            "linear",
            "linear",
        ),
        Panel("Spectrum", "Frequency, in cycles a step", "Power", spectra),
    ]


def forecast(reply: ForecastReply, series: Floats) -> list[Panel]:
    rows = [*reply.rows[: -1 : -(-len(reply.rows) // _MOST_POINTS)], reply.rows[-1]]
    steps, mean, median, lower, upper = (column(rows, name) for name in ("step", "mean", "median", "lower", "upper"))
    recent = series[-max(4 * len(reply.rows), 100) :]
    interval = f"{100 * reply.level:g}% interval"
    parts: list[Part] = [_history("Observed", recent, 1 - len(recent))]
    if len(rows) <= _FEW_STEPS:
        parts.append(Curve(f"Forecast, with its {interval}", steps, mean, BLUE, "points", spread=(lower, upper)))
    else:
        parts += [Curve("Forecast", steps, mean), Band(interval, steps, lower, upper)]
    if not np.array_equal(mean, median):
        parts.append(Curve("Median", steps, median, RED, "points" if len(rows) <= _FEW_STEPS else "dashed", "s"))
    return [Panel("Forecast", "Steps after the last observation", "Value", parts, "linear", "linear")]


def backtest(reply: BacktestReply) -> list[Panel]:
    errors: list[Part] = []
    coverages: list[Part] = [Level("Claimed", reply.level)]
    for (name, label), colour, marker in zip(_FORECASTERS.items(), (*COLOURS, BLACK), "osv^DPX", strict=True):
        if rows := [row for row in reply.rows if row.forecaster == name]:
            for parts, field in ((errors, "squared_error"), (coverages, "coverage")):
                if getattr(rows[0], field) is not None:
                    parts.append(Curve(label, column(rows, "horizon"), column(rows, field), colour, "joined", marker))
    return [
        Panel("Errors", "Steps ahead", "Mean squared error", errors),
        Panel("Intervals", "Steps ahead", "Share of the values inside", coverages, y_scale="linear"),
    ]


def _history(label: str, values: Floats, first: int) -> Curve:
    """A long one keeps the least and the largest value of each stretch, which looks the same."""
    times = first + np.arange(len(values))
    if len(values) > 2 * _MOST_POINTS:
        starts = np.linspace(0, len(values), _MOST_POINTS, endpoint=False).astype(int)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        times = times[starts].repeat(2)
    return Curve(label, times, values, GREY, "thin" if len(values) > 1 else "points")
