"""What the budgets of a cell allow: the envelope floor, and the best state-space model."""

from functools import lru_cache

import numpy as np
from pydantic import TypeAdapter

import memlaw
from memlaw.outcomes import scaled
from memlaw.stability.capped import Capped
from memlaw.state.optimal.designer import MOST_MODES
from memlaw_client.contract.laws import Law
from memlaw_client.contract.sweeps import Budgets, Theory
from memlaw_service.operations.convert import on_the_wire
from memlaw_service.sweeps.stack import Stack

_LAW: TypeAdapter[Law] = TypeAdapter(Law)


def theory_of(stack: Stack, cell: int) -> Theory:
    kernel, budgets, contraction = stack.kernels[cell], stack.protocol.budgets, stack.cells[cell].contraction
    variance = float(kernel @ kernel)
    if budgets is None or contraction is None:
        return Theory(variance=variance, kernel=kernel.tolist(), floor=0.0)
    gain = _ssm_gain(budgets) if stack.model == "ssm" else _gated_gain(budgets, contraction)
    floor = memlaw.stability_floor(memlaw.Coefficients(kernel), contraction, gain, len(kernel)).floor
    theory = Theory(variance=variance, kernel=kernel.tolist(), gain=gain, floor=floor / variance)
    if stack.model == "ssm":
        best = _best(stack, cell, gain)
        theory.optimum, theory.optimum_lower = on_the_wire(scaled(best.upper, 1 / variance)), best.lower / variance
    return theory


def designed_kernel(stack: Stack, cell: int) -> memlaw.Modes:
    """Without budgets the best weights are huge and cancel, so the paper's then apply, scaled to the target."""
    budgets, size = stack.protocol.budgets, float(np.linalg.norm(stack.kernels[cell]))
    return _best(stack, cell, _ssm_gain(budgets) if budgets else _ssm_gain(Budgets()) * size).kernel


def _ssm_gain(budgets: Budgets) -> float:
    return budgets.input * budgets.readout


def _gated_gain(budgets: Budgets, contraction: float) -> float:
    """M·K_ρ of G.3: |S_i| ≤ scale·|V_i|/(1 − ρ), and the gate's slope is at most ρ·|a_i|/4."""
    through_gate = contraction / 4 * budgets.gate * budgets.scale / (1 - contraction)
    return budgets.readout * budgets.value * (1 + through_gate)


def _best(stack: Stack, cell: int, gain: float) -> Capped:
    """Under a cap on the gain, more than `MOST_MODES` real decays span nothing new in double precision."""
    own = stack.cells[cell]
    law = stack.laws[own.law].model_copy(update={"variance": 1.0}).model_dump_json()
    return _search(law, stack.protocol.context, min(own.width, MOST_MODES), own.contraction, gain)


@lru_cache(256)
def _search(wire: str, context: int, modes: int, contraction: float, gain: float) -> Capped:
    """A search of its own for each cell: a shared one would make a designed start depend on its neighbours."""
    law = memlaw.as_law(_LAW.validate_json(wire))
    if not law.reads_innovations:
        # The search is several times faster on a smooth kernel than on a list of its values.
        kernel = law.expansion(context)
        law = memlaw.Coefficients(kernel.coefficients(context)) if kernel.degree else memlaw.Exponential(kernel.modes)
    return memlaw.capped_kernel(law, modes, contraction, gain, context)
