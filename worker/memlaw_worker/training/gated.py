"""The gated recurrence S_t = ρ·σ(a·z_t + b) ⊙ S_(t−1) + V·s·tanh(z_t/s), read out as C·S_L."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.nn import functional

from memlaw_client.contract.sweeps import Budgets
from memlaw_service.sweeps.costs import reach
from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.gated_scan import STRIDE, Cells, CompiledScan, PortableScan
from memlaw_worker.training.model import Memory, Parameters
from memlaw_worker.training.recurrent import Recurrent

_FARTHEST_INPUT = 9.0
_NODES_AT_ONCE = 2048
# Only a gate without a budget can be steeper. It is then a step, which this resolves to about 1e-4.
_STEEPEST = 2000.0


class GatedModel(Recurrent):
    names = ("a", "b", "V", "C")

    def __init__(self, stack: Stack, device: torch.device) -> None:
        super().__init__(stack, device)
        self.scan = CompiledScan if device.type == "cpu" else PortableScan
        self._scale = (self.budgets or Budgets()).scale
        reaches = [reach(each, self.context, torch.finfo(self.dtype).eps) for each in self.contractions]
        widths = np.array([cell.width for cell in stack.cells])
        self._cells = Cells(
            torch.tensor(self.contractions, dtype=self.dtype, device=device),
            widths,
            -(-np.array(reaches) // STRIDE) * STRIDE,
        )

    def effective(self, raw: Parameters) -> Parameters:
        return {
            "a": self.capped(raw["a"], "gate"),
            "b": raw["b"].double(),
            "V": self.capped(raw["V"], "value"),
            "C": self.capped(raw["C"], "readout"),
        }

    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        # A state is proportional to its V, so V can join the readout.
        weights = torch.stack([parameters["a"], parameters["b"], parameters["V"] * parameters["C"]], 2).to(self.dtype)

        def predict(windows: Tensor) -> Tensor:
            # This drops what no state feels, or adds zeros in front, which leave a state at 0.
            z = functional.pad(windows, (int(self._cells.reaches.max()) - self.context, 0)).mT.contiguous()
            outputs: Tensor = self.scan.apply(weights, z, self._scale * torch.tanh(z / self._scale), self._cells)  # type: ignore[no-untyped-call]
            return outputs

        return predict

    def memory(self, parameters: Parameters, cell: int, seed: int) -> Memory | None:
        """On white noise, the injection u has mean 0, so lags are uncorrelated, and both moments are geometric sums.

        β_j = E[z·u]·Σ w_i·E[g_i]^(j−1), and the output's mean square is E[u²]·Σ w_i·w_k·Σ_j E[g_i·g_k]^(j−1).
        """
        if self.stack.inputs != "white":
            return None
        own, contraction = self.of_run(parameters, cell, seed), self.contractions[cell]
        # The trapezoid rule reaches rounding once its step resolves the poles of the sigmoid and of tanh.
        steepest = min(max(np.abs(own["a"]).max(), 2 / self._scale, 1), _STEEPEST)
        z = np.linspace(-_FARTHEST_INPUT, _FARTHEST_INPUT, math.ceil(2 * _FARTHEST_INPUT * steepest / 0.4) + 1)
        chances, u = special.softmax(-(z**2) / 2), self._scale * np.tanh(z / self._scale)
        means, products = np.zeros(len(own["a"])), np.zeros((len(own["a"]),) * 2)
        for start in range(0, len(z), _NODES_AT_ONCE):
            some = slice(start, start + _NODES_AT_ONCE)
            gates = contraction * special.expit(np.outer(z[some], own["a"]) + own["b"])
            means += chances[some] @ gates
            products += gates.T * chances[some] @ gates
        weights = own["V"] * own["C"]
        first_chaos = chances @ (z * u) * (means ** np.arange(self.context)[:, None] @ weights)
        square = chances @ u**2 * (weights @ ((1 - products**self.context) / (1 - products)) @ weights)
        missed = np.sum((first_chaos - self.stack.forecast(cell).weights) ** 2)
        return Memory(first_chaos, 0.0, float(missed + max(square - first_chaos @ first_chaos, 0)))
