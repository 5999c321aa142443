"""plan"""

from typing import Any

import memlaw
from memlaw.state.optimal.designer import MOST_SEASONAL_STATES
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Unattainable
from memlaw_service.operations.convert import filled
from memlaw_service.operations.cost import Cost, Fields, count, fields_of
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.handlers.series import estimate_numbers, to_estimate
from memlaw_service.operations.handlers.stability import SCOPE
from memlaw_service.operations.handlers.state import kernel_numbers
from memlaw_service.operations.requests import fitting_of, refuse_fitting, refuse_given, series_of

# At a usual tolerance. A seasonal kernel has modes at every harmonic.
_STATES, _STATES_A_HARMONIC = 6, 4
_CHECKS_NUMBERS = 130  # what a plan from a series adds to its estimate


def _period(fields: Fields) -> int:
    law = fields_of(fields, "law") or fields_of(fields_of(fields, "model"), "law")
    seasons = law.get("seasons")
    return count("period")(fields_of({"longest": seasons[-1]}, "longest") if seasons else law)


def _numbers(fields: Fields) -> float:
    states = min(max(_STATES, _STATES_A_HARMONIC * _period(fields)), MOST_SEASONAL_STATES)
    return kernel_numbers(fields, states) + (_CHECKS_NUMBERS + estimate_numbers(fields) if fields.get("series") else 0)


def _effort(fields: Fields) -> float:
    """A long series takes seconds if it has seasons, which dates suggest, or if it is checked far ahead."""
    is_demanding = fields.get("times") or count("lead")(fields) > 1
    return max(_period(fields) / 24, 1) * (1 + (count("series")(fields) / 25_000 if is_demanding else 0))


_COST = Cost(0.3, 600, quick=0.01, numbers=_numbers, effort=_effort)


@handles("plan", _COST, law=LAW, tolerance=1e-6)
def _plan(request: wire.PlanRequest) -> wire.PlanReply:
    if request.series is None:
        refuse_fitting(request, cause := "It applies to a series only.")
        refuse_given(request, ["times", "regressors"], cause)
    elif request.model:
        refuse_fitting(request, "The model has settled that already.")
    series = None if request.series is None else series_of(request)
    sizes: dict[str, Any] = request.model_dump(
        include={"gain", "horizon", "lead", "predict", "relative_tolerance"}
    ) | fitting_of(request)
    plan = memlaw.plan(request.law, request.tolerance, series=series, model=request.model, **sizes)
    return filled(
        wire.PlanReply,
        plan,
        law=request.law or plan.law,
        estimate=plan.estimate and to_estimate(plan.estimate, request),
        stability=to_stability(plan.stability),
        check=plan.check and _to_check(plan.check),
        across_interval=plan.across_interval and map(_to_end, plan.across_interval),
    )


def _to_check(check: memlaw.Check) -> wire.Check:
    rivals = [
        filled(wire.Rival, loss, forecaster=name, squared_error=loss.value) for name, loss in check.rivals.items()
    ]
    return filled(wire.Check, check, rivals=rivals)


def _to_end(end: memlaw.IntervalEnd) -> wire.IntervalEnd:
    budgets = vars(end.plan.state) | vars(end.plan.context) | vars(to_stability(end.plan.stability))
    return filled(wire.IntervalEnd, end, **budgets)


def to_stability(budget: memlaw.StabilityBudget) -> wire.StabilityBudget:
    margin = Unattainable() if budget.max_margin is None else budget.max_margin
    return filled(wire.StabilityBudget, budget, max_margin=margin, **SCOPE)
