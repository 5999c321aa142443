"""The extremes of a filter on the unit circle, and whether it has a zero inside.

`multivariate.spectrum` counts the turns of a determinant, and cannot serve here. It integrates a bounded spectrum,
so it cannot pass through a fractional pole, and with 200 lags it takes 15 times as long.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from memlaw.errors import InputError
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.search import summits, zoomed_maximum
from memlaw.numerics.sides import Side

Logarithm = Callable[[Frequencies], Complexes]

_LOWEST = 1e-17  # Of a side's finest scale. Nearer to a pole, the filter is its leading power to rounding.
_DEPTHS = -np.exp(np.arange(40, -5, -0.25))  # The logs of the offsets that are sampled below that, as shares of it.
_LARGEST_LOG_STEP = 0.2  # Far below π, so that the phase unwraps without doubt.
_LARGEST_LOG = 700.0  # A filter that gets this large has a pole.
_MOST_HALVINGS = 48  # They take a step down to about the rounding of its frequency.
# On one side. The longest kernel, with all 16,384 zeros as near the circle as is allowed, takes 2.3 million.
_MOST_POINTS = 4_000_000


@dataclass(frozen=True, eq=False)
class Extremes:
    """The least and greatest modulus, and the zeros that lie close to the circle, as complex frequencies.

    `converged` is false if the points ran out before every step was short. The turns may then be miscounted, so
    `margin` refuses to call the filter stable.
    """

    least: float
    greatest: float
    zeros: Complexes
    has_zero_inside: bool = False
    converged: bool = True

    @classmethod
    def between(cls, first: float, second: float) -> "Extremes":
        """Of a filter whose extremes are its real values at z = 1 and z = −1."""
        least, greatest = sorted([first, second])
        return cls(max(least, 0.0), greatest, np.array([np.pi + 0.5j * min(abs(least) or 1, 1)]), least <= 0)

    @property
    def margin(self) -> float:
        if not (self.converged or self.has_zero_inside):
            cause = "Its filter changes too fast around the unit circle to tell whether it has a zero inside."
            raise InputError("unresolved", "law", cause, "Make the kernel smaller, or shorter.")
        return 0.0 if self.has_zero_inside else self.least

    @property
    def condition(self) -> float:
        return (self.greatest / self.least) ** 2


def extremes(
    sides: list[Side], degree: int, logarithm: Logarithm, logarithm_below: Callable[[Frequencies, Floats], Complexes]
) -> Extremes:
    """Follow the filter's logarithm from z = 1 to z = −1 in small steps. Its phase must come back to 0."""
    path, zeros, least, greatest = [np.zeros(1, dtype=complex)], [], math.inf, -math.inf
    converged = True
    with np.errstate(divide="ignore", invalid="ignore"):
        for side in sides:
            distances, values, is_resolved = _followed(side, degree, logarithm)
            converged &= is_resolved
            if not np.isfinite(values).all():
                return Extremes(0.0, math.inf, np.empty(0, dtype=complex), True)
            least = min(least, -_highest(side, distances, values, logarithm, -1))
            greatest = max(greatest, _highest(side, distances, values, logarithm, 1))
            zeros.append(_zeros(side, distances, values))
            if side.is_singular:
                values = np.append(logarithm_below(side.at(distances[:1]), _DEPTHS), values)
            path.append(values[:: side.direction])
    logarithms = np.concatenate(path)
    phases = np.unwrap(logarithms.imag)
    inside = abs(phases[1]) > 2 or abs(phases[-1]) > 2
    least, greatest = min(least, logarithms[1:].real.min()), max(greatest, logarithms[1:].real.max())
    largest = math.exp(greatest) if greatest < _LARGEST_LOG else math.inf
    return Extremes(math.exp(least), largest, np.concatenate(zeros), bool(inside), converged)


def _steps(values: Complexes) -> Floats:
    """|w′/w − 1| between neighbours."""
    return np.abs(np.expm1(np.diff(values)))


def _followed(side: Side, degree: int, logarithm: Logarithm) -> tuple[Floats, Complexes, bool]:
    """Halves the steep steps, and says whether the points sufficed. One that stays steep is at a zero, to rounding."""
    panels = side.panels(_LOWEST * side.finest_scale, degree, ratio=4)
    distances = np.unique(np.append(panels.nodes, [panels.low.min(), side.length]))
    values = logarithm(side.at(distances))
    for _ in range(_MOST_HALVINGS):
        steep = np.flatnonzero((_steps(values) > _LARGEST_LOG_STEP) & (np.diff(distances) > 1e-15 * distances[1:]))
        if not len(steep) or len(distances) > _MOST_POINTS:
            return distances, values, not len(steep)
        middles = (distances[steep] + distances[steep + 1]) / 2
        distances = np.insert(distances, steep + 1, middles)
        values = np.insert(values, steep + 1, logarithm(side.at(middles)))
    return distances, values, True


def _highest(side: Side, distances: Floats, values: Complexes, logarithm: Logarithm, sign: int) -> float:
    return zoomed_maximum(lambda places: sign * logarithm(side.at(places)).real, distances, sign * values.real, most=8)


def _zeros(side: Side, distances: Floats, values: Complexes) -> Complexes:
    """Near a zero the filter is linear, so each dip of its modulus tells how far away one is."""
    dips = summits(-values.real)
    steps = np.minimum(dips, len(distances) - 2)
    widths = np.diff(distances)[steps] / _steps(values)[steps]
    near = (widths < 0.5) & (np.abs(values[np.minimum(steps + 1, len(values) - 1)] - values[steps]) > 1e-9)
    return np.clip(side.at(distances[dips[near]]).values, 0, np.pi) + 1j * widths[near]
