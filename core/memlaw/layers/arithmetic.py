"""What a layer's floating-point arithmetic makes of its modes, and how much of that cannot be foreseen."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError
from memlaw.kernels.modes import FASTEST_RATE, SLOWEST_RATE, Modes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal.fitting import Fit
from memlaw.state.optimal.samples import PenalisedSamples, Samples

Precision = Literal["float64", "float32", "bfloat16"]
Arrays = dict[str, Floats]

BITS = {"float64": 53, "float32": 24, "bfloat16": 8}

_PLAIN_ROUNDINGS = 3.0  # units that the few products around a mode can lose together


def rounded(values: ArrayLike, precision: Precision) -> Floats:
    """To the nearest number of that type, ties to even. Both short types have the range of float32."""
    values = np.array(values, dtype=float)
    if precision == "float64":
        return values
    mantissas, exponents = np.frexp(values)
    values = np.ldexp(np.round(np.ldexp(mantissas, BITS[precision])), exponents - BITS[precision])
    if np.abs(values).max(initial=0) > np.finfo(np.float32).max:
        remedy = "Use float64, or scale the kernel down."
        raise InputError("rounding_breaks_kernel", "precision", f"A parameter overflows {precision}.", remedy)
    return np.where(np.abs(values) < np.finfo(np.float32).tiny, 0.0, values)


@dataclass(frozen=True)
class Arithmetic:
    """Parameters are stored in `precision`. A layer computes in that type too, but in float32 for bfloat16."""

    precision: Precision

    @property
    def _running(self) -> Precision:
        return "float64" if self.precision == "float64" else "float32"

    @property
    def unit(self) -> float:
        """The gap between 1 and the number below it, and so the slowest rate that a decay can have."""
        return 2.0 ** -BITS[self._running]

    def stored(self, values: ArrayLike) -> Floats:
        return rounded(values, self.precision)

    def computed(self, values: ArrayLike) -> Floats:
        return rounded(values, self._running)

    def snapped(self, rates: Floats) -> Floats:
        """The nearest rates whose decays are numbers of the type, so that an exp has nothing to round."""
        rates = np.maximum(rates, self.unit)
        return np.where(rates < 1, -np.log(self.computed(np.exp(-np.minimum(rates, 1)))), rates)

    def decay_doubts(self, rates: Floats) -> Floats:
        """By what share another correct library's exp(−rate) may differ from the nearest number of the type."""
        offsets = np.abs(self.snapped(rates) - rates) / self.unit
        # The rate itself has been rounded a few times, and an exp is the less exact the further it is from 1.
        return self.unit * np.where(offsets + 8 * rates < 0.45, 0.0, 1.5)


@dataclass(frozen=True)
class Bank:
    """The modes of one channel as a layer computes them: lag j has the weight Re Σ readout·gain·exp(log·(j−1)).

    The last bits of an exp or a product vary with the library and the device. They can move a gain by the share
    `gain_doubts`, and a log by `rate_doubts` and i·`turn_doubts`. A layer that `is_scan` also rounds its state at
    every step.
    """

    stored: Arrays
    logs: Complexes
    gains: Complexes
    gain_doubts: Floats | float
    rate_doubts: Floats | float
    turn_doubts: Floats | float
    is_scan: bool = True

    @property
    def rates(self) -> Floats:
        return np.clip(-self.logs.real, SLOWEST_RATE, FASTEST_RATE)

    @property
    def _turns(self) -> Floats:
        turns = self.logs.imag
        return np.where(np.abs(turns) <= math.pi, turns, np.angle(np.exp(1j * turns)))

    def _mirrored(self, weights: Complexes) -> Complexes:
        """A mode that turns backwards is the conjugate of the one that stands for it."""
        return np.where(self._turns < 0, np.conj(weights), weights)

    def kernel(self, readout: Complexes) -> Modes:
        return Modes.from_complex(self._mirrored(readout * self.gains) + 0j, self.rates, np.abs(self._turns))

    def readout(self, weights: Complexes) -> Complexes:
        return self._mirrored(weights) / self.gains + 0j


class Doubts:
    """How far the unforeseeable roundings of a bank can move the risk on these samples, at unit variance."""

    def __init__(self, bank: Bank, arithmetic: Arithmetic, samples: Samples, horizon: int | None) -> None:
        self._bank, self._arithmetic, self._samples = bank, arithmetic, samples
        self._decays = decays = bank.kernel(bank.readout(np.ones(len(bank.rates))))
        self._values, self._slopes = samples.basis(decays)
        unit, rates = arithmetic.unit, decays.rates
        spans = np.minimum(-1 / np.expm1(-2 * rates), horizon or math.inf)
        # Rounding errors are white, so they reach the output even where the input's spectrum has a dip.
        deviation = np.linalg.norm(samples.basis(Modes(np.ones(1), np.array([FASTEST_RATE])))[0])
        self._sizes = np.maximum(np.linalg.norm(self._values, axis=0), deviation * np.sqrt(spans))
        # A state's roundings add up as a random walk. Where a step changes it by only a few units, they are biased.
        biases = np.minimum((unit / rates) ** 2 / 2, unit * spans)
        self._noises = (_PLAIN_ROUNDINGS * unit) ** 2 + bank.is_scan * (2 * unit**2 * spans + biases**2)
        # A turn's error moves a mode that is nearly real, with a real weight, only in the second order.
        self._drifts = 2 * (bank.turn_doubts * spans) ** 2
        exposures = np.minimum((np.sin(decays.frequencies) * spans) ** 2 + self._drifts, 1)
        self._shifts = bank.gain_doubts**2 + 2 * (bank.rate_doubts * spans) ** 2 + self._drifts * exposures

    @property
    def penalties(self) -> Floats:
        """The typical error that a weight of 1 on each mode adds, by its own rounding and by the layer's."""
        return self._sizes * np.sqrt(4.0 ** -BITS[self._arithmetic.precision] / 9 + (self._noises + self._shifts) / 4)

    def best_weights(self) -> Complexes:
        """A negative decay keeps a real weight, though the rounding of π has made it turn a little."""
        decays = self._decays
        is_negative = math.pi - decays.frequencies < 16 * self._arithmetic.unit
        decays = Modes(decays.weights, decays.rates, np.where(is_negative, math.pi, decays.frequencies))
        return Fit(PenalisedSamples(self._samples, len(decays), self.penalties), decays).weights

    def of(self, kernel: Modes, risk: float) -> float:
        bank, weights, unit = self._bank, kernel.weights, self._arithmetic.unit
        outputs = (self._values @ weights).real
        residuals = self._samples.target - outputs
        slopes = residuals @ self._slopes * weights
        pulls = np.abs(residuals @ self._values * weights) * (bank.gain_doubts + _PLAIN_ROUNDINGS * unit)
        pulls += np.abs(slopes.real) * bank.rate_doubts + np.abs(slopes.imag) * bank.turn_doubts
        energies = np.abs(weights * self._sizes) ** 2
        shift = energies @ self._shifts + (weights.imag * self._sizes) ** 2 @ self._drifts
        noise = energies @ self._noises + len(kernel) * unit**2 * (outputs @ outputs)
        # In any one run, the noise overlaps the kernel's own error a little by chance.
        return float(2 * pulls.sum() + shift + noise + math.sqrt(risk * noise) / 2)
