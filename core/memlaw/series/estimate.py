"""The memory of a series: which model it follows, and its d with the uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.laws.fractional import Fractional
from memlaw.numerics.arrays import Floats
from memlaw.series.aligned import Aligned, Table, for_each, read
from memlaw.series.diagnostics import of_the_input
from memlaw.series.holdout import Holdout
from memlaw.series.likelihoods.whittle import local_whittle
from memlaw.series.model import Model
from memlaw.series.observations import SHORTEST_SERIES, Observations, checked
from memlaw.series.options import Fitting, Method, Options
from memlaw.series.outliers import Outlier, find_outliers
from memlaw.series.results import Estimate
from memlaw.series.seasons.adjustment import Adjustment, adjusted
from memlaw.series.seasons.blend import blended
from memlaw.series.seasons.effects import best_effects
from memlaw.series.selection.choice import Candidate, Choice, choose, fractional_choice, plain_choice
from memlaw.series.selection.cycles import Cycles
from memlaw.series.selection.orders import Orders
from memlaw.series.summary import summarised
from memlaw.series.transforms import Transform
from memlaw_frames import Panel, TimeSeries

# The lags that screen a law against its rivals. More would gain under a thousandth of the error.
_SCREENING_LAGS = 256


@overload
def estimate_memory(series: Table, **keywords: Any) -> Any: ...
@overload
def estimate_memory(
    series: ArrayLike | TimeSeries, *, times: Any = None, regressors: Any = None, **fitting: Unpack[Fitting]
) -> Estimate: ...
def estimate_memory(  # type: ignore[misc]
    series: Any,
    *,
    times: Any = None,
    periods: Sequence[float] | None = None,
    regressors: Any = None,
    method: Method = "exact",
    orders: Orders = None,
    cycles: Cycles = None,
    bandwidth: int | None = None,
    transform: Transform = None,
    detrend: bool | None = None,
    keep_outliers: bool = False,
) -> Estimate | Panel[Estimate]:
    """Choose a model for a series, fit it, and say whether the memory is long.

    Seasons and regressors are taken out first. Then short memory, long memory, a unit root, added noise, a trend or
    drift, and level shifts compete by BIC. If a plain autoregression or the last value clearly beats the winner on
    held-out values, it takes its place.

    Parameters
    ----------
    series : array_like, data frame or dict
        The values, with NaN for a missing one. Without times, the oldest is first. A long or a wide table, or a dict
        of series, is a panel.
    times : sequence, optional
        A date or a number for each value, in any order. The default is the index or the time column of a frame.
    periods : sequence of float, optional
        The seasons in steps, such as ``[24, 168]`` or ``[365.25]``. By default they are found, and ``[]`` fits none.
    regressors : dict, data frame or list of str, optional
        Named columns that explain the series, or the names of such columns in its own frame.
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
        Or for a panel, a `Panel` of them.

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
    fitting = Fitting(
        method=method,
        orders=orders,
        cycles=cycles,
        bandwidth=bandwidth,
        transform=transform,
        detrend=detrend,
        keep_outliers=keep_outliers,
        periods=periods,
    )
    # Bad options are no fault of any one series.
    options_of(fitting)
    return for_each(read(series, times, regressors), lambda _, one: estimate_of(Aligned.of(one), fitting))


def options_of(fitting: Fitting) -> Options:
    for name in fitting.keys() - Fitting.__optional_keys__:
        raise TypeError(f"There is no keyword {name!r}.")
    get: Any = fitting.get
    return Options.of(get("method", "exact"), *map(get, ("orders", "cycles", "bandwidth", "detrend", "periods")))


def estimate_of(series: Aligned, fitting: Fitting) -> Estimate:
    """`estimate_memory` for a series that is on its calendar already."""
    options, transform, keep_outliers = (
        options_of(fitting),
        fitting.get("transform"),
        fitting.get("keep_outliers", False),
    )
    seen = ~np.isnan(series.values)
    for name, column in series.regressors.items():
        if (count := np.count_nonzero(~np.isnan(column[: len(seen)][seen]))) < SHORTEST_SERIES <= seen.sum():
            cause = f"It has a value in only {count} rows of the series."
            raise InputError("invalid_series", f"regressors.{name}", cause, "Fill it in, or leave it out.")
    with series.naming_rows():
        given, outliers = screened(series, transform, keep_outliers)
        blank = Model(Fractional(0), transform=transform, outliers=outliers, calendar=series.calendar)
        adjustment = adjusted(given, series, options)
        if series.regressors:
            # The law of a first fit gives the best coefficients, and the rest is then fitted again without them.
            choice = _chosen(adjustment, options)
            first = summarised(adjustment, choice, options, blank, given).model
            blank = replace(blank, effects=best_effects(adjustment, series, first, choice.inflation))
            adjustment = adjusted(given - blank.known(series), replace(series, regressors={}), options)
        choice = _chosen(adjustment, options)
        estimate = summarised(adjustment, choice, options, blank, given)
        if options.chooses and not (options.cycles or adjustment.wandering):
            estimate = _unless_beaten(estimate, adjustment, choice, options, given)
    if options.chooses and (adjustment.has_seasons or estimate.model.differences):
        estimate = replace(estimate, model=blended(estimate.model, adjustment, choice, options.detrend))
    breaks = [each._replace(position=series.row_of(each.position)) for each in estimate.breaks]
    rows = [each._replace(position=series.row_of(each.position)) for each in outliers]
    diagnostics = estimate.diagnostics + of_the_input(series.is_uneven, blank.effects)
    return replace(estimate, breaks=breaks, outliers=rows, diagnostics=diagnostics)


def screened(series: Aligned, transform: Transform, keep_outliers: bool) -> tuple[Floats, tuple[Outlier, ...]]:
    """The series after its transform with NaN for each outlier, and those. What a regressor explains is none."""
    values = checked(series.values, transform)
    if keep_outliers or not len(places := find_outliers(values)):
        return values, ()
    if series.regressors:
        table = np.column_stack([np.ones(len(values)), *(each[: len(values)] for each in series.regressors.values())])
        is_seen = ~np.isnan(values + table.sum(axis=1))
        rest = values - table @ np.linalg.lstsq(table[is_seen], values[is_seen])[0]
        places = np.intersect1d(places, find_outliers(rest))
    values = values.copy()
    values[places] = np.nan
    return values, tuple(map(Outlier, places.tolist(), series.values[places].tolist()))


def _unless_beaten(
    estimate: Estimate, adjustment: Adjustment, choice: Choice, options: Options, given: Floats
) -> Estimate:
    """Or else the estimate of a rival that clearly beats what the same choice makes of the earlier values.

    The model of the whole series has seen the held-out values. If it needs that to beat the rivals, as after a late
    break, it is right to keep it. That also spares most series the second choice.
    """
    values, model = adjustment.values, estimate.model
    holdout = Holdout.of(values)
    if not (holdout and holdout.check(model, len(holdout.values), _SCREENING_LAGS).ahead_by(0)):
        return estimate
    blank = replace(model, level=None, trend=None, shifts=(), length=0)
    try:
        first = values[: holdout.split]
        earlier = Adjustment(first, Observations.of(first, bool(options.detrend)))
        plain = summarised(earlier, _chosen(earlier, options), options, blank, given).model
    except InputError:
        return estimate
    if not (rival := holdout.check(plain, holdout.split).winner):
        return estimate
    candidates = [plain_choice(adjustment.observations, holdout.rivals[rival]), *choice.near_best]
    return summarised(
        adjustment, replace(choice, candidates=candidates, tracking=None, rival=rival), options, blank, given
    )


def _chosen(adjustment: Adjustment, options: Options) -> Choice:
    observations = adjustment.observations
    if options.method == "local_whittle":
        return Choice(
            [Candidate(local_whittle(observations, options.bandwidth_for(observations)), observations.regressors)]
        )
    is_plain = options.orders == (0, 0) and options.method == "whittle" and not adjustment.wandering
    plain = fractional_choice(observations, options.cycles) if is_plain else None
    return plain or choose(observations, options.orders, options.cycles, options.detrend, adjustment.wandering)
