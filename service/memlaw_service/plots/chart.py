"""What a picture shows, apart from how it is drawn."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from memlaw.numerics.arrays import Floats

Style = Literal["line", "thin", "dashed", "dotted", "points", "joined", "marked", "floor", "ring"]
Scale = Literal["log", "linear", "root"]

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
BLACK, GREY = "#000000", "#777777"

RISK = "Excess risk"


@dataclass(frozen=True, eq=False)
class Curve:
    """One without a label stays out of the legend. `spread` holds the ends of error bars."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    style: Style = "line"
    marker: str = "o"
    spread: tuple[ArrayLike, ArrayLike] | None = None
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Band:
    label: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str = BLUE


@dataclass(frozen=True)
class Level:
    """A line across the whole panel."""

    label: str
    y: float
    colour: str = BLACK
    name: str | None = None


Part = Curve | Band | Level


@dataclass(frozen=True, eq=False)
class Panel:
    """A `name`, here or on a part, becomes its id in an SVG. The web page moves named parts, as far as `y_reach`."""

    title: str
    x_label: str
    y_label: str
    parts: Sequence[Part]
    x_scale: Scale = "log"
    y_scale: Scale = "log"
    y_reach: Sequence[float] = ()
    name: str | None = None


def numbers(values: Iterable[object]) -> Floats:
    """NaN stands for what is absent, infinite or unresolved."""
    return np.array([value if isinstance(value, int | float) else math.nan for value in values], dtype=float)


def column(rows: Iterable[object], name: str) -> Floats:
    return numbers(getattr(row, name) for row in rows)


def ladder(highest: float, count: int) -> list[int]:
    """Whole numbers from 1 to the highest, about evenly spaced in the logarithm."""
    return sorted({min(round(each), int(highest)) for each in np.geomspace(1, highest, count).tolist()})
