"""The default fit, which chooses its model, beside statsforecast's AutoARIMA and beside plain fractional noise."""

import statistics

import numpy as np
from statsforecast.models import AutoARIMA

from benchmarks.choice import FIXED, drawn
from benchmarks.processes import Process
from benchmarks.timing import timed
from memlaw import estimate_memory

_SERIES = 5


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    estimate_memory(Process(d=0.3, ar=0.5).draw(rng, 500)[0])
    kinds = {str(each): lambda length, each=each: each.draw(rng, length)[0] for each in [Process(), *drawn(rng)]}
    kinds["a walk"] = lambda length: rng.standard_normal(length).cumsum()
    print(f"  2,000 values, the mean of {_SERIES} series")
    for name, draw in kinds.items():
        series = [draw(2000) for _ in range(_SERIES)]
        ours = statistics.mean(timed(lambda x=x: estimate_memory(x), 3)[0] for x in series)
        theirs = statistics.mean(timed(lambda x=x: AutoARIMA().fit(x))[0] for x in series)
        print(f"  {name:36} {ours * 1e3:5.1f} ms; AutoARIMA {theirs * 1e3:5.0f} ms: {theirs / ours:.0f} times faster")
    print("  A million values")
    for process in FIXED:
        values = process.draw(rng, 10**6)[0]
        ours, plain = (timed(lambda x=values, o=o: estimate_memory(x, orders=o))[0] for o in (None, (0, 0)))
        print(f"  {process!s:36} {ours:.2f} s; as fractional noise {plain:.2f} s: {ours / plain:.1f} times as long")
    hours = np.arange(1344)
    swings = 3 + 0.3 * Process(ar=0.98).draw(rng, len(hours))[0] / 5
    load = Process(d=0.4, ar=0.5).draw(rng, len(hours))[0] + 2 * (hours // 24 % 7 < 5)
    load += swings * (2 * np.sin(hours * np.pi / 12) + np.cos(hours * np.pi / 6))
    seconds, _ = timed(lambda: estimate_memory(load, orders="auto", cycles="auto"))
    print(f"  1,344 hourly values with orders and cycles auto: {seconds:.2f} s")
