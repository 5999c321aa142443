"""risk = (1/π)·∫ |error|² dω over [0, π], for any candidate and any cut."""

import math

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.panels import ORDER, Panels, interpolation_errors
from memlaw.numerics.sides import Side, sides
from memlaw.outcomes import Unresolved, error_of_squares, unless_rounded_away
from memlaw.risk.error import SpectralError

_BELOW_ALL_SCALES = 1e-17  # panels start at this share of the finest scale, where the error is a sum of powers
_FOLLOWED_TURN = 2.0  # radians of z^L across half a panel, beyond which Filon's method takes over
_MOST_REFINEMENTS = 12  # halvings; the misfit that is left then counts as drift
_MOST_HALVED_PANELS = 512  # as does that of more unresolved panels than this
_DRIFT_SHARE = 1e-6  # a risk that drift could move by more than this share is Unresolved
DEPTH_STEP = 0.2  # of the trapezoid rule in log(−depth), for the band below the panels
DEPTHS = -np.exp(np.arange(-38, 43, DEPTH_STEP))


def spectral_risk(error: SpectralError) -> float | Unresolved:
    """The risk at unit variance."""
    totals = np.zeros(3)
    for side in sides(error.singular, error.peaks):
        totals += _side_totals(error, side, totals[0])
    risk, rounding, drift = map(float, totals)
    if drift > _DRIFT_SHARE * risk:
        return Unresolved(risk + rounding + drift)
    return unless_rounded_away(risk, rounding)


def _side_totals(error: SpectralError, side: Side, elsewhere: float) -> Floats:
    """The risk, rounding error and drift."""
    lowest = _BELOW_ALL_SCALES * min(side.finest_scale, 1 / error.resonance, 1 / (error.context or 1))
    totals = _lowest_band(error, side, lowest) if side.is_singular else np.zeros(3)
    panels = side.panels(lowest, error.degree)
    most_halved = max(_MOST_HALVED_PANELS, len(panels.low))
    for refinement in range(_MOST_REFINEMENTS + 1):
        sums, misfits = _integrate(error, side, panels)
        # Grading suits simple poles. Repeated ones, as in a delay line, need more.
        coarse = (misfits > 1e-26 * (elsewhere + totals[0] + sums[0].sum())) & panels.divisible
        if refinement == _MOST_REFINEMENTS or not 0 < coarse.sum() <= most_halved:
            break
        totals += sums[:, ~coarse].sum(axis=1)
        panels = panels.halve(coarse)
    totals[2] += error_of_squares(np.sqrt(np.abs(sums[0, coarse])), np.sqrt(misfits[coarse]))
    return totals + sums.sum(axis=1)


def _integrate(error: SpectralError, side: Side, panels: Panels) -> tuple[Floats, Floats]:
    """Each panel's risk, rounding error and drift as three rows, and the energy of what its nodes miss."""
    context = float(error.context or 0)
    sample = error.sample(side.at(panels.nodes), np.repeat(context * panels.radii > _FOLLOWED_TURN, ORDER))
    smooth, delayed, rounding, drift = (each.reshape(-1, ORDER) for each in vars(sample).values())
    size = np.abs(smooth) + np.abs(delayed)
    risk = np.sum(panels.weights * (np.abs(smooth) ** 2 + np.abs(delayed) ** 2), axis=1)
    if context:
        products = smooth.conj() * delayed
        risk += 2 * panels.oscillatory_integrals(products if side.direction > 0 else products.conj(), context).real
    errors = [np.sum(panels.weights * each * (2 * size + each), axis=1) for each in (rounding, drift)]
    # A resonant spectrum is the reciprocal of a difference, so it is noisy itself. So is a high power of z.
    noise_share = 1e-12 * math.sqrt(error.resonance) + 1e-14 * error.degree
    noise = 100 * (rounding + drift).max(axis=1) + noise_share * size.max(axis=1)
    misfit = np.maximum(interpolation_errors(smooth) + interpolation_errors(delayed) - noise, 0)
    return np.array([risk, *errors]) / math.pi, 2 * panels.radii * misfit**2 / math.pi


def _lowest_band(error: SpectralError, side: Side, lowest: float) -> Floats:
    """The risk, rounding error and drift from below the panels.

    Near |d| = ½ that band holds most of the risk, at offsets far under the smallest double. So the integral
    is taken over the depth log(offset/lowest).
    """
    sample = error.sample_below(side.at(np.array([lowest])), DEPTHS)
    sample = sample.times(np.sqrt(-DEPTH_STEP * DEPTHS * lowest / math.pi))
    residuals = np.abs(sample.smooth)
    return np.array(
        [residuals @ residuals, *(error_of_squares(residuals, each) for each in (sample.rounding, sample.drift))]
    )
