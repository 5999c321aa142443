"""The best weights for hundreds of decays, and their risk, from a process's autocovariances."""

import math

import numpy as np
import scipy
from scipy import linalg

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.kernels.path import PathModes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import unit
from memlaw.numerics.convolution import convolved
from memlaw.numerics.sums import power_sums
from memlaw.outcomes import EPSILON, unless_rounded_away
from memlaw.state.optimal.designer import Scored, slowest_first

FADED = 30.0  # a mode's sum over the autocovariances ends after so many of its time constants

_ROUNDING = 64 * EPSILON  # of the risk, as a share of its terms
_RIDGE = 150 * _ROUNDING  # keeps the weights so small that their rounding is under 1% of the risk


def with_best_weights(law: Law, decays: Modes) -> Scored:
    """With g = Σ γ(h + 1)·x^h, two states have the covariance (γ(0) + x·g(x) + y·g(y))/(1 − x·y).

    If the law is one season's with its lags a period apart, the decays must lie at the harmonics.
    """
    process, period, lead = law.season.process, law.period, law.lead
    zero_risk = law.window.gap(0).value
    if not len(decays):
        return Scored(NO_MODES, zero_risk)
    modes = slowest_first(decays)
    exponents, places = np.unique(1j * modes.peaks if period == 1 else -period * modes.rates, return_inverse=True)
    # Powers of 2 let kernels of similar size share one run of the quadrature.
    reach = 2 ** math.ceil(math.log2(max(FADED / period / modes.rates[0], 2)))
    covariances = process.autocovariances(reach + len(lead) - 1)
    sums = _faded_sums(covariances[len(lead) :], exponents)
    sums = sums[places] * (np.exp((1 - period) * modes.rates) * unit(-modes.frequencies) if period > 1 else 1)
    # Each state's covariance with each coming value, from the last one back, and then with each forecast.
    coming = np.tile(sums, (len(lead), 1))
    for step in reversed(range(len(lead) - 1)):
        coming[step] = covariances[step + 1] + modes.decays * coming[step + 1]
    shares = convolved(lead.responses, np.append(1, -law.one_step.first_coefficients(len(lead) - 1)))[: len(lead)]
    if lead.is_path:
        targets = scipy.signal.fftconvolve(shares[:, None], coming, axes=0)[: len(lead)].T
    else:
        targets = (shares[::-1] @ coming)[:, None]
    halves, pairs = covariances[0] / 2 + modes.decays * coming[0], modes.paired
    plain = (halves[:, None] + halves) * modes.products(modes, conjugate=False)
    crossed = (halves[:, None] + halves.conj()) * modes.products(modes, conjugate=True)
    mixed = (plain - crossed).imag[:, pairs]
    gram = np.block([[(plain + crossed).real, mixed], [mixed.T, (crossed - plain).real[pairs][:, pairs]]]) / 2
    # A pair's two states are rounded to the size of the whole pair, though one of them may be far smaller.
    sizes = np.sqrt(np.abs(crossed.diagonal()))
    target, sizes = np.vstack([targets.real, targets.imag[pairs]]), np.append(sizes, sizes[pairs]) + 1e-100
    solution = linalg.lu_solve(linalg.lu_factor(gram + np.diag(_RIDGE * sizes**2)), target)
    risk = zero_risk - np.vdot(solution, 2 * target - gram @ solution) / target.shape[1]
    terms = covariances[0] * np.abs(shares).sum() ** 2 + np.sum((sizes[:, None] * solution) ** 2) / target.shape[1]
    solution[len(modes) :] *= -1
    kernel = PathModes.of_solution(modes, solution)
    risk = unless_rounded_away(abs(float(risk)), float(_ROUNDING * terms) + 2 * max(-float(risk), 0))
    return Scored(kernel if lead.is_path else kernel.at_lead(1), risk)


def _faded_sums(values: Floats, exponents: Complexes) -> Complexes:
    sums = np.empty(len(exponents), dtype=complex)
    reaches = 4 ** np.ceil(np.log2(1 - FADED / exponents.real) / 2)
    for reach in np.unique(reaches):
        alike = reaches == reach
        sums[alike] = power_sums(values[: int(reach)], exponents[alike])
    return sums
