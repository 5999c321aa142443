"""Wire models to the library's objects, and its results back."""

import math
import secrets
from typing import Any

import memlaw
from memlaw.errors import inside as inside
from memlaw.outcomes import unless_underflowed
from memlaw.risk.error import Candidate
from memlaw_client.contract import laws
from memlaw_client.contract.base import Infinite, Quantity, Unresolved


def to_law(wire: laws.Law, field: str = "law") -> memlaw.Law:
    return memlaw.as_law(wire, field)


def from_model(model: memlaw.Model) -> laws.Law:
    """The law of an estimate."""
    law = model.law
    if isinstance(law, memlaw.Fractional):
        return laws.Fractional(d=law.d, differences=model.differences, variance=law.variance)
    assert isinstance(law, memlaw.Cyclic)
    shared: dict[str, Any] = {"ar": law.ar, "ma": law.ma, "differences": model.differences, "variance": law.variance}
    if [pole.frequency for pole in law.poles] == [0]:
        return laws.Fractional(d=law.poles[0].d, **shared)
    return laws.Poles(poles=[laws.Pole(**pole._asdict()) for pole in law.poles], **shared)


def to_other_law(wire: laws.Law, law: laws.Law, field: str) -> memlaw.Law:
    """A law that is compared with `law`, so both must be about the same series."""
    if wire.kind in ("fractional", "poles", "seasonal") and differences_of(wire) != differences_of(law):
        cause = (
            f"It is about the series differenced {differences_of(wire)} times, and the law {differences_of(law)} times."
        )
        raise memlaw.InputError("conflicting_fields", field, cause, "Give both the same differences.")
    return to_law(wire, field)


def differences_of(wire: laws.Law) -> int:
    return wire.differences if wire.kind == "fractional" or wire.kind == "poles" else 0


def to_modes(wire: laws.Exponential) -> memlaw.Modes:
    return memlaw.Modes.of(wire.weights, wire.rates, wire.frequencies, wire.phases)


def to_candidate(wire: laws.Candidate, law: laws.Law) -> Candidate | None:
    """Only a candidate's kernel is used, so one that spells its kernel out need not be a stable autoregression."""
    if wire.kind == "exponential" or wire.kind == "coefficients":
        return to_law(wire.model_copy(update={"input": "innovations"}), "candidate")
    if wire.kind == "zero":
        return None
    if wire.kind == "harmonic":
        with inside("candidate"):
            return memlaw.Algebraic(1, wire.d)
    if wire.kind == "state_space":
        with inside("candidate"):
            return memlaw.StateSpace(wire.A, wire.u, wire.v)
    return to_other_law(wire, law, "candidate")


def kernel(modes: memlaw.Modes) -> laws.Kernel:
    weights, phases = modes.polar
    waves = {"frequencies": modes.frequencies.tolist(), "phases": (phases + 0.0).tolist()}
    return laws.Kernel(
        weights=weights.tolist(), rates=modes.rates.tolist(), **(waves if modes.frequencies.any() else {})
    )


def seed_or_fresh(seed: int | None) -> int:
    return secrets.randbits(48) if seed is None else seed


def quantity(value: float | memlaw.Unresolved) -> Quantity:
    if isinstance(value, memlaw.Unresolved):
        if not math.isfinite(value.at_most):
            cause = "Rounding leaves nothing of the answer, not even a cap."
            raise memlaw.InputError("unresolved", "law", cause, "Move the law away from the edge of its range.")
        return Unresolved(at_most=value.at_most)
    return Infinite() if value == math.inf else value


def optional(value: float | memlaw.Unresolved | None) -> Quantity | None:
    return None if value is None else quantity(value)


def positive(value: float | memlaw.Unresolved, law: memlaw.Law) -> Quantity:
    """A value that is 0 for white noise alone. For any other law, 0 would be an underflow."""
    return quantity(value if law.is_zero else unless_underflowed(value, law.variance))
