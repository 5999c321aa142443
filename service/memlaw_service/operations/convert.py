"""The library's results as replies. They have the same names, so one function serves them all."""

import math
import secrets
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import BaseModel

import memlaw
from memlaw.errors import inside
from memlaw.laws.ahead import ahead
from memlaw.outcomes import unless_underflowed
from memlaw_client.contract.base import Infinite, Reply, Unresolved
from memlaw_client.contract.laws import Exponential, Kernel

M = TypeVar("M", bound=BaseModel)


def filled(model: type[M], result: object = None, /, **given: Any) -> M:
    """Each field is the one that is `given`, or else the result's attribute of that name. None leaves it out."""
    fields = {}
    for name, inner in _inner_models(model).items():
        if (value := given[name] if name in given else getattr(result, name, None)) is not None:
            fields[name] = on_the_wire(value, inner)
    return model(**fields)


def rows(model: type[M], name: str, values: Iterable[Any], results: Iterable[object]) -> list[M]:
    """One for each value of a request's field, which it repeats."""
    return [filled(model, result, **{name: value}) for value, result in zip(values, results, strict=True)]


def on_the_wire(value: Any, model: type[BaseModel] | None = None) -> Any:
    if isinstance(value, float):
        return Infinite() if value == math.inf else value
    if isinstance(value, int | str | BaseModel | dict):
        return value
    if isinstance(value, memlaw.Unresolved):
        if not math.isfinite(value.at_most):
            cause = "Rounding leaves nothing of the answer, not even a cap."
            raise memlaw.InputError("unresolved", "law", cause, "Move the law away from the edge of its range.")
        return Unresolved(at_most=value.at_most)
    if isinstance(value, memlaw.Modes):
        return Kernel(**value.to_dict())
    if isinstance(value, memlaw.Law):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if model and not isinstance(value, list | map) and type(value) is not tuple:
        return filled(model, value)
    return [on_the_wire(each, model) for each in value]


@cache
def _inner_models(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """For each field, the first model in its type."""

    def inner(annotation: Any) -> type[BaseModel] | None:
        is_model = isinstance(annotation, type) and issubclass(annotation, Reply)
        return annotation if is_model else next(filter(None, map(inner, get_args(annotation))), None)

    return {name: inner(field.annotation) for name, field in model.model_fields.items()}


def seed_or_fresh(seed: int | None) -> int:
    return secrets.randbits(48) if seed is None else seed


def positive(value: float | memlaw.Unresolved | None, law: memlaw.Law) -> float | memlaw.Unresolved | None:
    """A value that is 0 for white noise alone. For any other law, 0 would be an underflow."""
    return value if value is None or law.is_zero else unless_underflowed(value, law.variance)


def target_of(request: Any) -> memlaw.Law:
    """The request's law, with the kernel of the forecast that it asks about."""
    return ahead(request.law, request.lead, request.predict)


def to_modes(kernel: Exponential) -> memlaw.Modes:
    with inside("kernel"):
        return memlaw.Modes.of(kernel.weights, kernel.rates, kernel.frequencies, kernel.phases)
