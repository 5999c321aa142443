"""What a trained layer's timescales can reach, beside the best ones of the same number."""

from collections.abc import Callable
from functools import cache

from memlaw.errors import require_whole
from memlaw.kernels.modes import Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, check_horizon
from memlaw.layers.readout import LONGEST_AUDITED_HORIZON, best_readout_risk, distinct, moderate_readout
from memlaw.outcomes import Unresolved, scaled
from memlaw.printing import Result
from memlaw.stability.floor import floor_by_margin
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.general import GeneralDesigner


class Audit(Result):
    """What a layer's timescales can reach under a law, as `audit` gives it.

    Attributes
    ----------
    states : int
        The layer's real states.
    risk : float or Unresolved
        No weights on its decays have less excess risk.
    optimum : StateBounds
        The best recurrence with as many states, up to 64.
    readout : Modes
        The layer's decays with good weights of moderate size, which survive float32.
    readout_risk : float or Unresolved
        The excess risk of `readout`.
    margin : float
        The layer's slowest rate.
    gain : float
        The gain at which `floor` is taken.
    floor : float
        The `stability_floor` at that margin and gain.
    ratio : float or None
        `risk` over the optimum's, if doubles resolve both.

    Examples
    --------
    >>> import memlaw
    >>> decays = memlaw.Modes.of([1, 1, 1, 1], rates=[0.1, 0.2, 0.3, 0.4])
    >>> found = memlaw.audit(memlaw.Fractional(0.3), decays)
    >>> found.states, found.margin, round(found.ratio)
    (4, 0.1, 62)
    """

    states: int
    risk: float | Unresolved
    optimum: StateBounds
    readout: Modes
    readout_risk: float | Unresolved
    margin: float
    gain: float
    floor: float

    @property
    def ratio(self) -> float | None:
        """`risk` over the optimum's, if doubles resolve both."""
        risk, best = self.risk, self.optimum.upper
        return risk / best if isinstance(risk, float) and isinstance(best, float) and best else None


def audit(law: LawLike, decays: Modes, *, gain: float | None = None, horizon: int | None = None) -> Audit:
    """Says how well a trained layer's timescales suit a memory, beside the best ones of the same number.

    It finds the least risk of any weights on the layer's decays, and compares that with `state_bounds` (Thm. 1) and
    `stability_floor` (Thm. 6).

    Parameters
    ----------
    law : Law
        The memory.
    decays : Modes
        The layer's modes. Their weights play no part. `memlaw.layers.parameters` makes them from the parameters of
        S4D, Mamba and LRU.
    gain : float, optional
        The gain for the stability floor. The default is that of the best kernel of this size.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations. At most 65,536.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import memlaw
    >>> decays = memlaw.Modes.of([1, 1, 1, 1], rates=[0.1, 0.2, 0.3, 0.4])
    >>> found = memlaw.audit(memlaw.Fractional(0.3), decays)
    >>> print(f"{found.risk:.1e} against {found.optimum.upper:.1e}")
    5.5e-03 against 9.0e-05
    """
    return auditor(as_law(law), gain, horizon)(decays)


def auditor(law: Law, gain: float | None = None, horizon: int | None = None) -> Callable[[Modes], Audit]:
    """`audit` as a function of the decays, for a layer with many channels."""
    check_horizon(law, horizon)
    require_whole("horizon", horizon or 1, 1, LONGEST_AUDITED_HORIZON)
    bounds, designer = cache(bounds_curve(law, horizon)), GeneralDesigner(law, horizon)
    floor_at = cache(lambda gain: floor_by_margin(law, gain, horizon))

    def of(decays: Modes) -> Audit:
        optimum, margin = bounds(min(decays.states, MOST_MODES)), float(decays.rates.min())
        used_gain = optimum.kernel.gain if gain is None else gain
        readout, readout_risk = designer.score(moderate_readout(designer, distinct(decays)))
        risk = 0.0 if law.is_zero else scaled(best_readout_risk(law, decays, horizon), law.variance)
        readout_risk, floor = scaled(readout_risk, law.variance), floor_at(used_gain)(margin)
        return Audit(decays.states, risk, optimum, readout, readout_risk, margin, used_gain, floor)

    return of
