"""Parameter counts and risk scales of the three model classes (F.3 to F.6)."""

import math
from dataclasses import dataclass
from typing import Literal

from memlaw.errors import InputError, require_between, require_whole
from memlaw.printing import printed

ClassName = Literal["unrestricted", "low_rank", "shared_subspace"]


@printed
@dataclass(frozen=True)
class ModelClass:
    """`risk` is p·σ²/T. The three scales hold up to constants that the paper does not give."""

    name: ClassName
    parameters: int
    risk: float
    lower_scale: float
    lower_threshold_scale: float
    upper_threshold_scale: float


def shared_parameters(dimension: int, heads: int, width: int, head_parameters: int) -> int:
    """(97). At full width it is the unrestricted count."""
    return 2 * width * (dimension - width) + heads * (width**2 + head_parameters)


def require_width(width: int, dimension: int) -> None:
    require_whole("width", width, 1, 10**6)
    if width > dimension:
        cause = f"A subspace of {dimension} series cannot be {width} wide."
        raise InputError("out_of_range", "width", cause, f"Give at most {dimension}.")


def model_classes(
    dimension: int,
    heads: int,
    width: int,
    length: int,
    *,
    head_parameters: int = 0,
    variance: float = 1.0,
    envelope: float = 1.0,
) -> list[ModelClass]:
    """`envelope` is Λ of (88). The low-rank class contains the shared one, and takes its lower scale from it."""
    require_width(width, dimension)
    require_between("variance", variance, 1e-100, 1e100)

    def row(name: ClassName, parameters: int, packed: int) -> ModelClass:
        lower = variance * shared_parameters(dimension, heads, packed, 0) / length
        threshold = heads * (packed + 1 + math.log(heads * packed)) + packed * (dimension - packed)
        return ModelClass(name, parameters, parameters * variance / length, lower, threshold, envelope**2 * parameters)

    return [
        row("unrestricted", shared_parameters(dimension, heads, dimension, head_parameters), dimension),
        row("low_rank", heads * (width * (2 * dimension - width) + head_parameters), width),
        row("shared_subspace", shared_parameters(dimension, heads, width, head_parameters), width),
    ]
