"""plots/…: each runs its operation, on more values where a curve needs them, and draws the reply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import memlaw
from memlaw.series.aligned import Aligned
from memlaw.stability.floor import margin_of
from memlaw_client.contract import laws
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.plots import FIGURE_1, PLOTS, Drawing, Picture
from memlaw_client.contract.state import FiniteContextRequest
from memlaw_service.operations.cost import Cost
from memlaw_service.operations.handler import HANDLERS, handles
from memlaw_service.operations.handlers import context, forecast, information, layers, plan, series, stability, state  # noqa: F401
from memlaw_service.operations.plan_curves import plan_panels
from memlaw_service.operations.requests import series_of
from memlaw_service.plots import budgets, paper
from memlaw_service.plots import layers as layer_plots
from memlaw_service.plots import series as series_plots
from memlaw_service.plots.chart import Panel, ladder
from memlaw_service.plots.pictures import PICTURE_BYTES, picture

# Drawing alone takes this long.
_DRAWING_SECONDS = 0.15
# A request with fewer values than this gets a whole curve around them.
_ENOUGH_VALUES = 5


def _plain(name: str, request: Any) -> Any:
    return HANDLERS[name].run(request)


def _draws(name: str, draw: Callable[[Any], Picture], *, is_one_row: bool = False) -> None:
    """A picture has the example of its operation, and costs about as much as five of its rows."""
    own = HANDLERS[name].cost
    seconds, quick = (_DRAWING_SECONDS + min(5 * each, 0.6) for each in (own.seconds, own.quick or own.seconds))
    cost = Cost(seconds, PICTURE_BYTES, quick=quick)
    handles(PLOTS[name], replace(cost, effort=own.effort) if is_one_row else cost, **HANDLERS[name].example)(draw)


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
    panels = plan_panels(request, reply)
    return picture(panels, _title(reply.law) + _forecast_words(request), request)


def _estimate(request: Any) -> Picture:
    reply = _plain("estimate", request)
    model = memlaw.as_model(reply.model)
    panels = series_plots.estimate(reply, model, Aligned.of(series_of(request), model.calendar))
    return picture(panels, f"{reply.length:,} values, and the law that fits them", request)


def _forecast(request: Any) -> Picture:
    reply = _plain("forecast", request)
    law = request.law or (reply.estimate or request.model or reply.forecaster).law
    given = request.model or (reply.estimate and reply.estimate.model)
    model = memlaw.as_model(given) if given else memlaw.Model(law)
    values = replace(model, transform=None).transformed(Aligned.of(series_of(request), model.calendar))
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


_draws("plan", _plan, is_one_row=True)
_draws("estimate", _estimate)
_draws("forecast", _forecast)
_draws("backtest", _backtest, is_one_row=True)
_draws("audit", _audit)
_curve("state/bounds", "modes", budgets.states, _fewer_modes)
_curve("state/finite-context-bounds", "modes", budgets.states, _fewer_modes)
_curve("context/gap", "context", budgets.context, _shorter)
_curve("stability/floor", "contraction", budgets.floors, _other_contractions, margin_of)
_curve("information/kl", "length", budgets.divergence, _shorter)
