"""Filters and systems, distilled and then run as a layer, and the files that they come from."""

import io

import numpy as np
import pytest
import torch
from scipy import signal

from memlaw import InputError, TableError, Unresolved, distil, read_filters, state_bounds
from memlaw.laws.explicit import Coefficients
from memlaw.outcomes import ceiling
from tests.support import close_to
from tests.twins import layers

STEPS = np.arange(400.0)
BANK = np.array(
    [
        (STEPS + 1) ** -0.7 * np.exp(-STEPS / 40),
        1e-4 * signal.firwin(400, 0.02),
        0 * STEPS,
        1e3 * np.sin(STEPS**1.2 / 9) * np.exp(-STEPS / 30),
    ]
)


def errors(name, found, taps, length):
    padded = np.pad(taps, ((0, 0), (0, length - taps.shape[1])))
    return ((layers.impulse_responses(name, found, length, len(taps)) - padded) ** 2).sum(axis=1)


@pytest.mark.parametrize("name", ["scipy", "sections", "s4d", "lru"])
def test_each_filter_of_a_bank_meets_a_tolerance_of_its_own_size(name):
    found, energies = distil(BANK, format=name, relative_tolerance=1e-4), (BANK**2).sum(axis=1)
    measured = errors(name, found, BANK, 2000)
    assert (measured <= 1e-4 * energies).all() and found.risk == found.rows[3].risk and found.rows[2].modes == 0
    for row, risk, energy, taps in zip(found.rows, measured, energies, BANK, strict=True):
        assert row.risk == close_to(risk, 0.01) and row.relative_risk * energy == close_to(risk, 0.01)
        assert not energy or state_bounds(Coefficients(taps), row.modes - 2).upper > 1e-4 * energy


def test_a_bank_of_positive_decays_runs_in_mamba_and_its_channels_stay_apart():
    bank = np.array([(STEPS + 1) ** -0.6, -50 * (STEPS + 1) ** -1.5, 0 * STEPS, 0.9**STEPS + 0.5**STEPS])
    found = distil(bank, 4, "mamba", horizon=400)
    for row, risk in zip(found.rows, errors("mamba", found, bank, 400), strict=True):
        assert risk <= row.risk.at_most if isinstance(row.risk, Unresolved) else risk == close_to(row.risk, 0.01)
    assert not layers.outputs("mamba", found, np.eye(4)[[1, 1, 1]])[:, [0, 2, 3]].any()


def test_the_first_tap_acts_at_once_and_a_horizon_frees_the_end():
    taps = np.append(0, 0.99 ** STEPS[:99])
    inputs = np.random.default_rng(0).standard_normal((100, 1))
    found = distil(taps, format="lru", tolerance=1e-8, horizon=100)
    assert layers.outputs("lru", found, inputs) == pytest.approx(signal.lfilter(taps, 1, inputs, axis=0), abs=1e-3)
    assert found.rows[0].modes == 2 and distil(taps, 2).risk > 1


def test_the_weights_of_a_convolution_are_taken_as_torch_holds_them():
    weights = torch.tensor(BANK[:1, None], dtype=torch.bfloat16, requires_grad=True)
    assert distil(weights, 3).risk == distil(weights.detach().double().numpy(), 3).risk


def test_a_continuous_system_with_parallel_eigenvectors_is_held_over_its_step():
    roots = np.sqrt(2 * np.arange(24) + 1.0)
    A = -np.tril(np.outer(roots, roots), -1) - np.diag(np.arange(1.0, 25))
    C = np.random.default_rng(0).standard_normal((2, 24)) / roots**3
    held = signal.cont2discrete((A, roots[:, None], C, np.zeros((2, 1))), 0.05)
    taps = signal.dimpulse(held, n=1001)[1][0][1:].T
    found = distil(system={"A": A, "B": roots, "C": C, "dt": 0.05}, format="s4d", relative_tolerance=1e-5)
    assert errors("s4d", found, taps, 1000) == pytest.approx([row.risk for row in found.rows], rel=0.01, abs=0)
    assert all(row.modes < 16 and row.relative_risk <= 1e-5 for row in found.rows)


def test_a_system_that_outlasts_any_filter_keeps_its_slow_modes():
    turn = 0.99999 * np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
    A, B, C = np.block([[turn, np.ones((2, 1))], [0, 0, -0.5]]), [1, 2, 3], [0.5, -1, 2]
    kernel = distil(system={"A": A, "B": B, "C": C}, modes=3).kernel
    for lag in (0, 1, 200_000):
        assert kernel.coefficients(lag + 1)[-1] == close_to(C @ np.linalg.matrix_power(A, lag) @ B, 1e-8)


def test_a_delay_line_is_followed_to_its_end():
    system = {"A": np.eye(300, k=-1), "B": np.eye(300)[0], "C": 0.98 ** STEPS[:300]}
    assert ceiling(distil(system=system, modes=1).risk) == close_to(distil(system["C"], 1).risk, 1e-9)


ONE = {"A": [[0.5]], "B": [1], "C": [1]}


@pytest.mark.parametrize(
    ("given", "code", "field"),
    [
        ({"filters": BANK.T}, "shape_mismatch", "filters"),
        ({"filters": [[1, 2, 3], [1, 2]]}, "shape_mismatch", "filters"),
        ({"filters": []}, "shape_mismatch", "filters"),
        ({"filters": [1, np.nan]}, "not_finite", "filters"),
        ({"filters": [1, 1j]}, "invalid_value", "filters"),
        ({"filters": np.ones(65_537)}, "too_long", "filters"),
        ({"filters": BANK, "system": ONE}, "conflicting_fields", "filters"),
        ({"filters": BANK, "tolerance": 1, "relative_tolerance": 0.1}, "conflicting_fields", "relative_tolerance"),
        ({"filters": BANK, "relative_tolerance": 1e-9}, "tolerance_out_of_reach", "relative_tolerance"),
        ({"system": ONE | {"A": [[-2]]}}, "unstable_candidate", "system.A"),
        ({"system": ONE | {"dt": 0.1}}, "unstable_candidate", "system.A"),
        ({"system": ONE | {"A": [[-1e300]], "dt": 1e12}}, "not_finite", "system.A"),
        ({"system": ONE | {"D": 1}}, "not_applicable", "system.D"),
        ({"system": ONE | {"B": [[1, 2]]}}, "shape_mismatch", "system.B"),
        ({"system": {"A": [[0.5]], "B": [1]}}, "missing_field", "system.C"),
    ],
)
def test_what_is_no_filter_is_refused_by_name(given, code, field):
    with pytest.raises(InputError) as caught:
        distil(modes=2, **given)
    assert (caught.value.code, caught.value.field) == (code, field)


def test_a_bank_may_lie_in_columns():
    assert distil(BANK.T, 2, filters_in="columns").risk == distil(BANK, 2).risk


def saved(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def read(tmp_path, data, *options):
    (path := tmp_path / "filters").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_filters(path, *options).tolist()


TWO = [[0.0, 0.5, 0.25, 0.75], [1.0, -2.0, 3.0, 0.125]]


@pytest.mark.parametrize(
    ("data", "filters_in", "expected"),
    [
        (saved(np.float32(TWO)), None, TWO),
        (saved(np.array(TWO)[:, None]), None, TWO),
        (saved(np.array(TWO).T), "columns", TWO),
        ("0,1\n0.5,-2\n0.25,3\n0.75,0.125\n", None, TWO),
        ("\ufeffMy bank\r\nlag;a;b;note\r\n1;0;1;x\r\n2;0,5;-2;\r\n3;0,25;3;\r\n4;0,75;0,125;y\r\n", None, TWO),
        (",0,1\n0,0.0,1.0\n1,0.5,-2.0\n2,0.25,3.0\n3,0.75,0.125\n", None, TWO),
        (",0,1,2,3\n0,0.0,0.5,0.25,0.75\n1,1.0,-2.0,3.0,0.125\n", "rows", TWO),
        ("a,0,0.5,0.25,0.75\nb,1,-2,3,0.125\n", "rows", TWO),
        ("0.0,0.5,0.25,0.75\n", None, TWO[:1]),
        ("0,1\n1,0.5\n2,0.25\n", None, [[1, 0.5, 0.25]]),
        ("10y yield\n0.0\n0.5\n0.25\n0.75\n", None, TWO[:1]),
        ("4\n3\n2\n1\n10\n", None, [[4, 3, 2, 1, 10]]),
    ],
    ids=lambda _: "",
)
def test_a_file_gives_its_filters(tmp_path, data, filters_in, expected):
    assert read(tmp_path, data, filters_in) == expected


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (saved(np.array([{}])), "allow_pickle"),
        (saved(np.array(TWO).T), "4 filters of only 2 taps"),
        (saved(np.array([1j, 2])), "complex"),
        ("0.0,0.5,0.25\n1.0,2.0,3.0\n", "3 filters of only 2 taps"),
        ("0\n0.5\n0.25\n", "pandas"),
        ("0,5\n0,25\n0,125\n", "decimal"),
        ("NaN\n0.5\n0.25\n", "Line 1"),
        ("1.5\n0.5\n\n0.25\n", "Line 3"),
        ("1.5x\n0.5\n0.25\n", "Line 1: '1.5x' can be a mistyped number"),
        ("h\nO.5 or 0.5\n0.5\n0.25\n", "Line 2"),
        ("h\n\n0.5\n0.25\n", "Line 2 has no value"),
        ("1.5,,0.25\n", "Column 2"),
        ("lag,h\n0,1.5\n1,0.5\n3,0.25\n", "skips lags"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_needs_a_guess_is_refused(tmp_path, data, words):
    with pytest.raises(TableError, match=words):
        read(tmp_path, data)
