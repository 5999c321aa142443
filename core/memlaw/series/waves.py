"""Cycles of fixed amplitude and phase, such as seasons. They are lines in the spectrum, with no pole around them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from memlaw.numerics.arrays import Floats
from memlaw.series.observations import Observations, interpolated, require_variation
from memlaw.series.regressors import Regressors
from memlaw.series.selection import DOMINANT_SHARE
from memlaw.series.whittle import SpectralFit

MOST_WAVES = 12

# Beside a pole with d = 0.2, the nearest ordinates are on average 2.5 times as high as those further out.
_NEAREST = 8
_HIGHEST_SKIRT = 1.9


class Wave(NamedTuple):
    frequency: float
    amplitude: float


def without_waves(
    observations: Observations, fit: Callable[[Observations], SpectralFit], *, if_dominant: bool
) -> tuple[Observations, list[Wave]]:
    """Takes out one line after another, as long as `fit` leaves one."""
    left, spectral, waves = observations, fit(observations), list[Wave]()
    if spectral.line is None:
        return left, waves
    if if_dominant and max(spectral.line_share, left.periodogram(0).share_at(spectral.line)) < DOMINANT_SHARE:
        return left, waves
    while spectral.line is not None and len(waves) < min(MOST_WAVES, observations.count // 10):
        differences, spacing = min(spectral.periodogram.differences, 1), spectral.periodogram.spacing
        frequency = _refined(np.diff(left.values, differences), spectral.line, spacing)
        frequencies = (*(each.frequency for each in waves), frequency)
        if any(abs(frequency - each.frequency) < spacing for each in waves):
            break
        trial, more = _removed(observations, frequencies, differences)
        if _has_skirt(refitted := fit(trial), frequency):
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


def _has_skirt(spectral: SpectralFit, frequency: float) -> bool:
    bins = spectral.periodogram.unbinned(())
    heights = bins.power * bins.whitening(spectral.shape, spectral.vector)
    distances = np.abs(bins.frequencies - frequency) / spectral.periodogram.spacing
    near = min(_NEAREST, max(len(heights) / 16, 2))
    beside, beyond = heights[distances <= near], heights[(distances > 2 * near) & (distances <= 8 * near)]
    return bool(len(beyond)) and bool(beside.mean() > _HIGHEST_SKIRT * beyond.mean())
