"""Series whose true memory and spectrum are known, made without memlaw."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal, special

# Midpoints on a logarithmic axis, which resolve a pole at 0.
_EDGES = np.unique(np.concatenate([np.geomspace(1e-40, 0.05, 4000), np.linspace(0.05, math.pi, 2000)]))
_FREQUENCIES, _SHARES = np.sqrt(_EDGES[1:] * _EDGES[:-1]), np.diff(_EDGES) / math.pi
_BURN_IN = 2000


@dataclass(frozen=True)
class Process:
    """ARFIMA with unit innovations, plus white noise, a level that switches, and one lasting shift.

    With `garch` = (a, b), the innovations have the variance 1 − a − b + a·ε² + b·(the last variance).
    """

    d: float = 0.0
    ar: float = 0.0
    ma: float = 0.0
    noise: float = 0.0
    shift: float = 0.0
    switch: float = 0.0
    chance: float = 0.005
    garch: tuple[float, float] | None = None

    def __str__(self) -> str:
        shown = {name: value for name, value in vars(self).items() if value and (name != "chance" or self.switch)}
        return ", ".join(f"{name} {value}" for name, value in shown.items()) or "white noise"

    def draw(self, rng: np.random.Generator, length: int, more: int = 0) -> tuple[np.ndarray, float]:
        """A series with so many `more` values after it, and the level around which it goes on."""
        position, length = rng.integers(length // 5, 4 * length // 5), length + more
        values = signal.lfilter([1, self.ma], [1, -self.ar], self._fractional(rng, length + _BURN_IN))[_BURN_IN:]
        values += math.sqrt(self.noise) * rng.standard_normal(length) + self.shift * (np.arange(length) >= position)
        values += self.switch * ((rng.integers(2) + np.cumsum(rng.random(length) < self.chance)) % 2)
        return values, self.shift + self.switch / 2

    def _fractional(self, rng: np.random.Generator, length: int) -> np.ndarray:
        if self.garch:
            lags = np.arange(1, 3 * length)
            weights = np.cumprod(np.append(1, (lags - 1 + self.d) / lags))
            return signal.fftconvolve(_garch(rng, 3 * length, *self.garch), weights)[2 * length : 3 * length]
        lags = np.arange(1, length + 1)
        covariances = np.cumprod(np.append(1, (lags - 1 + self.d) / (lags - self.d)))
        covariances *= special.gamma(1 - 2 * self.d) / special.gamma(1 - self.d) ** 2
        roots = np.sqrt(np.fft.rfft(np.append(covariances, covariances[-2:0:-1])).real)
        return np.fft.irfft(roots * np.fft.rfft(rng.standard_normal(2 * length)))[:length]

    def spectrum(self, frequencies: np.ndarray) -> np.ndarray:
        z, stay = np.exp(-1j * frequencies), 1 - 2 * self.chance
        own = (2 * np.sin(frequencies / 2)) ** (-2 * self.d) * np.abs((1 + self.ma * z) / (1 - self.ar * z)) ** 2
        return own + self.noise + self.switch**2 / 4 * (1 - stay**2) / np.abs(1 - stay * z) ** 2

    def best_taps(self, count: int) -> np.ndarray:
        """The best linear predictor's error filter. The part without the pole comes from the cepstrum."""
        frequencies = np.maximum(np.linspace(0, math.pi, 2**17 + 1), 1e-9)
        cepstrum = np.fft.irfft(np.log(self.spectrum(frequencies) * (2 * np.sin(frequencies / 2)) ** (2 * self.d)))
        cepstrum[0] = cepstrum[2**17 :] = 0
        lags = np.arange(1, count)
        fractional = np.cumprod(np.append(1, (lags - 1 - self.d) / lags))
        return np.convolve(np.fft.irfft(np.exp(-np.fft.rfft(cepstrum)))[:count], fractional)[:count]

    def excess_risk(self, gain: Callable[[np.ndarray], np.ndarray]) -> float:
        """Of the error filter with this squared gain, above the best linear predictor from the infinite past."""
        spectrum, gains = self.spectrum(_FREQUENCIES), gain(_FREQUENCIES)
        least = math.exp(_SHARES @ np.log(spectrum))
        ratios = spectrum * gains / least
        # The logarithm's integral is 0 for a filter without roots in the disc, and cancels the quadrature's error.
        return least * float(_SHARES @ (ratios - 1 - np.log(ratios)))


def _garch(rng: np.random.Generator, length: int, a: float, b: float) -> np.ndarray:
    values, variance = rng.standard_normal(length).tolist(), 1.0
    for time, value in enumerate(values):
        values[time] = value = value * math.sqrt(variance)
        variance = 1 - a - b + a * value * value + b * variance
    return np.array(values)
