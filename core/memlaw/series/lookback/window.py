"""How long a look-back window a linear model should have, if its weights are learned from a series."""

from dataclasses import replace
from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.prediction.lead import Predict
from memlaw.printing import Result, printed
from memlaw.series.aligned import Aligned, Table, for_each, read
from memlaw.series.estimate import estimate_of, options_of
from memlaw.series.holdout import Holdout, loss_beside
from memlaw.series.lookback.held_out import LinearFits
from memlaw.series.lookback.predicted import learned_errors
from memlaw.series.model import Model, ModelLike, as_model, model_for
from memlaw.series.observations import observed_span
from memlaw.series.options import Fitting, refuse_fitting
from memlaw.series.target import Target
from memlaw_frames import Panel, TimeSeries

# The same for every series, so that a panel's curves can be compared. It has the windows that people usually try.
LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48, 72, 96, 128, 192, 256, 336, 512, 720, 1024, 1440, 2048, 2880, 4096)
LONGEST_LOOK_BACK = 8192

_NEAR_BEST = 0.01
_VALUES_A_WEIGHT = 3
# A fit costs the cube of its window, so those between these two are tried only near the best.
_ALWAYS_TRIED, _LONGEST_TRIED = 1440, 4096


@printed
class WindowError(NamedTuple):
    """The mean squared error of a linear model with one look-back window, after any transform.

    Attributes
    ----------
    window : int
        The number of past values that it reads.
    predicted : float
        What the fitted model expects on new data, for weights that are learned from the whole series.
    held_out : float or None
        The error on the last quarter of the series, of weights that were fitted to the values before it.
    standard_error : float or None
        Of the difference between that and the held-out error of the best predicted window.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.4), 4000, seed=1).values[0]
    >>> row = memlaw.look_back(series).rows[0]
    >>> row.window, round(row.predicted, 1), round(row.held_out, 1)
    (1, 1.1, 1.1)
    """

    window: int
    predicted: float
    held_out: float | None = None
    standard_error: float | None = None


class LookBack(Result):
    """The best window for a linear model whose weights are learned from a series.

    Attributes
    ----------
    length : int
        The window with the least predicted error. A plan has it as `context.length_if_learned`.
    shortest, longest : int
        The extremes of the windows whose predicted error is within 1% of that.
    values : int
        The number of values that the weights are learned from.
    origins : int
        The number of held-out forecasts that were scored, or 0 if there are no held-out errors.
    rows : list of WindowError
        The errors at a ladder of windows, which has `length` in it.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.look_back(memlaw.simulate(memlaw.arfima(0, ar=[0.5, 0.3]), 2000, seed=1).values[0])
    >>> found.length, found.values, found.origins
    (2, 2000, 500)
    """

    length: int
    shortest: int
    longest: int
    values: int
    origins: int
    rows: list[WindowError]


@overload
def look_back(series: Table, **keywords: Any) -> Any: ...
@overload
def look_back(
    series: ArrayLike | TimeSeries | None = None,
    *,
    lead: int = 1,
    predict: Predict = "value",
    model: ModelLike | None = None,
    times: Any = None,
    held_out: bool = True,
    **fitting: Unpack[Fitting],
) -> LookBack: ...
def look_back(  # type: ignore[misc]
    series: Any = None,
    *,
    lead: int = 1,
    predict: Predict = "value",
    model: Any = None,
    times: Any = None,
    held_out: bool = True,
    **fitting: Unpack[Fitting],
) -> LookBack | Panel[LookBack]:
    """The look-back window for a linear forecaster that is learned from this series, without a grid search.

    The forecaster is least squares with an intercept, from the last values of the series straight to the target. A
    longer window knows more, but has more weights to learn. A model of the series predicts both effects, for every
    window up to a third of its length or 8,192 values.

    Parameters
    ----------
    series : array_like, data frame or dict, optional
        The values that the forecaster will be trained on, as for `estimate_memory`. It reads no regressors.
    lead : int
        How many steps ahead it forecasts.
    predict : {"value", "mean", "path"}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.
    model : Model, optional
        Use this fitted model without estimating again. Without a series, its own length counts.
    times : optional
        Those of the series.
    held_out : bool
        Whether to fit the forecaster too, at a ladder of windows, and score it on the last quarter of the series.
        That does not change the answer, and takes most of the time.
    **fitting
        The keywords of `estimate_memory`.

    Returns
    -------
    LookBack
        Or for a panel, a `Panel` of them, from which `common_window` takes one window for all.

    Raises
    ------
    InputError
        If the series is shorter than twice the lead, or the model has regressors.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.4), 4000, seed=1).values[0]
    >>> memlaw.look_back(series).length, memlaw.look_back(series, lead=96, predict="path").length
    (22, 49)
    """
    target = Target(lead, predict)
    if series is None:
        refuse_fitting({"times": times, **fitting}, "It applies to a series only.")
        if model is None:
            raise InputError("missing_field", "series", "There is nothing to learn from.", "Give a series or a model.")
        return look_back_of(as_model(model), None, target)
    options_of(fitting)

    def of_one(name: Any, one: TimeSeries) -> LookBack:
        if own := model_for(model, name):
            refuse_fitting(fitting, "The model has settled that already.")
            return look_back_of(own, own.aligned(one), target, held_out=held_out)
        aligned = Aligned.of(one)
        return look_back_of(model_without_regressors(aligned, fitting), aligned, target, held_out=held_out)

    return for_each(read(series, times, None), of_one)


def model_without_regressors(series: Aligned, fitting: Fitting) -> Model:
    """To a forecaster that does not read them, their effects are part of the series."""
    return estimate_of(replace(series, regressors={}), fitting).model


def look_back_of(model: Model, series: Aligned | None, target: Target, *, held_out: bool = True) -> LookBack:
    if model.effects or model.waves:
        cause = "It leaves out the effects of regressors or waves, which a linear forecaster would have to learn."
        raise InputError("conflicting_fields", "model", cause, "Give the series alone.")
    if not (series or model.length):
        raise InputError("missing_field", "series", "The model was fitted to no series.", "Give the series too.")
    values, lead = model.transformed(series) if series else None, target.lead
    count = model.length if values is None else len(values[observed_span(values, 1)])
    if count < (needed := max(2 * lead, lead + 5 * _VALUES_A_WEIGHT)):
        cause = f"The series has {count:,} values, and learning to forecast so far takes at least {needed:,}."
        raise InputError("out_of_range", "lead", cause, "Give a shorter lead, or more values.")
    errors = learned_errors(model, count, min((count - lead) // _VALUES_A_WEIGHT, LONGEST_LOOK_BACK), target)
    best = 1 + int(errors[1:].argmin())
    near = 1 + np.flatnonzero(errors[1:] <= (1 + _NEAR_BEST) * errors[best])
    windows = [each for each in sorted({*LADDER, best}) if each < len(errors) and np.isfinite(errors[each])]
    holdout = Holdout.of(values, target=target) if held_out and values is not None else None
    scores = _scores(holdout, windows, best) if holdout else {}
    rows = [WindowError(each, float(errors[each]), *scores.get(each, ())) for each in windows]
    return LookBack(best, int(near[0]), int(near[-1]), count, holdout.origins if holdout and scores else 0, rows)


def _scores(holdout: Holdout, windows: list[int], best: int) -> dict[int, tuple[float, float | None]]:
    """The error of each window, and the standard error of its difference from the best one's."""
    fits, lead = LinearFits(holdout), holdout.target.lead
    # Half as many rows again as weights keep a fit well posed.
    longest = min(max(_ALWAYS_TRIED, 2 * best), _LONGEST_TRIED, (fits.fitted - lead) / 2.5)
    losses = {}
    for window in (each for each in windows if each <= longest):
        if (found := fits.losses(window)) is None:
            # The shorter windows alone would point to the wrong one.
            return {}
        losses[window] = found
    is_compared = best in losses and holdout.can_compare
    return {
        window: (float(each.mean()), loss_beside(each, losses[best], lead).standard_error if is_compared else None)
        for window, each in losses.items()
    }
