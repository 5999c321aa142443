"""Attention of one query a head over normalised tokens, which are both the keys and the values."""

from typing import Any

import torch
from torch import Tensor

NORM_EPSILON = 1e-5


class Pool(torch.autograd.Function):
    """From centred tokens (B, L, 32), probes (B, H, 32) and a bias (H, L) to their mixtures (B, H, 32).

    The norm scales the small array of scores instead of the tokens, and their gradient is written once, not thrice.
    """

    @staticmethod
    def forward(context: Any, tokens: Tensor, probes: Tensor, bias: Tensor) -> Tensor:
        squares = torch.linalg.vector_norm(tokens, dim=-1)[:, None].square()
        scales = (squares / tokens.shape[-1] + NORM_EPSILON).rsqrt()  # (B, 1, L)
        scores = probes @ tokens.mT * scales
        weights: Tensor = (scores + bias).softmax(-1)
        context.save_for_backward(tokens, probes, scales, scores, weights)
        return (weights * scales) @ tokens  # type: ignore[no-any-return]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        tokens, probes, scales, scores, weights = context.saved_tensors
        pulls = gradient @ tokens.mT * scales * weights
        by_scores = pulls - weights * pulls.sum(-1, keepdim=True)
        by_log_scales = (pulls + by_scores * scores).sum(1, keepdim=True)
        by_tokens = (torch.cat([weights, by_scores], 1) * scales).mT @ torch.cat([gradient, probes], 1)
        by_tokens.addcmul_(tokens, (by_log_scales * scales.square()).mT, value=-1 / tokens.shape[-1])
        return by_tokens, (by_scores * scales) @ tokens, by_scores.sum(0)
