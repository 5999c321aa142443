"""What training needs from a model. Shapes are in seeds S, cells R, states M, windows B and lags L."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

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
    """A run's first-chaos coefficients, and its mean squared distance from the best forecast from a window.

    Each has its standard error, which for the coefficients is the largest. That of an exact distance is None.
    """

    first_chaos: Floats
    error: float
    distance: float
    distance_error: float | None = None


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

    def features(self, windows: Tensor) -> Tensor:
        """All that it reads of each window, whatever its parameters."""
        return windows

    @abstractmethod
    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        """From features (S, B, …), or (1, B, …) for all seeds alike, to predictions (S, R, B)."""

    def of_run(self, parameters: Parameters, cell: int, seed: int) -> Arrays:
        return {name: plain(values[seed, cell]).astype(float) for name, values in parameters.items()}

    def memory(self, parameters: Parameters, cell: int, seed: int) -> Memory | None:
        """If a formula gives it."""
        return None


class Linear(StackedModel):
    """A model that is its impulse response."""

    @abstractmethod
    def response(self, parameters: Parameters) -> Tensor:
        """From parameters (…, M) to the weights (…, L) of the lags, in double precision."""

    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        return partial(lag_sums, self.response(parameters))

    def memory(self, parameters: Parameters, cell: int, seed: int) -> Memory:
        kernel = plain(self.response({name: values[seed, cell] for name, values in parameters.items()})).astype(float)
        return Memory(kernel, 0.0, self.stack.forecast(cell).distance(kernel))


def plain(tensor: Tensor) -> NDArray[np.floating]:
    return tensor.detach().cpu().contiguous().numpy()


def lag_sums(kernels: Tensor, windows: Tensor) -> Tensor:
    """Σ kernel_j·z_(L+1−j) in double precision, for kernels (…, R, L) and windows (…, B, L)."""
    return kernels.flip(-1) @ windows.double().mT
