"""Where the best poles lie, to leading order: the start of every search."""

import math

import numpy as np

from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Floats

_STEP = 0.25  # of the grid in log-rate
_SLOWEST_LOG_RATE = -64.0  # where that grid starts, below the law's slowest scale
_DEEPEST_LOG_RATE = -120.0  # but no lower, so that searches stay above the slowest rate that `Modes.of` accepts
_FASTEST_RATE = 30.0  # where it ends, as a multiple of the fastest scale
_RISK_PER_SPAN = 27.0  # fitted; it only decides where a search starts


class Spacing:
    """Water-filling for poles.

    In the coordinate w = log tanh(t/4), n poles per unit damp the error by e^(−π²n). They are best
    spent levelling the local error, so their density is its logarithm above a level, over π².
    """

    def __init__(self, law: Laplace) -> None:
        # Steep laws need no slow modes, and their density would underflow there.
        slowest_scale, fastest_scale = law.rate_scales
        depth = _SLOWEST_LOG_RATE / math.sqrt(1 + max(law.tail_exponent - 1, 0))
        if law.reads_innovations:
            # As α nears ½ every scale holds the same energy, so the poles spread without limit.
            depth /= math.sqrt(1 - 2 * law.growth)
        modes = law.modes(max(math.log(slowest_scale) + depth, _DEEPEST_LOG_RATE), _STEP)
        used = modes.rates < _FASTEST_RATE * fastest_scale
        rates, poles = modes.rates[used], modes.poles[used]
        self._log_rates = np.log(rates)
        self._widths = _STEP * rates / (2 * np.sinh(rates / 2))
        local_error = modes.residues[used] / law.amplitude * law.outer(poles) / (self._widths * np.sqrt(poles))
        self._heights = np.maximum.accumulate(np.log(np.maximum(local_error, 1e-300)))
        self._levels = self._heights[::-1]
        widths = self._widths[::-1]
        self._spans = np.cumsum(widths)
        self._counts = (np.cumsum(widths * self._levels) - self._spans * self._levels) / math.pi**2
        self._log_scale = 2 * math.log(abs(law.amplitude))

    def log_rates(self, count: int) -> Floats:
        level = np.interp(count + 0.5, self._counts, self._levels)
        shares = np.maximum(self._heights - level, 0) * self._widths
        quantiles = (np.cumsum(shares) - shares / 2) / shares.sum()
        return np.asarray(np.interp((np.arange(count) + 0.75) / (count + 0.5), quantiles, self._log_rates))

    def log_risks(self, counts: Floats) -> Floats:
        """Roughly the logarithm of the best risk with so many modes."""
        levels = np.interp(counts + 0.5, self._counts, self._levels)
        spans = np.interp(counts + 0.5, self._counts, self._spans)
        return np.asarray(self._log_scale + 2 * levels + np.log(_RISK_PER_SPAN * spans))
