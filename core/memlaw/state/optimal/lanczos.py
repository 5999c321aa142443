"""The leading singular vectors of a long kernel's weighted Hankel matrix, by Lanczos's method with FFTs."""

import math

import numpy as np
from scipy import fft, fftpack
from scipy.linalg import lapack

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler

_EXHAUSTED = 1e-15  # a new vector this small, against the matrix, is rounding

_compiled = compiler(fastmath={"reassoc", "contract"}, error_model="numpy")


class Lanczos:
    """Up to `most` orthonormal vectors, for the matrix of the first half of the values.

    The first ones do not depend on how many follow, so neither does a kernel that starts from them.
    """

    def __init__(self, values: Floats, most: int) -> None:
        rows = len(values) // 2
        length = 2 * fft.next_fast_len(rows, real=True)
        self._spectrum = fftpack.rfft(values, length)
        shares = np.cumprod(np.append(1, 1 - 0.5 / np.arange(1.0, rows)))
        self._scales = np.sqrt(shares)
        self._vectors, self._matrices = np.empty((most + 1, rows)), np.empty((2, most, most))
        start = np.random.default_rng(0).random(rows) - 0.5
        self._vectors[0] = start / math.sqrt(start @ start)
        self._work = np.zeros(length)
        self._work[:rows] = self._vectors[0] * self._scales
        self._count, self._most = 0, most
        # The squared norm of the matrix. An antidiagonal that lies in it whole has the weight 1.
        weights = fft.irfft(fft.rfft(shares, length) ** 2)[: len(values)] if values[rows:].any() else 1.0
        self.energy = float(values @ (weights * values))

    def unweighted(self, count: int) -> Floats:
        """The pencil of the plain Hankel matrix, between orthonormal vectors that span the scaled ones."""
        pencil = self.pencil(count)
        scaled = self._vectors[: pencil.shape[1]] * self._scales
        inverse = lapack.dtrtri(lapack.dpotrf(scaled @ scaled.T)[0])[0]
        return np.asarray(inverse.T @ pencil @ inverse)

    def pencil(self, count: int) -> Floats:
        """The matrices of b_j and of b_(j+1) − b_j between the first vectors."""
        while self._count < min(count, self._most):
            work = fftpack.rfft(self._work, overwrite_x=True)
            _correlate(work, self._spectrum)
            self._work = fftpack.irfft(work, overwrite_x=True)
            smallest = _EXHAUSTED * math.sqrt(self.energy)
            is_new = _extend(self._work, self._scales, self._vectors, self._matrices, self._count, smallest)
            self._count += 1
            self._most = self._most if is_new else self._count
        size = min(count, self._most)
        return self._matrices[:, :size, :size].copy()


@_compiled
def _correlate(own: Floats, other: Floats) -> None:
    """own ← conj(own)·other, for spectra whose real and imaginary parts alternate between two real ends."""
    own[0] *= other[0]
    own[-1] *= other[-1]
    for k in range(len(own) // 2 - 1):
        a, b, c, d = own[2 * k + 1], own[2 * k + 2], other[2 * k + 1], other[2 * k + 2]
        own[2 * k + 1], own[2 * k + 2] = a * c + b * d, a * d - b * c


@_compiled
def _extend(work: Floats, scales: Floats, vectors: Floats, matrices: Floats, last: int, smallest: float) -> bool:
    """From the Hankel matrix times the last scaled vector, the next row and vector. `work` gets the next input."""
    rows, new, steps = len(scales), vectors[last + 1], work[len(work) - len(scales) :]
    own, before = vectors[last], vectors[max(last - 1, 0)]
    end, along, back = work[rows], 0.0, 0.0
    for t in range(rows):
        new[t] = scales[t] * work[t]
        along, back = along + new[t] * own[t], back + new[t] * before[t]
    for t in range(rows - 1):
        steps[t] = scales[t] * (work[t + 1] - work[t])
    steps[rows - 1] = scales[rows - 1] * (end - work[rows - 1])
    back *= last > 0
    for t in range(rows):
        new[t] -= along * own[t] + back * before[t]
    # Rounding leaves traces of all earlier vectors. Each is removed while it is still in the cache.
    for k in range(last + 1):
        earlier, trace, step = vectors[k], 0.0, 0.0
        for t in range(rows):
            trace, step = trace + new[t] * earlier[t], step + steps[t] * earlier[t]
        for t in range(rows):
            new[t] -= trace * earlier[t]
        matrices[0, last, k] = matrices[0, k, last] = trace + along * (k == last) + back * (k == last - 1)
        matrices[1, last, k] = matrices[1, k, last] = step
    size = 0.0
    for t in range(rows):
        size += new[t] * new[t]
    if not size > smallest * smallest:
        return False
    inverse = 1 / math.sqrt(size)
    for t in range(rows):
        new[t] *= inverse
        work[t] = new[t] * scales[t]
    padding = work[rows:]
    for t in range(len(padding)):
        padding[t] = 0.0
    return True
