"""The mass of a kernel: the sum of its weights, or its integral over the lags from 1 on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal.samples import Samples

_COMPLEX_STEP = 1e-20  # an imaginary step, which differentiates without cancellation


@dataclass(frozen=True)
class Mass:
    """The sum or the integral up to the lag `last`, which may be infinite."""

    is_integral: bool
    last: float

    def of_unit_modes(self, rates: Any) -> Any:
        span = self.last - self.is_integral
        share = -np.expm1(-rates * span) if span < math.inf else 1.0
        return share / (rates if self.is_integral else -np.expm1(-rates))

    def of_modes(self, modes: Modes) -> float:
        return math.fsum(modes.weights.real * self.of_unit_modes(modes.rates))

    def of_law(self, law: Laplace) -> float:
        modes = law.modes_down_to(1 / self.last if self.last < math.inf else 1)
        if self.last < math.inf:
            return self.of_modes(modes)
        # Modes of any slowness add to the sum, but a mode's integral differs from its sum by at most its weight.
        return law.ends[0] + self.is_integral * float(modes.weights.real @ _integral_minus_sum(modes.rates))


def _integral_minus_sum(rates: Floats) -> Floats:
    """1/t − 1/(1 − e^−t), by its series where the two cancel."""
    series = -0.5 - rates / 12 + rates**3 / 720 - rates**5 / 30_240
    return np.where(rates < 0.02, series, 1 / rates + 1 / np.expm1(-rates))


class SamplesWithMass(Samples):
    """Other samples, and as a last row the error in the mass times `weight`. Rates are in units of `rate_unit`."""

    def __init__(self, samples: Samples, mass: Mass, wanted: float, weight: float, rate_unit: float) -> None:
        self._samples, self._mass, self._weight, self._rate_unit = samples, mass, weight, rate_unit
        self.target = np.append(samples.target, weight * wanted)

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        values, slopes = self._samples.basis(modes)
        row = self._weight * self._mass.of_unit_modes(self._rate_unit * modes.rates * (1 + 1j * _COMPLEX_STEP))
        return np.vstack([values, row.real]), np.vstack([slopes, -row.imag / (_COMPLEX_STEP * modes.rates)])
