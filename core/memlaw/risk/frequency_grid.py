"""The risk of a kernel with real modes, as a weighted sum of squares over frequencies."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Complexes, Floats

_STEP = 0.2
_LOG_ACCURACY = 38.0
_HEAVIEST_END = 3e3


@dataclass(frozen=True, eq=False)
class FrequencyGrid:
    """The trapezoid rule in log ν for risk = (2/π)·∫ spectrum·|response of the error|² dν."""

    warped: Floats
    root_weights: Floats

    @classmethod
    def of(cls, law: Laplace, slowest_pole: float) -> "FrequencyGrid":
        sharpness = math.log(law.resonance)
        low = math.log(slowest_pole) - _LOG_ACCURACY / (1 - max(law.pole, 0)) - sharpness
        warped = np.exp(np.arange(low, _LOG_ACCURACY / 3 + sharpness, _STEP))
        weights = 2 / math.pi * _STEP * warped * law.spectrum(warped)
        # Beyond each end the terms are geometric, and near d = ½ the lower ones hold most of the weight.
        weights[0] /= -math.expm1(-(1 - 2 * law.pole) * _STEP)
        weights[-1] /= -math.expm1(-_STEP)
        return cls(warped, np.sqrt(weights))

    def softened(self) -> "FrequencyGrid":
        """The grid with a cap on the weight of frequency 0, which grows without bound as d nears ½.

        At the cap that weight already acts as a constraint, and more of it only drowns derivatives in rounding.
        """
        root_weights = self.root_weights.copy()
        root_weights[0] = min(root_weights[0], _HEAVIEST_END * root_weights[1])
        return FrequencyGrid(self.warped, root_weights)

    def rows(self, responses: Complexes) -> Floats:
        """Real rows whose sum of squares is the risk. Frequency runs along the last axis."""
        return np.ascontiguousarray(responses * self.root_weights, dtype=complex).view(float)
