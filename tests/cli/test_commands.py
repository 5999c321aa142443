import json
import re

import numpy as np
import pytest

from memlaw import estimate_memory
from memlaw_cli.app import create_app
from tests.commands import run_command
from tests.support import fractional_noise

SERIES = fractional_noise(0.3, 300, 0).tolist()
TABLE = ",value\n" + "".join(f"{step},{value}\n" for step, value in enumerate(SERIES))


def test_plan_of_the_nile_file_reads_as_a_table(data_file):
    result = run_command("plan", data_file("nile_minima.csv"))
    words = " ".join(result.stdout.split())
    assert result.returncode == 0, result.stderr
    for phrase in ("d = 0.393, standard error 0.03", "States 3", "103 past values", "% can meet it", "rate"):
        assert phrase in words
    assert words.startswith("Memory Long.") and "Meaning, for the fitted law" in words


def test_a_plan_names_what_it_found_and_what_no_states_mean(tmp_path):
    noise, times = np.random.default_rng(0).standard_normal(1000), np.arange(1000)
    broken = np.where(times == 99, -9999, noise + 5 * (times >= 700))
    for values, options, phrases in [
        (broken, [], ["Memory Short.", "number 100 (-9999)", "from value number 701 on", "mean since the last break"]),
        (noise.cumsum(), [], ["Memory Integrated.", "Always predicting the last value meets"]),
        ((noise + 0.5).cumsum(), [], ["Drift 0.4", "the last value plus the drift"]),
        (noise + times / 500, ["--no-detrend"], ["Memory Undecided.", "has a linear trend"]),
        (SERIES, ["--tolerance", "1e-6"], ["The tolerance would take at least", "Planned without the last 75 values"]),
    ]:
        np.savetxt(tmp_path / "series.csv", values)
        words = " ".join(run_command("plan", tmp_path / "series.csv", *options).stdout.split())
        assert all(phrase in words for phrase in phrases), words


def test_residuals_come_as_csv(tmp_path):
    (tmp_path / "series.csv").write_text(TABLE)
    lines = run_command("estimate", tmp_path / "series.csv", "--residuals", "--csv").stdout.splitlines()
    assert lines[0] == "position,residual"
    assert [float(each.split(",")[1]) for each in lines[1:]] == estimate_memory(SERIES).residuals(SERIES).tolist()


@pytest.mark.parametrize(
    ("arguments", "name", "body"),
    [
        ("plan - --tolerance 1e-4", "plan", {"series": SERIES, "tolerance": 1e-4}),
        (
            "state bounds --d -0.2 --modes 1 3",
            "state/bounds",
            {"law": {"kind": "fractional", "d": -0.2}, "modes": [1, 3]},
        ),
        (
            "context gap --alpha 2 --c 0.4 --input observations --variance 2 --context 1e15",
            "context/gap",
            {
                "law": {"kind": "algebraic", "alpha": 2, "c": 0.4, "input": "observations", "variance": 2},
                "context": 1e15,
            },
        ),
        (
            "stability floor --alpha 1.1 --contraction 0.9 --gain 4",
            "stability/floor",
            {"law": {"kind": "algebraic", "alpha": 1.1}, "contraction": 0.9, "gain": 4},
        ),
        (
            'information kl --law {"kind":"fractional","d":0.1} --length 9',
            "information/kl",
            {"law": {"kind": "fractional", "d": 0.1}, "length": 9},
        ),
        (
            "plan --d 0.1 --pole 2 -0.2 --ar -0.5 0.1 --ma 0.3 --tolerance 1e-2",
            "plan",
            {
                "law": {
                    "kind": "poles",
                    "poles": [{"frequency": 2, "d": -0.2}, {"frequency": 0, "d": 0.1}],
                    "ar": [-0.5, 0.1],
                    "ma": [0.3],
                },
                "tolerance": 1e-2,
            },
        ),
        ("forecast - --horizon 40 --orders 0 0", "forecast", {"series": SERIES, "horizon": 40, "orders": [0, 0]}),
        (
            "context predictor --d 0.2 --period 3 --context 100",
            "context/predictor",
            {"law": {"kind": "seasonal", "d": 0.2, "period": 3}, "context": 100},
        ),
        (
            "context predictor --d 0.4 --context 4 --lead 2 --predict path",
            "context/predictor",
            {"law": {"kind": "fractional", "d": 0.4}, "context": 4, "lead": 2, "predict": "path"},
        ),
        (
            "risk --d 0.1 --candidate zero",
            "risk",
            {"law": {"kind": "fractional", "d": 0.1}, "candidate": {"kind": "zero"}},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_command_prints_what_the_service_answers(service, http, arguments, name, body):
    expected = http.post(f"/v1/{name}", json=body, headers={"Prefer": "wait=60"}).json()
    for place in ([], ["--server", service.url]):
        assert json.loads(run_command(*arguments.split(), "--json", *place, stdin=TABLE).stdout) == expected
    table = run_command(*arguments.split(), stdin=TABLE)
    assert table.returncode == 0 and "──" in table.stdout


def test_a_forecaster_goes_on_from_its_saved_output(tmp_path, http):
    saved = tmp_path / "forecaster.json"
    saved.write_text(run_command("forecast", "-", "--modes", "3", "--json", stdin=TABLE).stdout)
    header, row = run_command("forecast", "-", "--forecaster", f"@{saved}", "--csv", stdin="2\n").stdout.split()
    body = {"forecaster": json.loads(saved.read_text())["forecaster"], "series": [2]}
    (expected,) = http.post("/v1/forecast", json=body).json()["rows"]
    assert dict(zip(header.split(","), map(float, row.split(",")), strict=True)) == expected


def test_a_path_can_be_piped_through_a_difference_and_back():
    path = run_command("simulate", "--d", "0.3", "--length", "50", "--seed", "1").stdout
    differences = run_command("difference", "-", "--d", "0.7", stdin=path).stdout
    again = run_command("difference", "-", "--d", "0.7", "--inverse", stdin=differences).stdout
    assert list(map(float, again.split()[1:])) == pytest.approx(list(map(float, path.split()[1:])), abs=1e-13)


def test_names_stay_text(tmp_path):
    path = tmp_path / "a[red].csv"
    path.write_text(TABLE.replace("value", "[/bold]:smile:"))
    words = "".join(run_command("plan", path).stdout.split())
    assert "a[red].csv" in words and "[/bold]:smile:" in words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan", "Give a FILE, or a law"),
        ("plan no-such-file.csv", "no-such-file.csv: No such file"),
        ("plan --d 0.5 --tolerance 1", "law.d"),
        ("plan --d nan --tolerance 1", "NaN"),
        ("plan --d 0.1 --alpha 2 --tolerance 1", "exactly one"),
        ("risk --d 0.1 --candidate {", "--candidate is not JSON"),
        ("risk --d 0.1 --candidate zero --server nowhere", "No answer from nowhere"),
    ],
)
def test_mistakes_are_explained_without_a_traceback(arguments, message):
    result = run_command(*arguments.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "Traceback" not in result.stderr


def test_the_rows_of_a_matrix_line_up():
    lines = run_command("information", "fisher", "--d", "0.3", "--ar", "0.5", "--ma", "0.2").stdout.splitlines()
    rows = [line for line in lines if line.split()[:1] in (["d"], ["ar[0]"], ["ma[0]"])]
    assert len(rows) == 3 and len({row.rindex(row.split()[3]) for row in rows}) == 1


def test_the_overview_lists_every_command_and_each_has_help(capsys):
    app = create_app()
    names = {name for name in app if not name.startswith("-")}
    assert set(re.findall(r"^│ (\w+)  ", run_command("--help").stdout, re.MULTILINE)) == names
    for name in names:
        app.help_print([name])
        assert f"Usage: memlaw {name}" in capsys.readouterr().out
