"""Points of the unit circle, kept apart however close they are. The double nearest to π stands for π itself."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from memlaw.numerics.arrays import Complexes, Floats

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534211707")
_PI_REMAINDER = float(_PI - Fraction(math.pi))


def angle_between(first: ArrayLike, second: ArrayLike) -> Floats:
    """first − second, brought into [−π, π] without losing the digits of a small result."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    half_turns = np.pi * np.round((a - b) / (2 * np.pi))
    return ((a - half_turns) - (b + half_turns)) + _PI_REMAINDER * (
        np.trunc(a / np.pi) - np.trunc(b / np.pi) - 2 * half_turns / np.pi
    )


def turned(angle: float, count: int) -> float:
    """angle·count, brought into [−π, π]. The product in doubles would have no digits left at count = 1e15."""
    if abs(angle) == math.pi:
        return math.pi * (count % 2)
    if abs(angle * count) <= math.pi:
        return angle * count
    return float((Fraction(angle) * count + _PI) % (2 * _PI) - _PI)


def rotations(angles: Floats, count: int) -> Complexes:
    """e^(i·angle·count)."""
    distinct, places = np.unique(angles, return_inverse=True)
    return unit(np.array([turned(angle, count) for angle in distinct.tolist()]))[places]


def unit(angles: Floats) -> Complexes:
    """e^(i·angle), which is real at π."""
    return np.where(np.abs(angles) == np.pi, -1, np.exp(1j * angles))


def one_minus_z(frequencies: ArrayLike) -> Complexes:
    """1 − e^(−iω), accurate near ω = 0."""
    return -np.expm1(-1j * np.asarray(frequencies))


@dataclass(frozen=True, eq=False)
class Frequencies:
    """ω = anchor + offset, for z = e^(−iω). Offsets can be far below the rounding error of the sum."""

    anchor: float
    offsets: Floats

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, block: slice) -> "Frequencies":
        return Frequencies(self.anchor, self.offsets[block])

    @property
    def values(self) -> Floats:
        return self.anchor + self.offsets

    @cached_property
    def z(self) -> Complexes:
        return self.z_to(1)

    @property
    def nearest(self) -> float:
        return float(np.abs(self.offsets).min())

    def z_to(self, power: int) -> Complexes:
        return self.anchor_to(power) * np.exp(-1j * float(power) * self.offsets)

    def anchor_to(self, power: int) -> complex:
        """z^power at the anchor."""
        return complex(unit(np.array(-turned(self.anchor, power))))

    def chords(self, angles: Floats) -> Complexes:
        """1 − e^(i·angle)·z, with one row an angle."""
        distinct, places = np.unique(angles, return_inverse=True)
        # The chord to the anchor plus the turned one from there, which needs no sine for each pair.
        turns = angle_between(self.anchor, distinct)[:, None]
        return (one_minus_z(turns) + np.exp(-1j * turns) * one_minus_z(self.offsets))[places]
