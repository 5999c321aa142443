"""The period of a season, from the values alone: a sharp line in the spectrum, or a lone spike among the lags."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft, optimize

from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import lagged_products
from memlaw.numerics.sums import power_sums
from memlaw.series.autoregression import Autoregression
from memlaw.series.likelihoods.whittle import LINE_MARGIN, plain_whittle
from memlaw.series.observations import Observations
from memlaw.series.seasons.harmonic_fit import Harmonics

# A year in days, weeks, hours and trading days, and a month in days.
_KNOWN_PERIODS = np.array([365.25, 365.25 / 7, 365.25 * 24, 365.25 * 5 / 7, 365.25 / 12])
_SNAP = 4.0  # standard errors
_LEAST_SNAPS = {False: 0.05, True: 0.15}  # Fourier frequencies, by which a lone line and any other may be off

# A line at one of these periods needs to stand only this far above the noise, since few places were searched.
_USUAL_PERIODS = np.array([4, 7, 12, 24, 365.25 / 7, 365.25, 365.25 * 24])
_USUAL_HEIGHT = 9.0
_RAISED = 3.0

# Beside a pole with d = 0.2, the nearest ordinates are on average 2.5 times as high as those further out.
_NEAREST = 8
_HIGHEST_SKIRT = 1.9
# No stationary pole stands so far above its own skirt.
_TOWERING = 60.0
_BAND = 33  # ordinates, whose median is the noise there
_LOW_ORDINATES = 64
_SIDEBAND = 0.15  # of a season's frequency; nearer to its harmonics, a line is its wandering unless it towers

_HIGHEST_HARMONIC = 8  # that a line is tried as
_HARMONIC_REACH = 6  # times the line's frequency, up to which its error leaves the others in place
_CLEAR_COMB = 7.0  # in log odds
_TALLEST_TOOTH = 12.0  # one line alone is no comb

_LONGEST_SCREENED = 2**16
_LONGEST_LAG = 1024
_CLEAR_SPIKE, _FAINT_SPIKE = 5.0, 2.5  # standard errors
_LONE_SPIKE = 2.0  # times the lags around it


def next_period(observations: Observations, known: Sequence[float], *, is_thorough: bool) -> float | None:
    """One more, beside those whose profiles are out. A cycle whose phase wanders, as that of sunspots does, is none."""
    spectral = plain_whittle(observations, ignores_lines=True)
    is_screened = is_thorough and len(observations.values) <= _LONGEST_SCREENED
    if spectral.line is not None or is_screened:
        values = np.diff(observations.values, min(spectral.periodogram.differences, 1))
        spectrum = _Spectrum(values - values.mean(), known)
        for frequency, least in spectrum.lines(spectral.line, is_thorough=is_thorough):
            if period := spectrum.period_at(frequency, least):
                return period
    return None


def possible_years(values: Floats) -> list[float]:
    """A year in days or in hours, if its first harmonic is at all raised. Its other harmonics may then show it."""
    steps, found = np.diff(values), []
    for period in _USUAL_PERIODS[(_USUAL_PERIODS > 365) & (len(values) >= 2.5 * _USUAL_PERIODS)].tolist():
        own, *around = (
            np.abs(power_sums(steps, 2j * np.pi * (1 / period + np.array([0, -1.5, 1.5, 2.5, 4.5]) / len(steps)))) ** 2
        )
        found += [period] * bool(own > _RAISED * np.median(around))
    return found


class _Spectrum:
    def __init__(self, values: Floats, known: Sequence[float]) -> None:
        self._values, self._known, self._spacing = values, np.array(known), 2 * math.pi / len(values)
        self._power = np.abs(fft.rfft(values)[1:]) ** 2
        self._ordinates = self._spacing * np.arange(1, len(self._power) + 1)
        self._least = math.log(len(self._power)) + LINE_MARGIN
        self._noise = self._typical_power()

    def _typical_power(self) -> Floats:
        """Medians of bands that narrow towards frequency 0, joined on logarithmic scales."""
        bands = max(len(self._power) // _BAND, 1)
        width, logs = len(self._power) // bands, np.log(self._power + 1e-300)
        places, medians = (
            np.median(each[: bands * width].reshape(bands, -1), axis=1) for each in (self._ordinates, logs)
        )
        low, high = np.median(logs[: width // 3]), medians[0]
        # Below the first band's middle, the spectrum goes on as it does from there to its first third.
        places, medians = np.append(self._spacing, places), np.append(high + 2 * max(low - high, 0), medians)
        return np.exp(np.interp(np.log(self._ordinates), np.log(places), medians)) / math.log(2)

    def _heights_at(self, values: Floats, frequencies: Floats) -> Floats:
        return np.abs(power_sums(values, 1j * frequencies)) ** 2 / np.interp(frequencies, self._ordinates, self._noise)

    def _is_sideband(self, frequencies: Floats, reach: float) -> NDArray[np.bool_]:
        turns = np.outer(frequencies, self._known) / (2 * np.pi)
        distances = np.abs(turns - np.rint(turns))
        return (
            (turns > 0.5) & (distances < np.maximum(reach, 4 * self._known / len(self._values)).clip(max=0.25))
        ).any(axis=1)

    def lines(self, tallest: float | None, *, is_thorough: bool) -> Iterator[tuple[float, float]]:
        """Frequencies to try, with the height that each needs. The strongest is likeliest a first harmonic."""
        is_tall = (self._power > self._least * self._noise) & (self._ordinates > 2.5 * self._spacing)
        is_tall[is_tall] = ~self._is_sideband(self._ordinates[is_tall], 0)
        is_tall[_LOW_ORDINATES if tallest is None else len(is_tall) :] = False
        found = [float(self._ordinates[(self._power * is_tall).argmax()])] * bool(is_tall.any())
        if tallest is not None and not self._is_sideband(np.array([tallest]), 0)[0]:
            found += [tallest] * all(abs(tallest - each) > 2 * self._spacing for each in found)
        yield from ((self._refined(each), self._least) for each in found)
        usual = 2 * np.pi / _USUAL_PERIODS[len(self._values) >= 3 * _USUAL_PERIODS]
        usual = usual[(self._heights_at(self._values, usual) > _USUAL_HEIGHT / 2) & ~self._is_sideband(usual, 0)]
        yield from ((each, _USUAL_HEIGHT) for each in usual[::-1].tolist() if is_thorough)

    def _refined(self, frequency: float) -> float:
        """Where a sinusoid explains the most, between the Fourier frequencies."""
        if frequency > math.pi - self._spacing:
            return math.pi

        def unexplained(shift: float) -> float:
            return -float(Harmonics([frequency + shift * self._spacing]).projection(self._values) @ self._values)

        shift = optimize.minimize_scalar(unexplained, bounds=(-0.7, 0.7), options={"xatol": 1e-7}).x
        return frequency + self._spacing * float(shift)

    def period_at(self, frequency: float, least: float) -> float | None:
        """That of the season to which a line belongs, if it is lone, towers, or is one tooth of a comb."""
        values = self._values
        rest = values - Harmonics([frequency]).projection(values)
        distances = np.abs(self._ordinates - frequency) / self._spacing
        near = min(_NEAREST, max(len(distances) / 16, 2))
        is_around = (distances <= 8 * near) & (distances > 0.5)
        # The surroundings of the line, with their slope taken out.
        logs, power = (
            np.log(self._ordinates[is_around] / frequency),
            np.abs(fft.rfft(rest)[1:][is_around]) ** 2 + 1e-300,
        )
        slope = np.polyfit(logs, np.log(power), 1)[0] if np.ptp(logs) > 1 else 0.0
        heights, distances = power * np.exp(-slope * logs), distances[is_around]
        beside = float(heights[distances <= near].mean())
        noise = float(heights[distances > 2 * near].mean()) if distances.max() > 4 * near else beside
        noise = min(noise, beside) if frequency < near * self._spacing and least < self._least else noise
        top = float(np.sum((values - rest) ** 2)) * len(values) / 2

        odds = [self._comb(rest, frequency, number) for number in range(1, _HIGHEST_HARMONIC + 1)]
        is_comb = max(odds) > _CLEAR_COMB and top > least * np.interp(frequency, self._ordinates, self._noise)
        is_lone = top > least * noise and beside <= _HIGHEST_SKIRT * noise
        is_plain = (is_lone or is_comb) and not self._is_sideband(np.array([frequency]), _SIDEBAND)[0]
        if not (is_plain or top > _TOWERING * beside):
            return None
        totals = [sum(odds[at] for at in range(last + 1) if not (last + 1) % (at + 1)) for last in range(len(odds))]
        number = 1 + int(np.where(np.array(odds) > _CLEAR_COMB, totals, -np.inf).argmax()) if is_comb else 1
        period = 2 * math.pi / frequency * number
        # This is the Cramér–Rao bound for the frequency of a sinusoid.
        error = period / frequency * math.sqrt(6 * max(beside, noise) / top) / len(values)
        reach = max(_SNAP * error, _LEAST_SNAPS[bool(is_comb or not is_lone)] * period / frequency * self._spacing)
        return _snapped(period, reach) if period <= len(values) / 2 else None

    def _comb(self, rest: Floats, frequency: float, number: int) -> float:
        """The log of the odds that the line is this harmonic of a season, by the harmonics that no shorter one has."""
        if frequency / number < 2.5 * self._spacing:
            return 0.0
        numbers = np.arange(1, _HARMONIC_REACH * number + 1)
        teeth = frequency / number * numbers[(np.gcd(numbers, number) == 1) & (numbers != number)]
        teeth = teeth[teeth <= math.pi + self._spacing / 4]
        # A broad peak is as high between the teeth as on them.
        between = (self._heights_at(rest, teeth + side * frequency / number) for side in (-0.5, -0.35, 0.35, 0.5))
        heights = np.minimum(self._heights_at(rest, teeth) / np.maximum(sum(between) / 4, 1), _TALLEST_TOOTH)
        return float(np.sum(np.log(0.7 + 0.3 / 20 * np.exp(0.95 * heights)))) - math.log(number)


def _snapped(period: float, reach: float) -> float:
    """A whole number lies within half a step of any period, which says little where the reach is wide."""
    known = float(_KNOWN_PERIODS[np.abs(_KNOWN_PERIODS - period).argmin()])
    choices = sorted(
        (known, float(round(period))), key=lambda each: abs(each - period) * (each != known or reach < 0.25)
    )
    return next((each for each in choices if abs(each - period) <= reach), period)


def echoes(values: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """For each lag, the correlation of the whitened values in standard errors, and whether it stands alone.

    A season that only wanders has no line, but such an echo one period later. A cycle has others around it.
    """
    values = values[-_LONGEST_SCREENED:]
    errors = Autoregression.of_order(values, 2).errors(values)
    longest = min(len(values) // 3, _LONGEST_LAG)
    sums, squares = (lagged_products(each)[: longest + 4] for each in (errors, errors**2))
    # The squares allow for clustered volatility, and for a pair of outliers.
    scores = sums / np.sqrt(np.maximum(squares, sums[0] ** 2 / len(errors)) + 1e-300)
    lags = np.arange(longest + 1)
    around = np.abs([scores[lags + each] * (lags + each > 2) for each in (-3, -2, 2, 3)]).max(axis=0)
    around = np.maximum(around, _LONE_SPIKE * np.minimum(scores[lags - 1], scores[lags + 1]))
    opposite = -scores[lags // 2] * (lags > 5)
    least = np.maximum(
        _LONE_SPIKE * np.maximum(around * (lags > 3), opposite), scores[2 : longest + 1].max(initial=0) / 3
    )
    return scores[lags], scores[lags] > np.maximum(least, _FAINT_SPIKE)


def period_of_echo(values: Floats) -> float | None:
    """The shortest lag of which the clearest echo is a multiple, if there is one."""
    scores, is_lone = (each[4:] for each in echoes(values))
    if scores.max(initial=0) < _CLEAR_SPIKE or not is_lone[scores.argmax()]:
        return None
    lags = 4 + np.arange(len(scores))
    return float(lags[(lags[scores.argmax()] % lags == 0) & is_lone][0])
