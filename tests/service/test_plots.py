"""Pictures over HTTP, through the SDK and from the command."""

import io
import json
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import memlaw
from memlaw_client import Client, Fractional, InvalidRequest
from memlaw_client.contract.problem import Problem
from memlaw_service.operations.registry import answer
from memlaw_service.plots import render
from memlaw_service.plots.chart import Band
from tests.processes import run_memlaw
from tests.support import close_to, fractional_noise

LAW = {"kind": "fractional", "d": 0.3}
SERIES = fractional_noise(0.3, 2000, 0)
NAME = "<i>&$a^$ $b_1$\\"
BODIES = [
    ("plan", {"law": LAW, "tolerance": 1e-5}),
    ("plan", {"law": {"kind": "algebraic", "alpha": 1.1}, "tolerance": 1e-3, "horizon": 64}),
    ("plan", {"law": LAW | {"d": 0}, "tolerance": 1}),
    ("plan", {"series": SERIES.tolist(), "lead": 24, "predict": "mean"}),
    ("state/bounds", {"law": LAW | {"variance": 1e-90}, "modes": [0, 64]}),
    ("state/finite-context-bounds", {"law": LAW, "modes": 3}),
    ("context/gap", {"law": {"kind": "coefficients", "values": [0.5]}, "context": 1e15}),
    ("stability/floor", {"law": LAW, "contraction": [0, 0.9], "gain": 1}),
    ("information/kl", {"law": LAW, "length": [1, 1, 2, 3, 4, 5]}),
    ("estimate", {"series": [*np.cumsum(SERIES[:300]), None, 3.0]}),
    ("forecast", {"series": np.exp(SERIES).tolist(), "horizon": 5000, "transform": "log"}),
    ("audit", {"law": LAW, "layer": {"kind": "mamba2", "A_log": [0, 1], "dt": 0.01}}),
    ("figure-1", {}),
]


@pytest.fixture
def charts(monkeypatch):
    """Draws here, and gives the chart and its figure."""
    seen, build = [], render.figure

    def record(panels, title, stacked):
        seen.append((SimpleNamespace(panels=panels, title=title), build(panels, title, stacked)))
        return seen[-1][1]

    monkeypatch.setattr(render, "figure", record)

    def draw(name, body):
        assert not isinstance(outcome := answer(f"plots/{name}", body), Problem), outcome
        return seen[-1]

    return draw


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def texts(svg):
    return " ".join("".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text"))


@pytest.mark.parametrize(("name", "body"), BODIES)
def test_no_text_overlaps_or_leaves_the_picture(charts, name, body):
    _, figure = charts(name, body | {"title": "a long title " * 12, "stacked": len(str(body)) % 2 == 0})
    FigureCanvasAgg(figure).draw()
    boxes = [figure.texts[0].get_window_extent()]
    for axes in figure.axes:
        labels = [axes.xaxis.label, axes.yaxis.label] if axes.axison else []
        assert all(each.get_text() for each in labels)
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = axis.get_view_interval()
            labels += [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
        boxes += [each.get_window_extent() for each in (*labels, axes.get_legend()) if each]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


def test_curves_hold_the_operations_own_numbers(charts):
    panel = charts("context/gap", {"law": LAW, "context": 777})[0].panels[0]
    curve, asked = panel.parts[0], panel.parts[-1]
    assert curve.y == pytest.approx(
        [memlaw.context_gap(memlaw.Fractional(0.3), each) for each in curve.x.astype(int).tolist()]
    )
    assert (asked.x.tolist(), asked.y.tolist()) == ([777], [curve.y[-1]])

    _, collapse, window = charts("figure-1", {})[0].panels
    assert [each.y[-1] for each in collapse.parts[:4]] == pytest.approx([1] * 4, abs=1e-3)
    assert window.parts[0].y[0] == close_to(window.parts[1].y[0], 0.02)
    assert isinstance(window.parts[2], Band)


def test_a_plans_context_curve_reaches_its_answer_near_a_horizon(charts):
    body = {"law": {"kind": "algebraic", "alpha": 1.1}, "tolerance": 1e-5, "horizon": 256}
    curve, *_, ring = charts("plan", body)[0].panels[1].parts
    assert 250 < ring.x[0] < 256 and 0 < curve.y[curve.x == ring.x[0]][0] <= 1e-5


def test_a_plan_shows_both_ends_of_the_margin_at_its_lead(charts):
    law, ahead = memlaw.Fractional(0.3), {"lead": 22, "predict": "mean"}
    chart, plan = charts("plan", {"law": LAW, "tolerance": 1e-4} | ahead)[0], memlaw.plan(law, 1e-4, **ahead)
    states, context, stability = chart.panels
    assert chart.title.endswith("the mean of the next 22 values")
    assert states.parts[1].y[plan.state.modes - 1] == close_to(plan.state.risk, 1e-3)
    assert context.parts[0].y[:12] == pytest.approx(memlaw.context_gaps(law, context.parts[0].x[:12], **ahead))
    assert [each.x[0] for each in stability.parts[-2:]] == [plan.stability.margin_reached, plan.stability.max_margin]
    assert "Needed" not in [each.label for each in stability.parts]
    assert (stability.parts[0].x < stability.parts[1].x).all()


@pytest.mark.parametrize(
    ("name", "body", "field"),
    [
        ("context/gap", {"context": 100}, "gap"),
        ("state/bounds", {"modes": 4}, "upper"),
        ("stability/floor", {"contraction": 0.9, "gain": 1}, "floor"),
    ],
)
def test_a_curve_is_drawn_at_its_lead(charts, name, body, field):
    body = {"law": LAW, "lead": 22, "predict": "mean"} | body
    chart = charts(name, body)[0]
    assert chart.panels[0].parts[-1].y == pytest.approx([json.loads(answer(name, body))["rows"][0][field]], rel=1e-3)
    assert "next 22 values" in chart.title


def test_the_look_back_of_one_series_and_of_a_panel(charts, tmp_path):
    ahead = {"lead": 24, "predict": "path"}
    columns = {"weak": fractional_noise(0.15, 2000, 1), "strong": fractional_noise(0.45, 2000, 2)}
    found = memlaw.look_back(columns, **ahead)
    predicted, held_out, best = charts("plan", {"series": columns["strong"].tolist()} | ahead)[0].panels[0].parts
    assert predicted.y.tolist() == [row.predicted for row in found["strong"].rows]
    assert held_out.y[:10].tolist() == [row.held_out for row in found["strong"].rows[:10]]
    assert best.x == [found["strong"].length]

    rows = (f"{2 * day},{weak},{strong},1\n" for day, (weak, strong) in enumerate(zip(*columns.values(), strict=True)))
    (table := tmp_path / "panel.csv").write_text("time,weak,strong,flat\n" + "".join(rows))
    options = "--lead", 24, "--predict", "path"
    result = run_memlaw("plan", table, *options, "--plot", tmp_path / "out.svg")
    words, common = " ".join(result.stdout.split()), memlaw.common_window(found)
    assert all(f"{name} {each.length} {each.shortest} to {each.longest}" in words for name, each in found.items())
    assert f"for all: {common} past values" in words and "flat" in result.stderr
    drawn = texts((tmp_path / "out.svg").read_text())
    assert f"for all, {common}" in drawn and "Held out" in drawn and "next 24 values" in drawn
    words = " ".join(run_memlaw("plan", table, "--column", "strong", *options).stdout.split())
    assert f"Look-back {found['strong'].length} past values" in words and "Expected risk" not in words


@pytest.mark.parametrize("series", [SERIES, 1e5 * np.cumsum(SERIES)])
def test_the_fitted_spectrum_runs_through_the_periodogram(charts, series):
    points, fitted = charts("estimate", {"series": series.tolist()})[0].panels[1].parts
    assert np.mean((points.y / np.interp(points.x, fitted.x, fitted.y))[-50:]) == close_to(1, 0.1)


def test_formats_over_http_and_in_the_sdk(http, client, tmp_path):
    body = {"law": LAW, "tolerance": 1e-4}
    response = http.post("/v1/plots/plan", json=body)
    assert response.headers["Content-Type"] == "image/png"
    assert Image.open(io.BytesIO(response.content)).width > 1500
    waited = http.post("/v1/plots/plan", json=body, headers={"Prefer": "respond-async, wait=60"})
    assert waited.content == response.content == http.get(waited.headers["Content-Location"]).content

    picture = client.plot("plan", law=Fractional(d=0.3), tolerance=1e-4)
    picture.save(tmp_path / "plan.png")
    assert (tmp_path / "plan.png").read_bytes() == response.content
    assert list(picture._repr_mimebundle_()) == ["image/png"]
    with pytest.raises(ValueError, match="format='pdf'"):
        picture.save(tmp_path / "plan.pdf")
    assert client.plot_figure_1(format="pdf").content.startswith(b"%PDF")
    with pytest.raises(InvalidRequest, match="tolerance"):
        client.plot("plan", law=LAW)


@pytest.mark.parametrize("remote", [False, True])
def test_the_command_draws_names_as_text(service, tmp_path, remote):
    (table := tmp_path / "$x$ <b>.csv").write_text("\n".join([NAME + "\x0c", *map(str, SERIES[:200])]))
    result = run_memlaw("estimate", table, "--plot", tmp_path / "out.svg", *["--server", service.url] * remote)
    assert "d = " in result.stdout
    assert f"$x$ <b>.csv, column {NAME}" in texts((tmp_path / "out.svg").read_text())


def test_a_bad_picture_name_is_refused_before_any_work(tmp_path):
    for path, words in [
        (tmp_path / "out.jpg", ".png, .svg or .pdf"),
        (tmp_path / "no" / "out.png", "cannot be written"),
    ]:
        result = run_memlaw("plan", "--d", 0.3, "--tolerance", 1e-3, "--plot", path)
        assert words in result.stderr
        assert not result.stdout


def test_any_sweep_has_a_picture(service, client, tmp_path):
    targets = [{"name": "<i>$a^$", "law": LAW}, "matched"]
    sweep = client.sweep(
        models="ssm", targets=targets, widths=range(1, 9), contractions=[0.5, 0.8], steps=20, seeds=[0, 1]
    )
    assert sweep.rows[0].kernel[0] == pytest.approx(0.3 * 64 / (64 - 0.3))
    words = texts(client.plot_sweep(sweep, format="svg").content)
    for each in [
        "Learned memory: <i>$a^$",
        "Width",
        "Stability: 6 of 8 curves",
        "Target matched",
        "Floor of Thm. 6",
        "Least possible",
        "Best on this window",
    ]:
        assert each in words
    run_memlaw("figure", 2, "--job", sweep.job, "--target", "matched", "--output", tmp_path / "2.svg", url=service.url)
    assert "Learned memory: matched" in texts((tmp_path / "2.svg").read_text())
    with pytest.raises(InvalidRequest, match="No trained row"):
        client.plot_sweep(sweep, target="absent")

    single = client.sweep(models="ssm", steps=5, seeds=[0], context=2)
    assert "1: ssm, width 16" in texts(client.plot_sweep(single, format="svg").content)
    with pytest.raises(InvalidRequest, match="neither a sweep nor a plot"):
        client.plot_sweep(client.wait(client.submit("context/gap", {"law": LAW, "context": 1})))


def test_values_between_gaps_are_seen(charts):
    series = [None if index % 2 else value for index, value in enumerate(SERIES[:41])]
    _, figure = charts("forecast", {"series": series, "law": LAW, "horizon": 1502})
    observed, forecast = figure.axes[0].lines
    assert observed.get_marker() == "o"
    assert np.sum(observed.get_markevery()) == 21
    assert forecast.get_xdata()[[0, -1]].tolist() == [1, 1502]
