"""Fisher information, and what estimation costs (C.9, E.3, E.4, Cor. 32)."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from scipy import linalg

from memlaw.context.gap import context_gap
from memlaw.errors import InputError, require_whole
from memlaw.information.kl import kl_divergence
from memlaw.laws.fractional import Fractional
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import LONGEST
from memlaw.laws.seasonal import in_season
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import one_minus_z
from memlaw.numerics.sides import sides
from memlaw.outcomes import Approximation, Unresolved
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk

FRACTIONAL_INFORMATION = math.pi**2 / 6

# Of the scores. The information matrix has its square.
_WORST_CONDITION = 1e10


class Fisher(Result, eq=False):
    """How much one observation tells about each parameter of a law.

    Attributes
    ----------
    parameters : list of str
        Their names: the d of each pole, then the AR terms, then the MA terms.
    matrix : ndarray
        The Fisher information of one observation, with a row and a column for each parameter.
    standard_errors : ndarray or None
        Those of an efficient estimator from T values, times √T. None if the parameters cannot be told apart.

    Examples
    --------
    >>> import memlaw
    >>> fisher = memlaw.fisher_information(memlaw.Fractional(0.3))
    >>> (fisher.standard_errors / 10_000**0.5).round(4)
    array([0.0078])
    """

    parameters: list[str]
    matrix: Floats
    standard_errors: Floats | None


class EstimationRisk(Result):
    """The excess risk of a law that is first estimated, and then used on a finite context.

    Attributes
    ----------
    estimation : float
        p·σ²/T, what estimating p parameters from T values costs, to leading order.
    gap : float or Unresolved
        The exact excess risk of the best forecast from the context, with the law known.
    cut_risk : float or Unresolved
        The same for the law's own weights, cut off at the context.
    total, total_if_cut : float or Unresolved
        `estimation` plus `gap`, and plus `cut_risk`. They are right to leading order.
    scale : float
        σ²·(1/context + 1/T), which is (46). The paper leaves its constant open, so it is not a risk.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.estimation_risk(memlaw.Fractional(0.3), length=1000, context=100)
    >>> round(found.estimation, 5), round(found.gap, 5), round(found.total, 5)
    (0.001, 0.0009, 0.0019)
    """

    estimation: float
    gap: float | Unresolved
    cut_risk: float | Unresolved
    total: float | Unresolved
    total_if_cut: float | Unresolved
    scale: float


def fisher_information(law: LawLike) -> Fisher:
    """How precisely the parameters of a law can be estimated.

    The information is (1/2π)·∫ ∂log f·∂log f dω over [0, π], where f is the spectrum (E.3). For fractional noise it is
    π²/6, whatever d is. The frequencies of poles count as known, since they are not regular parameters.

    Parameters
    ----------
    law : Law, SDK law or dict
        A fractional, poles or seasonal law. Its parameters are the d of each pole and the ARMA terms, even if 0.

    Returns
    -------
    Fisher

    Raises
    ------
    InputError
        If the law is given by a kernel.

    Examples
    --------
    >>> import memlaw

    An AR term competes with d, and makes it far harder to estimate:

    >>> memlaw.fisher_information(memlaw.Fractional(0.3)).standard_errors.round(2)
    array([0.78])
    >>> fisher = memlaw.fisher_information(memlaw.Fractional(0.3, ar=[0.5]))
    >>> fisher.parameters, fisher.standard_errors.round(2)
    (['d', 'ar[0]'], array([2.22, 2.46]))
    """
    if not (law := as_law(law)).is_process:
        cause = "Fisher information is given for the fractional parameters and ARMA terms, and this law has none."
        raise InputError("not_applicable", "law", cause, "Give a fractional, poles or seasonal law.")
    # Its keywords are its parameters, those that are 0 included. A lone d belongs to frequency 0, or to all seasons.
    keywords = law.to_dict()
    poles = [pole["frequency"] for pole in keywords.get("poles", [{"frequency": 0.0}])]
    steps = {"period": 1, "ar": keywords.get("ar", []), "ma": keywords.get("ma", [])}
    parts = {"": steps} | {f"seasons[{index}].": each for index, each in enumerate(keywords.get("seasons", []))}
    names = [f"d at frequency {frequency!r}" if frequency else "d" for frequency in poles]
    for prefix, part in parts.items():
        names += [f"{prefix}d"] * bool(prefix)
        names += [f"{prefix}{name}[{index}]" for name in ("ar", "ma") for index in range(len(part[name]))]
    if names == ["d"]:
        return Fisher(["d"], np.array([[FRACTIONAL_INFORMATION]]), np.array([FRACTIONAL_INFORMATION**-0.5]))

    root = _score_factor(poles, list(parts.values()), law.process_peaks, len(names))
    matrix = root.T @ root
    if not names:
        return Fisher(names, matrix, np.empty(0))
    sizes = np.sqrt(np.diag(matrix))
    _, values, vectors = linalg.svd(root / sizes)
    if values[-1] * _WORST_CONDITION < values[0]:
        return Fisher(names, matrix, None)
    return Fisher(names, matrix, np.sqrt(values**-2 @ vectors**2) / sizes)


def _score_factor(poles: list[float], parts: list[dict[str, Any]], peaks: Complexes, count: int) -> Floats:
    """R with RᵀR = (1/2π)·∫ ∂log f·∂log f dω over [0, π]. It tells close scores apart where the product cannot."""
    cycle = parts[-1]["period"]
    harmonics = [math.pi * (2 * k / cycle) for k in range(cycle // 2 + 1)] if cycle > 1 else []
    degree = 2 * max(part["period"] * max(len(part["ar"]), len(part["ma"])) for part in parts)
    root = np.zeros((count, count))
    for side in sides([*poles, *harmonics], peaks) if count else []:
        panels = side.panels(1e-20 * side.finest_scale, degree)
        frequencies = side.at(panels.nodes)
        scores = [
            -np.log(np.abs(frequencies.chords(np.unique([each, -each] if each < math.pi else each)))).sum(axis=0)
            for each in poles
        ]
        for part, earlier in zip(parts, [None, *parts], strict=False):
            own = in_season(frequencies, part["period"]) if earlier else frequencies
            if earlier:
                chords = (one_minus_z(each.offsets) for each in (in_season(frequencies, earlier["period"]), own))
                scores.append(np.log(np.abs(np.divide(*chords))))
            for coefficients in (np.negative(part["ar"]), part["ma"]):
                inverse = 1 / polynomial.polyval(own.z, [1.0, *coefficients])
                scores += [(own.z_to(lag) * inverse).real for lag in range(1, len(coefficients) + 1)]
        rows = np.transpose(np.array(scores) * np.sqrt(2 / math.pi * panels.weights.ravel()))
        root = linalg.qr(np.vstack([root, rows]), mode="r")[0][:count]
    return root


def estimation_risk(law: LawLike, length: int, context: int) -> EstimationRisk:
    """What it costs to estimate a law from a series, and then to forecast from a finite context.

    To leading order the two costs add: p·σ²/T for p parameters and T values, and the context's gap (C.9).

    Parameters
    ----------
    law : Law, SDK law or dict
        A fractional, poles or seasonal law.
    length : int
        T, the number of values that the law is estimated from.
    context : int
        The number of past values that a forecast reads.

    Returns
    -------
    EstimationRisk

    Raises
    ------
    InputError
        If the law is given by a kernel, or its parameters cannot be told apart.

    Examples
    --------
    >>> import memlaw

    With 1,000 values to learn from, a context beyond 1,000 gains little:

    >>> law = memlaw.Fractional(0.3)
    >>> [round(memlaw.estimation_risk(law, 1000, context).total, 5) for context in (10, 100, 1000, 10_000)]
    [0.00986, 0.0019, 0.00109, 0.00101]
    """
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
    """How distinguishable from white noise a memory is that weakens as the series grows.

    With d = h/√T, the KL divergence of T values of fractional noise from white noise tends to π²h²/12 (Cor. 32). So
    1/√T is the size of the weakest memory that T values can show.

    Parameters
    ----------
    h : float
        The memory in units of 1/√T.
    length : int
        T, the number of values.

    Returns
    -------
    d : float
        h/√T.
    kl : float or Unresolved
        The exact divergence, in nats.
    limit : float
        π²h²/12.

    Raises
    ------
    InputError
        If d is outside (−0.5, 0.5).

    Examples
    --------
    >>> import memlaw
    >>> [round(each, 4) for each in memlaw.local_divergence(h=1, length=10_000)]
    [0.01, 0.8342, 0.8225]
    """
    require_whole("length", length, 1, LONGEST)
    d = h / math.sqrt(length)
    if not abs(d) < 0.5:
        cause = f"With length {length}, d = h/√T = {d:g} is outside (−0.5, 0.5)."
        raise InputError("out_of_range", "h", cause, "Give a smaller h or a greater length.")
    if 0 < abs(h) < 1e-90:
        raise InputError("out_of_range", "h", f"{h:g} is so close to 0 that the KL would underflow.", "Give 0.")
    return d, kl_divergence(Fractional(d), length).kl, FRACTIONAL_INFORMATION * h * h / 2
