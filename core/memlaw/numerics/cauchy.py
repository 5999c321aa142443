"""Small eigenvalues of a Cauchy matrix, to high relative accuracy."""

import math

import numpy as np
from scipy.linalg import lapack

from memlaw.numerics.arrays import Floats

_NEGLECTED_SHARE = 1e-4


def eigenvalue_tail(points: Floats, weights: Floats, skip: int) -> float:
    """The sum of all but the `skip` largest eigenvalues of √(wᵢwⱼ)/(pᵢ + pⱼ), from below.

    A Schur complement of a Cauchy matrix is one again, so pivoted Cholesky needs no subtraction of
    computed numbers. Its factor is well conditioned up to column scales, and Jacobi's method keeps
    the small singular values of such a matrix. Stopping early only lowers the result.
    """
    generator = np.sqrt(weights)
    inverse_diagonal = 0.5 / points
    columns: list[Floats] = []
    enough = 0.0
    while len(columns) < len(points):
        diagonal = generator * generator * inverse_diagonal
        pivot = diagonal.argmax()
        if len(columns) == skip:
            enough = _NEGLECTED_SHARE * diagonal[pivot]
        if diagonal[pivot] <= enough:
            break
        column = generator / (points + points[pivot])
        generator = column * (points - points[pivot])
        columns.append(column * math.sqrt(2 * points[pivot]))
    # joba=0 asks for relative accuracy under column scaling; jobu=jobv=3 for no vectors.
    values, _, _, scales, _, failed = lapack.dgejsv(np.array(columns).T, joba=0, jobu=3, jobv=3, jobr=0)
    if failed:
        raise np.linalg.LinAlgError("Jacobi's method did not converge")
    return float(np.sum((np.sort(values)[::-1][skip:] * (scales[0] / scales[1])) ** 2))
