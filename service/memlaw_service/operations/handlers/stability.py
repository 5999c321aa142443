"""stability/floor"""

import math
from typing import Any

import memlaw
from memlaw.stability.floor import floor_curve
from memlaw_client.contract.base import Quantity
from memlaw_client.contract.operations import STABILITY_FLOOR
from memlaw_client.contract.stability import FloorReply, FloorRequest, FloorRow
from memlaw_service.operations.convert import positive, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, rows


def scope(law: memlaw.Law) -> dict[str, Any]:
    """The fields that say which recurrences a floor binds."""
    if law.reads_innovations:
        return {"applies_to": "any_recurrence", "note": "The floor binds linear and nonlinear recurrences."}
    note = "The recurrence reads the process itself, so the floor binds linear recurrences only."
    if law.spectrum_floor == 0:
        note += " This spectrum vanishes at a frequency, so the floor is 0 and rules no margin out."
    return {"applies_to": "linear_recurrences", "note": note}


def _run(request: FloorRequest) -> FloorReply:
    law = to_law(request.law)
    curve = floor_curve(law, request.gain, request.horizon)
    # An endless algebraic tail always outlasts the envelope, so for it a floor of 0 would be an underflow.
    endless = request.horizon is None and law.rank == math.inf and law.spectrum_floor > 0

    def floor(value: float) -> Quantity:
        return positive(value, law) if endless else value

    def row(contraction: float) -> FloorRow:
        found = curve(contraction)
        return FloorRow(
            contraction=contraction,
            floor=floor(found.floor),
            crossing_lag=found.crossing_lag,
            crossing_floor=None if found.crossing_floor is None else floor(found.crossing_floor),
        )

    return FloorReply(rows=list(map(row, request.contraction)), **scope(law))


def _cost(request: FloorRequest) -> float:
    each = effort(request.law)
    if each.is_one_signed or request.law.kind == "seasonal":
        return 3e-4 * len(request.contraction)
    return (
        sum(each.integral * (0.1 + min(1e-5 / (1 - contraction), 5)) for contraction in request.contraction)
        + each.integral
    )


HANDLERS = [Handler(STABILITY_FLOOR, _run, _cost, rows(240, "contraction"))]
