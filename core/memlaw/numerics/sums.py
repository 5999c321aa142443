"""Sums of smooth terms over ranges far too long to add one by one."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from scipy import special

from memlaw.numerics.arrays import Complexes, Floats

Term = Callable[[Floats], Floats]
Remainder = Callable[[float], float]  # a term's integral from a distant point on

_DIRECT_TERMS = 128  # At each end, so many are added one by one. The rest is an integral.
_GREGORY_ORDER = 10  # The highest difference in the correction of that integral.
_PANEL_WIDTH = 1.5  # In log x, for the 16 Gauss nodes below.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)

# Beyond this multiple of its longest scale, a term equals its leading powers to rounding.
POWER_LAW_FROM = 1e16


def _end_weights() -> Floats:
    """Weights of the first terms of a sum whose remainder is the integral from term `_DIRECT_TERMS` on.

    Gregory's formula: Σ f(n + k) − ∫ f = (1/log(1 + Δ) − 1/Δ)·f(n), with Δ the forward difference.
    """
    series = [Fraction(1)]
    for n in range(1, _GREGORY_ORDER + 2):
        series.append(-sum(((-1) ** k * series[n - k] / (k + 1) for k in range(1, n + 1)), Fraction(0)))
    stencil = [
        sum(series[order + 1] * (-1) ** (order - k) * math.comb(order, k) for order in range(k, _GREGORY_ORDER + 1))
        for k in range(_GREGORY_ORDER + 1)
    ]
    return np.array([1.0] * _DIRECT_TERMS + [float(weight) for weight in stencil])


_END_WEIGHTS = _end_weights()
_END_OFFSETS = np.arange(float(len(_END_WEIGHTS)))


def log_panels(low: float, high: float) -> tuple[Floats, Floats]:
    """Nodes and weights for the integral from `low` to `high` of a function that is smooth in log x."""
    span = math.log(high / low)
    count = math.ceil(span / _PANEL_WIDTH)
    nodes = low * np.exp(span * ((np.arange(count)[:, None] + (_NODES + 1) / 2) / count))
    return nodes.ravel(), (span * (_WEIGHTS / (2 * count)) * nodes).ravel()


def finite_sum(term: Term, first: float, last: float) -> float:
    """Σ term(j) for j = first … last, where `term` is a product of powers and decaying exponentials."""
    if last - first < 3 * _DIRECT_TERMS:
        return float(term(first + np.arange(max(last - first + 1.0, 0))).sum())
    offsets, weights = log_panels(_DIRECT_TERMS, last - first - _DIRECT_TERMS)
    values = term(np.concatenate([first + _END_OFFSETS, first + offsets, last - _END_OFFSETS]))
    return float(values @ np.concatenate([_END_WEIGHTS, weights, _END_WEIGHTS]))


def infinite_sum(
    term: Term, first: float, *, excess_decay: float, scale: float = 1, beyond: Remainder | None = None
) -> float:
    """Σ term(j) for j ≥ first, where term(j) tends to a multiple of j^−(1 + excess_decay) beyond `scale`.

    Several powers that all fall nearly as slowly as 1/j never settle to one. `beyond` then gives their integral.
    """
    reach = POWER_LAW_FROM * max(first, scale)
    offsets, weights = log_panels(_DIRECT_TERMS, reach)
    values = term(first + np.concatenate([_END_OFFSETS, offsets, [reach]]))
    rest = beyond(reach) if beyond else values[-1] * reach / excess_decay
    return float(values[:-1] @ np.append(_END_WEIGHTS, weights) + rest)


def infinite_integral(term: Term, first: float, *, beyond: Remainder, scale: float = 1) -> float:
    """The integral that corresponds to `infinite_sum`."""
    reach = POWER_LAW_FROM * max(first, scale)
    nodes, weights = log_panels(first, reach)
    return float(term(nodes) @ weights) + beyond(reach)


def hurwitz_zeta(exponent: float, first: float) -> float:
    """Σ (first + k)^−exponent over k ≥ 0. Where that diverges, it is what the sum adds to its growing part."""
    if exponent >= 1:
        return float(special.zeta(exponent, first) if exponent > 1 else -special.digamma(first))
    rest = (first + _DIRECT_TERMS) ** (1 - exponent) / (exponent - 1)
    return float((first + _END_OFFSETS) ** -exponent @ _END_WEIGHTS + rest)


def _power_tables(exponents: Complexes, count: int) -> tuple[Complexes, Complexes]:
    """exp(exponent·t) for t = width·row + column is a row of the second times a row of the first."""
    width = math.isqrt(count) + 1
    near, far = (np.exp(np.outer(step * np.arange(width), exponents + 0j)) for step in (1, width))
    return near, far


def power_sums(values: Floats, exponents: Complexes) -> Complexes:
    """Σ values[t]·exp(exponent·t) for each exponent."""
    near, far = _power_tables(exponents, len(values))
    square = np.append(values, np.zeros(len(near) ** 2 - len(values))).reshape(len(near), -1)
    return np.sum(far * (square @ near.view(float)).view(complex), axis=0)


def sinusoids(weights: Complexes, frequencies: Floats, count: int) -> Floats:
    """Re Σ weight·exp(i·frequency·t) for each t below `count`."""
    near, far = _power_tables(1j * frequencies, count)
    return ((far * weights).conj().view(float) @ near.view(float).T).ravel()[:count]
