"""What the two recurrent models share: their start, and the caps that hold their budgets (G.2)."""

import numpy as np
import torch
from torch import Tensor

from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.model import Arrays, Parameters, StackedModel

_START_SCALE = 0.1


class Recurrent(StackedModel):
    """The weights are small, so all work on them is in double precision.

    Sums differ in their last digit from one stack to another. Rounding the gradient to single precision removes
    that, before training can amplify it.
    """

    names: tuple[str, ...]

    def __init__(self, stack: Stack, device: torch.device) -> None:
        super().__init__(stack, device)
        self.budgets = stack.protocol.budgets
        self.contractions = [cell.contraction for cell in stack.cells if cell.contraction]

    def initial(self, cell: int, random: np.random.Generator) -> Arrays:
        return {name: _START_SCALE * random.standard_normal(self.stack.cells[cell].width) for name in self.names}

    def capped(self, weights: Tensor, budget: str) -> Tensor:
        """w·min(1, r/‖w‖)."""
        weights = weights.double()
        if self.budgets is None:
            return weights
        radius: float = getattr(self.budgets, budget)
        norms: Tensor = torch.linalg.vector_norm(weights, dim=-1, keepdim=True)
        return weights / (norms / radius).clamp(min=1)

    def of_run(self, parameters: Parameters, cell: int, seed: int) -> Arrays:
        width = self.stack.cells[cell].width
        return {name: values[:width] for name, values in super().of_run(parameters, cell, seed).items()}
