"""The best decays for a path, whose leads share one state and have a readout each."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import Modes
from memlaw.kernels.path import PathModes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, unless_rounded_away
from memlaw.risk.rows import path_risk
from memlaw.state.optimal.components import Components, StackedHankel
from memlaw.state.optimal.designer import Scored
from memlaw.state.optimal.fitting import least_squares
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.levels import Levels
from memlaw.state.optimal.samples import LONGEST_DENSE, FrequencySamples, LagSamples, Samples
from memlaw.state.optimal.weighted_hankel import LARGEST_DENSE, WeightedHankel

_MOST_COMPONENTS = 24
_ROWS = 256  # leads at a time, to limit memory


class PathLevels(Levels):
    """Each matrix is a stack, between the test vectors of the one-step kernel."""

    def __init__(self, law: Law, horizon: int | None, components: Components) -> None:
        super().__init__(law.one_step, horizon)
        self._components, self._share = components, 1.0
        if not horizon and (far := law.one_step.leading_gap(10**6)):
            self._share = law.leading_gap(10**6) / far

    def _left_out(self, decades: int) -> float:
        return self._share * super()._left_out(decades)

    def _built(self, decades: int, growth: float) -> StackedHankel:
        rows = self._rows_within_horizon(decades)
        rows = min(rows, LARGEST_DENSE) if self._law.degree > LARGEST_DENSE else rows
        hankel = WeightedHankel(self._kernel_for(decades), rows, growth)
        return StackedHankel(map(hankel.pencil_for, self._components.leads), self._components.exact)


class PathDesigner(GeneralDesigner):
    """A fit is to the components. Its decays are scored with the best readout for each lead."""

    _lags = _endless = None

    def __init__(self, law: Law, horizon: int | None = None) -> None:
        if (horizon or 0) > LONGEST_DENSE:
            cause = "A path on a horizon is summed lag by lag, which takes too long here."
            raise InputError("out_of_range", "horizon", cause, f"Give at most {LONGEST_DENSE:,}, or none.")
        super().__init__(law, horizon)
        self._one_step, self._lead, self._components = law.one_step, law.lead, Components(law, _MOST_COMPONENTS)
        self._levels = PathLevels(law, horizon, self._components)

    def _rows(self, near: Modes) -> tuple[Samples, Iterator[Floats]]:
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

    def _samples(self, near: Modes) -> Samples:
        (samples, blocks), mixing = self._rows(near), self._components.mixing
        samples.target = reduce(np.add, (block @ mixing[index * _ROWS :][:_ROWS] for index, block in enumerate(blocks)))
        return samples

    def _scored(self, decays: Modes) -> Scored:
        samples, blocks = self._rows(decays)
        columns, solutions, total = samples.columns(decays)[0], [], 0.0
        for block in blocks:
            solutions.append(least_squares(columns, block)[0])
            total += np.sum((block - columns @ solutions[-1]) ** 2) / len(self._lead)
        kernel = PathModes.of_solution(decays, np.hstack(solutions))
        if not self._horizon:
            return Scored(kernel, path_risk(self._law, kernel, None))
        # A user reads each weight back as a size and a phase, which rounds both parts to the larger one.
        noise = (
            8 * EPSILON * float(np.abs(kernel.readouts).max(axis=0) @ np.linalg.norm(samples.basis(decays)[0], axis=0))
        )
        return Scored(kernel, unless_rounded_away(float(total), noise * (2 * math.sqrt(total) + noise)))


def _blocks(rows: Iterator[Floats]) -> Iterator[Floats]:
    """With a column for each row."""
    while block := list(islice(rows, _ROWS)):
        yield np.transpose(block)
