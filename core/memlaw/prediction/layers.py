"""All partial autocorrelations below a context, by peeling the Hankel operator back one lag at a time.

The state is two functions at the decays of the modes, so a step costs O(modes) and keeps its relative accuracy
however small the partial autocorrelations are.
"""

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.circle import unit
from memlaw.numerics.compiler import compiler
from memlaw.prediction.hankel import Hankel
from memlaw.prediction.process import Reflections

_LONGEST_RUN = 2048  # powers of the decays are computed afresh this often
_VANISHED = 1e-250  # smaller weights count as 0, before they turn subnormal


def peel(operator: Hankel, context: int) -> Reflections:
    """The partial autocorrelations from lag `operator.start` + 1 to `context`, and their variances."""
    section, modes = operator.at(context), operator.modes
    gap = section.gap()
    variance = 1 + gap.value
    direct, reflected = (each / variance for each in section.predictor_pair())
    growth = np.exp(np.minimum(modes.rates, 300)) * unit(-modes.frequencies)
    state = _split(direct, reflected, modes.decays, growth)
    partials = np.empty(context - operator.start)
    end = len(partials)
    while end:
        start = end - min(_LONGEST_RUN, 1 + (end - 1) // 4)
        weights = modes.after(end - 1).weights
        variance = _steps(state, _split(weights * (np.abs(weights) > _VANISHED)), variance, partials[start:end])
        end = start
    # V_(k−1) = V_k/(1 − α_k²). Going backwards, all terms are positive.
    terms = np.append(np.log1p(gap.value), -np.log1p(-(partials[::-1] ** 2)))
    return Reflections(partials, np.cumsum(terms)[::-1], gap.error / gap.value if gap.value else 0.0)


def _split(*rows: np.ndarray) -> Floats:
    return np.array([part for row in rows for part in (row.real, row.imag)])


@compiler(fastmath={"reassoc", "contract"}, error_model="numpy")
def _steps(state: Floats, weights: Floats, variance: float, partials: Floats) -> float:
    """α = V·Re Σ w·p(x), then p ← p + α·x·q and q ← α·p + x·q. Real and imaginary rows let this vectorise."""
    pr, pi, qr, qi, xr, xi, gr, gi = state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]
    wr, wi = weights[0], weights[1]
    for lag in range(len(partials) - 1, -1, -1):
        total = 0.0
        for k in range(len(pr)):
            total += wr[k] * pr[k] - wi[k] * pi[k]
        partials[lag] = alpha = variance * total
        variance /= 1 - alpha * alpha
        for k in range(len(pr)):
            shifted_r, shifted_i = xr[k] * qr[k] - xi[k] * qi[k], xr[k] * qi[k] + xi[k] * qr[k]
            qr[k], qi[k] = alpha * pr[k] + shifted_r, alpha * pi[k] + shifted_i
            pr[k], pi[k] = pr[k] + alpha * shifted_r, pi[k] + alpha * shifted_i
        for k in range(len(pr)):
            wr[k], wi[k] = wr[k] * gr[k] - wi[k] * gi[k], wr[k] * gi[k] + wi[k] * gr[k]
    return variance
