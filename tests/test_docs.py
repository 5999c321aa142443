"""The examples in the docs run, and the error codes that they list are the ones in use."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.processes import MEMLAW, ROOT, environment
from tests.support import fractional_noise

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^(?:memlaw (?!batch)|curl ).*", re.MULTILINE)


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda _: "")
def test_python_examples(service, tmp_path, monkeypatch, code):
    monkeypatch.setenv("MEMLAW_URL", service.url)
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("block", [each for each in blocks("sh") if re.search(COMMAND, each)], ids=lambda _: "")
def test_command_examples(service, tmp_path, block):
    for name, length in (("levels.csv", 200), ("new.csv", 3)):
        (tmp_path / name).write_text("\n".join(map(str, 20 + fractional_noise(0.3, length, 0))))
    settings = environment(url=service.url) | {"PATH": f"{Path(MEMLAW).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in re.findall(COMMAND, block.replace("\\\n", "")):
        line = line.replace("http://127.0.0.1:8000", service.url)
        result = subprocess.run(line, shell=True, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert result.returncode == 0 and (result.stdout or re.search(" > |--output", line)), (line, result.stderr)
        assert '"remedy"' not in result.stdout, line


def test_every_error_code_is_documented():
    folders = [ROOT / name for name in ("core", "clients", "service", "worker")]
    source = "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))
    used = set(re.findall(r'(?:InputError\(|Problem\.of\(\s*\d+,)\s*"(\w+)"', source))
    assert len(used) > 20
    assert used <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text()))
