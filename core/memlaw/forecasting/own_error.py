"""The mean squared error of a streaming forecaster at each horizon, under its law.

Its states and the coefficients of its fixed part are linear in the past differences, and its forecasts are linear in
those. So the autocovariances give the error exactly, whatever the kernel.
"""

import numpy as np
import scipy
from scipy import fft

from memlaw.forecasting.recurrence import Recurrence
from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import integrated
from memlaw.series.model import Model
from memlaw.series.seasons.known import profile_variances

# A longer history counts as this long, or as so many horizons if that is more. That overstates the error slightly.
_LONGEST_HISTORY = 2**15
_HORIZONS = 4


def own_variances(model: Model, kernel: Modes, count: int, fitted: int, horizon: int) -> Floats:
    """After `count` values, of which the first `fitted` gave the fixed part."""
    differences = model.differences
    length = min(count - differences, max(_LONGEST_HISTORY, _HORIZONS * horizon))
    times = np.arange(float(differences + length + horizon))
    regressors = np.diff(model.fixed.since(count - differences - length).rows(times, differences), differences)
    used = max((fitted - differences) * length // (count - differences), len(regressors))
    estimators = np.pad(np.linalg.pinv(regressors[:, :used]).T, ((0, 0), (0, length - used)))

    responses = Recurrence.at_rest(kernel, 0).generate(np.eye(1, horizon)[0])[0]
    loadings, gains = _state_maps(kernel, length, responses)
    fixed_gains = regressors[:, length:] - regressors[:, :length] @ loadings.T @ gains
    loadings, gains = np.vstack([loadings, estimators]), integrated(np.vstack([gains, fixed_gains]), differences)

    covariances = model.law.process.autocovariances(length + horizon)
    size = fft.next_fast_len(2 * length + horizon, real=True)
    circle = np.concatenate([covariances, np.zeros(size - 2 * length - horizon), covariances[length - 1 : 0 : -1]])
    response = fft.rfft(circle)
    among, with_future = np.empty((len(loadings), len(loadings))), np.zeros(horizon)
    for index, row in enumerate(loadings):
        products = fft.irfft(response * fft.rfft(row, size), size)
        among[index] = loadings @ products[:length]
        with_future += gains[index] * integrated(products[length : length + horizon], differences)

    shares = integrated(np.eye(1, horizon)[0], differences)
    own = np.cumsum(shares * (2 * integrated(covariances[:horizon], differences) - shares * covariances[0]))
    if model.seasons:
        own += profile_variances(model.seasons, integrated(responses, differences))
    return model.law.variance * (own - 2 * with_future + np.sum(gains * (among @ gains), axis=0))


def _state_maps(kernel: Modes, length: int, responses: Floats) -> tuple[Floats, Floats]:
    """For each real state: its weight on each past value, oldest first, and each forecast's weight on it."""
    loadings, gains = [np.empty((0, length))], [np.empty((0, len(responses)))]
    for weight, decay, is_pair in zip(kernel.weights, kernel.decays, kernel.paired, strict=True):
        powers = np.vander([decay], length)
        gain = scipy.signal.lfilter([weight], [1, -decay], responses[None])
        loadings += [powers.real, powers.imag][: 1 + is_pair]
        gains += [gain.real, -gain.imag][: 1 + is_pair]
    return np.vstack(loadings), np.vstack(gains)
