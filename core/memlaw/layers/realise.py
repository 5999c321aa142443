"""One kernel as one channel of a layer: its stored parameters, and the risk that the layer then has."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import NO_MODES, SLOWEST_RATE, Modes
from memlaw.laws.explicit import Exponential
from memlaw.laws.law import Law
from memlaw.layers.arithmetic import Arithmetic, Doubts
from memlaw.layers.targets import TARGETS, Channel, Format
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.risk.excess import zero_memory_risk
from memlaw.risk.lag_sum import LONGEST_SHORT
from memlaw.stability.capped import GreedyFits
from memlaw.state.optimal.bounds import bounds_curve, state_bounds
from memlaw.state.optimal.budget import state_budget
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.samples import PenalisedSamples, decay_samples

_ALLOWED_GROWTH = 2.0  # without a tolerance, rounding may multiply the risk by this much,
# or leave this share of the kernel's energy. Otherwise a kernel that is exact could never be rounded.
_NEGLIGIBLE_SHARES = {"float64": 1e-14, "float32": 1e-6, "bfloat16": 1e-6}
_AIMED_SHARE = 1e-4  # of that negligible risk, down to which it is still worth fitting again
_STATED_SHARE = 0.1  # a risk that the layer's last bits can move by more is given as a cap
_SLIGHT_GROWTH = 1.1  # if rounding costs more, the decays are fitted again
_STRENGTHS = (1e3, 30, 1)  # of the penalty on the weights. Decays that start close part only under a strong one.
_MOST_SPARE_STATES = 4  # that are tried where rounding takes the fewest past a tolerance
_POSITIVE_GAIN = 300.0  # times the kernel's norm. Positive decays need weights that cancel, and float32 must hold them.
_POSITIVE_SHARE = 0.01  # without a tolerance, positive decays may miss this much of the kernel's energy

# Every layer needs a mode.
_SILENT = Modes(np.zeros(1), np.ones(1))


class ExportRow(Result, eq=False):
    """One kernel of an `Export`.

    Attributes
    ----------
    modes : int
        Its real states. A mode that oscillates takes two.
    risk : float or Unresolved
        Its excess risk as the layer computes it. For a filter, that is the sum of the squared errors of the taps.
    relative_risk : float or Unresolved
        `risk` as a share of that of a layer whose output is 0. For a filter, that is the sum of the squared taps.
    exact_risk : float or Unresolved
        The excess risk before rounding.
    kernel : Modes
        What the layer computes from the rounded parameters.

    Examples
    --------
    >>> import memlaw
    >>> (row,) = memlaw.export(memlaw.Fractional(0.3), 4, "s4d").rows
    >>> print(row.modes, f"{row.risk:.1e}", f"{row.relative_risk:.1e}")
    4 9.0e-05 2.8e-04
    """

    modes: int
    risk: float | Unresolved
    relative_risk: float | Unresolved
    exact_risk: float | Unresolved
    kernel: Modes


class _Rounded(NamedTuple):
    channel: Channel
    kernel: Modes
    risk: float | Unresolved
    penalties: Floats


@dataclass(frozen=True)
class Layer:
    """A format with its options. Its methods choose and round the kernel of one channel."""

    format: Format
    arithmetic: Arithmetic
    step: float
    horizon: int | None

    def realised(self, law: Law, modes: int | Modes | None, tolerance: float | None) -> tuple[Channel, ExportRow]:
        """With a kernel, with so many states, or with the fewest that are found to meet the tolerance."""
        if isinstance(modes, Modes):
            return self._of_kernel(law, modes, tolerance, is_designed=False)
        if modes is not None:
            best = state_bounds(law, modes, self.horizon)
            if self._can_hold(best.kernel):
                return self._of_kernel(law, best.kernel, tolerance)
            energy = ceiling(zero_memory_risk(law, self.horizon))
            tolerance = tolerance or max(_ALLOWED_GROWTH * ceiling(best.upper), _POSITIVE_SHARE * energy)
            return self._of_positive_decays(law, best.kernel, [int(modes)], tolerance)
        assert tolerance is not None
        budget = state_budget(law, tolerance, self.horizon)
        if not self._can_hold(budget.kernel):
            counts = range(budget.modes, min(2 * budget.modes + _MOST_SPARE_STATES, MOST_MODES) + 1)
            return self._of_positive_decays(law, budget.kernel, counts, tolerance)
        try:
            return self._of_kernel(law, budget.kernel, tolerance)
        except InputError as error:
            if error.code != "rounding_breaks_kernel":
                raise
            bounds = bounds_curve(law, self.horizon)
            for states in range(budget.modes + 1, min(budget.modes + _MOST_SPARE_STATES, MOST_MODES) + 1):
                try:
                    return self._of_kernel(law, bounds(states).kernel, tolerance)
                except InputError:
                    continue
            raise

    def _can_hold(self, kernel: Modes) -> bool:
        return not (TARGETS[self.format].is_real and kernel.frequencies.any())

    def _of_positive_decays(
        self, law: Law, best: Modes, counts: Sequence[int], tolerance: float
    ) -> tuple[Channel, ExportRow]:
        """In place of the `best` kernel, with the first of these numbers of states that meets the tolerance."""
        # Under a horizon or at a filter's end, decays far slower than that can only cancel each other.
        margin = max(self.arithmetic.unit, 0.01 * float(best.rates.min(initial=1)))
        gain = _POSITIVE_GAIN * float(np.linalg.norm(best.coefficients(min(self.horizon or 4096, 4096))))
        fits, least = GreedyFits(decay_samples(law, self.horizon, margin), margin, gain), math.inf
        designer = GeneralDesigner(law, self.horizon)
        for states in counts:
            kernel, risk = designer.score(fits.best(states, NO_MODES).modes)
            if (risk := law.variance * ceiling(risk)) <= tolerance:
                channel, row = self._of_kernel(law, kernel, math.inf)
                if (risk := ceiling(row.risk)) <= tolerance:
                    return channel, row
            least = min(least, risk)
        cause = (
            f"The best kernel has negative or complex decays, and {self.format} has only positive ones. "
            f"The least risk found with up to {counts[-1]} of those is {least:.3g}."
        )
        raise InputError("not_applicable", "format", cause, f"Use s4d or lru, or a tolerance of {1.1 * least:.2g}.")

    def _of_kernel(
        self, law: Law, kernel: Modes, tolerance: float | None, *, is_designed: bool = True
    ) -> tuple[Channel, ExportRow]:
        if not self._can_hold(kernel):
            cause = f"This kernel has negative or complex decays, and {self.format} has only positive ones."
            raise InputError("not_applicable", "format", cause, "Use s4d or lru, or give modes in place of a kernel.")
        designer, energy = GeneralDesigner(law, self.horizon), ceiling(zero_memory_risk(law, self.horizon))
        exact_risk = scaled(designer.score(kernel).risk, law.variance)
        negligible = _NEGLIGIBLE_SHARES[self.arithmetic.precision] * energy
        tolerance = tolerance or max(_ALLOWED_GROWTH * ceiling(exact_risk), negligible)
        if ceiling(exact_risk) > tolerance:
            cause = f"Even without rounding, this kernel's risk is {ceiling(exact_risk):.3g}."
            raise InputError("tolerance_out_of_reach", "tolerance", cause, "Give more modes, or a larger tolerance.")

        if is_designed and len(kernel):
            aim = min(max(_SLIGHT_GROWTH * ceiling(exact_risk), _AIMED_SHARE * negligible), tolerance)
            channel, computed, risk, _ = self._refitted(law, designer, kernel, aim)
        else:
            channel, computed, risk, _ = self._rounded(law, designer, kernel if len(kernel) else _SILENT, None)
        if not ceiling(risk) <= tolerance:
            reached = f"{'as much as ' * isinstance(risk, Unresolved)}{ceiling(risk):.3g}"
            cause = f"Rounding takes the risk from {ceiling(exact_risk):.3g} to {reached}."
            raise self._broken(cause, f"a tolerance of {1.1 * ceiling(risk):.2g}")
        return channel, ExportRow(kernel.states, risk, scaled(risk, 1 / (energy or 1)), exact_risk, computed)

    def _refitted(self, law: Law, designer: GeneralDesigner, kernel: Modes, aim: float) -> _Rounded:
        """The best kernel may have decays that are too slow to hold, or so close that their weights cancel."""
        # Its error is orthogonal to its modes, so it can stand in for a long filter, whose spectrum is dear.
        is_long = law.reads_innovations and law.degree > LONGEST_SHORT and not self.horizon
        sampler = GeneralDesigner(Exponential(kernel)) if is_long else designer
        best = self._rounded(law, designer, kernel, sampler)
        kernel = _with_room(kernel, self.arithmetic.unit)
        for strength in _STRENGTHS:
            if ceiling(best.risk) <= aim:
                break
            plain = sampler.fitter(kernel)
            samples = PenalisedSamples(plain.samples, len(kernel), strength * float(np.median(best.penalties)))
            fitter = replace(plain, samples=samples, slowest=self.arithmetic.unit)
            kernel = fitter.improved(fitter.weighted(kernel), steps=30, progress=1e-2).modes
            with suppress(InputError):
                best = min(best, self._rounded(law, designer, kernel, sampler), key=lambda each: ceiling(each.risk))
        return best

    def _rounded(self, law: Law, designer: GeneralDesigner, kernel: Modes, sampler: GeneralDesigner | None) -> _Rounded:
        """With a `sampler`, the weights are fitted to the rounded decays."""
        arithmetic = self.arithmetic
        bank = TARGETS[self.format].bank(kernel, self.step, arithmetic)
        if not self.horizon and bank.rates.min() <= SLOWEST_RATE:
            raise self._broken(f"The slowest decay, exp(−{kernel.rates.min():.2g}), rounds to 1.")
        samples = (sampler or designer).fitter(bank.kernel(np.ones(len(kernel)))).samples
        doubts = Doubts(bank, arithmetic, samples, self.horizon)

        def with_weights(weights: Complexes) -> _Rounded:
            readout = bank.readout(weights)
            readout = arithmetic.stored(readout.real) + 1j * arithmetic.stored(readout.imag)
            computed = bank.kernel(readout)
            risk = designer.score(computed).risk
            if (doubt := doubts.of(computed, ceiling(risk))) > _STATED_SHARE * ceiling(risk):
                risk = Unresolved(ceiling(risk) + doubt)
            return _Rounded(Channel(bank.stored, readout), computed, scaled(risk, law.variance), doubts.penalties)

        choices = [kernel.weights, doubts.best_weights()] if sampler else [kernel.weights]
        return min(map(with_weights, choices), key=lambda each: ceiling(each.risk))

    def _broken(self, cause: str, *others: str) -> InputError:
        can_widen = self.arithmetic.precision != ("float32" if self.format == "mamba" else "float64")
        remedies = ["fewer modes", *["a higher precision"] * can_widen, *others]
        return InputError("rounding_breaks_kernel", "precision", cause, f"Use {', or '.join(remedies)}.")


def _with_room(kernel: Modes, slowest: float) -> Modes:
    """Modes that were too slow start a factor of 3 apart, since equal ones would never part again."""
    ranks = np.argsort(np.argsort(kernel.rates))
    floors = slowest * 3.0 ** np.minimum(ranks, np.count_nonzero(kernel.rates < slowest))
    return Modes(kernel.weights, np.maximum(kernel.rates, floors), kernel.frequencies)
