"""The best forecast of a law further ahead, as a kernel that reads the same input."""

import math
from collections import Counter
from functools import cached_property, lru_cache, partial
from typing import Any, get_args

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.transfer import WHOLE, Transfer
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import Law
from memlaw.laws.seasonal_arfima import SeasonalArfima, cut_transfer
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.convolution import integrated, reciprocal
from memlaw.numerics.sums import finite_sum
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.ahead import InnovationsAhead, ProcessAhead
from memlaw.prediction.cuts import cut_risk
from memlaw.prediction.lead import LONGEST_LEAD, Lead, Predict
from memlaw.prediction.process import Window

# What belongs to the input, and so does not change with the lead.
_OF_THE_INPUT = (
    *("singularities", "peaks", "degree", "extremes", "spectrum_floor", "resonance", "process", "process_peaks"),
    *("input_peaks", "log_whitening", "log_whitening_below", "root_spectrum"),
    *("kernel_singularities", "process_singularities", "has_finite_energy"),
)


class Ahead(Law):
    """`shocks` is the same `lead` for the coming innovations: how each of them moves what is forecast.

    Gaps, energies and the risk of a cut are those of all rows that count. The kernel is that of the last row.
    """

    def __init__(self, law: Law, lead: Lead, shocks: Lead, differences: int) -> None:
        self._law, self.lead, self.shocks = law, lead, shocks
        self.kind, self.variance, self.input, self.differences = law.kind, law.variance, law.input, differences
        # Seasons mix further ahead, so the kernel is no longer one season's.
        known_lags = law.known_lags or SeasonalArfima.known_lags * (law.period > 1)
        vars(self).update(known_lags=known_lags, trusted_share=law.trusted_share)
        self._expansion = lru_cache(4)(self._expansion_to)

    @property
    def one_step(self) -> Law:
        return self._law

    @property
    def is_zero(self) -> bool:
        return self.one_step.is_zero or not self.window.order

    @property
    def kernel_key(self) -> object:
        return self.one_step.kernel_key, self.lead.responses.tobytes()

    @property
    def cycle(self) -> int:
        return self.one_step.cycle * self.one_step.period

    @property
    def rank(self) -> float:
        return min(self.one_step.rank, self.window.order)

    def _expansion_to(self, longest: float) -> Expansion:
        if self.known_lags:
            return Expansion(self.first_coefficients(int(min(max(longest, self.degree), self.known_lags))))
        return self.lead.moved(self.one_step.expansion(longest + len(self.lead)))

    def expansion(self, longest: float) -> Expansion:
        return self._expansion(longest)

    def whitened(self, longest: float) -> Expansion:
        return self.lead.moved(self.one_step.whitened(longest + len(self.lead)))

    def first_coefficients(self, count: int) -> Floats:
        return self.lead.kernel(self.one_step.first_coefficients(count + len(self.lead) - 1))

    def tail_energy(self, context: int) -> Approximation:
        return self._on_white_noise.gap(context)

    def _squares(self, law: Laplace, lags: Floats) -> Floats:
        """For a kernel on innovations, whose path has the kernel itself in each row, moved forward."""
        values = law.coefficients(lags[:, None] + np.arange(len(self.lead)))
        return np.mean(values**2, axis=1) if self.lead.is_path else (values @ self.lead.readout) ** 2

    def energy_between(self, context: int, horizon: int) -> Approximation:
        if not self.has_finite_energy and (law := self.one_step.mixture):
            # There are no tails to subtract.
            return Approximation(finite_sum(partial(self._squares, law), context + 1.0, float(horizon)))
        if not self.lead.is_path:
            return super().energy_between(context, horizon)
        first, last = self.tail_energy(min(context, horizon)), self.tail_energy(horizon)
        return Approximation(first.value - last.value, (first.error + last.error) * (context < horizon))

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        if not self.known_lags:
            return super().transfer(frequencies, context)
        own, values = self.one_step.transfer(frequencies, None), self.one_step.first_coefficients(len(self.lead))
        readout, firsts = (
            Expansion(each).transfer(frequencies, None)
            for each in (self.lead.readout, self.lead.filtered(values)[-2::-1])
        )
        # With real coefficients, a polynomial in 1/z is the conjugate of that in z.
        parts = readout.parts.conj()[WHOLE] * own.parts[WHOLE] - (firsts.parts[WHOLE] * frequencies.z).conj()
        rounding = readout.rounding * np.abs(own.parts) + np.abs(readout.parts) * own.rounding + firsts.rounding
        whole = Transfer.exact(np.tile(parts, (3, 1)), np.tile(rounding[WHOLE] / EPSILON, (3, 1)))
        return cut_transfer(self, whole, frequencies, context)

    def change_below(self, edge: Frequencies, depths: Floats, damping: float = 0.0) -> Complexes:
        at_anchor = Modes(np.ones(1), np.zeros(1), np.array([edge.anchor]))
        return self.lead.factor(at_anchor) * self.one_step.change_below(edge, depths, damping)

    @cached_property
    def _tail_share(self) -> float:
        """The factor by which the lead multiplies the gap of a long window."""
        law, lags = self.one_step, np.arange(len(self.lead))
        if law.period > 1 or not law.is_process:
            return self.lead.quadratic(1.0 * (lags % law.period == 0))
        angles, strengths = np.array([*law.singularities.items()]).reshape(-1, 2).T
        shares = strengths**2 * (1 + (angles % np.pi != 0))
        return max(self.lead.quadratic(np.cos(np.outer(lags, angles)) @ shares), 0) / (shares.sum() or 1)

    def leading_gap(self, context: Any) -> Any:
        leading = self.one_step.leading_gap(context)
        return None if leading is None else self._tail_share * leading

    @cached_property
    def _on_white_noise(self) -> InnovationsAhead:
        law, best_error = self.one_step, float(self.shocks.responses @ self.shocks.responses)
        order = law.window.order if law.reads_innovations or law.is_zero else math.inf
        return InnovationsAhead(law.expansion, law.tail_energy, order, self.lead, best_error)

    @cached_property
    def window(self) -> Window:
        law = self.one_step
        if law.reads_innovations or law.is_zero:
            return self._on_white_noise
        whitening = np.append(1, -law.first_coefficients(len(self.lead) - 1))
        return ProcessAhead(law.process, whitening, self.lead, lambda: self._tail_share)

    def by_season(self, context: int = 0) -> list[tuple[float, Law, int]]:
        period, count, predict = self.one_step.period, len(self.lead), self.lead.predict
        if period == 1 or self.differences:
            return []
        # The forecast i steps ahead is one season's, ⌈i/period⌉ steps ahead, and reads only that season's values.
        steps = [(count - 1) % period] if predict == "value" else range(min(period, count))
        alike = Counter(((count - 1 - step) // period + 1, (context + step) // period) for step in steps)
        power = {"value": 0, "path": 1, "mean": 2}[predict]
        return [
            (seasons * (leads / count) ** power, ahead(self.one_step.season, leads, predict), cycles)
            for (leads, cycles), seasons in alike.items()
        ]

    def closed_cut_risk(self, context: int) -> Approximation | None:
        if self.known_lags and not self.by_season():
            return cut_risk(self.process, self.one_step.first_coefficients, self.cycle, self.lead, context)
        return super().closed_cut_risk(context)


for _name in _OF_THE_INPUT:
    setattr(Ahead, _name, property(lambda self, name=_name: getattr(self.one_step, name)))  # type: ignore[misc]


def check_lead(lead: int, predict: Predict) -> None:
    require_whole("lead", lead, 1, LONGEST_LEAD)
    if predict not in get_args(Predict):
        raise InputError("out_of_range", "predict", f"{predict!r} is unknown.", "Give 'value', 'mean' or 'path'.")


def ahead(law: LawLike, lead: int = 1, predict: Predict = "value", *, differences: int | None = None) -> Law:
    """A law whose kernel is the best forecast at this lead, of the series before so many differences."""
    law = as_law(law)
    check_lead(lead, predict)
    if lead == 1:
        return law
    return ahead_of_kernel(
        law, law.reads_innovations, int(lead), predict, law.differences if differences is None else differences
    )


def ahead_of_kernel(law: Law, reads_innovations: bool, lead: int, predict: Predict, differences: int) -> Ahead:
    """The forecast that is best if the law's kernel is right for this kind of input."""
    kernel = law.first_coefficients(lead - 1)
    with np.errstate(over="ignore", invalid="ignore"):
        shocks = np.append(1, kernel) if reads_innovations else reciprocal(np.append(1, -kernel))
        rows = np.array([np.eye(1, lead)[0] if reads_innovations else shocks, shocks])
        rows = integrated(rows, differences + (predict == "mean"))
    if not np.abs(rows).max() < 1e60:
        cause = "Its forecasts grow beyond the range of doubles."
        raise InputError("out_of_range", "lead", cause, "Give a shorter lead, or a stable kernel.")
    own, coming = (Lead(each / (lead if predict == "mean" else 1), predict) for each in rows)
    return Ahead(law, own, coming, differences)
