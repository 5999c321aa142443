"""The best linear forecasts from each window, by Schur's recursion on the autocovariances."""

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler


@compiler(fastmath={"reassoc", "contract"}, error_model="numpy")
def by_window(covariances: Floats, longest: int, lead: int, sums: int, first: int) -> Floats:
    """Three rows, with a column for each window up to the `longest`. `covariances` reaches lag longest + lead.

    The targets are the next `lead` values, summed cumulatively `sums` times, from index `first` on. The rows are the
    mean variance that the window explains, the mean square of the errors that a shift of the level by 1 causes, and
    the precision with which the window tells the level.
    """
    forward, backward = covariances[1:].copy(), covariances[:-1].copy()
    found, ahead, shifts = np.zeros((3, longest + 1)), np.empty(lead), np.ones(lead)
    _sum_up(shifts, sums)
    found[1, 0], shift = np.mean(shifts[first:] ** 2), 1.0
    for step in range(longest):
        # The news in this lag is what the nearer ones do not explain. It has these covariances with the values ahead,
        # the variance backward[0], and moves by `shift` with the level.
        rest = forward[step:]
        ahead[:] = rest[:lead]
        _sum_up(ahead, sums)
        explained = missed = 0.0
        for k in range(first, lead):
            shifts[k] -= ahead[k] * shift / backward[0]
            explained, missed = explained + ahead[k] ** 2, missed + shifts[k] ** 2
        found[0, step + 1] = found[0, step] + explained / (lead - first) / backward[0]
        found[1, step + 1] = missed / (lead - first)
        found[2, step + 1] = found[2, step] + shift**2 / backward[0]
        partial = rest[0] / backward[0]
        shift *= 1 - partial
        for k in range(len(rest)):
            rest[k], backward[k] = rest[k] - partial * backward[k], backward[k] - partial * rest[k]
    return found


@compiler()
def _sum_up(values: Floats, times: int) -> None:
    for _ in range(times):
        for k in range(1, len(values)):
            values[k] += values[k - 1]
