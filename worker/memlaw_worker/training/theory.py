"""What theory says about a cell: the gap of its window, the bounds for its states, and what its caps allow."""

import math
from functools import lru_cache

import numpy as np

import memlaw
from memlaw.context.forecast import WindowForecast
from memlaw.outcomes import ceiling, scaled
from memlaw.stability.capped import Capped
from memlaw.stability.windowed import capped_on_window, window_floor
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.windowed import WindowDesigner
from memlaw_client.contract.sweeps import Budgets, Theory
from memlaw_service.operations.convert import on_the_wire
from memlaw_service.sweeps.costs import LINEAR_MODELS
from memlaw_service.sweeps.stack import Stack
from memlaw_worker.training.figures import best_losses, has_excess_risk

_designer = lru_cache(16)(WindowDesigner)


def theory_of(stack: Stack, cell: int) -> Theory:
    """No bound holds for the errors on a series, which need not follow its fitted law."""
    forecast, gain, contraction = stack.forecast(cell), _gain(stack, cell), stack.cells[cell].contraction
    theory = Theory(inputs=stack.inputs, variance=stack.variance(cell), kernel=forecast.weights.tolist(), gain=gain)
    if has_excess_risk(stack, cell):
        theory = theory.model_copy(update=_plan(stack, cell))
    if splits := stack.splits:
        best_error = float(best_losses(stack).mean()) * splits.scale**2
        return theory.model_copy(update={"law": stack.laws[0], "best_error": best_error, "lower": None})
    theory.floor = window_floor(forecast, contraction, gain) / forecast.variance if gain and contraction else 0.0
    if gain and stack.model == "ssm":
        best = _best(stack, cell, gain)
        theory.optimum = on_the_wire(scaled(best.upper, 1 / forecast.variance))
        theory.optimum_lower = best.lower / forecast.variance
    return theory


def _plan(stack: Stack, cell: int) -> dict[str, object]:
    forecast, width = stack.forecast(cell), stack.cells[cell].width
    designer, gap = _designer(forecast), forecast.gap
    # The state bound is about linear recurrences.
    least = designer.lower(width) if stack.model in LINEAR_MODELS else 0.0
    plan = {"best_error": forecast.law.best_error, "gap": on_the_wire(gap)}
    plan["lower"] = (gap if isinstance(gap, float) else 0.0) + forecast.scale * least
    own = math.inf
    if stack.model == "complex":
        own = designer.with_pairs(width // 2).distance
    elif stack.model == "ssm" and (gain := _gain(stack, cell)):
        own = ceiling(_best(stack, cell, gain).upper)
    if own < math.inf:
        plan["best_in_class"] = forecast.excess_risk(own)
    if stack.model != "attention":
        plan["upper"] = forecast.excess_risk(min(designer.with_states(width).distance, own))
    return plan


def designed_kernel(stack: Stack, cell: int) -> memlaw.Modes:
    """Without budgets an ssm's best weights are huge and cancel, so the paper's then apply, scaled to the target."""
    forecast = stack.forecast(cell)
    if stack.model == "complex":
        return _designer(forecast).with_pairs(stack.cells[cell].width // 2).kernel
    gain = _gain(stack, cell) or _ssm_gain(Budgets()) * float(np.linalg.norm(forecast.weights))
    return _best(stack, cell, gain).kernel


def _gain(stack: Stack, cell: int) -> float | None:
    budgets, contraction = stack.protocol.budgets, stack.cells[cell].contraction
    if budgets is None or contraction is None:
        return None
    return _ssm_gain(budgets) if stack.model == "ssm" else _gated_gain(budgets, contraction)


def _ssm_gain(budgets: Budgets) -> float:
    return budgets.input * budgets.readout


def _gated_gain(budgets: Budgets, contraction: float) -> float:
    """M·K_ρ of G.3: |S_i| ≤ scale·|V_i|/(1 − ρ), and the gate's slope is at most ρ·|a_i|/4."""
    through_gate = contraction / 4 * budgets.gate * budgets.scale / (1 - contraction)
    return budgets.readout * budgets.value * (1 + through_gate)


def _best(stack: Stack, cell: int, gain: float) -> Capped:
    """Under a cap on the gain, more than `MOST_MODES` real decays span nothing new in double precision."""
    own = stack.cells[cell]
    return _search(stack.forecast(cell), min(own.width, MOST_MODES), own.contraction, gain)


@lru_cache(64)
def _search(forecast: WindowForecast, modes: int, contraction: float, gain: float) -> Capped:
    """It gives the same whatever was searched before, so that a designed start does not depend on its neighbours."""
    return capped_on_window(_designer(forecast), modes, contraction, gain)
