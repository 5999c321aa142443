"""Σ max(|a_j| − envelope, 0)² over the lags from 2 to a horizon, for any law."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.laws.laplace import Laplace, one_signed
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import Approximation
from memlaw.stability.envelope import Envelope, SmoothKernel
from memlaw.stability.register import kernel_sizes

# Lags are summed one by one until the kernel is smooth or the envelope is spent, but no further than this.
LONGEST_DIRECT_SUM = 2**22
_LISTED = 2**12  # the lags that count where the sum is not the whole floor
_SHORTEST_DIRECT_SUM = 2**10  # the first count of lags that is tried
_SPENT = 1e-13  # an envelope below this share of the kernel is spent
_GOOD_SHARE = 1e-7  # the relative error at which a tail's energy is taken as it is
_BLOCKS = 200  # geometric blocks of lags beyond the longest direct sum; more give a closer bound
_FARTHEST_LAG = 1e85  # the modes that stand for a smooth kernel hold up to here


def shortfall_of(law: Law, horizon: int | None) -> Callable[[Envelope], float]:
    """With a period, lag period·k meets the envelope of one season at its lag k."""
    last, period = float(horizon or math.inf), law.period
    if not (mixture := one_signed(law.season)):
        if law.reads_innovations and not law.lead.is_path:
            return _DirectSum(law, last).shortfall
        # Leaving out the later lags keeps it a lower bound, and there the window's floor is the higher one.
        return partial(_over_lags, kernel_sizes(law, int(min(max(_LISTED, law.degree), last, law.window.order))))
    kernel = smooth_kernel(mixture, 1 if period > 1 else 2, last)
    return lambda each: Envelope(float(each.at(np.array(float(period)))), each.margin * period).shortfall(kernel)


def smooth_kernel(law: Laplace, first: float, last: float) -> SmoothKernel:
    scale = 1 / law.rate_scales[0]
    return SmoothKernel(
        lambda lags: np.abs(law.coefficients(lags)), first, last, law.tail_exponent, scale, law.squares_beyond
    )


def _over_lags(sizes: Floats, envelope: Envelope) -> float:
    """For the sizes of the weights from lag 1 on."""
    excess = np.maximum(sizes[1:] - envelope.at(np.arange(2.0, len(sizes) + 1)), 0)
    return float(excess @ excess)


class _DirectSum:
    """For a kernel that changes sign, oscillates or ends: lag by lag, until a formula can take over."""

    def __init__(self, law: Law, last: float) -> None:
        self._law, self._last = law, last
        self._expansion = cache(law.expansion)
        self._sizes = cache(lambda count: np.abs(law.first_coefficients(count)))
        self._smooth_beyond = cache(self._smooth_kernel)
        self._energy = cache(self._energy_beyond)

    def shortfall(self, envelope: Envelope) -> float:
        count = max(_SHORTEST_DIRECT_SUM, self._law.degree)
        while (rest := self._beyond(count, envelope)) is None:
            count = min(8 * count, LONGEST_DIRECT_SUM)
        return _over_lags(self._sizes(int(min(count, self._last))), envelope) + rest

    def _energy_beyond(self, count: int) -> Approximation:
        if self._last == math.inf:
            return self._law.tail_energy(count)
        return self._law.energy_between(count, int(self._last))

    def _beyond(self, count: int, envelope: Envelope) -> float | None:
        """The part from the lags after `count`, unless more of them should be summed directly."""
        if count >= self._last:
            return 0.0
        energy = self._energy(count)
        envelope_norm = float(envelope.at(np.array(count + 1.0))) / math.sqrt(-math.expm1(-2 * envelope.margin))
        if energy.value <= 0 or envelope_norm <= _SPENT * math.sqrt(energy.value):
            if energy.is_within(_GOOD_SHARE):
                return energy.value
            return max(energy.value - energy.error, 0.0) if count == LONGEST_DIRECT_SUM else None
        if kernel := self._smooth_beyond(count):
            return envelope.shortfall(kernel)
        return self._in_blocks(count, envelope) if count == LONGEST_DIRECT_SUM else None

    def _smooth_kernel(self, count: int) -> SmoothKernel | None:
        """The lags after `count`, if the modes that are left share one frequency, 0 or π, and one sign."""
        modes = _surviving(self._expansion(_FARTHEST_LAG).after(count).modes)
        if modes.paired.any() or len(set(modes.frequencies)) > 1 or len(set(modes.weights.real > 0)) > 1:
            return None

        def sizes(lags: Floats) -> Floats:
            return np.exp(-np.multiply.outer(lags - count - 1, modes.rates)) @ np.abs(modes.weights)

        scale = 1 if self._law.singularities else 1 / modes.rates.min()
        if law := self._law.mixture:
            return SmoothKernel(sizes, count + 1.0, self._last, 0.0, 1 / law.rate_scales[0], law.squares_beyond)
        return SmoothKernel(sizes, count + 1.0, self._last, 0.0, scale)

    def _in_blocks(self, count: int, envelope: Envelope) -> float:
        """A lower bound: in each block of lags, the kernel's norm minus the envelope's, squared."""
        reach = min(200 / envelope.margin, self._last - count)
        kernel = self._expansion(2.0 ** math.ceil(math.log2(count + reach)))
        spacings = np.geomspace(count, count + reach, _BLOCKS), np.linspace(count, count + reach, 4 * _BLOCKS)
        edges: Floats = np.unique(np.round(np.concatenate(spacings))).astype(float)
        energies, errors = _surviving(kernel.after(count).modes).tail_energies([int(edge) - count for edge in edges])
        spans = np.expm1(-2 * envelope.margin * np.diff(edges)) / math.expm1(-2 * envelope.margin)
        norms = envelope.at(edges[:-1] + 1) * np.sqrt(spans)
        blocks = np.sqrt(np.maximum(-np.diff(energies) - 2 * errors[:-1], 0))
        beyond = self._energy_beyond(int(edges[-1]))
        return float(np.sum(np.maximum(blocks - norms, 0) ** 2) + max(beyond.value - beyond.error, 0))


def _surviving(modes: Modes) -> Modes:
    """Without the modes that a slower one outweighs from here on."""
    modes = modes[np.argsort(modes.rates)]
    sizes = np.abs(modes.weights)
    return modes[sizes > 1e-17 * np.maximum.accumulate(sizes)]
