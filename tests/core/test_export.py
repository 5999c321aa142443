"""Exports, run by each target's own recurrence."""

import math

import numpy as np
import pytest
from scipy import signal

from memlaw import Algebraic, Cyclic, Fractional, InputError, Modes, Pole, export, state_bounds
from memlaw.layers.export import rounded
from tests.support import close_to
from tests.twins import dense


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
