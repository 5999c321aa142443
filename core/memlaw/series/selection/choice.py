"""The choice of a model: every law on every fixed part that the series suggests, ranked by BIC."""

import math
from dataclasses import dataclass, replace
from operator import attrgetter

from memlaw.series.autoregression import Autoregression, volatility_inflation
from memlaw.series.holdout import Rival
from memlaw.series.likelihoods.gaussian import LONGEST_QUICK_FILTER
from memlaw.series.likelihoods.whittle import SpectralFit, plain_whittle
from memlaw.series.observations import Observations
from memlaw.series.regressors import Regressors
from memlaw.series.selection.cycles import Cycles, find_cycles, may_have_a_cycle
from memlaw.series.selection.families import (
    HIGHEST_D_WITH_A_SLOPE,
    Family,
    in_the_running,
    inflation_by_gaps,
    margin_for,
    other_fixed_parts,
)
from memlaw.series.selection.orders import HIGHEST_CHOSEN_ORDER, Orders, Search, bic

# From here on, a lasting jump is just a large innovation.
_HIGHEST_D_WITH_BREAKS = 0.75
# The d from which a dominant cycle is taken for granted. Those of sunspots are near 0.4.
_STRONG_CYCLE = 0.3
# A tie in BIC goes to a free d, since a law that wrongly lacks long memory loses more than one that wrongly has it.
_TIE = 0.5
# Enough to know the volatility's effect to a few percent.
_VOLATILITY_POINTS = 2**15
# Over the root of the length.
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
    families: tuple[Family, ...] = ()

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


def choose(
    observations: Observations, orders: Orders, cycles: Cycles, detrend: bool | None, wandering: SpectralFit | None
) -> Choice:
    """Given `orders` leave only the cycles to choose."""
    first = Family(observations, observations.regressors, wandering)
    frequencies = () if wandering else find_cycles(first.search, orders, cycles)
    first.fit_all(orders, cycles, frequencies)
    families = [first]
    if not isinstance(orders, tuple):
        for other in other_fixed_parts(first, detrend is None):
            other.fit_all(orders, cycles, frequencies)
            if other.fits[0].d < (_HIGHEST_D_WITH_BREAKS if other.regressors.breaks else HIGHEST_D_WITH_A_SLOPE):
                families.append(other)
    families = in_the_running(families)
    inflation = families[0].search.periodogram.inflation
    candidates = _ranked(families, inflation, bool(detrend), is_dominant=cycles is None)
    volatility = inflation / inflation_by_gaps(observations)
    return Choice(candidates, inflation, volatility, _tracking(first, candidates[0]), families=(first, *families))


def fractional_choice(observations: Observations, cycles: Cycles) -> Choice | None:
    """Fractional noise by Whittle's published method, which needs one FFT. None if a cycle must be looked for."""
    fit = plain_whittle(observations)
    if cycles or (cycles is None and may_have_a_cycle(fit, fit)):
        return None
    recent = observations.values[-_VOLATILITY_POINTS:]
    volatility = volatility_inflation(Autoregression.of_order(recent, min(len(recent) // 10, 8)).errors(recent))
    return Choice([Candidate(fit, observations.regressors)], volatility, volatility)


def plain_choice(observations: Observations, autoregression: Autoregression) -> Candidate:
    """This autoregression's order, fitted to the whole series. A first partial of 1 is a difference."""
    family = Family(observations, observations.regressors)
    roots = autoregression.unit_roots
    return Candidate(family.search.long_autoregression(autoregression.partials, roots, roots), family.regressors)


def _ranked(families: list[Family], inflation: float, has_given_line: bool, *, is_dominant: bool) -> list[Candidate]:
    price, candidates = math.log(families[0].length), []
    needs_exact = len(families) > 1 and (
        families[0].length <= LONGEST_QUICK_FILTER or any(each.hides_a_drift for each in families)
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
            score += price * (has_slope - 2 * bool(is_free)) + _TIE * (fit.shape.fixed_d is not None)
            candidates.append(Candidate(fit, family.regressors, float(score)))
    candidates.sort(key=attrgetter("gap"))
    return [Candidate(each.fit, each.regressors, each.gap - candidates[0].gap) for each in candidates]


def _tracking(first: Family, best: Candidate) -> Candidate | None:
    """The best model's d, with a slow pair of roots in place of its breaks."""
    if len(best.regressors.breaks) < 2:
        return None
    regressors, shape = replace(best.regressors, breaks=()), best.fit.shape
    search = Search(first.on(regressors).search.periodogram, shape.frequencies, first.wandering)
    most = min(max(shape.ar, shape.ma), HIGHEST_CHOSEN_ORDER) + 1
    fits = [search.peaks(ar, ma, best.fit.d)[0] for ar in range(1, most + 1) for ma in range(1, most + 1)]
    return Candidate(min(fits, key=bic), regressors)
