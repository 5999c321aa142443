"""A window on white noise. Its best predictor is the kernel itself, cut."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.outcomes import Approximation
from memlaw.prediction.process import Reflections, Window


class InnovationWindow(Window):
    """`tail(L)` is Σ a_j² over j > L, and `coefficients(n)` gives a_1 to a_n."""

    def __init__(
        self,
        tail: Callable[[int], Approximation],
        coefficients: Callable[[int], Floats],
        *,
        tails: Callable[[Floats], Floats] | None = None,
        order: float = math.inf,
    ) -> None:
        self._tail, self._coefficients, self._tails = tail, coefficients, tails
        self.order = order

    def gap(self, context: int) -> Approximation:
        return self._tail(context)

    def closed_gaps(self, contexts: Floats) -> Floats | None:
        return self._tails(contexts) if self._tails else None

    def reflections(self, count: int) -> Reflections:
        """The partial correlation of the next value with an innovation, given the newer ones."""
        coefficients, last = self._coefficients(count), self._tail(count)
        gaps = np.cumsum(np.append(last.value, coefficients[::-1] ** 2))[::-1]
        first = self._tail(0)
        error = 1e-14 + (first.error / first.value if first.value else 0.0)
        return Reflections(coefficients / np.sqrt(1 + gaps[:-1]), np.log1p(gaps), error, last.error)

    def weights(self, context: int) -> Iterator[Floats]:
        yield self._coefficients(context)
