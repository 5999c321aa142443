"""The sum of squares of a kernel of modes, with enough digits for any cancellation between them."""

import math

import numpy as np

from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.numerics.arithmetic import with_digits
from memlaw.outcomes import EPSILON, Approximation

_DIGITS = 130  # the slowest rate alone takes 60


def precise_energy(modes: Modes, context: int, horizon: int | None) -> Approximation:
    """Σ b_j² over context < j ≤ horizon. Its error is what rounding the weights can do."""
    weights, rates, frequencies = modes.with_conjugates()
    rates = np.minimum(rates, FASTEST_RATE)
    with with_digits(_DIGITS) as f:
        logs = 1j * np.array([f.angle_between(each, 0.0) for each in frequencies.tolist()]) - f.number(rates)
        products = 1 / (1 - np.outer(f.exp(logs), f.exp(logs)))
        first, last = weights * f.exp(logs * context), weights * f.exp(logs * horizon) if horizon else 0 * logs
        energy = max(float((first @ products @ first - last @ products @ last).real), 0.0)
    spans = np.minimum(-1 / np.expm1(-2 * rates), (horizon or math.inf) - context)
    noise = 2 * EPSILON * float(np.abs(first.astype(complex)) @ np.sqrt(spans))
    return Approximation(energy, noise * (2 * math.sqrt(energy) + noise))
