"""Any sweep, in the layout of the paper's Fig. 2."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, TypeVar

import numpy as np

from memlaw_client.contract.sweeps import SweepRow
from memlaw_service.plots.budgets import MARGIN
from memlaw_service.plots.chart import BLACK, COLOURS, GREY, Curve, Level, Panel, Part, column, numbers

T = TypeVar("T")

_ERROR = "Unexplained fraction ± standard error"
_MARKERS = "os^Dv<"
_MOST_DOTS = 12
_FIELDS = ("model", "target", "width", "contraction", "start")
_MODEL_COLOURS = dict(zip(("ssm", "gated", "attention"), COLOURS, strict=False))
_FORMS = {"width": "width {}", "contraction": "ρ = {}", "start": "{} start"}
_LONGEST_NAME = 30


def sweep(all_rows: Sequence[SweepRow], target: str) -> list[Panel]:
    """The first panels are about one target, and the last about the others."""
    trained = [row for row in all_rows if row.unexplained.mean is not None]
    own, others = ([row for row in trained if (row.target == target) == side] for side in (True, False))
    names = {row.target for row in others}
    rest = f"Target {_short(names.pop())}" if len(names) == 1 else "Other targets"
    panels = [
        _memory(own),
        _along(own, "width", "Width") or (None if _groups(own, "contraction") else _dots(own, "Error")),
        _along(own, "contraction", "Stability"),
        _along(others, "width", rest) or _along(others, "contraction", rest) or _dots(others, rest),
    ]
    return [
        replace(each, title=f"({letter}) {each.title}")
        for letter, each in zip("abcd", filter(None, panels), strict=False)
    ]


def prominence(row: SweepRow) -> tuple[int, float]:
    """A model's memory is drawn for its widest configuration, at the lowest contraction."""
    return row.width, -(row.contraction or 0)


def _memory(rows: Sequence[SweepRow]) -> Panel:
    parts: list[Part] = []
    for (model, colour), marker in zip(_MODEL_COLOURS.items(), _MARKERS, strict=False):
        if candidates := [row for row in rows if row.model == model and row.first_chaos]:
            row = max(candidates, key=prominence)
            sizes = _above_noise(row.first_chaos or [])
            label = _label(row, ("model", "width", "contraction")) + (f": slope {row.slope:.2f}" if row.slope else "")
            parts.append(Curve(label, 1 + np.arange(len(sizes)), sizes, colour, "marked", marker))
    if kernel := next((row.kernel for row in rows if row.kernel), None):
        parts.append(Curve("Target", 1 + np.arange(len(kernel)), _above_noise(kernel), BLACK, "dashed"))
    return Panel(f"Learned memory: {_short(rows[0].target)}", "Lag", "Size of the first-chaos coefficient", parts)


def _above_noise(coefficients: Sequence[float]) -> Any:
    """A geometric tail would stretch the axis over hundreds of decades."""
    sizes = np.abs(coefficients)
    return np.where(sizes > 1e-7 * sizes.max(), sizes, np.nan)


def _groups(rows: Iterable[SweepRow], varied: str) -> list[list[SweepRow]]:
    """Rows that differ in nothing else."""
    groups: dict[tuple[Any, ...], list[SweepRow]] = {}
    for row in rows:
        groups.setdefault(tuple(getattr(row, name) for name in _FIELDS if name != varied), []).append(row)
    return [sorted(each, key=lambda row: getattr(row, varied)) for each in groups.values() if len(each) > 1]


def _along(rows: Sequence[SweepRow], varied: str, title: str) -> Panel | None:
    if not (groups := _groups(rows, varied)):
        return None
    shown, title = _some(groups, len(COLOURS), title, "curves")
    names = [name for name in _telling([each[0] for each in shown]) if name != varied]
    place: Callable[[SweepRow], float] = (lambda row: row.width) if varied == "width" else _margin
    by_model = len({each[0].model for each in shown}) == len(shown)
    parts: list[Part] = []
    for group, colour, marker in zip(shown, COLOURS, cycle(_MARKERS), strict=False):
        x, colour = list(map(place, group)), _MODEL_COLOURS[group[0].model] if by_model else colour
        parts.append(replace(_errors(_label(group[0], names), x, group, colour), style="joined", marker=marker))
        parts.append(Curve("", x, _floors(group), colour, "floor", "_"))
    if attention := next((row for row in rows if row.model == "attention" and "target" not in names), None):
        parts.append(
            Level("attention", attention.unexplained.mean or 0, _MODEL_COLOURS["attention"] if by_model else BLACK)
        )
    if any(np.isfinite(_floors(group)).any() for group in shown):
        parts.append(Curve("Floor of Thm. 6, in each curve's colour", [], [], GREY, "floor", "_"))
    return Panel(title, "Width" if varied == "width" else MARGIN, _ERROR, parts)


def _dots(rows: Sequence[SweepRow], title: str) -> Panel | None:
    if not rows:
        return None
    shown, title = _some(rows, _MOST_DOTS, title, "rows")
    names, places = _telling(shown), range(1, len(shown) + 1)
    parts = [
        _errors(f"{place}: {_label(row, names)}", [place], [row], _MODEL_COLOURS[row.model])
        for place, row in zip(places, shown, strict=True)
    ]
    parts.append(Curve("Floor of Thm. 6", list(places), _floors(shown), GREY, "points", "v"))
    return Panel(title, "Configuration", _ERROR, parts, "linear")


def _errors(label: str, x: Sequence[float], rows: Sequence[SweepRow], colour: str) -> Curve:
    means, errors = (column([row.unexplained for row in rows], name) for name in ("mean", "standard_error"))
    return Curve(label, x, means, colour, "points", spread=(means - errors, means + errors))


def _floors(rows: Sequence[SweepRow]) -> Any:
    """One far below its error says nothing, and would squeeze the rest."""
    return numbers(row.floor if (row.floor or 0) > 1e-4 * (row.unexplained.mean or 0) else None for row in rows)


def _margin(row: SweepRow) -> float:
    return -math.log(row.contraction) if row.contraction else math.nan


def _some(items: Sequence[T], most: int, title: str, noun: str) -> tuple[list[T], str]:
    if len(items) <= most:
        return list(items), title
    chosen = [items[round(each)] for each in np.linspace(0, len(items) - 1, most).tolist()]
    return chosen, f"{title}: {most} of {len(items):,} {noun}"


def _varies(rows: Sequence[SweepRow], name: str) -> bool:
    return len({getattr(row, name) for row in rows if row.model != "attention" or name in ("model", "target")}) > 1


def _telling(rows: Sequence[SweepRow]) -> list[str]:
    """The fields that a label needs."""
    return [name for name in _FIELDS if name not in ("target", "start") or _varies(rows, name)]


def _label(row: SweepRow, names: Iterable[str]) -> str:
    values = {name: getattr(row, name) for name in names if row.model != "attention" or name in ("model", "target")}
    return ", ".join(_FORMS.get(name, "{}").format(_short(str(value))) for name, value in values.items()) or row.model


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
