"""Audits of trained layers, and exports that are run by each target's own recurrence."""

import math

import numpy as np
import pytest
from scipy import signal

from memlaw import Algebraic, Cyclic, Fractional, InputError, Modes, Pole, Unresolved, audit, export, state_bounds
from memlaw.layers import parameters
from memlaw.layers.export import rounded
from memlaw.stability.floor import stability_floor
from tests import random_laws
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense, precise
from tests.twins.precise import mp

LAYERS = {
    "S4D-Real": parameters.from_s4d(np.log(np.arange(1, 25)), math.log(0.003)),
    "S4D-Lin": parameters.from_s4d(np.full(8, math.log(0.5)), math.log(0.02), math.pi * np.arange(8)),
    "Mamba": parameters.from_mamba(np.log(np.arange(1, 17)), 0.001),
    "LRU": parameters.from_lru(np.linspace(-7, -2, 6), np.linspace(-6, 1, 6)),
}


def precise_projection(law, decays, horizon):
    """The normal equations, with enough digits for decays that almost coincide."""
    rates = [mp.mpc(rate, -frequency) for rate, frequency in zip(decays.rates, decays.frequencies, strict=True)]
    rates += [mp.conj(rate) for rate in rates if mp.im(rate)]
    xs = [mp.exp(-rate) for rate in rates]
    if horizon:
        values = [precise.coefficient(law, lag) for lag in range(1, horizon + 1)]
        energy, crosses = mp.fdot(values, values), [mp.fdot(values, (x**k for k in range(horizon))) for x in xs]
        gram = [[(1 - (x * y) ** horizon) / (1 - x * y) for x in xs] for y in xs]
    else:
        d, energy = mp.mpf(law.d), precise.zero_risk(law)
        crosses = [precise.autocovariance(law, 1) * mp.hyp2f1(1, 1 + d, 2 - d, x) for x in xs]
        halves = [(energy + 1) / 2 + x * cross for x, cross in zip(xs, crosses, strict=True)]
        gram = [
            [(f + g) / (1 - x * y) for x, f in zip(xs, halves, strict=True)] for y, g in zip(xs, halves, strict=True)
        ]
    return mp.re(energy - mp.fdot(crosses, mp.lu_solve(mp.matrix(gram), crosses)))


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    ("law", "horizon"), [(Fractional(0.45), None), (Fractional(-0.3), None), (Algebraic(1.1), 300)]
)
def test_the_best_readout_of_crowded_decays(name, law, horizon):
    found = audit(law, LAYERS[name], horizon=horizon)
    with mp.workdps(250):
        assert found.risk == close_to(precise_projection(law, LAYERS[name], horizon), 1e-8)
    assert found.states == LAYERS[name].states == found.optimum.modes and found.readout_risk >= found.risk * (1 - 1e-12)
    assert found.ratio is None or found.ratio == found.risk / found.optimum.upper > 1


@each_law(1)
def test_the_readout_reaches_the_best_risk_for_decays_that_lie_apart(law):
    decays = random_laws.modes(np.random.default_rng(3), 3)
    found = audit(law, decays + decays[:1], gain=0.1)
    assert found.risk == close_to(dense.risk_of_modes(law, found.readout), 1e-6)
    assert found.floor == close_to(stability_floor(law, math.exp(-decays.rates.min()), 0.1).floor, 1e-9)


def test_the_optimum_passes_its_own_audit():
    law = Fractional(0.3, variance=5)
    assert audit(law, state_bounds(law, 12).kernel).ratio == close_to(1, 1e-6)
    assert isinstance(
        audit(Algebraic(2), parameters.from_rates(np.geomspace(1e-3, 5, 40)), horizon=64).risk, Unresolved
    )


def test_parameters_give_the_decays_of_their_layers():
    A, step = np.array([-0.5 + 40j, -30]), 0.1
    for discretization, decays in [("zoh", np.exp(A * step)), ("bilinear", (2 + A * step) / (2 - A * step))]:
        found = parameters.from_s4d(np.log(-A.real), math.log(step), A.imag, discretization).decays
        assert found == pytest.approx(decays.real + 1j * np.abs(decays.imag), rel=1e-13)
    assert parameters.from_poles([-0.5, 0.3], [0, -0.4]).decays == pytest.approx([-0.5, 0.3 + 0.4j])
    with pytest.raises(InputError, match="does not decay"):
        parameters.from_poles([0.8], [0.7])


def scan(decays, inflows, readout, inputs):
    state, outputs = 0 * decays, []
    for value in inputs:
        state = decays * state + inflows * value
        outputs.append((readout @ state).real)
    return np.array(outputs)


def run_scipy(p, inputs, short):
    return signal.dlsim(signal.dlti(p["A"], p["B"], p["C"], p["D"], dt=1), np.append(inputs, 0))[1][1:, 0]


def run_sections(p, inputs, short):
    weights, decays = (p[f"{name}_real"] + 1j * p[f"{name}_imag"] for name in ("weights", "decays"))
    return sum(signal.lfilter([w], [1, -x], inputs).real for w, x in zip(weights, decays, strict=True))


def run_s4d(p, inputs, short):
    A, dt = -np.exp(p["log_A_real"]), np.exp(p["log_dt"])
    kernel = np.exp(np.arange(len(inputs))[:, None] * dt * A) @ (p["C"] * p["B"] * np.expm1(dt * A) / A)
    return np.convolve(kernel, inputs)[: len(inputs)]


def run_mamba(p, inputs, short):
    dt = np.log1p(np.exp(p["dt_bias"]))
    return scan(short(np.exp(-dt * np.exp(p["A_log"]))), dt * p["B"], p["C"], inputs)


def run_lru(p, inputs, short):
    decays = short(np.exp(-np.exp(p["nu_log"]) + 1j * np.exp(p["theta_log"])))
    return scan(decays, np.exp(p["gamma_log"]) * (p["B_re"] + 1j * p["B_im"]), p["C_re"] + 1j * p["C_im"], inputs)


RUNS = {"scipy": run_scipy, "sections": run_sections, "s4d": run_s4d, "mamba": run_mamba, "lru": run_lru}
WAVY = Cyclic([Pole(1, 0.2), Pole(math.pi, 0.3)])


@pytest.mark.parametrize(("precision", "modes"), [("float64", 9), ("float32", 7), ("bfloat16", 3)])
@pytest.mark.parametrize(
    ("name", "law"), [*((name, Fractional(0.3)) for name in RUNS), ("scipy", WAVY), ("sections", WAVY), ("lru", WAVY)]
)
def test_each_target_computes_the_kernel_whose_risk_is_reported(name, law, precision, modes):
    found = export(law, modes, name, precision=precision, step=0.01 if name in ("s4d", "mamba") else 1)
    inputs = np.random.default_rng(0).standard_normal(2000)

    def short(decays):
        return decays if precision == "float64" else decays.astype(np.complex64).astype(complex)

    expected = np.convolve(dense.mode_coefficients(found.kernel, 2000).astype(float), inputs)[:2000]
    assert RUNS[name](found.parameters, inputs, short) == pytest.approx(expected, abs=1e-11)
    assert found.risk == close_to(dense.risk_of_modes(law, found.kernel), 1e-8)
    assert found.exact_risk == close_to(state_bounds(law, modes).upper, 1e-8) and found.risk < 2 * found.exact_risk
    if precision != "float64":
        for values in found.parameters.values():
            assert (values.astype(np.float32) == values).all()
            assert precision == "float32" or not (values.astype(np.float32).view(np.uint32) & 0xFFFF).any()


def test_rounding_is_that_of_the_type():
    values = np.random.default_rng(0).standard_normal(1000) * 1e5
    assert (rounded(values, "float32") == values.astype(np.float32)).all()
    assert rounded(np.array([1 + 2**-8, 1 + 3 * 2**-8, 1.004]), "bfloat16").tolist() == [1, 1 + 2**-6, 1 + 2**-7]


@pytest.mark.parametrize(
    ("name", "modes", "precision"),
    [("sections", 16, "float32"), ("lru", 20, "float32"), ("scipy", 4, "bfloat16"), ("s4d", 16, "bfloat16")],
)
def test_an_export_that_rounding_breaks_is_refused(name, modes, precision):
    with pytest.raises(InputError, match="fewer modes") as caught:
        export(Fractional(0.3), modes, name, precision=precision)
    assert caught.value.code == "rounding_breaks_kernel"


def test_log_rates_survive_float32_and_a_horizon_forgives_a_decay_of_one():
    assert export(Fractional(0.3), 20, "s4d").risk < 1.1 * state_bounds(Fractional(0.3), 20).upper
    kernel = Modes.of([0.01, 0.9], [1e-9, 0.6])
    found = export(Algebraic(1.1), kernel, "sections", precision="float32", horizon=64)
    assert found.parameters["decays_real"][0] == 1 and found.risk == close_to(found.exact_risk, 1e-4)


def test_real_targets_refuse_complex_modes():
    with pytest.raises(InputError, match="lru"):
        export(WAVY, 3, "s4d")
