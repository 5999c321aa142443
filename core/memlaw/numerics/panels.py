"""Gauss–Legendre panels that also integrate against e^(−iLω), however large L is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from memlaw.numerics.arrays import Complexes, Floats

ORDER = 24  # Gauss nodes a panel. `_WIDEST_TURN` and the clearance in `graded` depend on it.

_NODES, _WEIGHTS = special.roots_legendre(ORDER)
_DEGREES = np.arange(ORDER)
_TO_LEGENDRE = np.polynomial.legendre.legvander(_NODES, ORDER - 1) * _WEIGHTS[:, None] * (_DEGREES + 0.5)

# A panel interpolates e^(iφ) to rounding while φ moves by less than this across half of it.
_WIDEST_TURN = 3.5

_BLOCK = 2**18  # pairs of a panel and a singularity at a time, to limit memory

_COARSE_NODES, _COARSE_WEIGHTS = special.roots_legendre(12)
_COARSE_RATIO = 16  # between neighbouring panels
_COARSE_ELLIPSE = 1.12  # in half-widths, the major semi-axis of one around a panel that no singularity may enter
_COARSE_TURN = 9.0  # radians across half a panel, of z^degree and of all singularities together


@dataclass(frozen=True)
class Panels:
    low: Floats
    high: Floats

    @classmethod
    def graded(
        cls, low: float, high: float, singularities: Complexes, *, from_zero: bool, degree: int, ratio: float
    ) -> "Panels":
        """Cover [low, high] with panels that shrink by `ratio` towards 0, and shrink towards each singularity.

        They are short enough to follow e^(i·degree·ω). With `from_zero`, one more covers [0, low].
        """
        edges = np.geomspace(low, high, int(math.log(high / low, ratio)) + 2)
        edges = np.append(0.0, edges) if from_zero else edges
        panels = cls(edges[:-1], edges[1:])
        # A geometric panel is this many half-widths from 0. At the ratio 2, that lets it interpolate to rounding.
        clearance = 0.97 * (ratio + 1) / (ratio - 1)

        def is_close(some: Panels) -> NDArray[np.bool_]:
            distances = np.abs(some.centres[:, None] - singularities).min(axis=1, initial=np.inf)
            return distances < clearance * some.radii

        return panels.refined(is_close, len(singularities), degree, _WIDEST_TURN)

    def refined(
        self, is_close: Callable[["Panels"], NDArray[np.bool_]], singularities: int, degree: int, widest_turn: float
    ) -> "Panels":
        """Halved until none is close to so many singularities, or lets z^degree turn too far across half of it."""
        panels, lows, highs = self, [], []
        while len(panels.low):
            close = degree * panels.radii > widest_turn
            narrow, step = np.flatnonzero(~close), 1 + _BLOCK // (1 + singularities)
            for start in range(0, len(narrow), step):
                block = narrow[start : start + step]
                close[block] = is_close(Panels(panels.low[block], panels.high[block]))
            close &= panels.divisible
            lows.append(panels.low[~close])
            highs.append(panels.high[~close])
            panels = panels.halve(close)
        return Panels(np.concatenate(lows), np.concatenate(highs))

    @property
    def centres(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def radii(self) -> Floats:
        return (self.high - self.low) / 2

    @property
    def divisible(self) -> NDArray[np.bool_]:
        return self.radii > 16 * np.spacing(self.high)

    @property
    def nodes(self) -> Floats:
        """One row a panel."""
        return self.centres[:, None] + self.radii[:, None] * _NODES

    @property
    def weights(self) -> Floats:
        return self.radii[:, None] * _WEIGHTS

    def halve(self, chosen: NDArray[np.bool_]) -> "Panels":
        centres = self.centres[chosen]
        return Panels(np.append(self.low[chosen], centres), np.append(centres, self.high[chosen]))

    def oscillatory_integrals(self, values: Complexes, frequency: float) -> Complexes:
        """Each panel's ∫ values(ω)·exp(−i·frequency·ω) dω, exact for polynomial values (Filon's method)."""
        moments = (-1j) ** _DEGREES * special.spherical_jn(_DEGREES, frequency * self.radii[:, None])
        integrals: Complexes = np.sum(values @ _TO_LEGENDRE * moments, axis=1)
        return 2 * self.radii * np.exp(-1j * frequency * self.centres) * integrals


def coarse_rule(
    low: float, high: float, singularities: Complexes, *, from_zero: bool, degree: int
) -> tuple[Floats, Floats]:
    """Nodes and weights for a search, on wide panels that are halved only where singularities are close or many."""
    count = int(math.log(high / low, _COARSE_RATIO)) + 1
    edges = np.append([0.0] * from_zero, low * (high / low) ** (np.arange(count + 1) / count))

    def is_close(some: Panels) -> NDArray[np.bool_]:
        places = (singularities - some.centres[:, None]) / some.radii[:, None]
        # Gauss's rule converges at a rate that the ellipse through a singularity sets.
        ellipses = (np.abs(places - 1) + np.abs(places + 1)).min(axis=1, initial=np.inf) / 2
        turns = degree * some.radii + 2 * np.abs(np.angle((places + 1) * (places - 1).conj())).sum(axis=1)
        return (ellipses < _COARSE_ELLIPSE) | (turns > _COARSE_TURN)

    panels = Panels(edges[:-1], edges[1:]).refined(is_close, len(singularities), degree, _COARSE_TURN)
    widths = panels.radii[:, None]
    return panels.centres[:, None] + widths * _COARSE_NODES, widths * _COARSE_WEIGHTS


def interpolation_errors(values: Complexes) -> Floats:
    """The size of each panel's highest Legendre coefficients."""
    return np.abs(values @ _TO_LEGENDRE[:, -2:]).max(axis=1)
