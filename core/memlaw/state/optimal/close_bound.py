"""The close lower bound for laws whose decays are real, of either sign. docs/lower-bounds.md has the proof."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.cauchy import tail_diagonal
from memlaw.outcomes import EPSILON
from memlaw.state.optimal.measures import Measure, blaschke, measure_of, warped

_RELATIVE_ERROR = 1e-3  # covers the rounding of each mass, and of the eigenvalues
_ABSOLUTE_ERROR = 1e-13  # of the quadrature and of the ARMA roots, as a share of the envelope
_NEGLIGIBLE = 1e-16  # a mode with this share of the largest one's norm is not worth a Blaschke factor

# The rest only decide how close the bound is.
_STEPS = (1, 0.5, 0.4)  # of the test function towards the gradient; whole steps would overshoot
_FIRST_SPILL, _MOST_SPILL = 0.3, 0.7  # the share of g that is given up to reach the removed roots
_TEST_SHARE = 0.08  # of a horizon goes to the degree of g, and at most as much to its changes of sign
_SLOWEST_SEEN = 0.003  # a rate below this over the horizon adds under 1% to the bound
_MOST_DEGREES = 12  # at which the tail is computed
_SETTLED = 0.03  # or fewer, once the degrees between them could add only this share


def close_bound(
    law: Law, horizon: int | None = None, readout: Floats | None = None, *, is_path: bool = False
) -> Callable[[int], float] | None:
    """A risk, at unit variance, that no linear recurrence with so many real states goes below.

    With a `readout` the target is the kernel Σ readout[k]·a_(j+k), and a `horizon` counts its lags j. A path
    has such a kernel for each ending of the readout, and their mean risk. The result is None where the proof does not
    apply. The weighted Hankel bound can be larger, above all for very few states, many ARMA terms or a short horizon.
    """
    if (horizon is not None and not law.reads_innovations) or (measure := measure_of(law)) is None:
        return None
    if readout is not None:
        measure = (measure.along_path if is_path else measure.read_by)(np.asarray(readout, dtype=float))
    if not measure.masses.any():
        return None
    nodes = _Nodes(measure, 1 / horizon if horizon else 0.0)
    bound = _EndlessBound(nodes, measure) if horizon is None else _HorizonBound(nodes, int(horizon))
    return cache(lambda states: float(nodes.scale**2 * bound.lower(states) * (1 - _RELATIVE_ERROR)))


class _Nodes:
    """A measure over its `scale`, in the order of p = (1 − x)/(1 + x). What is not `kept` counts among the `errors`."""

    def __init__(self, measure: Measure, slowest_seen: float) -> None:
        # The fastest decays all round to p = 1.
        self.points, firsts, places = np.unique(measure.points, return_index=True, return_inverse=True)
        self.rates = measure.rates[firsts]
        self._alike = None if measure.alike is None else measure.alike[np.ix_(firsts, firsts)]
        masses, envelope = np.bincount(places, measure.masses), np.bincount(places, measure.envelope)
        norms = np.abs(masses) * (1 + self.points) / np.sqrt(self.points + slowest_seen)
        self.scale = float(norms.max())
        self.kept = (np.bincount(places, measure.doubtful) == 0) & (norms > _NEGLIGIBLE * self.scale)
        self.sizes = np.abs(masses) / self.scale
        self.errors = _ABSOLUTE_ERROR * envelope / self.scale + 2 * self.sizes * ~self.kept

        points, changes = self.points[self.kept], np.flatnonzero(np.diff(np.sign(masses[self.kept])))
        self.sign_changes = np.sqrt(points[changes] * points[changes + 1])

    def gram(self, single: Floats, chosen: NDArray[np.bool_]) -> Floats:
        """Of the test functions at the chosen nodes. On a path, each lead has its own, in proportion to its factors."""
        return single[chosen] * (1.0 if self._alike is None else self._alike[np.ix_(chosen, chosen)])


class _EndlessBound:
    """The test function is (1 + p)/2 times g = Σ weight/(p + node), plus c/(p − root) for each removed root."""

    def __init__(self, nodes: _Nodes, measure: Measure) -> None:
        self._nodes, self._roots = nodes.points[nodes.kept], warped(measure.removed)
        self._points = np.append(self._nodes, self._roots) if len(self._roots) else self._nodes
        factors = (1 + nodes.points) / 2
        strengths = measure.strengths * np.abs(1 + measure.removed) / 2 / nodes.scale
        repair = np.abs(blaschke(self._points, nodes.sign_changes).prod(axis=1))
        self._masses = np.append((nodes.sizes * factors)[nodes.kept], strengths) * repair

        cauchy, reach = 1 / (nodes.points[:, None] + self._nodes), 1 / np.abs(nodes.points[:, None] - self._roots)
        self._cauchy, self._reach = nodes.gram(cauchy, nodes.kept), reach[nodes.kept]
        self._errors = (nodes.errors * factors) @ np.hstack([cauchy, reach])

    def lower(self, states: int) -> float:
        count = len(self._nodes)
        if states >= count:
            return 0.0
        # The best kernel's error is level in log p, which makes this a good first guess.
        test: Floats = self._nodes**-0.5
        spill = _FIRST_SPILL
        shares = self._tail_shares(test, spill, states)[0]
        weights, best = np.zeros_like(test), 0.0
        for step in _STEPS:
            if not shares[:count].any():
                break
            weights = _ascended(weights, shares[:count] / test, self._cauchy, step)
            if (test := self._cauchy @ weights).min() <= 0:
                break
            shares, sizes = self._tail_shares(test, spill, states)
            tail = max(shares.sum() - self._errors @ np.append(weights, sizes), 0)
            squared_norm = (weights @ test + np.sum(sizes / np.sqrt(2 * self._roots.real)) ** 2) / 2
            best = max(best, tail**2 / squared_norm)
            if loss := shares[:count] @ (self._reach @ sizes / test):
                # At the best spill, the roots add as much to the tail as they take from the nodes.
                spill = min(spill * np.clip(math.sqrt(shares[count:].sum() / loss), 0.1, 3), _MOST_SPILL)
        return best

    def _tail_shares(self, test: Floats, spill: float, states: int) -> tuple[Floats, Floats]:
        """Also each |c|. Whatever their phases, those terms change g by at most the share `spill` at any node."""
        relative = self._reach / test[:, None]
        sizes = 1 / relative.max(axis=0)
        sizes *= spill / (relative @ sizes).max(initial=1)
        weights = 2 * self._points.real * self._masses * np.append(test - self._reach @ sizes, sizes)
        return tail_diagonal(self._points, weights, states), sizes


class _HorizonBound:
    """The test function is a polynomial: g, a factor for each change of sign, and the mean of squares of n terms."""

    def __init__(self, nodes: _Nodes, horizon: int) -> None:
        zeros, spare = nodes.sign_changes, int(_TEST_SHARE * horizon)
        zero_rates = 2 * np.arctanh(np.minimum(zeros, 1 - EPSILON))
        degrees = np.clip(np.ceil(4 / zero_rates), 1, max(spare // max(len(zeros), 1), 1))
        self._test_terms = spare + 1
        self._terms = (horizon - self._test_terms - int(degrees.sum())) // 2 + 1

        # Leaving out a mass of the right sign only lowers the bound.
        used = nodes.kept & (nodes.rates * horizon > _SLOWEST_SEEN)
        self._rates = rates = nodes.rates[used]
        cut = -np.expm1(-degrees * (rates[:, None] + zero_rates)) / (1 + np.exp(-degrees * zero_rates))
        self._masses = nodes.sizes[used] * np.abs(blaschke(nodes.points[used], zeros) * cut).prod(axis=1)
        self._leaks = -np.expm1(-2 * rates)
        gram = _power_sums(nodes.rates, rates, self._test_terms)
        self._gram, self._errors = nodes.gram(gram, used), nodes.errors @ gram

    def lower(self, states: int) -> float:
        terms = self._terms
        if states >= min(terms, len(self._rates)):
            return 0.0
        test: Floats = (self._leaks + 1 / self._test_terms) ** -0.5
        weights = np.zeros_like(test)
        for step in _STEPS[:2]:
            values, vectors = np.linalg.eigh(self._form(test * (self._leaks + 1 / terms), terms))
            shares = vectors[:, ::-1][:, states:] ** 2 @ np.maximum(values[::-1][states:], 0)
            if not shares.any():
                return 0.0
            weights = _ascended(weights, shares / test, self._gram, step)
            if (test := self._gram @ weights).min() <= 0:
                return 0.0
        total = self._tail(test, terms, states)
        total += _sum_from_below(lambda count: self._tail(test * self._leaks, count, states), states, terms, total)
        return float(max(total / terms - self._errors @ weights, 0) ** 2 / (weights @ test))

    def _form(self, factors: Floats, terms: int) -> Floats:
        """It has the eigenvalues of ∫ h²·factors dμ on the polynomials h of so many terms."""
        roots = np.sqrt(self._masses * factors)
        return roots[:, None] * _power_sums(self._rates, self._rates, terms) * roots

    def _tail(self, factors: Floats, terms: int, states: int) -> float:
        values = np.linalg.eigvalsh(self._form(factors, terms))[::-1]
        return float(max(values[states:].sum() - 4 * len(values) * EPSILON * values.sum(), 0))


def _ascended(weights: Floats, gradient: Floats, gram: Floats, step: float) -> Floats:
    """The tail is concave in g, and its gradient is each node's share over g there. This moves g towards it."""
    gradient = gradient / gradient.max()
    return weights + step * (gradient / math.sqrt(gradient @ gram @ gradient) - weights)


def _power_sums(first: Floats, second: Floats, terms: int) -> Floats:
    """Σ (x·y)^k over k < terms, for the decays with these rates."""
    sums = first[:, None] + second
    return np.expm1(-float(terms) * sums) / np.expm1(-sums)


def _sum_from_below(rising: Callable[[int], float], start: int, end: int, beside: float) -> float:
    """Σ rising(m) over start ≤ m < end, for a function that starts at 0. It will be added to `beside`."""
    places, values = [start, end - 1], [0.0, rising(end - 1)]
    while True:
        widths = np.diff(places)
        total, doubts = float(widths @ values[:-1]) + values[-1], (widths - 1) * np.diff(values)
        if len(places) > _MOST_DEGREES or doubts.sum() <= 2 * _SETTLED * (total + beside):
            return total
        index = int(doubts.argmax()) + 1
        places.insert(index, (places[index - 1] + places[index]) // 2)
        values.insert(index, rising(places[index]))
