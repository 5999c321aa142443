"""How much context a tolerance needs."""

from dataclasses import dataclass

from memlaw.context.cut import unit_cut_curve
from memlaw.context.gap import unit_gap_curve, zero_memory_risk
from memlaw.laws.law import Law
from memlaw.numerics.search import first_at_or_below


@dataclass(frozen=True)
class ContextBudget:
    """The best predictor from `length` values meets the tolerance; the cut kernel needs `length_if_cut`."""

    length: int
    gap: float
    length_if_cut: int


def context_budget(law: Law, tolerance: float) -> ContextBudget:
    if (risk := zero_memory_risk(law)) <= tolerance:
        return ContextBudget(0, risk, 0)
    decay = 1 + 2 * (law.tail_exponent - law.pole)
    guess = (law.variance * law.leading_gap(1) / tolerance) ** (1 / decay)
    # Both searches stay below this: the curves are under the white-input tail times the spectrum's peak.
    longest = 1e3 * (1 + guess) * law.resonance
    gap, cut_risk = unit_gap_curve(law, longest), unit_cut_curve(law, longest)
    length = first_at_or_below(lambda n: law.variance * gap(n), tolerance, guess=guess, decay=decay)
    length_if_cut = first_at_or_below(lambda n: law.variance * cut_risk(n), tolerance, guess=length, decay=decay)
    return ContextBudget(length, law.variance * gap(length), max(length_if_cut, length))
