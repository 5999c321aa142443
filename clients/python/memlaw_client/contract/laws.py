"""Memory laws, and the candidate kernels that are scored against them."""

import math
from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from memlaw_client.contract.base import ARRAY, WHOLE, Memory, Positive, Reply, Request, at_most

MOST_CANDIDATE_MODES = 1024
MOST_CANDIDATE_STATES = 128

_MOST_LISTED = 8

Input = Literal["innovations", "observations"]


class _Law(Request):
    variance: Positive = 1.0
    """The variance σ² of the innovations. Risks are in its units."""

    @property
    def has_closed_forms(self) -> bool:
        """Whether its gaps take microseconds. Only such a law is ever computed on the service's event loop."""
        return False

    @abstractmethod
    def _words(self) -> str: ...

    def describe(self) -> str:
        return f"{self._words()}, innovation variance {self.variance:.5g}"


class _KernelLaw(_Law):
    input: Input = "innovations"
    """What the kernel reads: white noise, or the process itself, whose autoregression must then be stable."""


_Alpha = Annotated[float, Field(ge=1e-6, le=10)]
_Terms = Annotated[list[float], at_most(64), ARRAY]
_PerMode = Annotated[list[float], at_most(MOST_CANDIDATE_MODES), ARRAY]


class _ArmaLaw(_Law):
    ar: _Terms = Field(default_factory=list)
    """The factor 1 − Σ ar_k·B^k on the series."""
    ma: _Terms = Field(default_factory=list)
    """The factor 1 + Σ ma_k·B^k on the innovations. R's arima has the same sign, and its package arfima the other."""
    differences: Annotated[int, Field(ge=0, le=2), WHOLE] = 0
    """X is the series differenced this often. Kernels, contexts and lengths are all about X."""

    def _with_terms(self, words: str) -> str:
        for name, terms in (("ar", self.ar), ("ma", self.ma)):
            rest = f" and {len(terms) - _MOST_LISTED} more" * (len(terms) > _MOST_LISTED)
            words += f", {name} {' '.join(f'{each:g}' for each in terms[:_MOST_LISTED])}{rest}" * bool(terms)
        return words + ("", ", on the series differenced once", ", on the series differenced twice")[self.differences]


class Algebraic(_KernelLaw):
    """The kernel a_j = c·j^−alpha. With alpha up to ½ it serves only with a horizon, or in state/compress."""

    kind: Literal["algebraic"] = "algebraic"
    alpha: _Alpha
    c: float = 1.0

    def _words(self) -> str:
        return f"algebraic, weight {self.c:g}·lag^-{self.alpha:g} on the {self.input}"

    @property
    def has_closed_forms(self) -> bool:
        return self.input == "innovations"


class Fractional(_ArmaLaw):
    """ARFIMA: (1 − Σ ar_k·B^k)(1 − B)^d X = (1 + Σ ma_k·B^k) ε."""

    kind: Literal["fractional"] = "fractional"
    d: Memory

    def _words(self) -> str:
        names = ("ARFIMA", "ARMA") if self.ar or self.ma else ("fractional noise", "white noise")
        return self._with_terms(f"{names[0]}, d = {self.d:g}" if self.d else names[1])

    @property
    def has_closed_forms(self) -> bool:
        return not (self.ar or self.ma)


class _Record(Request):
    """It may also be given as a list of its fields in order, which is how the library's are sent."""

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        is_list = isinstance(value, list | tuple) and len(value) == len(cls.model_fields)
        return dict(zip(cls.model_fields, value, strict=True)) if is_list else value


class Pole(_Record):
    frequency: Annotated[float, Field(ge=0, le=math.pi)]
    """In radians. 0 and π mean (1 ∓ B)^d, and any other the pair (1 − 2·cos(frequency)·B + B²)^d."""
    d: Memory


class Poles(_ArmaLaw):
    """Cyclic long memory: a fractional factor at each pole, with ARMA terms."""

    kind: Literal["poles"] = "poles"
    poles: Annotated[list[Pole], at_most(12), ARRAY]

    def _words(self) -> str:
        return self._with_terms(
            "poles: " + ", ".join(f"d = {each.d:g} at frequency {each.frequency:g}" for each in self.poles)
        )


class Seasonal(_Law):
    """(1 − B^period)^d X = ε."""

    kind: Literal["seasonal"] = "seasonal"
    d: Memory
    period: Annotated[int, Field(ge=1, le=1_000_000), WHOLE]

    def _words(self) -> str:
        return f"seasonal, d = {self.d:g} with period {self.period}"


_SeasonalOrder = Annotated[list[float], at_most(2), ARRAY]


class SeasonalTerms(_Record):
    period: Annotated[int, Field(ge=2, le=1024), WHOLE]
    """A multiple of the period before it."""
    d: Memory = 0.0
    """The memory at those of its harmonics that no shorter season has."""
    ar: _SeasonalOrder = Field(default_factory=list)
    """The factor 1 − Σ ar_k·B^(period·k) on the series."""
    ma: _SeasonalOrder = Field(default_factory=list)
    """The factor 1 + Σ ma_k·B^(period·k) on the innovations."""

    def describe(self) -> str:
        terms = {"d =": [self.d] * bool(self.d), "ar": self.ar, "ma": self.ma}
        words = (f"{name} {' '.join(f'{each:g}' for each in found)}" for name, found in terms.items() if found)
        return f"every {self.period} steps {', '.join(words) or 'nothing'}"


class SeasonalArfima(_ArmaLaw):
    """ARFIMA with seasons that wander, each with its own d, AR and MA terms."""

    kind: Literal["seasonal_arfima"] = "seasonal_arfima"
    d: Memory
    """The whole memory at frequency 0."""
    seasons: Annotated[list[SeasonalTerms], at_most(3, least=1), ARRAY]

    def _words(self) -> str:
        seasons = "; ".join(each.describe() for each in self.seasons)
        return self._with_terms(f"seasonal ARFIMA ({seasons}), d = {self.d:g}")


class Term(_Record):
    c: float = 1.0
    alpha: _Alpha
    shift: Annotated[float, Field(ge=-0.9, le=1e9)] = 0.0


class Mixture(_KernelLaw):
    """The kernel a_j = Σ c·(j + shift)^−alpha."""

    kind: Literal["mixture"] = "mixture"
    terms: Annotated[list[Term], at_most(16), ARRAY]

    def _words(self) -> str:
        return f"a mixture of {len(self.terms)} power laws on the {self.input}"


class Exponential(_KernelLaw):
    """The kernel Σ weight·exp(−rate·(j − 1))·cos(frequency·(j − 1) + phase)."""

    kind: Literal["exponential"] = "exponential"
    weights: _PerMode
    rates: _PerMode
    frequencies: _PerMode = Field(default_factory=list)
    """In radians, from 0 to π. All 0 if left out."""
    phases: _PerMode = Field(default_factory=list)
    """All 0 if left out."""

    def _words(self) -> str:
        return f"{len(self.rates)} exponential modes on the {self.input}"


class Coefficients(_KernelLaw):
    """A finite kernel, from lag 1 on."""

    kind: Literal["coefficients"] = "coefficients"
    values: Annotated[list[float], at_most(65_536), ARRAY]

    def _words(self) -> str:
        return f"weights to lag {len(self.values):,} on the {self.input}"


_PerLead = Annotated[list[_PerMode], at_most(10_000, least=1), ARRAY]


class Readouts(Exponential):
    """A kernel of modes. For a path it has weights for each lead."""

    path_weights: _PerLead | None = None
    """A row of weights for each lead, in place of `weights`."""
    path_phases: _PerLead | None = None
    """Their phases. All 0 if left out."""


class Zero(Request):
    """Always predict zero."""

    kind: Literal["zero"] = "zero"


class Harmonic(Request):
    """The kernel d/j, the small-d limit of fractional noise."""

    kind: Literal["harmonic"] = "harmonic"
    d: Annotated[float, Field(gt=-0.5, lt=0.5)]


_Vector = Annotated[list[float], at_most(MOST_CANDIDATE_STATES, least=1), ARRAY]


class StateSpace(Request):
    """The kernel uᵀA^(j−1)v of a stable matrix A, given by rows."""

    kind: Literal["state_space"] = "state_space"
    A: Annotated[list[_Vector], at_most(MOST_CANDIDATE_STATES, least=1), ARRAY]
    u: _Vector
    v: _Vector


_OtherLaw = Algebraic | Fractional | Poles | Seasonal | SeasonalArfima | Mixture | Coefficients
Law = Annotated[_OtherLaw | Exponential, Field(discriminator="kind")]
# For a model that users build around a law, which may be one of the library's.
FROM_LIBRARY = BeforeValidator(lambda law: law.to_dict() if hasattr(law, "to_dict") else law)
Candidate = Annotated[_OtherLaw | Readouts | Zero | Harmonic | StateSpace, Field(discriminator="kind")]


class Kernel(Reply):
    """Σ weight·exp(−rate·(j − 1))·cos(frequency·(j − 1) + phase), slowest mode first.

    Keep the rates: exp(−rate) rounds to 1 for slow modes.
    """

    weights: list[float]
    rates: list[float]
    frequencies: list[float] | None = None
    """Absent if all are 0. A mode at π has a negative decay. One inside (0, π) is a complex pair, and two states."""
    phases: list[float] | None = None
    """Present with `frequencies`."""
    path_weights: list[list[float]] | None = None
    """For a path, a row of weights for each lead, of which `weights` is the last. Absent if there are over 2²⁰."""
    path_phases: list[list[float]] | None = None
    """Present with `path_weights` and `frequencies`."""

    def as_candidate(self) -> Exponential:
        return (Readouts if self.path_weights else Exponential)(
            **self.model_dump(include=set(Kernel.model_fields), exclude_none=True)
        )
