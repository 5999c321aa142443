"""ARMA orders and cycles, chosen by BIC on Whittle's likelihood."""

import math
from dataclasses import replace
from operator import attrgetter
from typing import Literal

import numpy as np
from scipy import fft

from memlaw.numerics.search import summits
from memlaw.series.periodogram import Periodogram
from memlaw.series.shape import Shape
from memlaw.series.whittle import SpectralFit, whittle

Orders = tuple[int, int] | Literal["auto"] | None
Cycles = int | Literal["auto"] | None

MOST_CYCLES = 6

_HIGHEST_CHOSEN_ORDER = 3

# A cycle must recur this often within the series.
_FEWEST_TURNS = 4
_CANDIDATES = 3

# Unasked, a cycle is fitted only if it holds this share of the variance, or of the prediction error's.
DOMINANT_SHARE = 0.1

# The difference in BIC that counts as decisive.
_DECISIVE = 10.0
_LEAST_DAMPED = 0.97

_bic = attrgetter("bic")


def select(periodogram: Periodogram, orders: Orders, cycles: Cycles) -> SpectralFit:
    plain = whittle(periodogram, Shape(), np.array([periodogram.differences + 0.2]))
    base = _with_orders(plain, orders) if orders else plain
    if cycles is None:
        return _with_dominant_cycles(base, orders)
    return _with_cycles(base, orders, cycles) if cycles else base


def _with_dominant_cycles(base: SpectralFit, orders: Orders) -> SpectralFit:
    def is_suspect(fit: SpectralFit) -> bool:
        return fit.predictable_share > DOMINANT_SHARE / 2

    has_line = base.line_share > DOMINANT_SHARE
    if not (has_line or (is_suspect(base) and (orders or is_suspect(_with_orders(base, None))))):
        return base
    cyclic = _with_cycles(base, orders, "auto")
    if not (cyclic.shape.frequencies and (has_line or cyclic.variance < (1 - DOMINANT_SHARE) * base.variance)):
        return base
    if orders or cyclic.bic < (rival := _with_orders(base, "auto")).bic + _DECISIVE:
        return cyclic
    # A damped cycle is two AR terms, and has no long memory. With roots near the circle they only imitate a pole.
    if np.abs(np.roots(np.append(1, -rival.shape.terms(rival.vector)[0]))).max(initial=0) > _LEAST_DAMPED:
        return cyclic
    return rival if rival.shape.ar > 1 else base


def _with_orders(fit: SpectralFit, orders: Orders) -> SpectralFit:
    """Each shape starts from the two just below it. Without orders, BIC chooses among those up to 1."""
    most_ar, most_ma = (1, 1) if orders is None else (_HIGHEST_CHOSEN_ORDER,) * 2 if orders == "auto" else orders
    fits = {(0, 0): _refitted(fit, replace(fit.shape, ar=0, ma=0))}
    for total in range(1, most_ar + most_ma + 1):
        for ar in range(max(total - most_ma, 0), min(total, most_ar) + 1):
            shape = replace(fit.shape, ar=ar, ma=total - ar)
            trials = [
                _refitted(fits[key], shape) for key in ((ar - 1, total - ar), (ar, total - ar - 1)) if key in fits
            ]
            # An AR or MA root near 1 can stand in for a unit of d, so the likelihood has a second peak.
            if total == 1:
                start = shape.start_from(fit.shape, fits[0, 0].vector)
                start[[0, -1]] += (-0.7 if ar else 0.7), 0.8
                trials.append(whittle(fit.periodogram, shape, start))
            fits[ar, total - ar] = min(trials, key=_bic)
        best = min(fits.values(), key=_bic)
        if orders == "auto" and total >= best.shape.ar + best.shape.ma + 2:
            break
    return fits[orders] if isinstance(orders, tuple) else min(fits.values(), key=_bic)


def _refitted(fit: SpectralFit, shape: Shape) -> SpectralFit:
    return whittle(fit.periodogram, shape, shape.start_from(fit.shape, fit.vector))


def _with_cycles(base: SpectralFit, orders: Orders, cycles: int | Literal["auto"]) -> SpectralFit:
    best = base if orders else _with_orders(base, None)
    for _ in range(MOST_CYCLES if cycles == "auto" else cycles):
        # ARMA terms that imitate the cycle would hide it.
        bare = _refitted(best, replace(best.shape, ar=0, ma=0))
        trials = [_with_cycle_at(fit, frequency) for fit in (bare, best) for frequency in _candidates(fit)]
        if not trials:
            break
        richer = _tuned(_with_orders(min(trials, key=_bic), orders))
        if cycles == "auto" and richer.bic >= best.bic:
            break
        best = richer
    if not best.shape.frequencies:
        return base
    without_d = _tuned(_with_orders(_refitted(best, replace(best.shape, has_d=False)), orders))
    return min(best, without_d, key=_bic)


def _candidates(fit: SpectralFit) -> list[float]:
    """Where the score for one more pole, Σ r_l·cos(lω)/l over the residuals' autocorrelations, is highest."""
    periodogram = fit.periodogram
    bins = periodogram.unbinned(fit.shape.frequencies)
    correlations = fft.irfft(np.append(fit.variance, bins.power * bins.whitening(fit.shape, fit.vector)))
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
    return min((_tuned(_refitted(fit, shape)) for shape in shapes), key=_bic)


def _tuned(fit: SpectralFit) -> SpectralFit:
    """With the newest cycle at the best of the frequencies near it."""
    *others, current = fit.shape.frequencies
    if current == math.pi:
        return fit
    rest = replace(fit, shape=replace(fit.shape, frequencies=tuple(others)))
    offsets = fit.periodogram.spacing * np.array([0.5, 1, 1.5, 2, 3, 4, 6, 8])
    near = {_snapped(each, fit.periodogram) for each in (current + np.append(offsets, -offsets)).tolist()}
    trials = [
        replace(fit, shape=replace(fit.shape, frequencies=(*others, each)))
        for each in sorted(near)
        if each > 0 and _is_free(rest, each)
    ]
    best = min([fit, *trials], key=_bic)
    return fit if best is fit else _tuned(_refitted(best, best.shape))
