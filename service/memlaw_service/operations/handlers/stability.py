"""stability/floor"""

import math
from typing import Any

from memlaw.numerics.parts import parts
from memlaw.stability.floor import floor_curve
from memlaw_client.contract.stability import FloorReply, FloorRequest, FloorRow
from memlaw_service.operations.convert import filled, positive, target_of
from memlaw_service.operations.cost import Cost, items
from memlaw_service.operations.handler import POWER_LAW, handles

SCOPE: dict[str, Any] = {
    "applies_to": "any_recurrence",
    "note": "The floor binds linear recurrences, and nonlinear ones too if the input is Gaussian.",
}
_COST = Cost(0.01, 110, items("contraction"), quick=3e-4, fixed=130)


@handles("stability/floor", _COST, law=POWER_LAW, contraction=[0.9], gain=4)
def _floor(request: FloorRequest) -> FloorReply:
    law = target_of(request)
    curve = floor_curve(law, request.gain, request.horizon)
    # An endless algebraic tail always outlasts the envelope, so for it a floor of 0 would be an underflow.
    is_endless = request.horizon is None and law.rank == math.inf and law.reads_innovations and not law.lead.is_path

    def row(contraction: float) -> FloorRow:
        found = curve(contraction)
        flagged = {name: positive(getattr(found, name), law) for name in ("floor", "crossing_floor") if is_endless}
        return filled(FloorRow, found, contraction=contraction, **flagged)

    return FloorReply(rows=list(map(row, parts(request.contraction))), **SCOPE)
