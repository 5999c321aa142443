"""A risk as a finite sum of squares, over frequencies or over lags. Searches minimise it; results are scored anew."""

import math
from abc import ABC, abstractmethod

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import WHOLE
from memlaw.laws.law import NEGLIGIBLE_LOG, Law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import angle_between, one_minus_z, unit
from memlaw.numerics.sides import sides
from memlaw.numerics.sums import log_panels
from memlaw.outcomes import EPSILON

_BELOW_SLOWEST = (1e-3, 1e-10)  # coarse and fine panels start at this share of the finest scale
_DEPTH_STEP = 0.25  # of the trapezoid rule in log(−depth), for the band below the panels
_DEPTHS = -np.exp(np.arange(-20, 43, _DEPTH_STEP))

_DENSE_LAGS = 256  # a smooth kernel is sampled at each of these first lags, and on panels after them
LONGEST_DENSE = 16_384  # any other is sampled at every lag of a horizon up to this
_SCATTERED_LAGS = 3072  # and for a longer one at this many first lags, and as many scattered ones


class Samples(ABC):
    """The rows of a kernel with weights w are Re(basis·w). Its risk is their squared distance from `target`."""

    target: Floats  # or one column for each of several targets that share the decays

    @abstractmethod
    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        """One column a mode, and its derivative in log x."""

    def columns(self, modes: Modes) -> tuple[Floats, Floats]:
        """The same for the real part of each weight, and then for the imaginary part of each pair's."""
        values, slopes = (np.concatenate([each.T.real, -each.T[modes.paired].imag]).T for each in self.basis(modes))
        return values, slopes


class FrequencySamples(Samples):
    """The infinite-horizon risk of kernels whose modes lie near those of `near`. `is_fine` makes it exact."""

    def __init__(self, law: Law, near: Modes, *, is_fine: bool = False) -> None:
        self._frequencies, root_weights, values = [], [], []
        for side in sides(law.singularities, np.append(law.input_peaks, near.peaks)):
            lowest = _BELOW_SLOWEST[is_fine] * min(side.finest_scale, 1 / law.resonance)
            if is_fine:
                panels = side.panels(lowest, max(law.degree, near.states), ratio=min(2, 1 + 16 / (1 + near.states)))
                nodes, weights = panels.nodes, panels.weights
            else:
                nodes, weights = side.coarse_rule(lowest, law.degree)
            frequencies = side.at(np.append(nodes, lowest))
            target = law.transfer(frequencies, None).parts[WHOLE]
            # The last node stands for all the frequencies below it, with their weight and their mean target.
            room = 1 - 2 * law.singularities.get(side.anchor, 0.0)
            target[-1] -= room * _DEPTH_STEP * _DEPTHS @ law.change_below(frequencies[-1:], _DEPTHS, room)
            weights = np.append(weights, side.is_singular * lowest / room) / math.pi
            self._frequencies.append(frequencies)
            root_weights.append(np.sqrt(weights) * law.root_spectrum(frequencies))
            values.append(target)
        self.root_weights = np.concatenate(root_weights)
        self.weighted_target = weighted = self.root_weights * np.concatenate(values)
        self.target = np.append(weighted.real, weighted.imag)
        self._anchors = np.array([each.anchor for each in self._frequencies])
        self._counts = [len(each) for each in self._frequencies]
        self.z = np.concatenate([each.z for each in self._frequencies])
        self._from_anchor = np.concatenate(
            [each.anchor_to(1) * one_minus_z(each.offsets) for each in self._frequencies]
        )

    def chords(self, angles: Floats) -> Complexes:
        """1 − e^(i·angle)·z, with one column an angle."""
        return np.hstack([each.chords(angles) for each in self._frequencies]).T

    def columns(self, modes: Modes) -> tuple[Floats, Floats]:
        count, pairs = len(modes), np.flatnonzero(modes.paired)
        rates = np.concatenate([modes.rates, modes.rates[pairs]])[:, None]
        angles = np.concatenate([modes.frequencies, -modes.frequencies[pairs]])[:, None]
        decays = np.exp(-rates) * unit(angles)
        # 1 − x·z = (1 − x·anchor) + x·(anchor − z), and each term keeps its digits next to the anchor.
        inverse = np.repeat(-np.expm1(1j * angle_between(angles, self._anchors) - rates), self._counts, axis=1)
        inverse += decays * self._from_anchor
        np.reciprocal(inverse, out=inverse)
        values = inverse * self.root_weights
        inverse *= values
        inverse *= decays
        inverse *= self.z

        def as_rows(each: Complexes) -> Floats:
            if len(pairs):
                own, mirrored = each[pairs], each[count:]
                each[pairs] = 0.5 * (own + mirrored)
                each[count:] = 0.5j * (own - mirrored)
            return np.concatenate([each.real, each.imag], axis=1).T

        return as_rows(values), as_rows(inverse)

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        def joined(columns: Floats) -> Complexes:
            whole = columns[:, : len(modes)] + 0j
            whole[:, modes.paired] -= 1j * columns[:, len(modes) :]
            return whole

        values, slopes = map(joined, self.columns(modes))
        return values, slopes


class LagSamples(Samples):
    """Σ (root_weight·(value − b_lag))². Lags need not be whole where the kernels are smooth."""

    def __init__(self, lags: Floats, values: Floats, root_weights: Floats) -> None:
        self._steps, self._root_weights = lags - 1, root_weights
        self.target = (root_weights * values.T).T
        # The powers at a long run of whole lags from 1 on are the products of two short tables.
        run = int(np.argmin(np.append(self._steps == np.arange(len(lags)), False)))
        self._width = math.isqrt(run) if run > _DENSE_LAGS else 0

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        exponents = (1j * modes.frequencies - modes.rates if modes.frequencies.any() else -modes.rates)[:, None]
        values = np.exp(exponents * self._steps[self._width**2 :])
        if width := self._width:
            near, far = np.exp(exponents * np.arange(width)), np.exp(exponents * width * np.arange(width))
            values = np.hstack([(far[:, :, None] * near[:, None]).reshape(len(modes), width**2), values])
        values *= self._root_weights
        return values.T, (self._steps * values).T


class PenalisedSamples(Samples):
    """Other samples, plus Σ |penalty·weight|² for a kernel with up to so many modes."""

    def __init__(self, samples: Samples, count: int, penalty: Floats | float) -> None:
        self._samples, self._rows = samples, penalty * np.vstack([np.eye(count), -1j * np.eye(count)])
        self.target = np.concatenate([samples.target, np.zeros((2 * count, *samples.target.shape[1:]))])

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        values, slopes = self._samples.basis(modes)
        # A list of candidates for one more mode may be longer. Each is judged alone, so they can share rows.
        rows = self._rows[:, np.arange(len(modes)) % self._rows.shape[1]]
        return np.vstack([values, rows]), np.vstack([slopes, 0 * rows])


def lag_rule(horizon: int, dense: int = _DENSE_LAGS) -> tuple[Floats, Floats]:
    """Nodes and weights for a sum over the lags up to a horizon, of a function that is smooth after the dense ones."""
    if horizon <= dense + _DENSE_LAGS:
        return np.arange(1.0, horizon + 1), np.ones(horizon)
    lags, weights = log_panels(dense + 0.5, horizon + 0.5)
    return np.append(np.arange(1.0, dense + 1), lags), np.append(np.ones(dense), weights)


def _scattered(law: Law, horizon: int) -> LagSamples:
    """The first lags, then one from each of many growing cells. Random places keep any wave from aliasing."""
    dense = max(_SCATTERED_LAGS, law.degree)
    widths = np.diff(edges := np.unique(np.round(np.geomspace(dense, horizon, _SCATTERED_LAGS))))
    steps = edges[:-1] + np.floor(widths * np.random.default_rng(0).random(len(widths)))
    modes = law.expansion(horizon).modes
    late = np.exp(np.outer(steps - law.degree, 1j * modes.peaks)) @ modes.weights
    return LagSamples(
        np.append(np.arange(1.0, dense + 1), steps + 1),
        np.append(law.first_coefficients(dense), late.real),
        np.sqrt(np.append(np.ones(dense), widths)),
    )


def _is_smooth(law: Law) -> bool:
    return law.mixture is not None or not (law.degree or law.peaks.real.any())


def _is_finite(law: Law) -> bool:
    return law.reads_innovations and law.window.order < math.inf


def faithful_horizon(law: Law, horizon: int | None) -> int | None:
    """The longest horizon up to this one whose `decay_samples` give the risk itself, rather than a stand-in."""
    return horizon if horizon is None or _is_smooth(law) or _is_finite(law) else min(horizon, LONGEST_DENSE)


def decay_samples(law: Law, horizon: int | None, slowest: float) -> Samples:
    """For kernels of positive decays with at least this rate, whose error is smooth once a finite law has ended."""
    if not _is_finite(law):
        return samples_of(law, horizon, Modes(np.ones(1), np.array([slowest])))
    reach = law.degree + math.ceil(NEGLIGIBLE_LOG / slowest)
    lags, weights = lag_rule(min(horizon or reach, reach), max(law.degree, _DENSE_LAGS))
    return LagSamples(lags, law.first_coefficients(len(lags)), np.sqrt(weights))


def samples_of(law: Law, horizon: int | None, near: Modes) -> Samples:
    if horizon is None:
        return FrequencySamples(law, near)
    if _is_smooth(law):
        lags, weights = lag_rule(horizon)
        if law.mixture:
            return LagSamples(lags, law.mixture.coefficients(lags), np.sqrt(weights))
        modes = law.expansion(horizon).modes
        return LagSamples(lags, np.exp(-np.outer(lags - 1, modes.rates)) @ modes.weights.real, np.sqrt(weights))
    if horizon <= LONGEST_DENSE:
        return LagSamples(np.arange(1.0, horizon + 1), law.first_coefficients(horizon), np.ones(horizon))
    ends_early = law.tail_energy(horizon // 100).value <= EPSILON**2 * law.tail_energy(0).value
    return FrequencySamples(law, near) if ends_early else _scattered(law, horizon)
