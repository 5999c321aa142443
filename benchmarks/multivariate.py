"""The fixed-head fit beside a statsmodels VAR, and a Monte Carlo study of the fitted risk against p·σ²/T."""

import numpy as np
from statsmodels.tsa.api import VAR

import memlaw
from benchmarks.timing import peak_memory, timed
from memlaw.multivariate import Heads, MatrixMemory, excess_risk, fit, simulate
from memlaw.outcomes import ceiling
from tests.random_memories import shared_memory

_REPLICATES = 200
_FIT = """
import numpy as np
from memlaw.multivariate import Heads, fit
fit(np.random.default_rng(0).normal(size=({}, 20)), Heads.exponential([2, 0.3, 0.04, 0.005]))
"""


def run(seed: int) -> None:
    _beside_var(seed)
    print("  peak memory of a fit to 20 series")
    for length in (20_000, 200_000, 2_000_000):
        print(f"    {length:,} rows ({length * 160 / 1e6:.0f} MB of values): {peak_memory(_FIT.format(length))} MB")
    _study(seed)


def _beside_var(seed: int) -> None:
    """The memory is a power law, so neither model contains it."""
    random = np.random.default_rng(seed)
    law, axes = memlaw.Fractional(round(random.uniform(0.25, 0.45), 2)), np.linalg.qr(random.normal(size=(20, 20)))[0]
    memory = MatrixMemory.of(Heads.of_laws([law]), [axes * random.uniform(0.6, 0.98, 20) @ axes.T])
    values, heads = simulate(memory, 20_000, seed=seed), Heads.exponential([2, 0.25, 0.03])
    fit(values[:500], heads)
    zero = excess_risk(memory).risk
    print(f"  20 series of 20,000 points with a fractional head, d = {law.d}; predicting zero has the risk {zero:.3f}")
    theirs, var = timed(lambda: VAR(values).fit(64), 3)
    print(f"    VAR(64): {theirs:.2f} s, risk {excess_risk(memory, MatrixMemory.of_coefficients(var.coefs)).risk:.3f}")
    for name, given in [("3 fixed heads", heads), ("3 learned heads", 3), ("heads by BIC", None)]:
        ours, found = timed(lambda given=given: fit(values, given), 3)
        risk = excess_risk(memory, found.memory).risk
        print(f"    {name}: {ours:.3f} s, {theirs / ours:.0f} times faster, risk {risk:.3f}")


def _study(seed: int) -> None:
    print(f"  mean fitted risk over p·σ²/T, of {_REPLICATES} paths of 20,000 points")
    for size, rates, width in [(6, [0.05, 1.5], 2), (20, [0.02, 0.2, 2.0], 3)]:
        memory = shared_memory(seed, size, rates, width, [0.9 / len(rates)] * len(rates))
        fixed = Heads.exponential(rates)
        models = {"fixed": (fixed, size), "fixed, shared": (fixed, width), "learned, shared": (len(rates), width)}
        ratios: dict[str, list[float]] = {name: [] for name in models}
        counts = {}
        for replicate in range(_REPLICATES):
            values = simulate(memory, 20_000, seed=seed * _REPLICATES + replicate)
            for name, model in models.items():
                counts[name] = (found := fit(values, *model)).parameters
                ratios[name].append(ceiling(excess_risk(memory, found.memory).risk) * 20_000 / found.parameters)
        for name, each in ratios.items():
            error = np.std(each, ddof=1) / np.sqrt(len(each))
            print(f"    {size} series, rates {rates}, {name}, p = {counts[name]}: {np.mean(each):.3f} ± {error:.3f}")
