"""context/…"""

from functools import cache

import numpy as np

import memlaw
from memlaw.context.gap import flagged_curve, flagged_gaps
from memlaw.numerics.arrays import Floats
from memlaw_client.contract import context as wire
from memlaw_client.contract import operations
from memlaw_client.contract.base import Quantity
from memlaw_service.operations.convert import positive, quantity, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, lags, rows


def _leading_order(law: memlaw.Law, context: int) -> Quantity | None:
    value = memlaw.leading_order(law, context)
    return None if value is None else positive(value, law)


def _gap(request: wire.GapRequest) -> wire.GapReply:
    law = to_law(request.law)
    gaps = zip(request.context, flagged_gaps(law, request.context), strict=True)
    return wire.GapReply(
        rows=[
            wire.GapRow(context=each, gap=quantity(gap), leading_order=_leading_order(law, each)) for each, gap in gaps
        ]
    )


def _predictor(request: wire.PredictorRequest) -> wire.PredictorReply:
    law = to_law(request.law)
    predictor = memlaw.finite_predictor(law, request.context)
    contexts = np.arange(1.0, request.context + 1)

    def listed(gaps: Floats, errors: Floats) -> list[Quantity]:
        flag = cache(quantity)
        values = flagged_curve(law, contexts, gaps, errors)
        return [each if isinstance(each, float) else flag(each) for each in values]

    leading = 0 * contexts if law.is_zero else law.leading_gap(contexts)
    return wire.PredictorReply.model_construct(
        weights=predictor.weights.tolist(),
        partial_autocorrelations=predictor.partial_autocorrelations.tolist(),
        gaps=listed(predictor.gaps / law.variance, predictor.gap_errors / law.variance),
        leading_order=None if leading is None else listed(leading, 0 * contexts),
    )


def _predictor_cost(request: wire.PredictorRequest) -> float:
    each = effort(request.law)
    return 1e-3 + 1e-6 * request.context + (0 if each.has_closed_forms else each.gap * (10 + 1e-4 * request.context))


HANDLERS = [
    Handler(
        operations.CONTEXT_GAP,
        _gap,
        lambda request: effort(request.law).gaps(len(request.context), max(request.context)),
        rows(180, "context"),
    ),
    Handler(operations.CONTEXT_PREDICTOR, _predictor, _predictor_cost, lags(170, "context", default=1, most=2**20)),
]
