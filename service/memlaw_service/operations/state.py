"""state/bounds"""

import memlaw
from memlaw_client.contract.operations import STATE_BOUNDS
from memlaw_client.contract.state import StateBoundsReply, StateBoundsRequest, StateBoundsRow
from memlaw_service.operations.convert import kernel, positive, to_law
from memlaw_service.operations.handler import Handler


def _run(request: StateBoundsRequest) -> StateBoundsReply:
    law = to_law(request.law)
    return StateBoundsReply(rows=[_row(law, modes) for modes in request.modes])


def _row(law: memlaw.Law, modes: int) -> StateBoundsRow:
    bounds = memlaw.state_bounds(law, modes)
    upper, lower = positive(bounds.upper, law), positive(bounds.lower, law)
    return StateBoundsRow(modes=modes, upper=upper, lower=lower, kernel=kernel(bounds.kernel))


def _cost(request: StateBoundsRequest) -> float:
    return sum(2e-3 + 5e-6 * modes**2 for modes in request.modes)


BOUNDS = Handler(STATE_BOUNDS, _run, _cost, row_bytes=3500, rows_of="modes")
