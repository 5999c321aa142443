"""What a trained layer's timescales can reach, beside the best ones of the same number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from memlaw.errors import require_whole
from memlaw.kernels.modes import Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, check_horizon
from memlaw.layers.readout import LONGEST_AUDITED_HORIZON, best_readout_risk, distinct
from memlaw.outcomes import Unresolved, scaled
from memlaw.printing import printed
from memlaw.stability.floor import floor_by_margin
from memlaw.state.optimal.bounds import StateBounds, bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.fitting import Fit
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.samples import PenalisedSamples

# A weight costs as much as an error of this share of its own effect, which is about what float32 loses.
_PENALTY = 1e-6


@printed
@dataclass(frozen=True)
class Audit:
    """No weights on the layer's decays have less than `risk`. `readout` has moderate weights, and `readout_risk`.

    `optimum` is for as many states, up to 64. `floor` is the stability floor at the layer's `margin`, its slowest
    rate, and at `gain`.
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
    """The weights of `decays` play no part. The gain defaults to that of the best kernel of this size."""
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


def moderate_readout(designer: GeneralDesigner, decays: Modes, penalty: float = _PENALTY) -> Modes:
    samples = designer.fitter(decays).samples
    effects = np.linalg.norm(samples.basis(decays)[0], axis=0)
    return Fit(PenalisedSamples(samples, len(decays), penalty * effects), decays).modes
