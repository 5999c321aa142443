"""The fixed parts that a series suggests, each with the laws that are fitted to what it leaves."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from memlaw.series.autoregression import Autoregression, with_gaps_drawn
from memlaw.series.likelihoods.gaussian import Stretch, fit_law, is_affordable
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import SpectralFit, whittle
from memlaw.series.observations import Observations, require_variation
from memlaw.series.regressors import Regressors
from memlaw.series.selection.breaks import Levels
from memlaw.series.selection.cycles import Cycles, has_clear_cycles
from memlaw.series.selection.orders import Orders, Search, bic

MOST_BREAKS = 12
# Each break is a row as long as the series. The law itself follows any shifts beyond those that were sought.
_MOST_CELLS = 4_000_000
# More than the end effects that a periodogram can add to a deviance.
_WHITTLES_ERROR = 20.0

# In prices of a parameter: one for the height, and two for the position, which is estimated at the rate 1/T.
_PRICE_OF_A_BREAK = 3
# The search for breaks goes on while the last one earned this share of its price.
_PROMISING_SHARE = 0.6
# From d = 1½ on, a slope cannot be told from the noise.
HIGHEST_D_WITH_A_SLOPE = 1.499


def margin_for(length: int) -> float:
    """A model within this much BIC of the best is still in the running.

    It is 6, or odds of 20 to 1. From 2,000 values on it grows with the price of a parameter, so that one more term
    needs no more evidence to enter than it does there.
    """
    return 6 + max(math.log(length / 2000), 0)


class Family:
    """The laws on one fixed part."""

    def __init__(
        self,
        observations: Observations,
        regressors: Regressors,
        wandering: SpectralFit | None = None,
        order: int | None = None,
    ) -> None:
        self.wandering, order = wandering, 2 if wandering else order
        self.observations, self.regressors, self.length = observations, regressors, len(observations.values)
        times = np.delete(np.arange(self.length), observations.missing)
        self.levels = Levels(observations.values[times], times)
        rest = self.levels.without(regressors)
        require_variation(float(np.abs(rest).max()), 100.0, is_constant=False)
        if len(observations.missing):
            rest = with_gaps_drawn(np.interp(np.arange(self.length), times, rest), observations.missing)
        if order is None:
            self.autoregression = Autoregression.chosen(rest, math.log(self.length), lowest=2)
        else:
            self.autoregression = Autoregression.of_order(rest, order)
        self.rest = rest
        seasonal = observations.lines, wandering.periodogram.echoes if wandering else {}
        periodogram = Periodogram.prewhitened(rest, self.autoregression, inflation_by_gaps(observations), *seasonal)
        self.search = Search(periodogram, (), wandering)
        self.fits: list[SpectralFit] = []

    def on(self, regressors: Regressors) -> "Family":
        """The same laws on another fixed part, with only the simplest and those that did well here fitted so far."""
        other = Family(self.observations, regressors, self.wandering, len(self.autoregression.partials))
        warm = [whittle(other.search.periodogram, fit.shape, fit.vector) for fit in self.fits[:3]]
        other.fits = sorted([*warm, *other.search.with_simplest()], key=bic)
        return other

    def fit_all(self, orders: Orders, cycles: Cycles, frequencies: tuple[float, ...]) -> None:
        searches = [Search(self.search.periodogram, frequencies)] * bool(frequencies)
        searches += [self.search] * (not frequencies or not isinstance(cycles, int))
        if not isinstance(orders, tuple):
            fits = [fit for each in searches for fit in each.with_all(self.autoregression.partials)]
            # Differences hide a steep line from the periodogram, and no stationary law could follow one.
            fits = [fit for fit in fits if fit.d >= 0.5 or not self.autoregression.unit_roots]
        else:
            fits = [fit for each in searches for fit in each.with_given(*orders)]
            fits += searches[0].peaks(*orders, 0) if frequencies else []
        self.fits = sorted((fit for fit in fits if cycles is not None or has_clear_cycles(fit)), key=bic)

    @cached_property
    def penalty(self) -> float:
        count = self.regressors.terms - 1.0
        if self.regressors.breaks:
            inflations = self.levels.local_inflations(self.rest[self.levels.times], self.regressors)
            count += _PRICE_OF_A_BREAK * np.maximum(inflations, 1).sum()
        return count * math.log(self.length)

    def lag_behind(self, other: "Family") -> float:
        """In BIC, by the periodograms alone."""
        own, theirs = self.fits[0], other.fits[0]
        inflation = min(own.periodogram.inflation, theirs.periodogram.inflation)
        return (
            (own.deviance - theirs.deviance) / inflation + own.penalty + self.penalty - theirs.penalty - other.penalty
        )

    @property
    def hides_a_drift(self) -> bool:
        """A filter near a unit root turns a line into a constant, which a periodogram does not show."""
        return self.fits[0].d >= 0.5 or self.autoregression.taps.sum() * self.length < 200

    @cached_property
    def offset(self) -> float:
        """From Whittle's deviance to the exact one, whose constant is integrated out."""
        fit = self.fits[0].without_noise
        # Too many gaps for the exact likelihood keep their draws.
        missing = self.observations.missing
        stretch = Stretch(self.rest, missing if is_affordable(self.length, missing) else missing[:0])
        return fit_law(*fit.shape.law(fit.vector), [stretch], self.regressors, integrated=1).deviance - fit.deviance


def inflation_by_gaps(observations: Observations) -> float:
    """A drawn value is as noisy as the information that it replaces, which is a little more than its share."""
    kept = (observations.count / len(observations.values)) ** 1.5
    return float(1 / kept + 1 - kept)


def other_fixed_parts(first: Family, may_trend: bool) -> list[Family]:
    """Those with a line or with breaks that may come near the best."""
    margin, lined = margin_for(first.length), [first.on(Regressors(2))] if may_trend else []
    promising = [each for each in lined if each.lag_behind(first) < margin]
    broken = []
    # A series that only changes a few times, such as a policy rate, would leave nothing beside its breaks.
    if np.count_nonzero(np.diff(first.levels.values)) > MOST_BREAKS and (one := next(_with_breaks(first), None)):
        # A law that follows a shift follows a line too, so a line may only show once the shift is out.
        starts = lined if _earns_its_place(one, first) else promising
        broken = [one, *(each for start in starts for each in _with_breaks(start))]
        for richer in _with_breaks(one) if _earns_its_place(one, first) else ():
            # More would only be a staircase in place of the line.
            if any(richer.lag_behind(each) > 2 * _price_of_a_break(first) for each in (*lined, *broken)):
                break
            broken.append(richer)
    least = min(each.lag_behind(first) for each in (first, *lined, *broken))
    broken = [each for each in broken if each.lag_behind(first) < least + margin]
    return (lined if first.hides_a_drift else promising) + broken


def _with_breaks(family: Family) -> Iterator[Family]:
    """One more break at a time, while that pays."""
    most = min(max(_MOST_CELLS // family.length, 2), MOST_BREAKS)
    while len(family.regressors.breaks) < most and (regressors := family.levels.with_another_break(family.regressors)):
        yield (richer := family.on(regressors))
        if not _earns_its_place(richer, family):
            return
        family = richer


def _earns_its_place(richer: Family, family: Family) -> bool:
    return richer.lag_behind(family) < (1 - _PROMISING_SHARE) * _price_of_a_break(family)


def _price_of_a_break(family: Family) -> float:
    return _PRICE_OF_A_BREAK * math.log(family.length)


def in_the_running(families: list[Family]) -> list[Family]:
    """Those that the exact likelihood must compare, with the leader first."""
    leader, *others = sorted(families, key=lambda each: each.lag_behind(families[0]))
    if families[0].fits[0].d >= HIGHEST_D_WITH_A_SLOPE:
        # No likelihood compares a law of second differences with the others exactly.
        return [leader]
    limit = margin_for(leader.length) + _WHITTLES_ERROR
    return [leader] + [
        each
        for each in others
        if each.lag_behind(leader) < limit or (leader.hides_a_drift and each.regressors.terms > leader.regressors.terms)
    ]
