"""What training needs from a model. Shapes are in seeds S, cells R, states M, windows B and lags L."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from memlaw.numerics.arrays import Floats
from memlaw_service.sweeps.stack import Stack

Parameters = dict[str, Tensor]
Arrays = dict[str, Floats]


@dataclass(frozen=True)
class Memory:
    """A run's first-chaos coefficients with their largest standard error, and its exact risk if that is known."""

    first_chaos: Floats
    error: float
    risk: float | None


class StackedModel(ABC):
    """The runs of a stack side by side. Nothing may flow from one run to another, not even a NaN."""

    def __init__(self, stack: Stack, device: torch.device) -> None:
        self.stack, self.device = stack, device
        self.context = stack.protocol.context
        self.dtype = torch.float64 if stack.protocol.precision == "float64" else torch.float32

    @abstractmethod
    def initial(self, cell: int, random: np.random.Generator) -> Arrays:
        """One run's raw parameters. Narrower runs are padded with zeros, which must get no gradient."""

    def effective(self, raw: Parameters) -> Parameters:
        """The parameters that the model computes with, within its budgets. All are (S, R, …)."""
        return raw

    @abstractmethod
    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        """From windows (S, B, L), or (1, B, L) for all seeds alike, to predictions (S, R, B)."""

    def of_run(self, parameters: Parameters, cell: int, seed: int) -> Arrays:
        return {name: plain(values[seed, cell]).astype(float) for name, values in parameters.items()}

    @abstractmethod
    def memory(self, parameters: Parameters, cell: int, seed: int, check: Callable[[], None]) -> Memory: ...


def plain(tensor: Tensor) -> NDArray[np.floating]:
    return tensor.detach().cpu().contiguous().numpy()


def lag_sums(kernels: Tensor, windows: Tensor) -> Tensor:
    """Σ kernel_j·z_(L+1−j) in double precision, for kernels (…, R, L) and windows (…, B, L)."""
    return kernels.flip(-1) @ windows.double().mT
