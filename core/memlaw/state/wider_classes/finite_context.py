"""Bounds on the paper's class A_r: r-state kernels that may be cut at any context."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from memlaw.context.predictor import finite_predictor
from memlaw.errors import InputError
from memlaw.kernels.modes import Modes
from memlaw.laws.explicit import Coefficients
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import LONGEST, Law
from memlaw.outcomes import Approximation, Unresolved, ceiling
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk
from memlaw.state.optimal.bounds import StateBounds, bounds_curve, state_bounds
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.weighted_hankel import WeightedHankel
from memlaw.state.wider_classes.paper_curves import PaperCurves

_LISTED_ROWS = 256  # of the matrix of a law that is known lag by lag
_MOST_CUTS = 3  # a kernel is designed for this many of the most promising contexts
_LONGEST_COLOURED_CUT = 2048  # the longest that is tried for a law that reads its observations


class FiniteContextBounds(Result):
    """A bracket on the least risk of a recurrence that may be cut off, from `finite_context_bounds`.

    Attributes
    ----------
    modes : int
        The number of real states.
    upper : float or Unresolved
        The excess risk of `kernel`, cut at `context`.
    lower : float
        No kernel of so many states has less, wherever it is cut.
    kernel : Modes
        The best kernel that was found.
    context : int or None
        The last lag that it keeps, or None if it is best left uncut.
    quadrature_upper : float, Unresolved or None
        The risk of the paper's own construction (26), the upper curve of its Fig. 1(a). This and the next are None
        unless the law is a mixture of decays with one sign.
    hankel_lower : float, Unresolved or None
        The lower curve of that figure (Lem. 9). It is a bound for contexts from 2,399.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.finite_context_bounds(memlaw.Coefficients([1.0] * 10), 1).context
    10
    """

    modes: int
    upper: float | Unresolved
    lower: float
    kernel: Modes
    context: int | None
    quadrature_upper: float | Unresolved | None = None
    hankel_lower: float | Unresolved | None = None


def finite_context_bounds(law: LawLike, modes: int) -> FiniteContextBounds:
    """`state_bounds` for recurrences that may also drop all the lags beyond a context of their choice.

    This is the paper's class A_r (Thm. 1). It is wider than that of `state_bounds`, because the window that a cut
    needs is not counted as state.

    Parameters
    ----------
    law : Law
        The memory.
    modes : int
        The number of real states, from 0 to 64. A mode that oscillates takes two.

    Returns
    -------
    FiniteContextBounds

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.finite_context_bounds(memlaw.Algebraic(1.1), 4)
    >>> print(f"{found.lower:.1e} to {found.upper:.1e}")
    4.1e-05 to 3.6e-04
    """
    return finite_context_curve(as_law(law))(modes)


def finite_context_curve(law: Law) -> Callable[[int], FiniteContextBounds]:
    """`finite_context_bounds` as a function of the number of states."""
    uncut, search = bounds_curve(law), _CutSearch(law)
    mixture = one_signed(law)
    curves = PaperCurves(mixture) if mixture else None

    def bounds(modes: int) -> FiniteContextBounds:
        endless = uncut(modes)
        if modes == 0 or law.is_zero:
            lower = 0.0 if isinstance(endless.lower, Unresolved) else endless.lower
            return FiniteContextBounds(modes, endless.upper, lower, endless.kernel, None)
        result = search.bounds(endless)
        if curves is None:
            return FiniteContextBounds(modes, *result)
        return FiniteContextBounds(modes, *result, curves.quadrature_upper(modes), curves.hankel_lower(modes))

    return bounds


class _CutSearch:
    """A kernel cut at L pays for the lags beyond L, and for its rank on the lags up to L."""

    def __init__(self, law: Law) -> None:
        self._law = law
        # A seasonal kernel's matrix is that of one season, with `period` rows for each of its rows.
        self._season, self._period = law.season, law.period
        self._section = cache(self._section_of)

    def _section_of(self, rows: int) -> tuple[WeightedHankel, list[tuple[int, int, float]]]:
        """The matrix, and for some of its edges: the edge, the last context that is too short for it, and that tail."""
        kernel = self._season.expansion(2 * rows)
        hankel = WeightedHankel(kernel, rows)
        edges = [edge for edge, row in enumerate(hankel.edges) if edge and (edge < 32 or row > edge or _is_round(edge))]
        contexts = [2 * self._period * hankel.edges[edge] - 2 for edge in edges]
        energies, errors = kernel.tail_energies([context // self._period for context in contexts])
        return hankel, list(zip(edges, contexts, np.maximum(energies - errors, 0).tolist(), strict=True))

    def bounds(self, endless: StateBounds) -> tuple[float | Unresolved, float, Modes, int | None]:
        law, states = self._law, endless.modes
        risk, kernel, best_context = endless.upper, endless.kernel, None
        cells = self._cells(states, ceiling(risk) / law.variance)
        lower = law.variance * self._least(cells)
        promising = sorted(cells[:-1], key=lambda cell: 8 * cell[1] + cell[2])[:_MOST_CUTS]
        contexts = {2 * states, *(context for context, _, _ in promising)}
        if law.window.order < math.inf:
            contexts.add(int(law.window.order))
        for context in sorted(contexts):
            cut = self._cut_kernel(states, context, ceiling(risk))
            if cut is not None and ceiling(cut_risk := excess_risk(law, cut, context)) < ceiling(risk):
                risk, kernel, best_context = cut_risk, cut, context
        return risk, lower, kernel, best_context

    def _least(self, cells: list[tuple[int, float, float]]) -> float:
        """A cut kernel is also no better than the best predictor with its context."""
        least = math.inf
        for bound, last in sorted((self._law.spectrum_floor * (section + tail), last) for last, section, tail in cells):
            if bound >= least:
                break
            gap = self._law.window.gap(last) if 0 < last <= LONGEST else Approximation(0.0)
            least = min(least, max(bound, gap.value - gap.error if gap.is_within(0.01) else 0.0))
        return float(least) * (1 - 1e-12)

    def _cells(self, states: int, reachable: float) -> list[tuple[int, float, float]]:
        """For each range of contexts: its last, the rank bound at its first, and the tail beyond its last.

        The last range is endless. Ranges that cannot hold the minimum are merged.
        """
        rows = _LISTED_ROWS if self._law.known_lags else max(1000, self._season.degree)
        # Where the spectrum vanishes the bound is 0, and the ranges only suggest short cuts.
        most_rows = 1e30 if self._law.spectrum_floor and not self._law.known_lags else rows
        while rows < most_rows and self._season.tail_energy(rows).value > 1e-4 * reachable:
            rows *= 100
        hankel, ends = self._section(rows)
        cells, section, least = [], 0.0, hankel.lower(states / self._period)
        for edge, last, tail in ends:
            if tail > 4 * max(least, reachable):
                continue
            cells.append((last, section, tail))
            section = hankel.lower(states / self._period, edge)
            if section > max(least, reachable) or tail < 1e-3 * section:
                break
            least = min(least, section + tail)
        return [*cells, (0, section, 0.0)]

    def _cut_kernel(self, states: int, context: int, to_beat: float) -> Modes | None:
        """The best modes for the best predictor with this context, if that predictor beats the risk so far."""
        law = self._law
        longest = LONGEST if law.reads_innovations else _LONGEST_COLOURED_CUT
        # With fewer states than seasons a cut only loses the later cycles, and scoring one is slow.
        if self._period > MOST_MODES:
            return None
        if not 0 < context <= longest or law.variance * law.window.gap(context).value >= to_beat:
            return None
        if not law.reads_innovations:
            try:
                law = Coefficients(finite_predictor(law, context).weights)
            except InputError:
                return None
        return state_bounds(law, states, context).kernel


def _is_round(edge: int) -> bool:
    """Eight values for each doubling."""
    return edge % (1 << edge.bit_length() - 4) == 0
