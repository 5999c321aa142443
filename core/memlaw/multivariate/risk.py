"""The excess risk (75) of one matrix memory under another, and the stability that it rests on."""

import numpy as np

from memlaw.multivariate.grid import Grid
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.spectrum import Spectrum, Unstable, noise_range, suprema
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Unresolved, ceiling, error_of_squares, scaled, unless_rounded_away
from memlaw.printing import Result


class Risk(Result):
    """The excess risk of forecasting several series with the wrong memory, between the bounds of Thm. 34.

    Attributes
    ----------
    risk : float or Unresolved
        The exact mean squared error above that of the best forecast, summed over the series.
    squared_error : float or Unresolved
        Σ_j ‖Δ_j‖², over all entries of the errors Δ_j in the coefficients.
    lower, upper : float
        Bounds on `risk`: `squared_error` times each end of `spectrum_range`.
    spectrum_range : tuple of float
        The least and the largest eigenvalue of the input's spectrum, at any frequency.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> found = multivariate.excess_risk(memory)
    >>> round(found.lower, 3), round(found.risk, 3), round(found.upper, 3)
    (0.035, 0.118, 0.478)
    """

    risk: float | Unresolved
    squared_error: float | Unresolved
    lower: float
    upper: float
    spectrum_range: tuple[float, float]


class Stability(Result):
    """Whether a matrix memory has stationary paths, and how much it amplifies its noise.

    Attributes
    ----------
    instability : str or None
        Why it is unstable, or None if it is stable.
    transfer_norm : float
        ρ of Lem. 35, the largest norm of Σ_j A_j·z^j on the unit circle. Below 1 it proves stability, though a memory
        can be stable above 1.
    spectrum_range : tuple of float or None
        The least and the largest eigenvalue of the spectrum at any frequency, if it is stable.
    lemma_range : tuple of float or None
        The bounds on those that Lem. 35 gives, if ρ is below 1.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> multivariate.stability(multivariate.MatrixMemory.of_coefficients([[[1.1, 0], [0, 0.5]]])).instability
    'The autoregression is explosive: det(I − A(z)) has 1 of its roots in |z| < 1.'
    """

    instability: str | None
    transfer_norm: float
    spectrum_range: tuple[float, float] | None
    lemma_range: tuple[float, float] | None


def excess_risk(memory: MatrixMemory, candidate: MatrixMemory | None = None) -> Risk:
    """How much worse several series are forecast with a candidate memory than with their own.

    The risk is E‖Σ_j Δ_j·X_(t+1−j)‖², where Δ_j is the error in the matrix at lag j. This is (75) of Thm. 34.

    Parameters
    ----------
    memory : MatrixMemory
        The memory that the series follow.
    candidate : MatrixMemory, optional
        The forecaster. Only its coefficients count, and they read the memory's input. By default it predicts zero.

    Returns
    -------
    Risk

    Raises
    ------
    InputError
        If the memory is unstable, or the two are about different numbers of series.

    Examples
    --------
    >>> from memlaw import multivariate

    The cost of keeping only the first ten lags:

    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> cut = multivariate.MatrixMemory.of_coefficients(memory.coefficients(10))
    >>> round(multivariate.excess_risk(memory, cut).risk, 4)
    0.016
    """
    if candidate:
        memory.require_dimension("candidate", candidate.dimension)
    spectrum = Spectrum.of(memory, (candidate or memory).heads)
    risk, squared = filtered_error(spectrum, candidate), filtered_error(spectrum, candidate, white=True)
    least, most = spectrum.range
    lower, upper = 0.0 if isinstance(squared, Unresolved) else least * squared, ceiling(scaled(squared, most))
    # With a flat spectrum all three are equal, and rounding must not put them out of order.
    if not isinstance(risk, Unresolved):
        lower, upper = min(lower, risk), max(upper, risk)
    return Risk(risk, squared, lower, upper, (least, most))


def filtered_error(
    spectrum: Spectrum, candidate: MatrixMemory | None, *, left: Floats | None = None, white: bool = False
) -> float | Unresolved:
    """E‖left·Σ Δ_j·X_(t+1−j)‖², where X has the spectrum, or is `white` with unit variance."""
    memory = spectrum.memory
    left = np.eye(memory.dimension) if left is None else left
    units = np.ones(memory.dimension) if white else memory.units
    sizes = [
        (each.heads, np.linalg.norm(np.abs(left) @ np.abs(each.matrices) * units, axis=(1, 2)))
        for each in (memory, candidate)
        if each
    ]
    total = error = 0.0
    is_equal = True
    for grid, transfer, root in spectrum:
        difference = transfer - candidate.transfer(grid) if candidate else transfer
        is_equal &= not difference.any()
        residuals = np.linalg.norm(left @ difference if white else left @ difference @ root, axis=(1, 2))
        gains = 1.0 if white else np.linalg.norm(root / units[:, None], axis=(1, 2))
        rounding = 4 * EPSILON * gains * sum(heads.term_sizes(grid) @ norms for heads, norms in sizes)
        scales = np.sqrt(grid.weights)
        total += float(grid.weights @ residuals**2)
        error += error_of_squares(scales * residuals, scales * rounding)
    return 0.0 if is_equal else unless_rounded_away(total, max(error, 1e-290))


def transfer_norm(memory: MatrixMemory) -> float:
    def norms(grid: Grid) -> Floats:
        return np.linalg.svd(memory.transfer(grid), compute_uv=False)[:, :1]

    return float(suprema(norms, Grid.of(memory.heads.panels()), memory.dimension)[0])


def stability(memory: MatrixMemory) -> Stability:
    """Tell whether a matrix memory has stationary paths.

    It does if det(I − Σ_j A_j·z^j) has no root on or inside the unit circle. Lem. 35 gives a simpler condition, which
    is sufficient only, and the result has both.

    Parameters
    ----------
    memory : MatrixMemory
        An autoregression.

    Returns
    -------
    Stability

    Raises
    ------
    InputError
        If the memory reads innovations, or its spectrum has too many peaks or too much gain to be resolved.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> found = multivariate.stability(memory)
    >>> found.instability, round(found.transfer_norm, 3)
    (None, 0.765)
    """
    memory.require_observations("memory", "Stability")
    norm = transfer_norm(memory)
    try:
        spectrum = Spectrum.of(memory)
    except Unstable as error:
        return Stability(error.cause, norm, None, None)
    if norm >= 1:
        return Stability(None, norm, spectrum.range, None)
    (least, most), variances = spectrum.range, noise_range(memory)
    lemma = min(variances[0] / (1 + norm) ** 2, least), max(variances[1] / (1 - norm) ** 2, most)
    return Stability(None, norm, (least, most), lemma)
