"""The half circle [0, π], cut into stretches that each start at one special frequency."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, angle_between
from memlaw.numerics.panels import Panels, coarse_rule

# A peak this much narrower than its distance from an anchor would be blurred by the rounding of its offset.
_SHARP = 1e-3


@dataclass(frozen=True, eq=False)
class Side:
    """The frequencies anchor + direction·x, for x from 0 to `length`.

    `peaks` are the complex x at which an integrand is infinite, apart from a singularity at the anchor itself.
    """

    anchor: float
    direction: int
    length: float
    is_singular: bool
    peaks: Complexes

    @property
    def finest_scale(self) -> float:
        return float(np.abs(self.peaks).min(initial=self.length))

    def at(self, distances: Floats) -> Frequencies:
        return Frequencies(self.anchor, self.direction * distances.ravel())

    def panels(self, lowest: float, degree: int, *, ratio: float = 2.0) -> Panels:
        """Panels for a function with these peaks and powers of z up to `degree`.

        They start at `lowest` if the anchor is singular, and otherwise at the anchor.
        """
        low = lowest if self.is_singular else self.finest_scale / 4
        return Panels.graded(low, self.length, self.peaks, from_zero=not self.is_singular, degree=degree, ratio=ratio)

    def coarse_rule(self, lowest: float, degree: int) -> tuple[Floats, Floats]:
        """Few nodes, and their weights, for the square of such a function to about four digits."""
        low = lowest if self.is_singular else self.finest_scale / 2
        return coarse_rule(low, self.length, self.peaks, from_zero=not self.is_singular, degree=degree)


def sides(singular: Iterable[float], peaks: Complexes) -> list[Side]:
    """Sides in rising order of frequency. A peak is a frequency plus i times its width."""
    singular = set(singular)
    anchors = sorted({0.0, *singular})
    for peak in peaks[np.argsort(peaks.imag)]:
        if peak.imag < _SHARP * min(abs(peak.real - anchor) for anchor in anchors):
            anchors = sorted([*anchors, float(peak.real)])

    def side(anchor: float, direction: int, length: float) -> Side:
        others = np.array([sign * each for each in singular for sign in (1, -1)], dtype=complex)
        points = np.concatenate([peaks, -peaks.conj(), others])
        places = direction * angle_between(points.real, anchor) + 1j * points.imag
        return Side(anchor, direction, length, anchor in singular, places[places != 0])

    found = []
    for left, right in pairwise(anchors):
        half = float(angle_between(right, left)) / 2
        found += [side(left, 1, half), side(right, -1, half)]
    if anchors[-1] < math.pi:
        found.append(side(anchors[-1], 1, float(angle_between(math.pi, anchors[-1]))))
    return found
