"""state/…, apart from the gates"""

import math

import memlaw
from memlaw.stability.capped import CappedSearch
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw.state.wider_classes.finite_context import finite_context_curve
from memlaw_client.contract import operations
from memlaw_client.contract import state as wire
from memlaw_service.operations.convert import kernel, optional, quantity, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler, rows

ROW_BYTES = 7000


def _bounds(request: wire.StateBoundsRequest) -> wire.StateBoundsReply:
    found = map(bounds_curve(to_law(request.law), request.horizon), request.modes)
    return wire.StateBoundsReply(rows=list(map(bounds_row, found)))


def bounds_row(found: StateBounds) -> wire.StateBoundsRow:
    upper, lower = quantity(found.upper), quantity(found.lower)
    return wire.StateBoundsRow(modes=found.modes, upper=upper, lower=lower, kernel=kernel(found.kernel))


def _finite_context(request: wire.FiniteContextRequest) -> wire.FiniteContextReply:
    found = map(finite_context_curve(to_law(request.law)), request.modes)
    return wire.FiniteContextReply(
        rows=[
            wire.FiniteContextRow(
                modes=each.modes,
                upper=quantity(each.upper),
                lower=quantity(each.lower),
                context=each.context,
                quadrature_upper=optional(each.quadrature_upper),
                hankel_lower=optional(each.hankel_lower),
                kernel=kernel(each.kernel),
            )
            for each in found
        ]
    )


def _compress(request: wire.CompressRequest) -> wire.CompressReply:
    found = memlaw.compress(to_law(request.law), request.context, request.relative_error)
    return wire.CompressReply(
        modes=len(found.kernel),
        relative_error=found.relative_error,
        risk=quantity(found.risk),
        kernel=kernel(found.kernel),
    )


def _compress_cost(request: wire.CompressRequest) -> float:
    modes = math.log(2 / request.relative_error) * math.log(4 * request.context) / math.pi**2
    return 0.03 + 3.5e-6 * modes**3


def _short_memory(request: wire.ShortMemoryRequest) -> wire.ShortMemoryReply:
    def row(d: float) -> wire.ShortMemoryRow:
        found = memlaw.short_memory(d, request.tolerance, request.variance)
        result = wire.ShortMemoryRow(
            d=d,
            zero_memory_risk=quantity(found.zero_memory_risk),
            harmonic_risk=quantity(found.harmonic_risk),
            regime=found.regime,
            modes=found.best.modes,
            modes_lower=found.best.modes_lower,
            scale=found.scale,
            best_kernel=kernel(found.best.kernel),
        )
        if built := found.construction:
            result.construction_modes, result.context = len(built.kernel), built.context
            result.risk, result.kernel = quantity(built.risk), kernel(built.kernel)
        return result

    return wire.ShortMemoryReply(rows=list(map(row, request.d)))


def _capped(request: wire.CappedRequest) -> wire.CappedReply:
    search = CappedSearch(to_law(request.law), request.gain, request.horizon)

    def row(modes: int, contraction: float) -> wire.CappedRow:
        found = search.best(modes, contraction)
        return wire.CappedRow(
            modes=modes,
            contraction=contraction,
            upper=quantity(found.upper),
            lower=quantity(found.lower),
            floor=found.floor,
            kernel=kernel(found.kernel),
        )

    return wire.CappedReply(rows=[row(modes, each) for modes in request.modes for each in request.contraction])


def _capped_cost(request: wire.CappedRequest) -> float:
    return len(request.contraction) * sum(effort(request.law).search * (1 + min(modes, 8)) for modes in request.modes)


HANDLERS = [
    Handler(
        operations.STATE_BOUNDS,
        _bounds,
        lambda request: sum(effort(request.law).design(modes, request.horizon) for modes in set(request.modes)),
        rows(ROW_BYTES, "modes"),
    ),
    Handler(
        operations.STATE_FINITE_CONTEXT_BOUNDS,
        _finite_context,
        lambda request: (
            0.05 + sum(0.015 * modes + 2 * effort(request.law).design(modes, horizon=1) for modes in request.modes)
        ),
        rows(ROW_BYTES, "modes"),
    ),
    Handler(operations.STATE_COMPRESS, _compress, _compress_cost, rows(13_000)),
    Handler(operations.STATE_SHORT_MEMORY, _short_memory, lambda request: 0.15 * len(request.d), rows(17_000, "d")),
    Handler(operations.STATE_CAPPED, _capped, _capped_cost, rows(ROW_BYTES, "modes", "contraction")),
]
