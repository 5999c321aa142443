"""The best forecast from a finite past, at any horizon, allowing for an unknown mean and for missing values."""

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import linalg

from memlaw.errors import require_whole
from memlaw.forecasting.outcome import LONGEST_HORIZON, Forecast, integrated
from memlaw.numerics.arrays import Floats
from memlaw.prediction.precision import Precision
from memlaw.series.likelihoods.gaussian import MOST_CELLS, MOST_MISSING, Stretch, cholesky, too_smooth
from memlaw.series.model import Model
from memlaw.series.observations import observed_span, refusal

# Older values would lower the error by less than a millionth.
LONGEST_HISTORY = 2**19


def forecast(model: Model, series: ArrayLike, horizon: int) -> Forecast:
    """The best linear forecasts of a series under a model, with their errors.

    Parameters
    ----------
    model : Model
        From `estimate_memory`, or made from a law.
    series : array_like
        Oldest value first, with NaN for a missing one.
    horizon : int
        Forecast each step up to this one after the end of the series.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> import memlaw
    >>> model = memlaw.Model(memlaw.arfima(0, ar=[0.5]), mean=0)
    >>> memlaw.forecast(model, [1.0, -2.0, 8.0], 3).mean.round(6).tolist()
    [4.0, 2.0, 1.0]
    """
    require_whole("horizon", horizon, 1, LONGEST_HORIZON)
    values = model.values_of(series)
    fewest = model.fewest_values
    span = observed_span(values, fewest)
    unseen = require_recent(len(values) - span.stop)
    history = _recent(values[: span.stop], unseen + int(horizon), fewest)
    predictor = ExactPredictor(model, history, unseen + int(horizon))
    centres = predictor.forecasts(history.values[None])[0]
    return Forecast(centres[unseen:], np.sqrt(predictor.variances[unseen:]), model.transform)


def require_recent(unseen: int) -> int:
    if unseen > LONGEST_HORIZON:
        raise refusal(f"Its last {unseen:,} values are missing.", f"Leave at most {LONGEST_HORIZON:,} out.")
    return unseen


def _recent(values: Floats, horizon: int, fewest: int) -> Stretch:
    """The longest end of the series whose missing values can be solved for."""
    end, gaps = len(values), np.cumsum(np.isnan(values[: -LONGEST_HISTORY - 1 : -1]))
    affordable = (gaps <= MOST_MISSING) & (gaps * (np.arange(len(gaps)) + horizon) <= MOST_CELLS)
    values = values[len(values) - np.count_nonzero(affordable) :]
    if np.count_nonzero(~np.isnan(values)) < fewest:
        raise refusal("Too few values follow its last long gap.", "End the series before that gap.")
    values = values[observed_span(values, fewest)]
    return Stretch(np.nan_to_num(values, nan=values[-1]), np.flatnonzero(np.isnan(values)), end - len(values))


class ExactPredictor:
    """For histories with the length and the gaps of this one. It is universal kriging."""

    def __init__(self, model: Model, history: Stretch, horizon: int) -> None:
        self._model, self._horizon = model, horizon
        process, differences = model.law.process, model.differences
        length = len(history.values) - differences
        error_filter = process.error_filter(length)
        self._precision = Precision(error_filter)
        self._covariances = process.autocovariances(length + horizon)
        variances = self._variances_if_known(error_filter.taps)

        unknowns = history.unknowns(model.regressors, differences, horizon)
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
        return np.cumsum(forward**2 - np.append(0, backward[:-1] ** 2)) / self._precision.variance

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
