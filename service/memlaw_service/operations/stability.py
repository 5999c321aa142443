"""stability/floor"""

from typing import Any

import memlaw
from memlaw_client.contract.base import Quantity
from memlaw_client.contract.operations import STABILITY_FLOOR
from memlaw_client.contract.stability import FloorReply, FloorRequest, FloorRow
from memlaw_service.operations.convert import positive, to_law
from memlaw_service.operations.handler import Handler


def scope(law: memlaw.Law) -> dict[str, Any]:
    """The fields that say which recurrences a floor binds."""
    if law.reads_innovations:
        return {"applies_to": "any_recurrence", "note": "The floor binds linear and nonlinear recurrences."}
    note = "The recurrence reads the process itself, so the floor binds linear recurrences only."
    if law.spectrum_floor == 0:
        note += " This spectrum vanishes at frequency 0, so the floor is 0 and rules no margin out."
    return {"applies_to": "linear_recurrences", "note": note}


def _run(request: FloorRequest) -> FloorReply:
    law = to_law(request.law)
    return FloorReply(rows=[_row(law, each, request.gain) for each in request.contraction], **scope(law))


def _row(law: memlaw.Law, contraction: float, gain: float) -> FloorRow:
    def floor(value: float) -> Quantity:
        return positive(value, law) if law.spectrum_floor else value

    result = memlaw.stability_floor(law, contraction, gain)
    return FloorRow(
        contraction=contraction,
        floor=floor(result.floor),
        crossing_lag=result.crossing_lag,
        crossing_floor=floor(result.crossing_floor),
    )


FLOOR = Handler(
    STABILITY_FLOOR, _run, lambda request: 3e-4 * len(request.contraction), row_bytes=240, rows_of="contraction"
)
