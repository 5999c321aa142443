"""The whitening filter W = φ/θ·Π (1 − z/ζ)^d, on the unit circle and as a power series."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.polynomial import polynomial
from scipy import special

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, unit
from memlaw.numerics.convolution import convolved
from memlaw.numerics.roots import decays_of


@dataclass(frozen=True, eq=False)
class Factors:
    """`poles` maps frequencies in [0, π] to d. The polynomials φ and θ have their lowest power first, and it is 1."""

    poles: dict[float, float]
    phi: Floats
    theta: Floats

    @cached_property
    def angles(self) -> Floats:
        """Of every ζ: the poles' frequencies, then the mirror images of those inside (0, π)."""
        return np.array([*self.poles, *(-each for each in self.poles if 0 < each < math.pi)], dtype=float)

    @cached_property
    def strengths(self) -> Floats:
        return np.array([self.poles[abs(angle)] for angle in self.angles.tolist()], dtype=float)

    @cached_property
    def ar_decays(self) -> Complexes:
        """The reciprocals of φ's roots."""
        return decays_of(self.phi, "ar")

    @cached_property
    def ma_decays(self) -> Complexes:
        return decays_of(self.theta, "ma")

    def outer(self, points: Modes) -> Complexes:
        """1/W at the decays of these modes. θ is a product over its decays, which keeps its digits next to them."""
        angles = np.append(self.angles, np.angle(self.ma_decays))
        rates = np.append(0 * self.angles, -np.log(np.abs(self.ma_decays)))
        inverses = points.products(Modes(np.ones(len(rates)), rates, angles), conjugate=True) + 0j
        powers = np.append(self.strengths, -np.ones(len(self.ma_decays)))
        return np.exp(np.log(inverses) @ powers) / polynomial.polyval(points.decays, self.phi)

    def on_circle(self, frequencies: Frequencies) -> tuple[Complexes, Floats]:
        """log W, and a size of which its rounding error is about one ulp."""
        logarithms = np.log(frequencies.chords(self.angles))
        z = frequencies.z
        size = np.abs(self.strengths) @ (1 + np.abs(logarithms))
        for each in (self.phi, self.theta):
            size = size + np.abs(each[1:]).sum() / np.abs(polynomial.polyval(z, each))
        # log1p keeps the digits of weak terms.
        top, bottom = (special.log1p(polynomial.polyval(z, np.append(0, each[1:]))) for each in (self.phi, self.theta))
        return self.strengths @ logarithms + (top - bottom), size

    def series(self, count: int) -> Floats:
        """The coefficients of z⁰ to z^count. z·W′/W is a sum of geometric series."""
        slopes = -(self.strengths @ np.vander(unit(self.angles), count + 1, increasing=True)).real
        values = np.ones(count + 1)
        for power in range(1, count + 1):
            values[power] = slopes[power:0:-1] @ values[:power] / power
        return scipy.signal.lfilter(self.phi, self.theta, values)


def power_series(factors: Iterable[tuple[int, float, Floats, Floats]], count: int) -> Floats:
    """The first coefficients of Π (1 − u)^power·top(u)/bottom(u), where each factor has u = z^lag for its own lag."""
    series: Floats = np.ones(1)
    for lag, power, top, bottom in (each for each in factors if each[0] < count):
        steps, own = np.arange(1, -(-count // lag)), np.zeros(count)
        own[::lag] = scipy.signal.lfilter(top, bottom, np.cumprod(np.append(1, (steps - 1 - power) / steps)))
        series = convolved(series, own)[:count]
    return series


def peaks_of(decays: Complexes) -> Complexes:
    """The complex frequency of each decay in the upper half plane."""
    upper = decays[(decays.imag >= 0) & (decays != 0)]
    return np.abs(np.angle(upper)) - 1j * np.log(np.abs(upper))
