"""A damped Newton method for objectives whose variables and values are logarithms."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np
from scipy.linalg import lapack

from memlaw.numerics.arrays import Floats

_MAX_STEPS = 100
_LONGEST_STEP = 1.0
_VALUE_NOISE = 1e-10

# Convergence is quadratic, so after a step this short the error is near rounding.
_LAST_STEP = 1e-6


class Point(Protocol):
    """An objective, evaluated at one position."""

    value: float

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the Hessian."""


P = TypeVar("P", bound=Point)


def minimise(evaluate: Callable[[Floats], P], position: Floats) -> P:
    point = evaluate(position)
    for _ in range(_MAX_STEPS):
        step = _descent(*point.derivatives())
        length = float(np.abs(step).max())
        step *= _LONGEST_STEP / max(length, _LONGEST_STEP)
        while not (trial := evaluate(position + step)).value <= point.value + _VALUE_NOISE:
            step /= 2
            if not np.abs(step).max() > _LAST_STEP**2:
                return point
        position, point = position + step, trial
        if length < _LAST_STEP:
            break
    return point


def _descent(gradient: Floats, hessian: Floats) -> Floats:
    step: Floats
    _, step, indefinite = lapack.dposv(hessian, -gradient)
    if indefinite:
        curvatures, axes = np.linalg.eigh(hessian)
        step = -axes @ (axes.T @ gradient / np.maximum(np.abs(curvatures), 1e-6))
    return step
