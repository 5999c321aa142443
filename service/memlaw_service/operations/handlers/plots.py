"""plots/…: each runs its operation, on more values where a curve needs them, and draws the reply."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

import memlaw
from memlaw.stability.budget import stability_budget
from memlaw.stability.floor import margin_of
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw_client.contract import laws, operations
from memlaw_client.contract.base import LONGEST
from memlaw_client.contract.context import GapReply, GapRequest, GapRow
from memlaw_client.contract.describing import describe
from memlaw_client.contract.plots import FIGURE_1, PLOTS, Drawing, Picture
from memlaw_client.contract.state import FiniteContextRequest, StateBoundsReply
from memlaw_service.operations.convert import differences_of, to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler
from memlaw_service.operations.handlers import context, forecast, information, plan, series, stability, state
from memlaw_service.plots import budgets, paper
from memlaw_service.plots import series as series_plots
from memlaw_service.plots.chart import Panel, ladder
from memlaw_service.plots.pictures import PICTURE_BYTES, picture

_PLAIN: dict[str, Handler[Any, Any]] = {
    handler.operation.name: handler
    for module in (plan, state, context, stability, information, series, forecast)
    for handler in module.HANDLERS
}

_DRAWING_SECONDS = 0.15
# A request with fewer values than this gets a whole curve around them.
_ENOUGH_VALUES = 5
_MODES = [*range(1, 13), 14, 16, 20, 24, 32, 48, 64]


def _handler(name: str, draw: Callable[[Any], Picture], cost: Callable[[Any], float]) -> Handler[Any, Picture]:
    return Handler(PLOTS[name], draw, lambda request: _DRAWING_SECONDS + cost(request), lambda _: PICTURE_BYTES)


def _curve(
    name: str,
    field: str,
    panel: Callable[[Any], Panel],
    around: Callable[[list[Any]], list[Any]],
    place: Callable[[Any], float] = float,
) -> Handler[Any, Picture]:
    """For an operation with a row for each value of a field. `place` is a value's position on the axis."""

    def widened(request: Any) -> Any:
        asked = getattr(request, field)
        more = around(asked) if len(set(asked)) < _ENOUGH_VALUES else []
        return request.model_copy(update={field: sorted({*asked, *more})})

    def draw(request: Any) -> Picture:
        drawn, asked = panel(_PLAIN[name].run(widened(request))), set(getattr(request, field))
        drawn = budgets.with_asked(drawn, list(map(place, asked))) if len(asked) < _ENOUGH_VALUES else drawn
        return picture([drawn], _title(request.law), request)

    return _handler(name, draw, lambda request: _PLAIN[name].cost(widened(request)))


def _title(law: laws.Law) -> str:
    words = describe(law)
    return words[0].upper() + words[1:]


def _fewer_modes(asked: list[int]) -> list[int]:
    return ladder(max(*asked, 4), 12)


def _shorter(asked: list[int]) -> list[int]:
    return ladder(max(*asked, 100), 24)


def _other_contractions(asked: list[float]) -> list[float]:
    lowest = max(min(*map(margin_of, asked), 0.1) / 100, 1e-12)
    contractions: list[float] = np.exp(-np.geomspace(lowest, 2, 30)).tolist()
    return contractions


def _plan(request: Any) -> Picture:
    reply = _PLAIN["plan"].run(request)
    law, horizon = to_law(reply.law), request.horizon
    lowest = min(reply.tolerance / 3, budgets.SHARES[0] * law.variance)
    bounds = list(_bounds_down_to(lowest, law, horizon))
    margins = [
        (each.upper, plan.to_stability(stability_budget(law, each.upper, each.kernel, request.gain, horizon), law))
        for each in bounds
        if isinstance(each.upper, float) and len(each.kernel)
    ]
    states = StateBoundsReply(rows=list(map(state.bounds_row, bounds)))
    panels = budgets.plan(reply, states, _gaps_down_to(lowest, reply.law, law, horizon), margins)
    return picture(panels, _title(reply.law), request)


def _bounds_down_to(lowest: float, law: memlaw.Law, horizon: int | None) -> Iterator[StateBounds]:
    # A long season has a plan, but no bounds.
    with suppress(memlaw.InputError):
        for each in map(bounds_curve(law, horizon), _MODES):
            if isinstance(each.upper, memlaw.Unresolved) or not each.upper:
                return
            yield each
            if each.upper < lowest:
                return


def _gaps_down_to(lowest: float, wire: laws.Law, law: memlaw.Law, horizon: int | None) -> GapReply:
    rows: list[GapRow] = []
    for length in ladder(horizon or LONGEST, 61):
        if horizon:
            rows.append(GapRow(context=length, gap=law.variance * law.energy_between(length, horizon).value))
        else:
            rows += _PLAIN["context/gap"].run(GapRequest(law=wire, context=[length])).rows
        if not isinstance(gap := rows[-1].gap, float) or gap < lowest:
            break
    return GapReply(rows=rows)


def _plan_seconds(request: Any) -> float:
    each = effort(request.law) if request.law else None
    curves = 8 * (each.design(8, request.horizon) + 5 * each.gap) if each else 0.1
    return curves + _PLAIN["plan"].cost(request)


def _estimate(request: Any) -> Picture:
    reply, values = _PLAIN["estimate"].run(request), series.values_of(request.series)
    panels = series_plots.estimate(reply, to_law(reply.law), differences_of(reply.law), values, request.transform)
    return picture(panels, f"{reply.length:,} values, and the law that fits them", request)


def _forecast(request: Any) -> Picture:
    reply = _PLAIN["forecast"].run(request)
    law = request.law or (reply.estimate or reply.forecaster).law
    return picture(series_plots.forecast(reply, series.values_of(request.series)), _title(law), request)


def _figure_1(request: Drawing) -> Picture:
    bounds = FiniteContextRequest(law=laws.Algebraic(alpha=paper.ALPHA), modes=paper.MODES)
    reply = _PLAIN[operations.STATE_FINITE_CONTEXT_BOUNDS.name].run(bounds)
    return picture(paper.figure_1(reply), "What long memory costs, in units of the innovation variance", request)


HANDLERS = [
    _handler("plan", _plan, _plan_seconds),
    _curve("state/bounds", "modes", budgets.states, _fewer_modes),
    _curve("state/finite-context-bounds", "modes", budgets.states, _fewer_modes),
    _curve("context/gap", "context", budgets.context, _shorter),
    _curve("stability/floor", "contraction", budgets.floors, _other_contractions, margin_of),
    _curve("information/kl", "length", budgets.divergence, _shorter),
    _handler("estimate", _estimate, _PLAIN["estimate"].cost),
    _handler("forecast", _forecast, _PLAIN["forecast"].cost),
    Handler(FIGURE_1, _figure_1, lambda _: 3.0, lambda _: PICTURE_BYTES),
]
