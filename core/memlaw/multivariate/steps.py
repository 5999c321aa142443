"""The loops over time. A mode's state loses a share of itself each step, because a slow decay would round to 1."""

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler


@compiler(fastmath={"reassoc", "contract"})
def filter_series(
    series: Floats, start: int, taps: Floats, losses: Floats, mixing: Floats, states: Floats, out: Floats
) -> None:
    """out[t, q] is head q applied to the series up to row start + t. `states` moves along."""
    size = series.shape[1]
    out[:] = 0.0
    for t in range(len(out)):
        for mode in range(len(losses)):
            for i in range(size):
                states[mode, i] += series[start + t, i] - losses[mode] * states[mode, i]
            for head in range(mixing.shape[1]):
                weight = mixing[mode, head]
                if weight != 0:
                    for i in range(size):
                        out[t, head, i] += weight * states[mode, i]
        for lag in range(min(len(taps), start + t + 1)):
            for head in range(taps.shape[1]):
                weight = taps[lag, head]
                if weight != 0:
                    for i in range(size):
                        out[t, head, i] += weight * series[start + t - lag, i]


@compiler(fastmath={"reassoc", "contract"})
def extend(
    values: Floats, start: int, taps: Floats, losses: Floats, mixing: Floats, matrices: Floats, states: Floats
) -> None:
    """Adds its prediction to each row from `start` on. `states` has seen the rows before that, and moves along.

    `taps` is lags × n × n, and `matrices` belongs to the columns of `mixing`.
    """
    size = values.shape[1]
    filtered = np.empty(size)
    for t in range(start, len(values)):
        for lag in range(min(len(taps), t)):
            for i in range(size):
                total = 0.0
                for k in range(size):
                    total += taps[lag, i, k] * values[t - 1 - lag, k]
                values[t, i] += total
        for head in range(len(matrices)):
            filtered[:] = 0.0
            for mode in range(len(losses)):
                weight = mixing[mode, head]
                if weight != 0:
                    for k in range(size):
                        filtered[k] += weight * states[mode, k]
            for i in range(size):
                total = 0.0
                for k in range(size):
                    total += matrices[head, i, k] * filtered[k]
                values[t, i] += total
        for mode in range(len(losses)):
            for k in range(size):
                states[mode, k] += values[t, k] - losses[mode] * states[mode, k]
