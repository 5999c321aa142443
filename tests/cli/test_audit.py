"""Audits of whole models, by the command and the SDK."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import memlaw
from memlaw_client import Client, Fractional, InvalidRequest, Mamba2Layer
from memlaw_client.wire import dump_json
from memlaw_service.operations.registry import answer, answer_within
from tests.processes import run_memlaw
from tests.support import close_to

RNG = np.random.default_rng(0)
NAME = "[red]$x$\x1b[2J"
STATE = {
    "layers.10.A_log": RNG.normal(size=(1536, 16)),
    "layers.10.dt_proj.bias": RNG.uniform(-7, -2, 1536),
    "layers.2.nu_log": RNG.uniform(-5, -2, 384),
    "layers.2.theta_log": RNG.uniform(-3, 1, 384),
    f"{NAME}.A_log": np.zeros(4),
    f"{NAME}.dt_bias": np.arange(-4.0, 0),
    "other.recurrent_param": np.ones(3),
}


@pytest.fixture
def checkpoint(tmp_path):
    save_file(STATE, tmp_path / "model.safetensors")
    return str(tmp_path)


def test_the_command_shows_and_draws_the_reach(checkpoint, tmp_path):
    result = run_memlaw("audit", checkpoint, "--plot", str(tmp_path / "reach.svg"))
    assert result.returncode == 0 and "Skipped other" in result.stderr and "depends on its input" in result.stdout
    assert "[red]$x$\\x1b[2J" in result.stdout and result.stdout.index("layers.2") < result.stdout.index("layers.10")
    assert f"{round(memlaw.audit_checkpoint(STATE).layers[-1].reach):,}" in result.stdout
    assert "Reach" in (tmp_path / "reach.svg").read_text()


def test_a_service_gives_the_librarys_risks(checkpoint, service):
    result = run_memlaw("audit", checkpoint, "--d", "0.3", "--csv", "--server", service.url)
    expected = memlaw.audit_checkpoint(STATE, memlaw.Fractional(0.3)).layers
    for row, layer in zip(csv.DictReader(result.stdout.splitlines()), expected, strict=True):
        for name in ("reach", "risk", "readout_risk", "median_channel_risk"):
            assert float(row[name]) == close_to(getattr(layer, name), 1e-4)


def test_the_sdk_takes_heads_state_dicts_and_models(service):
    law, rates = Fractional(d=0.3), np.log1p(np.exp([-4.0, -1])) * [1, np.e]
    with Client(service.url) as client:
        heads = client.audit(law, Mamba2Layer(A_log=np.array([0.0, 1]), dt_bias=[-4, -1]))
        assert [(row.states, row.margin) for row in heads.rows] == [(1, pytest.approx(each)) for each in rates]
        state = {"A_log": [[0], [1]], "dt_proj.bias": [-4, -1], "dt_proj.weight": [[0], [0]], "D": [1, 1]}
        assert client.audit(law, {"kind": "mamba", **state}).rows[1].risk == close_to(heads.rows[1].risk, 1e-12)
        model = client.audit(layers=memlaw.read_checkpoint(STATE).layers)
        assert [each.channels for each in model.layers] == [4, 1, 1536] and not model.rows
        for fields, code in [
            ({"layer": {"kind": "mamba", "A_log": [0, 1], "dt_bias": [-4, -1]}}, "shape_mismatch"),
            ({"layer": {"kind": "mamba", "A_log": [[0], [0, 1]], "dt": 1}}, "shape_mismatch"),
            ({"layer": {"kind": "mamba", **state, "dt_bais": 1}}, "unknown_field"),
            ({"layer": {"kind": "mamba", **state}, "horizon": 8}, "missing_field"),
            ({"layer": {"kind": "mamba", **state}, "layers": {"a": {"kind": "mamba", **state}}}, "conflicting_fields"),
            ({"layer": {"kind": "s4d", "log_A_real": [0], "A_imag": [1e308], "log_dt": 9}}, "out_of_range"),
            ({"layers": {"a": {"kind": "mamba", **state}}, "law": law, "gain": 2}, "conflicting_fields"),
            ({}, "missing_field"),
        ]:
            with pytest.raises(InvalidRequest) as refusal:
                client.audit(**fields)
            assert refusal.value.code == code


def test_a_floor_above_its_risk_is_explained():
    layer = {"kind": "mamba", "A_log": np.log(np.arange(1, 17)), "dt": 0.1}
    body = {"law": {"kind": "algebraic", "alpha": 1.1}, "horizon": 1024, "layer": layer}
    for gain, is_above in ((None, False), (1, True)):
        reply = json.loads(answer("audit", dump_json(body | {"gain": gain})))
        assert (reply["rows"][0]["floor"] > reply["rows"][0]["risk"]) == bool(reply.get("floor_note")) == is_above


@pytest.mark.parametrize(
    "fields",
    [
        {"layer": {"kind": "mamba", "A_log": np.tile(np.log(np.arange(1, 17)), (1536, 1)), "dt": 0.01}},
        {"layer": {"kind": "lru", "nu_log": STATE["layers.2.nu_log"], "theta_log": STATE["layers.2.theta_log"]}},
        {"layers": {"\x00" * 1000: {"kind": "rates", "rates": [0.1]}}, "law": None},
    ],
    ids=["mamba", "lru", "name"],
)
def test_a_real_layers_reply_fits_what_its_job_reserves(fields):
    body = dump_json({"law": Fractional(d=0.3)} | fields)
    reply = answer("audit", body)
    assert json.loads(reply)["layers"] and len(reply) <= answer_within("audit", body, 0).reply_bytes
