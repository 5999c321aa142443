"""One-step errors of a model along a series, and how they compare with simple rivals' on its last values."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result, printed
from memlaw.series.autoregression import UNIT_ROOT, Autoregression, with_gaps_drawn
from memlaw.series.likelihoods.gaussian import error_filter
from memlaw.series.model import Model
from memlaw.series.observations import interpolated, observed_span

Rival = Literal["ar", "last"]

_HELD_OUT_SHARE = 0.25
_FEWEST_HELD_OUT = 20
_MOST_HELD_OUT = 20_000
_LONGEST_PREDICTOR = 4096
_LONGEST_KERNEL = 2**17

# A rival wins clearly by two standard errors, if that is also a share of the error that a user would notice.
_CLEAR = 2.0
_NOTICEABLE = 0.01


@printed
class Loss(NamedTuple):
    """A forecaster's mean loss, beside that of the one under test.

    Attributes
    ----------
    value : float
        The mean loss.
    difference : float
        By how much it exceeds that of the forecaster under test. A negative one is better.
    standard_error : float
        Of the difference, by the method of Newey and West. A difference within two of these is a tie.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> last = memlaw.plan(series=series).check.rivals["last"]
    >>> last.difference > 2 * last.standard_error
    True
    """

    value: float
    difference: float
    standard_error: float


class Check(Result):
    """Mean squared one-step errors on the last values of a series, with everything fitted to the earlier ones alone.

    Attributes
    ----------
    held_out : int
        The number of values that were scored.
    squared_error : float
        That of the plan's kernel, after any transform.
    rivals : dict of str to Loss
        Those of ``"last"``, the last value, and of ``"ar"``, a plain autoregression.
    ar_order : int
        The order of that autoregression, by Akaike's criterion.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> check = memlaw.plan(series=series).check
    >>> check.winner is None, check.squared_error < check.rivals["last"].value
    (True, True)
    """

    held_out: int
    squared_error: float
    rivals: dict[Rival, Loss]
    ar_order: int

    @property
    def winner(self) -> Rival | None:
        """The rival that was clearly better, if one was."""
        return self.ahead_by(_CLEAR)

    def ahead_by(self, standard_errors: float) -> Rival | None:
        least = _NOTICEABLE * self.squared_error
        ahead = [
            name
            for name, loss in self.rivals.items()
            if -loss.difference > max(standard_errors * loss.standard_error, least)
        ]
        return min(ahead, key=lambda name: self.rivals[name].value, default=None)


class Holdout:
    """A transformed series, whose values from `split` on are held out."""

    def __init__(self, values: Floats, split: int) -> None:
        self.values, self.split, self._first = values, split, int(np.isnan(values).argmin())
        self._filled = _filled(values[self._first :])
        self.rivals: dict[Rival, Autoregression] = {
            "last": Autoregression(np.array([UNIT_ROOT]), 0.0),
            "ar": Autoregression.chosen(self._filled[: split - self._first], 2.0, lowest=1),
        }

    @classmethod
    def of(cls, values: Floats, first: int = 0) -> "Holdout | None":
        """None for a series that is too short to spare any from the index `first` on."""
        # A drawn value knows the one after it, so that one is not scored.
        seen = 1 + np.flatnonzero(~np.isnan(np.diff(values)))
        count = min(int(_HELD_OUT_SHARE * (len(seen) + 1)), _MOST_HELD_OUT, int(np.sum(seen >= first)))
        return cls(values[: seen[-1] + 1], int(seen[-count])) if count >= _FEWEST_HELD_OUT else None

    def check(
        self, model: Model, fitted: int, predictor: Modes | int = _LONGEST_PREDICTOR, known: Floats | None = None
    ) -> Check:
        """The first `fitted` values give the fixed part. The predictor is a kernel, or a number of lags for the law.

        The model's `known` part is taken from the values that it sees, and not from the rivals'.
        """
        count = len(self.values) - self.split
        values = self.values if known is None else self.values - known[: len(self.values)]
        filled = self._filled if known is None else _filled(values[self._first :])
        rows = [_last_errors(model, values[:fitted], filled, count, predictor)]
        rows += [each.errors(self._filled[-count - len(each.partials) :]) for each in self.rivals.values()]
        losses = np.square(rows)[:, ~np.isnan(np.diff(self.values[self.split - 1 :]))]
        rivals = {name: loss_beside(row, losses[0]) for name, row in zip(self.rivals, losses[1:], strict=True)}
        return Check(losses.shape[1], float(losses[0].mean()), rivals, len(self.rivals["ar"].partials))


def residuals(model: Model, values: Floats) -> Floats:
    """Each value less its best forecast. NaN at a gap, just after one, and where differences start."""
    span, errors = observed_span(values, model.fewest_values), np.full(len(values), np.nan)
    first = span.start + model.differences
    errors[first : span.stop] = _last_errors(
        model, values, _filled(values[span]), span.stop - first, _LONGEST_PREDICTOR
    )
    return np.where(np.isnan(np.diff(values, prepend=0)), np.nan, errors)


def _filled(values: Floats) -> Floats:
    """A forecaster that fills frequent gaps with its own forecasts can run away, so they are drawn as for the fit."""
    return with_gaps_drawn(interpolated(values), np.flatnonzero(np.isnan(values)))


def _last_errors(model: Model, known: Floats, filled: Floats, count: int, predictor: Modes | int) -> Floats:
    """`known` gives the fixed part, and `filled` begins at its first value that is not missing."""
    first = int(np.isnan(known).argmin())
    model = model.for_span(known, slice(first, len(known)))
    start = max(len(filled) - count - _LONGEST_KERNEL, 0)
    fixed = model.fixed_part(model.coefficients(known[first:]), start, len(filled) - start)
    rest = np.diff(filled[start:] - fixed, model.differences)
    if isinstance(predictor, Modes):
        return _filtered(np.append(1, -predictor.coefficients(len(rest))), rest)[-count:]
    taps = error_filter(model.law, min(len(rest), predictor)).taps
    errors = _filtered(taps, rest)
    # An early value has fewer lags before it. Levinson's recursion, run backwards, gives their predictor.
    for order in reversed(range(len(rest) - count, len(taps) - 1)):
        taps = (taps - taps[-1] * taps[::-1])[:-1] / (1 - taps[-1] ** 2)
        errors[order] = taps @ rest[order::-1]
    return errors[-count:]


def _filtered(taps: Floats, values: Floats) -> Floats:
    size = fft.next_fast_len(len(taps) + len(values), real=True)
    return fft.irfft(fft.rfft(taps, size) * fft.rfft(values, size), size)[: len(values)]


def loss_beside(losses: Floats, baseline: Floats, overlap: int = 1) -> Loss:
    """The error allows for the lags at which forecasts `overlap`, and a few more."""
    count, excess = len(losses), losses - baseline
    reach = min(2 * (overlap - 1) + math.ceil(count ** (1 / 3)), count // 2)
    sums = np.convolve(excess - excess.mean(), np.ones(reach + 1))
    return Loss(float(losses.mean()), float(excess.mean()), math.sqrt(sums @ sums / (reach + 1)) / count)
