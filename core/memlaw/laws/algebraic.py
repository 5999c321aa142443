"""The algebraic law a_j = c·j^−α, and sums of shifted ones (B.9)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from memlaw.errors import InputError, inside, require_between
from memlaw.kernels.modes import LARGEST_WEIGHT
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import (
    SMALLEST_MARGIN,
    Input,
    check_input,
    check_scales,
    instability,
    kind_of_law,
    records,
    require_finite_energy,
)
from memlaw.numerics.arithmetic import DOUBLES, Arithmetic, with_digits
from memlaw.numerics.arrays import Floats
from memlaw.numerics.sums import POWER_LAW_FROM, finite_sum, hurwitz_zeta
from memlaw.outcomes import Approximation
from memlaw.prediction.innovations import InnovationWindow
from memlaw.prediction.process import Window

LARGEST_SHIFT = 1e9
SMALLEST_ALPHA = 1e-6

_WORST_CANCELLATION = 1e3  # terms that cancel by more than this factor are added with more digits


class Term(NamedTuple):
    """One power law c·(j + shift)^−alpha of a `Mixture`.

    Attributes
    ----------
    c : float
        Its size, of either sign.
    alpha : float
        How fast it falls, from 1e-6 to 10, as for `Algebraic`. It must be given.
    shift : float
        Roughly the lag up to which it is flat, from −0.9 to 1e9.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Mixture([memlaw.Term(c=1, alpha=2, shift=1)]).first_coefficients(3).round(4)
    array([0.25  , 0.1111, 0.0625])
    """

    c: float = 1.0
    alpha: float = math.nan
    shift: float = 0.0


class _PowerSum(Laplace):
    terms: Sequence[Term]

    @cached_property
    def _terms(self) -> list[Term]:
        """Like terms merged, zeros dropped, slowest first."""
        groups = defaultdict(list)
        for c, alpha, shift in self.terms:
            groups[alpha, shift].append(c)
        return [Term(c, *key) for key in sorted(groups) if (c := math.fsum(groups[key]))]

    @property
    def kernel_key(self) -> object:
        return self._terms

    @cached_property
    def powers(self) -> list[tuple[float, float]]:
        return [(c / math.gamma(alpha), alpha - 1) for c, alpha, _ in self._terms]

    @cached_property
    def net_powers(self) -> list[tuple[float, float]]:
        groups = groupby(self._terms, key=lambda term: term.alpha)
        totals = ((math.fsum(term.c for term in terms), alpha) for alpha, terms in groups)
        return [(c / math.gamma(alpha), alpha - 1) for c, alpha in totals if c]

    @property
    def pole(self) -> float:
        return 0.0 if self.reads_innovations else -self.growth

    @property
    def kernel_singularities(self) -> dict[float, float]:
        return {0.0: -self.growth}

    @property
    def process_singularities(self) -> dict[float, float]:
        return {0.0: self._side * self.growth}

    @property
    def rate_scales(self) -> tuple[float, float]:
        rates = [1 / (1 + term.shift) for term in self._terms]
        return min([1.0, *rates]), max(rates, default=1.0)

    @cached_property
    def ends(self) -> tuple[float, float]:
        at_one = sum(c * hurwitz_zeta(alpha, 1 + shift) for c, alpha, shift in self._terms)
        at_one = next((size * math.inf for size, beta in self.net_powers if beta <= 0), at_one)
        return float(at_one), -float(self.modes_down_to(1).residues.sum())

    def without_first_lag(self) -> "Mixture":
        return Mixture([Term(c, alpha, shift + 1) for c, alpha, shift in self._terms], variance=self.variance)

    def coefficients(self, lags: Floats) -> Floats:
        return sum((c * (lags + shift) ** -alpha for c, alpha, shift in self._terms), 0 * lags)

    def density(self, rates: Any, arithmetic: Arithmetic = DOUBLES) -> Any:
        total = sizes = 0 * rates
        for c, alpha, shift in self._terms:
            decay = arithmetic.exp(-rates * (1 + arithmetic.number(shift)))
            term = c / arithmetic.gamma(alpha) * (rates ** (alpha - 1) * decay)
            total, sizes = total + term, sizes + abs(term)
        if arithmetic is DOUBLES and (cancelled := _WORST_CANCELLATION * abs(total) < sizes).any():
            with with_digits(120) as precise:
                total[cancelled] = self.density(precise.number(rates[cancelled]), precise)
        return total

    @cached_property
    def _leading_term(self) -> Term:
        """What a_j tends to. Terms that cancel at first leave a higher power of their binomial series."""
        totals: defaultdict[float, Fraction] = defaultdict(Fraction)
        for c, alpha, shift in self._terms:
            size = Fraction(c)
            for order in range(len(self._terms)):
                totals[alpha + order] += size
                size *= -Fraction(shift) * (Fraction(alpha) + order) / (order + 1)
        return next((Term(float(totals[alpha]), alpha) for alpha in sorted(totals) if totals[alpha]), Term(0, 1))

    def leading_gap(self, context: Any) -> Any:
        require_finite_energy(self)
        if self.pole:
            return self.pole**2 / context
        c, alpha, _ = self._leading_term
        tail = c**2 * context ** (1.0 - 2 * alpha) / (2 * alpha - 1)
        if self.reads_innovations:
            return tail
        # The spectrum at 0 scales the tail. At α = 1 it vanishes there, like a squared logarithm.
        return tail / (1 - (self.ends[0] if alpha > 1 else c * np.log(1.0 * context))) ** 2

    def _check_exponents(self, field: str) -> None:
        if self.input == "observations" and not self.has_finite_energy:
            cause = "A kernel that reads the process itself needs an exponent above ½."
            remedy = "Give an alpha above 0.5, or use input 'innovations' with a horizon."
            raise InputError("out_of_range", field, cause, remedy)


@dataclass(frozen=True)
class Algebraic(_PowerSum):
    """The power-law kernel a_j = c·j^−alpha, which the paper's Thm. 1 is about.

    Parameters
    ----------
    alpha : float
        How fast the weights fall, from 1e-6 to 10. The smaller it is, the longer the memory. Up to 1 the weights have
        no finite sum. Up to ½ neither have their squares, so the law serves only with a `horizon`, or in `compress`.
    c : float
        The weight of lag 1.
    input : {'innovations', 'observations'}
        What the kernel reads: white noise, so that X_t = ε_t + Σ a_j·ε_(t−j), or the series itself, so that X_t =
        ε_t + Σ a_j·X_(t−j).
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Raises
    ------
    InputError
        If a parameter is out of range, or the kernel reads observations and is not a stable autoregression. With c
        = 1 it never is, and for alpha up to 1 it needs a negative c.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Algebraic(2).first_coefficients(4).round(4)
    array([1.    , 0.25  , 0.1111, 0.0625])
    """

    alpha: float
    c: float = 1.0
    input: Input = "innovations"
    variance: float = 1.0
    kind: str = kind_of_law("algebraic")

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", (Term(self.c, self.alpha),))
        _check_term(self.terms[0], self.variance)
        self._check_exponents("alpha")
        if self.input == "observations" and self.extremes.margin < SMALLEST_MARGIN:
            zeta, eta = self._unit_sums
            raise InputError(
                "explosive_autoregression",
                "c",
                f"With alpha = {self.alpha:g} and c = {self.c:.12g} the autoregression "
                f"{instability(self.extremes.margin)}.",
                f"Keep c strictly between {-1 / eta:.6g} and {1 / zeta:.6g}, or use input 'innovations'.",
            )
        check_input(self, "c")

    @cached_property
    def _unit_sums(self) -> tuple[float, float]:
        """ζ(α) = Σ j^−α and η(α) = Σ (−1)^(j−1)·j^−α."""
        if self.alpha == 1:
            return math.inf, math.log(2)
        zeta = float(special.zeta(self.alpha))
        return zeta if self.alpha > 1 else math.inf, -math.expm1((1 - self.alpha) * math.log(2)) * zeta

    @cached_property
    def ends(self) -> tuple[float, float]:
        zeta, eta = self._unit_sums
        return (self.c * zeta, -self.c * eta) if self.c else (0.0, 0.0)

    def _tail_energies(self, contexts: Any) -> Any:
        require_finite_energy(self)
        return self.c**2 * special.zeta(2 * self.alpha, contexts + 1.0) if self.c else 0.0 * contexts

    def tail_energy(self, context: int) -> Approximation:
        return Approximation(float(self._tail_energies(context)))

    def _innovation_window(self) -> Window:
        tails = self._tail_energies if self.has_finite_energy else None
        return InnovationWindow(self.tail_energy, self.first_coefficients, tails=tails)


@dataclass(frozen=True)
class Mixture(_PowerSum):
    """A sum of shifted power laws, a_j = Σ c·(j + shift)^−alpha, for memory on several timescales.

    It is in the paper's class (B.9) when every c is positive. Terms of both signs are allowed, and get a weaker
    lower bound on the states.

    Parameters
    ----------
    terms : sequence of Term
        Each is a `Term`, a tuple or a dict.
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
    >>> law = memlaw.Mixture([memlaw.Term(1, 2), memlaw.Term(0.5, 1.1, shift=100)])
    >>> law.first_coefficients(3).round(4)
    array([1.0031, 0.2531, 0.1142])
    """

    terms: Sequence[Term]
    input: Input = "innovations"
    variance: float = 1.0
    kind: str = kind_of_law("mixture")

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", records(Term, self.terms))
        check_scales(self.variance, "terms", 0)
        for index, term in enumerate(self.terms):
            with inside(f"terms[{index}]"):
                _check_term(term, self.variance)
        self._check_exponents("terms")
        check_input(self, "terms")

    def tail_energy(self, context: int) -> Approximation:
        """Terms of opposite signs can cancel."""
        value = super().tail_energy(context).value
        size = sum(abs(term.c) * math.sqrt(self._unit_energy(term, context)) for term in self._terms)
        noise = 4 * float(np.finfo(float).eps) * size
        return Approximation(value, noise * (2 * math.sqrt(abs(value)) + noise))

    def _unit_energy(self, term: Term, context: int) -> float:
        """A term that has none of its own is cancelled by others, and is only summed until that is exact."""
        first = context + 1 + term.shift
        if term.alpha > 0.5:
            return float(special.zeta(2 * term.alpha, first))
        last = POWER_LAW_FROM * max(first, 1 / self.rate_scales[0])
        return finite_sum(lambda lags: lags ** (-2 * term.alpha), first, last)


def _check_term(term: Term, variance: float) -> None:
    require_between("alpha", term.alpha, SMALLEST_ALPHA, 10)
    require_between("c", term.c, -LARGEST_WEIGHT, LARGEST_WEIGHT)
    require_between("shift", term.shift, -0.9, LARGEST_SHIFT)
    check_scales(variance, "c", term.c)
