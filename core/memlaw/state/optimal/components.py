"""A few combinations of a path's leads that stand for all of them, and their common Hankel matrix.

The leads share one state, so their Hankel matrices, stacked, have at most that rank.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.prediction.lead import Lead
from memlaw.state.optimal.weighted_hankel import ProjectedHankel

_NEGLIGIBLE = 1e-12  # a combination that carries this share of the largest one's norm
_SPARE = 4  # random combinations, for what the leading ones leave
_ROUNDED_SQUARES = 1e-14  # of the largest squared singular value
_PROBED_LAGS = 1024


class Components:
    """The first `exact` columns of `mixing` are orthogonal, so their risks add up to at most the path's.

    With the others, the sum is the path's risk on average.
    """

    def __init__(self, law: Law, most: int) -> None:
        lead, rng = law.lead, np.random.default_rng(0)
        count, lags = len(lead), len(lead) + max(_PROBED_LAGS, law.degree)
        values = law.one_step.first_coefficients(lags + count - 1)
        probes = rng.standard_normal((min(2 * most + _SPARE, count), lags))
        rows = [lead.filtered(convolved(values, probe)[lags - 1 :]) for probe in probes]
        axes, sizes, _ = linalg.svd(np.transpose(rows), full_matrices=False)
        rank = count if count <= most + _SPARE else max(int(np.sum(sizes > _NEGLIGIBLE * sizes[0])), 1)
        self.exact = rank if rank <= most + _SPARE else most
        axes, rest = axes[:, : self.exact], rng.standard_normal((count, _SPARE * (rank > self.exact)))
        self.mixing: Floats = np.hstack([axes, (rest - axes @ (axes.T @ rest)) / _SPARE**0.5]) / count**0.5
        self.leads = [Lead(lead.filtered(each[::-1])) for each in self.mixing.T]


class StackedHankel(ProjectedHankel):
    """From each component's matrix and its differenced one. Only the first `exact` give the lower bound.

    A square matrix with the stack's singular values and right vectors stands for it. With `by_squares` it comes from
    the stack's Gram matrix, which is far quicker, and resolves only half the digits.
    """

    def __init__(self, pencils: Iterable[tuple[Floats, Floats]], exact: int, *, by_squares: bool = False) -> None:
        self._projected: Callable[[int], Floats]  # the differenced stack, on so many left singular vectors
        (self._from_squares if by_squares else self._from_stack)(pencils, exact)

    def _from_stack(self, pencils: Iterable[tuple[Floats, Floats]], exact: int) -> None:
        plain, shifted = map(np.vstack, zip(*pencils, strict=True))
        bounding = plain[: exact * plain.shape[1]]
        left, self._values, right = linalg.svd(plain, full_matrices=False, check_finite=False)
        self._vectors, self._projected = right.T, lambda count: left[:, :count].T @ shifted
        self._bounds = self._values if len(bounding) == len(plain) else linalg.svdvals(bounding)

    def _from_squares(self, pencils: Iterable[tuple[Floats, Floats]], exact: int) -> None:
        """It holds one component at a time."""
        gram: Any = 0.0
        crossed: Any = 0.0
        for index, (plain, shifted) in enumerate(pencils, start=1):
            gram += plain.T @ plain
            crossed += plain.T @ shifted
            del plain, shifted
            if index == exact:
                bounding = np.linalg.eigvalsh(gram)[::-1]
        squares, vectors = (each[..., ::-1] for each in linalg.eigh(gram.T, overwrite_a=True, driver="evd"))
        least = _ROUNDED_SQUARES * squares[0]
        values = np.sqrt(squares * (squares > least))
        self._values, self._vectors, self._bounds = values, vectors, np.sqrt(np.maximum(bounding - least, 0))
        self._projected = lambda count: (vectors[:, :count] / values[:count]).T @ crossed

    @cached_property
    def _eigensystem(self) -> tuple[Floats, Floats]:
        return self._values, self._vectors

    @cached_property
    def _plain(self) -> Floats:
        return self._vectors * self._values @ self._vectors.T

    @cached_property
    def _differenced(self) -> Floats:
        return self._vectors[:, : self.rank] @ self._projected(self.rank)

    @cached_property
    def _noise(self) -> float:
        return 1e-13 * float(linalg.norm(self._values))

    @cached_property
    def _sizes(self) -> Floats:
        return self._bounds - self._noise

    def estimate(self, states: int) -> float:
        return float(np.sum(self._values[states:] ** 2))
