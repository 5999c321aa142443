"""The frequencies of a series' cyclic poles, found one at a time by BIC on Whittle's likelihood."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import fft

from memlaw.numerics.search import summits
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.selection.orders import Orders, Search, bic

Cycles = int | Literal["auto"] | None

MOST_CYCLES = 6
# More poles than this can trace any spectrum, such as that of a smoothed series.
_MOST_UNASKED = 2
_WEAKEST_UNASKED = 0.1

# Unasked, a cycle is fitted only if it holds this share of the variance, or of the prediction error's.
_DOMINANT_SHARE = 0.1

# A cycle must recur this often within the series.
_FEWEST_TURNS = 4
_CANDIDATES = 3
_LEAST_GAIN = 0.1


def find_cycles(search: Search, orders: Orders, cycles: Cycles) -> tuple[float, ...]:
    """`search` is the one without cycles."""
    if cycles == 0:
        return ()
    base = _with_terms(search, orders)
    if cycles is not None:
        return _with_cycles(base, orders, cycles).shape.frequencies
    plain = base if isinstance(orders, tuple) else search.peaks(0, 0)[0]
    if not may_have_a_cycle(plain, base):
        return ()
    cyclic = _with_cycles(base, orders, None)
    is_dominant = plain.line_share > _DOMINANT_SHARE or cyclic.variance < (1 - _DOMINANT_SHARE) * plain.variance
    return cyclic.shape.frequencies if is_dominant else ()


def may_have_a_cycle(plain: SpectralFit, with_terms: SpectralFit) -> bool:
    """Whether fractional noise leaves a dominant line, or the same with ARMA terms leaves much to predict."""
    return plain.line_share > _DOMINANT_SHARE or _is_suspect(with_terms)


def has_clear_cycles(fit: SpectralFit) -> bool:
    """Whether each of its poles is strong enough to be fitted unasked. Weak ones only patch a poor fit."""
    return not fit.shape.frequencies or bool(fit.shape.split(fit.vector)[0].min() > _WEAKEST_UNASKED)


def _is_suspect(fit: SpectralFit) -> bool:
    return fit.predictable_share > _DOMINANT_SHARE / 2


def _with_terms(search: Search, orders: Orders) -> SpectralFit:
    """With the given orders, or else the best up to 1."""
    if isinstance(orders, tuple):
        return search.peaks(*orders)[0]
    for fixed_d in (None, 0) if search.frequencies else (None,):
        search.peaks(1, 1, fixed_d)
    return search.fits[0]


def _with_cycles(best: SpectralFit, orders: Orders, cycles: Cycles) -> SpectralFit:
    for _ in range(_MOST_UNASKED if cycles is None else MOST_CYCLES if cycles == "auto" else cycles):
        # ARMA terms that imitate the cycle would hide it.
        bare = best.refitted(replace(best.shape, ar=0, ma=0, fixed_d=None))
        trials = [_with_cycle_at(fit, frequency) for fit in (bare, best) for frequency in _candidates(fit)]
        if not trials:
            break
        frequencies = _tuned(min(trials, key=bic)).shape.frequencies
        richer = _tuned(_with_terms(Search(best.periodogram, frequencies), orders))
        # A pole with d < 0 is a notch, such as smoothing leaves, and no cycle.
        if not isinstance(cycles, int) and (richer.bic >= best.bic or richer.shape.split(richer.vector)[0].min() <= 0):
            break
        best = richer
        if cycles is None and not _is_suspect(best):
            break
    return best


def _candidates(fit: SpectralFit) -> list[float]:
    """Where the score for one more pole, Σ r_l·cos(lω)/l over the residuals' autocorrelations, is highest."""
    periodogram = fit.periodogram
    bins = periodogram.unbinned(fit.shape.frequencies)
    correlations = fft.irfft(np.append(fit.variance, bins.power / bins.spectrum(fit.shape, fit.vector)))
    lags = np.arange(1, len(correlations) // 2)
    scores = fft.rfft(np.append(0, correlations[lags] / lags), periodogram.length).real
    tops = summits(scores)
    found = [] if fit.line is None or not _is_free(fit, fit.line) else [fit.line]
    for top in tops[np.argsort(-scores[tops])[: 20 * _CANDIDATES]].tolist():
        frequency = _snapped(top * periodogram.spacing, periodogram)
        if len(found) < _CANDIDATES and _is_free(fit, frequency, found):
            found.append(frequency)
    return found


def _snapped(frequency: float, periodogram: Periodogram) -> float:
    return math.pi if frequency > math.pi - _FEWEST_TURNS * periodogram.spacing else frequency


def _is_free(fit: SpectralFit, frequency: float, others: list[float] | None = None) -> bool:
    taken = [0.0, *(fit.shape.frequencies), *(others or [])]
    return all(abs(frequency - each) > (_FEWEST_TURNS - 0.1) * fit.periodogram.spacing for each in taken)


def _with_cycle_at(fit: SpectralFit, frequency: float) -> SpectralFit:
    """A pair of poles near π imitates one at π with twice their d, so that is tried too."""
    is_high = frequency > math.pi - 0.1 and _is_free(fit, math.pi)
    shapes = (
        replace(fit.shape, frequencies=(*fit.shape.frequencies, each)) for each in {frequency, *[math.pi] * is_high}
    )
    return min(map(fit.refitted, shapes), key=bic)


def _tuned(fit: SpectralFit) -> SpectralFit:
    """With the newest cycle at the best of the frequencies near it."""
    *others, current = fit.shape.frequencies
    if current == math.pi:
        return fit
    rest = replace(fit, shape=replace(fit.shape, frequencies=tuple(others)))
    offsets = fit.periodogram.spacing * np.array([0.5, 1, 1.5, 2, 3, 4, 6, 8])
    near = {_snapped(each, fit.periodogram) for each in (current + np.append(offsets, -offsets)).tolist()}
    trials = [
        fit.refitted(replace(fit.shape, frequencies=(*others, each)))
        for each in sorted(near)
        if each > 0 and _is_free(rest, each)
    ]
    best = min([fit, *trials], key=bic)
    return _tuned(best) if best.bic < fit.bic - _LEAST_GAIN else best
