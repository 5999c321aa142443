"""The log-determinant of a block beside its Fisher–Hartwig expansion (73), and the crossover as poles merge."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from memlaw.errors import InputError, require_whole
from memlaw.laws.factors import Factors
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import LONGEST
from memlaw.numerics.circle import angle_between
from memlaw.outcomes import EPSILON, Approximation, Unresolved, unless_underflowed
from memlaw.printing import printed


@printed
@dataclass(frozen=True)
class Expanded:
    """Singularities within 1/length of each other form a cluster. `expansion` is None if one is as strong as ½.

    `doubling` is log det Γ_2T − log det Γ_T. Far from a crossover it tends to `doubling_limit`.
    """

    length: int
    log_determinant: float | Unresolved
    expansion: float | None
    constant: float | None
    strongest_cluster: float
    doubling: float | Unresolved
    doubling_limit: float
    resolution: float


class FisherHartwig:
    """An interior pole counts twice, at its frequency and at the mirror image."""

    def __init__(self, law: LawLike) -> None:
        if not (law := as_law(law)).is_process:
            cause = "The expansion is for spectra with fractional poles, and this law has none."
            raise InputError("not_applicable", "law", cause, "Give a fractional, poles or seasonal law.")
        self._law = law
        factors = Factors({frequency: d for frequency, d in law.singularities.items() if d}, np.ones(1), np.ones(1))
        self._strengths = factors.strengths
        self._distances = np.abs(angle_between(factors.angles[:, None], factors.angles))

    @property
    def is_uniform(self) -> bool:
        """Whether (71) holds, so that the O(1) term is bounded wherever the poles lie."""
        return bool((self._strengths >= 0).all()) and math.fsum(self._strengths) < 0.5

    @property
    def doubling_limits(self) -> tuple[float, float | None]:
        """With all singularities apart, and with all of them merged if that leaves the law stationary."""
        total = math.fsum(self._strengths)
        merged = total**2 * math.log(2) if abs(total) < 0.5 else None
        return float(self._strengths @ self._strengths) * math.log(2), merged

    def at(self, length: int) -> Expanded:
        require_whole("length", length, 1, LONGEST)
        d, distances, process = self._strengths, self._distances, self._law.process
        _, labels = csgraph.connected_components(distances * length < 1, directed=False)
        clusters = np.bincount(labels, d)
        # Any of a cluster's positive poles can be the ones that merge.
        strongest = float(np.bincount(labels, np.maximum(d, 0)).max(initial=0))
        expansion = float(-d @ np.log(np.sin(distances / 2) + 1 / length) @ d) if strongest < 0.5 else None
        first, second = process.log_determinant(int(length)), process.log_determinant(2 * int(length))
        error = first.error + second.error + 4 * EPSILON * second.value
        doubling = Approximation(second.value - first.value, error, first.cap)
        values = first.resolved(), 0.0 if length >= process.order else doubling.resolved()
        logarithm, added = values if self._law.is_zero or length >= process.order else map(unless_underflowed, values)
        return Expanded(
            int(length),
            logarithm,
            expansion,
            None if expansion is None or isinstance(logarithm, Unresolved) else logarithm - expansion,
            strongest,
            added,
            float(clusters @ clusters) * math.log(2),
            length * float(distances[distances > 0].min(initial=math.inf)),
        )
