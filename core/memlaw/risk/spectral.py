"""risk = (1/π)·∫ spectrum·|error|² dω over [0, π], for any candidate and any cut."""

import math

import numpy as np

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.panels import ORDER, Panels, interpolation_errors
from memlaw.outcomes import Unresolved, error_of_squares, unless_rounded_away
from memlaw.risk.error import Candidate, KernelError

# A panel follows z^L directly while that turns by less than this many radians across half of it.
_FOLLOWED_TURN = 2.0
_MOST_REFINEMENTS = 12
_MOST_ROUGH_PANELS = 512

# A risk that conditioning could move by more than this share is not reported.
_DRIFT_SHARE = 1e-6

_DEPTH_STEP = 0.2
_DEPTHS = -np.exp(np.arange(-38, 43, _DEPTH_STEP))


def spectral_risk(law: Law, candidate: Candidate, context: int | None) -> float | Unresolved:
    """The risk at unit variance."""
    error = KernelError(law, candidate, context)
    totals = _lowest_band(law, candidate if context is None else None, error)
    panels = Panels.graded(error.lowest, math.pi, error.singularities)
    for refinement in range(_MOST_REFINEMENTS + 1):
        sums, misfits = _integrate(law, error, panels, float(context or 0))
        # Grading suits simple poles. Repeated ones, as in a delay line, need more.
        rough = (misfits > 1e-26 * (totals[0] + sums[0].sum())) & panels.divisible
        if refinement == _MOST_REFINEMENTS or not 0 < rough.sum() <= _MOST_ROUGH_PANELS:
            break
        totals += sums[:, ~rough].sum(axis=1)
        panels = panels.halve(rough)
    risk, rounding, drift = map(float, totals + sums.sum(axis=1))
    drift += error_of_squares(np.sqrt(np.abs(sums[0, rough])), np.sqrt(misfits[rough]))
    if drift > _DRIFT_SHARE * risk:
        return Unresolved(risk + rounding + drift)
    return unless_rounded_away(risk, rounding)


def _integrate(law: Law, error: KernelError, panels: Panels, context: float) -> tuple[Floats, Floats]:
    """Each panel's risk, rounding error and drift as three rows, and the energy of what its nodes miss."""
    frequencies = panels.nodes.ravel()
    sample = error.sample(frequencies, np.repeat(context * panels.radii > _FOLLOWED_TURN, ORDER))
    root_spectrum = np.sqrt(law.spectrum(np.tan(frequencies / 2)) / math.pi)
    smooth, delayed = (root_spectrum * [sample.smooth, sample.delayed]).reshape(2, -1, ORDER)
    rounding, drift = (root_spectrum * [sample.rounding, sample.drift]).reshape(2, -1, ORDER)
    size = np.abs(smooth) + np.abs(delayed)
    cross = panels.oscillatory_integrals(smooth.conj() * delayed, context).real
    risk = np.sum(panels.weights * (np.abs(smooth) ** 2 + np.abs(delayed) ** 2), axis=1) + 2 * cross
    errors = [np.sum(panels.weights * each * (2 * size + each), axis=1) for each in (rounding, drift)]
    # A resonant spectrum is the reciprocal of a difference, so it is noisy itself.
    noise = 100 * (rounding + drift).max(axis=1) + 1e-12 * math.sqrt(law.resonance) * size.max(axis=1)
    misfit = np.maximum(interpolation_errors(smooth) + interpolation_errors(delayed) - noise, 0)
    return np.array([risk, *errors]), 2 * panels.radii * misfit**2


def _lowest_band(law: Law, uncut: Candidate | None, error: KernelError) -> Floats:
    """The risk, rounding error and drift from below the panels.

    Near |d| = ½ that band holds most of the risk, at frequencies far under the smallest double. There the
    error is a constant plus powers of ω, so the integral is taken over the depth log(ω/lowest).
    """
    lowest = error.lowest
    edge = error.sample(np.array([lowest]), np.array([False]))
    damping = 0.5 - law.pole
    flat = np.exp(damping * _DEPTHS)
    values = edge.smooth * flat + law.change_below(lowest, _DEPTHS, damping)
    if isinstance(uncut, Law):
        values -= uncut.change_below(lowest, _DEPTHS, damping)
    spectrum = lowest ** (2 * damping) * law.regular_spectrum_below(lowest, _DEPTHS)
    root_weights = np.sqrt(-_DEPTH_STEP * _DEPTHS * spectrum / math.pi)
    residuals = root_weights * np.abs(values)
    errors = [error_of_squares(residuals, root_weights * flat * each) for each in (edge.rounding, edge.drift)]
    return np.array([residuals @ residuals, *errors])
