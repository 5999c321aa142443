"""A forecaster with a few modes, which takes one observation at a time in constant memory."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_whole
from memlaw.forecasting.exact import require_recent
from memlaw.forecasting.outcome import LONGEST_HORIZON, Forecast
from memlaw.forecasting.own_error import own_variances
from memlaw.forecasting.recurrence import Recurrence
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling
from memlaw.series.model import Model
from memlaw.series.observations import checked, interpolated, observed_span
from memlaw.state.optimal.bounds import state_bounds
from memlaw.state.optimal.budget import state_budget

MOST_STREAMING_MODES = 256
MOST_CODES = 16

# By default the modes add this share of what estimating one parameter costs.
_DEFAULT_SHARE = 0.1


@dataclass(eq=False)
class Forecaster:
    """A few recurrent states that take a series value by value, and forecast it. Make one with `start`.

    Attributes
    ----------
    model : Model
        Its positions count from the first observed value.
    recurrence : Recurrence
        The kernel and its states. It reads the transformed series less the fixed part.
    coefficients : ndarray
        Those of the fixed part, whose time is 0 at the first value.
    count, fitted, unseen : int
        Of the `count` values taken, the first `fitted` gave the coefficients and the last `unseen` were missing.
    error_codes : tuple of float
        Values such as −9999 that were outliers in the series. They count as missing when they come again.

    Examples
    --------
    >>> import memlaw
    >>> model = memlaw.Model(memlaw.arfima(0, ar=[0.5]), mean=0)
    >>> forecaster = memlaw.Forecaster.start(model, [1.0, -2.0, 8.0])
    >>> forecaster.update(6.0)
    >>> forecaster.predict(2).round(6).tolist()
    [3.0, 1.5]
    """

    model: Model
    recurrence: Recurrence
    coefficients: Floats
    count: int
    fitted: int
    unseen: int = 0
    error_codes: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        _require_observations(self.model.law)
        require_whole("modes", len(self.recurrence.kernel), 0, MOST_STREAMING_MODES)
        require_whole("fitted", self.fitted, self.model.fewest_values, self.count)
        require_whole("unseen", self.unseen, 0, self.count - self.fitted)
        recurrence, differences = self.recurrence, self.model.differences
        sizes = len(recurrence.kernel), differences, self.model.regressors.count(differences)
        if (len(recurrence.states), len(recurrence.levels), len(self.coefficients)) != sizes:
            cause = "Its numbers do not match its kernel and its model."
            raise InputError("shape_mismatch", "states", cause, "Send the forecaster back unchanged.")

    @classmethod
    def start(cls, model: Model, series: ArrayLike, modes: int | Modes | None = None) -> "Forecaster":
        """A forecaster that has read the whole series.

        Parameters
        ----------
        model : Model
            From `estimate_memory`, or made from a law that reads observations.
        series : array_like
            Oldest value first, with NaN for a missing one.
        modes : int or Modes, optional
            The number of states, or their kernel. The default is enough states for a series of this length.

        Returns
        -------
        Forecaster
        """
        values = model.values_of(series)
        span = observed_span(values, model.fewest_values)
        codes = tuple(code for code, _ in Counter(each.value for each in model.outliers).most_common(MOST_CODES))
        model, seen, differences = model.for_span(values, span), values[span], model.differences
        kernel = modes if isinstance(modes, Modes) else design(model.law, len(seen), modes)
        coefficients = model.coefficients(seen)
        first = interpolated(seen)[:differences] - model.fixed_part(coefficients, 0, differences)
        levels = np.array([np.diff(first, order)[-1] for order in range(differences)])
        recurrence = replace(Recurrence.at_rest(kernel, differences), levels=levels)
        forecaster = cls(model, recurrence, coefficients, len(seen), len(seen), error_codes=codes)
        forecaster.count = differences
        forecaster._take(values[span.start + differences :])
        return forecaster

    def update(self, series: ArrayLike) -> None:
        """Take one new value, or several.

        Parameters
        ----------
        series : float or array_like
            Oldest value first, with NaN for a missing one.
        """
        values = np.atleast_1d(np.asarray(series, dtype=float))
        values = np.where(np.isin(values, self.error_codes), np.nan, values) if self.error_codes else values
        self._take(checked(values, self.model.transform))

    def _take(self, values: Floats) -> None:
        _, self.recurrence = self.recurrence.read(
            values - self.model.fixed_part(self.coefficients, self.count, len(values))
        )
        seen = np.flatnonzero(~np.isnan(values))
        self.unseen = len(values) - 1 - int(seen[-1]) if len(seen) else self.unseen + len(values)
        self.count += len(values)

    def predict(self, horizon: int = 1) -> Floats:
        """The point forecasts alone, in a time that does not grow with the series.

        Parameters
        ----------
        horizon : int
            The number of steps ahead.

        Returns
        -------
        ndarray
            One for each step, after the transform.
        """
        require_whole("horizon", horizon, 1, LONGEST_HORIZON)
        fixed = self.model.fixed_part(self.coefficients, self.count, int(horizon))
        return fixed + self.recurrence.generate(np.zeros(len(fixed)))[0]

    def forecast(self, horizon: int = 1) -> Forecast:
        """The forecasts, with the errors that this forecaster makes if the law is right.

        Parameters
        ----------
        horizon : int
            The number of steps ahead.

        Returns
        -------
        Forecast
        """
        centres, unseen = self.predict(horizon), require_recent(self.unseen)
        with np.errstate(over="ignore", invalid="ignore"):
            kernel = self.recurrence.kernel
            variances = own_variances(self.model, kernel, self.count - unseen, self.fitted, unseen + len(centres))
        if not (np.isfinite(centres).all() and np.isfinite(variances).all()):
            cause = "Fed with its own forecasts, this kernel grows without bound."
            raise InputError("unstable_candidate", "modes", cause, "Use another number of modes, or a shorter horizon.")
        return Forecast(centres, np.sqrt(variances[unseen:]), self.model.transform)


def design(law: Law, length: int, modes: int | None) -> Modes:
    """The best kernel of this size, with weights that do not cancel if that costs little."""
    _require_observations(law)
    if modes is None:
        return state_budget(law, _DEFAULT_SHARE * law.variance / length).kernel
    best = state_bounds(law, modes)
    if best.kernel.gain < 1e3:
        return best.kernel
    return state_budget(law, max(2 * ceiling(best.upper), 1e-12 * law.variance)).kernel


def _require_observations(law: Law) -> None:
    if law.reads_innovations:
        cause = "A streaming forecaster reads the series itself, and this kernel reads its innovations."
        raise InputError("not_applicable", "law", cause, "Leave out the streaming, or use input 'observations'.")
