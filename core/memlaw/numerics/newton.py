"""A damped Newton method for the logarithm of a squared error, in variables that are logarithms too.

SciPy's `trust-exact` does as well on a single power law. On mixtures of far-apart scales it takes twice as long, ends
in other local minima, and raises where a trial point that it would reject has no finite Hessian.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np
from scipy.linalg import lapack

from memlaw.numerics.arrays import Floats

_MOST_STEPS = 100  # about ten are usual
_LONGEST_STEP = 1.0  # no variable moves by more than a factor of e
_ROUNDING = 1e-10  # the share by which a step may raise the error
_LAST_STEP = 1e-6  # convergence is quadratic, so after a step this short the error is near rounding


class Point(Protocol):
    """An objective, evaluated at one position."""

    squared_error: float

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of its logarithm."""


P = TypeVar("P", bound=Point)


def minimise(evaluate: Callable[[Floats], P], position: Floats) -> tuple[P, bool]:
    """The best point found, and whether the iteration converged there."""
    point = evaluate(position)
    for _ in range(_MOST_STEPS):
        gradient, hessian = point.derivatives()
        _, step, indefinite = lapack.dposv(hessian, -gradient)
        if indefinite:
            curvatures, axes = np.linalg.eigh(hessian)
            step = -axes @ (axes.T @ gradient / np.maximum(np.abs(curvatures), 1e-6))
        length = float(np.abs(step).max())
        step *= _LONGEST_STEP / max(length, _LONGEST_STEP)
        while not (trial := evaluate(position + step)).squared_error <= point.squared_error * (1 + _ROUNDING):
            step /= 2
            if not np.abs(step).max() > _LAST_STEP**2:
                return point, length < _LAST_STEP
        position, point = position + step, trial
        if length < _LAST_STEP:
            return point, True
    return point, False
