"""A power law on [1, T] as a sum of exponentials, against rational approximation by SciPy's AAA."""

import warnings
from functools import partial
from itertools import product

import numpy as np
from scipy import special
from scipy.interpolate import AAA

from benchmarks.timing import timed
from memlaw import Algebraic, compress
from memlaw.numerics.arrays import Complexes

SAMPLES = 1000
MOST_TERMS = 45

# AAA fits the Laplace transform from low/T to high. It is given the best of these ranges.
LOWS, HIGHS = (10, 3, 1, 0.3, 0.1), (10, 30, 100, 300, 1000)


def largest_error(weights: Complexes, rates: Complexes, alpha: float, context: int) -> float:
    """Of Σ weight·exp(−rate·t) from t^−alpha. Both tools are scored by this."""
    times = np.geomspace(1, context, 5000)
    return float(np.abs((np.exp(-np.outer(times, rates)) @ weights).real * times**alpha - 1).max())


def aaa(alpha: float, low: float, high: float, terms: int) -> tuple[Complexes, Complexes]:
    """The transform is Γ(1 − α)·s^(α − 1), and each pole of a rational function is an exponential."""
    points = np.geomspace(low, high, SAMPLES)
    fit = AAA(points, special.gamma(1 - alpha) * points ** (alpha - 1), rtol=0, max_terms=terms + 1, clean_up=False)
    return fit.residues(), -fit.poles()


def run(seed: int) -> None:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    _compare(0.4, 1000, 3.2e-7)
    for _ in range(2):
        _compare(round(rng.uniform(0.05, 0.95), 2), round(10 ** rng.uniform(2, 4)), 10.0 ** -rng.integers(3, 7))


def _compare(alpha: float, context: int, allowed: float) -> None:
    ours, found = timed(lambda: compress(Algebraic(alpha), context, allowed, between_lags=True), 7)
    rates = found.kernel.rates
    error = largest_error(found.kernel.weights * np.exp(rates), rates, alpha, context)
    print(f"t^-{alpha} on [1, {context}] to {allowed:g}")
    print(f"  memlaw {len(rates):3} terms, error {error:.2g}, {ours * 1e3:.0f} ms with the search for the fewest")

    def search() -> tuple[float, float, float, int] | None:
        for terms in range(len(rates) - 1, MOST_TERMS):
            fits = ((low / context, high, terms) for low, high in product(LOWS, HIGHS))
            scored = ((largest_error(*aaa(alpha, *each), alpha, context), *each) for each in fits)
            if met := [each for each in scored if each[0] <= allowed]:
                return min(met)
        return None

    searching, best = timed(search)
    if best is None:
        print(f"  AAA does not reach it with up to {MOST_TERMS} terms")
        return
    once, _ = timed(partial(aaa, alpha, *best[1:]), 7)
    error, low, high, terms = best
    print(f"  AAA    {terms:3} terms, error {error:.2g}, {once * 1e3:.0f} ms for that one fit")
    print(f"         and {searching:.1f} s to find its size and its range, {low:.2g} to {high:.2g}")
