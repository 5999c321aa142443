"""The log-determinant of a block beside its Fisher–Hartwig expansion (73), and the crossover as poles merge."""

import math

import numpy as np
from scipy.sparse import csgraph

from memlaw.errors import InputError, require_whole
from memlaw.laws.factors import Factors
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import LONGEST
from memlaw.numerics.circle import angle_between
from memlaw.outcomes import EPSILON, Approximation, Unresolved, unless_underflowed
from memlaw.printing import Result


class Expanded(Result):
    """The log-determinant of a block's covariance, beside its Fisher–Hartwig expansion.

    A block of T values cannot tell apart singularities within 1/T of each other. They form a cluster.

    Attributes
    ----------
    length : int
        T.
    log_determinant : float or Unresolved
        The exact log det Γ_T of the covariance of T values, with innovations of variance 1.
    expansion : float or None
        (73), which is right up to a bounded term. None if `strongest_cluster` is ½ or more.
    constant : float or None
        That term: `log_determinant` − `expansion`. None if either is missing or unresolved.
    strongest_cluster : float
        The largest sum of the positive d in one cluster.
    doubling : float or Unresolved
        log det Γ_2T − log det Γ_T.
    doubling_limit : float
        What `doubling` tends to far from a crossover: log 2 times the sum of each cluster's squared d.
    resolution : float
        T times the least distance between two singularities. The crossover is near 1. Infinite without two of them.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.FisherHartwig(memlaw.Fractional(0.3)).at(1000)
    >>> round(found.log_determinant, 4), round(found.expansion, 4), round(found.constant, 4)
    (0.9187, 0.6217, 0.297)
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
    """How the log-determinant of a law's covariance grows with the length, and when nearby poles act as one.

    For singularities at the angles θ_j with the strengths d_j, log det Γ_T is
    −Σ_jk d_j·d_k·log(sin(|θ_j − θ_k|/2) + 1/T) plus a bounded term (Thm. 33, (73), E.9). A pole inside (0, π) counts
    twice, at its frequency and at the mirror image.

    Parameters
    ----------
    law : Law, SDK law or dict
        A fractional, poles or seasonal law.

    Raises
    ------
    InputError
        If the law is given by a kernel.

    Examples
    --------
    >>> import memlaw

    A slow cycle acts as one pole of twice its d, until the block is long enough to resolve it:

    >>> expansion = memlaw.FisherHartwig(memlaw.Cyclic([memlaw.Pole(1e-4, 0.1)]))
    >>> [round(expansion.at(length).doubling, 4) for length in (100, 10**7)]
    [0.0249, 0.0139]
    >>> [round(each, 4) for each in expansion.doubling_limits]
    [0.0139, 0.0277]
    """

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
        """The exact log-determinant and its expansion at one length.

        Parameters
        ----------
        length : int
            The number of values in the block, up to 10¹⁵.

        Returns
        -------
        Expanded

        Examples
        --------
        >>> import memlaw
        >>> round(memlaw.FisherHartwig(memlaw.Fractional(0.3)).at(10**9).constant, 4)
        0.297
        """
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
