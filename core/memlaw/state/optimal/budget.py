"""How many states a tolerance needs."""

import math

from memlaw.errors import InputError
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.law import Law
from memlaw.numerics.search import first_true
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
        No linear recurrence with fewer does. A kernel that is cut at a finite context, as Thm. 1 allows, needs a delay
        line too and is outside that claim: see `finite_context_bounds`.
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
    if ceiling(unaided := zero_memory_risk(law, horizon)) <= tolerance:
        return StateBudget(0, 0, unaided, NO_MODES)
    risk = max(tolerance / law.variance, 1e-300)
    if risk * law.variance > tolerance:
        risk = math.nextafter(risk, 0)
    designer = designer_of(law, horizon, risk)
    count = _fewest_found(designer, risk)
    if not designer.meets(count, risk):
        raise _out_of_reach(designer, count, law, tolerance, horizon)
    kernel, reached = designer.practical(count, risk)
    fewest = designer.fewest_possible(risk, kernel.states)
    return StateBudget(kernel.states, fewest, scaled(reached, law.variance), kernel)


def _fewest_found(designer: Designer, risk: float) -> int:
    """The states that meet the risk, or else those at which the search ends."""

    def is_last(count: int) -> bool:
        return designer.meets(count, risk) or (designer.quick_lower(count) <= risk and designer.is_exhausted(count))

    return first_true(is_last, designer.guess(risk), designer.most_states)


def _out_of_reach(designer: Designer, count: int, law: Law, tolerance: float, horizon: int | None) -> InputError:
    risk = designer.attempt(count).risk
    # Rounding noise varies from one kernel to the next.
    reachable = (10 if isinstance(risk, Unresolved) else 1.1) * ceiling(risk) * law.variance
    remedy = f"Give a tolerance of at least {reachable:.2g}."
    if law.reads_innovations and horizon is None and law.kernel_singularities.get(0.0):
        remedy += " This law has much of its energy at very distant lags, so a horizon allows far less."
    if law.reads_innovations and 0 < law.rank == (end := law.degree) < (horizon or math.inf):
        # A sum of modes cannot stop, so most of its states go into the filter's last step.
        within, wanted = designer_of(law, end), tolerance / law.variance
        if within.meets(states := _fewest_found(within, wanted), wanted):
            remedy = f"If the lags after the filter's end do not matter, give horizon {end}: {states} states then do. "
            remedy += f"Otherwise give a tolerance of at least {reachable:.2g}."
    cause = f"No kernel of up to {designer.most_states} states in double precision can be shown to reach {tolerance:g}."
    return InputError("tolerance_out_of_reach", "tolerance", cause, remedy)
