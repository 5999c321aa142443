"""stability/floor"""

import math
from typing import Any

import memlaw
from memlaw.stability.floor import floor_curve
from memlaw_client.contract.stability import FloorReply, FloorRequest, FloorRow
from memlaw_service.operations.convert import filled, positive
from memlaw_service.operations.cost import Cost, items
from memlaw_service.operations.handler import POWER_LAW, handles


def scope(law: memlaw.Law) -> dict[str, Any]:
    """The fields that say which recurrences a floor binds."""
    if law.reads_innovations:
        return {"applies_to": "any_recurrence", "note": "The floor binds linear and nonlinear recurrences."}
    note = "The recurrence reads the process itself, so the floor binds linear recurrences only."
    if law.spectrum_floor == 0:
        note += " This spectrum vanishes at a frequency, so the floor is 0 and rules no margin out."
    return {"applies_to": "linear_recurrences", "note": note}


@handles("stability/floor", Cost(0.01, 240, items("contraction"), quick=3e-4), law=POWER_LAW, contraction=[0.9], gain=4)
def _floor(request: FloorRequest) -> FloorReply:
    law = memlaw.as_law(request.law)
    curve = floor_curve(law, request.gain, request.horizon)
    # An endless algebraic tail always outlasts the envelope, so for it a floor of 0 would be an underflow.
    is_endless = request.horizon is None and law.rank == math.inf and law.spectrum_floor > 0

    def row(contraction: float) -> FloorRow:
        found = curve(contraction)
        flagged = {name: positive(getattr(found, name), law) for name in ("floor", "crossing_floor") if is_endless}
        return filled(FloorRow, found, contraction=contraction, **flagged)

    return FloorReply(rows=list(map(row, request.contraction)), **scope(law))
