"""Any sweep, in the layout of the paper's Fig. 2."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, TypeVar

import numpy as np

from memlaw_client.contract.sweeps import SweepRow
from memlaw_service.plots.budgets import MARGIN
from memlaw_service.plots.chart import BLACK, COLOURS, GREY, RISK, Curve, Level, Panel, Part, Scale, column

T = TypeVar("T")

_MARKERS = "os^Dv<"
_MOST_DOTS = 12
_FIELDS = ("model", "target", "width", "contraction", "start")
_MODEL_COLOURS = dict(zip(("ssm", "gated", "attention", "complex"), COLOURS, strict=False))
_FORMS = {"width": "width {}", "contraction": "ρ = {}", "start": "{} start"}
_LONGEST_NAME = 30


@dataclass(frozen=True)
class _Measure:
    """Which figure of the rows a panel shows, and which of their bounds stands beside it."""

    figure: str
    label: str
    bound: str
    bound_label: str
    scale: Scale = "log"

    @classmethod
    def of(cls, rows: Sequence[SweepRow]) -> "_Measure":
        """On white noise it is the paper's."""
        if rows[0].inputs == "series":
            label = f"{RISK} ± sampling error"
            return cls("excess_risk", label, "upper", "What the fitted law promises", "linear")
        if any(row.inputs == "process" for row in rows) and all(row.excess_risk for row in rows):
            return cls("excess_risk", f"{RISK} ± standard error", "lower", "Least possible")
        return cls("unexplained", "Unexplained fraction ± standard error", "floor", "Floor of Thm. 6")

    def means(self, rows: Sequence[SweepRow]) -> Any:
        return column([getattr(row, self.figure) for row in rows], "mean")

    def errors(self, label: str, x: Sequence[float], rows: Sequence[SweepRow], colour: str) -> Curve:
        kind = "sampling_error" if rows[0].inputs == "series" else "standard_error"
        means, errors = self.means(rows), column([getattr(row, self.figure) for row in rows], kind)
        return Curve(label, x, means, colour, "points", spread=(means - errors, means + errors))

    def bounds(self, rows: Sequence[SweepRow]) -> Any:
        """One far below its error says nothing, and would squeeze the rest."""
        bounds = column(rows, self.bound)
        return bounds if self.scale == "linear" else np.where(bounds > 1e-4 * self.means(rows), bounds, np.nan)


def sweep(all_rows: Sequence[SweepRow], target: str) -> list[Panel]:
    """The first panels are about one target, and the last about the others."""
    trained = [row for row in all_rows if row.unexplained.mean is not None]
    own, others = ([row for row in trained if (row.target == target) == side] for side in (True, False))
    names = {row.target for row in others}
    rest = f"Target {_short(names.pop())}" if len(names) == 1 else "Other targets"
    is_all_drawn = _groups(own, "contraction") and all(row.model != "complex" for row in own)
    panels = [
        _memory(own),
        _along(own, "width", "Width") or (None if is_all_drawn else _dots(own, "Error")),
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


def _memory(rows: Sequence[SweepRow]) -> Panel | None:
    parts: list[Part] = []
    for (model, colour), marker in zip(_MODEL_COLOURS.items(), _MARKERS, strict=False):
        if candidates := [row for row in rows if row.model == model and row.first_chaos]:
            row = max(candidates, key=prominence)
            sizes = _above_noise(row.first_chaos or [])
            label = _label(row, ("model", "width", "contraction", "start")[: 3 + (row.start != "random")]) + (
                f": slope {row.slope:.2f}" if row.slope else ""
            )
            parts.append(Curve(label, 1 + np.arange(len(sizes)), sizes, colour, "marked", marker))
    if not parts:
        return None
    if kernel := next((row.kernel for row in rows if any(row.kernel or ())), None):
        label = {"process": "Best on this window", "series": "The fitted law's best"}.get(
            rows[0].inputs or "", "Target"
        )
        parts.append(Curve(label, 1 + np.arange(len(kernel)), _above_noise(kernel), BLACK, "dashed"))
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
    measure = _Measure.of(rows)
    names = [name for name in _telling([each[0] for each in shown]) if name != varied]
    place: Callable[[SweepRow], float] = (lambda row: row.width) if varied == "width" else _margin
    by_model = len({each[0].model for each in shown}) == len(shown)
    parts: list[Part] = []
    for group, colour, marker in zip(shown, COLOURS, cycle(_MARKERS), strict=False):
        x, colour = list(map(place, group)), _MODEL_COLOURS[group[0].model] if by_model else colour
        parts.append(replace(measure.errors(_label(group[0], names), x, group, colour), style="joined", marker=marker))
        parts.append(Curve("", x, measure.bounds(group), colour, "floor", "_"))
    if attention := next((row for row in rows if row.model == "attention" and "target" not in names), None):
        parts.append(
            Level("attention", measure.means([attention])[0], _MODEL_COLOURS["attention"] if by_model else BLACK)
        )
    if any(np.isfinite(measure.bounds(group)).any() for group in shown):
        parts.append(Curve(f"{measure.bound_label}, in each curve's colour", [], [], GREY, "floor", "_"))
    return Panel(title, "Width" if varied == "width" else MARGIN, measure.label, parts, y_scale=measure.scale)


def _dots(rows: Sequence[SweepRow], title: str) -> Panel | None:
    if not rows:
        return None
    shown, title = _some(rows, _MOST_DOTS, title, "rows")
    measure, names, places = _Measure.of(rows), _telling(shown), range(1, len(shown) + 1)
    parts = [
        measure.errors(f"{place}: {_label(row, names)}", [place], [row], _MODEL_COLOURS[row.model])
        for place, row in zip(places, shown, strict=True)
    ]
    parts.append(Curve(measure.bound_label, list(places), measure.bounds(shown), GREY, "points", "v"))
    return Panel(title, "Configuration", measure.label, parts, "linear", measure.scale)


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
    words = (_FORMS.get(name, "{}").format(_short(str(value))) for name, value in values.items() if value is not None)
    return ", ".join(words) or row.model


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
