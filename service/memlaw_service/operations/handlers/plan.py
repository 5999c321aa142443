"""plan"""

from typing import Any

import memlaw
from memlaw.state.optimal.designer import MOST_MODES, MOST_SEASONAL_STATES
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Unattainable
from memlaw_service.operations.convert import filled
from memlaw_service.operations.cost import Cost, Fields, fields_of
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.handlers.series import (
    ESTIMATE,
    fitting_of,
    refuse_fitting,
    refuse_given,
    series_of,
    to_estimate,
)
from memlaw_service.operations.handlers.stability import SCOPE
from memlaw_service.operations.handlers.state import ROW_BYTES, path_numbers

# A plan from a series has fewer states than that has values.
_STATE_BYTES = 50
_LOOK_BACK_BYTES = 3500


def _kernels(fields: Fields) -> int:
    """A seasonal kernel has modes at every harmonic."""
    law = fields_of(fields, "law") or fields_of(fields_of(fields, "model"), "law")
    return 16 if law.keys() & {"period", "seasons"} else 1


def _readouts(fields: Fields) -> int:
    may_be_seasonal = _kernels(fields) > 1 or fields.get("series") is not None
    return path_numbers(fields, MOST_SEASONAL_STATES if may_be_seasonal else MOST_MODES)


_FIXED_BYTES = ESTIMATE.fixed + 4000 + _LOOK_BACK_BYTES
_COST = Cost(0.4, ROW_BYTES, _kernels, 0.01, _FIXED_BYTES, ESTIMATE.echo + _STATE_BYTES, _readouts)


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
