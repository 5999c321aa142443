"""The laws that compete for one periodogram: ARMA terms of several orders, with d fixed at 0 or 1, or free."""

import math
from dataclasses import replace
from operator import attrgetter
from typing import Literal

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.series.likelihoods.periodogram import Periodogram
from memlaw.series.likelihoods.whittle import SpectralFit, whittle
from memlaw.series.shape import STRONGEST, Shape

Orders = tuple[int, int] | Literal["auto"] | None

HIGHEST_CHOSEN_ORDER = 3

# A shape is extended by one more term while its BIC is within this many prices of a parameter from the least.
_PROMISING = 1.0
# A level that switches now and then has the spectrum of an AR root near 0.99 over an MA root near 0.93.
_SLOW_PAIR = (0.99, 0.93)
# An AR or MA root near 1 can stand in for a unit of d, so the likelihood has a second peak there.
_NEAR_UNIT_ROOT = math.atanh(0.9)
_SAME_PEAK = 0.05
_SIGN_OF_TWO_UNIT_ROOTS = 1.3

bic = attrgetter("bic")


class Search:
    """The peaks of the likelihood found so far, for one periodogram and one set of cycles.

    Every shape has the seasonal terms of `wandering`, and starts from their values there.
    """

    def __init__(
        self, periodogram: Periodogram, frequencies: tuple[float, ...] = (), wandering: SpectralFit | None = None
    ) -> None:
        self.periodogram, self.frequencies, self._wandering = periodogram, frequencies, wandering
        self._plain = Shape(frequencies=frequencies, seasons=wandering.shape.seasons if wandering else ())
        self._peaks: dict[Shape, list[SpectralFit]] = {}

    @property
    def fits(self) -> list[SpectralFit]:
        """Best first."""
        return sorted((fit for peaks in self._peaks.values() for fit in peaks), key=bic)

    def add(self, shape: Shape, start: Floats) -> None:
        fit, peaks = whittle(self.periodogram, shape, start), self._peaks.setdefault(shape, [])
        same = [each for each in peaks if abs(each.d - fit.d) < _SAME_PEAK]
        if all(fit.deviance < each.deviance for each in same):
            peaks[:] = sorted([fit, *(each for each in peaks if each not in same)], key=bic)

    def peaks(self, ar: int, ma: int, fixed_d: float | None = None) -> list[SpectralFit]:
        """Of one shape, best first. It starts from the two shapes just below it, and from near a unit root."""
        shape = Shape(ar, ma, self.frequencies, fixed_d, False, self._plain.seasons)
        if shape not in self._peaks:
            lower = [(ar - 1, ma)] * (ar > 0) + [(ar, ma - 1)] * (ma > 0)
            starts = [shape.start_from(fit.shape, fit.vector) for each in lower for fit in self.peaks(*each, fixed_d)]
            if self._wandering and (ar, ma) in ((0, 0), (self._wandering.shape.ar, self._wandering.shape.ma)):
                starts.append(shape.start_from(self._wandering.shape, self._wandering.vector))
            for start in [*starts, *self._slow_starts(shape)] or [np.full(1 + len(self.frequencies), 0.2)]:
                self.add(shape, start)
        return self._peaks[shape]

    def _slow_starts(self, shape: Shape) -> list[Floats]:
        if shape.fixed_d is None and shape.ar + shape.ma == 1:
            plain = self.peaks(0, 0)[0]
            start = shape.start_from(plain.shape, plain.vector)
            start[0] += -0.8 if shape.ar else 0.8
            start[1 + len(self.frequencies)] = _NEAR_UNIT_ROOT
            return [start]
        if shape.fixed_d is None or not shape.ma:
            return []
        # From d = 1 on, a difference takes the place of the pair's AR root.
        if (has_ar := shape.fixed_d < 1) and not shape.ar:
            return []
        inner = self.peaks(shape.ar - has_ar, shape.ma - 1, shape.fixed_d - (not has_ar))[0]
        start = shape.start_from(inner.shape, inner.vector)
        start[0] = shape.fixed_d
        for terms, root, is_used in zip(shape.split(start)[1:], _SLOW_PAIR, (has_ar, True), strict=True):
            if is_used:
                # The other partials nearly keep their size beside a first one that is nearly 1.
                terms[:] = np.append(math.atanh(root), -terms[:-1])
        return [start]

    def with_given(self, ar: int, ma: int) -> list[SpectralFit]:
        """The peaks of ARFIMA with these orders. Those at d = 0 and d = 1 are further starts."""
        peaks = self.peaks(ar, ma)
        for fixed_d in (0, 1) if 0 < max(ar, ma) <= HIGHEST_CHOSEN_ORDER else ():
            self.add(peaks[0].shape, self.peaks(ar, ma, fixed_d)[0].vector)
        return peaks

    def with_simplest(self) -> list[SpectralFit]:
        """The shapes with at most one term, and the slow pair."""
        for fixed_d in (0, None, 1):
            self.peaks(1, 0, fixed_d)
        self.peaks(1, 1, 0)
        return self.fits

    def with_all(self, partials: Floats) -> list[SpectralFit]:
        """`partials` are those of a long autoregression."""
        plain = self.peaks(0, 0)[0].d
        kinds = (0, None, 1, 2) if plain > _SIGN_OF_TWO_UNIT_ROOTS else (0, None, 1)
        for fixed_d in kinds:
            self.peaks(1, 1, fixed_d)
        if self._plain == Shape():
            for start in ((plain + 0.1, 0.0), (plain + 0.6, 4.0)):
                self.add(Shape(has_noise=True), np.array(start))
        if len(partials) > HIGHEST_CHOSEN_ORDER and self._plain == Shape():
            for fixed_d in kinds:
                self.long_autoregression(partials, 1 if fixed_d is None else fixed_d, fixed_d)
        extended: set[Shape] = set()
        while shapes := self._promising() - extended:
            extended |= shapes
            for shape in sorted(shapes, key=str):
                for ar, ma in ((shape.ar + 1, shape.ma), (shape.ar, shape.ma + 1), (shape.ar + 1, shape.ma + 1)):
                    if max(ar, ma) <= HIGHEST_CHOSEN_ORDER:
                        self.peaks(ar, ma, shape.fixed_d)
        return list(filter(_is_inside, self.fits))

    def long_autoregression(self, partials: Floats, roots: int, fixed_d: float | None) -> SpectralFit:
        """It starts with d = `roots` in place of the first so many partials."""
        terms = (-1) ** roots * np.arctanh(partials[roots:])
        self.add(shape := Shape(len(terms), fixed_d=fixed_d), np.append(float(roots), terms))
        return self._peaks[shape][0]

    def _promising(self) -> set[Shape]:
        fits = [fit for fit in self.fits if fit.shape.ar <= HIGHEST_CHOSEN_ORDER]
        limit = fits[0].bic + _PROMISING * math.log(self.periodogram.length)
        # The best shape of each kind gets its chance, however far behind it starts.
        leaders = {fit.shape.fixed_d: fit for fit in reversed(fits) if not fit.shape.has_noise}.values()
        return {replace(fit.shape, has_noise=False) for fit in fits if fit.bic < limit or fit in leaders}


def _is_inside(fit: SpectralFit) -> bool:
    """A d at its lower bound only imitates a unit MA root, which another shape has outright."""
    return fit.d > -STRONGEST
