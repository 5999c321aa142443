"""The best weights for hundreds of decays, and their risk, from a process's autocovariances."""

import math

import numpy as np
from scipy import linalg

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.law import Law
from memlaw.numerics.circle import unit
from memlaw.numerics.sums import power_sums
from memlaw.outcomes import EPSILON, unless_rounded_away
from memlaw.state.optimal.designer import Scored, slowest_first

FADED = 30.0  # a mode's sum over the autocovariances ends after so many of its time constants


def with_best_weights(law: Law, decays: Modes) -> Scored:
    """With g = Σ γ(h + 1)·x^h, two states have the covariance (γ(0) + x·g(x) + y·g(y))/(1 − x·y).

    If the law is one season's with its lags a period apart, the decays must lie at the harmonics.
    """
    process, period = law.season.process, law.period
    zero_risk = float(process.autocovariances(0)[0] - 1)
    if not len(decays):
        return Scored(NO_MODES, zero_risk)
    modes = slowest_first(decays)
    exponents, places = np.unique(1j * modes.peaks if period == 1 else -period * modes.rates, return_inverse=True)
    # Powers of 2 let kernels of similar size share one run of the quadrature.
    covariances = process.autocovariances(2 ** math.ceil(math.log2(max(FADED / period / modes.rates[0], 2))))
    sums = np.empty(len(exponents), dtype=complex)
    reaches = 4 ** np.ceil(np.log2(1 - FADED / exponents.real) / 2)
    for reach in np.unique(reaches):
        alike = reaches == reach
        sums[alike] = power_sums(covariances[1 : int(reach) + 1], exponents[alike])
    targets = sums[places] * (np.exp((1 - period) * modes.rates) * unit(-modes.frequencies) if period > 1 else 1)
    halves, pairs = covariances[0] / 2 + modes.decays * targets, modes.paired
    plain = (halves[:, None] + halves) * modes.products(modes, conjugate=False)
    crossed = (halves[:, None] + halves.conj()) * modes.products(modes, conjugate=True)
    mixed = (plain - crossed).imag[:, pairs]
    gram = np.block([[(plain + crossed).real, mixed], [mixed.T, (crossed - plain).real[pairs][:, pairs]]]) / 2
    target, sizes = np.append(targets.real, targets.imag[pairs]), np.sqrt(np.abs(np.diag(gram))) + 1e-100
    solution = linalg.lu_solve(linalg.lu_factor(gram + np.diag(1e-14 * sizes**2)), target)
    weights = solution[: len(modes)] + 0j
    weights[pairs] -= 1j * solution[len(modes) :]
    risk = zero_risk - solution @ (2 * target - gram @ solution)
    error = 64 * EPSILON * (covariances[0] + np.sum((sizes * solution) ** 2))
    kernel = Modes.from_complex(weights, modes.rates, modes.frequencies)
    return Scored(kernel, unless_rounded_away(abs(float(risk)), float(error) + 2 * max(-float(risk), 0)))
