"""What the near-best models say together: the interval of d, and whether the memory is long."""

import math
from dataclasses import replace
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.selection.choice import Choice
from memlaw.series.selection.families import margin_for
from memlaw.series.shape import HIGHEST_D, STRONGEST

Memory = Literal["long", "short", "undecided", "integrated"]

# The 95% point of χ² with one degree of freedom.
_AS_GOOD = 3.84
_LONGEST_STEP = 0.1
# In standard errors. A pole is put where it fits best, so white noise gives one of about 3.
_SURE_CYCLE = 4.5

# Weak noise barely shows and yet lowers d a good deal, so that model always has some say in the interval. This
# was set on the fixed rows of benchmarks/choice.py: more covers d better with noise, and widens the interval without.
_ALLOWANCE_FOR_NOISE = 2.0

# A series that cannot rule out a d this far from 0 or 1 has not shown that it lacks one.
_WIDEST_DOUBT = 0.25
# The 5% point of length·(1 − AR root) for a random walk from which a line is removed.
_DICKEY_FULLER = 21.7
# The same for cycles·(1 − seasonal AR term), which the many seasons pin down better.
_SEASONAL_WALK = 4.0


class End(NamedTuple):
    """An end of the interval, and a fit whose d lies near it if there is one."""

    d: float
    fit: SpectralFit | None


def interval_ends(choice: Choice) -> tuple[End, End]:
    """Each near-best model gives the d that its profile likelihood allows, and fewer the further it lags behind.

    A model with d fixed gives that d. If it is the best, it also gives the interval that it would have with d free.
    """
    best = choice.best.fit
    ends, margin = [], margin_for(best.periodogram.length)
    for candidate in choice.candidates:
        fit = candidate.fit
        if (room := margin + _ALLOWANCE_FOR_NOISE * fit.shape.has_noise - candidate.gap) <= 0:
            continue
        ends.append(End(fit.d, fit))
        peak = fit.refitted(replace(fit.shape, fixed_d=None)) if fit is best else fit
        # Freeing d may lead away to another peak, which is a candidate of its own.
        if peak.shape.fixed_d is None and abs(peak.d - fit.d) < 0.5:
            ends += [_end(peak, direction, min(_AS_GOOD, room), choice.inflation) for direction in (-1, 1)]
    return min(ends, key=attrgetter("d")), max(ends, key=attrgetter("d"))


def _end(peak: SpectralFit, direction: int, rise: float, inflation: float) -> End:
    """Where the deviance, at the best other parameters, has risen so far. Its root is nearly linear in d."""
    step = direction * min(0.6 * math.sqrt(rise * inflation) * float(peak.errors[0]) + 1e-4, _LONGEST_STEP)
    fit, root = peak, 0.0
    while (d := min(max(fit.d + step, -STRONGEST), HIGHEST_D)) != fit.d:
        further = fit.refitted(replace(fit.shape, fixed_d=d))
        risen = (further.deviance - peak.deviance) / inflation + further.price_of_cancelling - peak.price_of_cancelling
        if (next_root := math.sqrt(max(risen, 0) / rise)) >= 1:
            return End(fit.d + (d - fit.d) * (1 - root) / (next_root - root), further)
        fit, root = further, next_root
    return End(fit.d, fit)


def memory_of(fit: SpectralFit, inflation: float) -> Memory:
    """What one model says on its own."""
    if _has_long_cycle(fit, inflation):
        return "long"
    said = _memory_at_zero(fit, inflation)
    return "integrated" if said == "short" and _has_seasonal_unit_root(fit) else said


def _memory_at_zero(fit: SpectralFit, inflation: float) -> Memory:
    if fit.shape.fixed_d is not None:
        return memory_within(fit.d, fit.d)
    reach, distance = math.sqrt(_AS_GOOD * inflation) * fit.errors[0], abs(fit.d - round(fit.d))
    # Beside ARMA terms the likelihood is no parabola, so a near miss is put to the likelihood itself.
    if fit.has_profile and reach < distance < 2 * reach:
        risen = fit.refitted(replace(fit.shape, fixed_d=round(fit.d))).deviance - fit.deviance
        reach = 1.001 * distance if risen < _AS_GOOD * inflation else reach
    return memory_within(fit.d - reach, fit.d + reach)


def _has_long_cycle(fit: SpectralFit, inflation: float) -> bool:
    shape = fit.shape
    if not (shape.frequencies or shape.seasons):
        return False
    is_d = np.array([each.kind == "d" for each in shape.seasons], dtype=bool)
    strengths, errors = (
        np.append(shape.split(each)[0], shape.seasonal(each)[is_d]) for each in (fit.vector, fit.errors)
    )
    return bool((np.abs(strengths) > _SURE_CYCLE * math.sqrt(inflation) * errors).any())


def _has_seasonal_unit_root(fit: SpectralFit) -> bool:
    """A season's AR term so near 1 that a seasonal walk would often look the same."""
    terms = fit.shape.seasonal_terms(fit.vector)
    return any(
        1 - each.ar[0] < min(_SEASONAL_WALK * each.period / fit.periodogram.length, 0.1) for each in terms if each.ar
    )


def memory_within(low: float, high: float) -> Memory:
    """What one interval of d says."""
    whole = [each for each in (0, 1, 2) if low <= each <= high]
    if not whole:
        return "long"
    if max(whole[0] - low, high - whole[0]) > _WIDEST_DOUBT:
        return "undecided"
    return "integrated" if whole[0] else "short"


def verdict(choice: Choice, interval: tuple[float, float]) -> Memory:
    """The best model's word, unless a near-best one contradicts it."""
    best = choice.best.fit
    said, others = memory_of(best, choice.inflation), [each.fit for each in choice.near_best]
    if said == "long":
        # A unit root beside it only means that the memory may be longer still.
        has_cycles = all(_has_long_cycle(fit, choice.inflation) for fit in others)
        return "long" if has_cycles or not interval[0] <= 0 <= interval[1] else "undecided"
    if said == "integrated":
        others = [fit for fit in others if not unit_roots(fit)]
    if choice.rival or {memory_of(fit, choice.inflation) for fit in others} - {said, "undecided"}:
        return "undecided"
    # Fractional noise pins d down best. If even it cannot, the series is too short to tell.
    reach = math.sqrt(_AS_GOOD * 6 / math.pi**2 * choice.inflation / best.periodogram.length)
    return said if reach < _WIDEST_DOUBT / 2 and (said != "short" or interval[1] < 0.5) else "undecided"


def unit_roots(fit: SpectralFit) -> int:
    """How many roots of a plain autoregression lie so near 1 that a random walk would often look the same."""
    if fit.shape.fixed_d is None or fit.shape.ma:
        return 0
    decays = np.roots(np.append(1, -fit.shape.terms(fit.vector)[0]))
    return int(np.sum(np.abs(1 - decays) < min(_DICKEY_FULLER / fit.periodogram.length, 0.1)))
