"""state/gate and state/gate-bounds"""

import memlaw
from memlaw.state.wider_classes.gate import gate_bounds_curve
from memlaw_client.contract import gate as wire
from memlaw_client.contract import operations
from memlaw_service.operations.convert import inside, kernel, quantity, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, lags, rows
from memlaw_service.operations.handlers.state import ROW_BYTES


def _gate(request: wire.GateRequest) -> wire.GateReply:
    law, given = to_law(request.law), request.gate
    with inside("gate"):
        if given.kind == "sampled":
            gate = memlaw.Gate.sampled(given.A, given.b, given.c, given.d)
        else:
            gate = memlaw.Gate.sigmoid(given.bias, given.slope, given.inflow, given.readout)
    found = memlaw.first_chaos(law, gate, request.lags)
    return wire.GateReply(
        first_chaos_risk=quantity(found.first_chaos_risk),
        risk=quantity(found.risk),
        coefficients=found.coefficients.tolist(),
    )


def _bounds(request: wire.GateBoundsRequest) -> wire.GateBoundsReply:
    found = map(gate_bounds_curve(to_law(request.law)), request.modes)
    return wire.GateBoundsReply(
        rows=[
            wire.GateBoundsRow(
                modes=each.modes, upper=quantity(each.upper), lower=quantity(each.lower), kernel=kernel(each.kernel)
            )
            for each in found
        ]
    )


HANDLERS = [
    Handler(
        operations.STATE_GATE,
        _gate,
        lambda request: 0.05 + 2 * effort(request.law).integral + 2e-6 * request.lags,
        lags(26, "lags", default=16, most=65_536),
    ),
    Handler(
        operations.STATE_GATE_BOUNDS,
        _bounds,
        lambda request: sum(map(effort(request.law).design, request.modes)),
        rows(ROW_BYTES, "modes"),
    ),
]
