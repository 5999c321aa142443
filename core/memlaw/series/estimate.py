"""The memory of a series: its d, cycles and ARMA terms, with their uncertainty."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_whole
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.series.diagnostics import Diagnostic, diagnose
from memlaw.series.exact import Fitted, exact_fit
from memlaw.series.model import Model
from memlaw.series.observations import Observations, Transform, checked, refusal
from memlaw.series.periodogram import Periodogram
from memlaw.series.selection import MOST_CYCLES, Cycles, Orders, select
from memlaw.series.shape import HIGHEST_D, MOST_DIFFERENCES, STRONGEST
from memlaw.series.waves import Wave, without_waves
from memlaw.series.whittle import SpectralFit, local_whittle

Method = Literal["exact", "whittle", "local_whittle"]

HIGHEST_FITTED_ORDER = 8

_VALUES_A_PARAMETER = 10

# A periodogram is blind to d above 1, and its estimates lose their normal errors from ¾.
_HIGHEST_FOR_WHITTLE = 0.6
_HIGHEST_FOR_LOCAL_WHITTLE = 0.9


class Cycle(NamedTuple):
    frequency: float
    d: float
    standard_error: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """`d` is the memory at frequency 0, differences included. A law with cycles alone has the strongest one's.

    `mean` and `trend`, the slope per step, are those of the `length` observed values after any transform.
    """

    model: Model
    mean: float
    trend: float | None
    length: int
    missing: int
    bandwidth: int | None
    waves: list[Wave]
    diagnostics: tuple[Diagnostic, ...]
    fitted: Fitted

    @property
    def law(self) -> Law:
        return self.model.law

    @property
    def _main(self) -> int:
        shape = self.fitted.shape
        return 0 if shape.has_d else 1 + int(shape.split(self.fitted.vector)[0].argmax())

    @property
    def d(self) -> float:
        return float(self.fitted.vector[self._main])

    @property
    def standard_error(self) -> float:
        return float(self.fitted.errors[self._main])

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        centre, spread = float(self.fitted.centre[self._main]), float(self.fitted.spreads[self._main])
        return centre - 1.96 * spread, centre + 1.96 * spread

    @property
    def cycles(self) -> list[Cycle]:
        fitted = self.fitted
        return list(map(Cycle, fitted.shape.frequencies, fitted.vector[1:].tolist(), fitted.errors[1:].tolist()))

    @property
    def estimation_risk(self) -> float:
        """The excess risk p·σ²/T that estimating p parameters costs on average (C.9)."""
        return self.fitted.shape.parameters * self.law.variance / self.length

    def interval_models(self) -> list[tuple[float, Model]]:
        """d and the model at each end of the interval, as far as laws reach. The other parameters stay put."""
        shape, ends = self.fitted.shape, []
        for d in self.interval:
            vector = self.fitted.vector.copy()
            vector[self._main] = np.clip(d, *(each[self._main] for each in shape.bounds()))
            law, differences = shape.law(vector, self.law.variance)
            ends.append((float(vector[self._main]), replace(self.model, law=law, differences=differences)))
        return ends


def estimate_memory(
    series: ArrayLike,
    *,
    method: Method = "exact",
    orders: Orders = None,
    cycles: Cycles = None,
    bandwidth: int | None = None,
    transform: Transform = None,
    detrend: bool = False,
) -> Estimate:
    """Fit a law to a series, oldest value first, with NaN for a missing one.

    The law is fractional noise, unless `orders` or `cycles` ask for more, or a cycle dominates the series.
    """
    values = checked(series, transform)
    observations = Observations.of(values, detrend)
    orders = _checked_options(observations, method, orders, cycles, bandwidth)
    waves: list[Wave] = []
    if method == "local_whittle":
        lowest = bandwidth = int(bandwidth or max(observations.count**0.65, 7))
        spectral = _on_differences(observations, lambda each: local_whittle(each, lowest), _HIGHEST_FOR_LOCAL_WHITTLE)
    else:
        observations, spectral, waves = _selected(observations, orders, cycles)
    frequencies = tuple(wave.frequency for wave in waves)
    shape, vector, errors = spectral.shape, spectral.vector, spectral.errors
    if method == "exact":
        fitted = exact_fit(observations, shape, vector, errors, frequencies)
    else:
        fitted = Fitted(shape, vector, errors, spectral.variance, vector, errors)
    _require_inside(fitted.centre)
    law, differences = fitted.shape.law(fitted.vector, fitted.variance * observations.scale**2)
    return Estimate(
        Model(law, differences, transform, detrend, waves=frequencies),
        observations.mean,
        observations.trend,
        observations.count,
        len(observations.missing),
        bandwidth,
        waves,
        diagnose(None if transform else values, observations, fitted, spectral),
        fitted,
    )


def _selected(
    observations: Observations, orders: Orders, cycles: Cycles
) -> tuple[Observations, SpectralFit, list[Wave]]:
    def plain_fit(values: Observations) -> SpectralFit:
        return _on_differences(values, lambda each: select(each, None, 0), _HIGHEST_FOR_WHITTLE)

    waves: list[Wave] = []
    if cycles in (None, "auto"):
        observations, waves = without_waves(observations, plain_fit, if_dominant=cycles is None)
    found = _on_differences(observations, lambda each: select(each, orders, cycles), _HIGHEST_FOR_WHITTLE)
    return observations, found, waves


def _on_differences(
    observations: Observations, fit: Callable[[Periodogram], SpectralFit], highest: float
) -> SpectralFit:
    """The fit to the fewest differences that leave a d below `highest`."""
    for differences in range(MOST_DIFFERENCES + 1):
        found = fit(observations.periodogram(differences))
        if found.vector[0] - differences < highest:
            break
    return found


def _checked_options(
    observations: Observations, method: str, orders: Orders, cycles: Cycles, bandwidth: int | None
) -> Orders:
    if method not in ("exact", "whittle", "local_whittle"):
        raise InputError("out_of_range", "method", f"{method!r} is unknown.", "Give exact, whittle or local_whittle.")
    given = {"orders": orders, "cycles": cycles} if method == "local_whittle" else {"bandwidth": bandwidth}
    for name in (name for name, value in given.items() if value):
        raise InputError("conflicting_fields", name, f"The method {method} has no use for it.", "Leave it out.")
    if bandwidth is not None:
        require_whole("bandwidth", bandwidth, 3, (len(observations.values) - 1) // 2)
    if method != "exact" and len(observations.missing) ** 2 > len(observations.values):
        cause = f"This is the first of {len(observations.missing):,} missing values, which would bias a periodogram."
        raise refusal(cause, "Use the method 'exact'.", observations.start + int(observations.missing[0]))
    parameters = 1
    if cycles not in (None, "auto"):
        require_whole("cycles", int(cycles), 0, MOST_CYCLES)
        parameters += 2 * int(cycles)
    if orders is not None and not isinstance(orders, str):
        for order in orders:
            require_whole("orders", order, 0, HIGHEST_FITTED_ORDER)
        ar, ma = map(int, orders)
        orders, parameters = (ar, ma), parameters + ar + ma
    elif orders not in (None, "auto"):
        raise InputError("out_of_range", "orders", f"{orders!r} is unknown.", "Give two orders, or 'auto'.")
    if observations.count < _VALUES_A_PARAMETER * parameters:
        cause = f"It has {observations.count} values for {parameters} parameters."
        raise refusal(cause, f"Give {_VALUES_A_PARAMETER} values for each, or ask for fewer orders and cycles.")
    return orders


def _require_inside(vector: Floats) -> None:
    if math.isclose(vector[0], -STRONGEST):
        cause = "The estimate of d runs into the bound −½, as it does for a series that was differenced too often."
        raise InputError("overdifferenced_series", "series", cause, "Give its cumulative sum instead.")
    if math.isclose(vector[0], HIGHEST_D):
        cause = "The estimate of d runs into the bound 2½: even its second differences are not stationary."
        raise InputError("nonstationary_series", "series", cause, "Give its logarithm or its differences.")
