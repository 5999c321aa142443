"""The laws whose forecasts a seasonal model averages.

A one-step likelihood says little about the level many cycles ahead, where a walk, a drift and a return to the mean part
ways. So the best law of each kind gets a weight, by its exact likelihood and by its errors at long leads.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import fft

from memlaw.errors import InputError
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.prediction.precision import Precision
from memlaw.series.likelihoods.gaussian import cholesky, error_filter
from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.model import Member, Model
from memlaw.series.seasons.adjustment import Adjustment
from memlaw.series.selection.choice import Choice
from memlaw.series.selection.families import Family
from memlaw.series.shape import STRONGEST, differences_for

MOST_MEMBERS = 4

_LONGEST = 4096  # recent values that weigh the laws
_LEADS = (1 / 90, 1 / 30, 1 / 10)  # as shares of those values
# A weight falls by the factor e for this much BIC, far more gently than its odds, since no law is the true one.
# This and the next were set on series from the M3 and tourism competitions, rivers and weather, and on training rows.
_TEMPERATURE = 20.0
_WEIGHT_OF_LONG_ERRORS = 0.9  # times the root of the length, since a wrong law's misfit grows with it
_LEAST_ODDS = 0.1  # against the best member
# The share of its expected variance, below which a walk stays in 3 series of 100.
_REFUTED = 0.2
# For each value. The longer a real series is, the less likely is a d of exactly 0 or 1, and still less a steady slope.
_PRICE_OF_A_RULE = 0.005
_TRIED = 5  # fits of each kind, best BIC first
_HOPELESS = 100.0  # in BIC
_MAY_BEND = 0.6  # the d from which a slope that itself wanders is tried


class _Scored(NamedTuple):
    score: float
    law: Law
    has_trend: bool


def blended(model: Model, adjustment: Adjustment, choice: Choice, detrend: bool | None) -> Model:
    """Without seasons, the model stays alone unless its walk is in doubt."""
    observations, used = adjustment.observations, choice.tracking or choice.best
    breaks = used.regressors.breaks if not model.differences else ()
    plain = replace(observations.regressors, breaks=breaks)
    family = next((each for each in choice.families if each.regressors == plain), None) or choice.families[0].on(plain)
    values, scored = family.rest[-_LONGEST:], list[_Scored]()
    if used.fit.shape.frequencies or not (
        adjustment.has_seasons or _is_doubtful(model, used.fit.without_noise, values)
    ):
        return model
    for fit, long_errors in _leaders(family, used.fit.d, values):
        with suppress(InputError):
            law = fit.shape.law(fit.vector, fit.variance * observations.scale**2)[0]
            price = fit.shape.parameters * math.log(len(values)) + long_errors
            price += _PRICE_OF_A_RULE * len(values) * (fit.shape.fixed_d is not None)
            scored += [_Scored(each + price, law, has_trend) for each, has_trend in _deviances(law, values, detrend)]
    scored = sorted(scored, key=attrgetter("score"))[:MOST_MEMBERS]
    odds = [math.exp((scored[0].score - each.score) / _TEMPERATURE) for each in scored]
    odds, members = [each for each in odds if each > _LEAST_ODDS], []
    for own_odds, each in zip(odds, scored, strict=False):
        own = replace(model, law=each.law, differences=0, has_trend=each.has_trend, length=0)
        own = replace(own, breaks=model.breaks if breaks else ())
        own = own.fitted_to(adjustment.values, observations.mean)
        members.append(Member(own_odds / sum(odds), each.law, own.level, own.trend, own.shifts))
    return replace(model, blend=tuple(members))


def _is_doubtful(model: Model, fit: SpectralFit, values: Floats) -> bool:
    """The series refutes the walk, or the walk is of a logarithm and would soon span orders of magnitude."""
    errors = model.law.variance * np.sum(fit.shape.responses(fit.vector, len(values) // 4) ** 2)
    return (model.transform in ("log", "log1p") and float(errors) > 1) or _overstates(fit, values)


def _overstates(fit: SpectralFit, values: Floats) -> bool:
    """Whether a law of first differences expects the values to have spread far more than they did."""
    if differences_for(fit.d) != 1:
        return False
    spreads = np.cumsum(fit.shape.responses(fit.vector, len(values)) ** 2)
    return bool(values.var() < _REFUTED * fit.variance * np.mean(spreads * np.linspace(1, 0, len(values))))


def _leaders(family: Family, d: float, values: Floats) -> list[tuple[SpectralFit, float]]:
    """The best fit for each number of differences, with d fixed and with d free, and the price of its long errors."""
    search = family.search
    for fixed_d in (0, None, 1):
        search.peaks(2, 1, fixed_d)
    if max(d, search.peaks(0, 0)[0].d) > _MAY_BEND:
        search.peaks(0, 2, 2)
    kinds: dict[tuple[bool, int], list[tuple[SpectralFit, float]]] = defaultdict(list)
    for fit in (fits := search.fits):
        kind = kinds[fit.shape.fixed_d is None, differences_for(fit.d)]
        if len(kind) < _TRIED and fit.bic < fits[0].bic + _HOPELESS and fit.d > -STRONGEST and not fit.shape.has_noise:
            kind.append((fit, _WEIGHT_OF_LONG_ERRORS * math.sqrt(len(values)) * _long_errors(fit, len(values))))
    leaders = [min(kind, key=lambda each: each[0].bic + each[1]) for kind in kinds.values() if kind]
    return [each for each in leaders if not _overstates(each[0], values)] or leaders


def _long_errors(fit: SpectralFit, length: int) -> float:
    """The sum of the logs of the mean squared errors at the long leads, from the periodogram of the one-step errors."""
    leads = np.ceil(length * np.array(_LEADS))[:, None]
    responses = fit.shape.responses(fit.vector, int(leads.max()))
    size = fft.next_fast_len(8 * len(responses), real=True)
    gains = np.abs(fft.rfft(responses * (np.arange(len(responses)) < leads), size)) ** 2
    bins = fit.periodogram.around(())
    places = np.rint(bins.frequencies * size / (2 * np.pi)).astype(int)
    return float(np.log(gains[:, np.minimum(places, size // 2)] @ (bins.power / fit.spectrum)).sum())


def _deviances(law: Law, values: Floats, detrend: bool | None) -> Iterator[tuple[float, bool]]:
    """Without a slope and with one. The level is integrated out, and so is a slope, over the sizes that steps have."""
    differences, length = law.differences, len(values)
    found = error_filter(law, length - differences)
    line = [np.ones(length), np.arange(float(length))][differences:]
    gram = Precision(found).gram(np.diff([*line, values], differences))
    for has_trend in (False,) if differences == 2 else (False, True) if detrend is None else (detrend,):
        used = [*range(max(1 + has_trend - differences, 0)), -1]
        logs = 2 * np.log(np.diag(cholesky(gram[np.ix_(used, used)])))
        count = length - differences - len(used) + 1
        deviance = count * (logs[-1] - math.log(count) + 1) + logs[:-1].sum() + found.log_determinant
        if has_trend or differences == 2:
            # A stationary series pays more for a line, as in the choice of the model.
            deviance += math.log(np.mean(np.diff(values) ** 2)) + 1 + 2 * math.log(length) * (not differences)
            deviance += 2 * _PRICE_OF_A_RULE * length
        yield deviance, has_trend
