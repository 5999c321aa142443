import subprocess

from tests.processes import MEMLAW, environment


def test_output_is_utf_8_whatever_the_code_page():
    command = [MEMLAW, "plan", "--d", "0.3", "--tolerance", "1e-3"]
    result = subprocess.run(command, env=environment() | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert "Σ weight·exp" in result.stdout.decode()
