"""Memory laws, and the candidate kernels that are scored against them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from memlaw_client.contract.base import Reply, Request, at_most

MOST_CANDIDATE_MODES = 1024
MOST_CANDIDATE_STATES = 128


def _as_list(value: Any) -> Any:
    """Lets models be built from tuples and numpy arrays."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value


_ARRAY = BeforeValidator(_as_list)

Input = Literal["innovations", "observations"]


class _Law(Request):
    variance: Annotated[float, Field(gt=0)] = 1.0
    """The variance σ² of the innovations. Risks are in its units."""


class Algebraic(_Law):
    """The kernel a_j = c·j^−alpha."""

    kind: Literal["algebraic"] = "algebraic"
    alpha: Annotated[float, Field(ge=1, le=10)]
    c: float = 1.0
    input: Input = "innovations"
    """What the kernel reads: white noise, or the process itself, whose autoregression must then be stable."""


class Fractional(_Law):
    """Fractional noise, (1 − B)^d X = ε."""

    kind: Literal["fractional"] = "fractional"
    d: Annotated[float, Field(json_schema_extra={"exclusiveMinimum": -0.5, "exclusiveMaximum": 0.5})]
    ar: Annotated[list[float], at_most(64)] = Field(default_factory=list)
    """Autoregressive terms are not supported: this must be empty."""
    ma: Annotated[list[float], at_most(64)] = Field(default_factory=list)
    """Moving-average terms are not supported: this must be empty."""
    differences: Annotated[int, Field(ge=0)] = 0
    """Differenced series are not supported: this must be 0."""


class Exponential(_Law):
    """The kernel Σ weight·exp(−rate·(j − 1))."""

    kind: Literal["exponential"] = "exponential"
    weights: Annotated[list[float], at_most(MOST_CANDIDATE_MODES), _ARRAY]
    rates: Annotated[list[float], at_most(MOST_CANDIDATE_MODES), _ARRAY]
    input: Input = "innovations"


class Zero(Request):
    """Always predict zero."""

    kind: Literal["zero"] = "zero"


class Harmonic(Request):
    """The kernel d/j, the small-d limit of fractional noise."""

    kind: Literal["harmonic"] = "harmonic"
    d: Annotated[float, Field(gt=-0.5, lt=0.5)]


_Vector = Annotated[list[float], at_most(MOST_CANDIDATE_STATES, least=1), _ARRAY]


class StateSpace(Request):
    """The kernel uᵀA^(j−1)v of a stable matrix A, given by rows."""

    kind: Literal["state_space"] = "state_space"
    A: Annotated[list[_Vector], at_most(MOST_CANDIDATE_STATES, least=1), _ARRAY]
    u: _Vector
    v: _Vector


Law = Annotated[Algebraic | Fractional, Field(discriminator="kind")]
Candidate = Annotated[Algebraic | Fractional | Exponential | Zero | Harmonic | StateSpace, Field(discriminator="kind")]


class Kernel(Reply):
    """Σ weight·exp(−rate·(j − 1)), slowest mode first. Keep the rates: exp(−rate) rounds to 1 for slow modes."""

    weights: list[float]
    rates: list[float]

    def as_candidate(self) -> Exponential:
        return Exponential(weights=self.weights, rates=self.rates)
