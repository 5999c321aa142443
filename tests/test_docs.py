"""The examples in the docs run, and the error codes that they list are the ones in use."""

import re
import shlex

import pytest

from tests.processes import ROOT, run_memlaw
from tests.support import fractional_noise

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda _: "")
def test_python_examples(service, tmp_path, monkeypatch, code):
    monkeypatch.setenv("MEMLAW_URL", service.url)
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("line", re.findall(r"^memlaw (?!batch).*", "".join(blocks("sh")), re.MULTILINE))
def test_command_examples(service, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "levels.csv").write_text("\n".join(map(str, 20 + fractional_noise(0.3, 200, 0))))
    result = run_memlaw(*shlex.split(line, comments=True)[1:], url=service.url)
    assert result.returncode == 0 and result.stdout, result.stderr


def test_every_error_code_is_documented():
    folders = [ROOT / name for name in ("core", "clients", "service", "worker")]
    source = "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))
    used = set(re.findall(r'(?:InputError\(|Problem\.of\(\s*\d+,)\s*"(\w+)"', source))
    assert len(used) > 20
    assert used <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text()))
