"""Sums of positive decays are fixed, to rounding, by their values at a few dozen steps."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from memlaw.numerics.arrays import Floats

_RATES_A_UNIT = 12  # of log-rate, which span all the others to rounding
_FASTEST = 40.0  # such a decay is below rounding after one step
_RANK_CUT = 1e-14


class Skeleton(NamedTuple):
    """exp(−rate·steps) @ weights is exp(−rate·j) for every j below the length. `rates` are those it was made from."""

    steps: NDArray[np.intp]
    weights: Floats
    rates: Floats


def skeleton_of(length: int, slowest: float) -> Skeleton:
    """An interpolative decomposition, for all rates from `slowest` on."""
    fastest = max(slowest, _FASTEST)
    rates = np.geomspace(slowest, fastest, _RATES_A_UNIT * (1 + math.ceil(math.log(fastest / slowest))))
    triangle, order = linalg.qr(np.exp(-np.outer(rates, np.arange(length))), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _RANK_CUT * abs(triangle[0, 0]))
    weights = linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank])
    return Skeleton(order[:rank], weights[:, np.argsort(order)], rates)
