"""A user's series, checked and put on a common scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats

SHORTEST_SERIES = 20
LONGEST_SERIES = 1_000_000

# Each missing value adds a regressor as long as the series.
MOST_MISSING_CELLS = 4_000_000
MOST_MISSING = 1_000

_LEAST_VARIATION = 1e-13


@dataclass(frozen=True, eq=False)
class Observations:
    """(series − mean − trend·(t − middle))/scale, with 0 at the positions in `missing`."""

    values: Floats
    missing: NDArray[np.intp]
    mean: float
    trend: float
    scale: float

    @classmethod
    def of(cls, series: ArrayLike, transform: Literal["log"] | None, detrend: bool) -> "Observations":
        """NaN marks a missing value."""
        values = _checked(np.asarray(series, dtype=float))
        if transform == "log":
            if len(bad := np.flatnonzero(values <= 0)):
                cause = f"{values[bad[0]]:g} has no logarithm."
                raise _refusal(cause, "Give positive values, or leave out the transform.", f"series[{bad[0]}]")
            values = np.log(values)
        elif transform is not None:
            raise InputError("out_of_range", "transform", f"{transform!r} is unknown.", "Give 'log', or none.")
        seen = np.flatnonzero(~np.isnan(values))
        values = values[seen[0] : seen[-1] + 1]
        present = ~np.isnan(values)
        _check_missing(len(values), len(values) - len(seen))

        mean = float(values[present].mean())
        centred = np.where(present, values - mean, 0.0)
        trend = 0.0
        if detrend:
            time = np.where(present, np.arange(len(values)) - (seen - seen[0]).mean(), 0.0)
            trend = float(time @ centred / (time @ time))
            centred -= trend * time
        scale = float(np.abs(centred).max())
        if scale <= _LEAST_VARIATION * np.abs(values[present]).max():
            cause = "It is a straight line." if trend else "It is constant."
            raise InputError("constant_series", "series", cause, "Give a series that varies at random.")
        if not 1e-45 <= scale <= 1e45:
            raise _refusal(f"It varies by {scale:.3g}, beyond what doubles can square safely.", "Change its units.")
        return cls(centred / scale, np.flatnonzero(~present), mean, trend, scale)

    @property
    def count(self) -> int:
        return len(self.values) - len(self.missing)

    def columns(self) -> Floats:
        """The values as the last row, under an indicator row for each missing one."""
        rows = np.zeros((len(self.missing) + 1, len(self.values)))
        rows[np.arange(len(self.missing)), self.missing] = 1
        rows[-1] = self.values
        return rows


def _checked(values: Floats) -> Floats:
    if values.ndim != 1:
        raise _refusal(f"It has the shape {values.shape}.", "Give one column of numbers, oldest first.")
    if len(values) > LONGEST_SERIES:
        raise _refusal(f"It has {len(values):,} values.", f"Give at most {LONGEST_SERIES:,}.")
    if len(bad := np.flatnonzero(np.abs(values) > 1e300)):
        raise _refusal(f"{values[bad[0]]:g} is too large.", "Mark it as missing.", f"series[{bad[0]}]")
    if (count := np.count_nonzero(~np.isnan(values))) < SHORTEST_SERIES:
        raise _refusal(f"It has only {count} values.", f"Give at least {SHORTEST_SERIES}.")
    return values


def _check_missing(length: int, missing: int) -> None:
    if missing > (most := min(MOST_MISSING, MOST_MISSING_CELLS // length)):
        cause = f"{missing:,} values are missing, and a series of this length may lack {most:,}."
        raise _refusal(cause, "Give a stretch with fewer gaps.")


def _refusal(cause: str, remedy: str, field: str = "series") -> InputError:
    return InputError("invalid_series", field, cause, remedy)
