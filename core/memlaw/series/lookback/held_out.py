"""Linear forecasters that are fitted to the earlier values of a series, and their errors on the last ones."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import lagged_products
from memlaw.series.holdout import Holdout

_SMALLEST_PIVOT = 1e-11  # below this share of the variance, the normal equations have lost the errors
_BLOCK = 1024


class LinearFits:
    """Least squares with an intercept, on every row that the earlier values have for the window.

    The rows are shifts of each other, so the normal equations follow from one autocorrelation and the series' two ends.
    """

    def __init__(self, holdout: Holdout) -> None:
        self._holdout, self._target = holdout, holdout.target
        self.fitted = split = holdout.split - holdout.first
        self._values = values = holdout.filled - holdout.filled[:split].mean()
        self._products, self._sums = lagged_products(values[:split]), np.append(0, np.cumsum(values[:split]))
        self._targets = self._target.of(sliding_window_view(values[split:], self._target.lead))

    def losses(self, window: int) -> Floats | None:
        """The mean squared error of each held-out forecast, or None if doubles cannot give the weights."""
        if not (found := self._solved(window)):
            return None
        weights, intercepts = found
        pasts = sliding_window_view(self._values[self.fitted - window : -self._target.lead], window)
        forecasts = np.vstack([pasts[at : at + _BLOCK].copy() @ weights for at in range(0, len(pasts), _BLOCK)])
        return self._holdout.losses(forecasts + intercepts - self._targets)

    def _solved(self, window: int) -> tuple[Floats, Floats] | None:
        """The weights, oldest first and with a column for each target, and the intercepts."""
        span = window + self._target.lead
        count = self.fitted - span + 1
        head, tail = self._values[: span - 1], self._values[count : self.fitted]
        means = (self._sums[count:] - self._sums[:span]) / count
        row = self._products[:span] - np.append(lagged_products(tail), 0)
        gram, cross = np.zeros((window, window)), np.empty((window, self._targets.shape[1]))
        for at in range(window):
            centred = row - count * means[at] * means[at:]
            gram[at, at:], cross[at] = centred[: window - at], self._target.of(centred[window - at :])
            row = row[:-1] - head[at] * head[at:] + tail[at] * tail[at:]
        least = _SMALLEST_PIVOT * gram[0, 0]
        factor, failure = scipy.linalg.lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
        if failure or np.diag(factor).min() ** 2 < least:
            return None
        weights = scipy.linalg.cho_solve((factor, True), cross, check_finite=False)
        return weights, self._target.of(means[window:]) - means[:window] @ weights
