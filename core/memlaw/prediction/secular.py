"""The autoregressive form of the moving average X = (1 + Σ a_j·B^j)·ε."""

import numpy as np
from scipy import special

from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.numerics.arrays import Floats
from memlaw.prediction.hankel import Hankel

_BISECTIONS = 64  # these narrow any bracket to below 1e-16, so the search cannot fail to converge
_WIDEST_LOGIT = 340.0  # the square of e^−340 is still a normal double


def moving_average_operator(modes: Modes) -> Hankel:
    """The Hankel operator of the invertible process whose innovations these modes, all of one sign, read.

    The autoregression is a sum of modes too. Its decays y are the roots of 1 + Σ w/(y − x), which
    interlace the decays x, and its weights are the residues there.
    """
    # Work with 1 − x. Modes that are too fast to differ in it are one mode.
    leaks, merged = np.unique(-np.expm1(-modes.rates), return_inverse=True)
    weights = np.bincount(merged, modes.weights.real)
    leaks, weights = leaks[weights != 0], weights[weights != 0]
    origins, offsets = _secular_roots(leaks, weights)
    roots = origins + offsets

    # Near a unit root the roots lose digits. Products over them still describe one nearby process exactly,
    # whereas sums over the modes would not match them.
    between_roots = (origins - origins[:, None]) + (offsets - offsets[:, None])
    np.fill_diagonal(between_roots, 1)
    root_weights = np.abs(np.prod(_differences(leaks, origins, offsets) / between_roots, axis=1))
    outer = np.prod(_one_minus_products(roots, roots) / _one_minus_products(roots, leaks), axis=1)
    with np.errstate(divide="ignore"):
        rates = -np.log1p(-np.minimum(roots, 2 - roots))
    signed = np.sign(weights[0]) * root_weights * outer
    return Hankel(Modes(signed, np.minimum(rates, FASTEST_RATE), np.where(roots > 1, np.pi, 0.0)))


def _one_minus_products(first: Floats, second: Floats) -> Floats:
    """1 − x·y for all pairs, from 1 − x and 1 − y."""
    return (first[:, None] * (2 - second) + (2 - first[:, None]) * second) / 2


def _secular_roots(leaks: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The roots η of 1 + Σ weight/(leak − η), each as its nearer neighbour and an offset from that.

    A root can be far closer to a leak than its rounding error, so bisection runs on the logit of its
    position between its neighbours.
    """
    rising = weights[0] > 0
    edges = np.append(leaks, 2.0) if rising else np.append(0.0, leaks)
    widths = np.diff(edges)
    low, high = np.full(len(leaks), -_WIDEST_LOGIT), np.full(len(leaks), _WIDEST_LOGIT)
    for _ in range(_BISECTIONS):
        logits = (low + high) / 2
        origins = np.where(logits < 0, edges[:-1], edges[1:])
        offsets = widths * np.where(logits < 0, 1, -1) * special.expit(-np.abs(logits))
        past = (1 + 1 / _differences(leaks, origins, offsets) @ weights > 0) == rising
        low, high = np.where(past, low, logits), np.where(past, logits, high)
    return origins, offsets


def _differences(leaks: Floats, origins: Floats, offsets: Floats) -> Floats:
    """leak − root, with one row a root."""
    return (leaks - origins[:, None]) - offsets[:, None]
