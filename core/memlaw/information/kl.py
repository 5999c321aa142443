"""The Kullback–Leibler divergence of a finite block (Thm. 31), its rate, and the conditional identity (15)."""

import math
from collections.abc import Callable

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.information.between import BlockDivergence
from memlaw.laws.kinds import LawLike, as_comparable, as_law
from memlaw.laws.law import LONGEST, Law
from memlaw.numerics.gamma import exp_remainder
from memlaw.outcomes import EPSILON, EXACT_SHARE, Approximation, Unresolved, ceiling, scaled, unless_underflowed
from memlaw.prediction.process import LONGEST_CURVE, Process
from memlaw.printing import Result
from memlaw.risk.error import WhiteningError, leaves_pole
from memlaw.risk.spectral import spectral_risk

Value = float | Unresolved


class Divergence(Result):
    """How distinguishable a block of one law is from a block of another, in nats.

    `kl` = length·`rate` − `remainder` (Thm. 31). All but `kl` can be infinite.

    Attributes
    ----------
    kl : float or Unresolved
        The Kullback–Leibler divergence of the block.
    rate : float or Unresolved
        That of one value, given the infinite past.
    remainder : float or Unresolved
        What the block lacks for having no past. It can be negative, so if it is unresolved the cap is on its size.
    conditional_kl : float or Unresolved
        That of the block given the infinite past, which is length·`rate` (Prop. 8).

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.kl_divergence(memlaw.Fractional(0.3), 100)
    >>> round(found.kl, 3), round(found.conditional_kl, 3), round(found.remainder, 3)
    (15.467, 15.823, 0.356)
    """

    kl: Value
    rate: Value
    remainder: Value
    conditional_kl: Value


def kl_divergence(law: LawLike, length: int, reference: LawLike | None = None) -> Divergence:
    """How much evidence a stretch of a series holds for its law, against white noise or another law.

    It is the Kullback–Leibler divergence between the Gaussian laws of T consecutive values,
    (tr(Γ′⁻¹·Γ) − T − log det(Γ′⁻¹·Γ))/2, where Γ and Γ′ are their covariances (Thm. 31).

    Parameters
    ----------
    law : Law, SDK law or dict
        The law that the values follow.
    length : int
        T, up to 10¹⁵, or 2²⁰ against a reference with memory.
    reference : Law, SDK law or dict, optional
        By default, white noise with the variance of the law's innovations.

    Returns
    -------
    Divergence

    Raises
    ------
    InputError
        If the laws differ in their differences, or a kernel on innovations is not invertible.

    Examples
    --------
    >>> import memlaw
    >>> law = memlaw.Fractional(0.3)
    >>> round(memlaw.kl_divergence(law, 1000).kl, 2)
    157.77
    >>> round(memlaw.kl_divergence(law, 1000, memlaw.Fractional(0.25)).kl, 2)
    2.32
    """
    law = as_law(law)
    require_whole("length", length, 1, LONGEST)
    return divergence_curve(law, int(length), reference)(int(length))


def divergence_curve(law: Law, longest: int, reference: LawLike | None = None) -> Callable[[int], Divergence]:
    """`kl_divergence` as a function of lengths up to `longest`."""
    reference = None if reference is None else as_comparable(reference, law, "reference")
    process = law.process
    log_scale = _log_ratio(law.variance, reference.variance) if reference else 0.0
    reference = None if reference is None or reference.is_zero else reference
    if _is_same_process(law, reference) if reference else law.is_zero:
        rate = exp_remainder(log_scale) / 2
        return lambda length: Divergence(length * rate, rate, 0.0, length * rate)
    if reference is None:
        return _against_white_noise(process, law.window.gap(0), log_scale)
    if longest > LONGEST_CURVE:
        cause = "Against a reference with memory, the block is worked through value by value."
        raise InputError("out_of_range", "length", cause, f"Give at most {LONGEST_CURVE:,}.")
    try:
        blocks = BlockDivergence(process, reference.process, log_scale, longest)
    except InputError as error:
        raise InputError(error.code, error.field.replace("law", "reference"), error.cause, error.remedy) from None
    return _against_memory(blocks, _rate(_misspecification_risk(law, reference), log_scale))


def _is_same_process(law: Law, reference: Law) -> bool:
    return law.has_kernel_of(reference) and law.reads_innovations == reference.reads_innovations


def _log_ratio(top: float, bottom: float) -> float:
    return math.log1p((top - bottom) / bottom) if top > bottom / 2 else math.log(top / bottom)


def _rate(risk: Value, log_scale: float) -> Value:
    """(66), for innovation variances that may differ."""
    rate = (exp_remainder(log_scale) + math.exp(log_scale) * ceiling(risk)) / 2
    lost = isinstance(risk, Unresolved) and math.exp(log_scale) * risk.at_most > EXACT_SHARE * rate
    return unless_underflowed(Unresolved(rate) if lost else rate)


def _misspecification_risk(law: Law, reference: Law) -> Value:
    if not reference.reads_innovations and (closed := law.closed_risk_of(reference)) is not None:
        return closed
    if leaves_pole(law.process_singularities, reference.process_singularities):
        return math.inf
    return spectral_risk(WhiteningError(law, reference))


def _against_white_noise(process: Process, excess: Approximation, log_scale: float) -> Callable[[int], Divergence]:
    log_variance = math.log1p(excess.value)
    marginal = exp_remainder(log_variance + log_scale)
    marginal_error = abs(math.expm1(log_variance + log_scale)) * excess.error / (1 + excess.value)
    rate = _rate(excess.resolved(), log_scale)

    def divergence(length: int) -> Divergence:
        # Twice the KL is what the single values contribute plus what their dependence does. Both are positive.
        logarithm = process.log_determinant(length)
        dependence = length * log_variance - logarithm.value
        error = length * (excess.error / (1 + excess.value) + EPSILON * log_variance) + logarithm.error
        has_cancelled = error > 1e-12 * (length * marginal + dependence) and dependence < logarithm.value
        if length == 1:
            dependence = error = 0.0
        elif has_cancelled and length <= LONGEST_CURVE:
            dependence, error = _dependence(process, length)
        kl = Approximation(length * marginal + dependence, length * marginal_error + error, 2 * length * ceiling(rate))
        values = (kl.resolved(0.5), rate, logarithm.resolved(0.5), scaled(rate, length))
        return Divergence(*map(unless_underflowed, values))

    return divergence


def _dependence(process: Process, length: int) -> tuple[float, float]:
    """Σ log(V_0/V_L) over L < length, from positive terms, and its error."""
    reflections = process.reflections(length - 1)
    partials, counts = reflections.partials, np.arange(length - 1, 0, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(np.abs(partials) < 0.5, -np.log1p(-(partials**2)), -np.diff(reflections.log_variances))
    absolute = reflections.absolute_error
    errors = reflections.error * terms + absolute * (2 * np.abs(partials) + absolute)
    return float(counts @ terms), float(counts @ errors)


def _against_memory(blocks: BlockDivergence, rate: Value) -> Callable[[int], Divergence]:
    def divergence(length: int) -> Divergence:
        kl, total = blocks.at(length), scaled(rate, length)
        remainder: Value
        if isinstance(total, Unresolved):
            remainder = Unresolved(max(total.at_most, kl.value + kl.error))
        else:
            remainder, error = total - kl.value, kl.error + 1e-14 * total
            if not error <= EXACT_SHARE * abs(remainder):
                remainder = Unresolved(abs(remainder) + error)
        if not math.isfinite(kl.error):
            cause = "The two laws are too close to unit roots for doubles to compare blocks of this length."
            raise InputError("unresolved", "length", cause, "Give a length of at most 512.")
        return Divergence(unless_underflowed(kl.resolved()), rate, remainder, total)

    return divergence
