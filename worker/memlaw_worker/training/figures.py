"""What is reported about the trained runs of a stack."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch

from memlaw.numerics.arrays import Floats
from memlaw.series.holdout import loss_beside
from memlaw_service.sweeps.costs import windows_at_once
from memlaw_service.sweeps.stack import Stack
from memlaw_service.sweeps.summary import slope_of
from memlaw_worker.training.data import Stream, window_blocks
from memlaw_worker.training.model import Memory, StackedModel, lag_sums, plain
from memlaw_worker.training.trainer import Trained


def has_excess_risk(stack: Stack, cell: int) -> bool:
    """A law of infinite variance has none, and version 1 may not have trained on the law's input."""
    return stack.protocol.version > 1 and stack.forecast(cell).law.has_finite_energy


def best_losses(stack: Stack) -> Floats:
    """The squared errors of the fitted law's own forecasts, on the test windows of a series."""
    assert stack.splits
    origins = stack.splits.origins(Stream.TEST, stack.protocol.test)
    return (stack.splits.targets[origins] - stack.splits.best_forecasts(origins)) ** 2


class Figures:
    def __init__(self, model: StackedModel, trained: Trained, check: Callable[[], None]) -> None:
        self._model, self._stack, self._trained, self._check = model, model.stack, trained, check

    def of_run(self, cell: int, seed: int) -> dict[str, Any]:
        model, trained = self._model, self._trained
        figures: dict[str, Any] = {
            "unexplained": float(trained.test[seed, cell]),
            "best_step": int(trained.best_step[seed, cell]),
            "validation": trained.validation[:, seed, cell].tolist(),
            "parameters": {name: each.tolist() for name, each in model.of_run(trained.parameters, cell, seed).items()},
        }
        memory = model.memory(trained.parameters, cell, seed)
        if self._stack.series:
            figures |= self._on_the_series(cell, seed)
        else:
            memory = memory or self._sampled[cell, seed]
            figures |= self._under_the_law(cell, memory)
        if memory:
            chaos = memory.first_chaos
            figures |= {"first_chaos": chaos.tolist(), "first_chaos_error": memory.error, "slope": slope_of(chaos)}
        return figures

    def _under_the_law(self, cell: int, memory: Memory) -> dict[str, float]:
        forecast = self._stack.forecast(cell)
        figures = {"population": memory.distance / forecast.variance} if memory.distance_error is None else {}
        if has_excess_risk(self._stack, cell):
            figures["excess_risk"] = forecast.excess_risk(memory.distance)
            figures["sampling_error"] = forecast.scale * (memory.distance_error or 0)
        return figures

    def _on_the_series(self, cell: int, seed: int) -> dict[str, float]:
        assert self._stack.splits
        losses, units = plain(self._trained.losses[seed, cell]).astype(float), self._stack.splits.scale**2
        loss = loss_beside(losses, self._best_losses, self._stack.protocol.lead)
        return {"excess_risk": units * loss.difference, "sampling_error": units * loss.standard_error}

    @cached_property
    def _best_losses(self) -> Floats:
        return best_losses(self._stack)

    @cached_property
    def _sampled(self) -> dict[tuple[int, int], Memory]:
        """β = w + Γ⁻¹·E[(output − target)·window]. The residual is small, so this needs few windows."""
        model, stack, count = self._model, self._stack, self._stack.protocol.diagnostic or 0
        predict, kernels = model.predictor(self._trained.parameters), torch.tensor(stack.kernels, device=model.device)
        # The sums of each lag's product and of the squared residual, and the sums of their squares.
        sums, squares = kernels.new_zeros(2, len(stack.seeds), len(stack.cells), model.context + 1)
        for block in window_blocks(stack, Stream.DIAGNOSTIC, count):
            self._check()
            windows = torch.from_numpy(block).to(model.device, model.dtype)
            outputs = [
                predict(model.features(some)[None])
                for some in windows.split(windows_at_once(stack.model, model.context))
            ]
            residuals = torch.cat(outputs, -1) - lag_sums(kernels, windows)
            duals = kernels.new_tensor(stack.forecast(0).decorrelated(block.astype(float))).flip(-1)
            for total, power in ((sums, 1), (squares, 2)):
                total[..., :-1] += residuals**power @ duals**power
                total[..., -1] += (residuals ** (2 * power)).sum(-1)
        means = plain(sums / count).astype(float)
        errors = np.sqrt(plain((squares - sums**2 / count).clamp(min=0)) / (count * (count - 1)))
        return {
            (cell, seed): Memory(
                stack.forecast(cell).weights + means[seed, cell, :-1],
                float(errors[seed, cell, :-1].max()),
                float(means[seed, cell, -1]),
                float(errors[seed, cell, -1]),
            )
            for cell, seed in stack.places()
        }
