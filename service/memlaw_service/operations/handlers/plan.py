"""plan"""

import memlaw
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Unattainable
from memlaw_service.operations.convert import filled
from memlaw_service.operations.cost import Cost, Fields, fields_of
from memlaw_service.operations.handler import LAW, handles
from memlaw_service.operations.handlers.series import ESTIMATE, fitting_of, refuse_fitting, to_estimate, values_of
from memlaw_service.operations.handlers.stability import scope
from memlaw_service.operations.handlers.state import ROW_BYTES


def _kernels(fields: Fields) -> int:
    """A seasonal kernel has modes at every harmonic."""
    return 16 if "period" in fields_of(fields, "law") else 1


@handles("plan", Cost(0.4, ROW_BYTES, _kernels, 0.01, ESTIMATE.fixed + 4000, ESTIMATE.echo), law=LAW, tolerance=1e-6)
def _plan(request: wire.PlanRequest) -> wire.PlanReply:
    if (series := None if request.series is None else values_of(request.series)) is None:
        refuse_fitting(request, "It applies to a series only.")
    fitting = {} if series is None else fitting_of(request)
    plan = memlaw.plan(
        request.law, request.tolerance, series=series, gain=request.gain, horizon=request.horizon, **fitting
    )
    return filled(
        wire.PlanReply,
        plan,
        law=request.law or plan.law,
        estimate=plan.estimate and to_estimate(plan.estimate, request, series),
        stability=to_stability(plan.stability, plan.law),
        check=plan.check and _to_check(plan.check),
        across_interval=plan.across_interval and map(_to_end, plan.across_interval),
    )


def _to_check(check: memlaw.Check) -> wire.Check:
    rivals = [
        filled(wire.Rival, loss, forecaster=name, squared_error=loss.value) for name, loss in check.rivals.items()
    ]
    return filled(wire.Check, check, rivals=rivals)


def _to_end(end: memlaw.IntervalEnd) -> wire.IntervalEnd:
    budgets = vars(end.plan.state) | vars(end.plan.context) | vars(to_stability(end.plan.stability, end.plan.law))
    return filled(wire.IntervalEnd, end, **budgets)


def to_stability(budget: memlaw.StabilityBudget, law: memlaw.Law) -> wire.StabilityBudget:
    margin = Unattainable() if budget.max_margin is None else budget.max_margin
    return filled(wire.StabilityBudget, budget, max_margin=margin, **scope(law))
