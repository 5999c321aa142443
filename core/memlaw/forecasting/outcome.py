"""Gaussian forecasts, brought back to the scale of the series."""

from dataclasses import field
from typing import Any

import numpy as np
from scipy import special

from memlaw.errors import require_between
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.transforms import Transform, scale_of
from memlaw.tables.calendar import Time
from memlaw_frames import COLUMNS, forecast_frame

LONGEST_HORIZON = 100_000


class Forecast(Result, eq=False):
    """Forecasts for the next steps. Entry h − 1 of each array is for h steps ahead.

    Attributes
    ----------
    centres, errors : ndarray
        The point forecasts and their root mean squared errors, after the transform.
    transform : {"log", "log1p", "sqrt"} or None
        That of the model.
    times : list or None
        The date or number of each step, if the series or the model had times.
    spread : float or None
        That of the model, beyond which an error raises the mean no further.
    mean, median : ndarray
        The forecasts on the scale of the series. They differ only after a transform.

    Examples
    --------
    >>> import memlaw
    >>> model = memlaw.Model(memlaw.arfima(0, ar=[0.5]), mean=0)
    >>> memlaw.forecast(model, [1.0, -2.0, 8.0], 2).errors.round(3).tolist()
    [1.0, 1.118]
    """

    centres: Floats
    errors: Floats
    transform: Transform
    times: list[Time] | None = None
    spread: float | None = field(default=None, repr=False)

    def _original(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return scale_of(self.transform).inverse(values)

    @property
    def median(self) -> Floats:
        return self._original(self.centres)

    @property
    def mean(self) -> Floats:
        with np.errstate(over="ignore"):
            return scale_of(self.transform).mean(self.centres, np.minimum(self.errors, self.spread or np.inf))

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The Gaussian prediction interval at each step, on the scale of the series.

        Parameters
        ----------
        level : float
            The probability that it holds the value.

        Returns
        -------
        low, high : ndarray
        """
        require_between("level", level, 0.01, 0.999999)
        spread = special.ndtri((1 + level) / 2) * self.errors
        return self._original(self.centres - spread), self._original(self.centres + spread)

    def columns(self, level: float) -> dict[str, Any]:
        steps = np.arange(1, len(self.centres) + 1)
        found = (steps, self.mean, self.median, *self.interval(level), self.errors)
        return {"time": self.times} | {name: each.tolist() for name, each in zip(COLUMNS, found, strict=True)}

    def to_frame(self, level: float = 0.95) -> Any:
        """A pandas frame with a row for each step: its time, mean, median, interval and standard error.

        Parameters
        ----------
        level : float
            The probability of the interval.
        """
        return forecast_frame({None: self.columns(level)}, None, is_panel=False)
