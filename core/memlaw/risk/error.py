"""The difference between a law's kernel and a candidate's, on the unit circle."""

from dataclasses import dataclass
from types import SimpleNamespace

import mpmath
import numpy as np
from numpy.typing import NDArray

from memlaw.kernels.modes import Modes
from memlaw.kernels.state_space import StateSpace
from memlaw.kernels.transfer import HEAD, TAIL, WHOLE
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Complexes, Floats

Candidate = Law | Modes | StateSpace

_BELOW_ALL_SCALES = 1e-17


@dataclass(frozen=True)
class Sample:
    """The error smooth + z^L·delayed at some frequencies, with `rounding` and `drift` as in `Transfer`."""

    smooth: Complexes
    delayed: Complexes
    rounding: Floats
    drift: Floats


class KernelError:
    """a − b, where b is the candidate cut at `context`, at frequencies from `lowest` up."""

    def __init__(self, law: Law, candidate: Candidate, context: int | None) -> None:
        self._context = context
        slowest_scale = min(1 / law.resonance, 1 / (context or 1))
        # The integrand peaks at 0, at π if the spectrum does, and at the candidate's own poles.
        self.singularities = np.array([np.pi + 0.5j / np.sqrt(law.resonance)])
        self._candidate: Modes | StateSpace | None = None
        if isinstance(candidate, Law):
            self.lowest = _BELOW_ALL_SCALES * slowest_scale
            step = min(law.quadrature_step, candidate.quadrature_step)
            rates = min(law, candidate, key=lambda each: each.tail_exponent).modes_down_to(self.lowest, step).rates
            self._target = Modes(step * rates * law.density(rates, np), rates)
            self._difference = Modes(step * rates * _density_difference(law, candidate, rates), rates)
        else:
            self.lowest = _BELOW_ALL_SCALES * np.abs(candidate.singularities).min(initial=slowest_scale)
            self.singularities = np.append(self.singularities, candidate.singularities)
            self._target = law.modes_down_to(self.lowest)
            self._candidate = candidate

    def sample(self, frequencies: Floats, split: NDArray[np.bool_]) -> Sample:
        """The error as smooth + z^L·delayed. Where `split` is false, all of it is in `smooth`."""
        context = self._context or 0
        target = self._target.transfer(frequencies, context)
        if self._candidate is None:
            difference = self._difference.transfer(frequencies, context)
        else:
            difference = target - self._candidate.transfer(frequencies, context)
        if self._context is None:
            whole = difference.parts[WHOLE]
            return Sample(whole, np.zeros_like(whole), difference.rounding[WHOLE], difference.drift[WHOLE])

        def select(errors: Floats) -> Floats:
            return np.where(split, errors[WHOLE] + errors[TAIL], errors[HEAD])

        joined = difference.parts[HEAD] + np.exp(-1j * float(context) * frequencies) * target.parts[TAIL]
        return Sample(
            np.where(split, difference.parts[WHOLE], joined),
            np.where(split, target.parts[TAIL] - difference.parts[TAIL], 0),
            select(difference.rounding) + target.rounding[TAIL],
            select(difference.drift),
        )


def _density_difference(law: Law, candidate: Law, rates: Floats) -> Floats:
    own = law.density(rates, np)
    difference: Floats = own - candidate.density(rates, np)
    if np.abs(difference) @ rates >= 0.03 * np.abs(own) @ rates:
        return difference
    # Close laws cancel. A context of our own keeps the precision away from other threads.
    context = mpmath.mp.clone()
    context.dps = 50
    functions = SimpleNamespace(
        pi=context.pi,
        sin=context.sin,
        gamma=context.gamma,
        exp=np.frompyfunc(context.exp, 1, 1),
        expm1=np.frompyfunc(context.expm1, 1, 1),
    )
    precise = np.frompyfunc(context.mpf, 1, 1)(rates)
    return np.asarray(law.density(precise, functions) - candidate.density(precise, functions), dtype=float)
