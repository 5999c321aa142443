"""The memory of a series: which model it follows, and its d with the uncertainty."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.series.holdout import Holdout, Rival
from memlaw.series.likelihoods.whittle import local_whittle
from memlaw.series.model import Model
from memlaw.series.observations import Observations, checked
from memlaw.series.options import Method, Options
from memlaw.series.outliers import Outlier, find_outliers
from memlaw.series.results import Estimate
from memlaw.series.selection.choice import Candidate, Choice, choose, fractional_choice, plain_choice
from memlaw.series.selection.cycles import Cycles
from memlaw.series.selection.orders import Orders
from memlaw.series.selection.waves import Wave, without_waves
from memlaw.series.summary import summarised
from memlaw.series.transforms import Transform

# The lags that screen a law against its rivals. More would gain under a thousandth of the error.
_SCREENING_LAGS = 256


def estimate_memory(
    series: ArrayLike,
    *,
    method: Method = "exact",
    orders: Orders = None,
    cycles: Cycles = None,
    bandwidth: int | None = None,
    transform: Transform = None,
    detrend: bool | None = None,
    keep_outliers: bool = False,
) -> Estimate:
    """Choose a model for a series, fit it, and say whether the memory is long.

    Short memory, long memory, a unit root, added noise, a trend or drift, and level shifts compete by BIC. If a plain
    autoregression or the last value then clearly beats the winner on held-out values, it takes its place.

    Parameters
    ----------
    series : array_like
        Oldest value first, with NaN for a missing one.
    method : {"exact", "whittle", "local_whittle"}
        The likelihood that gives the final numbers. The local method chooses no model, and estimates d alone.
    orders : (int, int) or "auto", optional
        Fit ARFIMA with exactly this AR and MA order, and choose no other model. ``(0, 0)`` is fractional noise.
    cycles : int or "auto", optional
        The number of cyclic poles, or "auto" for all that BIC wants. By default only a dominant one is fitted.
    bandwidth : int, optional
        The number of frequencies that the local method uses. The default is the length to the power 0.65.
    transform : {"log", "log1p", "sqrt"}, optional
        Model the series on this scale. The last two take zeros.
    detrend : bool, optional
        Whether the model has a straight line, which is a drift for a walk. By default that is chosen too.
    keep_outliers : bool
        Take gross errors, such as −9999, for honest values. By default they are named and count as missing.

    Returns
    -------
    Estimate

    Raises
    ------
    InputError
        If the series is too short, has no random variation, or needs more than two differences.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.arfima(0, ar=[0.5]), 2000, seed=1).values[0]
    >>> estimate = memlaw.estimate_memory(series)
    >>> estimate.memory, estimate.d, round(estimate.law.ar[0], 1)
    ('short', 0.0, 0.5)
    """
    options = Options.of(method, orders, cycles, bandwidth, detrend)
    values, outliers = screened(series, transform, keep_outliers)
    choice, estimate = _estimated(values, options, transform, outliers)
    holdout = Holdout.of(values) if options.chooses and not cycles else None
    if not (holdout and (rival := _better_rival(holdout, estimate.model, options))):
        return estimate
    observations = Observations.of(values, bool(detrend))
    candidates = [plain_choice(observations, holdout.rivals[rival]), *choice.near_best]
    choice = replace(choice, candidates=candidates, tracking=None, rival=rival)
    return summarised(values, observations, [], choice, options, transform, outliers)


def screened(series: ArrayLike, transform: Transform, keep_outliers: bool) -> tuple[Floats, tuple[Outlier, ...]]:
    """The series after its transform with NaN for each outlier, and those."""
    given = np.asarray(series, dtype=float)
    values = checked(given, transform)
    if keep_outliers or not len(places := find_outliers(values)):
        return values, ()
    values = values.copy()
    values[places] = np.nan
    return values, tuple(map(Outlier, places.tolist(), given[places].tolist()))


def _better_rival(holdout: Holdout, model: Model, options: Options) -> Rival | None:
    """One that clearly beats what the same choice makes of the earlier values.

    The model of the whole series has seen the held-out values. If it needs that to beat the rivals, as after a late
    break, it is right to keep it. That also spares most series the second choice.
    """
    values, split = holdout.values, holdout.split
    if not holdout.check(model, len(values), _SCREENING_LAGS).ahead_by(0):
        return None
    try:
        earlier = _estimated(values[:split], options, model.transform, ())[1]
    except InputError:
        return None
    return holdout.check(earlier.model, split).winner


def _estimated(
    values: Floats, options: Options, transform: Transform, outliers: tuple[Outlier, ...]
) -> tuple[Choice, Estimate]:
    observations, waves = Observations.of(values, bool(options.detrend)), list[Wave]()
    options.require_enough(observations)
    if options.method == "local_whittle":
        bandwidth = int(options.bandwidth or max(observations.count**0.65, 7))
        options, fit = replace(options, bandwidth=bandwidth), local_whittle(observations, bandwidth)
        choice = Choice([Candidate(fit, observations.regressors)])
    else:
        if options.cycles in (None, "auto"):
            observations, waves = without_waves(observations)
        is_plain = options.orders == (0, 0) and options.method == "whittle"
        plain = fractional_choice(observations, options.cycles) if is_plain else None
        choice = plain or choose(observations, options.orders, options.cycles, options.detrend)
    return choice, summarised(values, observations, waves, choice, options, transform, outliers)
