"""Seasonal fractional noise, (1 − B^period)^d X = ε."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import Transfer
from memlaw.laws.fractional import Fractional, check_memory
from memlaw.laws.law import Law, kind_of_law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, angle_between, unit
from memlaw.outcomes import Approximation
from memlaw.prediction.fractional import FractionalProcess
from memlaw.prediction.process import Process

LONGEST_PERIOD = 1_000_000

# Beyond this period, only what has a closed form is answered.
LONGEST_LISTED_PERIOD = 1024


@dataclass(frozen=True)
class Seasonal(Law):
    """Long memory from one season to the same season of later cycles: (1 − B^period)^d X = ε.

    Each season is fractional noise, independent of the other seasons.

    Parameters
    ----------
    d : float
        The strength of the memory, between −0.5 and 0.5. Above 0 it is long, and 0 is none.
    period : int
        The steps in a cycle, such as 12 for monthly values.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Seasonal(0.3, period=2).first_coefficients(4).round(4)
    array([0.   , 0.3  , 0.   , 0.105])
    """

    d: float
    period: int = field()  # required here, though `Law` has a default
    variance: float = 1.0
    kind: str = kind_of_law("seasonal")

    is_process = True

    def __post_init__(self) -> None:
        check_memory(self.d, self.variance)
        require_whole("period", self.period, 1, LONGEST_PERIOD)
        object.__setattr__(self, "period", int(self.period))

    @cached_property
    def season(self) -> Fractional:
        return Fractional(self.d, self.variance)

    @property
    def is_zero(self) -> bool:
        return self.d == 0

    @property
    def kernel_key(self) -> object:
        return (self.d, self.period) if self.period > 1 else self.season.kernel_key

    @cached_property
    def singularities(self) -> dict[float, float]:
        require_listed(self.period)
        return {math.pi * (2 * k / self.period): self.d for k in range(self.period // 2 + 1)}

    @property
    def degree(self) -> int:
        return self.period

    @property
    def spectrum_floor(self) -> float:
        return self.season.spectrum_floor

    def spread(self, modes: Modes) -> Modes:
        """Each decay x becomes its roots y, with the weights w·y/(x·period). Conjugate roots are merged."""
        require_listed(period := self.period)
        half_turns = (2 * np.arange(period)[:, None] + modes.frequencies / np.pi) / period
        rates, is_mirrored = modes.rates / period, half_turns > 1
        weights = (
            modes.weights * np.exp(modes.rates - rates) * unit(np.pi * half_turns) * unit(-modes.frequencies) / period
        )
        weights = np.where(is_mirrored, weights.conj(), weights * (1 + (~modes.paired & (half_turns % 1 != 0))))
        angles, kept = np.pi * np.minimum(half_turns, 2 - half_turns), modes.paired | ~is_mirrored
        return Modes.from_complex(*(each[kept] for each in np.broadcast_arrays(weights, rates, angles)))

    def _expanded(self, season: Expansion) -> Expansion:
        """Before the first cycle ends, fast modes would have huge weights that cancel."""
        return Expansion(np.zeros(self.period - 1), self.spread(season.modes).after(self.period - 1))

    def expansion(self, longest: float) -> Expansion:
        return self._expanded(self.season.expansion(longest / self.period))

    def whitened(self, longest: float) -> Expansion:
        return self._expanded(self.season.whitened(max(longest / self.period, 1)))

    def first_coefficients(self, count: int) -> Floats:
        values = np.zeros(count)
        values[self.period - 1 :: self.period] = self.season.first_coefficients(count // self.period)
        return values

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        cycles, rest = divmod(context or 0, self.period)
        inner = in_season(frequencies, self.period)
        delay = inner.z / frequencies.z
        turn = 1 if frequencies.anchor in self.singularities else frequencies.anchor_to(cycles * self.period)
        tail_delay = delay * turn * np.exp(1j * rest * frequencies.offsets)
        return self.season.transfer(inner, cycles).times(np.array([delay, delay, tail_delay]))

    def change_below(self, edge: Frequencies, depths: Floats, damping: float = 0.0) -> Complexes:
        if edge.anchor not in self.singularities:
            return super().change_below(edge, depths)
        return self.season.change_below(in_season(edge, self.period), depths, damping) / edge.z

    def log_whitening(self, frequencies: Frequencies) -> Complexes:
        return self.season.log_whitening(in_season(frequencies, self.period))

    def leading_gap(self, context: Any) -> Any:
        return self.period * self.d**2 / context

    def _autoregression(self) -> Process:
        return FractionalProcess(self.d, self.period)

    def closed_cut_risk(self, context: int) -> Approximation:
        return self.season.closed_cut_risk(context // self.period)

    def closed_risk_of(self, candidate: Law) -> float | None:
        if isinstance(candidate, Seasonal) and candidate.period == self.period:
            return self.season.closed_risk_of(candidate.season)
        return None


def require_listed(period: int) -> None:
    if period > LONGEST_LISTED_PERIOD:
        cause = "This question needs each harmonic of the period on its own, and there are too many."
        raise InputError("out_of_range", "law.period", cause, f"Give at most {LONGEST_LISTED_PERIOD:,}.")


def in_season(frequencies: Frequencies, period: int) -> Frequencies:
    """The frequencies of z^period. An anchor at a harmonic stands for that harmonic exactly."""
    harmonic = math.pi * (2 * round(frequencies.anchor * period / (2 * math.pi)) / period)
    return Frequencies(0.0, period * (angle_between(frequencies.anchor, harmonic) + frequencies.offsets))
