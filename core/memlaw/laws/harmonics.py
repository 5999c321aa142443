"""Fourier coefficients of a function that is singular or peaked at every harmonic of a period.

Each arc between two harmonics gets the same trapezoid rule, whose nodes are even in its middle and geometric towards
its ends. With the lag as q·period + r, an FFT over the arcs then gives every r, and one matrix product every q.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import fft, special

from memlaw.numerics.arrays import Complexes, Floats

# The angle of z^lag at each node, for a lag that divides the period. It is exact near a multiple of 2π.
Angles = Callable[[int], Floats]

_STEP = 0.28  # the rule's error is about exp(−π²/step)
_NODES_A_TURN = 2.2  # over the half arc, for each cycle of the longest lag
_SPARE_CYCLES = 24  # for the function's own changes
_DEPTH = 33.0  # how far the nodes go below the finest scale, in its logarithm
_MOST_CELLS = 2**18  # at a time, to limit memory


def fourier_coefficients(
    function: Callable[[Angles], Floats | Complexes], powers: Floats, count: int, reach: int, finest: float
) -> Floats:
    """(1/2π)·∫ f·e^(i·lag·ω) dω for the lags below `count`, where f(−ω) is the conjugate of f(ω).

    Beside harmonic k, f grows like the distance to the power −`powers[k]`, and it has no feature narrower than
    `finest`. What it has between the harmonics fades within `reach` lags.
    """
    period = len(powers)
    cycles, arcs = -(-count // period), np.arange(period)
    offsets, weights = _half_arc(cycles + reach // period + _SPARE_CYCLES, finest * period)
    total, rows = np.zeros((cycles, period)), max(_MOST_CELLS // max(period, cycles), 1)
    for start in range(0, len(offsets), rows):
        block = offsets[start : start + rows, None]

        def angles(lag: int, block: Floats = block) -> Floats:
            return (2 * np.pi * (arcs[: period // lag] * lag) + block * lag) / period

        values = function(angles) * weights[start : start + rows, None]
        if not start:
            # The lowest node stands for all those below it, which fall geometrically.
            values[0] /= -np.expm1(-(1 - powers) * _STEP)
        within = fft.ifft(values, axis=1) * _turns(block / period, period)
        across = _turns(block, cycles).T
        total += np.hstack([across.real, -across.imag]) @ np.vstack([within.real, within.imag])
    return total.ravel()[:count] / math.pi


def _half_arc(cycles: int, finest: float) -> tuple[Floats, Floats]:
    """Nodes and weights on (0, π], as half of a rule for (0, 2π)."""
    middle = _STEP * math.ceil(_NODES_A_TURN * cycles)
    scale = math.pi / middle
    lowest = min(math.log(finest / scale), 0) - _DEPTH
    places = middle - _STEP * np.arange(math.ceil((middle - lowest) / _STEP))[::-1]
    weights = _STEP * scale * (special.expit(places) - special.expit(places - 2 * middle))
    weights[-1] /= 2
    return scale * (np.logaddexp(0, places) - np.logaddexp(0, places - 2 * middle)), weights


def _turns(angles: Floats, count: int) -> Complexes:
    """e^(i·angle·k) for a column of angles, from two short tables."""
    width = math.isqrt(count) + 1
    near, far = (np.exp(1j * angles * step * np.arange(width)) for step in (1, width))
    return (far[:, :, None] * near[:, None, :]).reshape(len(angles), -1)[:, :count]
