"""An installation that cannot write its caches, as in a hardened container. The mounts are private to a child."""

import json
import os
import re
import subprocess
import sys

import pytest

from memlaw_client.contract.plots import Picture
from tests.processes import ROOT

# The first is compiled by numba, and the second drawn by matplotlib.
PROGRAM = """
from memlaw_service.operations.registry import HANDLERS, answer
print(answer("difference", {"series": [1, 2, 4], "d": 0.5, "streaming": True}).decode())
print(answer("plots/context/gap", HANDLERS["context/gap"].example | {"format": "svg"}).decode())
"""
READ_ONLY = 'for each in "$SOURCE" "$HOME"; do mount --bind "$each" "$each"; mount -o remount,bind,ro "$each"; done'
HOMES = {
    "read-only": "true",
    "full": 'mount -t tmpfs -o size=4k tmpfs "$HOME"; echo > "$HOME/filler"',
    "writable": 'mount -o remount,bind,rw "$HOME"',
}


@pytest.mark.parametrize("home", HOMES)
def test_operations_answer_and_are_cached_only_where_that_is_private(tmp_path, home):
    if subprocess.run("unshare -rm mount -t tmpfs tmpfs .", shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("This system allows no private mounts.")
    folders = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp"}
    for each in folders.values():
        each.mkdir()
    variables = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    command = ["unshare", "-rm", "sh", "-ec", f'{READ_ONLY}; {HOMES[home]}; exec "$@"', "sh", sys.executable, "-c"]
    result = subprocess.run(
        [*command, PROGRAM], env=variables | folders | {"SOURCE": ROOT}, cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    difference, picture = result.stdout.splitlines()
    assert json.loads(difference)["series"] == pytest.approx([1, 2 - 0.5, 4 - 0.5 * 2 - 0.125])
    assert b"<svg" in Picture.model_validate_json(picture).content
    assert any(folders["HOME"].rglob("*.nbc")) == (home == "writable")
    assert not any(folders["TMPDIR"].iterdir())


def test_every_loop_is_compiled_that_way():
    sources = [each for folder in ("core", "service", "worker") for each in (ROOT / folder).rglob("*.py")]
    assert [each.name for each in sources if re.search(r"\bcache=True", each.read_text())] == ["compiler.py"]
