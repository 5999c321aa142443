"""The second moments that a regression on some heads would have with endless data, from the spectrum."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from memlaw.multivariate.heads import Heads
from memlaw.multivariate.regression import Moments
from memlaw.multivariate.spectrum import Spectrum
from memlaw.numerics.arrays import Complexes, Floats

_MOST_KEPT_CELLS = 6e6  # Up to so many entries, about 200 MB, products are kept and not computed again.


class Population:
    """The target is the best prediction. S is the spectrum times each frequency's weight, and A the transfer matrix."""

    def __init__(self, spectrum: Spectrum) -> None:
        self.spectrum = spectrum
        self.cells = len(spectrum.grid.offsets) * spectrum.memory.dimension**2

    @cached_property
    def prediction_root(self) -> Floats:
        """R with RᵀR the covariance of the best prediction."""
        root: Any = np.empty((0, self.spectrum.memory.dimension))
        for grid, transfer, spectral_root in self.spectrum:
            rows = (np.sqrt(grid.weights)[:, None, None] * (transfer @ spectral_root)).mT.reshape(-1, root.shape[1])
            root = np.linalg.qr(np.vstack([root, rows.real, rows.imag]), mode="r")
        return root

    def moments(self, heads: Heads) -> Moments:
        return self.moments_of(heads.response(self.spectrum.grid))

    def moments_of(self, responses: Complexes) -> Moments:
        """For the heads with these responses: frequency × head."""
        count, size = responses.shape[1], self.spectrum.memory.dimension
        gram, cross = np.zeros((count, count, size, size)), np.zeros((count, size, size))
        for part, weighted, predicted in self._products():
            own = responses[part]
            gram += np.tensordot(own[:, :, None] * own.conj()[:, None], weighted, (0, 0)).real
            cross += np.tensordot(own.conj(), predicted, (0, 0)).real
        return Moments(gram.transpose(0, 2, 1, 3), cross, self.prediction_root.T @ self.prediction_root)

    def head_equations(self, matrices: Floats) -> tuple[Complexes, Complexes]:
        """tr(B_q·S·B_pᵀ) and tr(A·S·B_pᵀ) at each frequency: the normal equations for heads with these matrices."""
        pairs = np.tensordot(matrices, matrices, (1, 1)).transpose(1, 3, 0, 2)
        parts = [
            (np.tensordot(weighted, pairs, 2), np.tensordot(predicted, matrices, ((1, 2), (1, 2))))
            for _, weighted, predicted in self._products()
        ]
        return np.concatenate([each[0] for each in parts]), np.concatenate([each[1] for each in parts])

    def _products(self) -> Iterator[tuple[slice, Complexes, Complexes]]:
        """Runs of frequencies, each with S and A·S."""
        return iter(self._kept) if self.cells <= _MOST_KEPT_CELLS else self._computed()

    @cached_property
    def _kept(self) -> list[tuple[slice, Complexes, Complexes]]:
        return list(self._computed())

    def _computed(self) -> Iterator[tuple[slice, Complexes, Complexes]]:
        end = 0
        for samples in self.spectrum:
            weighted = samples.weighted
            yield slice(end, end := end + len(weighted)), weighted, samples.transfer @ weighted
