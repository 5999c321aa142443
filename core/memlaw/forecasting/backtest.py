"""Rolling out-of-sample errors of the streaming forecaster, beside its rivals. Each sees one window and no more."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_whole
from memlaw.forecasting.rivals import HAR_LAGS, LongMemory, autoregression, har, last_value
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.estimate import estimate_memory, screened
from memlaw.series.holdout import Loss, loss_beside
from memlaw.series.model import Model
from memlaw.series.observations import observed_span, refusal
from memlaw.series.options import Fitting
from memlaw.series.outliers import Outlier
from memlaw.series.transforms import Transform, scale_of

SHORTEST_WINDOW = 100
LONGEST_WINDOW = 20_000
MOST_ORIGINS = 5000
MOST_REFITS = 250

_USUAL_WINDOW = 1000
_USUAL_REFITS = 50
_FEWEST_ORIGINS = 10
_BLOCK = 64
_OF_THE_LAW = ("modes", "exact", "window")

_Fitted = tuple[Model, list[tuple[int, float]]]


class Score(Result):
    """The losses of one forecaster at one horizon, beside those of ``"modes"``.

    Attributes
    ----------
    forecaster : str
        ``"modes"`` (streaming), ``"exact"`` and ``"window"`` (the last lags) use the fitted law. ``"ar"``, ``"har"``
        and ``"last"`` are an autoregression, a regression on means of the last 1, 5 and 22 values, and the last value.
    horizon, count : int
        The steps ahead, and the number of forecasts that were scored.
    squared_error : Loss
        After the transform.
    qlike : Loss or None
        The usual loss for variances, before the transform. It is None unless all is positive there.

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


def backtest(
    series: ArrayLike,
    horizons: Sequence[int] = (1, 5, 22),
    *,
    window: int | None = None,
    refit_every: int | None = None,
    modes: int = 8,
    lags: int = 22,
    ar_order: int = 5,
    **fitting: Unpack[Fitting],
) -> Backtest:
    """Score forecasters on a series, each estimated from a rolling window of its past.

    Outliers are sought once, in the whole series. Long series are forecast from evenly spaced origins.

    Parameters
    ----------
    series : array_like
        Oldest value first, with NaN for a missing one.
    horizons : sequence of int
        The numbers of steps ahead to score.
    window : int, optional
        The number of past values that a forecaster sees. The default is half of the series, from 100 to 1,000.
    refit_every : int, optional
        The steps between two estimates. The default makes about 50 estimates.
    modes, lags, ar_order : int
        The states of the forecaster ``"modes"``, the values that ``"window"`` reads, and the order of ``"ar"``.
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
    transform = fitting.get("transform")
    values, outliers = screened(series, transform, fitting.get("keep_outliers", False))
    fitting = fitting | {"transform": None, "keep_outliers": True}
    values = values[observed_span(values, SHORTEST_WINDOW + _FEWEST_ORIGINS)]
    window = int(window or min(max(len(values) // 2, SHORTEST_WINDOW), _USUAL_WINDOW))
    _check_sizes(len(values), window, horizons, lags, ar_order)
    steps = np.array(horizons, dtype=int)
    stride = math.ceil((len(values) - window) / MOST_ORIGINS)
    origins = np.arange(window, len(values), stride)
    span = len(values) - window
    refit_every = int(refit_every or math.ceil(span / _USUAL_REFITS))
    require_whole("refit_every", refit_every, math.ceil(span / MOST_REFITS), 10**9)

    # A forecaster sees the last observed value in place of a missing one.
    filled = values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
    windows, blocks, fitted = sliding_window_view(filled, window), [], None
    for starts in np.split(origins - window, np.flatnonzero(np.diff((origins - window) // refit_every)) + 1):
        fitted = model, shifts = _fitted(values, int(starts[0]), window, fitting, fitted)
        memory, first = LongMemory(model, window, steps), windows[starts[0]]
        rivals = {
            "modes": memory.streaming(modes),
            "exact": memory.exact(),
            "window": memory.from_last(lags),
            "ar": autoregression(first, steps, ar_order),
            "har": har(first, steps),
            "last": last_value(steps),
        }
        for some in np.array_split(starts, math.ceil(len(starts) / _BLOCK)):
            # The law's forecasters see the past as if it had always been at the latest level.
            plain = windows[some]
            levelled = plain + sum(size * (some[:, None] + np.arange(window) < time) for time, size in shifts)
            blocks.append(
                [
                    np.broadcast_arrays(each.predict(levelled if name in _OF_THE_LAW else plain), each.variances)
                    for name, each in rivals.items()
                ]
            )
    centres, variances = np.concatenate(blocks, axis=2).swapaxes(0, 1)
    outcomes = np.append(values, np.full(steps.max(), np.nan))[origins[:, None] + steps - 1]
    scores = []
    for index, step in enumerate(steps.tolist()):
        seen = ~np.isnan(outcomes[:, index])
        if seen.sum() < _FEWEST_ORIGINS:
            raise refusal(f"Too few values follow the first window by {step} steps.", "Give a shorter window.")
        summary = partial(_summarised, overlap=math.ceil(step / stride))
        actual, centre, variance = outcomes[seen, index], centres[:, seen, index], variances[:, seen, index]
        squared, qlike = summary((actual - centre) ** 2), summary(_qlike(actual, centre, variance, transform))
        for name, *losses in zip(rivals, squared, qlike, strict=True):
            scores.append(Score(name, step, int(seen.sum()), *losses))  # type: ignore[arg-type]
    return Backtest(scores, window, refit_every, list(outliers))


def _check_sizes(length: int, window: int, horizons: Sequence[int], lags: int, ar_order: int) -> None:
    require_whole("window", window, SHORTEST_WINDOW, min(LONGEST_WINDOW, length - _FEWEST_ORIGINS))
    require_whole("lags", lags, 3, window)
    require_whole("ar_order", ar_order, 1, min(window // 5, 100))
    if not len(horizons):
        raise InputError("too_short", "horizon", "It is empty.", "Give at least one.")
    for horizon in horizons:
        require_whole("horizon", horizon, 1, (window - max(HAR_LAGS)) // 2)


def _fitted(values: Floats, start: int, window: int, fitting: Fitting, last: _Fitted | None) -> _Fitted:
    """The model without its breaks, and their times and sizes. A window that allows no estimate keeps the last."""
    try:
        estimate = estimate_memory(values[start : start + window], **fitting)
    except InputError as error:
        if last:
            return last
        cause = f"In the first window, of {window:,} values: {error.cause}"
        raise InputError(error.code, error.field, cause, error.remedy) from None
    shifts = [(start + each.position, each.size) for each in estimate.breaks if each.position in estimate.model.breaks]
    return replace(estimate.model, breaks=()), shifts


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
