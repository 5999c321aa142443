"""Rolling out-of-sample errors of the streaming forecaster, beside its rivals. Each sees one window and no more."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_whole
from memlaw.forecasting.rivals import HAR_LAGS, LongMemory, autoregression, har, last_value
from memlaw.numerics.arrays import Floats
from memlaw.series.estimate import Estimate, estimate_memory
from memlaw.series.observations import Transform, checked, observed_span, refusal

SHORTEST_WINDOW = 100
LONGEST_WINDOW = 20_000
MOST_ORIGINS = 5000
MOST_REFITS = 250

_USUAL_WINDOW = 1000
_USUAL_REFITS = 50
_FEWEST_ORIGINS = 10
_BLOCK = 64


@dataclass(frozen=True)
class Loss:
    """A mean loss, by how much it exceeds the streaming forecaster's, and the standard error of that excess."""

    value: float
    difference: float
    standard_error: float


@dataclass(frozen=True)
class Score:
    """`squared_error` is after the transform. `qlike` is before it, and None unless all is positive there."""

    forecaster: str
    horizon: int
    count: int
    squared_error: Loss
    qlike: Loss | None


@dataclass(frozen=True)
class Backtest:
    scores: list[Score]
    window: int
    refit_every: int


def backtest(
    series: ArrayLike,
    horizons: Sequence[int] = (1, 5, 22),
    *,
    window: int | None = None,
    refit_every: int | None = None,
    modes: int = 8,
    lags: int = 22,
    ar_order: int = 5,
    transform: Transform = None,
    estimator: Callable[[Floats], Estimate] = estimate_memory,
) -> Backtest:
    """`estimator` gets each window after the transform. Long series are forecast from evenly spaced origins."""
    values = checked(series, transform)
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
    windows, blocks, estimate = sliding_window_view(filled, window), [], None
    for starts in np.split(origins - window, np.flatnonzero(np.diff((origins - window) // refit_every)) + 1):
        estimate = _estimated(estimator, values[starts[0] :][:window], estimate)
        memory, first = LongMemory(estimate.model, window, steps), windows[starts[0]]
        rivals = {
            "modes": memory.streaming(modes),
            "exact": memory.exact(),
            "window": memory.from_last(lags),
            "ar": autoregression(first, steps, ar_order),
            "har": har(first, steps),
            "last": last_value(steps),
        }
        for some in np.array_split(starts, math.ceil(len(starts) / _BLOCK)):
            blocks.append(
                [np.broadcast_arrays(each.predict(windows[some]), each.variances) for each in rivals.values()]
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
    return Backtest(scores, window, refit_every)


def _check_sizes(length: int, window: int, horizons: Sequence[int], lags: int, ar_order: int) -> None:
    require_whole("window", window, SHORTEST_WINDOW, min(LONGEST_WINDOW, length - _FEWEST_ORIGINS))
    require_whole("lags", lags, 3, window)
    require_whole("ar_order", ar_order, 1, min(window // 5, 100))
    if not len(horizons):
        raise InputError("too_short", "horizon", "It is empty.", "Give at least one.")
    for horizon in horizons:
        require_whole("horizon", horizon, 1, (window - max(HAR_LAGS)) // 2)


def _estimated(estimator: Callable[[Floats], Estimate], values: Floats, last: Estimate | None) -> Estimate:
    """A window that allows no estimate keeps the one before, as it would in use."""
    try:
        return estimator(values)
    except InputError as error:
        if last:
            return last
        cause = f"In the first window, of {len(values):,} values: {error.cause}"
        raise InputError(error.code, error.field, cause, error.remedy) from None


def _qlike(actual: Floats, centres: Floats, variances: Floats, transform: Transform) -> Floats:
    """y/m − log(y/m) − 1, for the forecast m of the mean. It is NaN where either is not positive."""
    with np.errstate(all="ignore"):
        logs = actual - centres - variances / 2 if transform else np.log(actual) - np.log(centres)
        return np.expm1(logs) - logs


def _summarised(losses: Floats, overlap: int) -> list[Loss | None]:
    """Newey–West errors, over the lags at which forecasts overlap and a few more. The first row is the baseline."""
    count = losses.shape[1]
    reach = min(2 * (overlap - 1) + math.ceil(count ** (1 / 3)), count // 2)
    summaries: list[Loss | None] = []
    for row in losses:
        if not (np.abs([row, losses[0]]) < 1e150).all():
            summaries.append(None)
            continue
        excess = row - losses[0]
        sums = np.convolve(excess - excess.mean(), np.ones(reach + 1))
        summaries.append(Loss(float(row.mean()), float(excess.mean()), math.sqrt(sums @ sums / (reach + 1)) / count))
    return summaries
