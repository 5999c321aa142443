"""The inverse of a process's covariance matrix, by the Gohberg–Semencul formula.

With a the error filter of order n, V_n·Γ⁻¹ = A·Aᵀ − B·Bᵀ. A and B are the lower triangular Toeplitz matrices
whose first columns are a_0 … a_(n−1) and a_n … a_1.
"""

import math

from scipy import fft

from memlaw.numerics.arrays import Floats
from memlaw.prediction.process import ErrorFilter


class Precision:
    """For blocks as long as the filter's order, at unit innovation variance. Each row of an argument is one block."""

    def __init__(self, error_filter: ErrorFilter) -> None:
        self.length, self.log_determinant = len(error_filter.taps) - 1, error_filter.log_determinant
        self.variance = math.exp(error_filter.log_variance)
        self._size = fft.next_fast_len(2 * self.length, real=True)
        self._response = fft.rfft(error_filter.taps, self._size)

    def _halves(self, rows: Floats) -> tuple[Floats, Floats]:
        """Aᵀ·row and Bᵀ·row."""
        spectra, length = fft.rfft(rows, self._size), self.length
        first = fft.irfft(spectra * self._response.conj(), self._size, overwrite_x=True)[..., :length].copy()
        spectra *= self._response
        return first, fft.irfft(spectra, self._size, overwrite_x=True)[..., length : 2 * length]

    def gram(self, rows: Floats) -> Floats:
        """rows·Γ⁻¹·rowsᵀ."""
        first, second = self._halves(rows)
        return (first @ first.T - second @ second.T) / self.variance

    def solve(self, rows: Floats) -> Floats:
        """rows·Γ⁻¹."""
        first, second = (fft.rfft(half, self._size) for half in self._halves(rows))
        plus = fft.irfft(self._response * first, self._size)[..., : self.length]
        minus = fft.irfft(self._response * second.conj(), self._size)[..., self.length : 0 : -1]
        return (plus - minus) / self.variance
