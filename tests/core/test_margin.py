"""The bracket on the stability margin, against recurrences that are built and run."""

import math

import numpy as np
import pytest
from scipy import linalg, optimize, signal, special

import memlaw
from memlaw import Algebraic, Coefficients, Cyclic, Fractional, Seasonal, SeasonalArfima, arfima
from memlaw.context.budget import context_budget
from memlaw.laws.ahead import ahead
from memlaw.stability import register
from memlaw.stability.budget import stability_budget
from tests.random_laws import each_law
from tests.twins import dense

PROCESSES = [
    Fractional(0.49),
    Fractional(-0.3),
    arfima(0.45, [0.98]),
    arfima(-0.2, ma=[-0.7]),
    Cyclic([(1.0, 0.3), (0, -0.2)]),
    Seasonal(0.2, 365),
    SeasonalArfima(0.3, [{"period": 24, "d": 0.2}], ar=[0.5]),
    Algebraic(1.3, 0.2, "observations"),
    Coefficients([0.5, 0.1, -0.05, 0.08, 0, 0, 0.2, -0.1], "observations"),
]


def budget_at(law, tolerance, gain):
    return stability_budget(law, tolerance, memlaw.Modes.of([gain], [1e-30]))


@pytest.mark.parametrize("law", PROCESSES, ids=str)
def test_the_bracket_is_close(law):
    found = budget_at(law, 1e-4, 1.0)
    assert found.margin_reached < found.max_margin <= 2.5 * found.margin_reached


@pytest.mark.parametrize(("lead", "predict"), [(1, "value"), (7, "value"), (7, "path")])
@each_law(1)
def test_a_register_at_the_margin_reached_holds_a_window_that_meets_the_tolerance(law, lead, predict):
    target = ahead(law, lead, predict)
    tolerance = memlaw.context_gap(target, 12) * (1 + 1e-6) or 1e-9
    length = context_budget(target, tolerance).length
    _, gap, weights = dense.window_ahead(law, max(length, 1), lead, predict)
    found = budget_at(target, tolerance, gain := 2 * np.abs(weights).max() + 1e-3)
    envelope = gain * math.exp(-found.margin_reached) ** np.arange(weights.shape[1])
    assert gap <= tolerance + 1e-15 and (np.sqrt(np.mean(weights**2, axis=0)) <= envelope * (1 + 1e-8)).all()
    assert found.margin_reached <= found.max_margin


@pytest.mark.parametrize(("lead", "predict"), [(1, "value"), (24, "mean"), (5, "path")])
@pytest.mark.parametrize("law", [*PROCESSES[2:5], Algebraic(1.05), PROCESSES[6]], ids=str)
def test_caps_on_a_long_windows_weights_claim_no_more_than_a_real_window(law, lead, predict, monkeypatch):
    target = ahead(law, lead, predict)
    window = context_budget(target, memlaw.context_gap(target, 6000))
    solved = register.register_margin(target, window, 30)
    cut = register.kernel_sizes(target, window.length_if_cut)
    by_cut = np.min(np.log(30 / cut[1:]) / np.arange(1, len(cut)))
    monkeypatch.setattr(register, "_MOST_SOLVED", 0)
    assert solved / 3 < register.register_margin(target, window, 30) <= max(solved, by_cut) * (1 + 1e-9)


@pytest.mark.parametrize(("lead", "predict"), [(1, "value"), (9, "mean")])
@pytest.mark.parametrize("law", [Fractional(0.4), arfima(-0.3, [0.6]), Seasonal(0.3, 3), Algebraic(3)], ids=str)
def test_the_best_linear_kernel_inside_the_envelope_is_above_the_floor(law, lead, predict):
    count, contraction, gain = 150, 0.8, 1.0
    _, gap, (weights,) = dense.window_ahead(law, count, lead, predict)
    covariances = np.eye(1, count)[0] if law.reads_innovations else law.process.autocovariances(count - 1)
    root, envelope = linalg.cholesky(linalg.toeplitz(covariances)), gain * contraction ** np.arange(count)
    least = gap + 2 * optimize.lsq_linear(root * envelope, root @ weights, (-1, 1), "bvls").cost
    floor = memlaw.stability_floor(law, contraction, gain, lead=lead, predict=predict).floor
    assert least / 4 < floor <= least * (1 + 1e-6)


@pytest.mark.parametrize("d", [0.4, -0.4])
def test_no_simulated_contracting_recurrence_beats_the_floor(d):
    law, contraction, rng = Fractional(d), 0.7, np.random.default_rng(3)
    series = memlaw.simulate(law, 2**17, seed=3).values[0]
    best = signal.fftconvolve(series, law.first_coefficients(len(series)))[: len(series)]

    # Each state moves by at most its decay times a change in itself, and by at most 1 times a change in the input.
    decays, gates = contraction * np.linspace(0, 1, 6), rng.uniform(-1, 1, 6)
    linear = np.array([signal.lfilter([1], [1, -each], series) for each in decays]).T
    gated, state = np.empty_like(linear), np.zeros(6)
    for time, value in enumerate(series):
        gated[time] = state = decays * special.expit(3 + gates * value) * np.tanh(state / 2) * 2 + value / 2
    for states in (linear, gated):
        readout = np.linalg.lstsq(states, best)[0]
        risk = np.mean((best - states @ readout) ** 2)
        assert 0 < memlaw.stability_floor(law, contraction, np.abs(readout).sum()).floor < risk


def test_a_gain_below_the_weights_reaches_no_margin():
    assert memlaw.plan(Fractional(0.3), 1e-4, gain=0.01).stability.margin_reached is None
