"""The least risk of any weights on given decays.

A trained layer's decays lie so close together that least squares on them loses all its digits. So the risk comes from
an orthonormal basis of the same span.
"""

from collections.abc import Callable

import numpy as np
import scipy

from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Complexes
from memlaw.outcomes import EPSILON, Unresolved, unless_rounded_away
from memlaw.state.optimal.fitting import Fit
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.samples import FrequencySamples, PenalisedSamples

LONGEST_AUDITED_HORIZON = 65_536

# A weight costs as much as an error of this share of its own effect, which is about what float32 loses.
_PENALTY = 1e-6

# What rounding in the basis can add to the residual or take from it, as a share of the target's norm.
_NOISE = 1000 * EPSILON


def distinct(modes: Modes) -> Modes:
    """Equal decays span no more than one of them."""
    keys = np.unique(modes.rates + 1j * modes.frequencies)
    return Modes(np.ones(len(keys)), keys.real, keys.imag)


def moderate_readout(designer: GeneralDesigner, decays: Modes, penalty: float = _PENALTY) -> Modes:
    samples = designer.fitter(decays).samples
    effects = np.linalg.norm(samples.basis(decays)[0], axis=0)
    return Fit(PenalisedSamples(samples, len(decays), penalty * effects), decays).modes


def best_readout_risk(law: Law, decays: Modes, horizon: int | None = None) -> float | Unresolved:
    """At unit variance."""
    modes = distinct(decays)
    _, rates, angles = modes.with_conjugates()
    order = np.argsort(-rates, kind="stable")
    if horizon is not None and horizon <= len(rates):
        return 0.0
    target, current, advance = _on_circle(law, modes) if horizon is None else _on_lags(law, horizon)
    basis = np.empty((len(rates), len(target)), dtype=complex)
    for index, (rate, angle) in enumerate(zip(rates[order], angles[order], strict=True)):
        current = _without(advance(current, rate, angle, index > 0), basis[:index])
        current = basis[index] = current / np.linalg.norm(current)
    residual, noise = np.linalg.norm(_without(target, basis)), _NOISE * np.linalg.norm(target)
    if horizon is None and law.reads_innovations and law.kernel_singularities.get(0.0):
        # The transfer function has a pole. The samples miss how it varies below them, which no decay can follow.
        energy = law.tail_energy(0)
        missed = energy.value - float(np.linalg.norm(target)) ** 2
        return unless_rounded_away(float(residual**2) + missed, _NOISE * energy.value + energy.error)
    return float(residual**2) if residual > 200 * noise else Unresolved(float(residual + noise) ** 2)


def _without(vector: Complexes, basis: Complexes) -> Complexes:
    for _ in range(2):
        vector = vector - (basis @ vector.conj()).conj() @ basis
    return vector


# The target, the unit impulse, and the map from a kernel to that kernel over 1 − x·z, delayed by a lag if asked.
Sampled = tuple[Complexes, Complexes, Callable[[Complexes, float, float, bool], Complexes]]


def _on_circle(law: Law, modes: Modes) -> Sampled:
    """A real kernel's values at −ω are the conjugates of those at ω."""
    samples = FrequencySamples(law, modes, is_fine=True)
    target, z = samples.weighted_target / np.sqrt(2), 1 - samples.chords(np.zeros(1))[:, 0]
    delay = np.append(z, z.conj())

    def advance(values: Complexes, rate: float, angle: float, is_delayed: bool) -> Complexes:
        chords = samples.chords(np.array([angle, -angle]))
        denominators = np.exp(-rate) * np.append(chords[:, 0], chords[:, 1].conj()) - np.expm1(-rate)
        return values * delay**is_delayed / denominators

    return np.append(target, target.conj()), np.tile(samples.root_weights + 0j, 2), advance


def _on_lags(law: Law, horizon: int) -> Sampled:
    def advance(values: Complexes, rate: float, angle: float, is_delayed: bool) -> Complexes:
        return scipy.signal.lfilter([1 - is_delayed, is_delayed], [1, -np.exp(1j * angle - rate)], values)

    return law.first_coefficients(horizon) + 0j, np.eye(1, horizon, dtype=complex)[0], advance
