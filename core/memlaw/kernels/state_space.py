"""Kernels uᵀA^(j−1)v of a general linear recurrence."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import LARGEST_WEIGHT
from memlaw.kernels.transfer import TAIL, Transfer
from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, one_minus_z
from memlaw.outcomes import EPSILON

_BLOCK = 2048  # frequencies at a time, to limit memory
_RECURRENCE_DIGITS = 70  # leaves a double's digits after a transient has cancelled 50


class StateSpace:
    """The kernel b_j = uᵀA^(j−1)v of any stable linear recurrence, as a candidate for `excess_risk`.

    The recurrence is state_t = A·state_(t−1) + v·input_t, and uᵀ·state_t forecasts the next value. It is held in
    Schur form, which exists for defective matrices too, and is exact for triangular ones.

    Parameters
    ----------
    A : array_like
        The real n × n transition matrix.
    u : array_like
        The n weights that read the state.
    v : array_like
        The n weights with which the input enters it.

    Raises
    ------
    InputError
        If the shapes differ, or an eigenvalue of A is not inside the unit circle.

    Examples
    --------
    >>> import memlaw
    >>> system = memlaw.StateSpace([[0.5, 0], [0, 0.95]], u=[0.25, 0.05], v=[1, 1])
    >>> round(memlaw.excess_risk(memlaw.Fractional(0.3), system), 4)
    0.1221
    """

    def __init__(self, A: ArrayLike, u: ArrayLike, v: ArrayLike) -> None:
        matrix, readout, inflow = _checked(A, u, v)
        self._system = matrix, readout, inflow = _balanced(matrix, readout, inflow)
        self._triangle, basis = linalg.schur(matrix.astype(complex), output="complex")
        self._readout, self._inflow = readout @ basis, basis.conj().T @ inflow
        self._eigenvalues = np.diag(self._triangle)
        # LAPACK drops tiny entries, so a basis that only permutes does not prove that nothing was lost.
        exact = np.count_nonzero(basis) == len(basis) and (basis @ self._triangle @ basis.conj().T == matrix).all()
        self._backward_error = 0.0 if exact else 4 * EPSILON * float(linalg.norm(matrix, 2))
        # Cut at this lag or sooner, the recurrence is cheap enough to be simply run: two million multiplications.
        self.longest_run = min(2_000_000 // len(matrix) ** 2, 4096)
        radius = float(np.abs(self._eigenvalues).max())
        if radius >= 1 - self._backward_error:
            cause = f"The spectral radius is {radius:.15g}, so the recurrence does not forget its input."
            remedy = "Keep every eigenvalue inside the unit circle, or give very slow modes as an exponential kernel."
            raise InputError("unstable_candidate", "A", cause, remedy)

    def __len__(self) -> int:
        return len(self._triangle)

    @property
    def is_zero(self) -> bool:
        return not (self._readout.any() and self._inflow.any())

    @property
    def peaks(self) -> Complexes:
        """The complex frequencies at which the transfer function is infinite."""
        radii = np.maximum(np.abs(self._eigenvalues), 1e-300)
        return np.abs(np.angle(self._eigenvalues)) - 1j * np.log(radii)

    degree = 0

    def coefficients(self, count: int) -> Floats:
        """b_1 to b_count, by running the recurrence with enough digits for any transient."""
        with with_digits(_RECURRENCE_DIGITS) as arithmetic:
            matrix, readout, state = map(arithmetic.number, self._system)
            values = np.empty(count)
            for lag in range(count):
                values[lag], state = readout @ state, matrix @ state
        return values

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        context = context or 0
        remaining, spent = self._power(context)
        readouts = np.array([self._readout, self._readout @ spent, self._readout @ remaining])
        blocks = [
            self._transfer(block, context, readouts)
            for block in np.array_split(frequencies.values, 1 + len(frequencies) // _BLOCK)
        ]
        parts, rounding, drift = (np.hstack(arrays) for arrays in zip(*blocks, strict=True))
        parts[TAIL] *= frequencies.anchor_to(context)
        return Transfer(parts, rounding, drift)

    def _transfer(self, frequencies: Floats, context: int, readouts: Complexes) -> tuple[Complexes, Floats, Floats]:
        step = one_minus_z(frequencies)
        states = _resolve(self._triangle, self._inflow, step)
        adjoints = _resolve(self._triangle.T[::-1, ::-1], self._readout[::-1], step)[::-1]
        turn = one_minus_z(float(context) * frequencies)
        parts = readouts @ states
        parts[1] += turn * parts[2]
        size = np.abs(readouts) @ np.abs(states)
        size[1] += np.abs(turn) * size[2]
        # A change δA moves the transfer function by adjointᵀ·δA·state. Rounding ω acts like δA = ε·ω·A.
        drift = self._backward_error * linalg.norm(states, axis=0) * linalg.norm(adjoints, axis=0)
        drift += EPSILON * frequencies * np.sum(np.abs(adjoints) * (np.abs(self._triangle) @ np.abs(states)), axis=0)
        # The head sees a slow mode for `context` steps only.
        exposure = np.minimum(1, float(context) * np.maximum(frequencies, self.peaks.imag.min()))
        return parts, 4 * EPSILON * size, np.array([drift, drift * exposure**2, drift])

    def _power(self, exponent: int) -> tuple[Complexes, Complexes]:
        """A^exponent and I − A^exponent. Squaring the complement keeps the digits of slow modes."""
        identity = np.eye(len(self), dtype=complex)
        factor, complement = identity - self._triangle, 0 * identity
        for bit in f"{exponent:b}":
            complement = complement @ (2 * identity - complement)
            if bit == "1":
                complement = complement + factor @ (identity - complement)
        return identity - complement, complement


def _balanced(matrix: Floats, readout: Floats, inflow: Floats) -> tuple[Floats, Floats, Floats]:
    """The same system with its states rescaled by powers of 2, so that no entry of A, u or v dwarfs the others."""
    tiny = np.finfo(float).tiny
    column, row = (vector / max(np.abs(vector).max(), tiny) for vector in (inflow, readout))
    bordered = np.block([[matrix, column[:, None]], [row, 0]])
    # Scaling cannot change the diagonal, and LAPACK would let it hide the imbalance.
    np.fill_diagonal(bordered, 0)
    scales = linalg.lapack.dgebal(bordered, scale=True, permute=False)[3][:-1]
    return matrix * scales / scales[:, None], readout * scales, inflow / scales


def _resolve(triangle: Complexes, vector: Complexes, step: Complexes) -> Complexes:
    """(I − z·triangle)⁻¹·vector for each z = 1 − step, by back-substitution."""
    solution = np.empty((len(vector), len(step)), dtype=complex)
    for row in reversed(range(len(vector))):
        coupling = np.ascontiguousarray(triangle[row, row + 1 :]) @ solution[row + 1 :]
        eigenvalue = triangle[row, row]
        solution[row] = (vector[row] + (1 - step) * coupling) / ((1 - eigenvalue) + eigenvalue * step)
    return solution


def _checked(A: ArrayLike, u: ArrayLike, v: ArrayLike) -> tuple[Floats, Floats, Floats]:
    not_square = InputError("shape_mismatch", "A", "It is not a square matrix.", "Give n rows of n numbers, n ≥ 1.")
    try:
        matrix = np.asarray(A, dtype=float)
    except ValueError:
        raise not_square from None
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise not_square
    readout, inflow = np.asarray(u, dtype=float), np.asarray(v, dtype=float)
    for name, array in (("A", matrix), ("u", readout), ("v", inflow)):
        if name != "A" and array.shape != (len(matrix),):
            cause = f"It has {array.size} entries, and A has {len(matrix)} rows."
            raise InputError("shape_mismatch", name, cause, "Give one entry for each state.")
        require_between(name, float(array.flat[np.abs(array).argmax()]), -LARGEST_WEIGHT, LARGEST_WEIGHT)
    return matrix, readout, inflow
