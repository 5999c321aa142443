"""The choice of a model: every law on every fixed part that the series suggests, ranked by BIC."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.series.autoregression import Autoregression, volatility_inflation, with_gaps_drawn
from memlaw.series.holdout import Rival
from memlaw.series.likelihoods.gaussian import LONGEST_QUICK_FILTER, Stretch, fit_law
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import SpectralFit, plain_whittle, whittle
from memlaw.series.observations import Observations, require_variation
from memlaw.series.regressors import Regressors
from memlaw.series.selection.breaks import local_inflations, with_another_break, without
from memlaw.series.selection.cycles import Cycles, find_cycles, has_clear_cycles, may_have_a_cycle
from memlaw.series.selection.orders import HIGHEST_CHOSEN_ORDER, Orders, Search, bic

MOST_BREAKS = 12
# Each break is a row as long as the series. The law itself follows any shifts beyond those that were sought.
_MOST_CELLS = 4_000_000
# More than the end effects that a periodogram can add to a deviance.
_WHITTLES_ERROR = 20.0

# In prices of a parameter: one for the height, and two for the position, which is estimated at the rate 1/T.
_PRICE_OF_A_BREAK = 3
# The search for breaks goes on while the last one earned this share of its price.
_PROMISING_SHARE = 0.6
# From here on, a lasting jump is just a large innovation.
_HIGHEST_D_WITH_BREAKS = 0.75
# From d = 1½ on, a slope cannot be told from the noise.
_HIGHEST_D_WITH_A_SLOPE = 1.499
_STRONG_CYCLE = 0.3
_VOLATILITY_POINTS = 2**15
_CHANCE_VOLATILITY = 7.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A law for what `regressors` leave of the series. `gap` is by how much its BIC exceeds the best one's."""

    fit: SpectralFit
    regressors: Regressors
    gap: float = 0.0


@dataclass(frozen=True, eq=False)
class Choice:
    """The `candidates` are best first.

    Estimates vary `inflation` times as much as those from a complete Gaussian series, and `volatility` of that factor
    comes from clustered volatility. Where the level shifted more than once it will shift again, so forecasts need the
    `tracking` law, which follows the shifts and does not take them out. With a `rival`, the first candidate is
    there for its errors on held-out values, whatever its BIC.
    """

    candidates: list[Candidate]
    inflation: float = 1.0
    volatility: float = 1.0
    tracking: Candidate | None = None
    rival: Rival | None = None

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def is_volatile(self) -> bool:
        """Whether `volatility` is beyond what a Gaussian series gives once in a thousand times."""
        return self.volatility > 1 + _CHANCE_VOLATILITY / math.sqrt(self.best.fit.periodogram.length)

    @property
    def near_best(self) -> list[Candidate]:
        margin = margin_for(self.best.fit.periodogram.length)
        return [each for each in self.candidates if each.gap < margin]


def margin_for(length: int) -> float:
    """A model within this much BIC of the best is still in the running.

    It is 6, or odds of 20 to 1. From 2,000 values on it grows with the price of a parameter, so that one more term
    needs no more evidence to enter than it does there.
    """
    return 6 + max(math.log(length / 2000), 0)


class Family:
    """The laws on one fixed part."""

    def __init__(self, values: Floats, regressors: Regressors, order: int | None, inflation: float) -> None:
        self.values, self.regressors, self._inflation = values, regressors, inflation
        self.rest = without(values, regressors)
        require_variation(float(np.abs(self.rest).max()), 100.0, is_constant=False)
        if order is None:
            self.autoregression = Autoregression.chosen(self.rest, math.log(len(values)), lowest=2)
        else:
            self.autoregression = Autoregression.of_order(self.rest, order)
        self.search = Search(Periodogram.prewhitened(self.rest, self.autoregression, inflation))
        self.fits: list[SpectralFit] = []

    def on(self, regressors: Regressors) -> "Family":
        """The same laws on another fixed part, with only the simplest and those that did well here fitted so far."""
        other = Family(self.values, regressors, len(self.autoregression.partials), self._inflation)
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
            count += _PRICE_OF_A_BREAK * np.maximum(local_inflations(self.rest, self.regressors), 1).sum()
        return count * math.log(len(self.values))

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
        return self.fits[0].d >= 0.5 or self.autoregression.taps.sum() * len(self.values) < 200

    @cached_property
    def offset(self) -> float:
        """From Whittle's deviance to the exact one, whose constant is integrated out."""
        fit = self.fits[0].without_noise
        stretch = Stretch(self.values, np.empty(0, dtype=int))
        return fit_law(*fit.shape.law(fit.vector), [stretch], self.regressors, integrated=1).deviance - fit.deviance


def choose(observations: Observations, orders: Orders, cycles: Cycles, detrend: bool | None) -> Choice:
    """Given `orders` leave only the cycles to choose."""
    values = with_gaps_drawn(observations.values, observations.missing)
    # A drawn value is as noisy as the information that it replaces, which is a little more than its share.
    kept = (observations.count / len(values)) ** 1.5
    first = Family(values, Regressors(2 if detrend else 1), None, for_gaps := 1 / kept + 1 - kept)
    frequencies = find_cycles(first.search, orders, cycles)
    first.fit_all(orders, cycles, frequencies)
    families = [first]
    if not isinstance(orders, tuple):
        for other in _other_fixed_parts(first, detrend is None, _may_break(observations)):
            other.fit_all(orders, cycles, frequencies)
            if other.fits[0].d < (_HIGHEST_D_WITH_BREAKS if other.regressors.breaks else _HIGHEST_D_WITH_A_SLOPE):
                families.append(other)
    families = _in_the_running(families)
    inflation = families[0].search.periodogram.inflation
    candidates = _ranked(families, inflation, bool(detrend), is_dominant=cycles is None)
    return Choice(candidates, inflation, inflation / for_gaps, _tracking(first, candidates[0]))


def fractional_choice(observations: Observations, cycles: Cycles) -> Choice | None:
    """Fractional noise by Whittle's published method, which needs one FFT. None if a cycle must be looked for."""
    fit = plain_whittle(observations)
    if cycles or (cycles is None and may_have_a_cycle(fit, fit)):
        return None
    recent = observations.values[-_VOLATILITY_POINTS:]
    volatility = volatility_inflation(Autoregression.of_order(recent, min(len(recent) // 10, 8)).errors(recent))
    return Choice([Candidate(fit, Regressors(1 + (observations.trend is not None)))], volatility, volatility)


def plain_choice(observations: Observations, autoregression: Autoregression) -> Candidate:
    """This autoregression's order, fitted to the whole series. A first partial of 1 is a difference."""
    values = with_gaps_drawn(observations.values, observations.missing)
    family = Family(values, Regressors(1 + (observations.trend is not None)), None, 1.0)
    roots = autoregression.unit_roots
    return Candidate(family.search.long_autoregression(autoregression.partials, roots, roots), family.regressors)


def _may_break(observations: Observations) -> bool:
    """A series that only changes a few times, such as a policy rate, would leave nothing beside its breaks."""
    return int(np.count_nonzero(np.diff(np.delete(observations.values, observations.missing)))) > MOST_BREAKS


def _other_fixed_parts(first: Family, may_trend: bool, may_break: bool) -> list[Family]:
    """Those with a line or with breaks that may come near the best."""
    margin, lined = margin_for(len(first.values)), [first.on(Regressors(2))] if may_trend else []
    promising = [each for each in lined if each.lag_behind(first) < margin]
    broken = []
    if may_break and (one := next(_with_breaks(first), None)):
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
    most = min(max(_MOST_CELLS // len(family.values), 2), MOST_BREAKS)
    while len(family.regressors.breaks) < most and (regressors := with_another_break(family.values, family.regressors)):
        yield (richer := family.on(regressors))
        if not _earns_its_place(richer, family):
            return
        family = richer


def _earns_its_place(richer: Family, family: Family) -> bool:
    return richer.lag_behind(family) < (1 - _PROMISING_SHARE) * _price_of_a_break(family)


def _price_of_a_break(family: Family) -> float:
    return _PRICE_OF_A_BREAK * math.log(len(family.values))


def _in_the_running(families: list[Family]) -> list[Family]:
    """Those that the exact likelihood must compare, with the leader first."""
    leader, *others = sorted(families, key=lambda each: each.lag_behind(families[0]))
    if families[0].fits[0].d >= _HIGHEST_D_WITH_A_SLOPE:
        # No likelihood compares a law of second differences with the others exactly.
        return [leader]
    limit = margin_for(len(leader.values)) + _WHITTLES_ERROR
    return [leader] + [
        each
        for each in others
        if each.lag_behind(leader) < limit or (leader.hides_a_drift and each.regressors.terms > leader.regressors.terms)
    ]


def _ranked(families: list[Family], inflation: float, has_given_line: bool, *, is_dominant: bool) -> list[Candidate]:
    price, candidates = math.log(len(families[0].values)), []
    needs_exact = len(families) > 1 and (
        len(families[0].values) <= LONGEST_QUICK_FILTER or any(each.hides_a_drift for each in families)
    )
    for family in families:
        offset = family.offset if needs_exact else 0.0
        for fit in family.fits:
            # A cycle that dominates the series is there, so its frequency is no price to pay.
            is_free = (
                is_dominant and fit.shape.free_frequencies and fit.shape.split(fit.vector)[0].max() > _STRONG_CYCLE
            )
            # Slow swings of a stationary series often look like a line, and a false one misleads every long forecast.
            has_slope = family.regressors.terms > 1 + has_given_line and fit.d < 0.5
            score = (fit.deviance + offset) / inflation + fit.penalty + family.penalty
            score += price * (has_slope - 2 * bool(is_free))
            candidates.append(Candidate(fit, family.regressors, float(score)))
    candidates.sort(key=attrgetter("gap"))
    return [Candidate(each.fit, each.regressors, each.gap - candidates[0].gap) for each in candidates]


def _tracking(first: Family, best: Candidate) -> Candidate | None:
    """The best model's d, with a slow pair of roots in place of its breaks."""
    if len(best.regressors.breaks) < 2:
        return None
    regressors, shape = replace(best.regressors, breaks=()), best.fit.shape
    search = Search(first.on(regressors).search.periodogram, shape.frequencies)
    most = min(max(shape.ar, shape.ma), HIGHEST_CHOSEN_ORDER) + 1
    fits = [search.peaks(ar, ma, best.fit.d)[0] for ar in range(1, most + 1) for ma in range(1, most + 1)]
    return Candidate(min(fits, key=bic), regressors)
