"""What it costs that a model was estimated: the excess risk on new data, in units of σ²/T.

A regular parameter costs 1 (C.9 of the paper). docs/methods.md derives the other prices.
"""

import math

import numpy as np

from memlaw.series.likelihoods.periodogram import Bins
from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.model import Model
from memlaw.series.selection.choice import Choice
from memlaw.series.selection.verdict import memory_of

_POLE_FREQUENCY = 3

# BIC's own odds, exp(−gap/2), are too sure of the smaller model.
# This was set on the fixed rows of benchmarks/choice.py.
_GAP_A_FOLD = 3.0
# The power below the lowest frequency is infinite from d = ½ on, and no use of a kernel lasts that long.
_STRONGEST_TAIL = 0.45


def estimation_price(choice: Choice, model: Model, d: float, count: int) -> float:
    """For everything but the level."""
    fit = (choice.tracking or choice.best).fit
    law = choice.volatility * (fit.shape.parameters + _POLE_FREQUENCY * fit.shape.free_frequencies)
    slope = max(3 - 2 * d, 0) * model.has_trend
    # A period that was estimated is carried beyond the end of the series.
    seasons = sum(
        count * sum(each.uncertainties) + _POLE_FREQUENCY * bool(each.period % 0.25) for each in model.seasons
    )
    return (
        law
        + slope
        + seasons
        + len(model.effects)
        + (0 if choice.tracking or choice.rival else _price_of_choosing(choice))
    )


def level_price(d: float) -> float:
    """With T the number of values at the latest level. The differences of a series have no level to estimate."""
    return max(1 - 2 * d, 0)


def _price_of_choosing(choice: Choice) -> float:
    """What the best law loses if another is true, averaged by their odds.

    Beside a fixed d, only another kind of memory counts. Every series has weak terms that fit a little by chance.
    """
    best = choice.best.fit
    others = [each for each in choice.candidates[1:] if each.gap < math.log(max(best.periodogram.length, 400))]
    if best.shape.fixed_d is not None and not best.shape.frequencies:
        kinds = memory_of(best, choice.inflation), "undecided"
        others = [each for each in others if memory_of(each.fit, choice.inflation) not in kinds]
    odds = np.exp(-np.array([each.gap for each in others]) / _GAP_A_FOLD)
    return float(odds @ [_price_under(each.fit, best) for each in others] / (1 + odds.sum()))


def _price_under(truth: SpectralFit, fit: SpectralFit) -> float:
    """The excess risk is the arithmetic mean of the ratio of their spectra over its geometric mean, less 1."""
    periodogram, bins = fit.periodogram, fit.periodogram.around(fit.shape.frequencies)
    shares = bins.counts / periodogram.count
    if truth.shape.frequencies != fit.shape.frequencies:
        bins = Bins(periodogram, bins.starts, truth.shape.frequencies)
    ratios = bins.spectrum(truth.shape, truth.vector) / fit.spectrum
    ratios /= math.exp(shares @ np.log(ratios))
    price = periodogram.length * (shares @ ratios - 1)
    if fit.d < 0.5 and fit.shape.fixed_d is None and (truth.d < 0.5 or truth.shape.fixed_d is None):
        # A kernel's gain is flat below the lowest frequency, where long memory still has much of its power.
        # Beside d = 0 this doubled the price for ARMA series, in simulations, and mended no other.
        price += max(ratios[0] * _tail(truth.d) - _tail(fit.d), 0)
    return float(price)


def _tail(d: float) -> float:
    """The integral of λ^(−2d) up to half the lowest frequency, over that half times its value at the lowest."""
    d = min(d, _STRONGEST_TAIL)
    return 4**d / (1 - 2 * d)
