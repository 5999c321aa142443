"""What a search for the best kernel answers, whatever its method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.numerics.search import first_true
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
    def best(self, states: int) -> Scored:
        """Its risk never rises with the states."""

    def attempt(self, states: int, risk: float = math.inf) -> Scored:
        """A kernel for a plan that wants this risk. It may take less effort than `best`, and is no better."""
        return self.best(states)

    def meets(self, states: int, risk: float) -> bool:
        return self.quick_lower(states) <= risk and ceiling(self.attempt(states, risk).risk) <= risk

    def is_exhausted(self, states: int) -> bool:
        """Whether the risk is lost in rounding, or the search has stopped using more states."""
        kernel, risk = self.attempt(states)
        return isinstance(risk, Unresolved) or kernel.states < states - max(4, self.stride)

    def practical(self, states: int, allowed_risk: float) -> Scored:
        """A kernel within a risk that it `meets`. It may give up some accuracy for weights that do not cancel."""
        return self.attempt(states, allowed_risk)

    @abstractmethod
    def lower(self, states: int) -> float:
        """A risk that no linear recurrence with so many real states goes below."""

    def quick_lower(self, states: int) -> float:
        """A risk that `best` will not go below."""
        return self.lower(states)

    @abstractmethod
    def guess(self, risk: float) -> int:
        """Roughly how many states reach this risk."""

    def fewest_possible(self, risk: float, enough: int) -> int:
        """No linear recurrence with fewer states reaches this risk, as one with `enough` does."""
        return first_true(lambda count: self.lower(count) <= risk, enough - 1, enough)


def never_rising(
    search: Callable[[int], Scored],
    lower: Callable[[int], float],
    states: int,
    foreseen: Callable[[int], float] = lambda _: 0.0,
) -> Scored:
    """The best result of a search with up to so many states.

    `lower` ends the look at fewer ones. `foreseen` is another bound on a search's risk, which need not fall.
    """
    best = search(states)
    for fewer in range(states - 1, 0, -1):
        if lower(fewer) >= ceiling(best.risk):
            break
        if foreseen(fewer) < ceiling(best.risk):
            best = least_risky(best, search(fewer))
    return best


def least_risky(*candidates: Scored) -> Scored:
    return min(candidates, key=lambda each: ceiling(each.risk))


def slowest_first(modes: Modes) -> Modes:
    return modes[np.lexsort((modes.frequencies, modes.rates))]
