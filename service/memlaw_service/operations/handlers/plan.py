"""plan"""

import math

import memlaw
from memlaw.stability.budget import StabilityBudget
from memlaw_client.contract import operations
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Infinite, Unattainable
from memlaw_service.operations.convert import kernel, quantity, to_law
from memlaw_service.operations.costs import effort, estimation_seconds
from memlaw_service.operations.handler import Fields, Handler, fields_of, law_bytes
from memlaw_service.operations.handlers.series import estimate_bytes, fitting_of, refuse_fitting, to_estimate, values_of
from memlaw_service.operations.handlers.stability import scope
from memlaw_service.operations.handlers.state import ROW_BYTES

_FITTED_LAW_BYTES = 4000


def _run(request: wire.PlanRequest) -> wire.PlanReply:
    series = values_of(request.series)
    if request.series is None:
        refuse_fitting(request, "It applies to a series only.")
    plan = memlaw.plan(
        to_law(request.law) if request.law else None,
        request.tolerance,
        series=None if request.series is None else series,
        gain=request.gain,
        horizon=request.horizon,
        **fitting_of(request) if request.series is not None else {},
    )
    state, context = plan.state, plan.context
    estimate = to_estimate(plan.estimate, request, series) if plan.estimate else None
    law = estimate.law if estimate else request.law
    assert law is not None
    return wire.PlanReply(
        law=law,
        tolerance=plan.tolerance,
        estimate=estimate,
        state=wire.StateBudget(
            modes=state.modes,
            modes_lower=state.modes_lower,
            risk=quantity(state.risk),
            kernel=kernel(state.kernel),
        ),
        context=wire.ContextBudget(
            length=context.length, gap=quantity(context.gap), length_if_cut=context.length_if_cut
        ),
        stability=to_stability(plan.stability, plan.law),
        expected_risk=plan.expected_risk,
        values_needed=plan.values_needed,
        check=_to_check(plan.check) if plan.check else None,
        across_interval=None if plan.across_interval is None else list(map(_to_end, plan.across_interval)),
    )


def _to_check(check: memlaw.Check) -> wire.Check:
    rivals = [
        wire.Rival(forecaster=name, squared_error=value, difference=difference, standard_error=error)
        for name, (value, difference, error) in check.rivals.items()
    ]
    return wire.Check(
        held_out=check.held_out,
        squared_error=check.squared_error,
        rivals=rivals,
        ar_order=check.ar_order,
        winner=check.winner,
    )


def _to_end(end: memlaw.IntervalEnd) -> wire.IntervalEnd:
    plan = end.plan
    return wire.IntervalEnd(
        d=end.d,
        differences=end.differences,
        modes=plan.state.modes,
        modes_lower=plan.state.modes_lower,
        length=plan.context.length,
        max_margin=to_stability(plan.stability, plan.law).max_margin,
    )


def to_stability(budget: StabilityBudget, law: memlaw.Law) -> wire.StabilityBudget:
    def margin(value: float) -> float | Infinite:
        return Infinite() if value == math.inf else value

    return wire.StabilityBudget(
        max_margin=Unattainable() if budget.max_margin is None else margin(budget.max_margin),
        gain=budget.gain,
        kernel_margin=margin(budget.kernel_margin),
        **scope(law),
    )


def _cost(request: wire.PlanRequest) -> float:
    if request.law is None:
        return (0.8 if request.cycles else 0.3) + 2 * estimation_seconds(request, request.series or [])
    each = effort(request.law)
    if request.law.kind == "seasonal":
        return 0.2 + 3 * each.search * (request.law.period < 64)
    if each.is_one_signed and request.horizon is None:
        return 1e-2 + (0 if each.has_closed_forms else 0.2)
    return 1.5 * each.design(16, request.horizon) + 12 * (each.gap + each.integral)


def _size(fields: Fields) -> int:
    """The reply repeats the law. A seasonal kernel has modes at every harmonic."""
    is_seasonal = fields_of(fields, "law").get("kind") == "seasonal"
    return estimate_bytes(fields) + _FITTED_LAW_BYTES + law_bytes(fields) + (110_000 if is_seasonal else ROW_BYTES)


HANDLERS = [Handler(operations.PLAN, _run, _cost, _size)]
