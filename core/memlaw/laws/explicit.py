"""Laws whose kernel the user spells out: as modes, or lag by lag."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.kernels.energy import precise_energy
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import LARGEST_WEIGHT, Modes
from memlaw.laws.cyclic import HIGHEST_ORDER, Cyclic
from memlaw.laws.law import Input, Law, check_input, check_scales, kind_of_law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import Approximation
from memlaw.prediction.finite import Autoregression
from memlaw.prediction.innovations import InnovationWindow
from memlaw.prediction.process import Process, Window

MOST_COEFFICIENTS = 65_536
_MOST_AUTOREGRESSIVE = 16_384  # the stability of a longer autoregression takes too many points to settle

_GOOD_SHARE = 1e-10  # an energy with a larger relative error is summed again with more digits
_MOST_PRECISE_STATES = 128  # that sum is quadratic in the states, so larger kernels go without


@dataclass(frozen=True, eq=False)
class Exponential(Law):
    """Short memory as a finite sum of decaying exponentials, which may oscillate.

    a_j = Σ weight·exp(−rate·(j−1))·cos(frequency·(j−1) + phase). A finite recurrence generates it exactly.

    Parameters
    ----------
    weights : array_like or Modes
        The size of each mode at lag 1. Or a whole `Modes`, in place of this and the next three.
    rates : array_like
        How fast each one fades. They are positive, and a mode lasts about 1/rate steps.
    frequencies : array_like, optional
        In radians a step, from 0 to π. The default is no oscillation.
    phases : array_like, optional
        In radians. The default is 0.
    input : {'innovations', 'observations'}
        What the kernel reads: white noise, so that X_t = ε_t + Σ a_j·ε_(t−j), or the series itself, so that X_t =
        ε_t + Σ a_j·X_(t−j).
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Raises
    ------
    InputError
        If a parameter is out of range, or the kernel reads observations and is not a stable autoregression.

    Examples
    --------
    >>> import memlaw
    >>> law = memlaw.Exponential(weights=[0.5, 0.1], rates=[1.0, 0.01])
    >>> memlaw.plan(law, 1e-12).state.modes
    2
    """

    weights: ArrayLike | Modes
    rates: ArrayLike = ()
    frequencies: ArrayLike = ()
    phases: ArrayLike = ()
    input: Input = "innovations"
    variance: float = 1.0
    kind: str = kind_of_law("exponential")

    def __post_init__(self) -> None:
        given = self.weights
        if isinstance(given, Modes) and any(map(np.size, (self.rates, self.frequencies, self.phases))):
            raise InputError("conflicting_fields", "rates", "The modes have their own.", "Leave them out.")
        self.kernel: Modes
        kernel = given if isinstance(given, Modes) else Modes.of(given, self.rates, self.frequencies, self.phases)
        vars(self).update({name: tuple(each) for name, each in kernel.to_dict().items()}, kernel=kernel)
        check_scales(self.variance, "weights", float(np.abs(self.modes.weights).max(initial=0)))
        check_input(self, "weights")

    @cached_property
    def modes(self) -> Modes:
        """The kernel with equal modes merged and empty ones dropped, slowest first."""
        keys, places = np.unique(self.kernel.rates + 1j * self.kernel.frequencies, return_inverse=True)
        weights = np.zeros(len(keys), dtype=self.kernel.weights.dtype)
        np.add.at(weights, places, self.kernel.weights)
        return Modes.from_complex(weights, keys.real, keys.imag)[weights != 0]

    @property
    def is_zero(self) -> bool:
        return self.modes.is_zero

    @property
    def kernel_key(self) -> object:
        return self.modes.weights.tolist(), self.modes.peaks.tolist()

    @property
    def peaks(self) -> Complexes:
        return self.modes.peaks

    @property
    def rank(self) -> float:
        return self.modes.states

    def expansion(self, longest: float) -> Expansion:
        return Expansion.of_modes(self.modes)

    def tail_energy(self, context: int) -> Approximation:
        return self._refined(super().tail_energy(context), context, None)

    def energy_between(self, context: int, horizon: int) -> Approximation:
        return self._refined(super().energy_between(context, horizon), context, horizon)

    def _refined(self, energy: Approximation, context: int, horizon: int | None) -> Approximation:
        """Large weights of opposite signs cancel twice over in doubles, and so do the tails of very slow modes."""
        if energy.is_within(_GOOD_SHARE) or self.rank > _MOST_PRECISE_STATES:
            return energy
        return precise_energy(self.modes, context, horizon)

    def without_first_lag(self) -> "Exponential":
        return Exponential(self.modes.after(1), variance=self.variance)


@dataclass(frozen=True, eq=False)
class Coefficients(Law):
    """A finite kernel that is given lag by lag, such as a fitted filter.

    Parameters
    ----------
    values : array_like
        a_1, a_2, …, up to 65,536 of them, or 16,384 if the kernel reads observations. Later lags are 0.
    input : {'innovations', 'observations'}
        What the kernel reads: white noise, so that X_t = ε_t + Σ a_j·ε_(t−j), or the series itself, so that X_t =
        ε_t + Σ a_j·X_(t−j).
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Raises
    ------
    InputError
        If a parameter is out of range, or the kernel reads observations and is not a stable autoregression.

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.context_gap(memlaw.Coefficients([0.5, 0.4, 0.3]), 2), 6)
    0.09
    """

    values: Sequence[float] | Floats
    input: Input = "innovations"
    variance: float = 1.0
    kind: str = kind_of_law("coefficients")

    def __post_init__(self) -> None:
        values = np.array(self.values, dtype=float)
        most = MOST_COEFFICIENTS if self.reads_innovations else _MOST_AUTOREGRESSIVE
        if values.ndim != 1 or len(values) > most:
            cause = f"It has the shape {values.shape}."
            raise InputError("too_long", "values", cause, f"Give one list of at most {most:,} numbers.")
        self._kernel: Expansion
        used = np.flatnonzero(values)
        vars(self).update(values=tuple(values.tolist()), _kernel=Expansion(values[: used[-1] + 1 if len(used) else 0]))
        largest = float(np.abs(values).max(initial=0))
        require_between("values", largest, 0, LARGEST_WEIGHT)
        check_scales(self.variance, "values", largest)
        check_input(self, "values")

    @property
    def is_zero(self) -> bool:
        return not self.degree

    @property
    def kernel_key(self) -> object:
        return (), [1.0, *(-self._kernel.head).tolist()], [1.0]

    @property
    def degree(self) -> int:
        return self._kernel.degree

    @property
    def rank(self) -> float:
        return self.degree

    def expansion(self, longest: float) -> Expansion:
        return self._kernel

    def without_first_lag(self) -> "Coefficients":
        return Coefficients(self.values[1:], variance=self.variance)

    def whitened(self, longest: float) -> Expansion:
        """a′_j = a_j + Σ a_k·a′_(j+k), from the last lag back."""
        head = self._kernel.head
        return Expansion(head if self.reads_innovations else scipy.signal.lfilter([1], [1, *-head], head[::-1])[::-1])

    def _autoregression(self) -> Process:
        return Autoregression(self._kernel.head, self.extremes.condition)

    def _moving_average(self) -> Process:
        if self.degree > HIGHEST_ORDER:
            return super()._moving_average()
        return Cyclic(ma=self._kernel.head.tolist()).process

    def _innovation_window(self) -> Window:
        return InnovationWindow(self.tail_energy, self.first_coefficients, order=self.degree)
