"""Kernels that are continuous mixtures of decays."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import Transfer
from memlaw.laws.extremes import Extremes
from memlaw.laws.law import NEGLIGIBLE_LOG, Law, power_change, require_finite_energy
from memlaw.numerics.arithmetic import DOUBLES, Arithmetic
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.sums import finite_sum, infinite_sum
from memlaw.outcomes import Approximation
from memlaw.prediction.hankel import Hankel
from memlaw.prediction.modal import ModalProcess
from memlaw.prediction.process import Process
from memlaw.prediction.secular import moving_average_operator


class Laplace(Law):
    """a_j = ∫ density(t)·e^(−(j−1)t) dt. Where the density keeps one sign, sharper methods apply.

    They often warp frequencies to ν = tan(ω/2), so that s = (1 − z)/(1 + z) = iν.
    """

    @property
    @abstractmethod
    def powers(self) -> list[tuple[float, float]]:
        """The terms K·t^β of the density as t → 0, as (K, β) with the lowest β first."""

    @property
    @abstractmethod
    def ends(self) -> tuple[float, float]:
        """Σ a_j·z^j at z = 1 and z = −1. With one sign, |1 ± Σ a_j·z^j| takes its extremes there."""

    @abstractmethod
    def coefficients(self, lags: Floats) -> Floats:
        """a_j, continued smoothly between whole lags."""

    @abstractmethod
    def density(self, rates: Any, arithmetic: Arithmetic = DOUBLES) -> Any: ...

    @property
    def mixture(self) -> "Laplace":
        return self

    @property
    def is_one_signed(self) -> bool:
        return len({amplitude > 0 for amplitude, _ in self.powers}) < 2

    @property
    def is_zero(self) -> bool:
        return not self.powers

    @property
    def amplitude(self) -> float:
        return self.powers[0][0]

    @property
    def tail_exponent(self) -> float:
        """a_j falls like j^−(1 + this)."""
        return self.powers[0][1] if self.powers else 0.0

    @property
    def net_powers(self) -> list[tuple[float, float]]:
        """`powers`, added up for each β and left out if they cancel. Each gives a_j a term K·Γ(1 + β)/j^(1 + β)."""
        return self.powers

    @property
    def growth(self) -> float:
        """The sum of the first j weights grows like j to this power. It is 0 unless they fall more slowly than 1/j."""
        return max([0.0, *(-beta for _, beta in self.net_powers)])

    @property
    def has_finite_energy(self) -> bool:
        return self.growth < 0.5

    def squares_beyond(self, lag: float) -> float:
        """The integral of a_j² from a lag that is beyond all scales."""
        require_finite_energy(self)
        sizes = [(size * math.gamma(1 + beta) * lag ** (-0.5 - beta), 0.5 + beta) for size, beta in self.net_powers]
        return math.fsum(first * second / (a + b) for first, a in sizes for second, b in sizes)

    @property
    def rate_scales(self) -> tuple[float, float]:
        """The density is a sum of powers below the first rate, and falls exponentially above the second."""
        return 1.0, 1.0

    @property
    def pole(self) -> float:
        """d, where the input's spectrum is |1 − z|^(−2d) times a regular part."""
        return 0.0

    @property
    def singularities(self) -> dict[float, float]:
        return {0.0: self.pole}

    @property
    def quadrature_step(self) -> float:
        """The step in log t at which the trapezoid rule reaches rounding. Steep densities need a finer one."""
        return 0.21875 if all(exponent <= 1.5 for _, exponent in self.powers) else 0.15625

    def rates(self, slowest_log_rate: float, step: float) -> Floats:
        fastest_log_rate = 4.5 + math.log(self.rate_scales[1])
        return np.exp(step * np.arange(math.floor(slowest_log_rate / step), math.ceil(fastest_log_rate / step) + 1))

    def modes(self, slowest_log_rate: float, step: float | None = None) -> Modes:
        """The kernel's measure above a slowest rate, by the trapezoid rule in log t."""
        step = step or self.quadrature_step
        rates = self.rates(slowest_log_rate, step)
        return Modes(step * rates * self.density(rates), rates)

    def slowest_log_rate(self, frequency: float) -> float:
        """Slower modes do not change the transfer function from `frequency` upwards."""
        return math.log(min(frequency, self.rate_scales[0])) - NEGLIGIBLE_LOG / max(1 + self.tail_exponent, 0.5)

    def modes_down_to(self, frequency: float) -> Modes:
        modes = self.modes(self.slowest_log_rate(frequency))
        if self.has_finite_energy:
            return modes
        # The slower modes still count, but they have not begun to decay, so one serves for all.
        lag = 1 / min(frequency, 1)
        missing = self.coefficients(np.array([lag])) - modes.weights @ np.exp(-modes.rates * (lag - 1))
        return Modes(missing, self._next_rate(modes)) + modes

    def _next_rate(self, modes: Modes) -> Floats:
        return modes.rates[:1] * math.exp(-self.quadrature_step)

    def _with_all_energy(self, modes: Modes, longest: float) -> Modes:
        """Below α = 1, modes too slow to change any lag up to `longest` hold part of Σ a_j². One more supplies it.

        As α nears ½ that is most of it, at rates far under the smallest double. A process that reads itself has
        no power there, and needs no such mode.
        """
        if not (self.reads_innovations and self.growth and self.has_finite_energy):
            return modes
        lags, slowest = int(longest), Modes(np.ones(1), self._next_rate(modes))
        missing = self.tail_energy(lags).value - Expansion.of_modes(modes).tail_energy(lags).value
        if missing <= 0:
            return modes
        cross = float(modes.after(lags).transfer_at(slowest)[0].real)
        root = math.sqrt(cross**2 + missing / (2 * slowest.rates[0]))
        return slowest.times(math.copysign(missing / (abs(cross) + root), cross)) + modes

    def _invisible_log_rate(self, longest: float) -> float:
        """Slower modes cannot be seen from `longest` observations, even after a resonance amplifies them."""
        slowest = min(1 / longest, self.rate_scales[0])
        return math.log(slowest) + 2 * math.log(min(self.extremes.least, 1)) - NEGLIGIBLE_LOG / (1 - self.growth)

    def expansion(self, longest: float) -> Expansion:
        return Expansion.of_modes(self._with_all_energy(self.modes_down_to(1 / max(longest, 1)), longest))

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        return self.modes_down_to(min(frequencies.nearest, 1 / (context or 1))).transfer(frequencies, context)

    def first_coefficients(self, count: int) -> Floats:
        return self.coefficients(np.arange(1.0, count + 1))

    def _squares(self, lags: Floats) -> Floats:
        return self.coefficients(lags) ** 2

    def tail_energy(self, context: int) -> Approximation:
        scale, decay = 1 / self.rate_scales[0], 1 + 2 * self.tail_exponent
        total = infinite_sum(self._squares, context + 1.0, excess_decay=decay, scale=scale, beyond=self.squares_beyond)
        return Approximation(total)

    def energy_between(self, context: int, horizon: int) -> Approximation:
        return Approximation(finite_sum(self._squares, context + 1.0, float(horizon)))

    def frequency_response(self, warped: Floats) -> Complexes:
        """Σ a_j·z^(j−1)/(1 + s) at s = i·warped."""
        return self.modes_down_to(float(warped.min())).frequency_response(warped)

    def outer(self, points: Floats) -> Floats:
        """The outer factor O of the input's spectrum |O|², at positive s."""
        if self.reads_innovations:
            return np.ones_like(points)
        return 1 / (1 - (1 - points) * self.modes_down_to(float(points.min())).response(points))

    def spectrum(self, warped: Floats) -> Floats:
        """The input's spectrum."""
        if self.reads_innovations:
            return np.ones_like(warped)
        return np.abs(1 - (1 - 1j * warped) * self.frequency_response(warped)) ** -2.0

    def change_below(self, edge: Frequencies, depths: Floats, damping: float = 0.0) -> Complexes:
        """Near frequency 0 each term of the density adds a constant minus K·π/sin(πβ)·(iω)^β."""
        change = super().change_below(edge, depths)
        for amplitude, beta in self.net_powers:
            if edge.anchor == 0 and beta < 0.95:
                change -= amplitude * (1j * edge.offsets) ** beta / np.sinc(beta) * power_change(beta, depths, damping)
        return change

    @cached_property
    def extremes(self) -> Extremes:
        if not self.is_one_signed:
            return super().extremes
        return Extremes.between(*(1 + self._side * end for end in self.ends))

    def whitened(self, longest: float) -> Expansion:
        if self.reads_innovations:
            return self.expansion(longest)
        if self.growth:
            # The true outer factor does not fit a measure that ends, and near α = ½ that shows at any depth.
            return super().whitened(longest)
        modes = self.modes(self._invisible_log_rate(longest))
        return Expansion.of_modes(modes.times(self.outer(modes.poles)))

    def _moving_average(self) -> Process:
        if not self.is_one_signed:
            return super()._moving_average()

        def operator(longest: float) -> Hankel:
            modes = self.modes(self._invisible_log_rate(longest))
            return moving_average_operator(self._with_all_energy(modes, longest))

        return ModalProcess(operator, self.tail_energy(0).value)

    def summable_expansion(self, decades: float) -> Expansion | None:
        if not math.isfinite(self.ends[0]):
            return None
        modes = self.modes(math.log(self.rate_scales[0]) - decades * math.log(10) / max(self.tail_exponent, 1))
        rest = self.ends[0] - math.fsum(modes.weights.real / -np.expm1(-modes.rates))
        rate = self._next_rate(modes)
        return Expansion.of_modes(Modes(-rest * np.expm1(-rate), rate) + modes)


def one_signed(law: Law) -> Laplace | None:
    """The law, if its kernel is a continuous mixture of one sign."""
    return law.mixture if law.mixture and law.mixture.is_one_signed else None
