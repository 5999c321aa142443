"""Which seasons wander from one cycle to the next, and by which terms."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from memlaw.laws.seasonal import LONGEST_LISTED_PERIOD
from memlaw.laws.seasonal_arfima import MOST_SEASONS
from memlaw.prediction.process import LONGEST_CURVE
from memlaw.series.autoregression import Autoregression, with_gaps_drawn
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import SpectralFit, whittle
from memlaw.series.observations import Observations
from memlaw.series.selection.families import inflation_by_gaps
from memlaw.series.selection.orders import bic
from memlaw.series.shape import SeasonalTerm, Shape

_FEWEST_CYCLES, _MANY_CYCLES = 3, 100
_NEAR_ENOUGH = 0.02  # of a period, for a lag to stand for it
_STRONG_ECHO = 0.5  # a correlation from which the periodogram would leak

# The kinds of terms that compete for a season, with their starts. The pair is a profile that changes slowly.
_STARTS = ({"d": 0.1}, {"ar": 0.3}, {"ar": 2.0, "ma": 1.2}, {"d": 0.1, "ar": 0.0}, {"d": 0.1, "ar": 2.0, "ma": 1.5})


def lags_of(periods: Iterable[float], length: int) -> dict[float, int]:
    """For each period that can wander: the least whole lag near a multiple of it, and a multiple of the lag before."""
    found: dict[float, int] = {}
    for period in sorted(periods):
        unit = max(found.values(), default=1)
        lags = ((unit * round(count * period / unit), count * period) for count in range(1, 9))
        lag = next((lag for lag, exact in lags if abs(lag - exact) <= _NEAR_ENOUGH * period), 0)
        if unit < lag <= min(LONGEST_LISTED_PERIOD, length / _FEWEST_CYCLES) and len(found) < MOST_SEASONS:
            found[period] = lag
    return found if length <= LONGEST_CURVE else {}


def wandering_fit(observations: Observations, lags: list[int]) -> SpectralFit | None:
    """ARFIMA(2, d, 1) with the seasonal terms that BIC wants, or None if it wants none."""
    values = with_gaps_drawn(observations.values, observations.missing)
    steps = Autoregression.of_order(values, 2)
    errors, echoes = steps.errors(values), {}
    for lag in lags:
        later, earlier = errors[lag:], errors[:-lag]
        echo = float(2 * later @ earlier / (later @ later + earlier @ earlier + 1e-300))
        echoes[lag] = echo = min(echo, 0.999) if echo > _STRONG_ECHO and len(later) > 2 * lag else 0.0
        errors = later - echo * earlier if echo else errors
    periodogram = Periodogram.prewhitened(values, steps, inflation_by_gaps(observations), observations.lines, echoes)
    starts = [0.5, 0.3, 0, 0], [0, *np.arctanh(steps.partials.clip(-0.99, 0.99)), 0]
    best = plain = min((whittle(periodogram, Shape(2, 1), np.array(each)) for each in starts), key=bic)
    for lag in lags:
        best = min(best, *(_with_terms(best, lag, terms) for terms in _STARTS), key=bic)
    if not best.shape.seasons:
        return None
    # A short season may have stood in for a longer one.
    for lag in lags[:-1] if best.shape.seasons[-1].lag > lags[0] else ():
        best = min(best, *(_with_terms(best, lag, terms) for terms in ({}, *_STARTS)), key=bic)
    if not best.bic < plain.bic - math.log(len(lags)):
        return None
    # That it wanders is settled. How it does matters for forecasts, so Akaike's milder criterion may add terms.
    lag = best.shape.seasons[0].lag
    return min(best, _with_terms(best, lag, _STARTS[-1]), key=_aic) if len(values) >= _MANY_CYCLES * lag else best


def _aic(fit: SpectralFit) -> float:
    return fit.deviance / fit.periodogram.inflation + 2 * fit.shape.parameters


def _with_terms(fit: SpectralFit, lag: int, terms: dict[str, float]) -> SpectralFit:
    own = [SeasonalTerm(lag, kind) for kind in terms]
    others = [each for each in fit.shape.seasons if each.lag != lag]
    shape = replace(fit.shape, seasons=tuple(sorted([*others, *own], key=lambda each: each.lag)))
    start = shape.start_from(fit.shape, fit.vector)
    for term, value in zip(own, terms.values(), strict=True):
        shape.seasonal(start)[shape.seasons.index(term)] = value
    return whittle(fit.periodogram, shape, start)
