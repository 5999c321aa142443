"""What a search for the best kernel answers, whatever its method."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.outcomes import Unresolved, ceiling

MOST_MODES = 64
MOST_SEASONAL_STATES = 2000


class Scored(NamedTuple):
    kernel: Modes
    risk: float | Unresolved


class Designer(ABC):
    """Kernels with at most so many real states for one law, at unit variance."""

    # The most states that a plan may use.
    most_states = MOST_MODES

    # A kernel can gain nothing from fewer new states than this.
    stride = 2

    @abstractmethod
    def best(self, states: int) -> Scored: ...

    def practical(self, states: int, allowed_risk: float) -> Scored:
        """A kernel within a risk that `best` meets. It may give up some accuracy for weights that do not cancel."""
        return self.best(states)

    @abstractmethod
    def lower(self, states: int) -> float:
        """A risk that no linear recurrence with so many real states goes below."""

    def quick_lower(self, states: int) -> float:
        """A risk that `best` will not go below."""
        return self.lower(states)

    @abstractmethod
    def guess(self, risk: float) -> int:
        """Roughly how many states reach this risk."""


def least_risky(*candidates: Scored) -> Scored:
    return min(candidates, key=lambda each: ceiling(each.risk))


def slowest_first(modes: Modes) -> Modes:
    return modes[np.lexsort((modes.frequencies, modes.rates))]
