"""Constant-rate Adam on the last token's squared error, keeping the best checkpoint (G.4)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from memlaw_service.sweeps.costs import windows_at_once
from memlaw_worker.training.data import Stream, batches, generator, window_blocks
from memlaw_worker.training.model import Parameters, StackedModel, lag_sums

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8

# A run has diverged if it ends this many times worse than both its start and a prediction of zero.
_BLOW_UP = 10


class Split(NamedTuple):
    """The model's features of each window (B, …), and each cell's targets (B, R)."""

    windows: Tensor
    targets: Tensor


@dataclass(frozen=True)
class Trained:
    """The best checkpoints, and (S, R) figures about them.

    `losses` is (S, R, test windows), and `validation` is (checkpoints, S, R).
    """

    parameters: Parameters
    best_step: Tensor
    diverged: Tensor
    test: Tensor
    losses: Tensor
    validation: Tensor


class Trainer:
    """All raw parameters are one tensor (S, R, P). `check` is called often, and may raise to stop the work."""

    def __init__(self, model: StackedModel, check: Callable[[], None] = lambda: None) -> None:
        self._model, self._check = model, check
        stack = model.stack
        self._protocol, self._at_once = stack.protocol, windows_at_once(stack.model, model.context)
        self._kernels = torch.tensor(stack.kernels, device=model.device)
        self._variances = self._kernels.new_tensor([stack.variance(cell) for cell in range(len(stack.cells))])
        self.raw = self._start().requires_grad_()
        self._mean, self._square, self._steps = torch.zeros_like(self.raw), torch.zeros_like(self.raw), 0
        self._batches = [batches(seed, stack.protocol.train, stack.protocol.batch) for seed in stack.seeds]
        self.training = self.split(Stream.TRAIN, stack.protocol.train)

    def _start(self) -> Tensor:
        model, stack, starts = self._model, self._model.stack, {}
        for cell, seed in stack.places():
            self._check()
            starts[cell, seed] = model.initial(cell, generator(Stream.START, stack.seeds[seed]))
        self._shapes = {name: max(each[name].shape for each in starts.values()) for name in starts[0, 0]}
        self._sizes = [math.prod(shape) for shape in self._shapes.values()]
        raw = np.zeros((len(stack.seeds), len(stack.cells), sum(self._sizes)))
        for (cell, seed), start in starts.items():
            for values, offset in zip(start.values(), np.cumsum([0, *self._sizes[:-1]]), strict=True):
                raw[seed, cell, offset : offset + values.size] = values.ravel()
        return torch.tensor(raw, dtype=model.dtype, device=model.device)

    def split(self, stream: Stream, count: int) -> Split:
        """A law's target is its best forecast from the window. The value itself would only add independent noise."""
        model, stack, start = self._model, self._model.stack, 0
        like = model.features(self.raw.new_empty(0, model.context))
        split = Split(like.new_empty(count, like.shape[1]), self._kernels.new_empty(count, len(stack.cells)))
        for block in window_blocks(stack, stream, count):
            self._check()
            some, start = slice(start, start + len(block)), start + len(block)
            windows = torch.from_numpy(block).to(model.device, model.dtype)
            split.windows[some], split.targets[some] = model.features(windows), lag_sums(self._kernels, windows).T
        if splits := stack.splits:
            split.targets[:] = self._kernels.new_tensor(splits.targets[splits.origins(stream, count), None])
        return split

    def named(self, flat: Tensor) -> Parameters:
        parts = zip(self._shapes.items(), flat.split(self._sizes, -1), strict=True)
        return {name: part.unflatten(-1, shape) if len(shape) > 1 else part for (name, shape), part in parts}

    def effective(self, flat: Tensor) -> Parameters:
        return self._model.effective(self.named(flat))

    def next_loss(self) -> tuple[Tensor, Tensor]:
        """Each run's loss on its next batch, and the gradient."""
        chosen = torch.from_numpy(np.stack([next(each) for each in self._batches])).to(self._model.device)
        loss, gradient = torch.zeros_like(self.raw[..., 0], dtype=torch.float64), torch.zeros_like(self.raw)
        for some in chosen.split(self._at_once, 1):
            self._check()
            windows, targets = (each.index_select(0, some.flatten()).unflatten(0, some.shape) for each in self.training)
            outputs = self._model.predictor(self.effective(self.raw))(windows)
            errors = outputs.detach() - targets.mT
            gradient += torch.autograd.grad(outputs, self.raw, errors * (2 / chosen.shape[1]))[0]
            loss += errors.square().sum(-1)
        return loss / chosen.shape[1], gradient

    def step(self) -> None:
        """Adam in single roundings. A fused operation may round differently with a parameter's place in the stack."""
        _, gradient = self.next_loss()
        self._steps += 1
        self._mean.mul_(_MOMENTUM).add_(gradient * (1 - _MOMENTUM))
        self._square.mul_(_MEMORY).add_(gradient.square_().mul_(1 - _MEMORY))
        spread = (self._square * (1 / (1 - _MEMORY**self._steps))).sqrt_().add_(_EPSILON)
        self.raw.detach().sub_((self._mean / spread).mul_(self._protocol.rate / (1 - _MOMENTUM**self._steps)))

    def _squared_errors(self, flat: Tensor, split: Split) -> Iterator[Tensor]:
        predict = self._model.predictor(self.effective(flat.detach()))
        for windows, targets in zip(*(each.split(self._at_once) for each in split), strict=True):
            self._check()
            yield (predict(windows[None]) - targets.T).square()

    def error(self, flat: Tensor, split: Split) -> Tensor:
        """The mean squared error of each run, over the variance of its target."""
        total = self._kernels.new_zeros(flat.shape[:2])
        for squares in self._squared_errors(flat, split):
            total += squares.sum(-1)
        return total / len(split.windows) / self._variances

    def train(self) -> Trained:
        protocol = self._protocol
        validation = self.split(Stream.VALIDATION, protocol.validation)
        errors = [least := self.error(self.raw, validation)]
        best, best_step = self.raw.detach().clone(), torch.zeros_like(least, dtype=torch.int64)
        diverged = ~least.isfinite()
        while self._steps < protocol.steps and not diverged.all():
            for _ in range(min(protocol.validate_every, protocol.steps - self._steps)):
                self.step()
            errors.append(error := self.error(self.raw, validation))
            diverged |= ~(error.isfinite() & self.raw.isfinite().all(-1) & self._square.isfinite().all(-1))
            better = error < least
            least, best_step[better], best[better] = error.where(better, least), self._steps, self.raw.detach()[better]
        diverged |= errors[-1] > _BLOW_UP * errors[0].clamp(min=1)
        losses = torch.cat(list(self._squared_errors(best, self.split(Stream.TEST, protocol.test))), -1)
        test = losses.mean(-1) / self._variances
        return Trained(self.effective(best), best_step, diverged | ~test.isfinite(), test, losses, torch.stack(errors))
