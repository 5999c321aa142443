"""The three budgets for one tolerance, for a law or for a series."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack, overload

from numpy.typing import ArrayLike

from memlaw.context.budget import ContextBudget, context_budget
from memlaw.errors import InputError, require_between
from memlaw.laws.ahead import ahead, check_lead
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, checked_horizon
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling
from memlaw.prediction.lead import Predict
from memlaw.printing import Result, printed
from memlaw.series.aligned import Aligned, Table, for_each, read
from memlaw.series.estimate import estimate_of
from memlaw.series.holdout import Check, Holdout
from memlaw.series.lookback.window import LookBack, look_back_of, model_without_regressors
from memlaw.series.model import Model, ModelLike, as_model, model_for
from memlaw.series.options import Fitting, refuse_fitting
from memlaw.series.results import Estimate
from memlaw.series.target import Target
from memlaw.stability.budget import StabilityBudget, stability_budget
from memlaw.state.optimal.budget import StateBudget, state_budget
from memlaw_frames import Panel, TimeSeries

# A longer autoregression can imitate any d, and each plan for it takes seconds.
_MOST_TERMS_ACROSS = 16
_LONGEST_CYCLE_ACROSS = 24  # so does one for a longer season, or for any season further ahead
_LOOSER_DEFAULTS = (4, 16)  # multiples of a default tolerance, which are tried if it is out of reach


class Plan(Result):
    """What a tolerance costs. The budgets, and what they rule out, are about `law`.

    Attributes
    ----------
    law : Law
        The one that was given, or fitted to the series.
    tolerance : float
        The excess mean squared error that each budget may spend.
    state, context, stability
        The three budgets: `state.modes` with its `state.kernel`, `context.length`, and `stability.max_margin`.
    lead, predict
        The forecast that they are for.
    best_error : float
        The mean squared error of the best such forecast from the whole past.
    estimate : Estimate or None
        What was found in the series. This and the following are None in a plan for a law, and this also for a model.
    expected_risk : float or None
        What the kernel will lose on new data: its risk under the fitted law, plus the cost of estimating that. That
        cost is known for one step only, so this and `values_needed` are None at a longer lead.
    values_needed : int or None
        If the tolerance is below `expected_risk`, the fewest values from which an estimate costs no more than it.
    check : Check or None
        The same plan made from the earlier values, and scored on the last ones. A series needs 80 values for it,
        and 36 times the lead.
    across_interval : list of IntervalEnd or None
        The plans at the ends of the interval of d. An end at which the tolerance is out of reach is left out.
    look_back : LookBack or None
        The errors behind `context.length_if_learned`, as `look_back` gives them. It is None where that would refuse.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.plan(memlaw.Fractional(0.3), 1e-6)
    >>> found.state.modes, found.context.length, found.estimate
    (8, 90000, None)
    """

    law: Law
    tolerance: float
    state: StateBudget
    context: ContextBudget
    stability: StabilityBudget
    lead: int
    predict: Predict
    best_error: float
    estimate: Estimate | None = None
    expected_risk: float | None = None
    values_needed: int | None = None
    check: Check | None = None
    across_interval: "list[IntervalEnd] | None" = None
    look_back: LookBack | None = None


@printed
class IntervalEnd(NamedTuple):
    """The plan for the best model whose d lies at one end of its interval.

    Attributes
    ----------
    d : float
        That end.
    differences : int
        The plan's law is that of so many differences of the series.
    plan : Plan
        For the same tolerance as the main plan.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> low, high = memlaw.plan(series=series).across_interval
    >>> low.plan.context.length < high.plan.context.length
    True
    """

    d: float
    differences: int
    plan: Plan


@overload
def plan(law: None = None, tolerance: float | None = None, *, series: Table, **keywords: Any) -> Any: ...
@overload
def plan(
    law: LawLike | None = None,
    tolerance: float | None = None,
    *,
    series: ArrayLike | TimeSeries | None = None,
    model: ModelLike | None = None,
    times: Any = None,
    regressors: Any = None,
    gain: float | None = None,
    horizon: int | None = None,
    lead: int = 1,
    predict: Predict = "value",
    relative_tolerance: float | None = None,
    **fitting: Unpack[Fitting],
) -> Plan: ...
def plan(  # type: ignore[misc]
    law: LawLike | None = None,
    tolerance: float | None = None,
    *,
    series: Any = None,
    model: Any = None,
    times: Any = None,
    regressors: Any = None,
    gain: float | None = None,
    horizon: int | None = None,
    lead: int = 1,
    predict: Predict = "value",
    relative_tolerance: float | None = None,
    **fitting: Unpack[Fitting],
) -> Plan | Panel[Plan]:
    """The recurrent states, the context and the stability margin that a forecast needs.

    Parameters
    ----------
    law : Law, optional
        The memory. Give this, `series` or `model`.
    tolerance : float, optional
        The mean squared error to allow above the best predictor's. Each budget spends all of it on its own. For a
        series the default is the estimate's `default_tolerance`, as a share of the best error. If that is out of
        reach, it is 4 or 16 times as much.
    series : array_like, data frame or dict, optional
        Values to estimate the law from, as for `estimate_memory`. A panel gives a `Panel` of plans.
    model : Model, optional
        Plan for this fitted model without estimating again. A series then serves the `check` and the `look_back`.
    times, regressors : optional
        Those of the series.
    gain : float, optional
        The gain at which to give the stability margin. The default is the sum of the kernel's |weights|.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.
    relative_tolerance : float, optional
        In place of `tolerance`, the share of the best possible error to allow on top of it.
    **fitting
        The keywords of `estimate_memory`, for a series.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.plan(memlaw.Fractional(0.3), 1e-6)
    >>> found.state.modes, found.context.length
    (8, 90000)
    >>> memlaw.plan(memlaw.Fractional(0.4), relative_tolerance=0.01, lead=96, predict="path").context.length
    245
    >>> found = memlaw.plan(series=memlaw.simulate(memlaw.arfima(0, ar=[0.5]), 2000, seed=1).values[0])
    >>> found.estimate.memory, found.state.modes, found.context.length
    ('short', 1, 1)
    """
    question = _Question(tolerance, relative_tolerance, gain, horizon, lead, predict)
    if law is not None and (series is not None or model is not None):
        field = "model" if series is None else "series"
        raise InputError("conflicting_fields", field, "A law is given too.", f"Give a law or a {field}.")
    if series is not None:

        def of_one(name: Any, one: TimeSeries) -> Plan:
            if own := model_for(model, name):
                refuse_fitting(fitting, "The model has settled that already.")
                return _for_model(own, own.aligned(one), question)
            return _for_series(Aligned.of(one), question, fitting)

        return for_each(read(series, times, regressors), of_one)
    refuse_fitting({"times": times, "regressors": regressors, **fitting}, "It applies to a series only.")
    if model is not None:
        return _for_model(as_model(model), None, question)
    if law is None:
        raise InputError("missing_field", "law", "There is nothing to plan for.", "Give a law, a series or a model.")
    return question.plan(as_law(law))


@dataclass(frozen=True)
class _Question:
    """What a plan is asked, apart from the memory."""

    tolerance: float | None
    relative_tolerance: float | None
    gain: float | None
    horizon: int | None
    lead: int
    predict: Predict

    def __post_init__(self) -> None:
        check_lead(self.lead, self.predict)
        if self.relative_tolerance is not None:
            if self.tolerance is not None:
                raise InputError("conflicting_fields", "relative_tolerance", "A tolerance is given too.", "Give one.")
            require_between("relative_tolerance", self.relative_tolerance, 1e-100, 1e100)

    def target(self, law: Law, model: Model | None = None) -> tuple[Law, float]:
        """The forecast as a kernel, and the tolerance for it."""
        target = ahead(law, self.lead, self.predict, differences=model.differences if model else None)
        tolerance, best_error = self.tolerance, target.best_error
        if self.relative_tolerance is not None:
            tolerance = self.relative_tolerance * best_error
        if tolerance is None and model and model.default_tolerance is not None:
            tolerance = model.default_tolerance * (best_error / law.variance)
        if tolerance is None:
            remedy = "Give the excess mean squared error to allow, such as 1e-6, or a relative_tolerance."
            raise InputError("missing_field", "tolerance", "A law has no default tolerance.", remedy)
        require_between("tolerance", tolerance, 1e-280, 1e280)
        return target, tolerance

    def plan(self, law: Law, model: Model | None = None) -> Plan:
        (target, tolerance), horizon = self.target(law, model), checked_horizon(law, self.horizon)
        state, context = state_budget(target, tolerance, horizon), context_budget(target, tolerance, horizon)
        stability = stability_budget(target, tolerance, state.kernel, self.gain, horizon, context)
        return Plan(law, tolerance, state, context, stability, int(self.lead), self.predict, target.best_error)


def _for_model(model: Model, series: Aligned | None, question: _Question) -> Plan:
    found = _with_look_back(_budgets(model, question), lambda: model, series)
    if series:
        # Only values after the fitted ones are held out.
        values, known = _values_and_known(model, series)
        if holdout := _holdout(values, model.length - series.start, question):
            found = replace(found, check=holdout.check(model.read(series)[0], holdout.split, found.state.kernel, known))
    return found


def _budgets(model: Model, question: _Question) -> Plan:
    found = _within_reach(model, question)
    if model.estimation_risk is None or question.lead > 1:
        return found
    expected = ceiling(found.state.risk) + model.estimation_risk
    needed = math.ceil(model.length * max(model.estimation_risk / found.tolerance, 1))
    return replace(found, expected_risk=expected, values_needed=needed if found.tolerance < expected else None)


def _within_reach(model: Model, question: _Question) -> Plan:
    """Nobody asked for the default tolerance, so it must not stand in the way of the answer."""
    try:
        return question.plan(model.law, model)
    except InputError as error:
        if error.code == "tolerance_out_of_reach" and not (question.tolerance or question.relative_tolerance):
            default = question.target(model.law, model)[1]
            for factor in _LOOSER_DEFAULTS:
                with suppress(InputError):
                    return replace(question, tolerance=factor * default).plan(model.law, model)
        raise


def _with_look_back(found: Plan, model: Callable[[], Model], series: Aligned | None) -> Plan:
    with suppress(InputError):
        learned = look_back_of(model(), series, Target(found.lead, found.predict))
        return replace(found, context=replace(found.context, length_if_learned=learned.length), look_back=learned)
    return found


def _holdout(values: Floats, first: int, question: _Question) -> Holdout | None:
    holdout = Holdout.of(values, first, Target(question.lead, question.predict))
    return holdout if holdout and holdout.can_compare else None


def _values_and_known(model: Model, series: Aligned) -> tuple[Floats, Floats | None]:
    values, known = model.transformed(series), model.known(series)
    return values + 0 * known, None if isinstance(known, float) else known


def _for_series(series: Aligned, question: _Question, fitting: Fitting) -> Plan:
    estimate = estimate_of(series, fitting)
    found, ends = _budgets(estimate.model, question), []
    found = _with_look_back(
        found, lambda: model_without_regressors(series, fitting) if series.regressors else estimate.model, series
    )
    at_ends = replace(question, tolerance=found.tolerance, relative_tolerance=None)
    longest_cycle = _LONGEST_CYCLE_ACROSS if question.lead == 1 else 1
    is_quick = sum(estimate.near_best[0].orders) <= _MOST_TERMS_ACROSS and estimate.law.cycle <= longest_cycle
    for d, model in estimate.interval_models() if is_quick else []:
        with suppress(InputError):
            ends.append(IntervalEnd(d, model.differences, at_ends.plan(model.law, model)))
    return replace(found, estimate=estimate, check=_checked(series, estimate, question, fitting), across_interval=ends)


def _checked(series: Aligned, estimate: Estimate, question: _Question, fitting: Fitting) -> Check | None:
    """None if the earlier values allow no plan. Nothing that is scored is fitted, but outliers stay left out."""
    series = replace(series, values=_values_and_known(estimate.model, series)[0])
    if holdout := _holdout(series.values, 0, question):
        with suppress(InputError):
            earlier = estimate_of(series.part(0, holdout.split), fitting | {"transform": None, "keep_outliers": True})
            kernel = state_budget(*question.target(earlier.law, earlier.model)).kernel
            return holdout.check(earlier.model, holdout.split, kernel, _values_and_known(earlier.model, series)[1])
    return None
