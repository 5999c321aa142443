"""The curves around a plan: its three budgets at other tolerances."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter

import memlaw
from memlaw.context.gap import flagged_gaps
from memlaw.laws.ahead import ahead
from memlaw.stability.budget import stability_budget
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw_client.contract.base import LONGEST
from memlaw_client.contract.context import GapReply, GapRow
from memlaw_client.contract.plan import PlanReply, PlanRequest, StabilityBudget
from memlaw_client.contract.state import StateBoundsReply, StateBoundsRow
from memlaw_service.operations.convert import filled, positive
from memlaw_service.operations.handlers.plan import to_stability
from memlaw_service.plots import budgets
from memlaw_service.plots.chart import Panel, ladder

_MODES = [*range(1, 13), 14, 16, 20, 24, 32, 48, 64]


def plan_panels(request: PlanRequest, reply: PlanReply) -> list[Panel]:
    differences = memlaw.as_model(request.model).differences if request.model else None
    law, horizon = ahead(reply.law, request.lead, request.predict, differences=differences), request.horizon
    lowest = min(reply.tolerance / 3, budgets.SHARES[0] * (reply.best_error or reply.law.variance))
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
    return budgets.plan(reply, states, gaps, margins)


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
                yield each.upper, to_stability(stability_budget(law, each.upper, each.kernel, gain, horizon))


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
