"""The attention reference: Linear(1, 32), two causal pre-LayerNorm GELU blocks with lag biases, and a linear head.

It is computed exactly, but not layer by layer. The input is a scalar, so the first block sees three features of a
token and hands on ten. The second block is needed at the last token alone.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from memlaw_service.sweeps.stack import ATTENTION_WIDTH as WIDTH
from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.attention_mix import compiled_mix, portable_mix
from memlaw_worker.training.attention_pool import NORM_EPSILON, Pool
from memlaw_worker.training.model import Arrays, Parameters, StackedModel

HEADS, HIDDEN = 4, 64
_HEAD_WIDTH = WIDTH // HEADS


class AttentionModel(StackedModel):
    """Its stack is a single run."""

    def __init__(self, stack: Stack, device: torch.device) -> None:
        super().__init__(stack, device)
        self.mix = compiled_mix if device.type == "cpu" else portable_mix

    def initial(self, cell: int, random: np.random.Generator) -> Arrays:
        """As torch.nn's layers start."""

        def linear(name: str, inputs: int, outputs: int) -> Arrays:
            drawn = random.uniform(-1, 1, (outputs, inputs + 1)) / math.sqrt(inputs)
            return {f"{name}.weight": drawn[:, :-1], f"{name}.bias": drawn[:, -1]}

        def norm(name: str) -> Arrays:
            return {f"{name}.weight": np.ones(WIDTH), f"{name}.bias": np.zeros(WIDTH)}

        start = linear("embed", 1, WIDTH)
        for block in ("first", "second"):
            start |= norm(f"{block}.attention_norm") | linear(f"{block}.qkv", WIDTH, 3 * WIDTH)
            start |= {f"{block}.lag_bias": np.zeros((HEADS, self.context))} | linear(f"{block}.out", WIDTH, WIDTH)
            start |= norm(f"{block}.feed_norm") | linear(f"{block}.up", WIDTH, HIDDEN)
            start |= linear(f"{block}.down", HIDDEN, WIDTH)
        return start | linear("head", WIDTH, 1)

    def predictor(self, parameters: Parameters) -> Callable[[Tensor], Tensor]:
        own = {name: values.squeeze((0, 1)) for name, values in parameters.items()}
        return lambda windows: _second_block(own, *self._first_block(own, windows[0])).view(1, 1, -1)

    def _first_block(self, p: Parameters, z: Tensor) -> tuple[Tensor, Tensor]:
        """The centred tokens (B, L, 32) after the first block, and the last token itself (B, 32).

        Until the feed-forward layer a token is `basis`ᵀ times its features, of which the first is 1.
        """
        (count, length), ones = z.shape, z.new_ones(1, z.numel())
        basis, features = torch.cat([p["embed.bias"][None], p["embed.weight"].T]), torch.cat([ones, z.reshape(1, -1)])

        normed, weight = _normed_linear(p, "first.attention_norm", "first.qkv", basis, features)
        query, key, value = map(_by_head, weight.split(WIDTH, 1))  # (H, 3, 8)
        # The keys' bias shifts all scores of a query alike.
        scoring = key[:, 1:] @ query.mT / math.sqrt(_HEAD_WIDTH)
        queries = (scoring.flatten(0, 1) @ normed).view(HEADS, 2, count, length)
        mixed = self.mix(queries, normed[1:].view(2, count, length), p["first.lag_bias"])

        written = value @ _by_head(p["first.out.weight"]).mT  # (H, 3, 32)
        offset = basis[0] + written[:, 0].sum(0) + p["first.out.bias"]
        basis = torch.cat([offset[None], basis[1:], written[:, 1:].flatten(0, 1)])
        features = torch.cat([features, mixed.view(2 * HEADS, -1)])  # (10, B·L)

        normed, weight = _normed_linear(p, "first.feed_norm", "first.up", basis, features)
        basis = torch.cat([basis[:1] + p["first.down.bias"], basis[1:]])

        def fed_forward(normed: Tensor, features: Tensor, down: Tensor, basis: Tensor) -> Tensor:
            return (functional.gelu(normed.T @ weight) @ down).addmm_(features.T, basis)

        down, last = p["first.down.weight"].T, slice(length - 1, None, length)
        tokens = fed_forward(normed, features, _centred(down), _centred(basis)).view(count, length, WIDTH)
        return tokens, fed_forward(normed[:, last], features[:, last], down, basis)


def _second_block(p: Parameters, tokens: Tensor, last: Tensor) -> Tensor:
    """The prediction (B, 1). One query can be taken back through the keys' weights, and the values mixed first."""
    scale, shift = p["second.attention_norm.weight"], p["second.attention_norm.bias"]
    query, key, value = p["second.qkv.weight"].split(WIDTH)
    query_bias, _, value_bias = p["second.qkv.bias"].split(WIDTH)

    asked = functional.linear(_norm(p, "second.attention_norm", last), query, query_bias) / math.sqrt(_HEAD_WIDTH)
    probes = (_by_head(asked) @ key.view(HEADS, -1, WIDTH) * scale).transpose(0, 1)  # (B, H, 32)
    pooled = Pool.apply(tokens, probes, p["second.lag_bias"].flip(-1))  # type: ignore[no-untyped-call]
    mixed = torch.addcmul(shift, pooled, scale).transpose(0, 1)  # (H, B, 32)
    values = (mixed @ value.view(HEADS, -1, WIDTH).mT).transpose(0, 1).flatten(1) + value_bias

    last = last + _linear(p, "second.out", values)
    hidden = functional.gelu(_linear(p, "second.up", _norm(p, "second.feed_norm", last)))
    return _linear(p, "head", last + _linear(p, "second.down", hidden))


def _normed_linear(p: Parameters, norm: str, linear: str, basis: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """A LayerNorm and a linear layer on the tokens basisᵀ·features, in the same form: new features and their basis."""
    centred = _centred(basis)
    variances = (centred @ centred.T / WIDTH @ features * features).sum(0).clamp(min=0)
    normed = torch.cat([torch.ones_like(variances)[None], features * (variances + NORM_EPSILON).rsqrt()])
    offset = _linear(p, linear, p[f"{norm}.bias"][None])
    return normed, torch.cat([offset, centred * p[f"{norm}.weight"] @ p[f"{linear}.weight"].T])


def _centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(1, keepdim=True)


def _by_head(rows: Tensor) -> Tensor:
    return rows.reshape(len(rows), HEADS, _HEAD_WIDTH).transpose(0, 1)


def _linear(p: Parameters, name: str, inputs: Tensor) -> Tensor:
    return functional.linear(inputs, p[f"{name}.weight"], p[f"{name}.bias"])


def _norm(p: Parameters, name: str, inputs: Tensor) -> Tensor:
    return functional.layer_norm(inputs, (WIDTH,), p[f"{name}.weight"], p[f"{name}.bias"], NORM_EPSILON)
