"""How far apart `upper` and `lower` are, with each lower bound, and what the close one costs."""

import math
import time
from collections.abc import Iterator

import numpy as np

from memlaw import Algebraic, Cyclic, Law, Mixture, Pole, Term
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import Unresolved
from memlaw.state.optimal.bounds import bounds_curve
from memlaw.state.optimal.close_bound import close_bound
from memlaw.state.optimal.general import GeneralDesigner

LAWS_A_GROUP = 40
STATES = (4, 8, 16)


def polynomial(rng: np.random.Generator, most: int) -> Floats:
    """The terms after the leading 1, with up to so many real and complex roots."""
    order = rng.integers(0, most + 1)
    pairs = rng.integers(0, order // 2 + 1)
    upper = rng.uniform(0.2, 0.95, pairs) * np.exp(1j * rng.uniform(0, math.pi, pairs))
    return np.atleast_1d(np.poly([*upper, *upper.conj(), *rng.uniform(-0.95, 0.95, order - 2 * pairs)])).real[1:]


def with_arma(rng: np.random.Generator, frequencies: list[float], most: int) -> Law:
    while True:
        ar, ma = -polynomial(rng, most), polynomial(rng, most)
        if len(ar) or len(ma):
            return Cyclic([Pole(each, rng.uniform(-0.49, 0.49)) for each in frequencies], ar.tolist(), ma.tolist())


def groups(rng: np.random.Generator) -> Iterator[tuple[str, list[Law], int | None]]:
    draws = range(LAWS_A_GROUP)
    for most in (1, 2, 3):
        yield f"ARFIMA, orders up to {most}", [with_arma(rng, [0], most) for _ in draws], None
    yield "poles at 0 and π, orders up to 1", [with_arma(rng, [0, math.pi], 1) for _ in draws], None
    terms = [(rng.uniform(1, 1.5), -rng.uniform(0.3, 3), rng.uniform(1.6, 2.5)) for _ in draws]
    yield "mixtures of both signs", [Mixture([Term(1, slow), Term(c, fast)]) for slow, c, fast in terms], None
    for horizon in (10**3, 10**4, 10**6):
        yield f"algebraic, horizon {horizon:,}", [Algebraic(rng.uniform(1, 2)) for _ in draws[:10]], horizon


def measured(law: Law, horizon: int | None) -> Iterator[tuple[float, float, float]]:
    """For each size: `upper` over the Hankel bound, and over the larger bound, and the seconds for the close one."""
    bounds, general = bounds_curve(law, horizon), GeneralDesigner(law, horizon)
    for states in STATES:
        start = time.process_time()
        bound = close_bound(law, horizon)
        close = bound(states) if bound else 0.0
        seconds = time.process_time() - start
        upper, hankel = bounds(states).upper, general.lower(states)
        if isinstance(upper, Unresolved) or not hankel:
            yield math.nan, math.nan, seconds
        else:
            assert close <= upper, f"{law} has a lower bound above its kernel's risk at {states} states"
            yield upper / hankel, upper / max(hankel, close), seconds


def run(seed: int) -> None:
    print(f"median upper/lower at {STATES} states: by the Hankel bound → by the larger of it and the close one")
    for name, laws, horizon in groups(np.random.default_rng(seed)):
        medians = np.nanmedian([list(measured(law, horizon)) for law in laws], axis=0)
        cells = "".join(f"{hankel:8.1f} → {larger:5.1f}" for hankel, larger, _ in medians)
        print(f"{name:34}{cells}   {1e3 * medians[:, 2].max():.1f} ms a bound")
