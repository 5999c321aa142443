"""The scales on which a series can be modelled, and the way back from each."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats

Transform = Literal["log", "log1p", "sqrt"] | None


class Scale(NamedTuple):
    """`mean` takes the centre and the standard deviation of a Gaussian on this scale to its mean on the original one.

    Where a scale takes zeros, whatever falls below 0 on it stands for 0.
    """

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    mean: Callable[[Floats, Floats], Floats]


def _log1p_mean(centres: Floats, errors: Floats) -> Floats:
    ratios = centres / np.maximum(errors, 1e-100)
    return np.exp(centres + errors**2 / 2) * special.ndtr(ratios + errors) - special.ndtr(ratios)


def _sqrt_mean(centres: Floats, errors: Floats) -> Floats:
    ratios = centres / np.maximum(errors, 1e-100)
    density = np.exp(-(ratios**2) / 2) / math.sqrt(2 * math.pi)
    return (centres**2 + errors**2) * special.ndtr(ratios) + centres * errors * density


_SCALES: dict[Transform, Scale] = {
    None: Scale(np.asarray, np.asarray, lambda centres, _: centres),
    "log": Scale(np.log, np.exp, lambda centres, errors: np.exp(centres + errors**2 / 2)),
    "log1p": Scale(np.log1p, lambda values: np.expm1(np.maximum(values, 0)), _log1p_mean),
    "sqrt": Scale(np.sqrt, lambda values: np.maximum(values, 0) ** 2, _sqrt_mean),
}


def scale_of(transform: Transform) -> Scale:
    if transform not in _SCALES:
        remedy = "Give 'log', 'log1p', 'sqrt', or none."
        raise InputError("out_of_range", "transform", f"{transform!r} is unknown.", remedy)
    return _SCALES[transform]
