"""The error of a learned linear model against its look-back window."""

from collections.abc import Mapping
from typing import Any

from memlaw_client.contract.lookback import LookBack
from memlaw_frames.windows import common_window, relative_errors
from memlaw_service.plots.chart import BLACK, BLUE, RED, SKY, Curve, Panel, column

_WINDOW = "Look-back window L"
_MOST_SERIES = 50  # that get a curve of their own
# A far larger error, as of a window that is shorter than a season, would flatten the part that matters.
_HIGHEST = 1.6


def look_back(found: LookBack) -> Panel:
    windows, predicted, held_out = (column(found.rows, name) for name in ("window", "predicted", "held_out"))
    first = _first_shown(found)
    parts = [
        Curve(f"Predicted, if learned from {found.values:,} values", windows[first:], predicted[first:]),
        Curve("Held out, on the last quarter", windows[first:], held_out[first:], RED, "joined"),
        Curve(f"Best predicted window, {found.length:,}", [found.length], [predicted.min()], BLACK, "ring"),
    ]
    return Panel("Learned linear model", _WINDOW, "Mean squared error", parts, y_scale="linear")


def look_backs(panel: Mapping[Any, LookBack]) -> list[Panel]:
    """Each series' errors as multiples of its own least, so that they share an axis."""
    predicted = relative_errors(panel.values())
    common = common_window(panel)
    shortest = min(common / 4, *(window for window, each in predicted.items() if each < _HIGHEST * predicted[common]))

    def curve(label: str, errors: dict[int, float], *looks: Any) -> Curve:
        windows = [each for each in errors if each >= shortest]
        return Curve(label, windows, [errors[each] for each in windows], *looks)

    found = []
    for kind, title, colour in (("predicted", "Predicted", BLUE), ("held_out", "Held out, on the last quarter", RED)):
        if not (mean := relative_errors(panel.values(), kind)):
            continue
        each_label = "Each series" if len(panel) <= _MOST_SERIES else f"Each of the first {_MOST_SERIES} series"
        parts = [
            curve(each_label, relative_errors([each], kind), SKY, "thin")
            for each in list(panel.values())[:_MOST_SERIES]
        ]
        parts.append(curve("Their mean", mean, colour, "joined"))
        if common in mean:
            parts.append(Curve(f"Best predicted window for all, {common:,}", [common], [mean[common]], BLACK, "ring"))
        found.append(Panel(title, _WINDOW, "Error over the series' least", parts, y_scale="linear"))
    return found


def _first_shown(found: LookBack) -> int:
    least = min(row.predicted for row in found.rows)
    return next(
        index
        for index, row in enumerate(found.rows)
        if row.predicted < _HIGHEST * least or 4 * row.window > found.length
    )
