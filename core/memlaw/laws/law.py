"""The interface that every algorithm is written against."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import numpy as np
from scipy import special

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import WHOLE, Transfer
from memlaw.laws.extremes import Extremes, extremes
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.sides import sides
from memlaw.outcomes import EPSILON, EXACT_SHARE, Approximation, Unresolved, unless_underflowed
from memlaw.prediction.finite import MovingAverage
from memlaw.prediction.hankel import Hankel
from memlaw.prediction.innovations import InnovationWindow
from memlaw.prediction.lead import ONE_STEP
from memlaw.prediction.modal import ModalProcess
from memlaw.prediction.process import Process, White, Window

if TYPE_CHECKING:
    from memlaw.laws.laplace import Laplace

T = TypeVar("T")

LONGEST = 10**15
MOST_DIFFERENCES = 2

# exp(−40) is below the rounding error of a double.
NEGLIGIBLE_LOG = 40.0

# Results lose about log₁₀(1/margin) digits as a filter nears a unit root.
SMALLEST_MARGIN = 1e-8

_WEAKEST = 1e-100  # risks go with its square, which must not underflow
_LONGEST_DIRECT_SUM = 2**20  # more lags are summed as a difference of two tails

Input = Literal["innovations", "observations"]


class Law(ABC):
    """How a series depends on its past: the base class of every memory law.

    A law has a kernel a_j, the weights that the best one-step forecast Σ a_j·input_(t−j) gives to the past. The
    input is either the series itself or its innovations. Build one with `Fractional`, `Cyclic`, `Seasonal`,
    `SeasonalArfima`, `Algebraic`, `Mixture`, `Exponential` or `Coefficients`, or from a dict with `as_law`.

    To subclass it: with A = Σ a_j·z^j, the law's process has the whitening filter W = 1 − A if the kernel reads its
    observations, and W = 1/(1 + A) if it reads its innovations. The defaults here derive everything from the
    kernel, and a law overrides them where it has a faster or more accurate answer. Methods answer for unit
    variance.

    Attributes
    ----------
    kind : str
        Its name in dicts and requests.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.
    input : {'innovations', 'observations'}
        What the kernel reads.
    differences : int
        The law is about the series differenced this often: 0, 1 or 2.

    Examples
    --------
    >>> import memlaw
    >>> law = memlaw.Fractional(0.3)
    >>> isinstance(law, memlaw.Law), law.kind, law.input
    (True, 'fractional', 'observations')
    >>> law.first_coefficients(3).round(4)
    array([0.3   , 0.105 , 0.0595])
    """

    # Each law is a dataclass whose fields are the keywords of its wire model, so that the SDK can send it as it is.
    kind: str
    variance: float
    input: Input = "observations"

    # The kernel is that of `season`, with its lags this far apart.
    period = 1

    # The law is about the series differenced this often.
    differences = 0

    # Whether it is given by the poles of its spectrum, and not by a kernel.
    is_process = False

    # With too many harmonics for a sum of modes, the kernel is known lag by lag, and only so far. 0 means no limit.
    known_lags: ClassVar[int] = 0

    # Further ahead: how the kernel combines the lags of `one_step`, and how its error combines the coming innovations.
    lead = shocks = ONE_STEP

    # A gap is reported while its estimated error is below this share of it.
    trusted_share: ClassVar[float] = EXACT_SHARE

    def __getstate__(self) -> dict[str, Any]:
        """What it has worked out is large, holds functions, and can be worked out again."""
        return {
            name: each
            for name, each in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def to_dict(self) -> dict[str, Any]:
        """Its `kind` and its keywords, as JSON has them."""
        return {each.name: _as_json(getattr(self, each.name)) for each in dataclasses.fields(self)}  # type: ignore[arg-type]

    @property
    def reads_innovations(self) -> bool:
        """Whether the kernel reads white noise, rather than the process that it predicts."""
        return self.input == "innovations"

    @property
    @abstractmethod
    def is_zero(self) -> bool:
        """Whether the kernel is zero, which makes the process white noise."""

    @property
    @abstractmethod
    def kernel_key(self) -> object:
        """Equal for two laws only if their kernels are."""

    def has_kernel_of(self, other: "Law") -> bool:
        return self.kernel_key == other.kernel_key

    # The kernel

    @property
    def one_step(self) -> "Law":
        """The law whose kernel forecasts the next value."""
        return self

    @property
    def best_error(self) -> float:
        """The mean squared error of the kernel's forecast."""
        return self.variance * self.shocks.counted(np.cumsum(self.shocks.responses**2))

    @property
    def season(self) -> "Law":
        """The law of every `period`-th value."""
        return self

    @property
    def cycle(self) -> int:
        """For a law with `known_lags`: the period at whose harmonics its spectrum is singular or sharply peaked."""
        return 1

    def by_season(self, context: int = 0) -> list[tuple[float, "Law", int]]:
        """Further ahead, the forecasts of independent seasons that make up this one, if there are any.

        Each comes with its share of the risk, and with the number of its own values in this context.
        """
        return []

    def spread(self, modes: Modes) -> Modes:
        """The kernel that gives lag period·k what one season's modes give lag k, with `period` states for each."""
        return modes

    @property
    def mixture(self) -> "Laplace | None":
        """The kernel as a continuous mixture of decays, if it is one."""
        return None

    @abstractmethod
    def expansion(self, longest: float) -> Expansion:
        """The kernel, exact to rounding up to this lag, and as far as 1/longest from its singular frequencies."""

    def first_coefficients(self, count: int) -> Floats:
        """a_1 to a_count."""
        return self.expansion(count).coefficients(count)

    def tail_energy(self, context: int) -> Approximation:
        """Σ a_j² over j > context."""
        return self.expansion(context + 1).tail_energy(context)

    def energy_between(self, context: int, horizon: int) -> Approximation:
        """Σ a_j² over context < j ≤ horizon."""
        if horizon - context <= _LONGEST_DIRECT_SUM:
            values = self.expansion(horizon).after(context).coefficients(max(horizon - context, 0))
            return Approximation(float(values @ values))
        first, last = self.tail_energy(context), self.tail_energy(horizon)
        return Approximation(first.value - last.value, first.error + last.error + 4 * EPSILON * first.value)

    def without_first_lag(self) -> "Law":
        """The law of a_2, a_3, …, for a kernel that reads innovations."""
        raise NotImplementedError

    @property
    def singularities(self) -> dict[float, float]:
        """The frequencies in [0, π] that give the kernel an algebraic tail, each with the d of the input.

        That is d in W ≈ (1 − z/ζ)^d for observations, and 0 for innovations.
        """
        return {}

    @property
    def kernel_singularities(self) -> dict[float, float]:
        """The same for 1 − A, whatever the kernel reads. A kernel with an infinite sum has d < 0 at frequency 0."""
        return self.singularities

    @property
    def process_singularities(self) -> dict[float, float]:
        """The same for the law's process, which can have a pole that its input lacks."""
        return self.singularities

    @property
    def has_finite_energy(self) -> bool:
        """Whether Σ a_j² is finite. If not, the law has risks only up to a horizon."""
        return True

    @property
    def peaks(self) -> Complexes:
        """The complex frequencies, off the circle, at which the kernel's transfer function is infinite."""
        return np.empty(0, dtype=complex)

    @property
    def degree(self) -> int:
        """The highest power of z in the kernel that no singularity or peak accounts for."""
        return 0

    @property
    def rank(self) -> float:
        """A number of states that generates the kernel exactly."""
        return math.inf

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        nearest = frequencies.nearest if self.singularities else 1.0
        return self.expansion(max(1 / nearest, context or 0)).transfer(frequencies, context)

    def change_below(self, edge: Frequencies, depths: Floats, damping: float = 0.0) -> Complexes:
        """How the transfer function changes from a tiny offset to offset·e^depth, times e^(damping·depth)."""
        return np.zeros_like(depths, dtype=complex)

    # The process

    @property
    def _side(self) -> int:
        """1 + side·A is W for observations, and 1/W for innovations."""
        return 1 if self.reads_innovations else -1

    def _filter(self, frequencies: Frequencies) -> Complexes:
        """side·A."""
        return self._side * frequencies.z * self.transfer(frequencies, None).parts[WHOLE]

    def log_whitening(self, frequencies: Frequencies) -> Complexes:
        """log W, up to whole turns."""
        return -self._side * special.log1p(self._filter(frequencies))

    def log_whitening_below(self, edge: Frequencies, depths: Floats) -> Complexes:
        """log W from a tiny offset down to offset·e^depth, without the pole's own d·depth."""
        if self.is_process:
            return self.log_whitening(edge) + 0 * depths
        # Where the filter grows without bound, its growth is divided out before it can overflow.
        growth = self._growth_at(edge)
        change = self._side * edge.z * self.change_below(edge, depths, growth)
        if growth:
            return -self._side * np.log((1 + self._filter(edge)) * np.exp(growth * depths) + change)
        return -self._side * special.log1p(self._filter(edge) + change)

    def _growth_at(self, edge: Frequencies) -> float:
        """1 + side·A grows like offset^−growth. A process reports its poles by other means."""
        return 0.0 if self.is_process else -self.kernel_singularities.get(edge.anchor, 0.0)

    def root_spectrum(self, frequencies: Frequencies) -> Floats:
        """The square root of the input's spectrum."""
        if self.reads_innovations:
            return np.ones(len(frequencies))
        return np.exp(-self.log_whitening(frequencies).real)

    @cached_property
    def extremes(self) -> Extremes:
        """1 + side·A around the circle."""
        return extremes(
            sides(self.singularities, self.peaks),
            self.degree,
            lambda frequencies: -self._side * self.log_whitening(frequencies),
            lambda edge, depths: -self._side * self.log_whitening_below(edge, depths) - self._growth_at(edge) * depths,
        )

    @property
    def spectrum_floor(self) -> float:
        """The least value of the input's spectrum."""
        return 1.0 if self.reads_innovations else self.extremes.greatest**-2

    @property
    def resonance(self) -> float:
        """The greatest value of the input's spectrum apart from its poles, and at least 1."""
        return 1.0 if self.reads_innovations or self.is_process else max(self.extremes.least**-2, 1.0)

    @property
    def process_peaks(self) -> Complexes:
        """The complex frequencies, off the circle, at which W is infinite or zero."""
        return self.peaks if self.is_process else np.append(self.peaks, self.extremes.zeros)

    @property
    def input_peaks(self) -> Complexes:
        """Those of the kernel and of the input's spectrum."""
        return self.peaks if self.reads_innovations else self.process_peaks

    def whitened(self, longest: float) -> Expansion:
        """a′ = P₊(Ō·a), where O is the outer factor of the input's spectrum. It multiplies the mode x by O(x)."""
        kernel = self.expansion(longest * self.resonance)
        if self.reads_innovations:
            return kernel
        modes = kernel.modes
        return Expansion.of_modes(modes.times(1 / (1 - modes.decays * modes.transfer_at(modes))))

    def leading_gap(self, context: Any) -> Any:
        """The leading order of the gap at one or many contexts ≥ 1, or None if it falls faster than any power."""
        return None

    @cached_property
    def process(self) -> Process:
        if self.is_zero:
            return White()
        if not self.reads_innovations:
            return self._autoregression()
        require_finite_energy(self)
        if self.extremes.margin < SMALLEST_MARGIN:
            raise InputError(
                "not_invertible",
                "law",
                "1 + Σ a_j·z^j has a zero on or inside the unit circle, so the noise that this kernel reads "
                "is not the innovations of any process.",
                "Make the kernel smaller, or use input 'observations'.",
            )
        return self._moving_average()

    def _autoregression(self) -> Process:
        return ModalProcess(lambda longest: Hankel(self.whitened(longest).modes), self.resonance)

    def _moving_average(self) -> Process:
        excess = self.tail_energy(0).value
        condition = (1 + excess) / self.extremes.least**2
        return MovingAverage(lambda longest: self.expansion(longest * condition), excess, condition)

    @cached_property
    def window(self) -> Window:
        """Prediction from the last values of the input."""
        return self._innovation_window() if self.reads_innovations and not self.is_zero else self.process

    def _innovation_window(self) -> Window:
        return InnovationWindow(self.tail_energy, self.first_coefficients)

    def flagged_gap(self, context: int, gap: Approximation) -> float | Unresolved:
        """A gap of `window` at the law's variance. Only a finite kernel has gaps of 0; any other 0 is an underflow."""
        if context >= self.window.order:
            return 0.0
        return unless_underflowed(gap.resolved(self.variance, self.trusted_share), self.variance)

    def closed_cut_risk(self, context: int) -> Approximation | None:
        """The risk of the law's own kernel, cut at a context, if a formula gives it."""
        return self.window.gap(context) if self.reads_innovations or context >= self.window.order else None

    def closed_risk_of(self, candidate: "Law") -> float | None:
        return None

    def summable_expansion(self, decades: float) -> Expansion | None:
        """Finitely many lags or modes with the kernel's own finite sum, which follow a power law so many decades."""
        return None if self.is_process or self.rank == math.inf else self.expansion(1)


def kind_of_law(name: str) -> Any:
    return dataclasses.field(default=name, init=False, repr=False)


def _as_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _as_json(each) for name, each in value._asdict().items()}
    return list(map(_as_json, value)) if isinstance(value, tuple) else value


def records(kind: Callable[..., T], items: Iterable[Any]) -> tuple[T, ...]:
    """Poles or terms, from tuples, dicts or the SDK's models."""
    return tuple(
        kind(**dict(each)) if isinstance(each, Mapping) or hasattr(each, "model_dump") else kind(*each)
        for each in items
    )


def check_scales(variance: float, name: str, strength: float) -> None:
    """Keep a law's risks inside the range of doubles."""
    require_between("variance", variance, 1e-100, 1e100)
    if 0 < abs(strength) < _WEAKEST:
        cause = f"{strength:g} is so close to 0 that risks would underflow."
        raise InputError("out_of_range", name, cause, f"Give 0, or a size of at least {_WEAKEST:g}.")


def check_input(law: Law, field: str) -> None:
    """A kernel that reads its own process must be a stable autoregression."""
    if law.input not in ("innovations", "observations"):
        raise InputError("out_of_range", "input", f"{law.input!r} is unknown.", "Give 'innovations' or 'observations'.")
    if not law.reads_innovations and not law.is_zero and (margin := law.extremes.margin) < SMALLEST_MARGIN:
        cause = f"The autoregression {instability(margin)}."
        raise InputError("explosive_autoregression", field, cause, "Make it smaller, or use input 'innovations'.")


def checked_horizon(law: Law, horizon: int | None) -> int | None:
    """As an int, since a user may write 1e3."""
    if horizon is None:
        require_finite_energy(law)
        return None
    require_whole("horizon", horizon, 1, LONGEST)
    require_innovations(law, "horizon", "The lags of a kernel that reads the process itself cannot be counted apart.")
    return int(horizon)


def require_finite_energy(law: Law) -> None:
    """Everything that counts all of a law's lags passes through this."""
    if not law.has_finite_energy:
        cause = (
            "With an exponent of ½ or less, the squares of the weights have no finite sum, so the variance is infinite."
        )
        remedy = "Give an alpha above 0.5, or count only the lags up to a horizon, in an operation that takes one."
        raise InputError("not_applicable", "law", cause, remedy)


def require_innovations(law: Law, field: str, cause: str) -> None:
    if not law.reads_innovations:
        raise InputError("not_applicable", field, cause, "This needs a law with input 'innovations'.")


def instability(margin: float) -> str:
    return "is explosive" if margin <= 0 else f"is within {SMALLEST_MARGIN:g} of a unit root"


def power_change(d: float, depths: Floats, damping: float) -> Floats:
    """(e^(d·depth) − 1)·e^(damping·depth)/d, which stays finite for d < 0 and for d = 0."""
    growth = np.expm1(abs(d) * depths) / abs(d) if d else depths
    return growth * np.exp(math.fsum([damping, min(d, 0)]) * depths)
