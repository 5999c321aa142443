"""plan"""

import math
from collections.abc import Iterator
from contextlib import suppress

import memlaw
from memlaw.series.estimate import Estimate
from memlaw.stability.budget import StabilityBudget
from memlaw_client.contract import operations
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Infinite, Unattainable
from memlaw_service.operations.convert import kernel, quantity, to_law
from memlaw_service.operations.costs import effort, estimation_seconds
from memlaw_service.operations.handler import Fields, Handler, fields_of, law_bytes
from memlaw_service.operations.series import ESTIMATE_BYTES, estimator, refuse_fitting, to_estimate, values_of
from memlaw_service.operations.stability import scope
from memlaw_service.operations.state import ROW_BYTES


def _run(request: wire.PlanRequest) -> wire.PlanReply:
    wire_law, tolerance, estimate, wire_estimate = request.law, request.tolerance, None, None
    if request.series is not None:
        if wire_law is not None:
            raise memlaw.InputError("conflicting_fields", "series", "A law is given too.", "Give a law or a series.")
        estimate = estimator(request)(values_of(request.series))
        wire_estimate = to_estimate(estimate, request)
        wire_law, tolerance = wire_estimate.law, tolerance or estimate.estimation_risk
    else:
        refuse_fitting(request, "It applies to a series only.")
    if wire_law is None:
        raise memlaw.InputError("missing_field", "law", "There is nothing to plan for.", "Give a law or a series.")
    law = to_law(wire_law)
    if tolerance is None:
        remedy = "Give the excess mean squared error to allow, such as 1e-6."
        raise memlaw.InputError("missing_field", "tolerance", "A law has no default tolerance.", remedy)

    plan = memlaw.plan(law, tolerance, gain=request.gain, horizon=request.horizon)
    state, context = plan.state, plan.context
    return wire.PlanReply(
        law=wire_law,
        tolerance=tolerance,
        estimate=wire_estimate,
        state=wire.StateBudget(
            modes=state.modes,
            modes_lower=state.modes_lower,
            risk=quantity(state.risk),
            kernel=kernel(state.kernel),
        ),
        context=wire.ContextBudget(
            length=context.length, gap=quantity(context.gap), length_if_cut=context.length_if_cut
        ),
        stability=to_stability(plan.stability, law),
        across_interval=list(_across_interval(estimate, tolerance, request.gain)) if estimate else None,
    )


def _across_interval(estimate: Estimate, tolerance: float, gain: float | None) -> Iterator[wire.IntervalEnd]:
    for d, model in estimate.interval_models():
        with suppress(memlaw.InputError):
            plan = memlaw.plan(model.law, tolerance, gain=gain)
            yield wire.IntervalEnd(
                d=d,
                differences=model.differences,
                modes=plan.state.modes,
                modes_lower=plan.state.modes_lower,
                length=plan.context.length,
                max_margin=to_stability(plan.stability, model.law).max_margin,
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
        is_general = bool(request.orders or request.cycles)
        return (0.8 if is_general else 2e-2) + estimation_seconds(request, request.series or [])
    each = effort(request.law)
    if request.law.kind == "seasonal":
        return 0.2 + 3 * each.search * (request.law.period < 64)
    if each.is_one_signed and request.horizon is None:
        return 1e-2 + (0 if each.has_closed_forms else 0.2)
    return 1.5 * each.design(16, request.horizon) + 12 * (each.gap + each.integral)


def _size(fields: Fields) -> int:
    """The reply repeats the law. A seasonal kernel has modes at every harmonic."""
    is_seasonal = fields_of(fields, "law").get("kind") == "seasonal"
    return 2 * ESTIMATE_BYTES + law_bytes(fields) + (110_000 if is_seasonal else ROW_BYTES)


HANDLERS = [Handler(operations.PLAN, _run, _cost, _size)]
