"""The periodogram of a series, in bins that leave a fitted spectrum nearly flat across each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from memlaw.numerics.arrays import Floats
from memlaw.series.autoregression import Autoregression, volatility_inflation
from memlaw.series.shape import Shape

# A bin is at most this share of its distance from a pole: the first for short series, and the second for long ones.
_SHARES_OF_DISTANCE = (1 / 10, 1 / 32)
_BINS_A_ROOT_ORDINATE = 5
_MOST_EVEN_BINS = 2048


@dataclass(frozen=True, eq=False)
class Periodogram:
    """`power[j − 1]` belongs to the frequency 2πj/length. Its mean is the variance of white noise.

    It is that of the series' `differences`. Estimates from it vary `inflation` times as much as Gaussian ones.
    """

    power: Floats
    power_at_pi: float
    length: int
    differences: int = 0
    inflation: float = 1.0
    _bins: dict[tuple[float, ...], "Bins"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, values: Floats, differences: int) -> "Periodogram":
        length = len(values) - differences
        return cls._of_amplitudes(fft.rfft(np.diff(values, differences)) / math.sqrt(length), length, differences)

    @classmethod
    def prewhitened(cls, values: Floats, fit: Autoregression, inflation: float = 1.0) -> "Periodogram":
        """Of the errors of an autoregression, divided by its filter's gain.

        Those errors are nearly white, so no power leaks between frequencies. That lets one periodogram judge laws with
        any d, where a plain one is blind above 1.
        """
        errors = fit.errors(values)
        errors -= errors.mean()
        length = fft.next_fast_len(len(errors), real=True) if len(errors) > 1000 else len(errors)
        amplitudes = fft.rfft(errors, length)
        amplitudes[1:] /= fft.rfft(fit.taps, length)[1:] * math.sqrt(len(errors))
        inflation *= volatility_inflation(errors) * length / len(errors)
        return cls._of_amplitudes(amplitudes, length, 0, inflation)

    @classmethod
    def _of_amplitudes(
        cls, amplitudes: NDArray[np.complex128], length: int, differences: int, inflation: float = 1.0
    ) -> "Periodogram":
        power = np.abs(amplitudes[1 : (length + 1) // 2])
        power *= power
        # The ordinate at π has half the freedom of the others, so it counts only as a possible line.
        return cls(power, float(abs(amplitudes[-1]) ** 2 / 2), length, differences, inflation)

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
        self.counts = np.diff(starts, append=float(len(periodogram.power)))
        self.frequencies: Floats = periodogram.spacing * (starts + (self.counts + 1) / 2)
        self.chords = np.array([np.log(4 * np.sin(self.frequencies / 2) ** 2), *map(self._log_cycle, poles)])
        # Undoing the differences makes this the power of the series itself, whose d is the first entry of a vector.
        self.undone = np.exp(-periodogram.differences * self.chords[0])
        self.power *= self.undone
        self._waves = np.empty((2, 0, len(starts)))

    def _log_cycle(self, pole: float) -> Floats:
        """A periodogram stays finite at a pole, as if the pole lay about 1/length inside the circle."""
        leak = 1 / self._length
        angles = np.array([[pole], [-pole]])[: 1 + (pole < math.pi)]
        return np.log(leak**2 + 4 * (1 - leak) * np.sin((self.frequencies - angles) / 2) ** 2).sum(axis=0)

    def tables(self, shape: Shape) -> tuple[Floats, Floats, Floats]:
        """The chords, and the cosines and sines of as many lags as the shape has."""
        if (order := max(shape.ar, shape.ma)) > self._waves.shape[1]:
            angles = np.outer(np.arange(1, order + 1), self.frequencies)
            self._waves = np.array([np.cos(angles), np.sin(angles)])
        return self.chords, self._waves[0], self._waves[1]

    def spectrum(self, shape: Shape, vector: Floats) -> Floats:
        """Of the series itself, for unit innovations."""
        from memlaw.series.likelihoods.scoring import spectrum_of

        return spectrum_of(vector, shape.ar, shape.ma, *self.tables(shape), np.empty((len(vector), len(self.power))))
