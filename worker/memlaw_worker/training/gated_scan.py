"""The scan S_t = ρ·σ(a·z_t + b)·S_(t−1) + u_t of every state, summed with its weight.

A state has only the two parameters a and b, so their derivatives are carried forward beside it. That needs no second
pass, and no memory that grows with the context.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from memlaw_worker.training.model import plain
from memlaw_worker.training.simd import compiled, exp

Array = NDArray[Any]

# The compiled loop takes this many steps in registers, so reaches are multiples of it.
STRIDE = 4


@dataclass(frozen=True)
class Cells:
    """For each cell: its contraction, its states that are not padding, and the latest inputs that they feel."""

    contractions: Tensor
    widths: NDArray[np.int64]
    reaches: NDArray[np.int64]


class PortableScan(torch.autograd.Function):
    """For any device. `weights` is (S, R, 3, M) with a, b and the readout; z and u are (S or 1, L, B)."""

    @staticmethod
    def forward(context: Any, weights: Tensor, z: Tensor, u: Tensor, cells: Cells) -> Tensor:
        a, b, readout = weights[..., None].unbind(2)
        contractions = cells.contractions[:, None, None]
        state = by_a = by_b = torch.zeros_like(a)  # (S, R, M, B)
        for value, injected in zip(z.unbind(1), u.unbind(1), strict=True):
            value = value[:, None, None]
            opening = torch.sigmoid(a * value + b)
            gate = contractions * opening
            change = gate * (1 - opening) * state
            by_a, by_b = gate * by_a + change * value, gate * by_b + change
            state = gate * state + injected[:, None, None]
        context.jacobian = torch.stack([readout * by_a, readout * by_b, state], 2)
        return (readout * state).sum(2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return (context.jacobian * gradient[:, :, None, None]).sum(-1), None, None, None


class CompiledScan(torch.autograd.Function):
    """The same on a CPU, without the work on padding."""

    @staticmethod
    def forward(context: Any, weights: Tensor, z: Tensor, u: Tensor, cells: Cells) -> Tensor:
        seeds, count, windows = len(weights), len(cells.widths), z.shape[-1]
        outputs = weights.new_zeros(seeds, count, windows)
        context.jacobian = weights.new_empty(seeds, int(cells.widths.sum()), 3, windows)
        context.widths, context.shape = cells.widths, weights.shape
        arrays = map(plain, (weights, z, u, cells.contractions, outputs, context.jacobian))
        _scan(cells.widths, cells.reaches, *arrays)
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        by_weights = gradient.new_zeros(context.shape)
        _pull_back(context.widths, plain(context.jacobian), plain(gradient), plain(by_weights))
        return by_weights, None, None, None


@compiled
def _scan(
    widths: Array,
    reaches: Array,
    weights: Array,
    z: Array,
    u: Array,
    contractions: Array,
    outputs: Array,
    jacobian: Array,
) -> None:
    _, length, windows = z.shape
    one = z.dtype.type(1)
    for seed in range(len(weights)):
        values, injections, row = z[seed % len(z)], u[seed % len(z)], 0
        for cell in range(len(widths)):
            contraction = contractions[cell]
            for i in range(widths[cell]):
                a, b, readout = weights[seed, cell, 0, i], weights[seed, cell, 1, i], weights[seed, cell, 2, i]
                by_a, by_b, state = jacobian[seed, row, 0], jacobian[seed, row, 1], jacobian[seed, row, 2]
                for k in range(windows):
                    by_a[k] = by_b[k] = state[k] = 0
                for first in range(length - reaches[cell], length, STRIDE):
                    value, injected = values[first:], injections[first:]
                    for k in range(windows):
                        now, now_by_a, now_by_b = state[k], by_a[k], by_b[k]
                        for t in range(STRIDE):
                            opening = one / (one + exp(-(a * value[t, k] + b)))
                            gate = contraction * opening
                            kept = gate * now
                            change = kept - kept * opening
                            now_by_a = gate * now_by_a + change * value[t, k]
                            now_by_b = gate * now_by_b + change
                            now = kept + injected[t, k]
                        state[k], by_a[k], by_b[k] = now, now_by_a, now_by_b
                for k in range(windows):
                    outputs[seed, cell, k] += readout * state[k]
                    by_a[k] *= readout
                    by_b[k] *= readout
                row += 1


@compiled
def _pull_back(widths: Array, jacobian: Array, gradient: Array, by_weights: Array) -> None:
    for seed in range(len(gradient)):
        row = 0
        for cell in range(len(widths)):
            for i in range(widths[cell]):
                for weight in range(3):
                    total = gradient.dtype.type(0)
                    for k in range(gradient.shape[2]):
                        total += jacobian[seed, row, weight, k] * gradient[seed, cell, k]
                    by_weights[seed, cell, weight, i] = total
                row += 1
