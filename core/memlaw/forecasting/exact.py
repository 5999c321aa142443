"""The best forecast from a finite past, at any horizon, allowing for an unknown mean and for missing values."""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import linalg

from memlaw.errors import require_whole
from memlaw.forecasting.outcome import LONGEST_HORIZON, Forecast
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import integrated
from memlaw.prediction.precision import Precision
from memlaw.prediction.process import ErrorFilter
from memlaw.series.aligned import Aligned
from memlaw.series.likelihoods.gaussian import (
    LONGEST_QUICK_FILTER,
    MOST_CELLS,
    MOST_MISSING,
    Stretch,
    cholesky,
    too_smooth,
)
from memlaw.series.model import Model
from memlaw.series.observations import observed_span, refusal
from memlaw.series.seasons.known import effect_variances, known_future, profile_variances

# Older values would lower the error by less than a millionth.
LONGEST_HISTORY = 2**19
# With seasons that wander, each value takes longer. Older ones would gain about a ten-thousandth.
_LONGEST_SEASONAL_HISTORY = 2**15
_LARGEST_QUICK_VARIANCE = 1e4


def exact_forecast(model: Model, series: Aligned, horizon: int) -> Forecast:
    require_whole("horizon", horizon, 1, LONGEST_HORIZON)
    (model, values), horizon = model.read(series), int(horizon)
    future = known_future(model.seasons, model.effects, series, horizon)
    weights, members = zip(*model.members(), strict=True)
    centres, variances = np.swapaxes([_by_one_law(each, values, horizon) for each in members], 0, 1)
    centre, variance = blend_of(weights, centres, variances)
    errors = np.sqrt(variance + effect_variances(model.effects, series, horizon))
    return Forecast(future + centre, errors, model.transform, series.times(len(values), horizon), model.spread)


def blend_of(weights: Sequence[float], centres: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The first axis is the members'. A geometric mean keeps one unlikely walk from ruling the far errors."""
    if len(weights) == 1:
        return centres[0], variances[0]
    centre = np.tensordot(weights, centres, 1)
    return centre, np.exp(np.tensordot(weights, np.log(variances), 1)) + np.tensordot(
        weights, (centres - centre) ** 2, 1
    )


def _by_one_law(model: Model, values: Floats, horizon: int) -> tuple[Floats, Floats]:
    fixed: Floats = np.zeros(len(values) + horizon)
    if len(values) < model.length:
        # The fitted series knew the fixed part better than this one does.
        fixed = model.fitted_part(len(fixed))
        model = Model(model.law, model.differences, mean=None if model.differences else 0, seasons=model.seasons)
    span = observed_span(values, model.fewest_values)
    unseen = require_recent(len(values) - span.stop)
    longest = _LONGEST_SEASONAL_HISTORY if model.law.known_lags else LONGEST_HISTORY
    history = _recent(values[: span.stop] - fixed[: span.stop], unseen + horizon, model.fewest_values, longest)
    predictor = ExactPredictor(model, history, unseen + horizon)
    return fixed[len(values) :] + predictor.forecasts(history.values[None])[0, unseen:], predictor.variances[unseen:]


def require_recent(unseen: int) -> int:
    if unseen > LONGEST_HORIZON:
        raise refusal(f"Its last {unseen:,} values are missing.", f"Leave at most {LONGEST_HORIZON:,} out.")
    return unseen


def _recent(values: Floats, horizon: int, fewest: int, longest: int) -> Stretch:
    """The longest end of the series whose missing values can be solved for."""
    end, gaps = len(values), np.cumsum(np.isnan(values[: -longest - 1 : -1]))
    affordable = (gaps <= MOST_MISSING) & (gaps * (np.arange(len(gaps)) + horizon) <= MOST_CELLS)
    values = values[len(values) - np.count_nonzero(affordable) :]
    if np.count_nonzero(~np.isnan(values)) < fewest:
        raise refusal("Too few values follow its last long gap.", "End the series before that gap.")
    values = values[observed_span(values, fewest)]
    return Stretch(np.nan_to_num(values, nan=values[-1]), np.flatnonzero(np.isnan(values)), end - len(values))


def _second_moments(law: Law, length: int, horizon: int) -> tuple[Floats, ErrorFilter]:
    """The autocovariances and the error filter: in plain doubles where those keep ten digits, since that is quicker."""
    if (factors := getattr(law, "factors", None)) and length <= LONGEST_QUICK_FILTER:
        # Imported here because loading numba takes longer than most answers.
        from memlaw.series.likelihoods.quick_filter import quick_covariances, quick_error_filter

        covariances = quick_covariances(factors, length + horizon)
        if (
            covariances is not None
            and covariances[0] < _LARGEST_QUICK_VARIANCE
            and (found := quick_error_filter(factors, length))
        ):
            return covariances, found
    return law.process.autocovariances(length + horizon), law.process.error_filter(length)


class ExactPredictor:
    """For histories with the length and the gaps of this one. It is universal kriging."""

    def __init__(self, model: Model, history: Stretch, horizon: int) -> None:
        self._model, self._horizon = model, horizon
        differences = model.differences
        length = len(history.values) - differences
        self._covariances, error_filter = _second_moments(model.law, length, horizon)
        self._precision = Precision(error_filter)
        variances = self._variances_if_known(error_filter.taps)

        unknowns = history.unknowns(model.fixed, differences, horizon)
        past, future = unknowns[:, :-horizon], unknowns[:, -horizon:]
        self._solved = self._precision.solve(np.diff(past, differences))
        self._factor = cholesky(self._solved @ np.diff(past, differences).T)
        self._misses = self._whitened(future - self._if_known(past))
        self.variances: Floats = model.law.variance * (variances + np.sum(self._misses**2, axis=0))
        # No forecast beats the innovations.
        if not self.variances.min() > 0.99 * model.law.variance:
            raise too_smooth()

    def _whitened(self, rows: Floats) -> Floats:
        return linalg.solve_triangular(self._factor, rows, lower=True, check_finite=False)

    def _variances_if_known(self, taps: Floats) -> Floats:
        """The covariances of the future with the forward and the backward error generate the errors' covariance."""
        forward = scipy.signal.convolve(self._covariances, taps[::-1], "valid")[:-1]
        backward = scipy.signal.convolve(self._covariances, taps, "valid")[1:]
        forward, backward = integrated(np.array([forward, backward]), self._model.differences)
        variances = np.cumsum(forward**2 - np.append(0, backward[:-1] ** 2)) / self._precision.variance
        profiles = self._model.seasons
        return variances + (profile_variances(profiles, forward / self._precision.variance) if profiles else 0)

    def _if_known(self, rows: Floats) -> Floats:
        """The forecasts of each row, if it had no unknown parts."""
        if not len(rows):
            return np.empty((0, self._horizon))
        differences = self._model.differences
        solved = self._precision.solve(np.diff(rows, differences))
        predicted = scipy.signal.fftconvolve(self._covariances[None, 1:], solved, axes=1)
        predicted = predicted[:, self._precision.length - 1 :][:, : self._horizon]
        for order in reversed(range(differences)):
            predicted = np.diff(rows[:, -1 - order :], order) + np.cumsum(predicted, axis=1)
        return predicted

    def forecasts(self, histories: Floats) -> Floats:
        """One row for each history."""
        # An unknown constant drops out, and taking one off first keeps the digits.
        level = histories[:, -1:] if self._model.mean is None else self._model.mean
        rows = histories - level
        coefficients = self._whitened(self._solved @ np.diff(rows, self._model.differences).T)
        return level + self._if_known(rows) + coefficients.T @ self._misses
