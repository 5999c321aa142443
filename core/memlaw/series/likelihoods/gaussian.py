"""The exact Gaussian likelihood of a series with gaps, in O(T·log T) once a law's predictor is known."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from memlaw.errors import InputError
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
LONGEST_QUICK_FILTER = 16_384


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive values. Those at the places in `missing` are arbitrary. The first has the time `start`."""

    values: Floats
    missing: NDArray[np.intp]
    start: int = 0

    def unknowns(self, regressors: Regressors, differences: int, extra: int = 0) -> Floats:
        """An indicator for each missing value, and the regressors, all continued for `extra` more steps."""
        length = len(self.values)
        indicators = np.zeros((len(self.missing), length + extra))
        indicators[np.arange(len(self.missing)), self.missing] = 1
        if regressors.breaks:
            regressors = regressors.seen_at(self.start + np.delete(np.arange(length), self.missing))
        times = np.arange(float(length + extra)) - length // 2
        rows = regressors.since(self.start + length // 2).rows(times, differences)
        return np.vstack([indicators, rows]) if len(self.missing) else rows


@dataclass(frozen=True, eq=False)
class Fit:
    """`deviance` is −2·log-likelihood up to a constant, at the best `variance`, of `count` independent numbers.

    `last_score` is the squared t-statistic of the last unknown of the last stretch.
    """

    deviance: float
    variance: float
    count: int
    last_score: float


def fit_law(
    law: Law, differences: int, stretches: list[Stretch], regressors: Regressors, *, integrated: int | None = None
) -> Fit:
    """Stretches count as independent. In each, the first so many regressors are `integrated` out, by default all.

    The others take their best coefficients. With the constant integrated out, this is the likelihood of the
    differences, so it is smooth across d = ½.
    """
    precision_of = cache(lambda length: Precision(error_filter(law, length)))
    squares, log_determinant, count, explained = 0.0, 0.0, 0, np.zeros(0)
    for stretch in stretches:
        precision, unknowns = precision_of(len(stretch.values) - differences), stretch.unknowns(regressors, differences)
        rows = np.vstack([unknowns, stretch.values]) if len(unknowns) else stretch.values[None]
        gram = precision.gram(np.diff(rows, differences))
        factor = cholesky(gram[:-1, :-1])
        explained = linalg.solve_triangular(factor, gram[:-1, -1], lower=True, check_finite=False)
        squares += gram[-1, -1] - explained @ explained
        gone = len(unknowns) if integrated is None else len(stretch.missing) + max(integrated - differences, 0)
        log_determinant += precision.log_determinant + 2 * np.log(np.diag(factor)[:gone]).sum()
        count += precision.length - gone
    variance = max(float(squares) / count, 1e-300)
    deviance = count * math.log(variance) + float(log_determinant)
    return Fit(deviance, variance, count, float(sum(explained[-1:] ** 2)) / variance)


def cholesky(gram: Floats) -> Floats:
    """Of the unknowns' products under a law's precision."""
    try:
        return np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        raise too_smooth() from None


def too_smooth() -> InputError:
    cause = "The law is so smooth that doubles cannot hold its covariances."
    return InputError("unresolved", "series", cause, "Give the series before smoothing, or at a coarser step.")


def error_filter(law: Law, order: int) -> ErrorFilter:
    if (factors := getattr(law, "factors", None)) and (order <= LONGEST_QUICK_FILTER or not law.singularities):
        # Imported here because loading numba takes longer than most answers.
        from memlaw.series.likelihoods.quick_filter import quick_error_filter

        if found := quick_error_filter(factors, order):
            return found
    return law.process.error_filter(order)


def is_affordable(length: int, missing: NDArray[np.intp]) -> bool:
    return len(missing) <= min(MOST_MISSING, MOST_CELLS // length)


def stretches_of(values: Floats, missing: NDArray[np.intp], longest: int) -> list[Stretch]:
    """The whole series, unless it is longer than `longest` or has too many gaps."""
    if len(values) <= longest and is_affordable(len(values), missing):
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
        yield Stretch(values[start : start + length], missing[first : first + count] - start, start)
        if start + length == len(values):
            return
        start = int(seen[np.searchsorted(seen, start + length)])
