"""context/… and risk"""

from functools import cache

import numpy as np

import memlaw
from memlaw.context.gap import flagged_curve, flagged_gaps
from memlaw.context.predictor import MOST_PATH_WEIGHTS
from memlaw.numerics.arrays import Floats
from memlaw_client.contract import context as wire
from memlaw_client.contract.base import Quantity
from memlaw_client.contract.risk import RiskReply, RiskRequest
from memlaw_service.operations.convert import filled, on_the_wire, positive, target_of
from memlaw_service.operations.cost import Cost, Fields, count, items
from memlaw_service.operations.handler import LAW, handles


@handles("context/gap", Cost(5e-4, 85, items("context"), quick=1e-5, fixed=30), law=LAW, context=[100, 10**9])
def _gap(request: wire.GapRequest) -> wire.GapReply:
    law = target_of(request)
    return wire.GapReply(
        rows=[
            filled(wire.GapRow, context=each, gap=gap, leading_order=positive(memlaw.leading_order(law, each), law))
            for each, gap in zip(request.context, flagged_gaps(law, request.context), strict=True)
        ],
        best_error=law.best_error,
    )


def _path_weights(fields: Fields) -> int:
    return count("context", "lead", most=MOST_PATH_WEIGHTS)(fields) if fields.get("predict") == "path" else 0


@handles(
    "context/predictor",
    Cost(1e-6, 88, count("context"), fixed=70, numbers=_path_weights),
    law=LAW | {"ar": [-0.2], "ma": [-0.3]},
    context=8,
)
def _predictor(request: wire.PredictorRequest) -> wire.PredictorReply:
    law = target_of(request)
    predictor = memlaw.finite_predictor(law, request.context)
    contexts = np.arange(1.0, request.context + 1)

    def listed(gaps: Floats, errors: Floats) -> list[Quantity]:
        flag = cache(on_the_wire)
        return [each if isinstance(each, float) else flag(each) for each in flagged_curve(law, contexts, gaps, errors)]

    leading = 0 * contexts if law.is_zero else law.leading_gap(contexts)
    # Checking a million numbers again would take longer than computing them.
    return wire.PredictorReply.model_construct(
        weights=predictor.weights.tolist(),
        partial_autocorrelations=predictor.partial_autocorrelations.tolist(),
        gaps=listed(predictor.gaps / law.variance, predictor.gap_errors / law.variance),
        leading_order=None if leading is None else listed(leading, 0 * contexts),
        path_weights=None if predictor.path_weights is None else predictor.path_weights.tolist(),
    )


@handles("risk", Cost(5e-3, 30), law=LAW, candidate={"kind": "exponential", "weights": [0.3], "rates": [0.5]})
def _risk(request: RiskRequest) -> RiskReply:
    risk = memlaw.excess_risk(
        request.law, request.candidate, request.context, lead=request.lead, predict=request.predict
    )
    return filled(RiskReply, risk=risk)
