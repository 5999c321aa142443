"""Cycles of fixed amplitude and phase, such as seasons. They are lines in the spectrum, with no pole around them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from memlaw.numerics.arrays import Floats
from memlaw.printing import printed
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import LINE_MARGIN, SpectralFit, plain_whittle
from memlaw.series.observations import Observations, interpolated, require_variation
from memlaw.series.regressors import Regressors

MOST_WAVES = 12

# Beside a pole with d = 0.2, the nearest ordinates are on average 2.5 times as high as those further out.
_NEAREST = 8
_HIGHEST_SKIRT = 1.9


@printed
class Wave(NamedTuple):
    """A sinusoid whose amplitude and phase stay fixed, such as a season.

    Attributes
    ----------
    frequency : float
        In radians a step. `period` is the same in steps.
    amplitude : float
        Half of its swing, after any transform.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000)
    >>> series += 3 * np.sin(2 * np.pi * np.arange(1000) / 12)
    >>> [(round(each.period), round(each.amplitude)) for each in memlaw.estimate_memory(series).waves]
    [(12, 3)]
    """

    frequency: float
    amplitude: float

    @property
    def period(self) -> float:
        return 2 * math.pi / self.frequency


def without_waves(observations: Observations) -> tuple[Observations, list[Wave]]:
    """Takes out one line after another, as long as one stands above fractional noise and above its own surroundings."""
    left, spectral, waves = observations, plain_whittle(observations, ignores_lines=True), list[Wave]()
    while spectral.line is not None and len(waves) < min(MOST_WAVES, observations.count // 10):
        differences, spacing = min(spectral.periodogram.differences, 1), spectral.periodogram.spacing
        frequency = _refined(np.diff(left.values, differences), spectral.line, spacing)
        frequencies = (*(each.frequency for each in waves), frequency)
        if any(abs(frequency - each.frequency) < spacing for each in waves):
            break
        trial, more = _removed(observations, frequencies, differences)
        if not _is_lone(spectral, refitted := plain_whittle(trial, ignores_lines=True), frequency):
            break
        left, spectral, waves = trial, refitted, more
    return left, waves


def _refined(values: Floats, frequency: float, spacing: float) -> float:
    """Where a sinusoid explains the most, between the Fourier frequencies."""
    if frequency > math.pi - spacing:
        return math.pi
    times = np.arange(float(len(values)))

    def unexplained(shift: float) -> float:
        rows = Regressors(1, (frequency + shift * spacing,)).rows(times, 0)
        return -float((products := rows @ values) @ np.linalg.solve(rows @ rows.T, products))

    return frequency + spacing * float(optimize.minimize_scalar(unexplained, bounds=(-0.7, 0.7)).x)


def _removed(
    observations: Observations, frequencies: tuple[float, ...], differences: int
) -> tuple[Observations, list[Wave]]:
    values = observations.values.copy()
    values[observations.missing] = np.nan
    regressors = Regressors(1, frequencies)
    coefficients = regressors.fitted(values, differences)
    values -= regressors.combined(coefficients, np.arange(float(len(values))), differences)
    require_variation(float(np.nanstd(values)), 1e6, is_constant=False)
    parts = np.split(coefficients[1 - differences :], np.cumsum([1 + (each < math.pi) for each in frequencies])[:-1])
    waves = [Wave(each, observations.scale * math.hypot(*part)) for each, part in zip(frequencies, parts, strict=True)]
    return replace(observations, values=interpolated(values)), waves


def _is_lone(before: SpectralFit, after: SpectralFit, frequency: float) -> bool:
    """A pole leaves a skirt of raised neighbours, and the top of a broad peak is not far above its surroundings."""
    distances = np.abs(np.arange(1, len(after.periodogram.power) + 1) - frequency / after.periodogram.spacing)
    near = min(_NEAREST, max(len(distances) / 16, 2))
    around = np.flatnonzero(distances <= 8 * near)
    heights, tops = (_heights(each.periodogram, after.d, around) for each in (after, before))
    beside, beyond = heights[distances[around] <= near], heights[distances[around] > 2 * near]
    if not len(beyond):
        return True
    at_pi = before.periodogram.power_at_pi * 4 ** (after.d - before.periodogram.differences)
    top = tops[distances[around] <= 1].sum() + at_pi * (frequency == math.pi)
    is_tall = top > (math.log(len(distances)) + LINE_MARGIN) * beyond.mean()
    return bool(is_tall and beside.mean() <= _HIGHEST_SKIRT * beyond.mean())


def _heights(periodogram: Periodogram, d: float, places: NDArray[np.intp]) -> Floats:
    """Of these ordinates, over the spectrum of fractional noise."""
    places = np.minimum(places, len(periodogram.power) - 1)
    chords = 2 * np.sin(periodogram.spacing * (places + 1) / 2)
    return periodogram.power[places] * chords ** (2 * (d - periodogram.differences))
