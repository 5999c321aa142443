"""The periodogram of a series, in bins that leave a fitted spectrum nearly flat across each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from memlaw.numerics.arrays import Floats
from memlaw.series.autoregression import Autoregression, volatility_inflation
from memlaw.series.shape import SeasonalTerm, Shape

# A bin is at most this share of its distance from a pole: the first for short series, and the second for long ones.
_SHARES_OF_DISTANCE = (1 / 10, 1 / 32)
_BINS_A_ROOT_ORDINATE = 5
_MOST_EVEN_BINS = 2048
_LEAK_REACH = 12  # ordinates on each side of a line

# Frequencies at which a sinusoid was fitted, and the share of it that was taken out.
Lines = tuple[Floats, Floats]


def kept_shares(frequencies: Floats, weights: Floats | float, length: int) -> Floats:
    """How much of its expected power each ordinate keeps, once sinusoids are fitted and taken out."""
    places = frequencies[:, None] * length / (2 * np.pi)
    near = np.rint(places).astype(int) + np.arange(-_LEAK_REACH, _LEAK_REACH + 1)
    lost = np.reshape(weights * (2 - weights), (-1, 1)) * np.sinc(near - places) ** 2
    is_inside = (near > 0) & (near < (length + 1) // 2)
    return np.maximum(1 - np.bincount(near[is_inside] - 1, lost[is_inside], (length - 1) // 2), 0)


@dataclass(frozen=True, eq=False)
class Periodogram:
    """`power[j − 1]` belongs to the frequency 2πj/length. Its mean is the variance of white noise.

    It is that of the series' `differences`. Estimates from it vary `inflation` times as much as Gaussian ones.
    Beside a seasonal profile, an ordinate has only its share in `kept` of the power. `echoes` has the lags at which
    seasons may wander, each with the correlation that the prewhitening took out there.
    """

    power: Floats
    power_at_pi: float
    length: int
    differences: int = 0
    inflation: float = 1.0
    kept: Floats | None = None
    echoes: dict[int, float] = field(default_factory=dict)
    _bins: dict[tuple[float, ...], "Bins"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, values: Floats, differences: int) -> "Periodogram":
        length = len(values) - differences
        return cls._of_amplitudes(fft.rfft(np.diff(values, differences)) / math.sqrt(length), length, differences)

    @classmethod
    def prewhitened(
        cls, values: Floats, fit: Autoregression, inflation: float, lines: Lines | None, echoes: dict[int, float]
    ) -> "Periodogram":
        """Of the errors of an autoregression, divided by its filter's gain.

        Those errors are nearly white, so no power leaks between frequencies. That lets one periodogram judge laws with
        any d, where a plain one is blind above 1.
        """
        errors, taps = fit.errors(values), fit.taps
        for lag, echo in (each for each in echoes.items() if each[1]):
            errors = errors[lag:] - echo * errors[:-lag]
            taps = np.pad(taps, (0, lag)) - echo * np.pad(taps, (lag, 0))
        errors -= errors.mean()
        length = fft.next_fast_len(len(errors), real=True) if len(errors) > 1000 and not lines else len(errors)
        amplitudes = fft.rfft(errors, length)
        amplitudes[1:] /= fft.rfft(taps, length)[1:] * math.sqrt(len(errors))
        inflation *= volatility_inflation(errors) * length / len(errors)
        found = replace(cls._of_amplitudes(amplitudes, length, 0, inflation), echoes=echoes)
        if not lines:
            return found
        kept = kept_shares(*lines, length)
        if any(echoes.values()):
            # The filter has removed most of the profile itself, so only the nearest ordinates are in doubt.
            kept = np.rint(kept)
            return replace(found, power=found.power * kept, kept=kept)
        return replace(found, kept=kept)

    @classmethod
    def _of_amplitudes(
        cls, amplitudes: NDArray[np.complex128], length: int, differences: int, inflation: float = 1.0
    ) -> "Periodogram":
        power = np.abs(amplitudes[1 : (length + 1) // 2])
        power *= power
        # The ordinate at π has half the freedom of the others, so it counts only as a possible line.
        return cls(power, float(abs(amplitudes[-1]) ** 2 / 2), length, differences, inflation)

    @property
    def count(self) -> float:
        """Of the ordinates, each by its share."""
        return len(self.power) if self.kept is None else float(self.kept.sum())

    @property
    def spacing(self) -> float:
        return 2 * math.pi / self.length

    def around(self, poles: tuple[float, ...]) -> "Bins":
        """Narrower towards frequency 0 and these poles."""
        if poles not in self._bins:
            self._bins[poles] = Bins(self, self._starts(poles), poles)
        return self._bins[poles]

    def _starts(self, poles: tuple[float, ...]) -> NDArray[np.intp]:
        count = len(self.power)
        widest = int(count / min(_BINS_A_ROOT_ORDINATE * math.sqrt(count), _MOST_EVEN_BINS))
        if widest < 3:
            return np.arange(count)
        share = _SHARES_OF_DISTANCE[count > 4 * _MOST_EVEN_BINS]
        offsets = np.round(np.exp(share * np.arange(math.ceil(math.log(widest / share) / share))))
        lag = max(self.echoes, default=1)
        poles += tuple(2 * math.pi * k / lag for k in range(1, lag // 2 + 1))
        near = [round(pole / self.spacing) - 1 + np.append(offsets, 1 - offsets) for pole in (0.0, *poles)]
        starts = np.unique(np.concatenate([np.arange(0, count, widest), *near]).astype(int))
        return starts[(starts >= 0) & (starts < count)]

    def share_at(self, frequency: float) -> float:
        """Of the variance, in the three nearest ordinates."""
        place = round(frequency / self.spacing) - 1
        return float(self.power[place - 1 : place + 2].sum() / self.power.sum())

    def unbinned(self, poles: Sequence[float]) -> "Bins":
        return Bins(self, np.arange(len(self.power)), poles)


class Bins:
    """The summed `power` of each bin, the `counts` of its ordinates, and what a spectrum with these poles needs."""

    def __init__(self, periodogram: Periodogram, starts: NDArray[np.intp], poles: Sequence[float]) -> None:
        self._length, self.starts = periodogram.length, starts
        self.power: Floats = np.add.reduceat(periodogram.power, starts)
        self.widths = np.diff(starts, append=float(len(periodogram.power)))
        self.counts = self.widths if periodogram.kept is None else np.add.reduceat(periodogram.kept, starts)
        self.frequencies: Floats = periodogram.spacing * (starts + (self.widths + 1) / 2)
        self.chords = np.array([np.log(4 * np.sin(self.frequencies / 2) ** 2), *map(self._log_cycle, poles)])
        # Undoing the differences makes this the power of the series itself, whose d is the first entry of a vector.
        self.undone = np.exp(-periodogram.differences * self.chords[0])
        self.power *= self.undone
        self._waves = np.empty((2, 0, len(starts)))
        self._seasons: dict[tuple[SeasonalTerm, ...], tuple[Floats, Floats]] = {}
        self._cosines: dict[int, Floats] = {}

    def _log_cycle(self, pole: float) -> Floats:
        """A periodogram stays finite at a pole, as if the pole lay about 1/length inside the circle."""
        leak = 1 / self._length
        angles = np.array([[pole], [-pole]])[: 1 + (pole < math.pi)]
        return np.log(leak**2 + 4 * (1 - leak) * np.sin((self.frequencies - angles) / 2) ** 2).sum(axis=0)

    def _seasonal(self, terms: tuple[SeasonalTerm, ...]) -> tuple[Floats, Floats]:
        lags = [1, *dict.fromkeys(each.lag for each in terms)]
        self._cosines |= {lag: np.cos(lag * self.frequencies) for lag in lags[1:] if lag not in self._cosines}

        def chord(lag: int) -> Floats:
            size = math.exp(-lag / self._length)
            return np.log(1 + size * (size - 2 * self._cosines[lag])) if lag > 1 else self.chords[0]

        rows = [
            chord(lag) - chord(lags[lags.index(lag) - 1]) if kind == "d" else self._cosines[lag] for lag, kind in terms
        ]
        signs = np.array([{"d": 0.0, "ar": -1.0, "ma": 1.0}[each.kind] for each in terms])
        return np.array(rows).reshape(-1, len(self.starts)), signs

    def tables(self, shape: Shape) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The chords, the cosines and sines of as many lags as the shape has, and the rows and signs of its seasons."""
        if shape.seasons not in self._seasons:
            self._seasons[shape.seasons] = self._seasonal(shape.seasons)
        if (order := max(shape.ar, shape.ma)) > self._waves.shape[1]:
            angles = np.outer(np.arange(1, order + 1), self.frequencies)
            self._waves = np.array([np.cos(angles), np.sin(angles)])
        return self.chords, self._waves[0], self._waves[1], *self._seasons[shape.seasons]

    def spectrum(self, shape: Shape, vector: Floats) -> Floats:
        """Of the series itself, for unit innovations."""
        from memlaw.series.likelihoods.scoring import spectrum_of

        return spectrum_of(vector, shape.ar, shape.ma, *self.tables(shape), np.empty((len(vector), len(self.power))))
