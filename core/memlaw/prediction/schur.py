"""Partial autocorrelations and the error filter from autocovariances, by Schur's recursion in O(n·log² n).

A run of m steps maps the covariances F and B of the forward and the backward error to z^m times the new ones. Its
matrix is [[p, q], [z^m·q(1/z), z^m·p(1/z)]], so two polynomials describe it, and FFTs join two runs.
"""

import numpy as np
from scipy import fft

from memlaw.numerics.arrays import Floats
from memlaw.numerics.compiler import compiler

_LONGEST_PLAIN = 1536


def schur(covariances: Floats) -> tuple[Floats, Floats]:
    """α_1 … α_n, and 1 followed by minus the weights of the predictor of order n. Rounding can leave an |α| ≥ 1."""
    with np.errstate(all="ignore"):
        partials, (p, q) = _run(np.array([covariances[1:], covariances[:-1]]))
    return partials, p + np.roll(q, 1)


def _run(errors: Floats) -> tuple[Floats, Floats]:
    count = errors.shape[1]
    if count <= _LONGEST_PLAIN:
        return _steps(errors[0].copy(), errors[1].copy())
    half, size = count // 2, fft.next_fast_len(count + 1, real=True)
    early, first = _run(errors[:, :half])
    top, bottom, (forward, backward) = (fft.rfft(each, size) for each in (first, first[::-1, ::-1], errors))
    moved = fft.irfft([row[0] * forward + row[1] * backward for row in (top, bottom)], size)
    late, second = _run(moved[:, half:count])
    p, q = fft.rfft(second, size)
    return np.append(early, late), fft.irfft(p * top + q * bottom, size)[:, : count + 1]


@compiler(fastmath={"reassoc", "contract"}, error_model="numpy")
def _steps(forward: Floats, backward: Floats) -> tuple[Floats, Floats]:
    """The polynomials are also kept reversed, so that every loop runs forwards and vectorises."""
    count = len(forward)
    partials, own, mirrored = np.empty(count), np.zeros((2, count + 1)), np.zeros((2, count + 1))
    own[0, 0] = mirrored[1, count] = 1
    for step in range(count):
        partial = partials[step] = forward[step] / backward[0]
        _rotate(forward[step:], backward[: count - step], partial)
        for row in range(2):
            _rotate(own[row, : step + 1], mirrored[row, count - step :], partial)
    return partials, own


@compiler(fastmath={"reassoc", "contract"})
def _rotate(first: Floats, second: Floats, partial: float) -> None:
    for k in range(len(first)):
        first[k], second[k] = first[k] - partial * second[k], second[k] - partial * first[k]
