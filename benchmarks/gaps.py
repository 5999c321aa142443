"""A million exact gaps, against the log-gamma formula that loses their digits."""

import numpy as np
from scipy.special import gammaln

from benchmarks.timing import timed
from memlaw import Fractional, context_gaps


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    d = rng.uniform(0.05, 0.49)
    samples = {"0 to 1e6": np.arange(10**6), "log-uniform to 1e15": (10 ** rng.uniform(0, 15, 10**6)).astype(int)}
    for name, contexts in samples.items():
        ours, _ = timed(lambda L=contexts: context_gaps(Fractional(d), L), 9)
        naive, _ = timed(
            lambda L=contexts: np.expm1(gammaln(L + 1) + gammaln(L + 1 - 2 * d) - 2 * gammaln(L + 1 - d)), 9
        )
        print(f"  {name}: memlaw {ours * 1e3:.1f} ms, log-gamma {naive * 1e3:.1f} ms, ratio {ours / naive:.2f}")
