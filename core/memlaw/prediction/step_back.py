"""Schur's recursion backwards, which shortens a window one value at a time at any lead."""

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler


@compiler(fastmath={"reassoc", "contract"}, error_model="numpy")
def step_back(forward: Floats, backward: Floats, partials: Floats, is_white: bool) -> tuple[Floats, Floats]:
    """Moves each row's covariances with the two errors, in place, to the context that is len(partials) shorter.

    For each context on the way it gives the last row's covariance with the backward error, and all rows' mean square.
    """
    count = len(forward)
    lasts, squares = np.empty(len(partials)), np.empty(len(partials))
    # The backward row moves one place at each step, so it slides along a longer array.
    track = np.zeros(len(partials) + count)
    track[len(partials) :] = backward
    for context in range(len(partials) - 1, -1, -1):
        alpha, row, total = partials[context], track[context : context + count], 0.0
        scale, pull = (1.0, 0.0) if is_white else (1 / (1 - alpha * alpha), alpha)
        for k in range(count):
            forward[k], row[k] = scale * (forward[k] + pull * row[k]), scale * (row[k] + alpha * forward[k])
            total += row[k] * row[k]
        lasts[context], squares[context] = row[count - 1], total / count
    backward[:] = track[:count]
    return lasts, squares
