"""What a trained layer's timescales can reach, beside the best ones of the same number."""

import math
from functools import cache
from hashlib import sha256

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, checked_horizon
from memlaw.layers.least_risk import LeastRisk, Risk
from memlaw.layers.readout import LONGEST_AUDITED_HORIZON, Readouts, distinct
from memlaw.numerics.search import first_true
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.risk.excess import zero_memory_risk
from memlaw.stability.floor import LARGEST_GAIN, floor_by_margin
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.general import GeneralDesigner

_LARGEST_POWER = int(math.log2(LARGEST_GAIN))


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
        The layer's decays with good weights of moderate size. Of more than 64 it has the most useful, up to 256.
    readout_risk : float or Unresolved
        The excess risk of `readout`.
    margin : float
        The layer's slowest rate.
    gain : float
        The gain at which `floor` is taken.
    floor : float
        The `stability_floor` at that margin and gain. At a gain that you give, it exceeds `risk` if the least risk
        needs larger weights.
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
        The gain for the stability floor, which then binds only readouts within that gain. The default is the least
        power of 2 that covers the gain of `readout` and at which the floor does not rule `risk` out.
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
    if not isinstance(decays, Modes) or not len(decays):
        raise InputError("invalid_value", "decays", "It holds no modes.", "Give at least one, as memlaw.Modes.of does.")
    return Auditor(as_law(law), gain, horizon)(decays)


class Auditor:
    """`audit` and its parts as functions of the decays, for many channels."""

    def __init__(self, law: Law, gain: float | None = None, horizon: int | None = None) -> None:
        horizon = checked_horizon(law, horizon)
        require_whole("horizon", horizon or 1, 1, LONGEST_AUDITED_HORIZON)
        require_between("gain", gain or 0, 0, LARGEST_GAIN)
        self._law, self._gain, self.zero_risk = law, gain, zero_memory_risk(law, horizon)
        self._bounds, self._designer = cache(bounds_curve(law, horizon)), GeneralDesigner(law, horizon)
        self._least, self._readouts = LeastRisk(law, horizon), Readouts(law, horizon)
        self._floor_at = cache(lambda gain: floor_by_margin(law, gain, horizon))
        # Channels are often equal, as in a layer that has not been trained.
        self._scored: dict[bytes, tuple[Risk, Modes, Risk]] = {}

    def __call__(self, decays: Modes) -> Audit:
        optimum, margin = self._bounds(min(decays.states, MOST_MODES)), float(decays.rates.min())
        risk, readout, readout_risk = self.scores(decays)
        if self._gain is None:
            gain, floor = self._floor_under(ceiling(risk), margin, readout.gain)
        else:
            gain, floor = self._gain, self._floor_at(self._gain)(margin)
        return Audit(decays.states, risk, optimum, readout, readout_risk, margin, gain, floor)

    def scores(self, decays: Modes) -> tuple[Risk, Modes, Risk]:
        """The least risk, a moderate readout, and its risk."""
        if self._law.is_zero:
            return 0.0, NO_MODES, 0.0
        decays = distinct(decays)
        if (key := sha256(decays.peaks.tobytes()).digest()) not in self._scored:
            readout, risk = self._designer.score(self._readouts(decays))
            # Decays that are of no use at all can miss the risk of zero by a rounding error.
            if ceiling(risk := scaled(risk, self._law.variance)) > ceiling(self.zero_risk):
                readout, risk = NO_MODES, self.zero_risk
            self._scored[key] = self.capped(self._least_at_variance(decays), risk), readout, risk
        return self._scored[key]

    def least_risk(self, decays: Modes) -> Risk:
        """The first of the `scores`, mostly without the work of a readout."""
        found = None if self._law.is_zero else self._least_at_variance(distinct(decays))
        return self.scores(decays)[0] if found is None else self.capped(found, self.zero_risk)

    def _least_at_variance(self, decays: Modes) -> Risk | None:
        risk = self._least(decays)
        return None if risk is None else scaled(risk, self._law.variance)

    @staticmethod
    def capped(least: Risk | None, reached: Risk) -> Risk:
        """A least risk, given one that some readout reaches. Where they are equal, rounding can swap them."""
        if isinstance(least, float):
            return least if least <= ceiling(reached) else reached
        return Unresolved(min(ceiling(reached), least.at_most if least else math.inf))

    def _floor_under(self, risk: float, margin: float, gain: float) -> tuple[float, float]:
        """A gain and its floor. A floor above the least risk proves that its readout has more gain, so that rises.

        Gains are powers of 2, so that channels share the work of a floor.
        """
        lowest = math.ceil(math.log2(gain)) if gain else 0

        def floor(doublings: int) -> float:
            power = lowest + doublings
            return self._floor_at(2.0**power)(margin) if power <= _LARGEST_POWER else 0.0

        doublings = first_true(lambda count: floor(count - 1) <= risk, 1, _LARGEST_POWER + 2 - lowest) - 1
        return 2.0 ** (lowest + doublings), floor(doublings)
