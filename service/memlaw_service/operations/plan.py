"""plan"""

import math

import numpy as np

import memlaw
from memlaw.planning import Plan
from memlaw.series.estimate import Estimate
from memlaw_client.contract import operations
from memlaw_client.contract import plan as wire
from memlaw_client.contract.base import Infinite, Unattainable
from memlaw_client.contract.laws import Fractional
from memlaw_service.operations.convert import kernel, quantity, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Fields, Handler
from memlaw_service.operations.stability import scope
from memlaw_service.operations.state import ROW_BYTES


def _run(request: wire.PlanRequest) -> wire.PlanReply:
    wire_law, tolerance, wire_estimate = request.law, request.tolerance, None
    if request.series is not None:
        if wire_law is not None:
            raise memlaw.InputError("conflicting_fields", "series", "A law is given too.", "Give a law or a series.")
        values = np.array(request.series, dtype=float)
        estimate = memlaw.estimate_memory(values, transform=request.transform, detrend=request.detrend)
        wire_law = Fractional(d=estimate.law.d, variance=estimate.law.variance)
        wire_estimate = _estimate(estimate)
        tolerance = tolerance or estimate.estimation_risk
    elif request.transform or request.detrend:
        field = "transform" if request.transform else "detrend"
        raise memlaw.InputError("conflicting_fields", field, "It applies to a series only.", "Leave it out.")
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
        stability=_stability(plan, law),
    )


def _estimate(estimate: Estimate) -> wire.Estimate:
    return wire.Estimate(
        d=estimate.law.d,
        standard_error=estimate.standard_error,
        mean=estimate.mean,
        trend=estimate.trend,
        length=estimate.length,
        missing=estimate.missing,
        diagnostics=[wire.Diagnostic(code=each.code, message=each.message) for each in estimate.diagnostics],
    )


def _stability(plan: Plan, law: memlaw.Law) -> wire.StabilityBudget:
    def margin(value: float) -> float | Infinite:
        return Infinite() if value == math.inf else value

    budget = plan.stability
    return wire.StabilityBudget(
        max_margin=Unattainable() if budget.max_margin is None else margin(budget.max_margin),
        gain=budget.gain,
        kernel_margin=margin(budget.kernel_margin),
        **scope(law),
    )


def _cost(request: wire.PlanRequest) -> float:
    if request.law is None:
        series = request.series or []
        return 1e-2 + len(series) * (6e-6 + 3e-6 * series.count(None))
    each = effort(request.law)
    if request.law.kind == "seasonal":
        return 0.2 + 3 * each.search * (request.law.period < 64)
    if each.is_one_signed and request.horizon is None:
        return 1e-2 + (0 if each.has_closed_forms else 0.2)
    return 3 * each.design(16, request.horizon) + 8 * (each.gap + each.integral)


def _size(fields: Fields) -> int:
    """The reply repeats the law. A seasonal kernel has modes at every harmonic."""
    law = fields.get("law") or {}
    law = law if isinstance(law, dict) else vars(law)
    entries = sum(len(each) for each in law.values() if isinstance(each, list))
    return 1000 + 100 * entries + (110_000 if law.get("kind") == "seasonal" else ROW_BYTES)


HANDLERS = [Handler(operations.PLAN, _run, _cost, _size)]
