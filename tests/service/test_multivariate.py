"""Several series through the SDK and the command."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from memlaw import multivariate
from memlaw_client import Client, Fractional, InvalidRequest, MatrixCoefficients, SharedHeads
from tests.commands import run_command
from tests.support import close_to

MEMORY = SharedHeads(
    rates=[0.05, 1.5],
    output_basis=[[1], [0], [1]],
    cores=[[[0.012]], [[0.25]]],
    input_basis=[[1], [1], [0]],
    covariance=[[1, 0.3, 0], [0.3, 2, 0], [0, 0, 1]],
)
SQUARE = [[0.5, 0], [0, 0.5]]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def values(client):
    return np.array(client.multivariate_simulate(MEMORY, 8000, seed=3).series)


def test_a_fit_goes_back_in_as_a_memory(client, values):
    fitted = client.multivariate_fit(pd.DataFrame(values), learn=2, width=1)
    np.testing.assert_allclose(fitted.memory.rates, multivariate.fit(values, 2, 1).memory.heads.rates, rtol=1e-6)
    assert (fitted.parameters, fitted.diagnostics) == (8, [])
    assert client.multivariate_risk(MEMORY, fitted.memory).risk < 4 * fitted.estimation_risk
    assert client.multivariate_stability(fitted.memory).stable
    first = client.multivariate_forecast(fitted.memory, values, 3, level=0.9).rows[0]
    np.testing.assert_allclose(np.square(first.standard_error), np.diag(fitted.memory.covariance))
    np.testing.assert_allclose(np.subtract(first.upper, first.mean), 1.6448536 * np.array(first.standard_error))


def test_one_dimension_equals_the_scalar_operations(client):
    law = {"kind": "algebraic", "alpha": 1.4, "c": 0.25, "input": "observations", "variance": 3}
    memory = SharedHeads(heads=[{"kind": "algebraic", "alpha": 1.4}], matrices=[[[0.25]]], variance=3)
    found = client.multivariate_risk(memory, MatrixCoefficients(values=np.array([[[0.3]], [[0.1]]])))
    assert found.risk == close_to(client.risk(law, {"kind": "coefficients", "values": [0.3, 0.1]}).risk, 1e-9)
    row, scalar = client.multivariate_kl(memory, 500).rows[0], client.information_kl(law, 500).rows[0]
    assert (row.kl, row.conditional_kl) == pytest.approx((scalar.kl, scalar.conditional_kl), rel=1e-8)


@pytest.mark.parametrize("shape", ["free", "exponential"])
@pytest.mark.parametrize(
    "memory",
    [
        MatrixCoefficients(values=np.random.default_rng(0).normal(size=(9, 3, 3)), input="innovations"),
        SharedHeads(heads=[Fractional(d=0.3), Fractional(d=0.1)], matrices=[SQUARE, [[0, 0.3], [0.1, 0]]]),
    ],
)
def test_a_sized_model_has_the_risk_that_its_row_says(client, memory, shape):
    found = client.multivariate_size(memory, [1, 2], [2, 1], shape=shape)
    assert [(row.heads, row.width) for row in found.rows] == [(1, 2), (1, 1), (2, 2), (2, 1)]
    assert client.multivariate_risk(memory, found.model).risk == close_to(found.rows[-1].risk, 1e-7)


def test_a_tolerance_and_the_classes(client):
    found = client.multivariate_size(MEMORY, tolerance=1e-8, shape="exponential")
    assert (found.rows[-1].heads, found.rows[-1].width, found.heads_lower, found.width_lower) == (2, 1, 1, 1)
    assert [row.parameters for row in client.multivariate_classes(20, 4, 3, 1000).rows] == [1600, 444, 138]
    shared = client.multivariate_classes(20, 4, 3, 1000, context=200).rows[-1]
    assert (shared.subspace_lower_scale, shared.exponential_upper_scale) == (0.051, 142 / 800)


@pytest.mark.parametrize(
    ("memory", "code", "field"),
    [
        ({"rates": [1], "matrices": [[[2]]]}, "explosive_autoregression", "memory"),
        ({"rates": [1], "matrices": [[[1, 2]]]}, "shape_mismatch", "memory.matrices"),
        ({"rates": [1], "matrices": [[[1, 2], [3]]]}, "shape_mismatch", "memory.matrices"),
        ({"rates": [1], "matrices": [SQUARE], "covariance": [[1]]}, "shape_mismatch", "memory.covariance"),
        ({"rates": [0], "matrices": [SQUARE]}, "unstable_candidate", "memory.rates[0]"),
        ({"matrices": [SQUARE]}, "missing_field", "memory.rates"),
        ({"rates": [1], "cores": [SQUARE], "output_basis": SQUARE}, "missing_field", "memory.input_basis"),
        (
            {"rates": [1], "cores": [SQUARE], "matrices": [SQUARE], "output_basis": SQUARE},
            "conflicting_fields",
            "memory.matrices",
        ),
        ({"heads": [{"kind": "fractional", "d": 0.7}], "matrices": [SQUARE]}, "out_of_range", "memory.heads[0].d"),
        ({"heads": [{"kind": "fractional", "d": "x"}], "matrices": [SQUARE]}, "invalid_value", "memory.heads[0].d"),
    ],
)
def test_a_bad_memory_names_its_field(client, memory, code, field):
    with pytest.raises(InvalidRequest) as refusal:
        client.multivariate_risk({"kind": "shared_heads", **memory})
    assert (refusal.value.problem.code, refusal.value.problem.field) == (code, field)


def test_a_forecast_refuses_columns_in_another_order(client, values):
    frame = pd.DataFrame(values[:500], columns=["a", "b", "c"])
    memory = client.multivariate_fit(frame, rates=[1]).memory
    assert client.multivariate_forecast(memory, frame).rows == client.multivariate_forecast(memory, values[:500]).rows
    with pytest.raises(InvalidRequest, match="'c' stands where the memory has 'b'"):
        client.multivariate_forecast(memory, frame[["a", "c", "b"]])


def test_a_missing_value_is_placed(client, values):
    frame = pd.DataFrame(values[:200])
    frame.iloc[5, 2] = np.nan
    with pytest.raises(InvalidRequest, match="Value 6 of series 3 is missing"):
        client.multivariate_fit(frame)


def test_the_command_reads_every_series_of_a_table(tmp_path, values):
    frame = pd.DataFrame(values[:2000], columns=["north", "=south", "east"], index=pd.date_range("2001", periods=2000))
    frame[::-1].to_csv(table := tmp_path / "flows.csv", sep=";", decimal=",", index_label="date")
    output = run_command("multivariate", "fit", table, "--rates", "0.05", "1.5", "--json").stdout
    expected = multivariate.fit(values[:2000], multivariate.Heads.exponential([0.05, 1.5])).memory
    np.testing.assert_allclose(json.loads(output)["memory"]["matrices"], expected.matrices, atol=1e-10)

    (tmp_path / "fit.json").write_text(output)
    forecast = run_command("multivariate", "forecast", table, "--memory", f"@{tmp_path}/fit.json", "--csv").stdout
    records = list(csv.DictReader(io.StringIO(forecast)))
    assert [each["series"] for each in records] == ["north", "'=south", "east"]
    means = multivariate.forecast(expected, values[:2000]).means[0]
    np.testing.assert_allclose([float(each["mean"]) for each in records], means, atol=1e-9)
    assert (
        "rows of east, north"
        in run_command("multivariate", "fit", table, "--column", "east", "--column", "north").stdout
    )

    frame.assign(month=frame.index.month).to_csv(table, index_label="date")
    assert "'month' may tell the time" in run_command("multivariate", "fit", table).stderr
