"""Causal attention whose keys and values are the same two features of each token.

`features` is (2, B, L), `queries` and the result are (H, 2, B, L), and `bias` is (H, L), by lag from 0.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from memlaw_worker.training.model import plain
from memlaw_worker.training.simd import compiled, exp, larger

Array = NDArray[Any]

# Rows run on to a multiple of this, so that the vector loops have no remainder. A mask hides the excess.
_BLOCK = 64
_MASKED = -1e30


def portable_mix(queries: Tensor, features: Tensor, bias: Tensor) -> Tensor:
    """For any device."""
    positions = torch.arange(features.shape[-1], device=features.device)
    lags = positions[:, None] - positions
    keys = features.transpose(0, 1)  # (B, 2, L)
    scores = queries.permute(0, 2, 3, 1) @ keys + bias[:, None, lags].masked_fill(lags < 0, -torch.inf)
    return (keys @ scores.softmax(-1).mT).transpose(1, 2).contiguous()


def compiled_mix(queries: Tensor, features: Tensor, bias: Tensor) -> Tensor:
    """The same on a CPU, with no array of all the scores."""
    padded = functional.pad(features, (0, -features.shape[-1] % _BLOCK))
    mixed: Tensor = _Mix.apply(queries, padded, functional.pad(bias.flip(-1), (0, _BLOCK), value=_MASKED))  # type: ignore[no-untyped-call]
    return mixed


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, queries: Tensor, features: Tensor, bias: Tensor) -> Tensor:
        mixed, log_totals = queries.new_empty(queries.shape), queries.new_empty(queries[:, 0].shape)
        context.save_for_backward(queries, features, bias, mixed, log_totals)
        _mix(*map(plain, (queries, features, bias, mixed, log_totals)))
        return mixed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        gradients = tuple(each.new_zeros(each.shape) for each in context.saved_tensors[:3])
        _pull_back(*map(plain, (*context.saved_tensors, gradient, *gradients)))
        return gradients


@compiled
def _mix(queries: Array, features: Array, bias: Array, mixed: Array, log_totals: Array) -> None:
    heads, _, windows, length = queries.shape
    zero = queries.dtype.type(0)
    for window in range(windows):
        x, y = features[0, window], features[1, window]
        for head in range(heads):
            for t in range(length):
                p, q = queries[head, 0, window, t], queries[head, 1, window, t]
                offsets, end = bias[head, length - 1 - t :], (t // _BLOCK + 1) * _BLOCK
                top = queries.dtype.type(_MASKED)
                for s in range(end):
                    top = larger(top, p * x[s] + q * y[s] + offsets[s])
                total = sum_x = sum_y = zero
                for s in range(end):
                    weight = exp(p * x[s] + q * y[s] + offsets[s] - top)
                    total += weight
                    sum_x += weight * x[s]
                    sum_y += weight * y[s]
                mixed[head, 0, window, t], mixed[head, 1, window, t] = sum_x / total, sum_y / total
                log_totals[head, window, t] = top + np.log(total)


@compiled
def _pull_back(
    queries: Array,
    features: Array,
    bias: Array,
    mixed: Array,
    log_totals: Array,
    gradient: Array,
    by_queries: Array,
    by_features: Array,
    by_bias: Array,
) -> None:
    heads, _, windows, length = queries.shape
    zero = queries.dtype.type(0)
    for window in range(windows):
        x, y = features[0, window], features[1, window]
        by_x, by_y = by_features[0, window], by_features[1, window]
        for head in range(heads):
            for t in range(length):
                p, q = queries[head, 0, window, t], queries[head, 1, window, t]
                pull_x, pull_y = gradient[head, 0, window, t], gradient[head, 1, window, t]
                mean_pull = pull_x * mixed[head, 0, window, t] + pull_y * mixed[head, 1, window, t]
                offsets, by_offsets = bias[head, length - 1 - t :], by_bias[head, length - 1 - t :]
                log_total, by_p, by_q = log_totals[head, window, t], zero, zero
                for s in range((t // _BLOCK + 1) * _BLOCK):
                    weight = exp(p * x[s] + q * y[s] + offsets[s] - log_total)
                    by_score = weight * (pull_x * x[s] + pull_y * y[s] - mean_pull)
                    by_p += by_score * x[s]
                    by_q += by_score * y[s]
                    by_x[s] += by_score * p + weight * pull_x
                    by_y[s] += by_score * q + weight * pull_y
                    by_offsets[s] += by_score
                by_queries[head, 0, window, t], by_queries[head, 1, window, t] = by_p, by_q
