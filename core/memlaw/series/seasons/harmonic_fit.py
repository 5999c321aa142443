"""Sinusoids at the harmonics of some periods, and regressors, fitted by least squares after prewhitening."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, linalg, special

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.sums import power_sums, sinusoids
from memlaw.series.autoregression import Autoregression
from memlaw.series.likelihoods.periodogram import kept_shares
from memlaw.series.observations import interpolated, require_variation
from memlaw.series.seasons.known import Profile
from memlaw.tables.times import Ticks

MOST_HARMONICS = 200

_HIGHEST_ORDER = 8  # a longer prewhitening filter would follow the seasons themselves
_NOTCH = 0.5  # of the gain on either side
_MOST_FILLINGS = 10
_NEIGHBOURS = 16  # ordinates that give the noise around a harmonic
# A regressor that a season could replace, such as one for weekends, keeps this share, and so gets the effect.
_PRECEDENCE = 1e-6

# A harmonic's power may fall like its number to any of these powers, from any of these multiples of the noise.
_SLOPES = np.array([1, 2, 3, 4, 5, 6, 9, 14, 40])
_STRENGTHS = np.geomspace(0.1, 1e7, 60)
_FALSE_SHARE = 0.1  # of the harmonics that are taken for sharp features
_LEAST_WEIGHT = 0.05


def _harmonics_of(periods: Sequence[float], length: int) -> tuple[Floats, Ticks, Ticks]:
    """The frequencies that so many values can tell apart, each with its number and the index of its period."""
    frequencies, numbers, owners = np.empty(0), np.empty(0, dtype=int), np.empty(0, dtype=int)
    for index, period in enumerate(periods):
        own = np.pi * (2 * (tried := np.arange(1, min(int(period / 2), MOST_HARMONICS) + 1)) / period)
        distances = np.abs(own[:, None] - frequencies).min(axis=1, initial=np.inf)
        # Just below π, a frequency cannot be told from its own mirror image.
        is_new = (distances * length > 1.8 * np.pi) & ((own == np.pi) | (np.pi - own > np.pi / length))
        frequencies, numbers = np.append(frequencies, own[is_new]), np.append(numbers, tried[is_new])
        owners = np.append(owners, np.full(is_new.sum(), index))
    return frequencies, numbers, owners


class Harmonics:
    """Least squares on a constant and on sinusoids at these frequencies."""

    def __init__(self, frequencies: ArrayLike) -> None:
        self.frequencies = np.asarray(frequencies, dtype=float)
        self._factors: dict[int, list[tuple[Floats, bool]]] = {}

    def coefficients(self, values: Floats) -> Complexes:
        """c, for which the values are nearest to Re Σ c·e^(iωt). The first is the constant."""
        length, frequencies = len(values), np.append(0, self.frequencies)
        if length not in self._factors:
            # About the middle of the series, the cosines are orthogonal to the sines.
            apart, together = (special.diric(frequencies[:, None] + sign * frequencies, length) for sign in (-1, 1))
            ridge = 1e-10 * np.eye(len(frequencies))
            self._factors[length] = [linalg.cho_factor(apart + sign * together + ridge) for sign in (1, -1)]
        to_middle = np.exp(0.5j * (length - 1) * frequencies)
        sums = power_sums(values, -1j * frequencies) * to_middle * 2 / length
        cosines, sines = map(linalg.cho_solve, self._factors[length], (sums.real, sums.imag))
        return (cosines + 1j * sines) / to_middle

    def projection(self, values: Floats) -> Floats:
        return sinusoids(self.coefficients(values), np.append(0, self.frequencies), len(values))


class HarmonicFit:
    """`values` may have NaN inside, and the regressors in `columns` may not. Its time 0 is the slot `first`."""

    def __init__(self, values: Floats, periods: Sequence[float], columns: Floats, first: int) -> None:
        self.periods, self.columns, self._first = sorted(periods), columns, first
        frequencies, self._numbers, self._owners = _harmonics_of(self.periods, len(values))
        self.harmonics = Harmonics(frequencies)
        self._is_missing = np.isnan(values)
        self.filled, share = interpolated(values), float(self._is_missing.mean())
        self.effects, self.filter = np.zeros(len(columns)), Autoregression(np.empty(0), 0.0)
        # The gaps take the fit plus the interpolated rest, whose error shrinks by their share each round.
        rounds = min(math.ceil(math.log(1e-3) / math.log(share)), _MOST_FILLINGS) if share else 0
        for _ in range(rounds + 1):
            self._fit_effects()
            rest = self.filled - self.effects @ columns
            rest -= self.harmonics.projection(rest)
            if share:
                self.filled = np.where(self._is_missing, self.filled - rest + interpolated(rest + 0 * values), values)
        require_variation(float(np.abs(rest).max()), 1e3 * float(np.abs(self.filled).max()), is_constant=False)
        longest = Autoregression.chosen(rest, math.log(len(rest)), lowest=2, highest=_HIGHEST_ORDER)
        self.filter = Autoregression(longest.partials, 0.0)
        self._fit_effects()

    def _fit_effects(self) -> None:
        if len(self.columns):
            rows = np.array([self.filter.errors(each) for each in self.columns])
            rows -= rows.mean(axis=1, keepdims=True)
            apart = rows - (1 - _PRECEDENCE) * np.array([self.harmonics.projection(each) for each in rows])
            self.effects = np.linalg.solve(apart @ rows.T, apart @ self.filter.errors(self.filled))

    def _gains_at(self, frequencies: Floats) -> Complexes:
        return np.polyval(self.filter.taps[::-1], np.exp(-1j * frequencies))

    @cached_property
    def _gains(self) -> Complexes:
        return self._gains_at(self.harmonics.frequencies)

    @cached_property
    def _whitened(self) -> tuple[Complexes, Floats]:
        """Each harmonic's coefficient, and its power over what the noise around it would give."""
        errors, frequencies = self.filter.errors(self.filled - self.effects @ self.columns), self.harmonics.frequencies
        found, count = self.harmonics.coefficients(errors), len(errors)
        rest = errors - sinusoids(found, np.append(0, frequencies), count)
        power = np.abs(fft.rfft(rest)[1 : (count + 1) // 2]) ** 2 / count
        powers, shares = (np.cumsum(np.append(0, each)) for each in (power, kept_shares(frequencies, 1.0, count)))
        at = np.interp(frequencies * count / (2 * np.pi) - 0.5, np.arange(len(shares)), shares)
        low, high = (np.interp(at + side * _NEIGHBOURS / 2, shares, np.arange(len(shares))) for side in (-1, 1))
        around, kept = (np.subtract(*np.interp([high, low], np.arange(len(each)), each)) for each in (powers, shares))
        local, overall = around / np.maximum(kept, 1e-9), powers[-1] / max(shares[-1], 1e-9)
        # A few ordinates can be low by chance, and would then show a season that is not there.
        noise = np.maximum(local, (local + overall) / 2) / (1 - self._is_missing.mean())
        heights = np.abs(found[1:]) ** 2 * count / np.where(frequencies == np.pi, 2, 4) / np.maximum(noise, 1e-300)
        coefficients = found[1:] * np.exp(-1j * frequencies * len(self.filter.partials)) / self._gains
        # Where a season grows, the filter has a notch at it. Dividing by that gain would turn the profile's phase.
        beside = np.minimum(*(np.abs(self._gains_at(frequencies * each)) for each in (0.8, 1.2)))
        if (is_notched := np.abs(self._gains) < _NOTCH * beside).any():
            steps = self.harmonics.coefficients(np.diff(self.filled - self.effects @ self.columns))[1:]
            coefficients = np.where(is_notched, steps / np.expm1(1j * frequencies), coefficients)
        return coefficients, heights

    def weights(self, index: int) -> tuple[Floats, float]:
        """How much of each harmonic of one period to believe, and the log of the odds that it has a profile at all.

        A smooth profile has powers that fall with the harmonic's number. A sharp one has a few that stand out anywhere.
        """
        own = self._owners == index
        if not (count := int(own.sum())):
            return np.empty(0), -math.inf
        heights, numbers, gains = self._whitened[1][own], self._numbers[own], np.abs(self._gains[own]) ** 2
        shapes = (numbers / numbers[0]) ** -_SLOPES[:, None].astype(float) * gains / gains[0]
        ratios = (_STRENGTHS[:, None, None] * shapes).reshape(-1, count)
        smooth = ratios / (1 + ratios)
        logs = smooth @ heights - np.log1p(ratios).sum(axis=1)
        ranks = np.arange(1, count + 1)
        tall = ranks[np.sort(heights)[::-1] > np.log(count / (_FALSE_SHARE * ranks))].max(initial=0)
        sharp = 1 - max(math.log(count / max(tall, 0.3)), 1) / np.maximum(heights, 1e-9)
        weights = np.maximum(special.softmax(logs) @ smooth, sharp)
        odds = max(float(special.logsumexp(logs)) - math.log(len(logs)), heights.max() - 2 * math.log(count) - 4)
        return np.where(weights > _LEAST_WEIGHT, weights, 0), odds

    def profile(self, index: int) -> Profile:
        own, weights = self._owners == index, self.weights(index)[0]
        period, frequencies, kept = self.periods[index], self.harmonics.frequencies[own], weights > 0
        found = weights * self._whitened[0][own] * np.exp(-1j * frequencies * (self._first % period))
        doubts = weights * np.where(frequencies == np.pi, 1, 2) / np.count_nonzero(~self._is_missing)
        return Profile(period, *(each[kept].tolist() for each in (self._numbers[own], found.real, -found.imag, doubts)))
