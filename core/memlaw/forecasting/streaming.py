"""A forecaster with a few modes, which takes one observation at a time in constant memory."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.forecasting.exact import require_recent
from memlaw.forecasting.outcome import LONGEST_HORIZON, Forecast
from memlaw.forecasting.own_error import own_variances
from memlaw.forecasting.recurrence import Recurrence
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling
from memlaw.series.aligned import Aligned, one_series
from memlaw.series.model import Model, ModelLike, as_model
from memlaw.series.observations import LONGEST_SERIES, interpolated, observed_span
from memlaw.series.seasons.known import effect_variances, known_future
from memlaw.state.optimal.bounds import state_bounds
from memlaw.state.optimal.budget import state_budget

MOST_STREAMING_MODES = 1024
MOST_CODES = 16

# By default the modes add this share of what estimating one parameter costs.
_DEFAULT_SHARE = 0.1
# Seasons that wander take a period's worth of states for each gain, so they stop at this share of the variance.
_SEASONAL_SHARE = 0.003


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
    origin : int
        The position of its first value on the model's calendar and in its seasons.
    recent : dict
        The last values of each regressor, for effects with a delay.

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
    origin: int = 0
    recent: dict[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require_observations(self.model.law)
        require_whole("modes", len(self.recurrence.kernel), 0, MOST_STREAMING_MODES)
        require_whole("fitted", self.fitted, self.model.fewest_values, self.count)
        require_whole("unseen", self.unseen, 0, self.count - self.fitted)
        recurrence, differences = self.recurrence, self.model.differences
        sizes = len(recurrence.kernel), differences, self.model.fixed.count(differences)
        if (len(recurrence.states), len(recurrence.levels), len(self.coefficients)) != sizes:
            cause = "Its numbers do not match its kernel and its model."
            raise InputError("shape_mismatch", "states", cause, "Send the forecaster back unchanged.")

    @classmethod
    def start(
        cls,
        model: ModelLike,
        series: Any,
        modes: int | Modes | None = None,
        *,
        times: Any = None,
        regressors: Any = None,
    ) -> "Forecaster":
        """A forecaster that has read the whole series.

        Parameters
        ----------
        model : Model
            From `estimate_memory`, or made from a law that reads observations.
        series : array_like
            As for `estimate_memory`. Without times, it starts where the fitted series did.
        modes : int or Modes, optional
            The number of states, or their kernel. The default is enough states for a series of this length.
        times, regressors : optional
            Those of the series.

        Returns
        -------
        Forecaster
        """
        model = as_model(model)
        given = model.aligned(one_series(series, times, regressors))
        codes = tuple(code for code, _ in Counter(each.value for each in model.outliers).most_common(MOST_CODES))
        whole, values = replace(model, calendar=given.calendar).read(given)
        span = observed_span(values, model.fewest_values)
        model, seen, differences = whole.for_span(values, span), values[span], model.differences
        kernel = modes if isinstance(modes, Modes) else design(model.law, max(len(seen), whole.length), modes)
        # The fitted series knew the fixed part better than a shorter one does.
        coefficients = model.coefficients(whole.fitted_part(span.stop)[span] if len(values) < whole.length else seen)
        first = interpolated(seen)[:differences] - model.fixed_part(coefficients, 0, differences)
        levels = np.array([np.diff(first, order)[-1] for order in range(differences)])
        recurrence = replace(Recurrence.at_rest(kernel, differences), levels=levels)
        forecaster = cls(model, recurrence, coefficients, len(seen), len(seen), 0, codes, given.start + span.start)
        forecaster.count, forecaster.recent = differences, given.part(len(values), len(values)).earlier
        forecaster._take(values[span.start + differences :])
        return forecaster

    def update(self, series: Any, *, times: Any = None, regressors: Any = None) -> None:
        """Take one new value, or several.

        Parameters
        ----------
        series : float or array_like
            With NaN for a missing one. Without times, they follow the last value, oldest first.
        times, regressors : optional
            Those of the new values. A step that the times skip counts as missing.
        """
        one = one_series([series] if np.isscalar(series) else series, times, regressors)
        # Without a calendar, times can only set the order.
        given, end = Aligned.of(one, self.model.calendar), self.origin + self.count
        if one.times is None or not (self.model.calendar and len(given.values)):
            given = replace(given, start=end, calendar=self.model.calendar)
        if not 0 <= given.start - end <= LONGEST_SERIES:
            cause = "The first is not after the last value that the forecaster has taken, or is far beyond it."
            raise InputError("invalid_times", "times", cause, "Give only the values that it has not seen.")
        if self.error_codes:
            given = replace(given, values=np.where(np.isin(given.values, self.error_codes), np.nan, given.values))
        values = self.model.adjusted(given := replace(given, earlier=self.recent))
        if len(values):
            self.recent = given.part(len(values), len(values)).earlier
        self._take(np.append(np.full(given.start - end, np.nan), values) if given.start > end else values)
        if given.calendar is not self.model.calendar:
            self.model = replace(self.model, calendar=given.calendar)

    def _ahead(self, regressors: Any, horizon: int) -> Aligned:
        ahead = Aligned.ahead(regressors, self.model.calendar, self.origin + self.count, horizon)
        return replace(ahead, earlier=self.recent)

    def _take(self, values: Floats) -> None:
        _, self.recurrence = self.recurrence.read(
            values - self.model.fixed_part(self.coefficients, self.count, len(values))
        )
        seen = np.flatnonzero(~np.isnan(values))
        self.unseen = len(values) - 1 - int(seen[-1]) if len(seen) else self.unseen + len(values)
        self.count += len(values)

    def predict(self, horizon: int = 1, *, regressors: Any = None) -> Floats:
        """The point forecasts alone, in a time that does not grow with the series.

        Parameters
        ----------
        horizon : int
            The number of steps ahead.
        regressors : dict or data frame, optional
            Their values at those steps, if the model has any. Rows with times are picked by them.

        Returns
        -------
        ndarray
            One for each step, after the transform.
        """
        require_whole("horizon", horizon, 1, LONGEST_HORIZON)
        fixed = self.model.fixed_part(self.coefficients, self.count, int(horizon))
        if self.model.seasons or self.model.effects:
            fixed += known_future(
                self.model.seasons, self.model.effects, self._ahead(regressors, len(fixed)), len(fixed)
            )
        return fixed + self.recurrence.generate(np.zeros(len(fixed)))[0]

    def forecast(self, horizon: int = 1, *, regressors: Any = None) -> Forecast:
        """The forecasts, with the errors that this forecaster makes if the law is right.

        Parameters
        ----------
        horizon : int
            The number of steps ahead.
        regressors : dict or data frame, optional
            Their values at those steps, if the model has any. Rows with times are picked by them.

        Returns
        -------
        Forecast
        """
        centres, unseen = self.predict(horizon, regressors=regressors), require_recent(self.unseen)
        with np.errstate(over="ignore", invalid="ignore"):
            kernel = self.recurrence.kernel
            variances = own_variances(self.model, kernel, self.count - unseen, self.fitted, unseen + len(centres))
        if not (np.isfinite(centres).all() and np.isfinite(variances).all()):
            cause = "Fed with its own forecasts, this kernel grows without bound."
            raise InputError("unstable_candidate", "modes", cause, "Use another number of modes, or a shorter horizon.")
        model, ahead = self.model, self._ahead(regressors, len(centres))
        errors = np.sqrt(variances[unseen:] + effect_variances(model.effects, ahead, len(centres)))
        return Forecast(centres, errors, model.transform, ahead.times(0, len(centres)), model.spread)


def design(law: Law, length: int, modes: int | None) -> Modes:
    """The best kernel of this size, with weights that do not cancel if that costs little."""
    _require_observations(law)
    if modes is None:
        return state_budget(law, law.variance * (_SEASONAL_SHARE if law.known_lags else _DEFAULT_SHARE / length)).kernel
    best = state_bounds(law, modes)
    if best.kernel.gain < 1e3:
        return best.kernel
    return state_budget(law, max(2 * ceiling(best.upper), 1e-12 * law.variance)).kernel


def _require_observations(law: Law) -> None:
    if law.reads_innovations:
        cause = "A streaming forecaster reads the series itself, and this kernel reads its innovations."
        raise InputError("not_applicable", "law", cause, "Leave out the streaming, or use input 'observations'.")
