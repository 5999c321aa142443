"""What the spectral integral squares: the error of a kernel, or the ratio of two whitening filters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.state_space import StateSpace
from memlaw.kernels.transfer import HEAD, TAIL, WHOLE, Transfer
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import Law, power_change
from memlaw.numerics.arithmetic import with_digits
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.outcomes import EPSILON

Candidate = Law | Modes | Expansion | StateSpace


@dataclass(frozen=True)
class Sample:
    """The error smooth + e^(−iL·offset)·delayed at some frequencies, with `rounding` and `drift` as in `Transfer`."""

    smooth: Complexes
    delayed: Complexes
    rounding: Floats
    drift: Floats

    @classmethod
    def plain(cls, values: Complexes, rounding: Floats, drift: Floats | None = None) -> "Sample":
        return cls(values, np.zeros_like(values), rounding, np.zeros_like(rounding) if drift is None else drift)

    def times(self, sizes: Floats) -> "Sample":
        return Sample(*(each * sizes for each in vars(self).values()))


class SpectralError(ABC):
    """A function on the circle whose mean square is a risk. `resonance` says how noisy its values are."""

    context: int | None = None
    resonance: float
    singular: set[float]
    peaks: Complexes
    degree: int

    @abstractmethod
    def sample(self, frequencies: Frequencies, split: NDArray[np.bool_]) -> Sample:
        """Where `split` is false, all of it is in `smooth`."""

    @abstractmethod
    def sample_below(self, edge: Frequencies, depths: Floats) -> Sample:
        """Its values from a tiny offset down to offset·e^depth, times e^(depth/2)."""


class KernelError(SpectralError):
    """√spectrum·(a − b), where b is the candidate cut at `context`. With `cuts_law`, a is cut there too."""

    def __init__(self, law: Law, candidate: Candidate, context: int | None, *, cuts_law: bool = False) -> None:
        self._law, self._candidate, self.context, self._cuts_law = law, candidate, context, cuts_law
        self.resonance = law.resonance
        self.singular = {*law.singularities, *(candidate.singularities if isinstance(candidate, Law) else ())}
        self.peaks = np.append(law.input_peaks, candidate.peaks)
        self.degree = max(law.degree, candidate.degree)

    def _difference(self, target: Transfer, frequencies: Frequencies) -> Transfer:
        law, candidate = self._law, self._candidate
        if isinstance(candidate, Law) and law.has_kernel_of(candidate):
            return Transfer.exact(np.zeros_like(target.parts), np.zeros_like(target.rounding))
        if isinstance(candidate, Law) and law.mixture and candidate.mixture and candidate.has_finite_energy:
            reach = min(frequencies.nearest, 1 / (self.context or 1))
            return _modes_of_difference(law.mixture, candidate.mixture, reach).transfer(frequencies, self.context)
        return target + candidate.transfer(frequencies, self.context).times(-1)

    def _unweighted(self, frequencies: Frequencies, split: NDArray[np.bool_]) -> Sample:
        target = self._law.transfer(frequencies, self.context)
        difference = self._difference(target, frequencies)
        if self.context is None:
            return Sample.plain(difference.parts[WHOLE], difference.rounding[WHOLE], difference.drift[WHOLE])

        def select(errors: Floats) -> Floats:
            return np.where(split, errors[WHOLE] + errors[TAIL], errors[HEAD])

        tail = target.parts[TAIL] * (not self._cuts_law)
        joined = difference.parts[HEAD] + np.exp(-1j * float(self.context) * frequencies.offsets) * tail
        return Sample(
            np.where(split, difference.parts[WHOLE], joined),
            np.where(split, tail - difference.parts[TAIL], 0),
            select(difference.rounding) + target.rounding[TAIL] * (not self._cuts_law),
            select(difference.drift),
        )

    def sample(self, frequencies: Frequencies, split: NDArray[np.bool_]) -> Sample:
        return self._unweighted(frequencies, split).times(self._law.root_spectrum(frequencies))

    def sample_below(self, edge: Frequencies, depths: Floats) -> Sample:
        """Down there the error is a constant plus powers of the offset."""
        law, at_edge = self._law, self._unweighted(edge, np.array([False]))
        damping = 0.5 - law.singularities.get(edge.anchor, 0.0)
        flat = np.exp(damping * depths)
        values = at_edge.smooth * flat + (0 if self._cuts_law else law.change_below(edge, depths, damping))
        if isinstance(self._candidate, Law) and self.context is None:
            values -= self._candidate.change_below(edge, depths, damping)
        sample = Sample.plain(values, flat * at_edge.rounding, flat * at_edge.drift)
        return sample if law.reads_innovations else sample.times(np.exp(-law.log_whitening_below(edge, depths).real))


class WhiteningError(SpectralError):
    """W_reference/W_law − 1. Its mean square is the risk of predicting one process as if it were the other."""

    def __init__(self, law: Law, reference: Law) -> None:
        self._law, self._reference = law, reference
        self.resonance = max(
            min(each.extremes.least, 1) ** -2 if each.reads_innovations else each.resonance for each in (law, reference)
        )
        self.singular = {*law.singularities, *reference.singularities}
        self.peaks = np.append(law.process_peaks, reference.process_peaks)
        self.degree = max(law.degree, reference.degree)

    def sample(self, frequencies: Frequencies, split: NDArray[np.bool_]) -> Sample:
        own, other = self._law.log_whitening(frequencies), self._reference.log_whitening(frequencies)
        values = np.expm1(other - own)
        return Sample.plain(values, 4 * EPSILON * (np.abs(own) + np.abs(other)) * np.abs(1 + values))

    def sample_below(self, edge: Frequencies, depths: Floats) -> Sample:
        own, other = (each.log_whitening_below(edge, depths) for each in (self._law, self._reference))
        own_d, other_d = (each.process_singularities.get(edge.anchor, 0.0) for each in (self._law, self._reference))
        d = other_d - own_d
        values = np.expm1(other - own) * np.exp(depths / 2) + np.exp(other - own) * d * power_change(d, depths, 0.5)
        return Sample.plain(values, 4 * EPSILON * np.abs(values))


def is_infinite(law: Law, candidate: Law) -> bool:
    """Whether the uncut candidate leaves a pole of strength ½ or more."""
    return leaves_pole(law.singularities, candidate.kernel_singularities)


def leaves_pole(poles: dict[float, float], removed: dict[float, float]) -> bool:
    """Whether, at some frequency, the first d exceeds the second by ½ or more."""
    return any(0.5 - poles.get(frequency, 0.0) + removed.get(frequency, 0.0) <= 0 for frequency in poles | removed)


def _modes_of_difference(law: Laplace, candidate: Laplace, reach: float) -> Modes:
    step = min(law.quadrature_step, candidate.quadrature_step)
    slowest = min(law.slowest_log_rate(reach), candidate.slowest_log_rate(reach))
    rates = max(law, candidate, key=lambda each: each.rate_scales[1]).rates(slowest, step)
    own = law.density(rates)
    difference = own - candidate.density(rates)
    if np.abs(difference) @ rates < 0.03 * np.abs(own) @ rates:
        # Close laws cancel.
        with with_digits(50) as arithmetic:
            precise = arithmetic.number(rates)
            difference = (law.density(precise, arithmetic) - candidate.density(precise, arithmetic)).astype(float)
    return Modes(step * rates * difference, rates)
