"""information/…"""

import math

import memlaw
from memlaw.information.between import LONGEST_BY_LATTICE
from memlaw.information.kl import divergence_curve
from memlaw.outcomes import unless_underflowed
from memlaw_client.contract import information as wire
from memlaw_client.contract import operations
from memlaw_client.contract.base import Infinite
from memlaw_service.operations.convert import quantity, to_law, to_other_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, rows


def _kl(request: wire.KlRequest) -> wire.KlReply:
    reference = to_other_law(request.reference, request.law, "reference") if request.reference else None
    curve = divergence_curve(to_law(request.law), max(request.length), reference)
    return wire.KlReply(
        rows=[
            wire.KlRow(length=length, **{name: quantity(value) for name, value in vars(curve(length)).items()})
            for length in request.length
        ]
    )


def _kl_cost(request: wire.KlRequest) -> float:
    own, count, longest = effort(request.law), len(request.length), max(request.length)
    closed = request.law.kind in ("fractional", "seasonal") and own.has_closed_forms
    seconds = (1 + count) * 2e-5 if closed else 2e-2 + own.integral + count * max(3 * own.gap, 2e-3)
    if getattr(request.law, "input", None) == "innovations" and not own.is_one_signed:
        seconds += 7e-6 * min(longest, 2**20)
    if request.reference and longest <= 2**20:
        other = effort(request.reference)
        seconds += 0.05 + other.build + other.integral + 10 * other.gap + 3e-10 * min(longest, LONGEST_BY_LATTICE) ** 2
        seconds += sum(2.5e-6 * length for length in request.length if length > LONGEST_BY_LATTICE)
    return seconds


def _fisher_hartwig(request: wire.FisherHartwigRequest) -> wire.FisherHartwigReply:
    expansion = memlaw.FisherHartwig(to_law(request.law))

    def row(length: int) -> wire.FisherHartwigRow:
        found = expansion.at(length)
        exact, expanded = found.log_determinant, found.expansion
        return wire.FisherHartwigRow(
            length=length,
            log_determinant=quantity(exact),
            expansion=expanded,
            constant=None if expanded is None or isinstance(exact, memlaw.Unresolved) else exact - expanded,
            strongest_cluster=found.strongest_cluster,
            doubling=quantity(found.doubling),
            doubling_limit=found.doubling_limit,
            resolution=found.resolution if found.resolution < math.inf else None,
        )

    apart, merged = expansion.doubling_limits
    return wire.FisherHartwigReply(
        rows=list(map(row, request.length)),
        uniform=expansion.is_uniform,
        doubling_if_apart=apart,
        doubling_if_merged=merged,
    )


def _local_limit(request: wire.LocalLimitRequest) -> wire.LocalLimitReply:
    def row(length: int) -> wire.LocalLimitRow:
        d, kl, limit = memlaw.local_divergence(request.h, length)
        return wire.LocalLimitRow(length=length, d=d, kl=quantity(kl), limit=limit)

    return wire.LocalLimitReply(rows=list(map(row, request.length)))


def _fisher(request: wire.FisherRequest) -> wire.FisherReply:
    fisher = memlaw.fisher_information(to_law(request.law))
    errors = fisher.standard_errors
    return wire.FisherReply(
        rows=[
            wire.FisherRow(
                parameter=name,
                information=fisher.matrix[index].tolist(),
                standard_error=Infinite() if errors is None else errors[index],
            )
            for index, name in enumerate(fisher.parameters)
        ]
    )


def _estimation_risk(request: wire.EstimationRiskRequest) -> wire.EstimationRiskReply:
    law = to_law(request.law)

    def row(context: int) -> wire.EstimationRiskRow:
        parts = vars(memlaw.estimation_risk(law, request.length, context))
        return wire.EstimationRiskRow.model_validate(
            {"context": context, **{name: quantity(each) for name, each in parts.items()}}
        )

    return wire.EstimationRiskReply(rows=list(map(row, request.context)))


def _estimation_risk_cost(request: wire.EstimationRiskRequest) -> float:
    each = effort(request.law)
    return len(request.context) * (5e-4 if each.has_closed_forms else each.gap + each.integral)


def _pole_cusp(request: wire.PoleCuspRequest) -> wire.PoleCuspReply:
    slope = memlaw.cusp_slope(request.d, request.variance)

    def row(shift: float) -> wire.PoleCuspRow:
        risk = memlaw.moved_pole_risk(request.frequency, request.d, shift, request.variance)
        leading = risk and unless_underflowed(slope * abs(shift), request.variance)
        return wire.PoleCuspRow(shift=shift, risk=quantity(risk), leading_order=quantity(leading))

    return wire.PoleCuspReply(rows=list(map(row, request.shift)), slope=slope)


HANDLERS = [
    Handler(operations.INFORMATION_KL, _kl, _kl_cost, rows(320, "length")),
    Handler(
        operations.INFORMATION_FISHER_HARTWIG,
        _fisher_hartwig,
        lambda request: len(request.length) * (3e-4 + 3 * effort(request.law).gap + effort(request.law).search / 200),
        rows(400, "length"),
    ),
    Handler(
        operations.INFORMATION_LOCAL_LIMIT,
        _local_limit,
        lambda request: 5e-5 * len(request.length),
        rows(200, "length"),
    ),
    Handler(operations.INFORMATION_FISHER, _fisher, lambda request: 1e-5 + 2 * effort(request.law).gap, rows(520_000)),
    Handler(operations.INFORMATION_ESTIMATION_RISK, _estimation_risk, _estimation_risk_cost, rows(420, "context")),
    Handler(
        operations.INFORMATION_POLE_CUSP, _pole_cusp, lambda request: 0.012 * len(request.shift), rows(200, "shift")
    ),
]
