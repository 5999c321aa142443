"""information/…"""

import math
from functools import partial

import memlaw
from memlaw.information.cusp import cusp_leading_order
from memlaw.information.kl import divergence_curve
from memlaw_client.contract import information as wire
from memlaw_service.operations.convert import filled, rows
from memlaw_service.operations.cost import Cost, items
from memlaw_service.operations.handler import ARFIMA, LAW, handles

_KL = Cost(0.02, 320, items("length"), quick=3e-4)


@handles("information/kl", _KL, law=ARFIMA, reference=LAW | {"d": 0.2}, length=[100])
def _kl(request: wire.KlRequest) -> wire.KlReply:
    curve = divergence_curve(memlaw.as_law(request.law), max(request.length), request.reference)
    return wire.KlReply(rows=rows(wire.KlRow, "length", request.length, map(curve, request.length)))


@handles("information/fisher-hartwig", Cost(3e-3, 400, items("length"), quick=3e-4), law=LAW, length=[1000])
def _fisher_hartwig(request: wire.FisherHartwigRequest) -> wire.FisherHartwigReply:
    expansion = memlaw.FisherHartwig(request.law)
    apart, merged = expansion.doubling_limits
    return wire.FisherHartwigReply(
        rows=[
            filled(wire.FisherHartwigRow, each, resolution=each.resolution if each.resolution < math.inf else None)
            for each in map(expansion.at, request.length)
        ],
        uniform=expansion.is_uniform,
        doubling_if_apart=apart,
        doubling_if_merged=merged,
    )


@handles("information/local-limit", Cost(5e-5, 200, items("length")), h=1, length=[1000])
def _local_limit(request: wire.LocalLimitRequest) -> wire.LocalLimitReply:
    def row(length: int) -> wire.LocalLimitRow:
        d, kl, limit = memlaw.local_divergence(request.h, length)
        return filled(wire.LocalLimitRow, length=length, d=d, kl=kl, limit=limit)

    return wire.LocalLimitReply(rows=list(map(row, request.length)))


@handles("information/fisher", Cost(0.01, 520_000, quick=3e-5), law=ARFIMA)
def _fisher(request: wire.FisherRequest) -> wire.FisherReply:
    found = memlaw.fisher_information(request.law)
    errors = [math.inf] * len(found.parameters) if found.standard_errors is None else found.standard_errors
    return wire.FisherReply(
        rows=[
            filled(wire.FisherRow, parameter=name, information=row, standard_error=error)
            for name, row, error in zip(found.parameters, found.matrix, errors, strict=True)
        ]
    )


_ESTIMATION = Cost(0.012, 420, items("context"), quick=5e-4)


@handles("information/estimation-risk", _ESTIMATION, law=LAW, length=1000, context=[100])
def _estimation_risk(request: wire.EstimationRiskRequest) -> wire.EstimationRiskReply:
    found = map(partial(memlaw.estimation_risk, memlaw.as_law(request.law), request.length), request.context)
    return wire.EstimationRiskReply(rows=rows(wire.EstimationRiskRow, "context", request.context, found))


@handles("information/pole-cusp", Cost(0.012, 200, items("shift")), frequency=0.5, d=0.2, shift=[0.001])
def _pole_cusp(request: wire.PoleCuspRequest) -> wire.PoleCuspReply:
    def row(shift: float) -> wire.PoleCuspRow:
        pole = request.d, shift, request.variance
        risk = memlaw.moved_pole_risk(request.frequency, *pole)
        return filled(wire.PoleCuspRow, shift=shift, risk=risk, leading_order=cusp_leading_order(*pole))

    return wire.PoleCuspReply(rows=list(map(row, request.shift)), slope=memlaw.cusp_slope(request.d, request.variance))
