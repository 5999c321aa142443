"""plots/…: each runs its operation, on more values where a curve needs them, and draws the reply."""

import bisect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

import memlaw
from memlaw.context.gap import flagged_gaps
from memlaw.laws.ahead import ahead
from memlaw.series.aligned import Aligned
from memlaw.stability.budget import stability_budget
from memlaw.stability.floor import margin_of
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw_client.contract import laws
from memlaw_client.contract.base import LONGEST
from memlaw_client.contract.context import GapReply, GapRow
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.plan import StabilityBudget
from memlaw_client.contract.plots import FIGURE_1, PLOTS, Drawing, Picture
from memlaw_client.contract.state import FiniteContextRequest, StateBoundsReply, StateBoundsRow
from memlaw_service.operations.convert import filled, positive
from memlaw_service.operations.cost import Cost
from memlaw_service.operations.handler import HANDLERS, handles
from memlaw_service.operations.handlers import context, forecast, information, layers, plan, series, stability, state  # noqa: F401
from memlaw_service.plots import budgets, paper
from memlaw_service.plots import layers as layer_plots
from memlaw_service.plots import series as series_plots
from memlaw_service.plots.chart import Panel, ladder
from memlaw_service.plots.pictures import PICTURE_BYTES, picture

# Drawing alone takes this long.
_DRAWING_SECONDS = 0.15
# A request with fewer values than this gets a whole curve around them.
_ENOUGH_VALUES = 5
_MODES = [*range(1, 13), 14, 16, 20, 24, 32, 48, 64]


def _plain(name: str, request: Any) -> Any:
    return HANDLERS[name].run(request)


def _draws(name: str, draw: Callable[[Any], Picture]) -> None:
    """A picture has the example of its operation, and costs about as much as five of its rows."""
    own = HANDLERS[name].cost
    seconds, quick = (_DRAWING_SECONDS + min(5 * each, 0.6) for each in (own.seconds, own.quick or own.seconds))
    handles(PLOTS[name], Cost(seconds, PICTURE_BYTES, quick=quick), **HANDLERS[name].example)(draw)


def _curve(
    name: str,
    field: str,
    panel: Callable[[Any], Panel],
    around: Callable[[list[Any]], list[Any]],
    place: Callable[[Any], float] = float,
) -> None:
    """For an operation with a row for each value of a field. `place` is a value's position on the axis."""

    def widened(request: Any) -> Any:
        asked = getattr(request, field)
        more = around(asked) if len(set(asked)) < _ENOUGH_VALUES else []
        return request.model_copy(update={field: sorted({*asked, *more})})

    def draw(request: Any) -> Picture:
        drawn, asked = panel(_plain(name, widened(request))), set(getattr(request, field))
        drawn = budgets.with_asked(drawn, list(map(place, asked))) if len(asked) < _ENOUGH_VALUES else drawn
        return picture([drawn], _title(request.law) + _forecast_words(request), request)

    _draws(name, draw)


def _title(law: laws.Law) -> str:
    words = law.describe()
    return words[0].upper() + words[1:]


def _forecast_words(request: Any) -> str:
    """Nothing for one step."""
    return f": {forecast_words(request.lead, request.predict)}" if getattr(request, "lead", 1) > 1 else ""


def _fewer_modes(asked: list[int]) -> list[int]:
    return ladder(max(*asked, 4), 12)


def _shorter(asked: list[int]) -> list[int]:
    return ladder(max(*asked, 100), 24)


def _other_contractions(asked: list[float]) -> list[float]:
    lowest = max(min(*map(margin_of, asked), 0.1) / 100, 1e-12)
    contractions: list[float] = np.exp(-np.geomspace(lowest, 2, 30)).tolist()
    return contractions


def _plan(request: Any) -> Picture:
    reply = _plain("plan", request)
    differences = memlaw.as_model(request.model).differences if request.model else None
    law, horizon = ahead(reply.law, request.lead, request.predict, differences=differences), request.horizon
    lowest = min(reply.tolerance / 3, budgets.SHARES[0] * reply.best_error)
    bounds = list(_bounds_down_to(lowest, law, horizon))
    margins = list(_margins(bounds, law, request.gain, horizon))
    states, gaps = filled(StateBoundsReply, rows=bounds), _gaps_down_to(lowest, law, horizon)
    # A seasonal plan can go further than the curves are worked out, so its own figures end them.
    own, window = reply.state, reply.context
    if isinstance(own.risk, float) and own.risk and own.modes > max((each.modes for each in bounds), default=0):
        # A lower bound for so many states can take a minute, and 0 is not drawn.
        states.rows.append(StateBoundsRow(modes=own.modes, upper=own.risk, lower=0.0, kernel=own.kernel))
    if own.modes and all(risk > reply.tolerance for risk, _ in margins):
        margins.append((reply.tolerance, reply.stability))
    # So can any plan near its horizon, whose own gap of 0 is not drawn.
    if all(window.length > each.context for each in gaps.rows if each.gap):
        bisect.insort(gaps.rows, GapRow(context=window.length, gap=window.gap), key=attrgetter("context"))
    panels = budgets.plan(reply, states, gaps, margins)
    return picture(panels, _title(reply.law) + _forecast_words(request), request)


def _bounds_down_to(lowest: float, law: memlaw.Law, horizon: int | None) -> Iterator[StateBounds]:
    # A long season has a plan, but no bounds.
    with suppress(memlaw.InputError):
        for each in map(bounds_curve(law, horizon), _MODES):
            if isinstance(each.upper, memlaw.Unresolved) or not each.upper:
                return
            yield each
            if each.upper < lowest:
                return


def _margins(
    bounds: list[StateBounds], law: memlaw.Law, gain: float | None, horizon: int | None
) -> Iterator[tuple[float, StabilityBudget]]:
    # The window that a small risk needs may be out of reach.
    with suppress(memlaw.InputError):
        for each in bounds:
            if isinstance(each.upper, float) and len(each.kernel):
                yield each.upper, plan.to_stability(stability_budget(law, each.upper, each.kernel, gain, horizon))


def _gaps_down_to(lowest: float, law: memlaw.Law, horizon: int | None) -> GapReply:
    rows: list[GapRow] = []
    # The gaps of some laws are worked out only so far.
    with suppress(memlaw.InputError):
        for length in ladder(horizon or LONGEST, 61):
            if horizon:
                rows.append(GapRow(context=length, gap=law.variance * law.energy_between(length, horizon).value))
            else:
                gap, leading = flagged_gaps(law, [length])[0], positive(memlaw.leading_order(law, length), law)
                rows.append(filled(GapRow, context=length, gap=gap, leading_order=leading))
            if not isinstance(last := rows[-1].gap, float) or last < lowest:
                break
    return GapReply(rows=rows)


def _estimate(request: Any) -> Picture:
    reply = _plain("estimate", request)
    model = memlaw.as_model(reply.model)
    panels = series_plots.estimate(reply, model, Aligned.of(series.series_of(request), model.calendar))
    return picture(panels, f"{reply.length:,} values, and the law that fits them", request)


def _forecast(request: Any) -> Picture:
    reply = _plain("forecast", request)
    law = request.law or (reply.estimate or request.model or reply.forecaster).law
    given = request.model or (reply.estimate and reply.estimate.model)
    model = memlaw.as_model(given) if given else memlaw.Model(law)
    values = replace(model, transform=None).transformed(Aligned.of(series.series_of(request), model.calendar))
    return picture(series_plots.forecast(reply, values), _title(law), request)


def _backtest(request: Any) -> Picture:
    asked = set(request.horizon)
    horizons = (
        sorted({*asked, *ladder(max(asked), 16 - len(asked))}) if len(asked) < _ENOUGH_VALUES else request.horizon
    )
    reply = _plain("backtest", request.model_copy(update={"horizon": horizons}))
    return picture(series_plots.backtest(reply), f"Out of sample, from windows of {reply.window:,} values", request)


def _audit(request: Any) -> Picture:
    reply = layers.audited(request, by_channel=False)
    return picture(layer_plots.panels(reply), _title(request.law) if request.law else layer_plots.TITLE, request)


@handles(FIGURE_1, Cost(3.0, PICTURE_BYTES), format="svg")
def _figure_1(request: Drawing) -> Picture:
    bounds = FiniteContextRequest(law=laws.Algebraic(alpha=paper.ALPHA), modes=paper.MODES)
    reply = _plain("state/finite-context-bounds", bounds)
    return picture(paper.figure_1(reply), "What long memory costs, in units of the innovation variance", request)


_draws("plan", _plan)
_draws("estimate", _estimate)
_draws("forecast", _forecast)
_draws("backtest", _backtest)
_draws("audit", _audit)
_curve("state/bounds", "modes", budgets.states, _fewer_modes)
_curve("state/finite-context-bounds", "modes", budgets.states, _fewer_modes)
_curve("context/gap", "context", budgets.context, _shorter)
_curve("stability/floor", "contraction", budgets.floors, _other_contractions, margin_of)
_curve("information/kl", "length", budgets.divergence, _shorter)
