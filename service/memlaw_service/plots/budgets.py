"""What states, context and stability cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memlaw_client.contract.context import GapReply
from memlaw_client.contract.information import KlReply
from memlaw_client.contract.plan import PlanReply, StabilityBudget
from memlaw_client.contract.stability import FloorReply
from memlaw_client.contract.state import FiniteContextReply, StateBoundsReply
from memlaw_service.plots import lookback
from memlaw_service.plots.chart import BLACK, GREEN, GREY, RED, RISK, Band, Curve, Level, Panel, Part, column, numbers

# A plan's picture spans these shares of the best error, so that it serves other tolerances too.
SHARES = 1e-9, 1e-1
MARGIN = "Stability margin, −log ρ"


def states(reply: StateBoundsReply | FiniteContextReply) -> Panel:
    modes, upper, lower = (column(reply.rows, name) for name in ("modes", "upper", "lower"))
    parts: list[Part] = [
        Band("", modes, lower, upper),
        Curve("Best kernel found", modes, upper, style="joined"),
        Curve("No linear recurrence does better", modes, lower, style="dashed"),
    ]
    if isinstance(reply, FiniteContextReply):
        parts += [
            Curve("The paper's quadrature", modes, column(reply.rows, "quadrature_upper"), RED, "joined", "s"),
            Curve("The paper's Hankel section", modes, column(reply.rows, "hankel_lower"), GREEN, "joined", "^"),
        ]
    return Panel("States", "States r, spaced as √r", RISK, parts, x_scale="root")


def context(reply: GapReply) -> Panel:
    lengths = column(reply.rows, "context")
    parts = [
        Curve("Best predictor with this context", lengths, column(reply.rows, "gap")),
        Curve("Leading order", lengths, column(reply.rows, "leading_order"), RED, "dotted"),
    ]
    return Panel("Context", "Past values L", RISK, parts)


def floors(reply: FloorReply) -> Panel:
    with np.errstate(divide="ignore"):
        margins = -np.log(column(reply.rows, "contraction"))
    parts = [
        Curve("Floor", margins, column(reply.rows, "floor")),
        Curve("The paper's floor, Lem. 30", margins, column(reply.rows, "crossing_floor"), RED, "dashed"),
    ]
    return Panel("Stability", MARGIN, RISK, parts)


def divergence(reply: KlReply) -> Panel:
    lengths = column(reply.rows, "length")
    parts = [
        Curve("Divergence of the block", lengths, column(reply.rows, "kl")),
        Curve("Length times the rate", lengths, lengths * column(reply.rows, "rate"), RED, "dashed"),
        Curve("Size of their difference", lengths, np.abs(column(reply.rows, "remainder")), GREEN, "dotted"),
    ]
    return Panel("KL divergence", "Length T", "Nats", parts)


def with_asked(panel: Panel, asked: Sequence[float]) -> Panel:
    """Rings the values of the request on the panel's first curve."""
    first = next(part for part in panel.parts if isinstance(part, Curve))
    x, y = np.asarray(first.x), np.asarray(first.y)
    chosen = np.isclose(x[:, None], asked, rtol=1e-9, atol=0).any(axis=1)
    return replace(panel, parts=[*panel.parts, Curve("Asked for", x[chosen], y[chosen], BLACK, "ring")])


def plan(
    reply: PlanReply, bounds: StateBoundsReply, gaps: GapReply, margins: Sequence[tuple[float, StabilityBudget]]
) -> list[Panel]:
    """`margins` holds the stability budget at each of some tolerances. Only the marks depend on the plan's own."""
    risks, budgets = [each for each, _ in margins], [each for _, each in margins]
    reached, largest = column(budgets, "margin_reached"), column(budgets, "max_margin")
    stability = [
        Curve("A recurrence does this well", reached, risks),
        Curve("No recurrence does better", largest, risks, style="dashed"),
        Curve("Margin of the best kernel", column(budgets, "kernel_margin"), risks, GREEN, "dotted"),
    ]

    def mark(label: str, name: str, value: object, marker: str = "o") -> Curve:
        return Curve(label, numbers([value]), [reply.tolerance], BLACK, "ring", marker, name=f"mark-{name}")

    panels = {
        "states": (
            replace(states(bounds), x_label="States r", x_scale="log"),
            [mark("Needed", "states", reply.state.modes)],
        ),
        "context": (context(gaps), [mark("Needed", "context", reply.context.length)]),
        "stability": (
            Panel("Stability", MARGIN, RISK, stability),
            [
                mark("This margin is small enough", "reached", reply.stability.margin_reached),
                mark("Any larger one is ruled out", "limit", reply.stability.max_margin, "x"),
            ],
        ),
    }
    drawn = [
        replace(
            panel,
            name=f"frame-{name}",
            y_reach=[share * (reply.best_error or reply.law.variance) for share in SHARES],
            parts=[*panel.parts, Level("Tolerance", reply.tolerance, GREY, f"tolerance-{name}"), *marks],
        )
        for name, (panel, marks) in panels.items()
    ]
    return [lookback.look_back(reply.look_back), *drawn] if reply.look_back else drawn
