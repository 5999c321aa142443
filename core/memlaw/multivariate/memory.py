"""A matrix memory A_j = Σ_q k_q(j)·B_q, with the noise that drives it."""

from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.laws.law import Input
from memlaw.multivariate.grid import Grid
from memlaw.multivariate.heads import MOST_LAGS, Heads
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.printing import Result
from memlaw.series.aligned import in_order

MOST_SERIES = 64
MOST_ENTRIES = 2**18

_LARGEST_ENTRY = 1e30  # Keeps the products in a risk inside the range of doubles.
_LEAST_CORRELATION_EIGENVALUE = 1e-10  # Below it, one series counts as a combination of the others.


class MatrixMemory(Result, eq=False):
    """The memory of several series: a matrix of weights at each lag, and the noise that drives them.

    It forecasts X_(t+1) by Σ_j A_j·X_(t+1−j), with A_j = Σ_q k_q(j)·B_q (App. F). Row i of a matrix forecasts series i,
    and column k reads series k. Build one with `of`, `of_factors` or `of_coefficients`, which check their input.

    Attributes
    ----------
    heads : Heads
        The sequences k_q.
    matrices : ndarray
        The B_q, as heads × series × series.
    covariance : ndarray
        That of the innovations.
    input : {"observations", "innovations"}
        Whether the weights read the series themselves, as an autoregression does, or the noise that drives them.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> memory.coefficients(2)[1].round(4)
    array([[0.0452, 0.0271],
           [0.    , 0.0543]])
    """

    heads: Heads
    matrices: Floats
    covariance: Floats
    input: Input = "observations"

    @classmethod
    def of(
        cls, heads: Heads, matrices: ArrayLike, covariance: ArrayLike = 1.0, input: Input = "observations"
    ) -> "MatrixMemory":
        """A memory with one matrix for each head.

        Parameters
        ----------
        heads : Heads
            The sequences k_q.
        matrices : array_like
            The B_q, as heads × series × series, for up to 64 series.
        covariance : array_like or float
            That of the innovations, or one variance for uncorrelated series.
        input : {"observations", "innovations"}
            What the weights read.

        Returns
        -------
        MatrixMemory

        Raises
        ------
        InputError
            If the shapes disagree, or the covariance is not symmetric and positive definite.

        Examples
        --------
        >>> from memlaw import multivariate
        >>> multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]]).dimension
        2
        """
        matrices = _square_matrices("matrices", matrices)
        _require_one_each("matrices", matrices, heads)
        _require_entries("heads", heads.lags, matrices.shape[1])
        return cls(heads, matrices, _covariance(covariance, matrices.shape[1]), input)

    @classmethod
    def of_factors(
        cls,
        heads: Heads,
        output: ArrayLike,
        cores: ArrayLike,
        basis: ArrayLike,
        covariance: ArrayLike = 1.0,
        input: Input = "observations",
    ) -> "MatrixMemory":
        """A memory whose heads all read from one subspace and write to another.

        Its matrices are B_q = output·cores[q]·basisᵀ, which is (77).

        Parameters
        ----------
        heads : Heads
            The sequences k_q.
        output : array_like
            Series × width: the directions that the heads write to.
        cores : array_like
            Heads × width × width.
        basis : array_like
            Series × width: the directions that they read.
        covariance : array_like or float
            That of the innovations, or one variance for uncorrelated series.
        input : {"observations", "innovations"}
            What the weights read.

        Returns
        -------
        MatrixMemory

        Examples
        --------
        >>> from memlaw import multivariate
        >>> heads = multivariate.Heads.exponential([0.1])
        >>> multivariate.MatrixMemory.of_factors(heads, [[1], [2]], [[[0.01]]], [[1], [1]]).matrices.tolist()
        [[[0.01, 0.01], [0.02, 0.02]]]
        """
        left, right = checked_array("output_basis", output, 2), checked_array("input_basis", basis, 2)
        middle = checked_array("cores", cores, 3)
        _require_one_each("cores", middle, heads)
        if len(left) != len(right) or middle.shape[1:] != (left.shape[1], right.shape[1]):
            cause = f"The bases are {_shape_of(left)} and {_shape_of(right)}, and each core is {_shape_of(middle[0])}."
            raise InputError("shape_mismatch", "cores", cause, "Give bases of series × width, and cores of that width.")
        return cls.of(heads, left @ middle @ right.T, covariance, input)

    @classmethod
    def of_coefficients(
        cls, values: ArrayLike, covariance: ArrayLike = 1.0, input: Input = "observations"
    ) -> "MatrixMemory":
        """A memory that is given lag by lag, as a fitted vector autoregression is.

        Parameters
        ----------
        values : array_like
            A_1, A_2, …, as lags × series × series: up to 2,048 lags and 262,144 entries.
        covariance : array_like or float
            That of the innovations, or one variance for uncorrelated series.
        input : {"observations", "innovations"}
            What the weights read.

        Returns
        -------
        MatrixMemory

        Examples
        --------
        >>> from memlaw import multivariate
        >>> multivariate.MatrixMemory.of_coefficients([[[0.5, 0.1], [0, 0.3]]]).coefficients(2).tolist()
        [[[0.5, 0.1], [0.0, 0.3]], [[0.0, 0.0], [0.0, 0.0]]]
        """
        values = _square_matrices("values", values)
        lags, size = values.shape[:2]
        _require_entries("values", lags, size)
        # Each lag is a head, or each entry is, whichever makes fewer.
        if lags <= size**2:
            return cls(Heads.of_taps(np.eye(lags)), values, _covariance(covariance, size), input)
        units = np.eye(size**2).reshape(-1, size, size)
        return cls(Heads.of_taps(values.reshape(lags, -1)), units, _covariance(covariance, size), input)

    @property
    def dimension(self) -> int:
        return len(self.covariance)

    @cached_property
    def noise_root(self) -> Floats:
        return np.linalg.cholesky(self.covariance)

    @property
    def units(self) -> Floats:
        """A scale for each series."""
        return np.sqrt(np.diag(self.covariance))

    def combine(self, weights: Complexes) -> Complexes:
        """Σ_q weights[i, q]·B_q for each row i."""
        return np.tensordot(weights, self.matrices, 1)

    def coefficients(self, count: int) -> Floats:
        """A_1 to A_count."""
        return self.combine(self.heads.first(count)).real

    def transfer(self, grid: Grid) -> Complexes:
        """Σ A_j·z^(j−1) at each frequency."""
        return self.combine(self.heads.response(grid))

    def require_observations(self, field: str, purpose: str) -> None:
        if self.input != "observations":
            cause = f"{purpose} needs an autoregression, and this memory reads innovations."
            raise InputError("not_applicable", f"{field}.input", cause, "Give the input 'observations'.")

    def require_dimension(self, field: str, dimension: int) -> None:
        if dimension != self.dimension:
            cause = f"It is about {dimension} series, and the memory about {self.dimension}."
            raise InputError("shape_mismatch", field, cause, "Give both the same series.")


def _shape_of(array: Floats) -> str:
    return " × ".join(map(str, array.shape))


def _as_array(field: str, given: ArrayLike, dimensions: int) -> Floats:
    try:
        array = np.asarray(given, dtype=float)
    except ValueError:
        raise InputError("shape_mismatch", field, "Its rows differ in length.", "Make them all equal.") from None
    if array.ndim != dimensions or not array.size:
        cause = f"It has the shape {array.shape}."
        raise InputError("shape_mismatch", field, cause, f"Give {dimensions} dimensions, none of them empty.")
    return array


def checked_array(field: str, given: ArrayLike, dimensions: int) -> Floats:
    array = _as_array(field, given, dimensions)
    require_between(field, float(array.flat[np.abs(array).argmax()]), -_LARGEST_ENTRY, _LARGEST_ENTRY)
    return array


def checked_series(series: ArrayLike) -> Floats:
    """A row for each time, oldest first."""
    values = _as_array("series", in_order(series, may_sort=True), 2)
    if values.shape[1] > MOST_SERIES:
        remedy = f"Give a row for each time, with at most {MOST_SERIES} series in it."
        raise InputError("shape_mismatch", "series", f"It is {_shape_of(values)}.", remedy)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        cause = f"Value {row + 1:,} of series {column + 1} is missing or not finite."
        raise InputError("invalid_series", f"series[{row}][{column}]", cause, "Give a stretch without gaps.")
    return checked_array("series", values, 2)


def is_singular(covariance: Floats) -> bool:
    """In any units."""
    if not (np.diag(covariance) > 0).all():
        return True
    units = np.sqrt(np.diag(covariance))
    return bool(np.linalg.eigvalsh(covariance / np.outer(units, units))[0] < _LEAST_CORRELATION_EIGENVALUE)


def inverse_root(root: Floats) -> Floats:
    """Of a Cholesky factor. Pivoting would mix series of different units, and lose the small ones."""
    return scipy.linalg.solve_triangular(root, np.eye(len(root)), lower=True)


def _square_matrices(field: str, given: ArrayLike) -> Floats:
    matrices = checked_array(field, given, 3)
    if matrices.shape[1] != matrices.shape[2]:
        cause = f"Each matrix is {_shape_of(matrices[0])}."
        raise InputError("shape_mismatch", field, cause, "Give square ones, with a row and a column for each series.")
    if matrices.shape[1] > MOST_SERIES:
        raise InputError("too_long", field, f"There are {matrices.shape[1]} series.", f"Give at most {MOST_SERIES}.")
    return matrices


def _require_one_each(field: str, matrices: Floats, heads: Heads) -> None:
    if len(matrices) != len(heads):
        cause = f"There are {len(heads)} heads and {len(matrices)} {field}."
        raise InputError("shape_mismatch", field, cause, "Give one for each head.")


def _require_entries(field: str, lags: int, size: int) -> None:
    if lags > (most := min(MOST_LAGS, MOST_ENTRIES // size**2)):
        cause = f"There are {lags:,} lags of {size} series."
        raise InputError("too_long", field, cause, f"Give at most {most:,} lags, or use exponential heads.")


def _covariance(given: ArrayLike, size: int) -> Floats:
    if isinstance(given, int | float):
        require_between("variance", given, 1e-60, _LARGEST_ENTRY)
        return given * np.eye(size)
    covariance = checked_array("covariance", given, 2)
    if covariance.shape != (size, size):
        cause = f"It is {_shape_of(covariance)}, and there are {size} series."
        raise InputError("shape_mismatch", "covariance", cause, "Give a row and a column for each series.")
    variances = np.abs(np.diag(covariance))
    if (np.abs(covariance - covariance.T) > 1e-6 * np.sqrt(np.outer(variances, variances))).any():
        raise InputError("invalid_value", "covariance", "It is not symmetric.", "Give a covariance matrix.")
    if is_singular(covariance := (covariance + covariance.T) / 2):
        cause = "It is not positive definite."
        raise InputError("invalid_value", "covariance", cause, "Drop any series that is a combination of the others.")
    require_between("covariance", float(variances.min()), 1e-60, _LARGEST_ENTRY)
    return covariance
