"""Exports and distilled filters through the SDK and the command are the library's."""

import json

import numpy as np
import pytest

import memlaw
from memlaw_cli.app import create_app
from memlaw_cli.errors import UsageError
from memlaw_client import Client, InvalidRequest
from memlaw_client.contract.exports import ExportReply
from memlaw_client.wire import dump_json
from memlaw_service.operations.registry import HANDLERS, answer

STEPS = np.arange(200.0)
BANK = np.array([(STEPS + 1) ** -0.7 * 0.9**STEPS, np.cos(STEPS) * 0.9**STEPS])
SYSTEM = {"A": np.array([[-1.0, 2], [-2, -1]]), "B": np.array([[1.0], [0]]), "C": np.eye(2), "dt": 0.1}
LAW = {"kind": "fractional", "d": 0.3}


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def tensors(path):
    """The file's bytes, but for the order of its metadata."""
    size = int.from_bytes((data := path.read_bytes())[:8], "little")
    return json.loads(data[8 : 8 + size]), data[8 + size :]


@pytest.mark.parametrize(
    "fields",
    [
        {"law": LAW, "format": "mamba", "modes": 3, "channels": 3, "precision": "bfloat16"},
        {"filters": BANK, "format": "s4d", "relative_tolerance": 1e-5},
        {"filters": BANK[0], "modes": 3},
        {"system": SYSTEM, "format": "lru", "modes": 2},
    ],
)
def test_the_sdk_saves_the_file_that_the_library_saves(client, tmp_path, fields):
    reply, found = client.export(**fields), (memlaw.export if "law" in fields else memlaw.distil)(**fields)
    reply.save(tmp_path / "sdk", "a.")
    found.save(tmp_path / "library", "a.")
    assert tensors(tmp_path / "sdk") == tensors(tmp_path / "library")
    assert [row.modes for row in reply.rows] == [row.modes for row in found.rows] and reply.config == found.config


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({}, "missing_field", "law"),
        ({"law": LAW, "filters": BANK}, "conflicting_fields", "filters"),
        ({"law": LAW, "relative_tolerance": 0.1}, "conflicting_fields", "relative_tolerance"),
        ({"filters": BANK, "channels": 4}, "conflicting_fields", "channels"),
        ({"filters": BANK.T}, "shape_mismatch", "filters"),
        ({"system": SYSTEM | {"dt": None}}, "unstable_candidate", "system.A"),
    ],
)
def test_fields_that_do_not_go_together_are_refused(client, fields, code, field):
    with pytest.raises(InvalidRequest) as caught:
        client.export(modes=2, **fields)
    assert (caught.value.code, caught.value.field) == (code, field)


@pytest.mark.parametrize("name", ["scipy", "sections", "s4d", "mamba", "lru"])
def test_a_wide_reply_fits_the_size_that_a_job_reserves(name):
    bank = 1e-9 * np.outer(np.arange(1, 13), BANK[0, :20])
    for fields in ({"law": LAW, "channels": 40, "modes": 1}, {"law": LAW, "channels": 9, "modes": 8}):
        for body in map(dump_json, [fields | {"format": name}, {"filters": bank, "format": name, "modes": 1}]):
            reply = answer("export", body)
            assert len(reply) <= HANDLERS["export"].cost.reply_bytes(json.loads(body), body)


def test_a_reply_from_before_state_dicts_still_parses():
    old = {"format": "s4d", "precision": "float32", "step": 1, "risk": 0.1, "exact_risk": 0.1, "recurrence": ""}
    reply = ExportReply.model_validate(old | {"parameters": {"B": [1.0]}, "kernel": {"weights": [1], "rates": [1]}})
    assert reply.parameters == {"B": [1.0]} and reply.rows is None


def command(*arguments):
    create_app()(["export", *map(str, arguments)], result_action="return_value", exit_on_error=False)


def test_the_command_distils_a_file_into_a_layer(tmp_path, capsys):
    np.savetxt(tmp_path / "bank.csv", BANK.T, delimiter=",", header="slow,wave", comments="")
    np.savez(tmp_path / "system.npz", **SYSTEM)
    for name, fields in (("bank.csv", {"filters": BANK}), ("system.npz", {"system": SYSTEM})):
        command(tmp_path / name, "--modes", 2, "--format", "s4d", "--output", tmp_path / "layer.safetensors")
        memlaw.distil(modes=2, format="s4d", **fields).save(tmp_path / "library")
        assert tensors(tmp_path / "layer.safetensors") == tensors(tmp_path / "library")
    assert "2 filters of 200 taps" in capsys.readouterr().out
    np.savez(tmp_path / "pickled.npz", A=np.array([{}]))
    with pytest.raises(UsageError, match="allow_pickle"):
        command(tmp_path / "pickled.npz", "--modes", 2)
    with pytest.raises(UsageError, match="safetensors"):
        command(tmp_path / "bank.csv", "--modes", 2, "--output", tmp_path / "bank.csv")
