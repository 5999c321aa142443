"""information/…"""

import math
from functools import partial

import memlaw
from memlaw.information.cusp import cusp_leading_order
from memlaw.information.kl import divergence_curve
from memlaw.numerics.parts import parts
from memlaw.prediction.process import LONGEST_CURVE
from memlaw_client.contract import information as wire
from memlaw_service.operations.convert import filled, rows
from memlaw_service.operations.cost import Cost, Fields, fields_of, items, sizes_in
from memlaw_service.operations.handler import ARFIMA, LAW, handles


def _walking(fields: Fields) -> float:
    """Against a reference, all the rows share one walk through the longest block."""
    longest = max(sizes_in(fields, "length", LONGEST_CURVE), default=0) if fields.get("reference") else 0
    return 1 + (4 + longest / 2000) / items("length")(fields)


_KL = Cost(4e-3, 150, items("length"), quick=3e-4, effort=_walking)


@handles("information/kl", _KL, law=ARFIMA, reference=LAW | {"d": 0.2}, length=[100])
def _kl(request: wire.KlRequest) -> wire.KlReply:
    curve = divergence_curve(memlaw.as_law(request.law), max(request.length), request.reference)
    return wire.KlReply(rows=rows(wire.KlRow, "length", request.length, map(curve, parts(request.length))))


@handles("information/fisher-hartwig", Cost(2e-3, 210, items("length"), quick=3e-4, fixed=100), law=LAW, length=[1000])
def _fisher_hartwig(request: wire.FisherHartwigRequest) -> wire.FisherHartwigReply:
    expansion = memlaw.FisherHartwig(request.law)
    apart, merged = expansion.doubling_limits
    return wire.FisherHartwigReply(
        rows=[
            filled(wire.FisherHartwigRow, each, resolution=each.resolution if each.resolution < math.inf else None)
            for each in map(expansion.at, parts(request.length))
        ],
        uniform=expansion.is_uniform,
        doubling_if_apart=apart,
        doubling_if_merged=merged,
    )


@handles("information/local-limit", Cost(3e-5, 100, items("length")), h=1, length=[1000])
def _local_limit(request: wire.LocalLimitRequest) -> wire.LocalLimitReply:
    def row(length: int) -> wire.LocalLimitRow:
        d, kl, limit = memlaw.local_divergence(request.h, length)
        return filled(wire.LocalLimitRow, length=length, d=d, kl=kl, limit=limit)

    return wire.LocalLimitReply(rows=list(map(row, parts(request.length))))


def _information_numbers(fields: Fields) -> int:
    """A row's labels take as much as three numbers."""
    parameters = 1 + sum(len(each) for each in fields_of(fields, "law").values() if isinstance(each, list))
    return min(parameters, 200) * (3 + min(parameters, 200))


@handles("information/fisher", Cost(5e-3, 20, quick=3e-5, numbers=_information_numbers), law=ARFIMA)
def _fisher(request: wire.FisherRequest) -> wire.FisherReply:
    found = memlaw.fisher_information(request.law)
    errors = [math.inf] * len(found.parameters) if found.standard_errors is None else found.standard_errors
    return wire.FisherReply(
        rows=[
            filled(wire.FisherRow, parameter=name, information=row, standard_error=error)
            for name, row, error in zip(found.parameters, found.matrix, errors, strict=True)
        ]
    )


_ESTIMATION = Cost(0.01, 190, items("context"), quick=5e-4)


@handles("information/estimation-risk", _ESTIMATION, law=LAW, length=1000, context=[100])
def _estimation_risk(request: wire.EstimationRiskRequest) -> wire.EstimationRiskReply:
    found = map(partial(memlaw.estimation_risk, memlaw.as_law(request.law), request.length), parts(request.context))
    return wire.EstimationRiskReply(rows=rows(wire.EstimationRiskRow, "context", request.context, found))


@handles("information/pole-cusp", Cost(0.012, 100, items("shift"), fixed=30), frequency=0.5, d=0.2, shift=[0.001])
def _pole_cusp(request: wire.PoleCuspRequest) -> wire.PoleCuspReply:
    def row(shift: float) -> wire.PoleCuspRow:
        pole = request.d, shift, request.variance
        risk = memlaw.moved_pole_risk(request.frequency, *pole)
        return filled(wire.PoleCuspRow, shift=shift, risk=risk, leading_order=cusp_leading_order(*pole))

    return wire.PoleCuspReply(
        rows=list(map(row, parts(request.shift))), slope=memlaw.cusp_slope(request.d, request.variance)
    )
