"""How many heads and how wide a subspace a coefficient tensor needs (F.9)."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.multivariate.classes import require_width, shared_parameters
from memlaw.multivariate.decays import MOST_LEARNED, MOST_LEARNED_REGRESSORS, DecaySearch
from memlaw.multivariate.heads import MOST_HEADS, Heads
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.regression import MOST_REGRESSORS, Factors, Moments, require_size, shared_factors, whitener
from memlaw.multivariate.risk import filtered_error
from memlaw.multivariate.spectrum import Spectrum
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Unresolved, ceiling
from memlaw.printing import Result

HeadShape = Literal["free", "exponential"]

_SLOWEST_LEARNED = 1e-12  # The least rate of a learned head, however slow the memory's own are.
_TUCKER_SWEEPS = 10  # They only choose the heads. The subspaces are then fitted again, to the risk itself.
_TUCKER_GAIN = 1e-4  # They have converged if the last one took less than this share off the squared error.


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
        reach = [Heads.exponential([self._slowest_rate] * 2, [1, -1])] if self._is_learned else []
        self.spectrum = Spectrum.of(memory, *reach)
        self._fitted: list[Size] = []
        self._tensor = memory.combine(memory.heads.coordinates).real

    @cached_property
    def singular_values(self) -> list[Floats]:
        """Of the unfoldings along the lags, the outputs and the inputs."""
        return [np.linalg.svd(_unfolded(self._tensor, axis), compute_uv=False) for axis in range(3)]

    @cached_property
    def _prediction_root(self) -> Floats:
        """R with RᵀR the covariance of the best prediction."""
        root: Any = np.empty((0, self._memory.dimension))
        for grid, transfer, spectral_root in self.spectrum:
            rows = (np.sqrt(grid.weights)[:, None, None] * (transfer @ spectral_root)).mT.reshape(-1, root.shape[1])
            root = np.linalg.qr(np.vstack([root, rows.real, rows.imag]), mode="r")
        return root

    def floors(self, heads: int, width: int) -> tuple[float, float, float, float]:
        """In the order of `Size`."""
        norms = np.linalg.norm(self._memory.matrices, axis=(1, 2))
        rounding = 64 * EPSILON * float(self._memory.heads.norms @ norms)
        least, most = self.spectrum.range
        kept = zip(self.singular_values, (heads, width, width), strict=True)
        lags, outputs, inputs = (least * _tail(*each, rounding) for each in kept)
        predicted = np.linalg.svd(self._prediction_root, compute_uv=False)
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
        found, converged = self._search.learn(heads, width) if self._is_learned else self._free_heads(heads, width)
        weights = whitener(found)
        factors = shared_factors(self._moments(found @ weights), width).orthonormal(weights, np.eye(memory.dimension))
        model = MatrixMemory(found, factors.matrices, memory.covariance, memory.input)
        parameters = shared_parameters(memory.dimension, heads, width, int(self._is_learned))
        floors, risk = self.floors(heads, width), filtered_error(self.spectrum, model)
        size = Size(heads, width, *floors, risk, parameters, model, factors, converged and factors.converged)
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
            path.append(min((self.at(*step) for step in steps), key=lambda each: ceiling(each.risk)))
        return path

    @cached_property
    def _search(self) -> DecaySearch:
        return DecaySearch(self._moments, self._memory.dimension, self._slowest_rate)

    def _moments(self, heads: Heads) -> Moments:
        """In the population, with the best prediction as the target."""
        count, size = len(heads), self._memory.dimension
        gram, cross = np.zeros((count, count, size, size)), np.zeros((count, size, size))
        for samples in self.spectrum:
            responses, weighted = heads.response(samples.grid), samples.weighted
            gram += np.tensordot(responses[:, :, None] * responses.conj()[:, None], weighted, (0, 0)).real
            cross += np.tensordot(responses.conj(), samples.transfer @ weighted, (0, 0)).real
        return Moments(gram.transpose(0, 2, 1, 3), cross, self._prediction_root.T @ self._prediction_root)

    def _free_heads(self, count: int, width: int) -> tuple[Heads, bool]:
        """The temporal factor of a Tucker model, by orthogonal iteration. Each head is a functional of A_j.

        It comes with whether the iteration converged.
        """
        memory = self._memory
        if not self._tensor.any():
            return Heads.of_taps(np.ones((1, 1))), True
        tensor = self._tensor @ memory.noise_root
        output, basis = (_leading_vectors(tensor, axis, width) for axis in (1, 2))
        gain = 0.0
        for _ in range(_TUCKER_SWEEPS if width < memory.dimension else 0):
            kept = np.tensordot(_leading_vectors(output.T @ tensor @ basis, 0, count).T, tensor, 1)
            before = np.sum((output.T @ kept @ basis) ** 2)
            output = _leading_vectors(kept @ basis, 1, width)
            basis = _leading_vectors(output.T @ kept, 2, width)
            gain = np.sum((output.T @ kept @ basis) ** 2) - before
        _, sizes, axes = np.linalg.svd(_unfolded(output.T @ tensor @ basis, 0), full_matrices=False)
        count = min(count, int(np.sum(sizes > 1e-13 * sizes[0])))
        cores = _unfolded(output.T @ memory.matrices @ memory.noise_root @ basis, 0)
        total = np.sum(tensor**2)
        converged = gain <= _TUCKER_GAIN * (total - np.sum(sizes[:count] ** 2)) + 1e-13 * total
        return memory.heads @ (cores @ axes[:count].T / sizes[:count]), bool(converged)


def _unfolded(tensor: Floats, axis: int) -> Floats:
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)


def _leading_vectors(tensor: Floats, axis: int, count: int) -> Floats:
    return np.linalg.svd(_unfolded(tensor, axis), full_matrices=False)[0][:, :count]


def _tail(singular_values: Floats, kept: int, rounding: float) -> float:
    """Rounded down, because a fit can reach it exactly."""
    return max(float(np.linalg.norm(singular_values[kept:])) * (1 - 1e-9) - rounding, 0.0) ** 2
