"""Ratios of gamma functions, without the cancellation of subtracted log-gammas."""

import math
import operator
from fractions import Fraction
from typing import TypeVar

import numpy as np
from scipy import special

from memlaw.numerics.arrays import Floats

Real = TypeVar("Real", float, Floats)

# From here on the series below are exact to rounding.
SERIES_START = 16

_EVEN_BERNOULLI = [
    Fraction(*pair) for pair in [(1, 1), (1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6)]
]
_STIRLING = [float(number / (2 * k * (2 * k - 1))) for k, number in enumerate(_EVEN_BERNOULLI) if k]
_BERNOULLI_AT_HALF = [(Fraction(2, 4**k) - 1) * number for k, number in enumerate(_EVEN_BERNOULLI)]
_SECOND_DIFFERENCE = [
    [float(math.comb(2 * k, 2 * j) * _BERNOULLI_AT_HALF[k - j] / (k * (2 * k - 1))) for j in range(k, 0, -1)]
    for k in range(1, len(_EVEN_BERNOULLI) + 1)
]

# The midpoint Euler–Maclaurin formula, applied to each power of the series above.
_SUMMED_SECOND_DIFFERENCE = [
    [float(math.comb(2 * n, 2 * k) * _BERNOULLI_AT_HALF[n - k] / (-2 * n)) for k in range(n + 1)]
    for n in range(1, len(_EVEN_BERNOULLI))
]
_EXP_REMAINDER = [1 / math.factorial(k) for k in range(17, 1, -1)]


def odd_series(coefficients: list[float], x: Real) -> Real:
    """c₀/x + c₁/x³ + c₂/x⁵ + …"""
    inverse = 1.0 / x
    square = inverse * inverse
    total = coefficients[-1] * square
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= square
    total += coefficients[0]
    total *= inverse
    return total


def gamma_ratio(x: Floats, shift: float) -> Floats:
    """Γ(x + shift)/Γ(x), for x ≥ 1 and |shift| < 1."""
    exponent = (x + (shift - 0.5)) * np.log1p(shift / x) - shift
    exponent += odd_series(_STIRLING, x + shift) - odd_series(_STIRLING, x)
    small = x < SERIES_START
    exponent[small] = 0.0
    ratio: Floats = x**shift * np.exp(exponent)
    ratio[small] = special.gamma(x[small] + shift) / special.gamma(x[small])
    return ratio


def second_difference_series(step: float) -> list[float]:
    """The `odd_series` in u of log Γ(w + step) + log Γ(w − step) − 2·log Γ(w), where w = u + ½."""
    square = step * step
    coefficients = []
    for polynomial in _SECOND_DIFFERENCE:
        total = 0.0
        for coefficient in polynomial:
            total = (total + coefficient) * square
        coefficients.append(total)
    return coefficients


def second_difference_sum(step: float, start: float, end: float) -> float:
    """The sum of that second difference over u = start + ½, start + 1½, … up to end − ½."""
    series = second_difference_series(step)
    summed = [sum(map(operator.mul, row, series)) for row in _SUMMED_SECOND_DIFFERENCE]
    return series[0] * math.log(end / start) + odd_series(summed, end) / end - odd_series(summed, start) / start


def exp_remainder(x: float) -> float:
    """eˣ − 1 − x."""
    if abs(x) > 0.5:
        return math.expm1(x) - x
    total = 0.0
    for coefficient in _EXP_REMAINDER:
        total = total * x + coefficient
    return total * x * x
