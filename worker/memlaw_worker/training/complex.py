"""The complex diagonal model, with the impulse response Re Σ weight·exp((i·frequency − rate)·(j−1)) and no caps.

Rates, gains and each frequency's step are trained as logarithms, as in S4D and the LRU. Their skip term is left out,
because it would be one more state.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memlaw.numerics.arrays import Complexes, Floats
from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.model import Arrays, Linear, Parameters
from memlaw_worker.training.theory import designed_kernel

_S4D_STEPS = (1e-3, 1e-1)


class ComplexModel(Linear):
    """As in the other recurrent models, all work on the weights is in double precision."""

    def __init__(self, stack: Stack, device: torch.device) -> None:
        super().__init__(stack, device)
        self._modes = [cell.width // 2 for cell in stack.cells]
        is_used = np.arange(max(self._modes)) < np.array(self._modes)[:, None]
        self._is_used = torch.tensor(is_used, dtype=torch.float64, device=device)

    def initial(self, cell: int, random: np.random.Generator) -> Arrays:
        count, start = self._modes[cell], self.stack.cells[cell].start
        if start == "s4d":
            return _s4d(count, random)
        drawn = _lru(count, random)
        if start == "lru":
            return drawn
        # Modes that the best kernel does not need begin silent.
        drawn["real"][:] = drawn["imaginary"][:] = 0
        modes = designed_kernel(self.stack, cell)
        gains, steps = np.maximum(np.abs(modes.weights), 1e-30), modes.rates + modes.frequencies
        best = _raw(modes.rates, steps, modes.frequencies / steps, gains, modes.weights / gains)
        return {name: np.append(values, drawn[name][len(modes) :]) for name, values in best.items()}

    def effective(self, raw: Parameters) -> Parameters:
        rates, steps, gains = (raw[name].double().exp() for name in ("log_rate", "log_step", "log_gain"))
        weights = torch.complex(raw["real"].double(), raw["imaginary"].double()) * (gains * self._is_used)
        return {"weights": weights, "exponents": torch.complex(-rates, steps * raw["turn"])}

    def response(self, parameters: Parameters) -> Tensor:
        found: Tensor = _Response.apply(parameters["weights"], parameters["exponents"], self.context)  # type: ignore[no-untyped-call]
        return found

    def of_run(self, parameters: Parameters, cell: int, seed: int) -> Arrays:
        """The arguments of `memlaw.Modes.of`."""
        weights, exponents = (
            parameters[name][seed, cell, : self._modes[cell]].cpu().numpy() for name in ("weights", "exponents")
        )
        angles = np.angle(np.exp(1j * exponents.imag))
        phases = np.angle(np.where(angles < 0, weights.conj(), weights))
        return {"weights": np.abs(weights), "rates": -exponents.real, "frequencies": np.abs(angles), "phases": phases}


def _raw(rates: Floats, steps: Floats, turns: Floats, gains: Floats, weights: Complexes) -> Arrays:
    logs = {"log_rate": np.log(rates), "log_step": np.log(steps), "log_gain": np.log(gains)}
    return logs | {"turn": turns, "real": weights.real, "imaginary": weights.imag}


def _complex_normal(count: int, random: np.random.Generator) -> Complexes:
    """With a mean square of 1."""
    return (random.standard_normal(count) + 1j * random.standard_normal(count)) / math.sqrt(2)


def _s4d(count: int, random: np.random.Generator) -> Arrays:
    """S4D-Lin: A_n = −½ + iπn, one log-uniform step, and the weights 2·C·(exp(step·A) − 1)/A."""
    steps = np.full(count, math.exp(random.uniform(*np.log(_S4D_STEPS))))
    poles = -0.5 + 1j * math.pi * np.arange(count)
    held = 2 * np.expm1(steps * poles) / poles
    return _raw(steps / 2, steps, poles.imag, np.abs(held), _complex_normal(count, random) * held / np.abs(held))


def _lru(count: int, random: np.random.Generator) -> Arrays:
    """Decays uniform on the unit disc, and the weights √(1 − |decay|²)·B·C, where C has the mean square 2/count."""
    squares, angles = random.random(count), 2 * math.pi * (1 - random.random(count))
    weights = _complex_normal(count, random) * _complex_normal(count, random) * math.sqrt(2 / count)
    return _raw(-np.log(squares) / 2, angles, np.ones(count), np.sqrt(1 - squares), weights)


class _Response(torch.autograd.Function):
    """Each lag is a coarse step plus a fine one, so 2·√L powers of a decay give all L, and both derivatives."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, exponents: Tensor, context: int) -> Tensor:
        side, decays = math.isqrt(context - 1) + 1, exponents.exp()[..., None, :]
        # The fine powers are conjugated, so that a product of real views is the real part of a complex one.
        fine = _powers(decays.conj(), side)  # (…, √L, M)
        coarse = _powers(fine[..., -1:, :].conj() * decays, side)
        ctx.save_for_backward(weights, coarse, fine)
        return (_as_real(weights[..., None, :] * coarse) @ _as_real(fine).mT).flatten(-2)[..., :context]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, coarse, fine = ctx.saved_tensors
        side, context = fine.shape[-2], gradient.shape[-1]
        rows = gradient.new_zeros(*gradient.shape[:-1], 2, side * side)
        rows[..., 0, :context] = gradient
        rows[..., 1, :context] = gradient * torch.arange(context, device=gradient.device)
        inner = rows.view(*rows.shape[:-2], 2 * side, side) @ _as_real(fine)
        sums = torch.view_as_complex(inner.view(*rows.shape[:-1], side, -1, 2)) * coarse.conj()[..., None, :, :]
        plain, lagged = sums.sum(-2).unbind(-2)
        return plain, lagged * weights.conj(), None


def _powers(bases: Tensor, count: int) -> Tensor:
    """From (…, 1, M) to the powers from 0 on."""
    return torch.cat([torch.ones_like(bases), bases.expand(*bases.shape[:-2], count - 1, -1)], -2).cumprod_(-2)


def _as_real(values: Tensor) -> Tensor:
    return torch.view_as_real(values).flatten(-2)
