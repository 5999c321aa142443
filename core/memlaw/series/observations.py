"""A user's series, checked and put on a common scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.series.likelihoods.periodogram import Lines, Periodogram
from memlaw.series.regressors import Regressors
from memlaw.series.transforms import Transform, scale_of

SHORTEST_SERIES = 20
LONGEST_SERIES = 10_000_000

_LARGEST_VALUE = 1e100
_LEAST_VARIATION = 1e-13


def checked(series: ArrayLike, transform: Transform = None) -> Floats:
    """The series after its transform. NaN marks a missing value."""
    values = np.asarray(series, dtype=float)
    if values.ndim != 1:
        raise refusal(f"It has the shape {values.shape}.", "Give one column of numbers, oldest first.")
    if len(values) > LONGEST_SERIES:
        raise refusal(f"It has {len(values):,} values.", f"Give at most {LONGEST_SERIES:,}.")
    if np.fmax.reduce(values, initial=0) > _LARGEST_VALUE or np.fmin.reduce(values, initial=0) < -_LARGEST_VALUE:
        index = int(np.nanargmax(np.abs(values)))
        raise refusal(f"{values[index]:g} is too large.", "Mark it as missing, or change the units.", index)
    scale = scale_of(transform)
    if transform and len(bad := np.flatnonzero(values <= 0 if transform == "log" else values < 0)):
        cause = f"{values[bad[0]]:.15g} has no {'square root' if transform == 'sqrt' else 'logarithm'}."
        remedy = "Use the transform 'log1p' or 'sqrt', which take zeros."
        if np.nanmin(values) < 0:
            remedy = "Mark it as missing if it is an error, or leave out the transform."
        raise refusal(cause, remedy, int(bad[0]))
    return scale.forward(values)


def observed_span(values: Floats, fewest: int) -> slice:
    """From the first value that is not missing to the last."""
    absent = np.isnan(values)
    if (count := len(values) - np.count_nonzero(absent)) < fewest:
        raise refusal(f"It has only {count} values.", f"Give at least {fewest}.")
    return slice(int(absent.argmin()), len(values) - int(absent[::-1].argmin()) if absent[-1] else len(values))


@dataclass(frozen=True, eq=False)
class Observations:
    """(series − mean − trend·(t − middle))/scale over the observed span, interpolated at the places in `missing`.

    `lines` has the frequencies at which seasonal profiles were taken out, and how fully.
    """

    values: Floats
    missing: NDArray[np.intp]
    start: int
    mean: float
    trend: float | None
    scale: float
    lines: Lines | None = None

    @classmethod
    def of(cls, series: Floats, detrend: bool) -> "Observations":
        span = observed_span(series, SHORTEST_SERIES)
        values = series[span]
        missing = np.flatnonzero(np.isnan(values))
        present = np.delete(values, missing) if len(missing) else values
        mean, trend = float(present.mean()), None
        centred = present - mean
        if detrend:
            time = np.delete(np.arange(float(len(values))), missing)
            time -= time.mean()
            trend = float(time @ centred / (time @ time))
            centred -= trend * time
        scale = float(max(centred.max(), -centred.min()))
        require_variation(scale, abs(mean) + abs(trend or 0) * len(values), is_constant=not trend)
        if not 1e-45 <= scale <= 1e45:
            raise refusal(f"It varies by {scale:.3g}, beyond what doubles can square safely.", "Change its units.")
        centred /= scale
        if len(missing):
            centred = interpolated(np.insert(centred, missing - np.arange(len(missing)), np.nan))
        return cls(centred, missing, span.start, mean, trend, scale)

    @property
    def count(self) -> int:
        return len(self.values) - len(self.missing)

    @property
    def regressors(self) -> Regressors:
        """What has been taken out: the mean, and the line if one was asked for."""
        return Regressors(1 + (self.trend is not None))

    @property
    def is_nearly_complete(self) -> bool:
        """Whether the interpolated values bias a periodogram by less than its own error."""
        return len(self.missing) ** 2 <= len(self.values)

    @cached_property
    def _periodograms(self) -> dict[int, Periodogram]:
        return {}

    def periodogram(self, differences: int) -> Periodogram:
        if differences not in self._periodograms:
            self._periodograms[differences] = found = Periodogram.of(self.values, differences)
            require_variation(float(found.power.mean()) ** 0.5, 1.0, is_constant=False)
        return self._periodograms[differences]


def interpolated(values: Floats) -> Floats:
    seen = np.flatnonzero(~np.isnan(values))
    return values if len(seen) == len(values) else np.interp(np.arange(len(values)), seen, values[seen])


def require_variation(variation: float, size: float, *, is_constant: bool) -> None:
    if variation <= _LEAST_VARIATION * size:
        cause = "It is constant." if is_constant else "It follows a fixed rule, with no random variation."
        raise InputError("constant_series", "series", cause, "Give a series that varies at random.")


def refusal(cause: str, remedy: str, index: int | None = None) -> InputError:
    return InputError("invalid_series", "series" if index is None else f"series[{index}]", cause, remedy)
