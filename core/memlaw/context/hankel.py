"""Finite-past prediction of an autoregression whose kernel is a mixture of modes.

With a′ the mixture reweighted by the outer factor, and H_L the Hankel operator of a′ beyond lag L,
V_L/V_∞ − 1 = e₀ᵀH(I − H²)⁻¹H·e₀ and log det Γ_T = log det(I − H_T²) − log det(I − H_0²). On the modes,
H_L is a small Cauchy matrix whatever L is.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from memlaw.laws.law import NEGLIGIBLE_LOG, Law
from memlaw.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class HankelOperator:
    """Modes of a′: the size of each residue, its pole p, and the rate −log|x| of its decay x.

    The common sign of the residues does not matter. A pole above 1 is a negative decay.
    """

    residues: Floats
    poles: Floats
    rates: Floats

    @classmethod
    def of(cls, law: Law, longest: float) -> "HankelOperator":
        """The operator of a law that reads its own observations, for contexts up to `longest`."""
        modes = law.modes(slowest_relevant_log_rate(longest, law.resonance))
        return cls(np.abs(modes.residues) * law.outer(modes.poles), modes.poles, modes.rates)

    def gap(self, context: float, resonance: float) -> float:
        """V_L/V_∞ − 1, for modes with positive decays."""
        residues = self.residues * np.exp(-self.rates * float(context))
        kept = residues > 1e-17 / resonance * residues.max()
        if not kept.any():
            return 0.0
        start = np.sqrt(2 * residues[kept] / (1 + self.poles[kept]))
        matrix = _gram(residues[kept], self.poles[kept])
        identity = np.eye(len(start))
        minus, plus = (
            linalg.cho_solve(linalg.cho_factor(identity + sign * matrix, check_finite=False), start) for sign in (-1, 1)
        )
        return float(minus @ matrix @ plus)

    def log_fredholm(self, length: float) -> float:
        """log det(I − H_T²)."""
        residues = self.residues * np.exp(-self.rates * length)
        kept = residues > 1e-18 * self.poles * np.max(residues / self.poles)
        matrix = _gram(residues[kept], self.poles[kept])
        signs = np.where(self.poles[kept] > 1, (-1) ** (length % 2), 1)
        if (signs < 0).any():
            values, vectors = linalg.eigh(matrix)
            root = vectors * np.sqrt(np.maximum(values, 0))
            matrix = root.T * signs @ root
        return float(np.log1p(-(np.linalg.eigvalsh(matrix) ** 2)).sum())


def _gram(residues: Floats, poles: Floats) -> Floats:
    """√(wᵢ·wⱼ)/(1 − xᵢ·xⱼ)."""
    roots = np.sqrt(residues * (1 + poles))
    return roots[:, None] * roots / (poles[:, None] + poles)


def slowest_relevant_log_rate(longest: float, resonance: float) -> float:
    """Slower modes are invisible from `longest` observations, even after a resonance amplifies them."""
    return -math.log((longest + 1) * resonance) - NEGLIGIBLE_LOG
