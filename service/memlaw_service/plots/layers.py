"""The timescales of a model's layers, and their risks under a law."""

from dataclasses import replace
from functools import partial

import numpy as np

from memlaw_client.contract.layers import AuditReply
from memlaw_service.plots.chart import BLACK, BLUE, GREEN, RED, RISK, SKY, Curve, Level, Panel, Part, column

TITLE = "How far back each layer reaches"

_LAYER = "Recurrent layer, counted from 0"


def panels(reply: AuditReply) -> list[Panel]:
    """Ranges are bars, which show for a single layer too."""
    layers = reply.layers or []
    places, values = np.arange(len(layers)), partial(column, layers)
    shortest, low, median, high, longest = np.transpose([each.timescales for each in layers])
    reach = [
        Curve("Reach: every mode is below 1% after it", places, values("reach"), RED, "joined", "v"),
        Curve("Longest and shortest timescale", places, longest, SKY, "points", "_", (shortest, longest)),
        Curve("", places, shortest, SKY, "points", "_"),
        Curve("Median timescale, and the middle 80%", places, median, BLUE, "points", spread=(low, high)),
    ]
    title = "Timescales at the bias; the input moves them" if reply.step_note else "Timescales"
    found = [Panel(title, _LAYER, "Steps", reach)]
    if reply.zero_risk is not None:
        alone = values("best_channel_risk"), values("worst_channel_risk")
        risks: list[Part] = [
            Curve(
                "One channel: median, best and worst", places, values("median_channel_risk"), BLUE, "points", "o", alone
            ),
            Curve("All channels, with moderate weights", places, values("readout_risk"), RED, "joined", "s"),
            Curve("All channels, with any weights", places, values("risk"), GREEN, "joined", "^"),
        ]
        if isinstance(reply.zero_risk, float):
            risks.insert(0, Level("Predicting zero", reply.zero_risk, BLACK))
        found.append(Panel("The best readout", _LAYER, RISK, risks))
    return [replace(each, x_scale="linear") for each in found]
