"""The best decays for a path, whose leads share one state and have a readout each."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import islice

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.kernels.path import PathModes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, ceiling, scaled, unless_rounded_away
from memlaw.risk.excess import zero_memory_risk
from memlaw.risk.rows import path_risk
from memlaw.state.optimal.close_bound import close_bound
from memlaw.state.optimal.components import Components, StackedHankel
from memlaw.state.optimal.designer import MOST_MODES, Designer, Scored, first_true, never_rising, slowest_first
from memlaw.state.optimal.fitting import Fit, Fitter, least_squares
from memlaw.state.optimal.general import SAMPLING_ERROR
from memlaw.state.optimal.levels import coarse_growth
from memlaw.state.optimal.moves import reshaped, resized
from memlaw.state.optimal.samples import LONGEST_DENSE, FrequencySamples, LagSamples, Samples
from memlaw.state.optimal.weighted_hankel import LARGEST_DENSE, WeightedHankel

_MOST_COMPONENTS = 24
_REACH_FACTOR = 1000  # each level's Hankel matrix reaches this factor further
_DEEPEST_LEVEL = 10
_USUAL_RATIO = 4.0  # of a risk to its lower bound; it only steers `guess`
_ROWS = 256  # leads at a time, to limit memory


class PathDesigner(Designer):
    def __init__(self, law: Law, horizon: int | None = None) -> None:
        if (horizon or 0) > LONGEST_DENSE:
            cause = "A path on a horizon is summed lag by lag, which takes too long here."
            raise InputError("out_of_range", "horizon", cause, f"Give at most {LONGEST_DENSE:,}, or none.")
        self._law, self._one_step, self._lead, self._horizon = law, law.one_step, law.lead, horizon
        self._components = Components(law, _MOST_COMPONENTS)
        self._level, self._fit, self._scored = cache(self._hankel_at), cache(self._search), cache(self._score)

    def _hankel_at(self, level: int) -> StackedHankel:
        law, rows = self._one_step, _REACH_FACTOR**level * len(self._lead)
        rows = min(rows, (self._horizon + 1) // 2) if self._horizon else rows
        rows = min(rows, LARGEST_DENSE) if law.degree > LARGEST_DENSE else rows
        hankel = WeightedHankel(law.whitened(2 * rows + len(self._lead)), rows, coarse_growth(law))
        return StackedHankel(map(hankel.pencil_for, self._components.leads), self._components.exact)

    def _hankel(self, states: int) -> StackedHankel:
        """One that reaches far enough for so many states."""
        for level in range(1, _DEEPEST_LEVEL + 1):
            hankel = self._level(level)
            if self._horizon or self._law.degree > LARGEST_DENSE:
                break
            context = _REACH_FACTOR**level * len(self._lead)
            left_out = self._law.leading_gap(context) or self._law.window.gap(context).value
            if left_out <= 0.05 * max(hankel.estimate(states), 1e-26 * hankel.estimate(0)):
                break
        return hankel

    def lower(self, states: int) -> float:
        return 0.0 if states >= self._law.rank else max(self._hankel(states).lower(states), self._close(states))

    @cached_property
    def _close(self) -> Callable[[int], float]:
        return close_bound(self._one_step, self._horizon, self._lead.readout, is_path=True) or (lambda _: 0.0)

    def guess(self, risk: float) -> int:
        return first_true(lambda count: _USUAL_RATIO * self._hankel(count).estimate(count) <= risk, 1, MOST_MODES)

    def meets(self, states: int, risk: float) -> bool:
        return self._fit(states).risk <= SAMPLING_ERROR * risk and ceiling(self._scored(states).risk) <= risk

    def is_exhausted(self, states: int) -> bool:
        fit = self._fit(states)
        return (fit.risk < 1e-20 * self._hankel(0).estimate(0) or fit.modes.states < states) and super().is_exhausted(
            states
        )

    def attempt(self, states: int, risk: float = math.inf) -> Scored:
        return self._scored(states)

    def best(self, states: int) -> Scored:
        return never_rising(self._scored, self.lower, states, lambda count: self._fit(count).risk / SAMPLING_ERROR**2)

    def _samples(self, near: Modes) -> tuple[Samples, Iterator[Floats]]:
        """With each lead's target, in blocks of leads."""
        law, lead, horizon = self._one_step, self._lead, self._horizon
        if horizon:
            values = law.first_coefficients(horizon + len(lead) - 1)
            return LagSamples(np.arange(1.0, horizon + 1), values[:horizon], np.ones(horizon)), _blocks(
                lead.kernels(values)
            )
        samples = FrequencySamples(law, near + Modes(np.ones(1), np.array([1 / len(lead)])))
        scales = samples.root_weights
        own = samples.weighted_target / np.where(scales > 0, scales, 1)
        rows = (scales * row for row in lead.transfers(own, samples.z, law.first_coefficients(len(lead))))
        return samples, _blocks(np.append(row.real, row.imag) for row in rows)

    def _fitter(self, near: Modes) -> Fitter:
        (samples, blocks), mixing = self._samples(near), self._components.mixing
        samples.target = np.sum([block @ mixing[index * _ROWS :][:_ROWS] for index, block in enumerate(blocks)], axis=0)
        horizon = self._horizon
        return Fitter(samples, 1e-9 / horizon, resolution=0.3 / horizon) if horizon else Fitter(samples, 1e-40)

    def _search(self, states: int) -> Fit:
        hankel = self._hankel(states + 1)
        states = min(states, hankel.rank)
        starts = [hankel.truncated(states), hankel.truncated(states + 1)]
        fitter = self._fitter(starts[0] + starts[1])
        fit = min(fitter.improved(resized(fitter, fitter.weighted(each), states), steps=4) for each in starts)
        fitter = self._fitter(fit.modes)
        return reshaped(fitter, fitter.improved(fitter.weighted(fit.modes), steps=40, progress=1e-3))

    def _score(self, states: int) -> Scored:
        decays = slowest_first(self._fit(states).modes)
        if not len(decays):
            return Scored(NO_MODES, scaled(zero_memory_risk(self._law, self._horizon), 1 / self._law.variance))
        samples, blocks = self._samples(decays)
        columns, solutions, total = samples.columns(decays)[0], [], 0.0
        for block in blocks:
            solutions.append(least_squares(columns, block)[0])
            total += np.sum((block - columns @ solutions[-1]) ** 2) / len(self._lead)
        kernel = PathModes.of_solution(decays, solution := np.hstack(solutions))
        if not self._horizon:
            return Scored(kernel, path_risk(self._law, kernel, None))
        noise = 8 * EPSILON * float(np.linalg.norm(columns, axis=0) @ np.abs(solution).max(axis=1))
        return Scored(kernel, unless_rounded_away(float(total), noise * (2 * math.sqrt(total) + noise)))


def _blocks(rows: Iterator[Floats]) -> Iterator[Floats]:
    """With a column for each row."""
    while block := list(islice(rows, _ROWS)):
        yield np.transpose(block)
