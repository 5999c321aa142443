"""The periodogram of a series or of its differences, in bins that leave a fitted spectrum nearly flat across each."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from memlaw.numerics.arrays import Floats
from memlaw.series.shape import Shape

# A bin is at most this share of its distance from a pole, and of the whole range.
_SHARE_OF_DISTANCE = 1 / 32
_SHARE_OF_RANGE = 1 / 2048


class Periodogram:
    """`power[j − 1]` belongs to the frequency 2πj/length. Its mean is the variance of white noise."""

    def __init__(self, values: Floats, differences: int) -> None:
        self.differences, self.length = differences, len(values) - differences
        self.spacing = 2 * math.pi / self.length
        amplitudes = fft.rfft(np.diff(values, differences))
        self.power: Floats = np.abs(amplitudes[1 : (self.length + 1) // 2])
        # The ordinate at π has half the freedom of the others, so it counts only as a possible line.
        self.power_at_pi = float(abs(amplitudes[-1]) ** 2 / (2 * self.length))
        self.power *= self.power
        self.power /= self.length
        self.around = lru_cache(maxsize=4)(self._around)

    def _around(self, poles: tuple[float, ...]) -> "Bins":
        count = len(self.power)
        widest = int(count * _SHARE_OF_RANGE)
        if widest < 2:
            return self.unbinned(poles)
        steps = np.arange(math.ceil(math.log(widest / _SHARE_OF_DISTANCE) / _SHARE_OF_DISTANCE))
        offsets = np.round(np.exp(_SHARE_OF_DISTANCE * steps))
        near = [round(pole / self.spacing) - 1 + np.append(offsets, 1 - offsets) for pole in (0.0, *poles)]
        starts = np.unique(np.concatenate([np.arange(0, count, widest), *near]).astype(int))
        return Bins(self, starts[(starts >= 0) & (starts < count)], poles)

    def share_at(self, frequency: float) -> float:
        """Of the variance, in the three nearest ordinates."""
        place = round(frequency / self.spacing) - 1
        return float(self.power[place - 1 : place + 2].sum() / self.power.sum())

    def unbinned(self, poles: Sequence[float]) -> "Bins":
        return Bins(self, np.arange(len(self.power)), poles)


class Bins:
    """The summed power of each bin, and the factors of a spectrum with cycles at `poles`."""

    def __init__(self, periodogram: Periodogram, starts: NDArray[np.intp], poles: Sequence[float]) -> None:
        self._periodogram, self.starts = periodogram, starts
        self.power = np.add.reduceat(periodogram.power, starts)
        self.frequencies: Floats = periodogram.spacing * (
            starts + (np.diff(starts, append=len(periodogram.power)) + 1) / 2
        )
        self._log_chords = np.array([np.log(4 * np.sin(self.frequencies / 2) ** 2), *map(self._log_cycle, poles)])

    def _log_cycle(self, pole: float) -> Floats:
        """A periodogram stays finite at a pole, as if the pole lay about 1/length inside the circle."""
        leak = 1 / self._periodogram.length
        angles = np.array([[pole], [-pole]])[: 1 + (pole < math.pi)]
        return np.log(leak**2 + 4 * (1 - leak) * np.sin((self.frequencies - angles) / 2) ** 2).sum(axis=0)

    @cached_property
    def z(self) -> NDArray[np.complex128]:
        return np.exp(-1j * self.frequencies)

    def whitening(self, shape: Shape, vector: Floats) -> Floats:
        """|W|² for the differences that the periodogram is of."""
        strengths = np.append(vector[0] - self._periodogram.differences, shape.split(vector)[0])
        gains = np.exp(strengths @ self._log_chords)
        if shape.ar or shape.ma:
            ar, ma = shape.terms(vector)
            gains *= np.abs(np.polyval([*-ar[::-1], 1], self.z) / np.polyval([*ma[::-1], 1], self.z)) ** 2
        return gains
