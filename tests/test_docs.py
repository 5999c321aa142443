"""The examples in the docs run and print what the docs show, and the error codes that they list are the ones in use."""

import os
import re
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.commands import run_command
from tests.processes import MEMLAW, ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block of text right after an example is its output. "…" stands for what is left out.
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
COMMAND = re.compile(r"^(?:memlaw (?!batch)|curl |printf .* > \w+\.csv$).*", re.MULTILINE)
WORD = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|\w+")
# These show the results of training, or errors as small as rounding, which differ between processors.
OUTPUT_VARIES = {"sweeps.md", "distilling.md"}


def agrees(shown, printed):
    """A fraction may be off by one in its last digit, or beyond its sixth, where a search stops."""
    if not all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", each) for each in (shown, printed)) or shown.isdigit():
        return shown == printed
    value = Decimal(shown)
    return abs(value - Decimal(printed)) <= max(Decimal(10) ** value.as_tuple().exponent, abs(value) / 10**6)


def shows(shown, printed):
    words, start = WORD.findall(printed), 0
    for part in map(WORD.findall, shown.split("…")):
        places = range(start, len(words) - len(part) + 1)
        found = next((at for at in places if all(map(agrees, part, words[at:]))), None)
        if found is None:
            return False
        start = found + len(part)
    return True


def test_shown_output_must_match_within_its_digits():
    printed = "States 3 of 1,000\nrisk 0.0012345, d = -0.287"
    assert shows("States 3 … risk 1.23e-3, d = -0.29", printed)
    for wrong in ("States 4", "of 1,001", "risk 0.00125", "d = 0.287", "risk … States", "States 3 risk"):
        assert not shows(wrong, printed)


@pytest.fixture(scope="module")
def levels():
    """The series that the README makes, and that other pages go on with."""
    (command,) = re.findall(r"^memlaw (.*) > levels.csv$", PAGES[0].read_text(), re.MULTILINE)
    return run_command(*command.split()).stdout


def output_of_commands(block, shown, url):
    settings = environment(url=url) | {
        "PATH": f"{Path(MEMLAW).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "100",
    }
    printed = ""
    for line in re.findall(COMMAND, block.replace("\\\n", "")):
        line = line.replace("http://127.0.0.1:8000", url)
        if line.startswith("memlaw ") and not re.search(r"[|<>$]", line):
            with patch.dict(os.environ, COLUMNS="100"):
                result = run_command(*shlex.split(line, comments=True)[1:], url=url)
        else:
            result = subprocess.run(line, shell=True, env=settings, capture_output=True, text=True)
        assert result.returncode == 0 and (result.stdout or re.search(" > |--output", line)), (line, result.stderr)
        assert ('"remedy"' in result.stdout) == ('"remedy"' in shown), line
        printed += result.stdout
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(service, levels, tmp_path, monkeypatch, capsys, page):
    monkeypatch.setenv("MEMLAW_URL", service.url)
    monkeypatch.chdir(tmp_path)
    if page.name != "README.md":
        Path("levels.csv").write_text(levels)
    names = {}
    for language, code, shown in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        else:
            printed = output_of_commands(code, shown, service.url)
        assert page.name in OUTPUT_VARIES or shows(shown, printed), f"{code}\nprinted\n{printed}"


def test_every_error_code_is_documented():
    folders = [ROOT / name for name in ("core", "clients", "service", "worker")]
    source = "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))
    used = set(re.findall(r'(?:InputError\(|Problem\.of\(\s*\d+,)\s*"(\w+)"', source))
    assert len(used) > 20
    assert used <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text()))
