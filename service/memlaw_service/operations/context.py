"""context/gap"""

import memlaw
from memlaw.context.gap import unit_gap_curve
from memlaw_client.contract.context import GapReply, GapRequest, GapRow
from memlaw_client.contract.operations import CONTEXT_GAP
from memlaw_service.operations.convert import positive, to_law
from memlaw_service.operations.handler import Handler


def _run(request: GapRequest) -> GapReply:
    law = to_law(request.law)
    gap = unit_gap_curve(law, max(request.context))
    rows = [
        GapRow(
            context=context,
            gap=positive(law.variance * gap(context), law),
            leading_order=positive(memlaw.leading_order(law, context), law),
        )
        for context in request.context
    ]
    return GapReply(rows=rows)


def _cost(request: GapRequest) -> float:
    return (1 + len(request.context)) * (6e-6 if to_law(request.law).closed_gap else 1e-3)


GAP = Handler(CONTEXT_GAP, _run, _cost, row_bytes=180, rows_of="context")
