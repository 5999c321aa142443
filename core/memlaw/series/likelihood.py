"""The exact Gaussian likelihood of a series with gaps, in O(T·log T) once a law's predictor is known."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from memlaw.laws.cyclic import Cyclic
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.prediction.precision import Precision
from memlaw.prediction.process import ErrorFilter
from memlaw.series.regressors import Regressors

# Each missing value adds a regressor as long as its stretch.
MOST_MISSING = 500
MOST_CELLS = 4_000_000

_MOST_MISSING_IN_A_PIECE = 64
_MOST_CELLS_IN_A_PIECE = 200_000
_FEWEST_IN_A_PIECE = 8
_LONGEST_QUICK_FILTER = 16_384


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive values. Those at the places in `missing` are arbitrary."""

    values: Floats
    missing: NDArray[np.intp]

    def unknowns(self, regressors: Regressors, differences: int, extra: int = 0) -> Floats:
        """An indicator for each missing value, and the regressors, all continued for `extra` more steps."""
        length = len(self.values)
        indicators = np.zeros((len(self.missing), length + extra))
        indicators[np.arange(len(self.missing)), self.missing] = 1
        if not regressors.count(differences):
            return indicators
        return np.vstack([indicators, regressors.rows(np.arange(float(length + extra)) - length // 2, differences)])


@dataclass(frozen=True, eq=False)
class Fit:
    """`deviance` is −2·log-likelihood up to a constant, at the best `variance`.

    `last_score` is the squared t-statistic of the last unknown of the last stretch.
    """

    deviance: float
    variance: float
    last_score: float


def fit_law(
    law: Law, differences: int, stretches: list[Stretch], regressors: Regressors, *, restricted: bool = True
) -> Fit:
    """Stretches count as independent. In each, the regressors take their best coefficients.

    The restricted likelihood integrates them out instead. With a constant among them it is the likelihood of the
    differences, so it is smooth across d = ½.
    """
    precision_of = cache(lambda length: Precision(_error_filter(law, length)))
    squares, log_determinant, count, explained = 0.0, 0.0, 0, np.zeros(0)
    for stretch in stretches:
        precision, unknowns = precision_of(len(stretch.values) - differences), stretch.unknowns(regressors, differences)
        rows = np.vstack([unknowns, stretch.values]) if len(unknowns) else stretch.values[None]
        gram = precision.gram(np.diff(rows, differences))
        factor = np.linalg.cholesky(gram[:-1, :-1])
        explained = linalg.solve_triangular(factor, gram[:-1, -1], lower=True, check_finite=False)
        squares += gram[-1, -1] - explained @ explained
        integrated = len(unknowns) if restricted else len(stretch.missing)
        log_determinant += precision.log_determinant + 2 * np.log(np.diag(factor)[:integrated]).sum()
        count += precision.length - integrated
    variance = max(float(squares) / count, 1e-300)
    return Fit(
        count * math.log(variance) + float(log_determinant), variance, float(sum(explained[-1:] ** 2)) / variance
    )


def _error_filter(law: Law, order: int) -> ErrorFilter:
    if isinstance(law, Cyclic) and order <= _LONGEST_QUICK_FILTER:
        # Imported here because loading numba takes longer than most answers.
        from memlaw.series.quick_filter import quick_error_filter

        if found := quick_error_filter(law.factors, order):
            return found
    return law.process.error_filter(order)


def stretches_of(values: Floats, missing: NDArray[np.intp], longest: int) -> list[Stretch]:
    """The whole series, unless it is longer than `longest` or has too many gaps."""
    if len(values) <= longest and len(missing) <= min(MOST_MISSING, MOST_CELLS // len(values)):
        return [Stretch(values, missing)]
    return [
        each for each in _pieces(values, missing, longest) if len(each.values) - len(each.missing) >= _FEWEST_IN_A_PIECE
    ]


def _pieces(values: Floats, missing: NDArray[np.intp], longest: int) -> Iterator[Stretch]:
    """Their lengths are powers of 2, so that they share a few predictors."""
    seen = np.delete(np.arange(len(values)), missing)
    start = 0
    while True:
        length, first = 1 << min(len(values) - start, longest).bit_length() - 1, np.searchsorted(missing, start)
        while (count := np.searchsorted(missing, start + length) - first) > min(
            _MOST_MISSING_IN_A_PIECE, _MOST_CELLS_IN_A_PIECE // length
        ):
            length //= 2
        yield Stretch(values[start : start + length], missing[first : first + count] - start)
        if start + length == len(values):
            return
        start = int(seen[np.searchsorted(seen, start + length)])
