"""The risk of modes on white input, summed lag by lag. For a long finite kernel that is far quicker than a spectrum."""

import math

import numpy as np

from memlaw.kernels.energy import precise_energy
from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation

LONGEST_SUMMED = 2**17
LONGEST_SHORT = 128  # lags of a finite kernel, beyond which its spectrum costs too much


def finite_lags(law: Law) -> Floats | None:
    """The whole kernel, if it ends and reads white input."""
    if law.reads_innovations and law.degree and not len((kernel := law.expansion(1)).modes):
        return kernel.head
    return None


def lag_risk(values: Floats, kernel: Modes, horizon: int | None) -> Approximation:
    """Against these first lags, and 0 from there to the horizon."""
    count = len(values)
    errors = values - kernel.coefficients(count)
    risk = float(errors @ errors)
    spans = np.minimum(-1 / np.expm1(-2 * kernel.rates), count)
    noise = 4 * EPSILON * float(np.abs(kernel.weights) @ np.sqrt(spans))
    rounding = noise * (2 * math.sqrt(risk) + noise)
    if count == horizon:
        return Approximation(risk, rounding)
    energies, doubts = kernel.tail_energies([count, horizon] if horizon else [count])
    tail = Approximation(float(energies[0] - energies[1:].sum()), float(doubts.sum()))
    if tail.error > max(1e-10 * (risk + tail.value), rounding):
        tail = precise_energy(kernel, count, horizon)
    return Approximation(risk + max(tail.value, 0), rounding + tail.error)
