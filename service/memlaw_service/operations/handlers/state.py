"""state/…"""

import math
from dataclasses import replace

import memlaw
from memlaw import as_law
from memlaw.errors import inside
from memlaw.kernels.path import MOST_LISTED_READOUTS
from memlaw.stability.capped import CappedSearch
from memlaw.state.optimal.bounds import bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.wider_classes.finite_context import finite_context_curve
from memlaw.state.wider_classes.gate import gate_bounds_curve
from memlaw_client.contract import gate as gates
from memlaw_client.contract import state as wire
from memlaw_service.operations.convert import filled, target_of
from memlaw_service.operations.cost import Cost, Fields, count, items
from memlaw_service.operations.handler import ARFIMA, LAW, POWER_LAW, handles

# A kernel of 64 states.
ROW_BYTES = 7000


def path_numbers(fields: Fields, states: int) -> int:
    """The weights and phases of a path's kernel."""
    return 2 * min(states * count("lead")(fields), MOST_LISTED_READOUTS)


def _of_each_kernel(fields: Fields) -> int:
    return items("modes")(fields) * path_numbers(fields, MOST_MODES)


_BY_MODES = Cost(0.06, ROW_BYTES, items("modes"), quick=5e-3)
_GATE = {"kind": "sigmoid", "bias": [0], "slope": [1], "inflow": [1], "readout": [1]}


@handles("state/bounds", replace(_BY_MODES, readouts=_of_each_kernel), law=ARFIMA, modes=[2])
def _bounds(request: wire.StateBoundsRequest) -> wire.StateBoundsReply:
    return filled(wire.StateBoundsReply, rows=map(bounds_curve(target_of(request), request.horizon), request.modes))


@handles("state/finite-context-bounds", Cost(0.3, ROW_BYTES, items("modes")), law=POWER_LAW, modes=[1])
def _finite_context(request: wire.FiniteContextRequest) -> wire.FiniteContextReply:
    return filled(wire.FiniteContextReply, rows=map(finite_context_curve(as_law(request.law)), request.modes))


@handles("state/compress", Cost(0.2, 13_000), law=LAW, context=100, relative_error=0.01)
def _compress(request: wire.CompressRequest) -> wire.CompressReply:
    options = request.model_dump(include={"between_lags", "keep_mass"})
    found = memlaw.compress(request.law, request.context, request.relative_error, **options)
    total = found.law_total_mass if math.isfinite(found.law_total_mass) else None
    return filled(wire.CompressReply, found, modes=len(found.kernel), law_total_mass=total)


@handles("state/short-memory", Cost(0.12, 17_000, items("d")), d=[0.01], tolerance=1e-5)
def _short_memory(request: wire.ShortMemoryRequest) -> wire.ShortMemoryReply:
    def row(d: float) -> wire.ShortMemoryRow:
        found = memlaw.short_memory(d, request.tolerance, request.variance)
        best, built = found.best, found.construction
        fields = vars(built) | {"construction_modes": len(built.kernel)} if built else {}
        fields |= {"modes": best.modes, "modes_lower": best.modes_lower, "best_kernel": best.kernel}
        return filled(wire.ShortMemoryRow, found, d=d, **fields)

    return wire.ShortMemoryReply(rows=list(map(row, request.d)))


_CAPPED = Cost(0.12, ROW_BYTES, items("modes", "contraction"))


@handles("state/capped", _CAPPED, law=POWER_LAW, modes=[1], contraction=[0.8], gain=4, horizon=64)
def _capped(request: wire.CappedRequest) -> wire.CappedReply:
    search = CappedSearch(as_law(request.law), request.gain, request.horizon)
    return wire.CappedReply(
        rows=[
            filled(wire.CappedRow, search.best(modes, each), modes=modes, contraction=each)
            for modes in request.modes
            for each in request.contraction
        ]
    )


@handles("state/gate", Cost(1e-6, 26, count("lags", default=16)), law=POWER_LAW, gate=_GATE)
def _gate(request: gates.GateRequest) -> gates.GateReply:
    law, maps = as_law(request.law), request.gate.model_dump()
    with inside("gate"):
        gate = getattr(memlaw.Gate, maps.pop("kind"))(**maps)
    return filled(gates.GateReply, memlaw.first_chaos(law, gate, request.lags))


@handles("state/gate-bounds", _BY_MODES, law=POWER_LAW, modes=[2])
def _gate_bounds(request: gates.GateBoundsRequest) -> gates.GateBoundsReply:
    return filled(gates.GateBoundsReply, rows=map(gate_bounds_curve(as_law(request.law)), request.modes))
