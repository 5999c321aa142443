"""The paper's Fig. 1, computed afresh."""

import math
from dataclasses import replace

import numpy as np

import memlaw
from memlaw.outcomes import ceiling
from memlaw_client.contract.state import FiniteContextReply
from memlaw_service.plots import budgets
from memlaw_service.plots.chart import BLACK, COLOURS, ORANGE, RED, RISK, Band, Curve, Level, Panel, Part, ladder

ALPHA = 1.1
MODES = [1, 2, 3, 4, 6, 9, 12, 16, 20, 25]

_MEMORIES = {0.05: "o", 0.15: "s", 0.3: "^", 0.45: "D"}


def figure_1(bounds: FiniteContextReply) -> list[Panel]:
    """`bounds` are those of the algebraic law with ALPHA, at MODES."""
    return [replace(budgets.states(bounds), title=f"(a) States, for weights j^−{ALPHA}"), _collapse(), _window()]


def _collapse() -> Panel:
    lengths = ladder(4096, 13)

    def curve(d: float, colour: str) -> Curve:
        scaled = [each * ceiling(memlaw.context_gap(memlaw.Fractional(d), each)) / d**2 for each in lengths]
        return Curve(f"d = {d}", lengths, scaled, colour, "joined", _MEMORIES[d])

    parts: list[Part] = [*map(curve, _MEMORIES, COLOURS), Level("The limit of Cor. 3", 1.0)]
    return Panel("(b) Context, for fractional noise", "Past values L", "L·gap/d²", parts, y_scale="linear")


def _window() -> Panel:
    d = np.geomspace(0.005, 0.49, 80)
    risks = [ceiling(memlaw.zero_memory_risk(memlaw.Fractional(each))) for each in d.tolist()]
    parts: list[Part] = [
        Curve("Risk of predicting zero", d, risks, RED),
        Curve("π²d²/6", d, math.pi**2 * d**2 / 6, BLACK, "dashed"),
        Band("Window of Thm. 5: d⁴ to d², constants omitted", d, d**4, d**2, ORANGE),
    ]
    return Panel("(c) Weak memory", "Memory d", RISK, parts)
