"""How many states a tolerance needs."""

import bisect

from memlaw.errors import InputError
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.risk.excess import zero_memory_risk
from memlaw.state.optimal.bounds import designer_of
from memlaw.state.optimal.designer import Designer


class StateBudget(Result):
    """The recurrent state that a tolerance needs: the `state` of a `Plan` (Thm. 1, Cor. 4).

    Attributes
    ----------
    modes : int
        So many real states meet the tolerance.
    modes_lower : int
        No linear recurrence with fewer does.
    risk : float or Unresolved
        The excess risk of `kernel`.
    kernel : Modes
        A kernel with `modes` states that meets it.

    Examples
    --------
    >>> import memlaw
    >>> budget = memlaw.plan(memlaw.Fractional(0.3), 1e-4).state
    >>> budget.modes_lower, budget.modes
    (4, 4)
    """

    modes: int
    modes_lower: int
    risk: float | Unresolved
    kernel: Modes


def state_budget(law: Law, tolerance: float, horizon: int | None = None) -> StateBudget:
    if ceiling(risk := zero_memory_risk(law, horizon)) <= tolerance:
        return StateBudget(0, 0, risk, NO_MODES)
    designer = designer_of(law, horizon)

    def might_meet(count: int) -> bool:
        return designer.quick_lower(count) * law.variance <= tolerance

    def meets(count: int) -> bool:
        return might_meet(count) and ceiling(designer.best(count).risk) * law.variance <= tolerance

    count = designer.guess(max(tolerance / law.variance, 1e-300))
    while count > 1 and meets(count - 1):
        count -= 1
    while not meets(count):
        if count == designer.most_states or (might_meet(count) and _is_exhausted(designer, count)):
            raise _out_of_reach(designer, count, law.variance, tolerance)
        count += 1
    kernel, risk = designer.practical(count, tolerance / law.variance * (1 - 1e-9))

    def is_possible(count: int) -> bool:
        return designer.lower(count) * law.variance <= tolerance

    # The bound is usually close, so look just below first.
    too_few, stride = kernel.states - 1, 1
    while too_few > 0 and is_possible(too_few):
        too_few, stride = max(too_few - stride, 0), 2 * stride
    undecided = range(too_few + 1, min(too_few + stride // 2, kernel.states))
    fewest = undecided.start + bisect.bisect(undecided, False, key=is_possible)
    return StateBudget(kernel.states, fewest, scaled(risk, law.variance), kernel)


def _is_exhausted(designer: Designer, count: int) -> bool:
    """Whether the risk is lost in rounding, or the search has stopped using more states."""
    kernel, risk = designer.best(count)
    return isinstance(risk, Unresolved) or kernel.states < count - max(4, designer.stride)


def _out_of_reach(designer: Designer, count: int, variance: float, tolerance: float) -> InputError:
    risk = designer.best(count).risk
    # Rounding noise varies from one kernel to the next.
    reachable = (10 if isinstance(risk, Unresolved) else 1.1) * ceiling(risk) * variance
    return InputError(
        "tolerance_out_of_reach",
        "tolerance",
        f"No kernel of up to {designer.most_states} states in double precision can be shown to reach {tolerance:g}.",
        f"Give a tolerance of at least {reachable:.2g}.",
    )
