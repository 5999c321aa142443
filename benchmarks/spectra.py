"""Gaps, curves and determinants of general spectra, against Levinson's recursion in scipy."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg

from benchmarks.timing import peak_memory, timed
from memlaw import Cyclic, Pole, context_gap, context_gaps, finite_predictor, kl_divergence

LENGTH = 65_536


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)

    def draw(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 3)

    laws = [
        Cyclic([Pole(0, draw(0.05, 0.49))], ar=[draw(-0.9, 0.9)], ma=[draw(-0.9, 0.9)]),
        Cyclic([Pole(0, draw(0.05, 0.49)), Pole(draw(0.2, 3), draw(0.05, 0.49))]),
    ]
    for law in laws:
        print(law)
        _compare(law)
        _growth(law)


def _compare(law: Cyclic) -> None:
    """Each call gets a fresh copy of the law, so that nothing is cached. scipy gets its autocovariances for free."""
    covariances = law.process.autocovariances(LENGTH)
    theirs, weights = timed(lambda: linalg.solve_toeplitz(covariances[:-1], covariances[1:]))
    their_gap = covariances[0] - weights @ covariances[1:] - 1
    print(f"  solve_toeplitz  {theirs * 1e3:7.0f} ms, gap off by {their_gap / context_gap(law, LENGTH) - 1:.0e}")
    for name, call in {
        "gap": lambda: context_gap(replace(law), LENGTH),
        "gap at 1e12": lambda: context_gap(replace(law), 10**12),
        "whole curve": lambda: context_gaps(replace(law), np.arange(LENGTH + 1)),
        "log-determinant": lambda: kl_divergence(replace(law), LENGTH),
        "with weights": lambda: finite_predictor(replace(law), LENGTH),
    }.items():
        ours, _ = timed(call, 7)
        print(f"  {name:15} {ours * 1e3:7.1f} ms: {theirs / ours:.0f} times as fast")


def _growth(law: Cyclic) -> None:
    for power in (14, 16, 18, 20):
        seconds, _ = timed(lambda n=2**power: finite_predictor(replace(law), n), 3)
        nanoseconds = 1e9 * seconds / math.ldexp(power**2, power)
        print(f"  2^{power} lags with weights: {seconds:.2f} s, or {nanoseconds:.1f} ns times n·log²n")
    megabytes = peak_memory(f"from memlaw import *; finite_predictor({law!r}, 2**20)")
    print(f"  peak memory of a process that does the last: {megabytes} MB")
