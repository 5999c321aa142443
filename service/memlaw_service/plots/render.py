"""The one place where a chart is drawn."""

import io
import math
import re
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from memlaw.numerics.arrays import Floats
from memlaw_client.contract.plots import Format
from memlaw_service.plots.chart import GREY, Band, Curve, Level, Panel, Part, Scale

_PANEL_INCHES = 4.3
_PLOT_INCHES = 3.3
_LEGEND_LINE_INCHES = 0.19
_LETTERS_A_PANEL = 44

# Users' names are never read as formulas, and an SVG keeps its text as text.
_SETTINGS: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "memlaw",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
}
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"marker": ""},
    "thin": {"marker": "", "linewidth": 0.7},
    "dashed": {"marker": "", "linestyle": "--"},
    "dotted": {"marker": "", "linestyle": ":"},
    "points": {"linestyle": "", "markersize": 4},
    "joined": {"markersize": 4},
    "marked": {"markersize": 5, "markevery": 0.1},
    "floor": {"linestyle": ":"},
    "ring": {"linestyle": "", "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.8, "zorder": 5},
}
# Without dates, the same chart gives the same file.
_METADATA: dict[Format, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def render(panels: list[Panel], title: str, format: Format, *, stacked: bool = False) -> bytes:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing, output = figure(panels, title, stacked), io.BytesIO()
        drawing.savefig(output, format=format, dpi=150, metadata=_METADATA[format])
    data = output.getvalue()
    for axes in drawing.axes if format == "svg" else ():
        if name := axes.patch.get_gid():
            limits = " ".join(str(float(each)) for each in (*axes.get_xlim(), *axes.get_ylim()))
            data = data.replace(f'<g id="{name}"'.encode(), f'<g id="{name}" data-limits="{limits}"'.encode())
    return data


def figure(panels: list[Panel], title: str, stacked: bool) -> Figure:
    """Each legend has a strip of its own under its panel, so that it can cover nothing."""
    count = len(panels)
    columns = 1 if stacked else 2 if count == 4 else count
    rows = [panels[start : start + columns] for start in range(0, count, columns)]
    heights = [
        inches for row in rows for inches in (_PLOT_INCHES, _LEGEND_LINE_INCHES * (1 + max(map(_legend_lines, row))))
    ]
    scale = 1.5 if count == 1 and not stacked else 1
    title = _wrapped(title, int(_LETTERS_A_PANEL * columns * scale * 0.85))
    size = _PANEL_INCHES * columns * scale, sum(heights) + 0.75 * len(rows) + 0.25 * (1 + title.count("\n"))
    drawing = Figure(figsize=size, layout="constrained")
    drawing.suptitle(title)
    grid = drawing.add_gridspec(len(heights), columns, height_ratios=heights)
    for index, panel in enumerate(panels):
        row, place = divmod(index, columns)
        axes, strip = (drawing.add_subplot(grid[2 * row + each, place]) for each in (0, 1))
        handles = _draw(axes, panel)
        axes.set_title(_wrapped(panel.title, _LETTERS_A_PANEL - 6), loc="left", fontsize=10, fontweight="bold")
        strip.set_axis_off()
        if handles:
            labels = [_wrapped(label, _LETTERS_A_PANEL) for label in handles]
            legend = strip.legend(
                handles.values(), labels, loc="upper left", borderaxespad=0, frameon=False, fontsize=9
            )
            legend.set_in_layout(False)
    return drawing


def _legend_lines(panel: Panel) -> int:
    return sum(
        1 + _wrapped(label, _LETTERS_A_PANEL).count("\n") for label in {part.label for part in panel.parts} - {""}
    )


def _wrapped(text: str, width: int) -> str:
    """Control characters would make an SVG invalid."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, width, max_lines=4, placeholder=" …")


def _draw(axes: Axes, panel: Panel) -> dict[str, Any]:
    """Returns the legend's entries."""
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    handles, points = {}, []
    for part in panel.parts:
        x = _drawable([math.nan] if isinstance(part, Level) else part.x, panel.x_scale)
        heights: list[ArrayLike] = [part.low, part.high] if isinstance(part, Band) else [part.y]
        heights += part.spread if isinstance(part, Curve) and part.spread else []
        ys = [_drawable(each, panel.y_scale) for each in heights]
        if not isinstance(part, Level):
            ys = [np.where(np.isnan(x), np.nan, each) for each in ys]
        # A curve without points is only there for the legend.
        if np.isfinite(ys[0]).any() or (isinstance(part, Curve) and part.style == "floor" and not len(x)):
            handles[part.label] = _add(axes, part, x, ys)
            points.append((x[np.isfinite(ys[0])], np.concatenate(ys)))
    if not any(np.isfinite(x).any() for x, _ in points):
        axes.clear()
        axes.set_axis_off()
        axes.text(0.5, 0.5, "Nothing to draw: every value is\n0, infinite or unresolved.", ha="center", color=GREY)
        return {}
    xs, ys = map(list, zip(*points, strict=True))
    _set_axis(axes, "x", panel.x_scale, np.concatenate(xs))
    _set_axis(axes, "y", panel.y_scale, np.concatenate([*ys, _drawable(panel.y_reach, panel.y_scale)]))
    if panel.name:
        axes.patch.set_gid(panel.name)
    return {label: handle for label, handle in handles.items() if label}


def _add(axes: Axes, part: Part, x: Floats, ys: list[Floats]) -> Any:
    if isinstance(part, Level):
        return axes.axhline(part.y, color=part.colour, linewidth=1, linestyle="-.", gid=part.name)
    if isinstance(part, Band):
        return axes.fill_between(x, ys[0], ys[1], color=part.colour, alpha=0.2, linewidth=0)
    if part.spread:
        axes.vlines(x, np.fmin(ys[1], ys[0]), np.fmax(ys[2], ys[0]), color=part.colour, linewidth=1.2)
    style: dict[str, Any] = {"marker": part.marker} | _STYLES[part.style]
    # A line needs two points, so a value between two gaps would not show.
    known = np.pad(np.isfinite(ys[0]), 1)
    if not style["marker"] and (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
        style |= {"marker": "o", "markersize": 3, "markevery": alone}
    return axes.plot(x, ys[0], color=part.colour, gid=part.name, **style)[0]


def _drawable(values: ArrayLike, scale: Scale) -> Floats:
    """The limits leave room for the margins of an axis."""
    array = np.atleast_1d(np.asarray(values, dtype=float))
    return np.where((np.abs(array) < 1e150) & ((array > 1e-150) | (scale != "log")), array, np.nan)


def _set_axis(axes: Axes, name: str, scale: Scale, values: Floats) -> None:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    settings: dict[str, Any] = {}
    if scale == "log":
        margin = 10 ** max(0.04 * (math.log10(high) - math.log10(low)), 0.04)
        low, high = low / margin, high * margin
        getattr(axes, f"set_{name}lim")(low, high)
        getattr(axes, f"set_{name}scale")("log")
        ticks = _log_ticks(low, high)
        settings = {"ticks": ticks, "ticklabels": _tick_labels(ticks)}
    elif scale == "root":
        getattr(axes, f"set_{name}scale")("function", functions=(lambda each: np.sqrt(np.abs(each)), np.square))
        squares = [each**2 for each in range(int(math.sqrt(low)), int(math.sqrt(high)) + 1)]
        settings = {"ticks": squares, "lim": (max(math.sqrt(low) - 0.15, 0) ** 2, (math.sqrt(high) + 0.15) ** 2)}
    else:
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=name == "x", min_n_ticks=1))
        axis.get_major_formatter().set_useOffset(False)
    for setting, value in settings.items():
        getattr(axes, f"set_{name}{setting}")(value)
    axes.minorticks_off()


def _log_ticks(low: float, high: float) -> list[float]:
    """matplotlib's own labels are formulas, which are slow to draw and are not text in an SVG."""
    first, last = math.ceil(math.log10(low)), math.floor(math.log10(high))
    if last - first >= 2:
        stride = -(-(last - first + 1) // 7)
        return [10.0**power for power in range(first, last + 1) if power % stride == 0]
    digits = (1, 2, 5) if high < 100 * low else (1, 3)
    ticks = [digit * 10.0**power for power in range(first - 1, last + 1) for digit in digits]
    if sum(low <= each <= high for each in ticks) < 3:
        ticks = [10.0**last * each for each in MaxNLocator(4).tick_values(low / 10.0**last, high / 10.0**last)]
    return [each for each in ticks if low <= each <= high]


def _tick_labels(ticks: list[float]) -> list[str]:
    if all(1e-3 <= each <= 1e4 for each in ticks):
        return [f"{each:,g}" for each in ticks]
    pairs = (f"{each:.2e}".split("e") for each in ticks)
    labels = (f"{float(digits):g}×10{str(int(power)).translate(_SUPERSCRIPTS)}" for digits, power in pairs)
    return [re.sub("^1×", "", each) for each in labels]
