"""The excess risk (75) of one matrix memory under another, and the stability that it rests on."""

from dataclasses import dataclass

import numpy as np

from memlaw.multivariate.grid import Grid
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.spectrum import Spectrum, Unstable, noise_range, suprema
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Unresolved, ceiling, error_of_squares, scaled, unless_rounded_away
from memlaw.printing import printed


@printed
@dataclass(frozen=True)
class Risk:
    """`lower` and `upper` are the ends of the spectrum's range times `squared_error`, which is Σ‖Δ_j‖²."""

    risk: float | Unresolved
    squared_error: float | Unresolved
    lower: float
    upper: float
    spectrum_range: tuple[float, float]


@printed
@dataclass(frozen=True)
class Stability:
    """`transfer_norm` is ρ of Lem. 35. Below 1 it proves stability, and gives `lemma_range` around the spectrum."""

    instability: str | None
    transfer_norm: float
    spectrum_range: tuple[float, float] | None
    lemma_range: tuple[float, float] | None


def excess_risk(memory: MatrixMemory, candidate: MatrixMemory | None = None) -> Risk:
    """Without a candidate, that of predicting zero."""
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
