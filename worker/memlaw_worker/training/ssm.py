"""The diagonal state-space model, with the impulse response Σ B_i·C_i·(ρ·σ(θ_i))^(j−1)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.nn import functional

from memlaw.numerics.skeleton import skeleton_of
from memlaw_service.sweeps.costs import LONGEST_PLAIN_WINDOW
from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.model import Arrays, Linear, Parameters
from memlaw_worker.training.recurrent import Recurrent
from memlaw_worker.training.theory import designed_kernel

# A decay of 0 or ρ is the limit of the sigmoid. This is as near as single precision can tell.
_LARGEST_LOGIT = 20.0
# Over a window, a decay with a smaller rate·context is a straight line to rounding.
_SLOWEST = 1e-8


class StateSpaceModel(Linear, Recurrent):
    """Its response is fixed by a few dozen lags, so a long window is reduced once to as many sums."""

    names = ("theta", "B", "C")

    def __init__(self, stack: Stack, device: torch.device) -> None:
        super().__init__(stack, device)
        side = math.isqrt(self.context - 1) + 1
        self._fine = -torch.arange(side, dtype=torch.float64, device=device)[:, None]
        self._coarse = side * self._fine
        self._margins = -torch.tensor(self.contractions, dtype=torch.float64, device=device).log()[:, None]
        self._reduction: Tensor | None = None
        if self.context > LONGEST_PLAIN_WINDOW:
            steps, weights, _ = skeleton_of(self.context, _SLOWEST / self.context)
            self._steps, self._reduction = self._fine.new_tensor(-steps), self._fine.new_tensor(weights).flip(-1).T

    def initial(self, cell: int, random: np.random.Generator) -> Arrays:
        start, own = super().initial(cell, random), self.stack.cells[cell]
        if own.start == "random":
            return start
        modes = designed_kernel(self.stack, cell)
        shares = np.minimum(np.exp(-modes.rates) / self.contractions[cell], 1)
        start["theta"][: len(modes)] = special.logit(shares).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        weights, balance = np.pad(modes.weights.real, (0, own.width - len(modes))), 1.0
        # ‖B‖² = gain·balance and ‖C‖² = gain/balance. Adam does best where they are as even as the caps allow.
        if self.budgets and modes.gain:
            balance = min(max(balance, modes.gain / self.budgets.readout**2), self.budgets.input**2 / modes.gain)
        start["B"] = np.sqrt(np.abs(weights) * balance)
        start["C"] = np.sign(weights) * start["B"] / balance
        return start

    def effective(self, raw: Parameters) -> Parameters:
        rates = self._margins - functional.logsigmoid(raw["theta"].double())
        return {"B": self.capped(raw["B"], "input"), "C": self.capped(raw["C"], "readout"), "rates": rates}

    def response(self, parameters: Parameters) -> Tensor:
        """Each lag is a coarse step plus a fine one, so 2·√L powers of a decay give all L."""
        rates, weights = parameters["rates"][..., None, :], (parameters["B"] * parameters["C"])[..., None, :]
        coarse, fine = weights * (rates * self._coarse).exp_(), (rates * self._fine).exp_()  # (S, R, √L, M)
        return (coarse @ fine.mT).flatten(-2)[..., : self.context]

    def features(self, windows: Tensor) -> Tensor:
        return windows if self._reduction is None else windows.double() @ self._reduction

    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        if self._reduction is None:
            return super().predictor(parameters)
        powers = (parameters["rates"][..., None] * self._steps).exp_()  # (S, R, M, steps)
        values = ((parameters["B"] * parameters["C"])[..., None, :] @ powers).squeeze(-2)
        return lambda features: values @ features.mT
