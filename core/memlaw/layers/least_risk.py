"""The least risk of any weights on given decays.

A trained layer's decays lie so close together that least squares on them loses all its digits. So the risk comes from
an orthonormal basis of the same span, or from the all-pass filter B = Π (z − x)/(1 − x̄·z) over the decays x. The
kernels that B makes of others are exactly those that are orthogonal to the span. docs/methods.md has more.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import scipy

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.laws.law import NEGLIGIBLE_LOG, Law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import (
    EPSILON,
    ROUNDING_SHARE,
    Approximation,
    Unresolved,
    ceiling,
    error_of_squares,
    unless_rounded_away,
)
from memlaw.state.optimal.samples import FrequencySamples

# What rounding in the basis can add to the residual or take from it, as a share of the target's norm.
_NOISE = 1000 * EPSILON

_MOST_ON_CIRCLE = 256  # states; the samples grow faster than their number
_LARGEST_BASIS = 2**24  # states × samples
_LONGEST_BASIS = 2**32  # states² × samples
_LONGEST_CASCADE = 2**27  # states × lags
_LARGEST_HANKEL = 2000  # lags and states of the law
_HANKEL_A_STATE = 12  # with more of those for each of the layer's states, a basis on the circle is quicker
_DEEPEST = 300.0  # how far the law's modes may go below the layer's slowest scale, in log-rate
_BLOCK = 2**18  # numbers at a time, to limit memory

Risk = float | Unresolved


class LeastRisk:
    """For one law, at unit variance, and distinct decays. None means that working it out would take too long."""

    def __init__(self, law: Law, horizon: int | None) -> None:
        self._law = law
        self._lags = law.first_coefficients(horizon) if horizon else None
        self._whitened = cache(law.whitened)

    def __call__(self, decays: Modes) -> Risk | None:
        if self._lags is not None:
            risk = _on_lags(self._lags, decays)
            if risk is None and self._law.has_finite_energy and (endless := self._by_all_pass(decays)):
                return Unresolved(ceiling(endless) * (1 + ROUNDING_SHARE))
            return risk
        risk = self._by_all_pass(decays)
        if isinstance(risk, float) or decays.states > _MOST_ON_CIRCLE:
            return risk
        return _on_circle(self._law, decays) or risk

    def _by_all_pass(self, decays: Modes) -> Risk | None:
        """A window of L values has the all-pass filter z^L. This is the formula for its gap, with B in that place."""
        law = self._law
        if law.known_lags:
            return None
        # Where the input's spectrum has a pole, the law's modes beyond some depth hold e^(−room·depth) of the risk.
        room = 1 - 2 * max(map(abs, law.singularities.values()), default=0)
        depth = min(max(20 / room, NEGLIGIBLE_LOG), _DEEPEST)
        if (missed := math.exp(-room * depth)) > ROUNDING_SHARE:
            return None
        delay = 4 * np.sum(-1 / np.expm1(-decays.rates))
        kernel = self._whitened(math.exp(math.ceil(math.log(delay) + depth - NEGLIGIBLE_LOG)))
        size = kernel.modes.states + (0 if law.reads_innovations else kernel.degree)
        if size > min(_LARGEST_HANKEL, _HANKEL_A_STATE * decays.states):
            return None
        rest = _beyond(kernel, decays)
        found = rest.tail_energy(0) if law.reads_innovations else _gap(rest)
        norm, noise = math.sqrt(abs(found.value)), _NOISE * math.sqrt(kernel.tail_energy(0).value)
        error = found.error + error_of_squares(np.array(norm), np.array(noise)) + missed * norm**2
        return unless_rounded_away(norm**2, error)


def logarithms(modes: Modes) -> Complexes:
    """log x for each state, in the order of `with_conjugates`. They are real if no mode oscillates."""
    _, rates, angles = modes.with_conjugates()
    return 1j * angles - rates if angles.any() else -rates


def _sections(decays: Complexes) -> Complexes:
    """B as a cascade for `sosfilt`."""
    zero, one = np.zeros_like(decays), np.ones_like(decays)
    return np.column_stack([-decays, one, zero, one, -decays.conj(), zero])


def _beyond(kernel: Expansion, decays: Modes) -> Expansion:
    """B run backwards in time over a kernel. It multiplies the mode y by B(y)."""
    logs, modes = logarithms(decays), kernel.modes
    # With p = (1 − x)/(1 + x), the factors keep the digits of slow decays.
    zeros, points = np.tanh(-logs / 2)[:, None], np.tanh(-logarithms(modes) / 2)
    weights = modes.with_conjugates()[0]
    firsts, count = [weights.sum(keepdims=True)], _BLOCK // max(len(points), 1)
    with np.errstate(under="ignore"):
        for block in np.split(zeros, range(count, len(zeros), count)):
            factors = (block - points) / (block.conj() + points) * ((1 + block.conj()) / (1 + block))
            partial = weights * np.cumprod(factors, axis=0)
            # Zeros keep later blocks clear of subnormal numbers, which are slow.
            weights = np.where(np.abs(partial[-1]) > 1e-250, partial[-1], 0)
            firsts.append(partial.sum(axis=1))
    head = kernel.head
    if len(head):
        # Each section starts from the first lag of the modes, before it and after it.
        first, sections = np.concatenate(firsts), _sections(np.exp(logs))
        starts = np.column_stack([first[:-1] - sections[:, 4] * first[1:], np.zeros(len(logs))])
        head = scipy.signal.sosfilt(sections, head[::-1], zi=starts)[0][::-1].real
    return Expansion(
        head, Modes.from_complex(weights[: len(modes)] * (1 + modes.paired), modes.rates, modes.frequencies)
    )


def _gap(kernel: Expansion) -> Approximation:
    """hᵀ(I − H²)⁻¹h for the kernel h and its Hankel matrix H, in the basis of its first lags and its scaled modes."""
    count, (weights, rates, angles) = kernel.degree, kernel.modes.with_conjugates()
    states, scales = Modes(weights, rates, angles), np.sqrt(-np.expm1(-2 * rates))
    gram = states.products(states, conjugate=False) * scales * scales[:, None]
    lags, weights = np.arange(count), weights / scales
    mixed = weights * np.exp(np.outer(lags, logarithms(kernel.modes)))
    hankel = np.block(
        [
            [kernel.coefficients(2 * count)[lags + lags[:, None]], mixed @ gram],
            [mixed.T, (weights / scales * states.powers(count))[:, None] * gram],
        ]
    )
    own, unit = np.append(kernel.head, weights), np.eye(len(hankel))
    solution = (np.linalg.solve(unit - hankel, own) + np.linalg.solve(unit + hankel, own)) / 2
    value = np.append(kernel.head, weights @ gram) @ solution
    size = np.append(np.abs(kernel.head), np.abs(weights) @ np.abs(gram)) @ np.abs(solution)
    return Approximation(float(value.real), _NOISE * float(size))


# The map from a kernel to that kernel over 1 − x·z, given log x, and delayed by a lag if asked.
Advance = Callable[[Complexes, complex, bool], Complexes]


def _residual(target: Complexes, current: Complexes, advance: Advance, logs: Complexes) -> float | None:
    """The target's distance from the span of current/(1 − x·z), by a rational Arnoldi process."""
    if len(logs) * len(target) > _LARGEST_BASIS or len(logs) ** 2 * len(target) > _LONGEST_BASIS:
        return None
    basis = np.empty((len(logs), len(target)), dtype=target.dtype)
    for index, logarithm in enumerate(logs):
        current = _without(advance(current, logarithm, index > 0), basis[:index])
        current = basis[index] = current / np.linalg.norm(current)
    return float(np.linalg.norm(_without(target, basis)))


def _without(vector: Complexes, basis: Complexes) -> Complexes:
    for _ in range(2):
        vector = vector - (basis @ vector.conj()).conj() @ basis
    return vector


def _squared(residual: float | None, target: Floats) -> Risk | None:
    if residual is None:
        return None
    noise = _NOISE * float(np.linalg.norm(target))
    return residual**2 if residual > 200 * noise else Unresolved((residual + noise) ** 2)


def _fastest_first(decays: Modes) -> Complexes:
    logs = logarithms(decays)
    return logs[np.argsort(logs.real, kind="stable")]


def _on_circle(law: Law, decays: Modes) -> Risk | None:
    """A real kernel's values at −ω are the conjugates of those at ω."""
    samples = FrequencySamples(law, decays, is_fine=True)
    delay, half = np.append(samples.z, samples.z.conj()), samples.weighted_target / np.sqrt(2)

    @lru_cache(maxsize=1)
    def chords(angle: float) -> Complexes:
        own, mirrored = samples.chords(np.array([angle, -angle])).T
        return np.append(own, mirrored.conj())

    def advance(values: Complexes, logarithm: complex, is_delayed: bool) -> Complexes:
        chord = chords(logarithm.imag)
        return (values * delay if is_delayed else values) / (np.exp(logarithm.real) * chord - np.expm1(logarithm.real))

    impulse = np.tile(samples.root_weights + 0j, 2)
    residual = _residual(np.append(half, half.conj()), impulse, advance, _fastest_first(decays))
    if residual is not None and law.reads_innovations and law.kernel_singularities.get(0.0):
        # The transfer function has a pole. The samples miss how it varies below them, which no decay can follow.
        energy = law.tail_energy(0)
        missed = energy.value - float(samples.target @ samples.target)
        return unless_rounded_away(residual**2 + missed, _NOISE * energy.value + energy.error)
    return _squared(residual, samples.target)


def _on_lags(lags: Floats, decays: Modes) -> Risk | None:
    """The all-pass filter takes out the fast decays, as many as come to rest within the horizon."""
    if len(lags) <= decays.states:
        return 0.0
    if len(lags) * decays.states > _LONGEST_CASCADE:
        return None
    logs = _fastest_first(decays)
    # The constant keeps a fading response clear of subnormal numbers, which are slow.
    target, impulse = lags.astype(logs.dtype), np.eye(1, len(lags), dtype=logs.dtype)[0] + 1e-100
    sections = _sections(np.exp(logs))
    left = np.abs(scipy.signal.sosfilt(sections, impulse, zi=np.zeros((len(logs), 2)))[1][:, 0])
    is_at_rest = (left < 1e-3 * EPSILON * -np.expm1(2 * logs.real)) & (-logs.real * len(lags) > NEGLIGIBLE_LOG)
    if fast := int(np.argmin(np.append(is_at_rest, False))):
        backwards = scipy.signal.sosfilt(sections[:fast].conj(), target[::-1] + 1e-100 * np.abs(lags).max())
        target, impulse = scipy.signal.sosfilt(sections[:fast], [backwards[::-1], impulse])

    def advance(values: Complexes, logarithm: complex, is_delayed: bool) -> Complexes:
        return scipy.signal.lfilter([1 - is_delayed, is_delayed], [1, -np.exp(logarithm)], values)

    return _squared(_residual(target, impulse, advance, logs[fast:]), lags)
