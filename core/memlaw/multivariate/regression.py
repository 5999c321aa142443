"""Least squares from second moments, with shared subspaces: B_q = U·C_q·Vᵀ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from memlaw.errors import InputError
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import inverse_root
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result

MOST_REGRESSORS = 1024

# Combinations of unit heads that are shorter than this count as zero.
_SHORTEST_COMBINATION = 1e-6
_RIDGE = 1e-13  # Of each diagonal entry: some hundred times its rounding error.
_MOST_SWEEPS = 200  # After so many, the factors are flagged as not converged.


@dataclass(frozen=True, eq=False)
class Moments:
    """Of a target y and regressors Z_q: gram[q, :, p, :] = E[Z_q·Z_pᵀ], cross[q] = E[y·Z_qᵀ] and target = E[y·yᵀ]."""

    gram: Floats
    cross: Floats
    target: Floats

    @property
    def flat_gram(self) -> Floats:
        return self.gram.reshape(self.gram.shape[0] * self.gram.shape[1], -1)

    def of_heads(self, chosen: Sequence[int]) -> "Moments":
        return Moments(self.gram[list(chosen)][:, :, list(chosen)], self.cross[list(chosen)], self.target)

    def reading(self, basis: Floats) -> "Moments":
        """With each Z_q replaced by basisᵀ·Z_q."""
        gram = (self.gram @ basis).transpose(0, 2, 3, 1) @ basis
        return Moments(gram.transpose(0, 3, 1, 2), self.cross @ basis, self.target)

    def writing(self, matrix: Floats) -> "Moments":
        """With y replaced by matrix·y."""
        return Moments(self.gram, matrix @ self.cross, matrix @ self.target @ matrix.T)

    def mixed(self, weights: Floats) -> "Moments":
        """With a combination of the heads for each column."""
        gram = np.einsum("qk,qapb,pl->kalb", weights, self.gram, weights, optimize=True)
        return Moments(gram, np.tensordot(weights.T, self.cross, 1), self.target)

    def input_whitener(self) -> Floats:
        """A basis in which the regressors of an average head are white."""
        return inverse_root(np.linalg.cholesky(_ridged(np.einsum("qaqb->ab", self.gram)))).T

    def least_squares(self) -> Floats:
        heads, outputs, inputs = self.cross.shape
        solution = solve(self.flat_gram, self.cross.mT.reshape(-1, outputs))
        return solution.reshape(heads, inputs, outputs).mT

    def residual(self, matrices: Floats) -> Floats:
        """The covariance of y − Σ B_q·Z_q."""
        flat = np.hstack(list(matrices))
        explained = flat @ np.hstack(list(self.cross)).T
        covariance = self.target - explained - explained.T + flat @ self.flat_gram @ flat.T
        return (covariance + covariance.T) / 2


Source = Callable[[Heads], Moments]


class Factors(Result, eq=False):
    """The subspaces that the heads of a fitted memory share: B_q = output·cores[q]·basisᵀ, which is (77).

    Attributes
    ----------
    output : ndarray
        Series × width, with orthonormal columns: the directions that the heads write to.
    cores : ndarray
        Heads × width × width.
    basis : ndarray
        Series × width, with orthonormal columns: the directions that they read.
    loss : float
        The mean squared residual that was minimised: weighted in a `Fit`, and of the best forecast in a `Size`.
    converged : bool
        Whether the loss had stopped falling when the search ended.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> heads = multivariate.Heads.exponential([0.1])
    >>> memory = multivariate.MatrixMemory.of_factors(heads, [[0.6], [0.8]], [[[0.08]]], [[1], [0]])
    >>> factors = multivariate.fit(multivariate.simulate(memory, 20_000, seed=0), heads, width=1).factors
    >>> abs(factors.output).ravel().round(1), factors.converged
    (array([0.6, 0.8]), True)
    """

    output: Floats
    cores: Floats
    basis: Floats
    loss: float
    converged: bool = True

    @property
    def matrices(self) -> Floats:
        return self.output @ self.cores @ self.basis.T

    def orthonormal(self, weights: Floats, writing: Floats) -> "Factors":
        """The same model with orthonormal bases, for heads that `weights` had combined and a target times `writing`."""
        (output, left), (basis, right) = _graded_qr(writing @ self.output), _graded_qr(self.basis)
        return replace(self, output=output, cores=left @ np.tensordot(weights, self.cores, 1) @ right.T, basis=basis)


def _graded_qr(matrix: Floats) -> tuple[Floats, Floats]:
    """With the largest rows first and pivoted columns, a series in small units keeps its digits."""
    rows = np.argsort(-np.abs(matrix).max(axis=1), kind="stable")
    axes, triangle, columns = scipy.linalg.qr(matrix[rows], mode="economic", pivoting=True)
    return axes[np.argsort(rows)], triangle[:, np.argsort(columns)]


def require_size(field: str, heads: int, width: int, dimension: int, most: int = MOST_REGRESSORS) -> None:
    if heads * dimension > most:
        cause = f"{heads} heads on {dimension} series make {heads * dimension:,} regressors."
        raise InputError("too_long", field, cause, f"Use at most {most // dimension} heads.")
    if width < dimension and width * dimension > MOST_REGRESSORS:
        cause = f"A basis of {dimension} × {width} is too large to fit."
        raise InputError("too_long", "width", cause, f"Give at most {MOST_REGRESSORS // dimension}, or full width.")


def whitener(heads: Heads) -> Floats:
    """Combinations of the heads that are orthonormal sequences (F.7). Collided heads make fewer of them."""
    norms = np.maximum(heads.norms, 1e-150)
    _, sizes, axes = np.linalg.svd(heads.coordinates / norms, full_matrices=False)
    kept = sizes > _SHORTEST_COMBINATION
    return axes[kept].T / sizes[kept] / norms[:, None]


def solve(gram: Floats, right: Floats) -> Floats:
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(_ridged(gram), check_finite=False), right, check_finite=False)


def _ridged(gram: Floats) -> Floats:
    """So that rounding cannot make it indefinite. Each regressor's ridge is in its own units."""
    return gram + np.diag(_RIDGE * len(gram) ** 0.5 * np.abs(np.diag(gram)) + 1e-300)


def shared_factors(moments: Moments, width: int, *, start: Floats | None = None, sweeps: int = _MOST_SWEEPS) -> Factors:
    """Alternates between U with the cores, which is a reduced-rank regression, and V. Both steps are exact.

    The loss thus never rises. The factors say whether it had stopped falling within so many `sweeps`.
    """
    total, size = float(np.trace(moments.target)), len(moments.target)
    if width == size:
        matrices = moments.least_squares()
        return Factors(np.eye(size), matrices, np.eye(size), total - float(np.sum(matrices * moments.cross)))
    white = moments.input_whitener()
    moments = moments.reading(white)
    if start is None:
        read = np.einsum("qia,qib->ab", moments.least_squares(), moments.cross)
        basis = _leading_eigenvectors(read + read.T, width)
    else:
        basis = np.linalg.solve(white, start)
    loss = np.inf
    for sweep in range(sweeps):
        basis = np.linalg.qr(basis)[0]
        narrow = moments.reading(basis)
        matrices = narrow.least_squares()
        explained = np.einsum("qia,qka->ik", matrices, narrow.cross)
        output = _leading_eigenvectors(explained, width)
        cores = output.T @ matrices
        previous, loss = loss, total - float(np.sum(output * (explained @ output)))
        if (converged := previous - loss <= negligible_gain(loss, total)) or sweep == sweeps - 1:
            break
        pairs = np.einsum("qia,pib->qpab", cores, cores)
        normal = np.einsum("qkpl,qpab->kalb", moments.gram, pairs, optimize=True).reshape(size * width, -1)
        right = np.einsum("qik,qia->ka", output.T @ moments.cross, cores)
        # A direction that no core uses holds only rounding errors.
        normal += 1e-30 * normal.max() * np.eye(len(normal))
        basis = solve(normal, right.ravel()).reshape(size, width)
    return Factors(output, cores, white @ basis, loss, converged)


def negligible_gain(loss: float, total: float) -> float:
    """An iteration has converged once it gains less. The loss is a difference from `total`, and has its rounding."""
    return max(1e-9 * loss, 1e-14 * total)


def _leading_eigenvectors(symmetric: Floats, count: int) -> Floats:
    return np.linalg.eigh(symmetric)[1][:, ::-1][:, :count]
