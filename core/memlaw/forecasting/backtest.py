"""Rolling out-of-sample errors of the streaming forecaster, beside its rivals. Each sees one window and no more."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import special

from memlaw.errors import InputError, require_between, require_whole
from memlaw.forecasting.rivals import HAR_LAGS, LongMemory, autoregression, har, repeated
from memlaw.numerics.arrays import Floats
from memlaw.numerics.parts import parts
from memlaw.printing import Result
from memlaw.series.aligned import Aligned, Table, for_each, read
from memlaw.series.estimate import estimate_of, options_of, screened
from memlaw.series.holdout import Loss, loss_beside
from memlaw.series.model import Model
from memlaw.series.observations import observed_span, refusal
from memlaw.series.options import Fitting
from memlaw.series.outliers import Outlier
from memlaw.series.seasons.adjustment import adjusted
from memlaw.series.seasons.known import known_part
from memlaw.series.transforms import Transform, scale_of
from memlaw_frames import Panel, TimeSeries

SHORTEST_WINDOW = 100
LONGEST_WINDOW = 20_000
MOST_ORIGINS = 5000
MOST_REFITS = 250

_USUAL_WINDOW = 1000
_USUAL_CYCLES, _FEWEST_CYCLES = 6, 3
_USUAL_REFITS, _SEASONAL_REFITS = 50, 10
_FEWEST_ORIGINS = 10
_BLOCK = 64

_Fitted = tuple[Model, list[tuple[int, float]]]


class Score(Result):
    """The losses of one forecaster at one horizon, beside those of ``"modes"``.

    Attributes
    ----------
    forecaster : str
        ``"modes"`` (streaming), ``"exact"`` and ``"window"`` (the last lags) use the fitted law. ``"ar"``, ``"har"``
        and ``"last"`` are an autoregression, a regression on means of the last 1, 5 and 22 values, and the last value.
        ``"seasonal_naive"``, for a series with a season, is the value one `period` earlier.
    horizon, count : int
        The steps ahead, and the number of forecasts that were scored.
    squared_error : Loss
        After the transform.
    qlike : Loss or None
        The usual loss for variances, before the transform. It is None unless all is positive there.
    coverage : float or None
        The share of the values that fell in its interval. A forecaster that only repeats a value has none.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> score = memlaw.backtest(series, [1], refit_every=500).scores[0]
    >>> score.forecaster, score.count, score.qlike
    ('modes', 1000, None)
    """

    forecaster: str
    horizon: int
    count: int
    squared_error: Loss
    qlike: Loss | None
    coverage: float | None


class Backtest(Result):
    """What `backtest` measured.

    Attributes
    ----------
    scores : list of Score
        One for each horizon and forecaster.
    window, refit_every : int
        The values that were used.
    outliers : list of Outlier
        They counted as missing for every forecaster.
    period : int or None
        That of the seasonal naive forecaster: the season that it did best with in the first window.
    level : float
        The probability that the intervals claim.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> found = memlaw.backtest(series, [1, 5], refit_every=500)
    >>> found.window, len(found.scores)
    (1000, 12)
    """

    scores: list[Score]
    window: int
    refit_every: int
    outliers: list[Outlier]
    period: int | None
    level: float


@overload
def backtest(series: Table, horizons: Sequence[int] = ..., **keywords: Any) -> Any: ...
@overload
def backtest(series: ArrayLike | TimeSeries, horizons: Sequence[int] = ..., **keywords: Any) -> Backtest: ...
def backtest(  # type: ignore[misc]
    series: Any,
    horizons: Sequence[int] = (1, 5, 22),
    *,
    times: Any = None,
    regressors: Any = None,
    window: int | None = None,
    refit_every: int | None = None,
    modes: int | None = None,
    lags: int = 22,
    ar_order: int = 5,
    level: float = 0.95,
    **fitting: Unpack[Fitting],
) -> Backtest | Panel[Backtest]:
    """Score forecasters on a series, each estimated from a rolling window of its past.

    Outliers are sought once, in the whole series, whose seasons also set the default window. Long series are forecast
    from evenly spaced origins.

    Parameters
    ----------
    series : array_like, data frame or dict
        As for `estimate_memory`. A panel gives a `Panel` of backtests.
    horizons : sequence of int
        The numbers of steps ahead to score.
    times, regressors : optional
        Those of the series. The law's forecasters know the regressors' future values, and the rivals use none.
    window : int, optional
        The number of past values that a forecaster sees. The default is half of the series, from 100 to 1,000,
        or up to six cycles of a long season.
    refit_every : int, optional
        The steps between two estimates. The default makes about 50 estimates, or 10 for seasons that wander.
    modes, lags, ar_order : int
        The states of the forecaster ``"modes"``, the values that ``"window"`` reads, and the order of ``"ar"``. The
        default is 8 states, or as many as seasons that wander need.
    level : float
        The probability of the intervals whose coverage is measured.
    **fitting
        The keywords of `estimate_memory`, for each window.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> scores = memlaw.backtest(series, [1], refit_every=500).scores
    >>> max(scores, key=lambda score: score.squared_error.value).forecaster
    'last'
    """
    require_between("level", level, 0.01, 0.999999)
    sizes = _Sizes(horizons, window, refit_every, modes, lags, ar_order, level)
    return for_each(read(series, times, regressors), lambda _, one: _backtest(Aligned.of(one), sizes, fitting))


class _Sizes(NamedTuple):
    horizons: Sequence[int]
    window: int | None
    refit_every: int | None
    modes: int | None
    lags: int
    ar_order: int
    level: float


def _backtest(given: Aligned, sizes: _Sizes, fitting: Fitting) -> Backtest:
    transform = fitting.get("transform")
    with given.naming_rows():
        values, outliers = screened(given, transform, fitting.get("keep_outliers", False))
        fitting = fitting | {"transform": None, "keep_outliers": True}
        whole = adjusted(values, given, options_of(fitting))
    span = observed_span(values := values + 0 * whole.values, SHORTEST_WINDOW + _FEWEST_ORIGINS)
    series = replace(given, values=values).part(span.start, span.stop)
    values, periods = series.values, {each.period for each in whole.profiles} | whole.wandering_periods
    cycles = [_USUAL_CYCLES * each for each in periods if _FEWEST_CYCLES * each <= min(len(values) / 2, LONGEST_WINDOW)]
    window = int(
        sizes.window or min(max(len(values) // 2, SHORTEST_WINDOW), max([_USUAL_WINDOW, *cycles]), LONGEST_WINDOW)
    )
    _check_sizes(len(values), window, sizes.horizons, sizes.lags, sizes.ar_order)
    steps, rest = np.array(sizes.horizons, dtype=int), len(values) - window
    stride = math.ceil(rest / MOST_ORIGINS)
    origins = np.arange(window, len(values), stride)
    refit_every = int(sizes.refit_every or math.ceil(rest / (_SEASONAL_REFITS if whole.wandering else _USUAL_REFITS)))
    require_whole("refit_every", refit_every, math.ceil(rest / MOST_REFITS), 10**9)
    outcomes = np.append(values, np.full(steps.max(), np.nan))[origins[:, None] + steps - 1]
    if len(too_far := steps[np.sum(~np.isnan(outcomes), axis=0) < _FEWEST_ORIGINS]):
        raise refusal(f"Too few values follow the first window by {too_far[0]} steps.", "Give a shorter window.")

    windows, blocks, fitted = sliding_window_view(_filled(values), window), [], None
    period = _naive_period(windows[0], periods)
    for starts in parts(np.split(origins - window, np.flatnonzero(np.diff((origins - window) // refit_every)) + 1)):
        fitted = model, shifts = _fitted(series, int(starts[0]), window, fitting, fitted)
        memory, first = LongMemory(model, window, steps), windows[starts[0]]
        own = {"modes": memory.streaming(sizes.modes), "exact": memory.exact(), "window": memory.from_last(sizes.lags)}
        rivals = {"ar": autoregression(first, steps, sizes.ar_order), "har": har(first, steps), "last": repeated(steps)}
        rivals |= {"seasonal_naive": repeated(steps, period)} if period else {}
        known = np.nan_to_num(known_part(model.seasons, model.effects, series, int(starts[-1] + window + steps.max())))
        # The law's forecasters see the past without its known part, and as if it had always been at the latest level.
        unknown = sliding_window_view(_filled(values[: len(known)] - known[: len(values)]), window)
        for some in np.array_split(starts, math.ceil(len(starts) / _BLOCK)):
            levelled = unknown[some] + sum(size * (some[:, None] + np.arange(window) < time) for time, size in shifts)
            ahead = known[some[:, None] + window + steps - 1]
            found = [
                (centres + ahead, variances) for centres, variances in (each.predict(levelled) for each in own.values())
            ]
            blocks.append(
                [
                    np.broadcast_arrays(*each)
                    for each in found + [each.predict(windows[some]) for each in rivals.values()]
                ]
            )
    centres, variances = np.concatenate(blocks, axis=2).swapaxes(0, 1)
    scores, reach = [], special.ndtri((1 + sizes.level) / 2)
    for index, step in enumerate(steps.tolist()):
        seen = ~np.isnan(outcomes[:, index])
        summary = partial(_summarised, overlap=math.ceil(step / stride))
        actual, centre, variance = outcomes[seen, index], centres[:, seen, index], variances[:, seen, index]
        squared, qlike = summary((actual - centre) ** 2), summary(_qlike(actual, centre, variance, transform))
        covered = np.mean((actual - centre) ** 2 <= reach**2 * variance, axis=1).tolist()
        coverages = [share if claims else None for share, claims in zip(covered, variance.any(axis=1), strict=True)]
        for name, *losses in zip(own | rivals, squared, qlike, coverages, strict=True):
            scores.append(Score(name, step, int(seen.sum()), *losses))  # type: ignore[arg-type]
    found_outliers = [each._replace(position=given.row_of(each.position)) for each in outliers]
    return Backtest(scores, window, refit_every, found_outliers, period, sizes.level)


def _filled(values: Floats) -> Floats:
    """A forecaster sees the last observed value in place of a missing one."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def _naive_period(window: Floats, periods: set[float]) -> int | None:
    lags = [round(each) for each in periods if each <= len(window) / 2]
    return min(lags, key=lambda lag: np.mean((window[lag:] - window[:-lag]) ** 2), default=None)


def _check_sizes(length: int, window: int, horizons: Sequence[int], lags: int, ar_order: int) -> None:
    require_whole("window", window, SHORTEST_WINDOW, min(LONGEST_WINDOW, length - _FEWEST_ORIGINS))
    require_whole("lags", lags, 3, window)
    require_whole("ar_order", ar_order, 1, min(window // 5, 100))
    if not len(horizons):
        raise InputError("too_short", "horizon", "It is empty.", "Give at least one.")
    for horizon in horizons:
        require_whole("horizon", horizon, 1, (window - max(HAR_LAGS)) // 2)


def _fitted(series: Aligned, start: int, window: int, fitting: Fitting, last: _Fitted | None) -> _Fitted:
    """The model without its breaks, and their times and sizes. A window that allows no estimate keeps the last."""
    try:
        estimate = estimate_of(series.part(start, start + window), fitting)
    except InputError as error:
        if last:
            return last
        cause = f"In the first window, of {window:,} values: {error.cause}"
        raise InputError(error.code, error.field, cause, error.remedy) from None
    shifts = [(start + each.position, each.size) for each in estimate.breaks if each.position in estimate.model.breaks]
    return replace(estimate.model, breaks=(), shifts=(), length=0), shifts


def _qlike(actual: Floats, centres: Floats, variances: Floats, transform: Transform) -> Floats:
    """y/m − log(y/m) − 1, for the forecast m of the mean. It is NaN where either is not positive."""
    scale = scale_of(transform)
    with np.errstate(all="ignore"):
        logs = np.log(scale.inverse(actual)) - np.log(scale.mean(centres, np.sqrt(variances)))
        return np.expm1(logs) - logs


def _summarised(losses: Floats, overlap: int) -> list[Loss | None]:
    """The first row is the baseline."""
    return [
        loss_beside(row, losses[0], overlap) if (np.abs([row, losses[0]]) < 1e150).all() else None for row in losses
    ]
