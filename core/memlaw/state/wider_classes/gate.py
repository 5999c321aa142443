"""Recurrences whose affine maps depend on the current input (B.10).

S_t = A(Z_t)·S_(t−1) + b(Z_t) and m_t = c(Z_t)ᵀ·S_(t−1) + d(Z_t), for standard Gaussian Z.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import LARGEST_WEIGHT
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, require_innovations
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation, Unresolved, ceiling
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk
from memlaw.state.optimal.bounds import StateBounds, bounds_curve

MOST_GATE_STATES = 32
MOST_GATE_LAGS = 65_536
STEEPEST_SLOPE = 50.0

_WHY_INNOVATIONS = "The first-chaos argument holds for a gate that reads white noise."


@dataclass(frozen=True, eq=False)
class Gate:
    """A recurrence whose update depends on the current input, as in a gated or selective layer.

    S_t = A(Z_t)·S_(t−1) + b(Z_t), with the forecast c(Z_t)ᵀ·S_(t−1) + d(Z_t), for standard Gaussian input Z (B.10).
    Build one with `Gate.sigmoid` or `Gate.sampled`, and score it with `first_chaos`.

    Attributes
    ----------
    inputs : ndarray
        The n nodes of a quadrature rule for Z.
    probabilities : ndarray
        That rule's weights.
    A, b, c, d : ndarray
        The four maps at those nodes, along the first axis.

    Examples
    --------
    >>> import memlaw
    >>> gate = memlaw.Gate.sigmoid(bias=[0.0], slope=[1.0], inflow=[1.0], readout=[1.0])
    >>> gate.A.shape
    (51, 1, 1)
    """

    inputs: Floats
    probabilities: Floats
    A: Floats
    b: Floats
    c: Floats
    d: Floats

    @classmethod
    def sampled(cls, A: ArrayLike, b: ArrayLike, c: ArrayLike, d: ArrayLike) -> "Gate":
        """Any gate, from its four maps at the nodes of the Gauss–Hermite rule.

        The n ≥ 2 nodes are those of ``scipy.special.roots_hermitenorm(n)``, in rising order. There may be up to 32
        states.

        Parameters
        ----------
        A : array_like
            The transitions, n × states × states.
        b : array_like
            What is added to the state, n × states.
        c : array_like
            The weights that read the previous state, n × states.
        d : array_like
            What is added to the forecast, n numbers.

        Returns
        -------
        Gate
        """
        count = len(_array("d", d, (None,)))
        if count < 2:
            raise InputError("too_short", "d", "One node cannot see the input.", "Give at least two.")
        states = _array("b", b, (count, None)).shape[1]
        require_whole("b", states, 1, MOST_GATE_STATES)
        inputs, weights = special.roots_hermitenorm(count)
        shapes = (count, states, states), (count, states), (count, states), (count,)
        return cls(inputs, weights / weights.sum(), *map(_array, "Abcd", (A, b, c, d), shapes))

    @classmethod
    def sigmoid(cls, bias: ArrayLike, slope: ArrayLike, inflow: ArrayLike, readout: ArrayLike) -> "Gate":
        """A diagonal forget gate: S_t = sigmoid(bias + slope·Z_t) ⊙ S_(t−1) + inflow·Z_t.

        Each argument has one entry for each of up to 32 states.

        Parameters
        ----------
        bias : array_like
            Sets each state's decay at zero input.
        slope : array_like
            How strongly the input moves that decay, at most 50 in size.
        inflow : array_like
            The weights with which the input enters.
        readout : array_like
            The forecast is readoutᵀ·S_t, after the update.

        Returns
        -------
        Gate
        """
        biases = _array("bias", bias, (None,))
        require_whole("bias", len(biases), 1, MOST_GATE_STATES)
        given = {"slope": slope, "inflow": inflow, "readout": readout}
        slopes, inflows, readouts = (_array(name, each, biases.shape) for name, each in given.items())
        require_between("slope", steepest := float(np.abs(slopes).max()), 0, STEEPEST_SLOPE)
        # The trapezoid rule reaches rounding once its step resolves the sigmoid's poles.
        step = 0.4 / max(steepest, 1)
        inputs: Floats = np.linspace(-10, 10, math.ceil(20 / step) + 1)
        weights = np.exp(-(inputs**2) / 2)
        decays = special.expit(biases + inputs[:, None] * slopes)
        transitions = decays[:, :, None] * np.eye(len(biases))
        injections = inputs[:, None] * inflows
        return cls(inputs, weights / weights.sum(), transitions, injections, decays * readouts, injections @ readouts)


class FirstChaos(Result, eq=False):
    """The linear part of a gate's forecast and the gate's risk, as `first_chaos` gives them.

    Attributes
    ----------
    coefficients : ndarray
        The weights of the linear filter closest to the gate, from lag 1.
    first_chaos_risk : float or Unresolved
        That filter's excess risk, over all lags. It is a lower bound on `risk`.
    risk : float or Unresolved
        The gate's own excess risk. Its nonlinear part is all error.

    Examples
    --------
    >>> import memlaw
    >>> gate = memlaw.Gate.sigmoid(bias=[0.0], slope=[1.0], inflow=[1.0], readout=[1.0])
    >>> memlaw.first_chaos(memlaw.Algebraic(1.1), gate, lags=3).coefficients.round(4)
    array([1.  , 0.5 , 0.25])
    """

    coefficients: Floats
    first_chaos_risk: float | Unresolved
    risk: float | Unresolved


def gate_bounds_curve(law: Law) -> Callable[[int], StateBounds]:
    """Bounds for every gate with so many states. Lag 1 is free, so the kernel is for the lags from 2 on."""
    require_innovations(law, "law", _WHY_INNOVATIONS)
    return bounds_curve(law.without_first_lag())


def gate_bounds(law: LawLike, modes: int) -> StateBounds:
    """What any gated recurrence with so many states can reach, which is little more than a linear one.

    From lag 2 on, the linear part of a gate is a linear recurrence of the same size (B.10). So gating gains lag 1
    for free, and nothing else.

    Parameters
    ----------
    law : Law
        A law that reads innovations.
    modes : int
        The number of real states, from 0 to 64. A mode that oscillates takes two.

    Returns
    -------
    StateBounds
        Its kernel is for the lags from 2 on.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.gate_bounds(memlaw.Algebraic(1.1), 4)
    >>> print(f"{found.lower:.1e} to {found.upper:.1e}")
    1.2e-04 to 1.9e-04
    """
    return gate_bounds_curve(as_law(law))(modes)


def first_chaos(law: LawLike, gate: Gate, lags: int) -> FirstChaos:
    """Scores a gated recurrence against a law, and finds the linear filter hidden in it.

    The first Wiener chaos of a forecast is its projection onto linear filters of the input. Its coefficients are
    (36).

    Parameters
    ----------
    law : Law
        A law that reads innovations.
    gate : Gate
        The recurrence.
    lags : int
        How many coefficients to return, up to 65,536.

    Returns
    -------
    FirstChaos

    Raises
    ------
    InputError
        If the law reads observations, or the variance of the gate's state grows without bound.

    Examples
    --------
    >>> import memlaw
    >>> gate = memlaw.Gate.sigmoid(bias=[0.0], slope=[1.0], inflow=[1.0], readout=[1.0])
    >>> found = memlaw.first_chaos(memlaw.Algebraic(1.1), gate, lags=3)
    >>> round(found.first_chaos_risk, 3), round(found.risk, 3)
    (0.117, 0.199)
    """
    law = as_law(law)
    require_innovations(law, "law", _WHY_INNOVATIONS)
    require_whole("lags", lags, 1, MOST_GATE_LAGS)
    chances, states = gate.probabilities, gate.b.shape[1]
    transition, readout = np.tensordot(chances, gate.A, 1), chances @ gate.c
    solve, conditioning = _stein_solver(gate)
    mean = linalg.solve(np.eye(states) - transition, chances @ gate.b)
    injections, directs = gate.A @ mean + gate.b - mean, gate.c @ mean + gate.d
    first, inflow = chances * gate.inputs @ directs, chances * gate.inputs @ injections

    coefficients, state = np.full(int(lags), first), inflow
    for lag in range(1, len(coefficients)):
        coefficients[lag], state = readout @ state, transition @ state

    # Averaging rounds the transition, which matters for a decay within about 1e-9 of 1.
    later, moved = (
        excess_risk(law.without_first_lag(), StateSpace(each, readout, inflow))
        for each in (transition, transition * (1 - 2 * EPSILON))
    )
    newest = law.variance * (law.first_coefficients(1)[0] - first) ** 2
    if isinstance(later, Unresolved):
        linear = Approximation(newest, later.at_most)
    else:
        linear = Approximation(newest + later, abs(later - ceiling(moved)))

    # What is left of the output's mean square lies in the other chaoses, and is all error.
    covariance = solve(injections.T * chances @ injections)
    total = float(np.einsum("n,ni,ij,nj->", chances, gate.c, covariance, gate.c) + chances @ directs**2)
    explained = first**2 + readout @ linalg.solve_discrete_lyapunov(transition, np.outer(inflow, inflow)) @ readout
    sizes = chances @ np.abs(gate.c)
    noise = 8 * EPSILON * (chances @ directs**2 + conditioning * sizes @ np.abs(covariance) @ sizes)
    risk = Approximation(linear.value + law.variance * max(total - explained, 0), linear.error + law.variance * noise)
    return FirstChaos(coefficients, linear.resolved(), risk.resolved())


def _stein_solver(gate: Gate) -> tuple[Callable[[Floats], Floats], float]:
    """Solves P = E[A·P·Aᵀ] + Q. Also gives by how much that magnifies Q."""
    states = gate.b.shape[1]
    flat = gate.A.reshape(len(gate.A), -1)
    moments = (flat.T * gate.probabilities @ flat).reshape((states,) * 4).transpose(0, 2, 1, 3)
    factors, pivots, _ = linalg.lapack.dgetrf(np.eye(states**2) - moments.reshape(states**2, -1))

    def solve(source: Floats) -> Floats:
        return linalg.lu_solve((factors, pivots), source.ravel(), check_finite=False).reshape(source.shape)

    response = solve(np.eye(states))
    sizes = np.linalg.eigvalsh(response) if np.isfinite(response).all() else np.zeros(1)
    if not (sizes.min() > 0.5 and sizes.max() < 1e13):
        cause = "The state's variance grows without bound, or too nearly so for doubles."
        raise InputError("unstable_candidate", "gate", cause, "Make the transition smaller in mean square.")
    return solve, float(sizes.max())


def _array(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except ValueError:
        array = np.empty(())
    matches = (size in (None, found) for size, found in zip(shape, array.shape, strict=True))
    if array.ndim != len(shape) or not all(matches):
        wanted = " × ".join(str(size or "any") for size in shape)
        raise InputError("shape_mismatch", name, "Its shape does not match the others'.", f"Give {wanted} numbers.")
    require_between(name, float(np.abs(array).max(initial=0)), 0, LARGEST_WEIGHT**0.5)
    return array
