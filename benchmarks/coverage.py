"""How often the default method's 95% intervals hold the true d, and the true future."""

import numpy as np

from memlaw import Forecaster, Fractional, arfima, estimate_memory, forecast, simulate

LENGTH, REPLICATES = 2000, 2000
ARMA_REPLICATES = 200
HORIZONS = np.array([1, 10, 100])


def run(seed: int) -> None:
    print(f"  columns: d; the exact forecast at {HORIZONS}; the streaming one at the same horizons")
    for index, d in enumerate((-0.2, 0.1, 0.3, 0.45)):
        paths = simulate(Fractional(d), LENGTH + HORIZONS.max(), REPLICATES, seed=4 * seed + index).values
        shares = np.mean([_hits(d, path[:LENGTH], path[LENGTH:]) for path in paths], axis=0)
        print(f"  d = {d:5}:", *(f"{share:.1%}" for share in shares))
    print(f"  with the true ARMA orders, on {ARMA_REPLICATES} series of 1,000 values: d")
    for d, ar, ma in [(0.3, [0.5], []), (0.4, [0.9], []), (0.2, [], [-0.7]), (0.3, [0.5], [0.3])]:
        paths = simulate(arfima(d, ar, ma), 1000, ARMA_REPLICATES, seed=seed).values
        intervals = [estimate_memory(path, orders=(len(ar), len(ma))).interval for path in paths]
        print(f"  d = {d}, ar {ar}, ma {ma}: {np.mean([low <= d <= high for low, high in intervals]):.1%}")


def _hits(d: float, past: np.ndarray, future: np.ndarray) -> list[bool]:
    estimate = estimate_memory(past)
    hits = [estimate.interval[0] <= d <= estimate.interval[1]]
    for found in (
        forecast(estimate.model, past, len(future)),
        Forecaster.start(estimate.model, past).forecast(len(future)),
    ):
        lower, upper = found.interval()
        hits.extend(((lower <= future) & (future <= upper))[HORIZONS - 1])
    return hits
