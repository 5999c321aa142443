"""The peaks of a likelihood with ARMA terms, and the interval of d that they give.

An AR or MA root near 1 can stand in for a unit of d. The peaks that this makes lie far apart in d, so each needs the
periodogram of its own differences, and only the exact likelihood can compare them.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.series.likelihood import fit_law, stretches_of
from memlaw.series.observations import Observations
from memlaw.series.periodogram import Periodogram
from memlaw.series.regressors import Regressors
from memlaw.series.shape import HIGHEST_D, MOST_DIFFERENCES, STRONGEST
from memlaw.series.whittle import SpectralFit, whittle

# A periodogram is blind to d above 1, and its estimates lose their normal errors from ¾.
HIGHEST_FOR_WHITTLE = 0.6

_LEAST_STABLE_SUM = 0.85
_SHIFT = 0.8
_LONGEST_STRETCH = 2**17

# From here on the likelihood is close to a parabola.
_LONGEST_PROFILED = 16_384

# The 95% point of χ² with one degree of freedom.
_AS_GOOD = 3.84


def on_differences(
    observations: Observations, fit: Callable[[Periodogram], SpectralFit], highest: float = HIGHEST_FOR_WHITTLE
) -> list[SpectralFit]:
    """The fit to the fewest differences that leave a d below `highest`, and the next if an AR root may hide one."""
    fits = []
    for differences in range(MOST_DIFFERENCES + 1):
        found = fit(observations.periodogram(differences))
        if found.vector[0] - differences < highest or differences == MOST_DIFFERENCES:
            fits.append(found)
            if len(fits) == 2 or not found.shape.ar or found.shape.terms(found.vector)[0].sum() < _LEAST_STABLE_SUM:
                break
    return fits


@dataclass(frozen=True)
class Peak:
    """With ARMA terms, `interval` is the 95% interval of d. It `is_ambiguous` if that takes in another peak."""

    fit: SpectralFit
    interval: tuple[float, float] | None = None
    is_ambiguous: bool = False


def best_peak(observations: Observations, fits: list[SpectralFit]) -> Peak:
    if not any(fit.shape.ar or fit.shape.ma for fit in fits):
        return Peak(fits[0])
    peaks = [*fits, *(peak for fit in fits for peak in _other_peaks(observations, fit))]
    is_short = observations.count <= _LONGEST_PROFILED
    stretches = stretches_of(observations.values, observations.missing, _LONGEST_STRETCH)
    if not stretches or (len(peaks) == 1 and not is_short):
        return Peak(fits[0])
    is_high = any(peak.vector[0] + 3 * min(peak.errors[0], 0.1) > 1.5 for peak in peaks)
    regressors = Regressors(1 + (observations.trend is not None or is_high))

    @cache
    def exact_bic(fit: SpectralFit) -> float:
        return fit_law(*fit.shape.law(fit.vector), stretches, regressors).deviance + fit.penalty

    best = min(peaks, key=exact_bic)
    # Interpolated values bend Whittle's path away from the exact one.
    if not (is_short and best.shape.has_d and (best.shape.ar or best.shape.ma)) or not observations.is_nearly_complete:
        return Peak(best)
    others = [
        peak
        for peak in peaks
        if peak.shape == best.shape and _is_apart(peak, best) and exact_bic(peak) < exact_bic(best) + _AS_GOOD
    ]
    profile = [best, *others]
    for peak, direction in product([best, *others], (-1, 1)):
        for point in _path(observations, peak, direction, exact_bic):
            profile.append(point)
            if exact_bic(point) > min(map(exact_bic, profile)) + _AS_GOOD:
                break
    return Peak(best, _ends({float(point.vector[0]): exact_bic(point) for point in profile}), bool(others))


def _path(
    observations: Observations, fit: SpectralFit, direction: int, score: Callable[[SpectralFit], float]
) -> Iterator[SpectralFit]:
    """Whittle's best other parameters, as d moves away from a peak."""
    step, d = direction * np.clip(fit.errors[0] / 2, 0.005, 0.05), fit.vector[0]
    while -STRONGEST < d < HIGHEST_D:
        d = np.clip(d + step, -STRONGEST, HIGHEST_D)
        trials = [whittle(each, fit.shape, fit.vector, d) for each in _periodograms_for(observations, d)]
        yield (fit := min(trials, key=score))


def _ends(profile: dict[float, float]) -> tuple[float, float]:
    """Where the deviance last comes within `_AS_GOOD` of its least. Its root is nearly linear in d."""
    places, scores = np.transpose(sorted(profile.items()))
    roots = np.sqrt(scores - scores.min())
    inside = np.flatnonzero(roots <= (level := math.sqrt(_AS_GOOD)))
    pairs = [inside[0], max(inside[0] - 1, 0)], [inside[-1], min(inside[-1] + 1, len(roots) - 1)]
    low, high = (float(np.interp(level, roots[pair], places[pair])) for pair in pairs)
    return low, high


def _periodograms_for(observations: Observations, d: float) -> list[Periodogram]:
    """That of the differences which d needs, and the next. A large AR root makes the first leak."""
    fewest = min(max(math.ceil(d - HIGHEST_FOR_WHITTLE), 0), MOST_DIFFERENCES)
    return [observations.periodogram(each) for each in range(fewest, min(fewest + 1, MOST_DIFFERENCES) + 1)]


def _other_peaks(observations: Observations, fit: SpectralFit) -> Iterator[SpectralFit]:
    for start in _starts(fit) if fit.shape.has_d else ():
        for periodogram in _periodograms_for(observations, start[0]):
            peak = whittle(periodogram, fit.shape, start)
            if periodogram not in (usual := _periodograms_for(observations, peak.vector[0])):
                peak = whittle(usual[0], fit.shape, peak.vector)
            if _is_apart(peak, fit) and peak.vector[0] > -STRONGEST:
                yield peak


def _starts(fit: SpectralFit) -> Iterator[Floats]:
    """With a root near 1 put in, or taken out, and d moved to make up for it."""
    first = 1 + len(fit.shape.frequencies)
    for index, order, sign in ((first, fit.shape.ar, -1), (first + fit.shape.ar, fit.shape.ma, 1)):
        for partial, direction in ((0.9, sign), (0.0, -sign)) if order else ():
            start = fit.vector.copy()
            start[0], start[index] = start[0] + direction * _SHIFT, partial
            yield start


def _is_apart(peak: SpectralFit, other: SpectralFit) -> bool:
    return bool(abs(peak.vector[0] - other.vector[0]) > 1.96 * min(peak.errors[0], other.errors[0]))
