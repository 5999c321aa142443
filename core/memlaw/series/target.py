"""What a forecast is of, for scoring it on a series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memlaw.laws.ahead import check_lead
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import integrated
from memlaw.prediction.lead import Predict

MOST_SCORED_LEADS = 96


@dataclass(frozen=True)
class Target:
    """The value `lead` steps ahead, the mean of the values up to it, or their path."""

    lead: int = 1
    predict: Predict = "value"

    def __post_init__(self) -> None:
        check_lead(self.lead, self.predict)
        vars(self).update(lead=int(self.lead))

    @cached_property
    def leads(self) -> list[int]:
        """Those that are scored. For a long path they are spread evenly over it."""
        if self.predict != "path":
            return [self.lead]
        count = min(self.lead, MOST_SCORED_LEADS)
        return [1 + (2 * each + 1) * self.lead // (2 * count) for each in range(count)]

    @cached_property
    def _columns(self) -> NDArray[np.intp]:
        return np.array(self.leads) - 1

    def of(self, future: Floats) -> Floats:
        """An entry for each of the `leads`, from the next values along the last axis."""
        return future.mean(axis=-1, keepdims=True) if self.predict == "mean" else future[..., self._columns]

    def responses(self, of_values: Floats) -> Floats:
        """How a shock that came 0, 1, … steps before the lead moves the target, from how it moves the values."""
        return np.cumsum(of_values) / self.lead if self.predict == "mean" else of_values

    def summed(self, differences: int) -> Floats:
        """The `responses` to each coming difference of the values."""
        return self.responses(integrated(np.eye(1, self.lead)[0], differences))


NEXT_VALUE = Target()
