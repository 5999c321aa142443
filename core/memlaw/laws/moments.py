"""The first autocovariances of 1/|W|², to any number of digits, by the tanh-sinh rule between its peaks."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from memlaw.laws.factors import Factors, peaks_of
from memlaw.numerics.arithmetic import DOUBLES, Arithmetic
from memlaw.numerics.arrays import Floats

_WIDEST_PEAK = 0.3  # a narrower AR peak ends an arc, where the rule's nodes crowd
_FINEST_LEVEL = 12  # halvings of the step; what has not converged by then is added to the error


def autocovariances(factors: Factors, count: int, arithmetic: Arithmetic) -> tuple[Any, float]:
    """Lags 0 to `count`, and their error as a share of the first."""
    peaks = peaks_of(factors.ar_decays)
    ends = sorted({0.0, math.pi, *factors.poles, *peaks.real[peaks.imag < _WIDEST_PEAK].tolist()})
    arcs = [_Arc(factors, left, right, count, arithmetic) for left, right in pairwise(ends)]
    # Each halving of the step about squares the error, so the last change overstates what is left.
    enough = 10.0 ** (-0.75 * arithmetic.digits)
    while True:
        total = np.sum([arc.moments for arc in arcs], axis=0)
        coarse = [arc for arc in arcs if not arc.change <= enough * float(total[0])]
        if not coarse or max(arc.level for arc in coarse) == _FINEST_LEVEL:
            break
        for arc in coarse:
            arc.refine()
    error = sum(arc.change for arc in coarse) + 10.0**-arithmetic.digits * sum(arc.noise for arc in arcs)
    return total, float(error / total[0])


class _Arc:
    """(1/π)·∫ cos(hω)/|W|² dω from `left` to `right`. Each end is approached by the logarithm of the distance."""

    def __init__(self, factors: Factors, left: float, right: float, count: int, arithmetic: Arithmetic) -> None:
        self._factors, self._ends, self._count, self._arithmetic = factors, (left, right), count, arithmetic
        self._length = arithmetic.angle_between(right, left)
        self.level = max(1, math.floor(math.log2(1 + count * float(self._length) / 8)))
        self.moments, self.noise = self._sum(first=0, stride=1)
        self.change = math.inf

    def refine(self) -> None:
        self.level += 1
        moments, noise = self._sum(first=1, stride=2)
        self.change = float(np.abs(moments - self.moments / 2).max())
        self.moments, self.noise = self.moments / 2 + moments, self.noise / 2 + noise

    def _sum(self, first: int, stride: int) -> tuple[Any, float]:
        step = 2.0**-self.level
        halves = []
        for end, direction in zip(self._ends, (1, -1), strict=True):
            reach = (2.3 * self._arithmetic.digits + 60) / (1 - 2 * self._factors.poles.get(end, 0))
            places = step * np.arange(first, math.asinh(reach / math.pi) / step + 1, stride)
            halves.append(self._terms(end, direction, places, np.where(places == 0, step / 2, step)))
        frequencies, weights, noise = (np.concatenate(each) for each in zip(*halves, strict=True))
        return self._cosine_sums(frequencies, weights), float(noise.astype(float) @ weights.astype(float))

    def _terms(self, end: float, direction: int, places: Floats, steps: Floats) -> tuple[Any, Any, Any]:
        """Frequencies, weights, and by how much cancellation in φ and θ magnifies the error of each weight."""
        f, factors = self._arithmetic, self._factors
        growth = f.exp(f.number(places))
        stretch = f.pi * (growth - 1 / growth) / 2
        log_share = f.log1p(f.exp(-stretch))
        log_distances = f.log(self._length) - stretch - log_share
        distances = f.exp(log_distances)
        log_weights = (1 - 2 * f.number(factors.poles.get(end, 0.0))) * log_distances - log_share
        for angle, d in zip(factors.angles.tolist(), factors.strengths.tolist(), strict=True):
            if angle == end:
                chords = 2 * f.sin((distances + 1e-300) / 2) / (distances + 1e-300)
            else:
                chords = 2 * np.abs(f.sin((f.angle_between(end, angle) + direction * distances) / 2))
            log_weights = log_weights - 2 * d * f.log(chords)
        weights = f.exp(log_weights) * (growth + 1 / growth) * (steps / 2)
        frequencies = f.angle_between(end, 0.0) + direction * distances
        noise = np.ones(len(places))
        if len(factors.phi) + len(factors.theta) > 2:
            z = f.cos(frequencies) + 1j * f.sin(frequencies)
            top, bottom = (np.abs(np.polyval(f.number(each[::-1]), z)) for each in (factors.theta, factors.phi))
            weights = weights * (top / bottom) ** 2
            noise = np.abs(factors.theta).sum() / top + np.abs(factors.phi).sum() / bottom
        return frequencies, weights, noise

    def _cosine_sums(self, frequencies: Any, weights: Any) -> Any:
        if self._arithmetic is DOUBLES:
            return np.cos(np.arange(self._count + 1)[:, None] * frequencies) @ weights
        # Chebyshev's recurrence is far cheaper than a cosine. It loses less than the spare bits.
        cosines = self._arithmetic.cos(frequencies)
        doubled, previous, current, sums = 2 * cosines, weights * cosines, weights, []
        for _ in range(self._count + 1):
            sums.append(current.sum())
            previous, current = current, doubled * current - previous
        return np.array(sums)
