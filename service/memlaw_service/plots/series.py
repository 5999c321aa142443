"""A series beside its fitted spectrum, or its forecast."""

from typing import Any

import numpy as np

from memlaw import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.circle import Frequencies
from memlaw.series.observations import Observations, checked
from memlaw_client.contract.forecast import ForecastReply
from memlaw_client.contract.series import Estimate, Transform
from memlaw_service.plots.chart import BLUE, GREY, RED, Band, Curve, Panel, Part, column, ladder

_MOST_POINTS = 1500
_BINS = 150
_FEW_STEPS = 3
_SCALES = {None: "Value", "log": "Logarithm of the value", "log1p": "log(1 + value)", "sqrt": "Root of the value"}


def estimate(reply: Estimate, law: Law, series: Floats, transform: Transform | None) -> list[Panel]:
    """With differences, both spectra are those of the differences, divided by their filter's."""
    values = checked(_without_outliers(series, reply), transform)
    # A law that was fitted to recurring shifts has them in its spectrum.
    shifts = sum(
        each.size * (np.arange(len(values)) < each.position) for each in reply.breaks if len(reply.breaks) == 1
    )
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
        Panel("Series", "Time, in steps", _SCALES[transform], [_history("", values, 1)], "linear", "linear"),
        Panel("Spectrum", "Frequency, in cycles a step", "Power", spectra),
    ]


def forecast(reply: ForecastReply, series: Floats) -> list[Panel]:
    rows = [*reply.rows[: -1 : -(-len(reply.rows) // _MOST_POINTS)], reply.rows[-1]]
    steps, mean, median, lower, upper = (column(rows, name) for name in ("step", "mean", "median", "lower", "upper"))
    recent = _without_outliers(series, reply.estimate)[-max(4 * len(reply.rows), 100) :]
    interval = f"{100 * reply.level:g}% interval"
    parts: list[Part] = [_history("Observed", recent, 1 - len(recent))]
    if len(rows) <= _FEW_STEPS:
        parts.append(Curve(f"Forecast, with its {interval}", steps, mean, BLUE, "points", spread=(lower, upper)))
    else:
        parts += [Curve("Forecast", steps, mean), Band(interval, steps, lower, upper)]
    if not np.array_equal(mean, median):
        parts.append(Curve("Median", steps, median, RED, "points" if len(rows) <= _FEW_STEPS else "dashed", "s"))
    return [Panel("Forecast", "Steps after the last observation", "Value", parts, "linear", "linear")]


def _without_outliers(series: Floats, estimate: Estimate | None) -> Floats:
    values = series.copy()
    values[[each.position for each in estimate.outliers] if estimate else []] = np.nan
    return values


def _history(label: str, values: Floats, first: int) -> Curve:
    """A long one keeps the least and the largest value of each stretch, which looks the same."""
    times = first + np.arange(len(values))
    if len(values) > 2 * _MOST_POINTS:
        starts = np.linspace(0, len(values), _MOST_POINTS, endpoint=False).astype(int)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        times = times[starts].repeat(2)
    return Curve(label, times, values, GREY, "thin" if len(values) > 1 else "points")
