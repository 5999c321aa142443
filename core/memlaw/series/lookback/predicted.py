"""The error that a fitted model predicts for a linear forecaster that is learned from the series as it is."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from memlaw.errors import InputError
from memlaw.laws.ahead import ahead
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import variance_steps
from memlaw.numerics.sums import sinusoids
from memlaw.series.model import Model
from memlaw.series.target import Target

# The variance of the values over that of their innovations, beyond which a difference of the two has too few digits.
_WIDEST_RANGE = 1e11
# New data are the values that follow, for this share of the length, as the last quarter follows the rest.
_SHARE_AHEAD = 1 / 3
# In simulations with d from 0.65 to 2, those values have about the leverage 9·d^2.6 on the level and the intercept.
_WALK_LEVERAGE, _WALK_POWER = 9.0, 2.6


def learned_errors(model: Model, count: int, longest: int, target: Target) -> Floats:
    """For the windows 0 to `longest`, with weights and an intercept learned from `count` values.

    The factor is that of least squares on independent Gaussian rows. Overlapping errors leave it nearly as it is:
    the lags span all frequencies evenly, so they meet the mean of the errors' spectrum, which is their variance.
    """
    windows, total = np.arange(longest + 1), np.zeros(longest + 1)
    for weight, member in model.members():
        best = best_forecasts(member, longest, target)
        slow = (
            _walk_error(member, count, target) if member.differences else _level_errors(best, member.trend or 0, count)
        )
        total += weight * (best.errors + slow)
    rows = count - target.lead + 1 - windows
    return total * (rows - 2) / (rows - windows - 2)


class BestForecasts(NamedTuple):
    """For each window. The error is infinite for one that is too short to take the differences.

    A level that is off by 1 adds `exposures` to the `errors`, and the window tells the level with `precisions`.
    """

    errors: Floats
    exposures: Floats
    precisions: Floats


def best_forecasts(model: Model, longest: int, target: Target) -> BestForecasts:
    # Imported here because loading numba takes longer than most answers.
    from memlaw.series.lookback.lattice import by_window

    law, differences, lead, predict = model.law, model.differences, target.lead, target.predict
    covariances = law.variance * law.process.autocovariances(longest + lead)
    covariances = covariances + _fixed_covariances(model, len(covariances))
    if not covariances[0] < _WIDEST_RANGE * law.variance:
        cause = "Its random part is too small beside its seasons and breaks for doubles to compare the windows."
        raise InputError("unresolved", "series", cause, "Subtract them first.")
    sums, first = differences + (predict == "mean"), 0 if predict == "path" else lead - 1
    found = by_window(covariances, longest - differences, lead, sums, first)
    found[:2] /= lead**2 if predict == "mean" else 1
    variances = np.cumsum(variance_steps(target.summed(differences), covariances))
    found[0] = variances[first:].mean() - found[0]
    return BestForecasts(*np.pad(found, ((0, 0), (differences, 0)), constant_values=math.inf))


def _level_errors(best: BestForecasts, trend: float, count: int) -> Floats:
    """What it changes that the intercept knows the training values' level, and no other.

    Under long memory the next values share much of that level, which spares a short window part of its gap. Under a
    trend they lie beyond it. Each adds a constant to the covariances, one in training and another afterwards.
    """
    longest, ahead = len(best.precisions) - 1, _SHARE_AHEAD * count
    # The variance of the mean of n values falls like n^−power.
    power = max(math.log(best.precisions[-1] / best.precisions[longest // 2], longest / (longest // 2)), 1e-3)
    variance = (longest / count) ** power / best.precisions[-1]
    shared = variance * ((1 + _SHARE_AHEAD) ** (2 - power) - 1 - _SHARE_AHEAD ** (2 - power)) / (2 * _SHARE_AHEAD)
    during = (trend * count) ** 2 / 12 - variance
    after = trend**2 * ((count + ahead) ** 2 / 4 + ahead**2 / 12) + variance - 2 * shared
    return best.exposures * (during**2 * best.precisions + after) / (1 + during * best.precisions) ** 2


def _walk_error(model: Model, count: int, target: Target) -> float:
    """What it costs to learn the drift of a series that walks, and that it does not return.

    Both are slow, so they meet the errors' spectrum at frequency 0, and later values stray from the training ones.
    """
    shocks = ahead(model.law, target.lead, target.predict, differences=model.differences).shocks
    spectrum = model.law.variance * shocks.counted(np.cumsum(shocks.responses) ** 2)
    d = model.differences + model.law.singularities.get(0.0, 0.0)
    return float(_WALK_LEVERAGE * d**_WALK_POWER * spectrum / count)


def _fixed_covariances(model: Model, lags: int) -> Floats:
    """What the model knows by the calendar, a forecaster must read from its window, as if it were random.

    A harmonic is then a line in the spectrum, and breaks are a level that jumps as often.
    """
    total = np.zeros(lags + model.differences)
    for each in model.seasons:
        powers = (np.square(each.cosines) + np.square(each.sines)) / np.where(each.frequencies == np.pi, 1, 2)
        total += sinusoids(powers, each.frequencies, len(total))
    if model.shifts and (spread := replace(model, level=0, trend=0).fitted_part(model.length).var()):
        total += spread * np.exp(-np.arange(len(total)) * np.square(model.shifts).sum() / (2 * model.length * spread))
    for _ in range(model.differences):
        total = -np.diff(np.append(total[1], total), 2)
    return total
