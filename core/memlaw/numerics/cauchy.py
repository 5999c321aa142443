"""Small eigenvalues of a Cauchy matrix, to high relative accuracy."""

import math

import numpy as np
from scipy.linalg import lapack

from memlaw.numerics.arrays import Complexes, Floats

_NEGLECTED_SHARE = 1e-4


def eigenvalue_tail(points: Floats, weights: Floats, skip: int) -> float:
    """The sum of all but the `skip` largest eigenvalues of √(wᵢwⱼ)/(pᵢ + pⱼ), from below.

    The pivoted Cholesky factor is well conditioned up to column scales, and Jacobi's method keeps
    the small singular values of such a matrix.
    """
    factor = _cholesky_factor(points, weights, skip)
    # joba=0 asks for relative accuracy under column scaling; jobu=jobv=3 for no vectors.
    values, _, _, scales, _, failed = lapack.dgejsv(factor, joba=0, jobu=3, jobv=3, jobr=0)
    if failed:
        raise np.linalg.LinAlgError("Jacobi's method did not converge")
    return float(np.sum((np.sort(values)[::-1][skip:] * (scales[0] / scales[1])) ** 2))


def tail_diagonal(points: Floats | Complexes, weights: Floats, skip: int) -> Floats:
    """The share of each point in that sum, for √(wᵢwⱼ)/(pᵢ + p̄ⱼ). It is exact to 1e-16·√(sum·trace)."""
    vectors, values, _ = np.linalg.svd(_cholesky_factor(points, weights, skip), full_matrices=False)
    return np.asarray(np.abs(vectors[:, skip:]) ** 2 @ values[skip:] ** 2)


def _cholesky_factor(points: Floats | Complexes, weights: Floats, skip: int) -> Floats | Complexes:
    """Its leading columns. Stopping early only lowers the eigenvalues.

    A Schur complement of a Cauchy matrix is one again, so this needs no subtraction of computed numbers.
    """
    generator = np.sqrt(weights)
    inverse_diagonal = 0.5 / points.real
    columns: list[Floats | Complexes] = []
    enough = 0.0
    while len(columns) < len(points):
        diagonal = np.abs(generator) ** 2 * inverse_diagonal
        pivot = diagonal.argmax()
        if len(columns) == skip:
            enough = _NEGLECTED_SHARE * diagonal[pivot]
        if diagonal[pivot] <= enough:
            break
        column = generator / (points + points[pivot].conjugate())
        generator = column * (points - points[pivot])
        columns.append(column * math.sqrt(2 * points[pivot].real))
    return np.array(columns).T
