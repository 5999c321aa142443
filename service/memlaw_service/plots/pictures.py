"""Panels to the reply that holds their picture."""

import base64

from memlaw_client.contract.plots import Drawing, Picture
from memlaw_service.plots.chart import Panel

# A usual picture's JSON.
PICTURE_BYTES = 75_000


def picture(panels: list[Panel], title: str, drawing: Drawing) -> Picture:
    # Imported here because loading matplotlib takes longer than most answers.
    from memlaw_service.plots.render import render

    data = render(panels, drawing.title or title, drawing.format, stacked=drawing.stacked)
    return Picture(format=drawing.format, data=base64.b64encode(data).decode())
