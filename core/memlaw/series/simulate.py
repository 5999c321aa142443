"""Exact Gaussian paths of a law."""

import math

import numpy as np
import scipy
from numpy import fft
from scipy.fft import next_fast_len

from memlaw.errors import InputError, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import MOST_DIFFERENCES, require_finite_energy
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import integrated
from memlaw.prediction.polynomials import filter_sums
from memlaw.prediction.process import LONGEST_CURVE, Process
from memlaw.printing import Result

MOST_SIMULATED = 20_000_000


class Paths(Result, eq=False):
    """What `simulate` drew.

    Attributes
    ----------
    values : ndarray
        One row for each path.
    innovations : ndarray or None
        The random shocks behind them, if the law is a kernel that reads innovations.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.simulate(memlaw.Fractional(0.3), 100, paths=4).values.shape
    (4, 100)
    """

    values: Floats
    innovations: Floats | None


def simulate(law: LawLike, length: int, paths: int = 1, *, seed: int | None = None, differences: int = 0) -> Paths:
    """Draw exact Gaussian series with mean 0 from a law, stationary from their first value.

    Parameters
    ----------
    law : Law
        The memory.
    length, paths : int
        The number of values in each series, and the number of series.
    seed : int, optional
        The same seed repeats the draws.
    differences : int
        Sum each path so many times. The default is the law's own number.

    Returns
    -------
    Paths

    Examples
    --------
    >>> import memlaw
    >>> values = memlaw.simulate(memlaw.arfima(0, ar=[0.5]), 100_000, seed=1).values
    >>> round(float(values.var()), 1)
    1.3
    """
    law = as_law(law)
    require_finite_energy(law)
    differences = differences or law.differences
    require_whole("length", length, 1, LONGEST_CURVE)
    require_whole("paths", paths, 1, MOST_SIMULATED)
    require_whole("differences", differences, 0, MOST_DIFFERENCES)
    if length * paths > MOST_SIMULATED:
        cause = f"That makes {int(length * paths):,} values."
        raise InputError("out_of_range", "paths", cause, f"Ask for at most {MOST_SIMULATED:,} in all.")
    rng, shape, scale = np.random.default_rng(seed), (int(paths), int(length)), math.sqrt(law.variance)
    if law.reads_innovations:
        values, innovations = _moving_average(law.expansion(shape[1]), shape, rng)
    else:
        values, innovations = _stationary(law.process, shape, rng), None
    if not np.isfinite(values).all():
        cause = "The process is too close to a unit root for doubles to hold its covariances."
        raise InputError("unresolved", "law", cause, "Make its slowest modes faster or weaker.")
    return Paths(scale * integrated(values, differences), None if innovations is None else scale * innovations)


def _stationary(process: Process, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """By circulant embedding where that is a covariance, which cycles usually spoil. Otherwise by the predictors."""
    paths, length = shape
    half = min(next_fast_len(length, real=True), LONGEST_CURVE)
    covariances = process.autocovariances(half)
    spectrum = fft.rfft(np.append(covariances, covariances[-2:0:-1])).real
    if spectrum.min() >= 0:
        return fft.irfft(np.sqrt(spectrum) * fft.rfft(rng.standard_normal((paths, 2 * half))))[:, :length]
    # The standardised error filters are orthonormal under Γ. So a white sum of them has the covariance Γ⁻¹.
    reflections = process.reflections(length - 1)
    sums = filter_sums(reflections.partials, rng.standard_normal(shape) * np.exp(-reflections.log_variances / 2))
    both_sides = np.append(covariances[length - 1 : 0 : -1], covariances[:length])
    return scipy.signal.fftconvolve(both_sides[None], sums, axes=1)[:, length - 1 : 2 * length - 1]


def _moving_average(kernel: Expansion, shape: tuple[int, int], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The noise of the endless past acts through the modes' states, which are drawn from their own law."""
    (paths, length), head, modes = shape, kernel.degree, kernel.modes
    noise = rng.standard_normal((paths, head + length))
    taps = np.append(1, kernel.coefficients(head + length - 1))
    values = scipy.signal.fftconvolve(noise, taps[None], axes=1)[:, head : head + length]
    if len(modes):
        plain, crossed = modes.products(modes, conjugate=False) + 0j, modes.products(modes, conjugate=True) + 0j
        scales = np.tile(np.sqrt(np.diag(crossed).real), 2)
        covariance = np.block(
            [[(plain + crossed).real, (plain - crossed).imag], [(plain + crossed).imag, (crossed - plain).real]]
        )
        sizes, axes = np.linalg.eigh(covariance / (2 * np.outer(scales, scales)))
        states = scales * (rng.standard_normal((paths, len(sizes))) * np.sqrt(np.maximum(sizes, 0)) @ axes.T)
        states = states[:, : len(modes)] + 1j * states[:, len(modes) :]
        weighted, width = states * modes.weights, min(length, 1024)
        powers = np.vander(modes.decays, width, increasing=True)
        for start in range(0, length, width):
            values[:, start : start + width] += (weighted * modes.powers(start) @ powers).real[:, : length - start]
    return values, noise[:, head:]
