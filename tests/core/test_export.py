"""Exports, loaded into the layers that they are for and run in those layers' own arithmetic."""

import json
import math

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from scipy import signal

from memlaw import (
    Algebraic,
    Coefficients,
    Cyclic,
    Exponential,
    Fractional,
    InputError,
    Modes,
    Pole,
    Unresolved,
    excess_risk,
    export,
    state_bounds,
)
from memlaw.layers.arithmetic import rounded
from memlaw.outcomes import ceiling
from tests.support import close_to
from tests.twins import dense, layers

FORMATS = ["scipy", "sections", "s4d", "mamba", "lru"]
WAVY = Cyclic([Pole(1, 0.2), Pole(math.pi, 0.3)])
LAGS = np.arange(1.0, 1025)


def measured(name, found, taps, channels=1):
    return ((layers.impulse_responses(name, found, len(taps), channels) - taps) ** 2).sum(axis=1)


@pytest.mark.parametrize("name", FORMATS)
def test_a_power_law_has_its_stated_risk_in_every_channel(name):
    found = export(Algebraic(1.1), 7, name, channels=3, precision="float32", horizon=1024)
    assert found.risk == close_to(1.084e-7, 1e-3)
    assert measured(name, found, LAGS**-1.1, 3) == pytest.approx([found.risk] * 3, rel=1e-3, abs=0)


@pytest.mark.parametrize(
    ("name", "law", "precision", "modes"),
    [
        (name, law, precision, modes)
        for name in FORMATS
        for law in (Fractional(0.3), WAVY)
        for precision, modes in (("float64", 6), ("float32", 7), ("bfloat16", 3))
        if name != "mamba" or (law is not WAVY and precision != "float64")
    ],
)
def test_each_target_computes_the_kernel_whose_risk_is_reported(name, law, precision, modes):
    found = export(law, modes, name, channels=2, precision=precision, step=0.01 if name in ("s4d", "mamba") else 1)
    inputs = np.random.default_rng(0).standard_normal((300, 2))
    expected = signal.lfilter(dense.mode_coefficients(found.kernel, 300).astype(float), 1, inputs, axis=0)
    assert layers.outputs(name, found, inputs) == pytest.approx(expected, abs=1e-11 if precision == "float64" else 3e-5)
    assert found.risk == close_to(excess_risk(law, Exponential(found.kernel)), 1e-8)
    assert found.exact_risk == close_to(state_bounds(law, modes).upper, 1e-8) and found.risk < 2 * found.exact_risk


@pytest.mark.parametrize("step", [1, 0.01])
def test_slow_modes_have_the_risk_of_the_gains_that_s4d_forms_in_float32(step):
    found = export(Fractional(0.3), 16, "s4d", step=step)
    layer = layers.loaded("s4d", found).requires_grad_(False)
    A = -layer.log_A_real.exp()[0]
    weights = 2 * layer.C[0, :, 0] * ((A * layer.log_dt.exp()).exp() - 1) / A
    own = Modes.of(weights.double().numpy(), -(A * layer.log_dt.exp()).double().numpy())
    assert dense.risk_of_modes(Fractional(0.3), own) == close_to(found.risk, 0.01) and found.risk < 2e-9


@pytest.mark.parametrize("name", ["sections", "s4d", "lru"])
@pytest.mark.parametrize(
    "taps",
    [LAGS**-0.2, (-1) ** LAGS * LAGS**-0.8, np.cos(LAGS) * LAGS**-0.8, LAGS * 0.9**LAGS],
    ids=["slow", "negative", "complex", "repeated"],
)
def test_a_risk_is_the_measured_one_or_a_cap_on_it(name, taps):
    for modes, precision in ((4, "bfloat16"), (4, "float32"), (11, "float32")):
        found = export(Coefficients(taps[:256]), modes, name, precision=precision, horizon=256, tolerance=1e9)
        (risk,) = measured(name, found, taps[:256])
        assert risk <= found.risk.at_most if isinstance(found.risk, Unresolved) else risk == close_to(found.risk, 0.02)
        assert precision == "bfloat16" or risk <= 2 * ceiling(found.exact_risk) + 1e-8 * taps @ taps


def test_a_risk_that_the_last_bits_decide_is_only_capped():
    found = export(Algebraic(1.1), 20, "mamba", horizon=1024)
    assert isinstance(found.risk, Unresolved)
    assert 1000 * ceiling(found.exact_risk) < measured("mamba", found, LAGS**-1.1)[0] < found.risk.at_most < 1e-12


@pytest.mark.parametrize(("d", "name"), [(0.3, "mamba"), (0.3, "lru"), (0.1, "s4d")])
def test_the_usual_16_states_are_not_refused_for_a_risk_that_is_negligible(d, name):
    found = export(Fractional(d), 16, name)
    assert 2 * found.exact_risk < ceiling(found.risk) < 1e-8


def test_mamba_gets_positive_decays_where_the_best_ones_are_not():
    law = Fractional(0.3, ar=[-0.5])
    best, found = state_bounds(law, 6), export(law, 6, "mamba")
    assert best.kernel.frequencies.any() and best.upper < found.risk < 3 * best.upper
    assert dense.risk_of_modes(law, found.kernel) == close_to(found.risk, 1e-4)
    assert layers.impulse_responses("mamba", found, 200)[0] == pytest.approx(found.kernel.coefficients(200), abs=1e-4)
    taps = LAGS * 0.9**LAGS
    found = export(Coefficients(taps), format="mamba", tolerance=1e-3)
    assert found.rows[0].modes == 2 and measured("mamba", found, taps)[0] <= ceiling(found.risk) <= 1e-3


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_the_mamba_mixer_is_linear_at_any_usual_scale(scale):
    found = export(Algebraic(1.1), 5, "mamba", channels=17, horizon=100)
    inputs = np.random.default_rng(0).standard_normal((100, 17))
    expected = signal.lfilter(found.kernel.coefficients(100), 1, inputs, axis=0)
    assert layers.outputs("mamba", found, scale * inputs) / scale == pytest.approx(expected, abs=3e-6)


@pytest.mark.parametrize(
    ("name", "precision"), [("s4d", "float64"), ("s4d", "bfloat16"), ("mamba", "float32"), ("lru", "bfloat16")]
)
def test_a_saved_export_loads_with_its_type(tmp_path, name, precision):
    found = export(Algebraic(1.1), 4, name, channels=2, precision=precision, horizon=256)
    found.save(path := tmp_path / "layer.safetensors")
    state = load_file(path)
    assert {each.dtype for each in state.values()} == {getattr(torch, precision)}
    assert all((state[key].double().numpy() == each).all() for key, each in found.parameters.items())
    errors = layers.impulse_responses(name, found, 256, 2, state)[1] - LAGS[:256] ** -1.1
    assert errors @ errors == close_to(found.risk, 1e-3)
    found.save(path, prefix="block.")
    with safe_open(path, "pt") as file:
        assert set(file.keys()) == {f"block.{key}" for key in state}
        assert json.loads(file.metadata()["config"]) == found.config


def test_a_tolerance_alone_gives_the_fewest_states_that_meet_it_in_the_layer():
    (row,) = export(Algebraic(1.1), format="s4d", tolerance=1e-6, horizon=1024).rows
    assert row.modes == 7 and state_bounds(Algebraic(1.1), 6, 1024).upper > 1e-6
    tolerance = 1.001 * state_bounds(Algebraic(1.1), 4, 1024).upper
    found = export(Algebraic(1.1), format="s4d", precision="bfloat16", tolerance=tolerance, horizon=1024)
    assert found.rows[0].modes == 5 and measured("s4d", found, LAGS**-1.1)[0] <= tolerance


def test_a_given_kernel_keeps_its_weights():
    kernel = Modes.of([0.01, 0.9, -0.2], [1e-9, 0.6, 0.1], [0, 0, 2], [0, 0, 1])
    for name in ("sections", "s4d", "lru"):
        found = export(Algebraic(1.1), kernel, name, precision="float32", horizon=64)
        assert layers.impulse_responses(name, found, 64)[0] == pytest.approx(kernel.coefficients(64), abs=1e-6)


def test_rounding_is_that_of_the_type():
    values = np.random.default_rng(0).standard_normal(1000) * 1e5
    assert (rounded(values, "float32") == values.astype(np.float32)).all()
    assert rounded(np.array([1 + 2**-8, 1 + 3 * 2**-8, 1.004]), "bfloat16").tolist() == [1, 1 + 2**-6, 1 + 2**-7]


@pytest.mark.parametrize(
    ("law", "options", "code"),
    [
        (Fractional(0.3), {"modes": 16, "precision": "float32", "tolerance": 1e-9}, "rounding_breaks_kernel"),
        (Fractional(0.3), {"modes": "s4d"}, "invalid_value"),
        (Fractional(0.3), {"modes": 4, "format": "scipy", "precision": "bfloat16"}, "rounding_breaks_kernel"),
        (Fractional(0.3), {"tolerance": 1e-9, "format": "s4d", "precision": "bfloat16"}, "rounding_breaks_kernel"),
        (Fractional(0.3), {"modes": 2, "tolerance": 1e-6}, "tolerance_out_of_reach"),
        (Fractional(0.3), {}, "missing_field"),
        (Fractional(0.3), {"modes": 2, "format": "mamba", "precision": "float64"}, "not_applicable"),
        (Fractional(0.3), {"modes": 8, "format": "lru", "channels": 4096}, "too_long"),
        (WAVY, {"modes": 3, "format": "mamba"}, "not_applicable"),
        (WAVY, {"tolerance": 0.03, "format": "mamba"}, "not_applicable"),
        (WAVY, {"modes": Modes.of([1], [0.1], [1]), "format": "mamba"}, "not_applicable"),
        (Fractional(0.0), {"modes": 3}, "not_applicable"),
    ],
)
def test_what_a_layer_cannot_hold_is_refused(law, options, code):
    with pytest.raises(InputError) as caught:
        export(law, **options)
    assert caught.value.code == code
