"""state/…"""

import math
from dataclasses import replace
from statistics import fmean

import memlaw
from memlaw import as_law
from memlaw.context.predictor import MOST_PATH_WEIGHTS
from memlaw.errors import inside
from memlaw.kernels.path import MOST_LISTED_READOUTS
from memlaw.numerics.parts import parts
from memlaw.stability.capped import CappedSearch
from memlaw.state.optimal.bounds import bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.wider_classes.finite_context import finite_context_curve
from memlaw.state.wider_classes.gate import gate_bounds_curve
from memlaw_client.contract import gate as gates
from memlaw_client.contract import state as wire
from memlaw_service.operations.convert import filled, target_of
from memlaw_service.operations.cost import NUMBER_BYTES, Cost, Fields, count, items, sizes_in
from memlaw_service.operations.handler import ARFIMA, LAW, POWER_LAW, handles


def kernel_numbers(fields: Fields, states: float) -> float:
    """A weight and a rate for each state, and for a path a weight for each lead as well."""
    readouts = states * count("lead")(fields) if fields.get("predict") == "path" else 0
    return 2 * states + (readouts if readouts <= MOST_LISTED_READOUTS else 0)


def _of_each_kernel(fields: Fields) -> float:
    numbers = items("contraction")(fields) * sum(kernel_numbers(fields, each) for each in _states(fields))
    return numbers if numbers <= 2 * MOST_PATH_WEIGHTS else 0


def _states(fields: Fields) -> list[float]:
    return sizes_in(fields, "modes", MOST_MODES)


def _searching(fields: Fields) -> float:
    """In units of a search for eight states."""
    return max(fmean(_states(fields)) / 8, 0.5)


_BY_MODES = Cost(0.06, 120, items("modes"), quick=5e-3, numbers=_of_each_kernel, effort=_searching)
_GATE = {"kind": "sigmoid", "bias": [0], "slope": [1], "inflow": [1], "readout": [1]}


@handles("state/bounds", _BY_MODES, law=ARFIMA, modes=[2])
def _bounds(request: wire.StateBoundsRequest) -> wire.StateBoundsReply:
    if request.predict == "path" and (weights := sum(request.modes) * request.lead) > MOST_PATH_WEIGHTS:
        cause = f"These kernels have {weights:,} weights in all."
        raise memlaw.InputError("too_long", "modes", cause, f"Ask for at most {MOST_PATH_WEIGHTS:,} at a time.")
    curve = bounds_curve(target_of(request), request.horizon)
    return filled(wire.StateBoundsReply, rows=map(curve, parts(request.modes)))


@handles("state/finite-context-bounds", replace(_BY_MODES, seconds=0.2, quick=None), law=POWER_LAW, modes=[1])
def _finite_context(request: wire.FiniteContextRequest) -> wire.FiniteContextReply:
    return filled(wire.FiniteContextReply, rows=map(finite_context_curve(as_law(request.law)), parts(request.modes)))


@handles("state/compress", Cost(0.05, 1000), law=LAW, context=100, relative_error=0.01)
def _compress(request: wire.CompressRequest) -> wire.CompressReply:
    options = request.model_dump(include={"between_lags", "keep_mass"})
    found = memlaw.compress(request.law, request.context, request.relative_error, **options)
    total = found.law_total_mass if math.isfinite(found.law_total_mass) else None
    return filled(wire.CompressReply, found, modes=len(found.kernel), law_total_mass=total)


@handles("state/short-memory", Cost(0.12, 600, items("d")), d=[0.01], tolerance=1e-5)
def _short_memory(request: wire.ShortMemoryRequest) -> wire.ShortMemoryReply:
    def row(d: float) -> wire.ShortMemoryRow:
        found = memlaw.short_memory(d, request.tolerance, request.variance)
        best, built = found.best, found.construction
        fields = vars(built) | {"construction_modes": len(built.kernel)} if built else {}
        fields |= {"modes": best.modes, "modes_lower": best.modes_lower, "best_kernel": best.kernel}
        return filled(wire.ShortMemoryRow, found, d=d, **fields)

    return wire.ShortMemoryReply(rows=list(map(row, parts(request.d))))


_CAPPED = Cost(0.06, 140, items("modes", "contraction"), numbers=_of_each_kernel, effort=_searching)


@handles("state/capped", _CAPPED, law=POWER_LAW, modes=[1], contraction=[0.8], gain=4, horizon=64)
def _capped(request: wire.CappedRequest) -> wire.CappedReply:
    search = CappedSearch(as_law(request.law), request.gain, request.horizon)
    return wire.CappedReply(
        rows=[
            filled(wire.CappedRow, search.best(modes, each), modes=modes, contraction=each)
            for modes in request.modes
            for each in parts(request.contraction)
        ]
    )


@handles("state/gate", Cost(5e-6, NUMBER_BYTES, count("lags", default=16), fixed=90), law=POWER_LAW, gate=_GATE)
def _gate(request: gates.GateRequest) -> gates.GateReply:
    law, maps = as_law(request.law), request.gate.model_dump()
    with inside("gate"):
        gate = getattr(memlaw.Gate, maps.pop("kind"))(**maps)
    return filled(gates.GateReply, memlaw.first_chaos(law, gate, request.lags))


@handles("state/gate-bounds", _BY_MODES, law=POWER_LAW, modes=[2])
def _gate_bounds(request: gates.GateBoundsRequest) -> gates.GateBoundsReply:
    return filled(gates.GateBoundsReply, rows=map(gate_bounds_curve(as_law(request.law)), parts(request.modes)))
