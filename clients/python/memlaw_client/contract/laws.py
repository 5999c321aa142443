"""Memory laws, and the candidate kernels that are scored against them."""

import math
from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import ARRAY, WHOLE, Memory, Positive, Reply, Request, at_most

MOST_CANDIDATE_MODES = 1024
MOST_CANDIDATE_STATES = 128

Input = Literal["innovations", "observations"]


class _Law(Request):
    variance: Positive = 1.0
    """The variance σ² of the innovations. Risks are in its units."""


class _KernelLaw(_Law):
    input: Input = "innovations"
    """What the kernel reads: white noise, or the process itself, whose autoregression must then be stable."""


_Alpha = Annotated[float, Field(ge=1, le=10)]
_Terms = Annotated[list[float], at_most(64), ARRAY]
_PerMode = Annotated[list[float], at_most(MOST_CANDIDATE_MODES), ARRAY]


class _ArmaLaw(_Law):
    ar: _Terms = Field(default_factory=list)
    """The factor 1 − Σ ar_k·B^k on the series."""
    ma: _Terms = Field(default_factory=list)
    """The factor 1 + Σ ma_k·B^k on the innovations."""
    differences: Annotated[int, Field(ge=0, le=2), WHOLE] = 0
    """X is the series differenced this often. Kernels, contexts and lengths are all about X."""


class Algebraic(_KernelLaw):
    """The kernel a_j = c·j^−alpha."""

    kind: Literal["algebraic"] = "algebraic"
    alpha: _Alpha
    c: float = 1.0


class Fractional(_ArmaLaw):
    """ARFIMA: (1 − Σ ar_k·B^k)(1 − B)^d X = (1 + Σ ma_k·B^k) ε."""

    kind: Literal["fractional"] = "fractional"
    d: Memory


class Pole(Request):
    frequency: Annotated[float, Field(ge=0, le=math.pi)]
    """In radians. 0 and π mean (1 ∓ B)^d, and any other the pair (1 − 2·cos(frequency)·B + B²)^d."""
    d: Memory


class Poles(_ArmaLaw):
    """Cyclic long memory: a fractional factor at each pole, with ARMA terms."""

    kind: Literal["poles"] = "poles"
    poles: Annotated[list[Pole], at_most(12), ARRAY]


class Seasonal(_Law):
    """(1 − B^period)^d X = ε."""

    kind: Literal["seasonal"] = "seasonal"
    d: Memory
    period: Annotated[int, Field(ge=1, le=1_000_000), WHOLE]


class Term(Request):
    c: float = 1.0
    alpha: _Alpha
    shift: Annotated[float, Field(ge=-0.9, le=1e9)] = 0.0


class Mixture(_KernelLaw):
    """The kernel a_j = Σ c·(j + shift)^−alpha."""

    kind: Literal["mixture"] = "mixture"
    terms: Annotated[list[Term], at_most(16), ARRAY]


class Exponential(_KernelLaw):
    """The kernel Σ weight·exp(−rate·(j − 1))·cos(frequency·(j − 1) + phase)."""

    kind: Literal["exponential"] = "exponential"
    weights: _PerMode
    rates: _PerMode
    frequencies: _PerMode = Field(default_factory=list)
    """In radians, from 0 to π. All 0 if left out."""
    phases: _PerMode = Field(default_factory=list)
    """All 0 if left out."""


class Coefficients(_KernelLaw):
    """A finite kernel, from lag 1 on."""

    kind: Literal["coefficients"] = "coefficients"
    values: Annotated[list[float], at_most(16_384), ARRAY]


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


_AnyLaw = Algebraic | Fractional | Poles | Seasonal | Mixture | Exponential | Coefficients
Law = Annotated[_AnyLaw, Field(discriminator="kind")]
Candidate = Annotated[_AnyLaw | Zero | Harmonic | StateSpace, Field(discriminator="kind")]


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

    def as_candidate(self) -> Exponential:
        return Exponential(
            weights=self.weights, rates=self.rates, frequencies=self.frequencies or [], phases=self.phases or []
        )
