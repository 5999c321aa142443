"""Trained models against the theorems, and what a run reports against its own parameters."""

import numpy as np
import pytest
import torch
from scipy import optimize, special

from memlaw_service.sweeps.summary import slope_of
from tests.support import close_to
from tests.sweeps.support import stack_of, stacks_of, trained
from tests.twins.plain_torch import Run

TARGETS = [
    "algebraic",
    {"kind": "algebraic", "alpha": 0.7, "c": 0.35, "variance": 7.0},
    {"kind": "coefficients", "values": [0.2, 3.0, -2.5, 0.0, 1.0, 0.9]},
]


@pytest.fixture(scope="module")
def runs():
    grid = {"targets": TARGETS, "widths": [2, 9], "contractions": [0.3, 0.8], "seeds": [0]}
    tight = {"input": 1.0, "readout": 0.7, "gate": 1.0, "value": 0.8, "scale": 2.0}
    stacks = [each for budgets in ({}, tight) for each in stacks_of(**grid, steps=150, rate=0.1, budgets=budgets)]
    return [(stack.kernels[cell], run) for stack in stacks for cell, run in enumerate(trained(stack))]


def envelope(stored):
    return stored.theory.gain * stored.cell.contraction ** np.arange(stored.protocol.context)


def test_first_chaos_stays_inside_the_envelope(runs):
    shares = [np.max(np.abs(stored.run.first_chaos) / envelope(stored)) for _, stored in runs]
    assert 0.9 < max(shares) <= 1 + 1e-12


def test_no_risk_is_below_its_floor_or_the_optimum(runs):
    for kernel, stored in runs:
        shortfall = np.maximum(np.abs(kernel) - envelope(stored), 0)[1:]
        assert stored.theory.floor == pytest.approx(shortfall @ shortfall / (kernel @ kernel), rel=1e-10, abs=1e-15)
        assert stored.run.population >= stored.theory.floor
        assert stored.model == "gated" or stored.run.population >= stored.theory.optimum_lower
    for model in ("ssm", "gated"):
        assert any(stored.theory.floor > stored.run.population / 3 for _, stored in runs if stored.model == model)


def test_the_gated_gain_bounds_the_input_derivative_on_the_invariant_box():
    """One state with all the weight, at the corner of the box, comes within the tanh's own slope of it."""
    (stored,) = trained(stack_of(models="gated", seeds=[0], contractions=0.9, steps=0))
    z = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    corner = 2 * 4 / (1 - 0.9)
    (0.9 * torch.sigmoid(2 * z) * corner + 2 * 4 * torch.tanh(z / 4)).backward()
    assert stored.theory.gain == close_to(2 * z.grad, 1e-12)


def test_the_optimum_is_that_of_the_convex_problem():
    stack = stack_of(models="ssm", seeds=[0], widths=128, context=64, steps=0)
    ((stored,), (kernel,)) = trained(stack), stack.kernels
    modes = np.linspace(0, 0.8, 801) ** np.arange(64)[:, None]
    # Weights are split by sign, and a heavy row holds their sum at the gain.
    system = np.vstack([np.hstack([modes, -modes]), np.full(2 * 801, 1e4)])
    best = optimize.nnls(system, np.append(kernel, 4e4), maxiter=10**5)[1] ** 2 / (kernel @ kernel)
    assert stored.theory.optimum == close_to(best, 1e-4)
    assert 0.998 * best < stored.theory.optimum_lower <= best


@pytest.mark.parametrize("budgets", [{}, {"input": 0.5, "readout": 3.0}])
def test_the_designed_start_is_the_optimum(budgets):
    stack = stack_of(
        models="ssm", starts="designed", widths=[1, 3, 20], context=40, seeds=[0], steps=0, budgets=budgets
    )
    for stored in trained(stack):
        assert stored.run.population == close_to(stored.theory.optimum, 1e-5)


def test_without_budgets_there_is_no_floor_and_a_designed_start_still_helps():
    random, designed = trained(stack_of(models="ssm", starts=["random", "designed"], seeds=[0], budgets="none"))
    assert (random.theory.floor, random.theory.gain, random.theory.optimum) == (0, None, None)
    assert designed.run.population < random.run.population / 10


@pytest.mark.parametrize(
    ("name", "fields"), [("ssm", {}), ("gated", {}), ("gated", {"budgets": None, "rate": 0.5}), ("attention", {})]
)
def test_fetched_parameters_give_the_reported_figures_in_plain_pytorch(name, fields):
    """First chaos and population risk are checked by plain Monte Carlo, on windows of its own."""
    stack = stack_of(models=name, widths=5, seeds=[1], context=6, diagnostic=20_000, **fields)
    ((stored,), (kernel,), plain) = trained(stack), stack.kernels, Run(stack, 0, 0)
    parameters = dict(stored.run.parameters)
    if name == "ssm":
        parameters["theta"] = special.logit(np.exp(-np.array(parameters.pop("rates"))) / 0.8)
    plain.load(parameters)
    assert stored.run.unexplained == close_to(plain.unexplained(*plain.split(2, 60)), 1e-4)

    count = 40_000 if name == "attention" else 400_000
    z = np.random.default_rng(5).standard_normal((count, 6), dtype=np.float32)
    with torch.no_grad():
        residuals = plain.model(torch.from_numpy(z)).numpy() - z[:, ::-1] @ kernel
    products = residuals[:, None] * z[:, ::-1]
    errors = np.hypot(products.std(0) / np.sqrt(count), stored.run.first_chaos_error)
    assert (np.abs(kernel + products.mean(0) - stored.run.first_chaos) < 4 * errors).all()
    if name == "attention":
        assert stored.run.first_chaos_error == close_to(products.std(0).max() / np.sqrt(20_000), 0.1)
    else:
        squares = residuals**2 / (kernel @ kernel)
        assert abs(squares.mean() - stored.run.population) < 4 * squares.std() / np.sqrt(count)


def test_the_slope_is_over_lags_3_to_30():
    coefficients = -(np.arange(1.0, 65) ** -1.7)
    coefficients[[0, 1, 30]] = 0
    assert slope_of(coefficients) == close_to(-1.7, 1e-12)
    assert slope_of(coefficients[:3]) is None
    assert slope_of(np.roll(coefficients, 1)) is None
