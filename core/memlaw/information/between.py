"""The KL divergence of a finite block between two processes, neither of which need be white."""

import inspect
import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy import fft
from scipy.fft import next_fast_len

from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.arrays import Floats
from memlaw.numerics.gamma import exp_remainder
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.levinson import LONGEST_PRECISE
from memlaw.prediction.polynomials import predictor_weights
from memlaw.prediction.process import Process, Reflections

_GOOD_SHARE = 1e-9  # A result with a larger relative error is tried again by a slower method.

# The lattice takes O(T²) and does not cancel. The trace formula takes O(T·log² T) and does.
LONGEST_BY_LATTICE = 8192
_LONGEST_RETRY = 65_536  # Up to here, the lattice takes over where the trace formula has cancelled.


class BlockDivergence:
    """KL(process ‖ reference) at lengths up to `longest`. `log_scale` is the log of their variances' ratio.

    Everything is computed twice, the second time from inputs moved by their own errors.
    """

    def __init__(self, process: Process, reference: Process, log_scale: float, longest: int) -> None:
        self._processes, self._log_scale, self._longest = (process, reference), log_scale, longest
        own, other = process.reflections(longest - 1), reference.reflections(longest - 1)
        self._inputs = (own, other), (_perturbed(own, 1), _perturbed(other, -1))
        self._lattice = cache(lambda count: [_by_lattice(*pair, log_scale, count) for pair in self._inputs])
        self._precise = cache(self._precise_curve)

    def at(self, length: int) -> Approximation:
        with np.errstate(all="ignore"):
            if length > LONGEST_BY_LATTICE:
                kl = _with_error(*(_by_trace(*pair, self._log_scale, length) for pair in self._inputs))
                if kl.is_within(_GOOD_SHARE) or length > _LONGEST_RETRY:
                    return kl
            count = min(self._longest, LONGEST_BY_LATTICE if length <= LONGEST_BY_LATTICE else _LONGEST_RETRY) - 1
            kl = _with_error(*(curve[length - 1] for curve in self._lattice(count)))
        if kl.is_within(_GOOD_SHARE) or length > LONGEST_PRECISE:
            return kl
        # The cost grows with the length, and nearby lengths share one curve.
        count = min(self._longest, LONGEST_PRECISE, 4 ** math.ceil(math.log(length + 3, 4))) - 1
        better, worse = self._precise(80, count), self._precise(55, count)
        return kl if better is None or worse is None else _with_error(better[length - 1], worse[length - 1])

    def _precise_curve(self, digits: int, count: int) -> Floats | None:
        from memlaw.information.lattice import off_diagonal_energies

        with with_digits(digits) as f:
            own, other = (each.precise_partials(count, f) for each in self._processes)
            if own is None or other is None:
                return None
            cosines = [f.exp(f.log1p(-partials * partials) / 2) for partials, _ in (own, other)]
            first = f.log(own[1] / other[1]) + self._log_scale
            log_ratios = np.cumsum(np.append(first, 2 * f.log(cosines[0] / cosines[1])))
            start = np.append(f.exp(first / 2), f.number(np.zeros(count)))
            energies = inspect.unwrap(off_diagonal_energies)(own[0], cosines[0], other[0], cosines[1], start)
            return (np.cumsum(f.expm1(log_ratios) - log_ratios + energies) / 2).astype(float)


def _with_error(value: Any, again: Any) -> Approximation:
    error = 4 * abs(float(value - again)) + 4 * EPSILON * abs(float(value))
    return Approximation(float(value), error) if math.isfinite(error) else Approximation(0.0, math.inf)


def _perturbed(reflections: Reflections, direction: int) -> Reflections:
    noise = direction + np.random.default_rng(direction + 1).standard_normal((2, len(reflections.log_variances)))
    partials, logs = reflections.partials, reflections.log_variances
    partial_errors = reflections.error * partials * (1 - partials**2) / 2 + reflections.absolute_error
    log_errors = reflections.error * logs + reflections.absolute_error
    partials, logs = partials + noise[0, 1:] * partial_errors, logs + noise[1] * log_errors
    return replace(reflections, partials=partials, log_variances=logs)


def _by_lattice(own: Reflections, other: Reflections, log_scale: float, count: int) -> Floats:
    """The divergence for lengths 1 to count + 1. Each context adds two terms, and neither is negative."""
    # Imported here because loading numba takes longer than most answers.
    from memlaw.information.lattice import off_diagonal_energies

    own, other = own.first(count), other.first(count)
    log_ratios = own.log_variances - other.log_variances + log_scale
    cosines = [np.exp(np.diff(each.log_variances) / 2) for each in (own, other)]
    start = np.append(np.exp(log_ratios[0] / 2), np.zeros(count))
    energies = off_diagonal_energies(own.partials.copy(), cosines[0], other.partials.copy(), cosines[1], start)
    return np.cumsum(energies + [exp_remainder(each) for each in np.minimum(log_ratios, 700).tolist()]) / 2


def _by_trace(own: Reflections, other: Reflections, log_scale: float, length: int) -> float:
    """tr(Γ′⁻¹·Γ) from the sums of the diagonals of Γ′⁻¹, which the Gohberg–Semencul formula gives."""
    own, other = own.first(length - 1), other.first(length - 1)
    error_filter = np.append(1, -predictor_weights(other.partials))
    lags = np.arange(length)
    size = next_fast_len(2 * length, real=True)
    plain, ramped = fft.rfft(error_filter, size), fft.rfft(error_filter * (length / 2 - lags), size)
    diagonals = fft.irfft(2 * (ramped * plain.conj()).real, size)[:length]
    diagonals[1:] *= 2
    trace = np.exp(log_scale - other.log_variances[-1]) * (diagonals @ own.autocovariances())
    return float(trace - length * (1 + log_scale) - np.sum(own.log_variances - other.log_variances)) / 2
