"""The errors of a model along a series, and how they compare with simple rivals' on its last values."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from memlaw.kernels.modes import Modes
from memlaw.kernels.path import PathModes
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved, reciprocal
from memlaw.printing import Result, printed
from memlaw.series.autoregression import UNIT_ROOT, Autoregression, with_gaps_drawn
from memlaw.series.likelihoods.gaussian import error_filter
from memlaw.series.model import Model
from memlaw.series.observations import interpolated, observed_span
from memlaw.series.target import NEXT_VALUE, Target

Rival = Literal["ar", "last"]

_HELD_OUT_SHARE = 0.25
_FEWEST_HELD_OUT = 20
_FEWEST_SPANS = 8  # of the lead, for overlapping forecasts to have a standard error
_MOST_DRAWN = 0.1  # the share of a mean's values that may be missing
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
    """Mean squared errors on the last values of a series, with everything fitted to the earlier ones alone.

    They are at the plan's lead, and for its kind of prediction.

    Attributes
    ----------
    held_out : int
        The number of forecasts that were scored.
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
    """A transformed series, whose values from `split` on are held out. `filled` begins at the index `first`."""

    def __init__(self, values: Floats, split: int, target: Target = NEXT_VALUE) -> None:
        self.values, self.split, self.target, self.first = values, split, target, int(np.isnan(values).argmin())
        self.filled = _filled(values[self.first :])
        is_drawn = np.isnan(values[split - 1 :])
        # A row for each origin. A drawn value knows the one after it, so no forecast starts from it.
        self._is_scored = target.of(sliding_window_view(is_drawn[1:], target.lead)) <= _MOST_DRAWN
        self._is_scored[is_drawn[: -target.lead]] = False
        self.origins = int(self._is_scored.any(axis=1).sum())

    @classmethod
    def of(cls, values: Floats, first: int = 0, target: Target = NEXT_VALUE) -> "Holdout | None":
        """None for a series that is too short to spare any from the index `first` on."""
        seen = 1 + np.flatnonzero(~np.isnan(np.diff(values)))
        count = min(int(_HELD_OUT_SHARE * (len(seen) + 1)), _MOST_HELD_OUT, int(np.sum(seen >= first)))
        if count < _FEWEST_HELD_OUT + target.lead - 1:
            return None
        found = cls(values[: seen[-1] + 1], int(seen[-count]), target)
        return found if found.origins >= _FEWEST_HELD_OUT else None

    @cached_property
    def rivals(self) -> dict[Rival, Autoregression]:
        return {
            "last": Autoregression(np.array([UNIT_ROOT]), 0.0),
            "ar": Autoregression.chosen(self.filled[: self.split - self.first], 2.0, lowest=1),
        }

    @property
    def can_compare(self) -> bool:
        """Whether the forecasts are enough for a standard error."""
        return self.origins >= _FEWEST_SPANS * self.target.lead

    def losses(self, errors: Floats) -> Floats:
        """The mean square for each forecast that is scored. `errors` has a row for each origin."""
        counts = self._is_scored.sum(axis=1)
        return np.sum(errors**2, axis=1, where=self._is_scored)[counts > 0] / counts[counts > 0]

    def check(
        self, model: Model, fitted: int, predictor: Modes | int = _LONGEST_PREDICTOR, known: Floats | None = None
    ) -> Check:
        """The first `fitted` values give the fixed part. The predictor is a kernel, or for one step a number of lags.

        The model's `known` part is taken from the values that it sees, and not from the rivals'.
        """
        count, target = len(self.values) - self.split, self.target
        values = self.values if known is None else self.values - known[: len(self.values)]
        filled = self.filled if known is None else _filled(values[self.first :])
        rest = _random_part(model, values[:fitted], filled, count)
        if isinstance(predictor, Modes):
            coming = target.summed(model.differences)
            kernels = [
                predictor.at_lead(each) if isinstance(predictor, PathModes) else predictor for each in target.leads
            ]
            filters = (
                np.append(coming[:lead], -each.coefficients(len(rest)))
                for lead, each in zip(target.leads, kernels, strict=True)
            )
            own = self._losses_through(filters, rest)
        else:
            own = self.losses(_last_errors(model.law, rest, count, predictor)[:, None])
        rivals = {name: loss_beside(self._losses_of(each), own, target.lead) for name, each in self.rivals.items()}
        return Check(len(own), float(own.mean()), rivals, len(self.rivals["ar"].partials))

    def _losses_of(self, rival: Autoregression) -> Floats:
        """It reaches the lead by feeding its forecasts back, so its error there is a sum of its one-step errors."""
        errors, target = rival.errors(self.filled[self.split - len(self.values) - len(rival.partials) :]), self.target
        if target.lead == 1:
            return self.losses(errors[:, None])
        responses = target.responses(reciprocal(np.pad(rival.taps, (0, target.lead))[: target.lead]))
        return self._losses_through((responses[:lead] for lead in target.leads), errors)

    def _losses_through(self, filters: Iterable[Floats], values: Floats) -> Floats:
        """Each lead has a filter, which gives the error of the forecast that ends at each of the values."""
        start, origins = len(values) - len(self.values) + self.split - 1, len(self._is_scored)
        pairs = zip(self.target.leads, filters, strict=True)
        return self.losses(np.column_stack([_filtered(taps, values)[start + lead :][:origins] for lead, taps in pairs]))


def residuals(model: Model, values: Floats) -> Floats:
    """Each value less its best forecast. NaN at a gap, just after one, and where differences start."""
    span, errors = observed_span(values, model.fewest_values), np.full(len(values), np.nan)
    first = span.start + model.differences
    rest = _random_part(model, values, _filled(values[span]), span.stop - first)
    errors[first : span.stop] = _last_errors(model.law, rest, span.stop - first, _LONGEST_PREDICTOR)
    return np.where(np.isnan(np.diff(values, prepend=0)), np.nan, errors)


def _filled(values: Floats) -> Floats:
    """A forecaster that fills frequent gaps with its own forecasts can run away, so they are drawn as for the fit."""
    return with_gaps_drawn(interpolated(values), np.flatnonzero(np.isnan(values)))


def _random_part(model: Model, known: Floats, filled: Floats, count: int) -> Floats:
    """What follows the law, as far back as the last `count` forecasts read.

    `known` gives the fixed part, and `filled` begins at its first value that is not missing.
    """
    first = int(np.isnan(known).argmin())
    model = model.for_span(known, slice(first, len(known)))
    start = max(len(filled) - count - _LONGEST_KERNEL, 0)
    fixed = model.fixed_part(model.coefficients(known[first:]), start, len(filled) - start)
    return np.diff(filled[start:] - fixed, model.differences)


def _last_errors(law: Law, rest: Floats, count: int, lags: int) -> Floats:
    taps = error_filter(law, min(len(rest), lags)).taps
    errors = _filtered(taps, rest)
    # An early value has fewer lags before it. Levinson's recursion, run backwards, gives their predictor.
    for order in reversed(range(len(rest) - count, len(taps) - 1)):
        taps = (taps - taps[-1] * taps[::-1])[:-1] / (1 - taps[-1] ** 2)
        errors[order] = taps @ rest[order::-1]
    return errors[-count:]


def _filtered(taps: Floats, values: Floats) -> Floats:
    return convolved(taps, values)[: len(values)]


def loss_beside(losses: Floats, baseline: Floats, overlap: int = 1) -> Loss:
    """The error allows for the lags at which forecasts `overlap`, and a few more."""
    count, excess = len(losses), losses - baseline
    reach = min(2 * (overlap - 1) + math.ceil(count ** (1 / 3)), count // 2)
    sums = np.convolve(excess - excess.mean(), np.ones(reach + 1))
    return Loss(float(losses.mean()), float(excess.mean()), math.sqrt(sums @ sums / (reach + 1)) / count)
