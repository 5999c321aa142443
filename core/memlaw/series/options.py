"""How a series is to be fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from memlaw.errors import InputError, require_between, require_whole
from memlaw.series.observations import Observations, refusal
from memlaw.series.seasons.known import LONGEST_SEASON, MOST_PROFILES
from memlaw.series.selection.cycles import MOST_CYCLES, Cycles
from memlaw.series.selection.orders import Orders
from memlaw.series.transforms import Transform

Method = Literal["exact", "whittle", "local_whittle"]

HIGHEST_FITTED_ORDER = 8

_VALUES_A_PARAMETER = 10


class Fitting(TypedDict, total=False):
    """The keywords of `estimate_memory`, for the functions that pass them on."""

    method: Method
    orders: Orders
    cycles: Cycles
    bandwidth: int | None
    transform: Transform
    detrend: bool | None
    keep_outliers: bool
    periods: Sequence[float] | None


def refuse_fitting(given: Mapping[str, Any], cause: str) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise InputError("conflicting_fields", name, cause, "Leave it out.")


@dataclass(frozen=True)
class Options:
    """Those keywords that shape the model, checked. `orders` is None where they are to be chosen."""

    method: Method
    orders: tuple[int, int] | None
    cycles: Cycles
    bandwidth: int | None
    detrend: bool | None
    periods: tuple[float, ...] | None

    @classmethod
    def of(
        cls,
        method: Method,
        orders: Orders,
        cycles: Cycles,
        bandwidth: int | None,
        detrend: bool | None,
        periods: Sequence[float] | None,
    ) -> "Options":
        if method not in ("exact", "whittle", "local_whittle"):
            raise InputError(
                "out_of_range", "method", f"{method!r} is unknown.", "Give exact, whittle or local_whittle."
            )
        given = {"orders": orders, "cycles": cycles} if method == "local_whittle" else {"bandwidth": bandwidth}
        for name in (name for name, value in given.items() if value):
            raise InputError("conflicting_fields", name, f"The method {method} has no use for it.", "Leave it out.")
        if cycles is not None and cycles != "auto":
            require_whole("cycles", cycles, 0, MOST_CYCLES)
            cycles = int(cycles)
        if periods is not None:
            periods = tuple(np.ravel(periods).astype(float).tolist())
            if len(periods) > MOST_PROFILES:
                raise InputError("too_long", "periods", f"There are {len(periods)}.", f"Give at most {MOST_PROFILES}.")
            for index, period in enumerate(periods):
                require_between(f"periods[{index}]", period, 2, LONGEST_SEASON)
        if orders is None or isinstance(orders, str):
            if orders not in (None, "auto"):
                raise InputError("out_of_range", "orders", f"{orders!r} is unknown.", "Give two orders, or 'auto'.")
            return cls(method, None, cycles, bandwidth, detrend, periods)
        for order in orders:
            require_whole("orders", order, 0, HIGHEST_FITTED_ORDER)
        ar, ma = map(int, orders)
        return cls(method, (ar, ma), cycles, bandwidth, detrend, periods)

    @property
    def chooses(self) -> bool:
        """Whether the model is left to memlaw."""
        return self.orders is None and self.method != "local_whittle"

    @property
    def seeks_seasons(self) -> bool:
        return self.periods is None and self.cycles in (None, "auto") and self.method != "local_whittle"

    @property
    def may_wander(self) -> bool:
        """Whether seasons may get terms in the law. Given orders leave them out unless the periods are given too."""
        has_room = self.method != "local_whittle" and self.cycles in (None, 0, "auto")
        return has_room and (self.chooses or bool(self.periods))

    def bandwidth_for(self, observations: Observations) -> int:
        return int(self.bandwidth or max(observations.count**0.65, 7))

    def require_enough(self, observations: Observations) -> None:
        if self.bandwidth is not None:
            require_whole("bandwidth", self.bandwidth, 3, (len(observations.values) - 1) // 2)
        if self.method != "exact" and not observations.is_nearly_complete:
            cause = (
                f"This is the first of {len(observations.missing):,} missing values, which would bias a periodogram."
            )
            raise refusal(cause, "Use the method 'exact'.", observations.start + int(observations.missing[0]))
        parameters = 1 + sum(self.orders or ()) + 2 * (self.cycles if isinstance(self.cycles, int) else 0)
        if observations.count < _VALUES_A_PARAMETER * parameters:
            cause = f"It has {observations.count} values for {parameters} parameters."
            raise refusal(cause, f"Give {_VALUES_A_PARAMETER} values for each, or ask for fewer orders and cycles.")
