"""Newton's method by finite differences, for a deviance of a few bounded parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from memlaw.numerics.arrays import Floats

# The function is evaluated this far beyond the bounds.
STEP = 1e-3

_LONGEST_MOVE = 0.3
_SHORT_MOVE = 0.02
_LEAST_GAIN = 1e-4
_LEAST_CURVATURE = 1e-2
# It starts near the minimum. Where it needs more steps, it is mostly creeping along a ridge on which nothing changes.
_USUAL_ITERATIONS = 8
_MOST_ITERATIONS = 32
# A deviance this far above its minimum lies a third of a standard error from it.
_SETTLED_GAIN = 0.1


@dataclass(frozen=True, eq=False)
class Minimum:
    """`errors` are the standard errors, if the function is −2·log-likelihood. They are 0 for fixed parameters."""

    point: Floats
    value: float
    errors: Floats
    converged: bool


def minimise(function: Callable[[Floats], float], start: Floats, low: Floats, high: Floats, hessian: Floats) -> Minimum:
    """A parameter whose bounds are equal stays fixed. `hessian` is a guess at the one at the start."""
    free = np.flatnonzero(low < high)
    point = np.clip(start, low, high)
    value = function(point)
    measured_at, hessian = point, hessian[np.ix_(free, free)]
    for iteration in range(_MOST_ITERATIONS):
        # The mixed derivatives cost the most, and change little over a short move.
        is_near = np.abs(point - measured_at).max() < _SHORT_MOVE
        gradient, hessian = _derivatives(function, point, value, np.eye(len(point))[free], hessian if is_near else None)
        measured_at = measured_at if is_near else point
        loose = np.where(gradient > 0, point[free] > low[free], point[free] < high[free])
        move = np.zeros(len(point))
        move[free[loose]] = -_inverse(hessian[np.ix_(loose, loose)]) @ gradient[loose]
        gain, size = -float(gradient @ move[free]) / 2, float(np.abs(move).max())
        if size < STEP:
            point, value = np.clip(point + move, low, high), value - gain
            break
        if gain < (_LEAST_GAIN if iteration < _USUAL_ITERATIONS else _SETTLED_GAIN):
            break
        for attempt in range(6):
            trial = np.clip(point + min(1, _LONGEST_MOVE / size) * 0.3**attempt * move, low, high)
            if (trial_value := function(trial)) < value:
                point, value = trial, trial_value
                break
        else:
            break
    errors = np.zeros(len(point))
    errors[free] = np.sqrt(2 * np.diag(_inverse(hessian)))
    return Minimum(point, float(value), errors, size < STEP or gain < _SETTLED_GAIN)


def _derivatives(
    function: Callable[[Floats], float], point: Floats, value: float, axes: Floats, nearby: Floats | None
) -> tuple[Floats, Floats]:
    above, below = (np.array([function(point + sign * STEP * axis) for axis in axes]) for sign in (1, -1))
    hessian = np.diag(above - 2 * value + below)
    if nearby is not None:
        scales = np.sqrt(np.abs(np.diag(hessian)) / np.maximum(np.abs(np.diag(nearby)), _LEAST_CURVATURE))
        return (above - below) / (2 * STEP), nearby * np.outer(scales, scales) / STEP**2
    for i, k in combinations(range(len(axes)), 2):
        hessian[i, k] = hessian[k, i] = function(point + STEP * (axes[i] + axes[k])) - above[i] - above[k] + value
    return (above - below) / (2 * STEP), hessian / STEP**2


def _inverse(hessian: Floats) -> Floats:
    """With every curvature made positive, so that a step goes downhill."""
    curvatures, axes = np.linalg.eigh(hessian)
    return axes / np.maximum(np.abs(curvatures), _LEAST_CURVATURE) @ axes.T
