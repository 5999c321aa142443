"""Fisher information, and what estimation costs (C.9, E.3, E.4, Cor. 32)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from scipy import linalg

from memlaw.context.gap import context_gap
from memlaw.errors import InputError, require_whole
from memlaw.information.kl import kl_divergence
from memlaw.laws.fractional import Fractional
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import LONGEST
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.sides import sides
from memlaw.outcomes import Approximation, Unresolved
from memlaw.printing import printed
from memlaw.risk.excess import excess_risk

FRACTIONAL_INFORMATION = math.pi**2 / 6

# Of the scores. The information matrix has its square.
_WORST_CONDITION = 1e10


@printed
@dataclass(frozen=True, eq=False)
class Fisher:
    """Per observation. `standard_errors` are those of an efficient estimator times √T, or None if it is singular."""

    parameters: list[str]
    matrix: Floats
    standard_errors: Floats | None


@printed
@dataclass(frozen=True)
class EstimationRisk:
    """`total` and `total_if_cut` are the leading order, as sums. `scale` is (46), whose constant is left open."""

    estimation: float
    gap: float | Unresolved
    cut_risk: float | Unresolved
    total: float | Unresolved
    total_if_cut: float | Unresolved
    scale: float


def fisher_information(law: LawLike) -> Fisher:
    """For the strength of each pole and the ARMA terms. Frequencies count as known, since they are not regular."""
    if not (law := as_law(law)).is_process:
        cause = "Fisher information is given for the fractional parameters and ARMA terms, and this law has none."
        raise InputError("not_applicable", "law", cause, "Give a fractional, poles or seasonal law.")
    # Its keywords are its parameters, those that are 0 included. A lone d belongs to frequency 0, or to all seasons.
    keywords = law.to_dict()
    poles = [pole["frequency"] for pole in keywords.get("poles", [{"frequency": 0.0}])]
    ar, ma = keywords.get("ar", []), keywords.get("ma", [])
    if poles == [0] and not (ar or ma):
        return Fisher(["d"], np.array([[FRACTIONAL_INFORMATION]]), np.array([FRACTIONAL_INFORMATION**-0.5]))
    root = _score_factor(poles, ar, ma, law.process_peaks)
    matrix = root.T @ root
    names = [f"d at frequency {frequency!r}" if frequency else "d" for frequency in poles]
    names += [f"{name}[{index}]" for name, terms in (("ar", ar), ("ma", ma)) for index in range(len(terms))]
    if not names:
        return Fisher(names, matrix, np.empty(0))
    sizes = np.sqrt(np.diag(matrix))
    _, values, vectors = linalg.svd(root / sizes)
    if values[-1] * _WORST_CONDITION < values[0]:
        return Fisher(names, matrix, None)
    return Fisher(names, matrix, np.sqrt(values**-2 @ vectors**2) / sizes)


def _score_factor(poles: list[float], ar: list[float], ma: list[float], peaks: Complexes) -> Floats:
    """R with RᵀR = (1/2π)·∫ ∂log f·∂log f dω over [0, π]. It tells close scores apart where the product cannot."""
    count = len(poles) + len(ar) + len(ma)
    root = np.zeros((count, count))
    for side in sides(poles, peaks) if count else []:
        panels = side.panels(1e-20 * side.finest_scale, 2 * max(len(ar), len(ma)))
        frequencies = side.at(panels.nodes)
        scores = [
            -np.log(np.abs(frequencies.chords(np.unique([each, -each] if each < math.pi else each)))).sum(axis=0)
            for each in poles
        ]
        for terms, coefficients in ((ar, np.negative(ar)), (ma, ma)):
            inverse = 1 / polynomial.polyval(frequencies.z, [1.0, *coefficients])
            scores += [(frequencies.z_to(lag) * inverse).real for lag in range(1, len(terms) + 1)]
        rows = np.transpose(np.array(scores) * np.sqrt(2 / math.pi * panels.weights.ravel()))
        root = linalg.qr(np.vstack([root, rows]), mode="r")[0][:count]
    return root


def estimation_risk(law: LawLike, length: int, context: int) -> EstimationRisk:
    """What it costs to estimate the law from `length` values, and then to predict from `context` of them."""
    law = as_law(law)
    require_whole("length", length, 1, LONGEST)
    require_whole("context", context, 1, LONGEST)
    fisher = fisher_information(law)
    if fisher.standard_errors is None:
        cause = "Its parameters cannot be told apart, so the regular rate p·σ²/T does not hold."
        remedy = "Remove the AR and MA factors that cancel, or merge the poles."
        raise InputError("not_applicable", "law", cause, remedy)
    estimation = len(fisher.parameters) * law.variance / length

    def with_estimation(risk: float | Unresolved) -> float | Unresolved:
        return Approximation(estimation, risk.at_most).resolved() if isinstance(risk, Unresolved) else estimation + risk

    gap, cut_risk = context_gap(law, context), excess_risk(law, law, context)
    scale = law.variance * (1 / context + 1 / length)
    return EstimationRisk(estimation, gap, cut_risk, with_estimation(gap), with_estimation(cut_risk), scale)


def local_divergence(h: float, length: int) -> tuple[float, float | Unresolved, float]:
    """Cor. 32: d = h/√T, the exact KL of that fractional noise from white noise, and its limit π²h²/12."""
    require_whole("length", length, 1, LONGEST)
    d = h / math.sqrt(length)
    if not abs(d) < 0.5:
        cause = f"With length {length}, d = h/√T = {d:g} is outside (−0.5, 0.5)."
        raise InputError("out_of_range", "h", cause, "Give a smaller h or a greater length.")
    if 0 < abs(h) < 1e-90:
        raise InputError("out_of_range", "h", f"{h:g} is so close to 0 that the KL would underflow.", "Give 0.")
    return d, kl_divergence(Fractional(d), length).kl, FRACTIONAL_INFORMATION * h * h / 2
