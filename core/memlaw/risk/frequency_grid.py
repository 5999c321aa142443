"""The risk of a kernel with real modes, as a weighted sum of squares over frequencies."""

import math
from dataclasses import dataclass

import numpy as np

from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Complexes, Floats

_STEP = 0.2  # in log ν; the rule's error is about e^(−π²/step), below rounding
_LOG_ACCURACY = 38.0  # the grid ends where the geometric tails beyond it are right to e^−38
_HEAVIEST_END = 3e3  # the cap of `softened`, as a multiple of the next root weight


@dataclass(frozen=True, eq=False)
class FrequencyGrid:
    """The trapezoid rule in log ν for risk = (2/π)·∫ spectrum·|response of the error|² dν.

    It is separate from the panels of `numerics.sides`, which serve any kernel. With real modes alone the integrand is
    analytic in a strip around log ν, so 5 nodes to a unit reach rounding, where those panels take 35. Newton's method
    for the best kernel factorises a matrix with two rows a node at every step, so its time goes with the nodes.
    """

    warped: Floats
    root_weights: Floats

    @classmethod
    def of(cls, law: Laplace, slowest_pole: float) -> "FrequencyGrid":
        sharpness = math.log(law.resonance)
        low = math.log(slowest_pole) - _LOG_ACCURACY / (1 - max(law.process_singularities[0.0], 0)) - sharpness
        warped = np.exp(np.arange(low, _LOG_ACCURACY / 3 + sharpness, _STEP))
        weights = 2 / math.pi * _STEP * warped * law.spectrum(warped)
        # Beyond each end the terms are geometric, and near d = ½ the lower ones hold most of the weight.
        weights[0] *= _lower_terms(law, float(warped[0]))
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


def _lower_terms(law: Laplace, lowest: float) -> float:
    """The sum of the terms from the lowest node down, over the first of them."""
    if not (law.reads_innovations and law.growth):
        return -1 / math.expm1(-(1 - 2 * law.pole) * _STEP)
    # The error there is the kernel's own transfer function, which is a sum of growing powers.
    sizes, betas = np.array([(size, beta) for size, beta in law.net_powers if beta < 0]).T
    parts = sizes / np.sin(np.pi * betas) * (2j * lowest) ** betas
    parts /= parts.sum()
    return float((parts.conj() @ (-1 / np.expm1(-np.add.outer(betas + 0.5, betas + 0.5) * _STEP)) @ parts).real)
