"""Wire models to the library's objects, and its results back."""

import math

import memlaw
from memlaw.outcomes import unless_underflowed
from memlaw.risk.error import Candidate
from memlaw_client.contract import laws
from memlaw_client.contract.base import Infinite, Quantity, Unresolved


def to_law(wire: laws.Law, field: str = "law") -> memlaw.Law:
    try:
        if wire.kind == "algebraic":
            return memlaw.Algebraic(wire.alpha, wire.c, wire.input, wire.variance)
        if any(wire.ar) or any(wire.ma) or wire.differences:
            name = "ar" if any(wire.ar) else "ma" if any(wire.ma) else "differences"
            raise memlaw.InputError("unsupported", name, "Only pure fractional noise is supported.", "Leave it out.")
        return memlaw.Fractional(wire.d, wire.variance)
    except memlaw.InputError as error:
        raise error.under(field) from None


def to_candidate(wire: laws.Candidate) -> Candidate | None:
    if wire.kind == "algebraic" or wire.kind == "fractional":
        return to_law(wire, "candidate")
    try:
        if wire.kind == "exponential":
            return memlaw.Modes.of(wire.weights, wire.rates)
        if wire.kind == "state_space":
            return memlaw.StateSpace(wire.A, wire.u, wire.v)
        return memlaw.Algebraic(1, wire.d) if wire.kind == "harmonic" else None
    except memlaw.InputError as error:
        raise error.under("candidate") from None


def kernel(modes: memlaw.Modes) -> laws.Kernel:
    return laws.Kernel(weights=modes.weights.tolist(), rates=modes.rates.tolist())


def quantity(value: float | memlaw.Unresolved) -> Quantity:
    if isinstance(value, memlaw.Unresolved):
        return Unresolved(at_most=value.at_most)
    return Infinite() if value == math.inf else value


def positive(value: float | memlaw.Unresolved, law: memlaw.Law) -> Quantity:
    """A value that is 0 for white noise alone. For any other law, 0 would be an underflow."""
    if not (law.is_zero or isinstance(value, memlaw.Unresolved)):
        value = unless_underflowed(value, law.variance)
    return quantity(value)
