"""What a given number of states can reach."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from memlaw.errors import require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import Law, check_horizon
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_underflowed
from memlaw.printing import printed
from memlaw.risk.excess import zero_memory_risk
from memlaw.state.optimal.designer import MOST_MODES, Designer
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.one_signed import OneSignedDesigner
from memlaw.state.optimal.seasonal import SeasonalDesigner


@printed
@dataclass(frozen=True)
class StateBounds:
    """`kernel` has the risk `upper`, and no linear recurrence with `modes` real states has less than `lower`."""

    modes: int
    upper: float | Unresolved
    lower: float | Unresolved
    kernel: Modes


def state_bounds(law: LawLike, modes: int, horizon: int | None = None) -> StateBounds:
    """The best kernel with so many real states, its risk, and a lower bound. Only lags up to the horizon count."""
    return bounds_curve(as_law(law), horizon)(modes)


def bounds_curve(law: Law, horizon: int | None = None) -> Callable[[int], StateBounds]:
    """`state_bounds` as a function of the number of states."""
    check_horizon(law, horizon)
    designer = None if law.is_zero else designer_of(law, horizon)

    def bounds(modes: int) -> StateBounds:
        require_whole("modes", modes, 0, MOST_MODES)
        if modes == 0 or designer is None:
            risk = zero_memory_risk(law, horizon)
            return StateBounds(modes, risk, risk, NO_MODES)
        kernel, risk = designer.best(int(modes))
        upper = risk and unless_underflowed(scaled(risk, law.variance), law.variance)
        lower: float | Unresolved = designer.lower(int(modes)) * law.variance
        if modes < min(law.rank, (horizon or math.inf) / 2):
            lower = unless_underflowed(lower or Unresolved(ceiling(upper)), law.variance)
        return StateBounds(modes, upper, lower, kernel)

    return bounds


def designer_of(law: Law, horizon: int | None = None) -> Designer:
    if horizon is None and (mixture := one_signed(law.season)):
        return SeasonalDesigner(law, mixture) if law.period > 1 else OneSignedDesigner(mixture)
    return GeneralDesigner(law, horizon)
