"""Fractional poles at any frequencies, with ARMA terms: φ(B)·Π (1 − B/ζ)^d X = θ(B)·ε."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from memlaw.errors import InputError, inside, require_between, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import Transfer
from memlaw.laws.branch_cuts import BranchCutQuadrature, head_length
from memlaw.laws.factors import Factors, peaks_of
from memlaw.laws.fractional import Fractional, check_memory
from memlaw.laws.law import (
    MOST_DIFFERENCES,
    NEGLIGIBLE_LOG,
    SMALLEST_MARGIN,
    Law,
    check_scales,
    instability,
    kind_of_law,
    power_change,
    records,
)
from memlaw.laws.moments import autocovariances
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, angle_between
from memlaw.numerics.sides import sides
from memlaw.prediction.finite import Autoregression
from memlaw.prediction.hankel import Hankel, SlowTail
from memlaw.prediction.levinson import Levinson
from memlaw.prediction.modal import ModalProcess, SplicedProcess
from memlaw.prediction.process import Process

HIGHEST_ORDER = 64
MOST_POLES = 12

_CLOSEST_POLES = 1e-12  # in radians; closer ones are refused
_KERNEL_STEP = 0.2  # between the kernel's nodes, in log t
_OPERATOR_STEP = 0.3  # between the Hankel operator's nodes, in log t
_OPERATOR_DEPTH = 27.0  # how far they go below its slowest scale, in log t
_OPERATOR_NOISE = 2e-14  # the relative error that this quadrature is taken to add to each weight


class Pole(NamedTuple):
    """Long memory at one frequency: a term of a `Cyclic` law.

    Its factor in the filter is (1 ∓ B)^d at the frequencies 0 and π, and (1 − 2·cos(frequency)·B + B²)^d between
    them.

    Attributes
    ----------
    frequency : float
        In radians a step, from 0 to π. A cycle of p steps has 2π/p.
    d : float
        The strength of the memory, between −0.5 and 0.5. Above 0 it is long, and 0 is none.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Cyclic([memlaw.Pole(frequency=0.5, d=0.2)]).poles
    (Pole(frequency=0.5, d=0.2),)
    """

    frequency: float
    d: float


class Factored(Law):
    """A process whose whitening filter W is a product of fractional and ARMA factors."""

    is_process = True

    @abstractmethod
    def on_circle(self, frequencies: Frequencies) -> tuple[Complexes, Floats]:
        """log W, and a size of which its rounding error is about one ulp."""

    def log_whitening(self, frequencies: Frequencies) -> Complexes:
        return self.on_circle(frequencies)[0]

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        if context is not None:
            return super().transfer(frequencies, context)
        logarithm, size = self.on_circle(frequencies)
        whole = -np.expm1(logarithm) / frequencies.z
        return Transfer.exact(np.tile(whole, (3, 1)), np.tile(np.exp(logarithm.real) * size + np.abs(whole), (3, 1)))

    def change_below(self, edge: Frequencies, depths: Floats, damping: float = 0.0) -> Complexes:
        d = self.singularities.get(edge.anchor, 0.0)
        return -d * np.exp(self.log_whitening(edge)) / edge.z * power_change(d, depths, damping)

    def leading_gap(self, context: Any) -> Any:
        strength = sum(d * d * (1 + (0 < frequency < math.pi)) for frequency, d in self.singularities.items())
        return strength / context if strength else None


@dataclass(frozen=True)
class Cyclic(Factored):
    """Long memory in cycles of any frequencies, with ARMA terms. `Poles` is the same class.

    The process is φ(B)·Π (1 − B/ζ)^d X = θ(B)·ε, where ζ runs over exp(±i·frequency) for each pole. One pole
    between 0 and π gives a Gegenbauer process, one at 0 gives ARFIMA, and none gives ARMA. The kernel reads the
    series itself.

    Parameters
    ----------
    poles : sequence of Pole
        Up to 12, each a `Pole`, a pair or a dict. Those at one frequency are merged.
    ar : sequence of float
        The autoregressive terms, in φ(B) = 1 − Σ ar_k·B^k.
    ma : sequence of float
        The moving-average terms, in θ(B) = 1 + Σ ma_k·B^k. R's package arfima gives them the other sign.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.
    differences : int
        The law is about the series differenced this often: 0, 1 or 2.

    Raises
    ------
    InputError
        If a pole is out of range, or φ or θ has a root on or inside the unit circle.

    Examples
    --------
    >>> import memlaw
    >>> import math
    >>> yearly = memlaw.Cyclic([memlaw.Pole(2 * math.pi / 12, 0.2)])
    >>> round(memlaw.context_gap(yearly, 100), 6)
    0.000805
    """

    poles: Sequence[Pole] = ()
    ar: Sequence[float] = ()
    ma: Sequence[float] = ()
    variance: float = 1.0
    differences: int = 0
    kind: str = kind_of_law("poles")

    def __post_init__(self) -> None:
        require_whole("differences", self.differences, 0, MOST_DIFFERENCES)
        check_scales(self.variance, "poles", 0)
        object.__setattr__(self, "poles", _checked_poles(records(Pole, self.poles)))
        object.__setattr__(self, "ar", _checked_terms("ar", self.ar))
        object.__setattr__(self, "ma", _checked_terms("ma", self.ma))
        if (margin := 1 - np.abs(self.factors.ar_decays).max(initial=0)) < SMALLEST_MARGIN:
            remedy = "Keep the roots of 1 − Σ ar_k·z^k outside the unit circle. Use differences for a unit root."
            raise InputError("explosive_autoregression", "ar", f"The autoregression {instability(margin)}.", remedy)
        if np.abs(self.factors.ma_decays).max(initial=0) > 1 - SMALLEST_MARGIN:
            cause = f"1 + Σ ma_k·z^k has a root inside the unit circle, or within {SMALLEST_MARGIN:g} of it."
            raise InputError("not_invertible", "ma", cause, "Keep its roots outside the circle.")
        if (closest := self._finest_scale(self.factors.angles)) < _CLOSEST_POLES:
            cause = f"Two poles, or a pole and its mirror image, are only {closest:g} apart."
            raise InputError("out_of_range", "poles", cause, f"Merge them, or keep them {_CLOSEST_POLES:g} apart.")

    @property
    def d(self) -> float:
        """The memory at frequency 0."""
        return self.singularities.get(0.0, 0.0)

    def to_dict(self) -> dict[str, Any]:
        """With one pole at frequency 0, it goes by its usual name."""
        fields = super().to_dict()
        if [pole.frequency for pole in self.poles] != [0]:
            return fields
        return {name: fields[name] for name in fields if name != "poles"} | {"kind": "fractional", "d": self.d}

    @cached_property
    def factors(self) -> Factors:
        """Without the poles and trailing terms that are 0. They still count as parameters."""
        phi, theta = (np.trim_zeros(np.append(1.0, terms), "b") for terms in (np.negative(self.ar), self.ma))
        return Factors({frequency: d for frequency, d in self.poles if d}, phi, theta)

    @property
    def is_zero(self) -> bool:
        return not self.singularities and np.array_equal(self.factors.phi, self.factors.theta)

    @property
    def kernel_key(self) -> object:
        return tuple(self.singularities.items()), self.factors.phi.tolist(), self.factors.theta.tolist()

    @property
    def singularities(self) -> dict[float, float]:
        return self.factors.poles

    @property
    def peaks(self) -> Complexes:
        return peaks_of(self.factors.ma_decays)

    @property
    def process_peaks(self) -> Complexes:
        return np.append(self.peaks, peaks_of(self.factors.ar_decays))

    @property
    def degree(self) -> int:
        return head_length(self.factors)

    @property
    def rank(self) -> float:
        return math.inf if self.singularities else max(len(self.factors.phi), len(self.factors.theta)) - 1

    @property
    def spectrum_floor(self) -> float:
        return 0.0 if (self.factors.strengths < 0).any() else super().spectrum_floor

    def _finest_scale(self, points: Complexes) -> float:
        """The least distance from a pole to another of these complex frequencies."""
        distances = np.abs(angle_between(self.factors.angles[:, None], points.real) + 1j * points.imag)
        return float(distances[distances > 0].min(initial=1))

    def _quadrature(self, longest: float, depth: float, step: float) -> BranchCutQuadrature:
        """Its nodes go `depth` below the logarithm of the slowest rate that matters up to this lag."""
        finest = self._finest_scale(np.append(self.factors.angles, self.process_peaks))
        return BranchCutQuadrature(self.factors, math.log(min(1 / max(longest, self.degree), finest)) - depth, step)

    def expansion(self, longest: float) -> Expansion:
        depth = NEGLIGIBLE_LOG / (1 + self.factors.strengths.min(initial=0.5))
        modes, _ = self._quadrature(longest, depth, _KERNEL_STEP).modes()
        return Expansion(-self.factors.series(self.degree)[1:], modes)

    def on_circle(self, frequencies: Frequencies) -> tuple[Complexes, Floats]:
        return self.factors.on_circle(frequencies)

    def _reweighted(self, longest: float, depth: float) -> tuple[Modes, Floats, Floats]:
        """The modes of a′ beyond the head, the relative error of their weights, and the rates of each pole's run."""
        quadrature = self._quadrature(longest, depth, _OPERATOR_STEP)
        modes, noise = quadrature.modes()
        return modes.times(self.factors.outer(modes)), noise, quadrature.rates

    def whitened(self, longest: float) -> Expansion:
        """The head is the Fourier series of the phase function −W̄/W, which is analytic between the poles."""
        head = np.zeros(self.degree)
        for side in sides(self.singularities, self.process_peaks):
            panels = side.panels(1e-17 * side.finest_scale, self.degree)
            frequencies = side.at(panels.nodes)
            values = -np.expm1(-2j * self.log_whitening(frequencies).imag) * panels.weights.ravel() / math.pi
            head += (values * frequencies.z @ np.vander(frequencies.z, self.degree, increasing=True)).real
        return Expansion(head, self._reweighted(longest, NEGLIGIBLE_LOG)[0])

    def _operator(self, longest: float) -> Hankel:
        modes, noise, rates = self._reweighted(longest, _OPERATOR_DEPTH)
        tails = tuple(SlowTail(frequency, d, rates[0], _OPERATOR_STEP) for frequency, d in self.singularities.items())
        edges = len(rates) * np.arange(len(tails))
        ratios, tail_rates = np.array([[tail.weight_ratio, tail.rate] for tail in tails]).reshape(-1, 2).T
        modes += Modes.from_complex(modes.weights[edges] * ratios, tail_rates, modes.frequencies[edges])
        return Hankel(modes, np.append(noise, noise[edges]) + _OPERATOR_NOISE, self.degree, tails)

    def _autoregression(self) -> Process:
        if not self.singularities and len(self.factors.theta) == 1:
            return Autoregression(-self.factors.phi[1:], self.extremes.condition)
        early = Levinson(partial(autocovariances, self.factors))
        return SplicedProcess(early, self.degree, ModalProcess(self._operator))


def arfima(d: float, ar: Sequence[float] = (), ma: Sequence[float] = (), variance: float = 1.0) -> Fractional | Cyclic:
    """The ARFIMA(p, d, q) law: long memory with short-term dynamics on top.

    φ(B)·(1 − B)^d X = θ(B)·ε. It is `Fractional`, with the ARMA terms as positional arguments.

    Parameters
    ----------
    d : float
        The strength of the memory, between −0.5 and 0.5. Above 0 it is long, and 0 is none.
    ar : sequence of float
        The autoregressive terms, in φ(B) = 1 − Σ ar_k·B^k.
    ma : sequence of float
        The moving-average terms, in θ(B) = 1 + Σ ma_k·B^k. R's package arfima gives them the other sign.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Returns
    -------
    Fractional or Cyclic
        Without ARMA terms it is fractional noise, which has closed forms.

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.context_gap(memlaw.arfima(0.3, ar=[0.5]), 100), 6)
    0.000881
    """
    return Fractional(d, variance, ar=ar, ma=ma)


def simplest(law: Cyclic) -> Fractional | Cyclic:
    if law.ar or law.ma or [pole.frequency for pole in law.poles] != [0]:
        return law
    return Fractional(law.d, law.variance, differences=law.differences)


def _checked_poles(poles: Sequence[Pole]) -> tuple[Pole, ...]:
    """Poles at one frequency are one pole."""
    if len(poles) > MOST_POLES:
        raise InputError("too_long", "poles", f"There are {len(poles)} poles.", f"Give at most {MOST_POLES}.")
    strengths = defaultdict(list)
    for index, (frequency, d) in enumerate(poles):
        with inside(f"poles[{index}]"):
            require_between("frequency", frequency, 0, math.pi)
            check_memory(d, 1)
        strengths[abs(float(frequency))].append(d)
    merged = tuple(Pole(frequency, math.fsum(strengths[frequency])) for frequency in sorted(strengths))
    for frequency, d in merged:
        if not -0.5 < d < 0.5:
            cause = f"The poles at frequency {frequency:g} add up to d = {d:g}, outside (−0.5, 0.5)."
            raise InputError("out_of_range", "poles", cause, "Weaken them, or move them apart.")
    return merged


def _checked_terms(name: str, terms: Sequence[float]) -> tuple[float, ...]:
    if len(terms) > HIGHEST_ORDER:
        raise InputError("too_long", name, f"There are {len(terms)} terms.", f"Give at most {HIGHEST_ORDER}.")
    for index, term in enumerate(terms):
        require_between(f"{name}[{index}]", term, -1e20, 1e20)
        check_scales(1, f"{name}[{index}]", term)
    return tuple(map(float, terms))
