"""App. G in plain PyTorch, one run at a time. It shares only its starts and its data with the product."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from memlaw_worker.training.data import Stream, batches, generator, window_blocks
from memlaw_worker.training.stacks import MODELS

COMPLEX_NAMES = ["log_rate", "log_step", "log_gain", "turn", "real", "imaginary"]


class Recurrent(nn.Module):
    def __init__(self, names, width, contraction, budgets):
        super().__init__()
        self.contraction, self.budgets = contraction, budgets
        for name in names:
            setattr(self, name, nn.Parameter(torch.zeros(width)))

    def cap(self, weights, budget):
        return weights * torch.clamp(getattr(self.budgets, budget) / weights.norm(), max=1) if self.budgets else weights


class StateSpace(Recurrent):
    def forward(self, z):
        decays = self.contraction * torch.sigmoid(self.theta)
        powers = decays[:, None] ** torch.arange(z.shape[1])
        return z @ (self.cap(self.B, "input") * self.cap(self.C, "readout") @ powers).flip(0)


class Complex(Recurrent):
    def forward(self, z):
        exponents = torch.complex(-self.log_rate.exp(), self.log_step.exp() * self.turn)
        weights = self.log_gain.exp() * torch.complex(self.real, self.imaginary)
        return z @ (weights @ torch.exp(exponents[:, None] * torch.arange(z.shape[1]))).real.flip(0)


class Gated(Recurrent):
    def forward(self, z):
        a, V, scale = self.cap(self.a, "gate"), self.cap(self.V, "value"), self.budgets.scale if self.budgets else 4
        state = z.new_zeros(len(z), len(a))
        for value in z.T[:, :, None]:
            state = self.contraction * torch.sigmoid(a * value + self.b) * state + V * (
                scale * torch.tanh(value / scale)
            )
        return state @ self.cap(self.C, "readout")


class Block(nn.Module):
    def __init__(self, context):
        super().__init__()
        self.attention_norm, self.qkv, self.out = nn.LayerNorm(32), nn.Linear(32, 96), nn.Linear(32, 32)
        self.feed_norm, self.up, self.down = nn.LayerNorm(32), nn.Linear(32, 64), nn.Linear(64, 32)
        self.lag_bias = nn.Parameter(torch.zeros(4, context))

    def forward(self, x):
        count, length, _ = x.shape
        query, key, value = self.qkv(self.attention_norm(x)).view(count, length, 3, 4, 8).permute(2, 0, 3, 1, 4)
        lags = torch.arange(length)[:, None] - torch.arange(length)
        mask = self.lag_bias[:, lags.clamp(min=0)].masked_fill(lags < 0, -torch.inf)
        mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.feed_norm(x))))


class Attention(nn.Module):
    def __init__(self, context):
        super().__init__()
        self.embed, self.head = nn.Linear(1, 32), nn.Linear(32, 1)
        self.first, self.second = Block(context), Block(context)

    def forward(self, z):
        return self.head(self.second(self.first(self.embed(z[..., None])))[:, -1])[:, 0]


class Run:
    """The run of a stack at these positions among its cells and seeds."""

    def __init__(self, stack, cell, seed):
        self.stack, self.protocol, own, self.variance = stack, stack.protocol, stack.cells[cell], stack.variance(cell)
        self.dtype = getattr(torch, self.protocol.precision)
        recurrent = own.width, own.contraction, self.protocol.budgets
        self.model = {
            "ssm": lambda: StateSpace(["theta", "B", "C"], *recurrent),
            "gated": lambda: Gated(["a", "b", "V", "C"], *recurrent),
            "complex": lambda: Complex(COMPLEX_NAMES, own.width // 2, None, None),
            "attention": lambda: Attention(self.protocol.context),
        }[stack.model]().to(self.dtype)
        start = MODELS[stack.model](stack, torch.device("cpu")).initial(
            cell, generator(Stream.START, stack.seeds[seed])
        )
        self.load(start)
        self.kernel = torch.tensor(stack.kernels[cell], dtype=self.dtype)
        self.windows, self.targets = self.split(Stream.TRAIN, self.protocol.train)
        self.batches = batches(stack.seeds[seed], self.protocol.train, self.protocol.batch)
        self.optimizer = torch.optim.Adam(self.model.parameters(), self.protocol.rate)

    def load(self, arrays):
        self.model.load_state_dict({name: torch.tensor(np.asarray(values)) for name, values in arrays.items()})

    def split(self, stream, count):
        windows = torch.from_numpy(np.vstack(list(window_blocks(self.stack, stream, count)))).to(self.dtype)
        if splits := self.stack.splits:
            return windows, torch.tensor(splits.targets[splits.origins(stream, count)], dtype=self.dtype)
        return windows, windows @ self.kernel.flip(0)

    def next_loss(self):
        chosen = next(self.batches)
        self.optimizer.zero_grad()
        loss = functional.mse_loss(self.model(self.windows[chosen]), self.targets[chosen])
        loss.backward()
        return loss.item()

    def step(self):
        self.next_loss()
        self.optimizer.step()

    @torch.no_grad()
    def unexplained(self, windows, targets):
        at_once = 2**14 // self.protocol.context
        outputs = torch.cat([self.model(some) for some in windows.split(at_once)])
        return (functional.mse_loss(outputs, targets) / self.variance).item()

    def train(self):
        """The best step, and its unexplained share of the test targets."""
        validation = self.split(Stream.VALIDATION, self.protocol.validation)
        best = self.unexplained(*validation), 0, copy.deepcopy(self.model.state_dict())
        for step in range(1, self.protocol.steps + 1):
            self.step()
            if step % self.protocol.validate_every == 0 or step == self.protocol.steps:
                error = self.unexplained(*validation)
                if error < best[0]:
                    best = error, step, copy.deepcopy(self.model.state_dict())
        self.model.load_state_dict(best[2])
        return best[1], self.unexplained(*self.split(Stream.TEST, self.protocol.test))
