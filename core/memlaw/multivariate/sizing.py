"""How many heads and how wide a subspace a coefficient tensor needs (F.9)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.multivariate.classes import require_width, shared_parameters
from memlaw.multivariate.decays import MOST_LEARNED, MOST_LEARNED_REGRESSORS, DecaySearch
from memlaw.multivariate.free_heads import FreeSearch, head_shapes, unfolded
from memlaw.multivariate.heads import MOST_HEADS, Heads
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.population import Population
from memlaw.multivariate.regression import MOST_REGRESSORS, Factors, require_size, shared_factors, whitener
from memlaw.multivariate.risk import filtered_error
from memlaw.multivariate.spectrum import Spectrum
from memlaw.numerics.arrays import Floats
from memlaw.numerics.parts import parts
from memlaw.outcomes import EPSILON, Unresolved, ceiling
from memlaw.printing import Result

HeadShape = Literal["free", "exponential"]

_SLOWEST_LEARNED = 1e-12  # The least rate of a learned head, however slow the memory's own are.
_AT_THE_FLOOR = 1e-6  # A model within this share of the floor ends the search.


class Size(Result, eq=False):
    """What a model with so many heads and such a width loses: floors that none can beat, and one that was fitted.

    The first three floors are the least eigenvalue of the spectrum, times the squared singular values that an
    unfolding of the coefficients has beyond this size (F.9). Floors do not add up. `floor` is the largest of the four.

    Attributes
    ----------
    heads : int
        The number of heads.
    width : int
        The dimension of the subspaces that they share.
    heads_floor : float
        The excess risk that so few heads must have, whatever their shape.
    output_floor, input_floor : float
        That of writing to so few directions, and of reading so few.
    prediction_floor : float
        The variance of the best forecast outside its strongest `width` directions. It is exact for the output alone.
    risk : float or Unresolved
        The exact excess risk of `model`.
    parameters : int
        (97). The values of free heads are not counted.
    model : MatrixMemory
        The best model that was fitted at this size or a smaller one.
    factors : Factors
        Its subspaces.
    converged : bool
        Whether the fit at this size converged. If not, `risk` is still exact, but a better model may exist.

    Examples
    --------
    >>> import memlaw
    >>> from memlaw import multivariate
    >>> heads = multivariate.Heads.of_laws([memlaw.Fractional(0.35)])
    >>> memory = multivariate.MatrixMemory.of(heads, [[[0.6, 0.3, 0], [0.3, 0.6, 0], [0, 0, 0]]])
    >>> size = multivariate.Sizing(memory, "exponential").at(heads=2, width=2)
    >>> round(size.floor, 4), round(size.risk, 4), size.converged
    (0.0, 0.0011, True)
    """

    heads: int
    width: int
    heads_floor: float
    output_floor: float
    input_floor: float
    prediction_floor: float
    risk: float | Unresolved
    parameters: int
    model: MatrixMemory
    factors: Factors
    converged: bool

    @property
    def floor(self) -> float:
        return max(self.heads_floor, self.output_floor, self.input_floor, self.prediction_floor)


class Sizing:
    """How many heads, and how wide a shared subspace, a model needs to stand in for a matrix memory (F.9).

    It gives floors, which hold for heads of any shape, and fits models to show what can be reached.

    Parameters
    ----------
    memory : MatrixMemory
        The memory to stand in for.
    shape : {"free", "exponential"}
        The heads to fit: any sequences, or one decay each.

    Raises
    ------
    InputError
        If the memory is an unstable autoregression.

    Examples
    --------
    >>> import memlaw
    >>> from memlaw import multivariate
    >>> heads = multivariate.Heads.of_laws([memlaw.Fractional(0.35)])
    >>> memory = multivariate.MatrixMemory.of(heads, [[[0.6, 0.3, 0], [0.3, 0.6, 0], [0, 0, 0]]])
    >>> size = multivariate.Sizing(memory, "exponential").meeting(1e-3)[-1]
    >>> size.heads, size.width
    (3, 2)
    """

    def __init__(self, memory: MatrixMemory, shape: HeadShape = "free") -> None:
        self._memory, self._is_learned = memory, shape == "exponential"
        self._most_heads = MOST_LEARNED if self._is_learned else MOST_HEADS
        self._most_regressors = MOST_LEARNED_REGRESSORS if self._is_learned else MOST_REGRESSORS
        slowest = min(memory.heads.rates.min(initial=0.1), 1 / max(memory.heads.lags, 1)) / 8
        self._slowest_rate = max(slowest, _SLOWEST_LEARNED)
        self._shapes = head_shapes(memory, self._slowest_rate)
        reach = [Heads.exponential([self._slowest_rate] * 2, [1, -1]), *([] if self._is_learned else [self._shapes])]
        self.spectrum = Spectrum.of(memory, *reach)
        self._population = Population(self.spectrum)
        self._fitted: list[Size] = []
        self._tensor = memory.combine(memory.heads.coordinates).real

    @cached_property
    def singular_values(self) -> list[Floats]:
        """Of the unfoldings along the lags, the outputs and the inputs."""
        return [np.linalg.svd(unfolded(self._tensor, axis), compute_uv=False) for axis in range(3)]

    def floors(self, heads: int, width: int) -> tuple[float, float, float, float]:
        """In the order of `Size`."""
        norms = np.linalg.norm(self._memory.matrices, axis=(1, 2))
        rounding = 64 * EPSILON * float(self._memory.heads.norms @ norms)
        least, most = self.spectrum.range
        kept = zip(self.singular_values, (heads, width, width), strict=True)
        lags, outputs, inputs = (least * _tail(*each, rounding) for each in kept)
        predicted = np.linalg.svd(self._population.prediction_root, compute_uv=False)
        return lags, outputs, inputs, _tail(predicted, width, rounding * math.sqrt(most))

    def at(self, heads: int, width: int) -> Size:
        """The floors, and a fitted model, at one size.

        Parameters
        ----------
        heads : int
            Up to 64 free heads, or 12 exponential ones.
        width : int
            The dimension of the shared subspaces, at most the number of series.

        Returns
        -------
        Size
            If a smaller model that this object has fitted does better, it has that one.

        Examples
        --------
        >>> from memlaw import multivariate
        >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
        >>> size = multivariate.Sizing(memory).at(heads=1, width=1)
        >>> round(size.floor, 4), round(size.risk, 4)
        (0.0166, 0.0166)
        """
        memory = self._memory
        require_width(width, memory.dimension)
        require_whole("heads", heads, 1, self._most_heads)
        require_size("heads", heads, width, memory.dimension, self._most_regressors)
        floors = self.floors(heads, width)
        parameters = shared_parameters(memory.dimension, heads, width, int(self._is_learned))
        fits: list[Size] = []
        for found, basis, converged in self._candidates(heads, width):
            weights = whitener(found)
            factors = shared_factors(self._population.moments(found @ weights), width, start=basis)
            factors = factors.orthonormal(weights, np.eye(memory.dimension))
            model = MatrixMemory(found, factors.matrices, memory.covariance, memory.input)
            risk, converged = filtered_error(self.spectrum, model), converged and factors.converged
            fits.append(Size(heads, width, *floors, risk, parameters, model, factors, converged))
            if isinstance(risk, Unresolved) or risk <= max(floors) * (1 + _AT_THE_FLOOR):
                break
        size = min(fits, key=lambda each: ceiling(each.risk))
        self._fitted.append(size)
        # A fit is a local minimum, and the class holds every smaller model too.
        inside = (each for each in reversed(self._fitted) if each.heads <= heads and each.width <= width)
        best = min(inside, key=lambda each: ceiling(each.risk))
        return replace(size, risk=best.risk, model=best.model, factors=best.factors)

    def least(self, tolerance: float) -> tuple[int, int]:
        """The least size that the floors allow for a tolerance.

        Parameters
        ----------
        tolerance : float
            The excess risk that is tolerated, summed over the series.

        Returns
        -------
        heads, width : int
            Fewer heads, or a narrower subspace, cannot meet the tolerance. This size need not meet it either.

        Examples
        --------
        >>> from memlaw import multivariate
        >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
        >>> multivariate.Sizing(memory).least(1e-3)
        (1, 2)
        """
        size = self._memory.dimension
        heads = next(count for count in range(1, len(self._tensor) + 2) if self.floors(count, size)[0] <= tolerance)
        return heads, next(count for count in range(1, size + 1) if max(self.floors(heads, count)) <= tolerance)

    def meeting(self, tolerance: float) -> list[Size]:
        """Grow a model until it meets a tolerance.

        It starts at `least`, and each time adds a head or a dimension, whichever gains more.

        Parameters
        ----------
        tolerance : float
            The excess risk that is tolerated, summed over the series.

        Returns
        -------
        list of Size
            The sizes on the way. The last meets the tolerance, and is the smallest found, not a proven least.

        Raises
        ------
        InputError
            If the largest size that can be fitted misses the tolerance, or rounding hides the risk first.

        Examples
        --------
        >>> import memlaw
        >>> from memlaw import multivariate
        >>> heads = multivariate.Heads.of_laws([memlaw.Fractional(0.35)])
        >>> memory = multivariate.MatrixMemory.of(heads, [[[0.6, 0.3, 0], [0.3, 0.6, 0], [0, 0, 0]]])
        >>> [(each.heads, round(each.risk, 4)) for each in multivariate.Sizing(memory, "exponential").meeting(1e-3)]
        [(1, 0.0109), (2, 0.0011), (3, 0.0002)]
        """
        size = self._memory.dimension
        most = min(self._most_heads, self._most_regressors // size)

        def allowed(width: int) -> int:
            return width if width * size <= MOST_REGRESSORS else size

        heads, width = self.least(tolerance)
        path = [self.at(min(heads, most), allowed(width))]
        while ceiling((last := path[-1]).risk) > tolerance:
            steps = [(last.heads + 1, last.width)] * (last.heads < most)
            steps += [(last.heads, allowed(last.width + 1))] * (last.width < size)
            if not steps or heads > most or isinstance(last.risk, Unresolved):
                cause = f"The search ends at {last.heads} heads, width {last.width}, risk {ceiling(last.risk):.3g}."
                doubt = "" if last.converged else " That fit had not converged."
                raise InputError("tolerance_out_of_reach", "tolerance", cause + doubt, "Raise it.")
            path.append(min((self.at(*step) for step in parts(steps)), key=lambda each: ceiling(each.risk)))
        return path

    def _candidates(self, count: int, width: int) -> Iterator[tuple[Heads, Floats | None, bool]]:
        """Heads, the directions that they read if those are known, and whether their search converged."""
        is_free, is_white = not self._is_learned, self._memory.input == "innovations"
        if is_free:
            if not self._tensor.any():
                yield Heads.of_taps(np.ones((1, 1))), None, True
                return
            yield self._free.improved(self._free.start(count, width), width)
            if is_white and width == self._memory.dimension:
                return  # That is a truncated singular value decomposition, which nothing beats.
        # Exponential heads are free heads too, and under a coloured input often the better start.
        if count <= MOST_LEARNED and count * self._memory.dimension <= MOST_LEARNED_REGRESSORS:
            learned, converged = self._search.learn(count, width)
            if is_free and not is_white:
                yield self._free.improved(learned, width)
            yield learned, None, converged

    @cached_property
    def _search(self) -> DecaySearch:
        return DecaySearch(self._population.moments, self._memory.dimension, self._slowest_rate)

    @cached_property
    def _free(self) -> FreeSearch:
        return FreeSearch(self._population, self._tensor, self._shapes)


def _tail(singular_values: Floats, kept: int, rounding: float) -> float:
    """Rounded down, because a fit can reach it exactly."""
    return max(float(np.linalg.norm(singular_values[kept:])) * (1 - 1e-9) - rounding, 0.0) ** 2
