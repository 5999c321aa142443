import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from memlaw_client import Client
from tests.jobs.requests import SLOW, slow_body
from tests.support import close_to, fractional_noise, reference_rows

FRACTIONAL = {"kind": "fractional", "d": 0.3}
ALGEBRAIC = {"kind": "algebraic", "alpha": 1.1}
POLES = {"kind": "poles", "poles": [{"frequency": 1, "d": 0.2}]}
NOISE = [-1.0, *fractional_noise(0, 60, 0).tolist()]


@pytest.fixture
def ask(http):
    def post(name, **body):
        response = http.post(f"/v1/{name}", json=body)
        assert response.status_code == 200, response.text
        assert "null" not in response.text
        return response.json()

    return post


@pytest.mark.parametrize("row", reference_rows("exact.json"), ids=lambda row: f"{row['operation']}{row['body']}")
def test_reference_values(ask, row):
    reply = ask(row["operation"], **row["body"])
    assert reply.get("rows", [reply])[0][row["field"]] == close_to(row["value"], row["relative_tolerance"])


def test_rows_follow_the_request_and_whole_numbers_may_be_floats(ask):
    rows = ask("context/gap", law=FRACTIONAL | {"variance": 4}, context=[1e15, 0, 10])["rows"]
    assert [row["context"] for row in rows] == [10**15, 0, 10]
    assert rows[0]["gap"] == close_to(0.36e-15, 1e-12)
    assert rows[1]["leading_order"] == {"status": "infinite"}
    assert rows[2]["leading_order"] == close_to(0.036, 1e-15)


def test_the_parts_of_a_plan_agree_with_the_other_operations(ask):
    law = {"kind": "algebraic", "alpha": 1.4, "c": 0.2, "input": "observations", "variance": 3}
    plan = ask("plan", law=law, tolerance=1e-7)
    state, context, stability = plan["state"], plan["context"], plan["stability"]
    assert plan["law"] == law
    assert ask("risk", law=law, candidate={"kind": "exponential", **state["kernel"]})["risk"] == close_to(
        state["risk"], 1e-9
    )
    assert ask("state/bounds", law=law, modes=state["modes"])["rows"][0]["kernel"] == state["kernel"]
    assert ask("context/gap", law=law, context=context["length"])["rows"][0]["gap"] == close_to(context["gap"], 1e-12)
    floor = ask(
        "stability/floor", law=law, contraction=2.718281828459045 ** -stability["max_margin"], gain=stability["gain"]
    )
    assert floor["rows"][0]["floor"] == close_to(1e-7, 1e-9)
    assert floor["applies_to"] == stability["applies_to"] == "any_recurrence"


@pytest.mark.parametrize(
    "law",
    [
        FRACTIONAL | {"ar": [0.5], "ma": [0.8], "differences": 1},
        POLES,
        {"kind": "seasonal", "d": 0.2, "period": 4},
        {"kind": "mixture", "terms": [{"c": 0.5, "alpha": 1.5}, {"c": -0.4, "alpha": 2, "shift": 1}]},
        {
            "kind": "exponential",
            "weights": [0.1, 0.2],
            "rates": [0.2, 1],
            "frequencies": [2, 0],
            "input": "observations",
        },
        {"kind": "coefficients", "values": [0.3, -0.2, 0.1, 0.05]},
    ],
    ids=lambda law: law["kind"],
)
def test_every_law_works_in_the_main_operations(service, law):
    with Client(service.url) as client:
        plan = client.plan(law, tolerance=1e-3)
        assert client.risk(law, plan.state.kernel).risk == pytest.approx(plan.state.risk, rel=1e-9, abs=1e-25)
        assert client.state_bounds(law, plan.state.modes_lower - 1).rows[0].lower > 1e-3
        gaps = client.context_gap(law, [0, plan.context.length - 1]).rows
        assert gaps[1].gap > 1e-3
        assert client.context_predictor(law, plan.context.length).gaps[-1] == close_to(plan.context.gap, 1e-9)
        assert client.information_kl(law, 10).rows[0].rate == close_to(gaps[0].gap / 2, 1e-9)
        assert 0 < client.stability_floor(law, 0.5, 0.1).rows[0].floor < gaps[0].gap


def test_a_predictor_flags_the_gaps_that_underflow(ask):
    reply = ask("context/predictor", law={"kind": "fractional", "d": 0, "ma": [0.5], "variance": 4}, context=5000)
    assert reply["weights"][255] == close_to(-(0.5**256), 1e-9) and "leading_order" not in reply
    assert reply["gaps"][0] == close_to(0.2, 1e-12) and reply["gaps"][-1]["status"] == "unresolved"
    assert ask("context/predictor", law=POLES, context=2)["leading_order"] == pytest.approx([0.08, 0.04])


def test_a_series_is_planned_at_its_estimation_risk(ask):
    series = fractional_noise(0.3, 400, 3).tolist()
    series[7] = None
    plan = ask("plan", series=series)
    assert (plan["estimate"]["length"], plan["estimate"]["missing"]) == (399, 1)
    assert plan["tolerance"] == plan["law"]["variance"] / 399
    assert plan["state"] == ask("plan", law=plan["law"], tolerance=plan["tolerance"])["state"]


def test_values_without_a_number_say_what_they_are(ask):
    assert ask("risk", law=FRACTIONAL, candidate={"kind": "fractional", "d": -0.3})["risk"] == {"status": "infinite"}
    upper = ask("state/bounds", law={"kind": "algebraic", "alpha": 8}, modes=30)["rows"][0]["upper"]
    assert upper["status"] == "unresolved" and 0 < upper["at_most"] < 1e-28
    gap = ask("context/gap", law={"kind": "algebraic", "alpha": 10, "c": 1e-30}, context=10**15)["rows"][0]["gap"]
    assert gap == {"status": "unresolved", "at_most": 1e-290}
    assert ask("plan", law=ALGEBRAIC, tolerance=1e-6, gain=0.01)["stability"]["max_margin"] == {
        "status": "unattainable"
    }
    assert ask("plan", law=ALGEBRAIC, tolerance=5)["stability"]["max_margin"] == {"status": "infinite"}


def test_an_exact_zero_is_a_number(ask):
    assert ask("risk", law=FRACTIONAL, candidate=FRACTIONAL)["risk"] == 0
    assert ask("information/kl", law={"kind": "fractional", "d": 0}, length=5)["rows"][0]["kl"] == 0


def test_the_harmonic_kernel_loses_to_zero_for_strong_memory(ask):
    def risk(d, candidate):
        return ask("risk", law={"kind": "fractional", "d": d}, candidate=candidate)["risk"]

    assert risk(0.296, {"kind": "harmonic", "d": 0.296}) < risk(0.296, {"kind": "zero"})
    assert risk(0.298, {"kind": "harmonic", "d": 0.298}) > risk(0.298, {"kind": "zero"})


REFUSALS = [
    ("context/gap", {"law": FRACTIONAL | {"d": float("nan")}, "context": 1}, "not_finite", "law.d"),
    ("context/gap", {"law": FRACTIONAL | {"d": 0.5}, "context": 1}, "out_of_range", "law.d"),
    ("context/gap", {"law": FRACTIONAL | {"d": "0.3"}, "context": 1}, "invalid_value", "law.d"),
    ("context/gap", {"law": FRACTIONAL | {"ar": [1.5]}, "context": 1}, "explosive_autoregression", "law.ar"),
    ("context/gap", {"law": FRACTIONAL | {"ma": [1]}, "context": 1}, "not_invertible", "law.ma"),
    (
        "context/gap",
        {"law": POLES | {"poles": [{"frequency": 1, "d": 0.5}]}, "context": 1},
        "out_of_range",
        "law.poles[0].d",
    ),
    ("state/bounds", {"law": POLES, "modes": 1, "horizon": 9}, "not_applicable", "horizon"),
    ("state/compress", {"law": POLES, "context": 9, "relative_error": 0.1}, "not_applicable", "law"),
    ("state/gate-bounds", {"law": FRACTIONAL, "modes": 1}, "not_applicable", "law"),
    ("information/fisher", {"law": ALGEBRAIC}, "not_applicable", "law"),
    ("information/local-limit", {"h": 2, "length": 9}, "out_of_range", "h"),
    ("information/pole-cusp", {"frequency": 3, "d": 0.1, "shift": 1}, "out_of_range", "shift"),
    ("risk", {"law": FRACTIONAL | {"differences": 1}, "candidate": POLES}, "conflicting_fields", "candidate"),
    ("context/gap", {"law": FRACTIONAL | {"variance": 0}, "context": 1}, "out_of_range", "law.variance"),
    ("context/gap", {"law": ALGEBRAIC | {"input": "observations"}, "context": 1}, "explosive_autoregression", "law.c"),
    ("context/gap", {"law": {"kind": "algebraic", "alhpa": 2}, "context": 1}, "unknown_field", "law.alhpa"),
    ("context/gap", {"law": {"kind": "cubic"}, "context": 1}, "unknown_kind", "law.kind"),
    ("context/gap", {"law": {"d": 0.3}, "context": 1}, "missing_field", "law.kind"),
    ("context/gap", {"law": FRACTIONAL}, "missing_field", "context"),
    ("context/gap", {"law": FRACTIONAL, "context": [1, 2.5]}, "invalid_value", "context[1]"),
    ("context/gap", {"law": FRACTIONAL, "context": [True]}, "invalid_value", "context[0]"),
    ("context/gap", {"law": FRACTIONAL, "context": [10**400]}, "out_of_range", "context[0]"),
    ("context/gap", {"law": FRACTIONAL, "context": []}, "too_short", "context"),
    ("context/gap", {"law": FRACTIONAL, "context": [1] * 10_001}, "too_long", "context"),
    ("context/gap", [], "invalid_value", "body"),
    ("state/bounds", {"law": FRACTIONAL, "modes": [65]}, "out_of_range", "modes[0]"),
    ("stability/floor", {"law": FRACTIONAL, "contraction": [1], "gain": 1}, "out_of_range", "contraction[0]"),
    (
        "information/kl",
        {"law": FRACTIONAL, "reference": ALGEBRAIC | {"c": 2}, "length": 2},
        "not_invertible",
        "reference",
    ),
    ("risk", {"law": FRACTIONAL, "candidate": FRACTIONAL | {"d": -0.7}}, "out_of_range", "candidate.d"),
    (
        "risk",
        {"law": FRACTIONAL, "candidate": {"kind": "exponential", "weights": [1], "rates": [-0.1]}},
        "unstable_candidate",
        "candidate.rates[0]",
    ),
    (
        "risk",
        {"law": FRACTIONAL, "candidate": {"kind": "state_space", "A": [[1.01]], "u": [1], "v": [1]}},
        "unstable_candidate",
        "candidate.A",
    ),
    ("plan", {}, "missing_field", "law"),
    ("plan", {"law": FRACTIONAL}, "missing_field", "tolerance"),
    ("plan", {"law": FRACTIONAL, "tolerance": 1e-30}, "tolerance_out_of_reach", "tolerance"),
    ("plan", {"law": FRACTIONAL, "series": [1.0] * 30}, "conflicting_fields", "series"),
    ("plan", {"law": FRACTIONAL, "tolerance": 1, "detrend": True}, "conflicting_fields", "detrend"),
    ("plan", {"series": [3] * 100}, "constant_series", "series"),
    ("plan", {"series": []}, "invalid_series", "series"),
    ("plan", {"series": [1, 2, float("inf")]}, "not_finite", "series[2]"),
    ("plan", {"series": ["x"] * 50_000}, "invalid_value", "series[0]"),
    (
        "plan",
        {"series": fractional_noise(0, 300, 0).cumsum().cumsum().cumsum().tolist()},
        "nonstationary_series",
        "series",
    ),
    ("plan", {"law": FRACTIONAL, "tolerance": 1, "cycles": 0}, "conflicting_fields", "cycles"),
    ("estimate", {"series": NOISE, "orders": [1]}, "invalid_value", "orders"),
    ("estimate", {"series": NOISE, "cycles": "all"}, "invalid_value", "cycles"),
    ("estimate", {"series": NOISE, "transform": "log"}, "invalid_series", "series[0]"),
    ("forecast", {"horizon": 3}, "missing_field", "series"),
    ("forecast", {"series": NOISE, "mean": 0}, "conflicting_fields", "mean"),
    ("forecast", {"series": NOISE, "law": FRACTIONAL, "orders": "auto"}, "conflicting_fields", "orders"),
    ("forecast", {"series": NOISE, "law": ALGEBRAIC, "streaming": True}, "not_applicable", "law"),
    ("backtest", {"series": NOISE}, "invalid_series", "series"),
    ("difference", {"series": [1, None], "d": 0.3}, "invalid_series", "series[1]"),
    ("simulate", {"law": FRACTIONAL, "length": 1e6, "paths": 1000}, "out_of_range", "paths"),
    ("audit", {"law": FRACTIONAL, "layer": {"kind": "poles", "real": [1.0]}}, "unstable_candidate", "layer.real"),
    ("audit", {"law": FRACTIONAL, "layer": {"kind": "mamba", "A_log": [0]}}, "conflicting_fields", "layer.dt"),
    (
        "audit",
        {"law": FRACTIONAL, "layer": {"kind": "s4d", "log_A_real": [[0], [1]], "log_dt": [0, 0, 0]}},
        "shape_mismatch",
        "layer.log_A_real",
    ),
    ("export", {"law": FRACTIONAL, "format": "lru"}, "missing_field", "modes"),
    ("export", {"law": FRACTIONAL, "format": "lru", "tolerance": 1e-9}, "rounding_breaks_kernel", "precision"),
]


@pytest.mark.parametrize(("name", "body", "code", "field"), REFUSALS, ids=[f"{row[2]}-{row[3]}" for row in REFUSALS])
def test_bad_input_gets_a_problem_document(http, name, body, code, field):
    response = http.post(f"/v1/{name}", content=json.dumps(body), headers={"Content-Type": "application/json"})
    problem = response.json()
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert (problem["code"], problem["field"]) == (code, field)
    assert problem["cause"] and problem["remedy"] and len(response.content) < 1500


def test_a_misspelt_field_suggests_the_right_one(http):
    assert (
        http.post("/v1/plan", json={"law": FRACTIONAL, "tolerence": 1}).json()["remedy"] == "Did you mean 'tolerance'?"
    )


@pytest.mark.parametrize(
    ("method", "path", "content", "media_type", "status", "code"),
    [
        ("POST", "/v1/plan", b"{", "application/json", 400, "invalid_json"),
        ("POST", "/v1/plan", b'{"\\ud800": 1}', "application/json", 400, "invalid_json"),
        ("POST", "/v1/plan", b"\xff\xfe", "application/json", 400, "invalid_json"),
        ("POST", "/v1/plan", b"[" * 100_000, "application/json", 400, "invalid_json"),
        ("POST", "/v1/plan", b'{"tolerance": 1e999}', "application/json; charset=utf-8", 422, "not_finite"),
        ("POST", "/v1/plan", b"{}", "application/x-www-form-urlencoded", 415, "unsupported_media_type"),
        ("POST", "/v1/plan", b" " * (2**26 + 1), "application/json", 413, "body_too_large"),
        ("GET", "/v1/plan", b"", "application/json", 405, "method_not_allowed"),
        ("POST", "/v1/nothing", b"{}", "application/json", 404, "not_found"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_malformed_requests_get_a_problem_document(http, method, path, content, media_type, status, code):
    response = http.request(method, path, content=content, headers={"Content-Type": media_type})
    assert (response.status_code, response.json()["code"]) == (status, code)


def test_cheap_calls_are_answered_while_slow_ones_run(service, ask):
    def slow():
        return httpx.post(f"{service.url}/v1/{SLOW}", json=slow_body(25), timeout=60).status_code

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(slow) for _ in range(3)]
        time.sleep(0.1)
        for _ in range(10):
            ask("context/gap", law=FRACTIONAL, context=5)
        ask("plan", law=FRACTIONAL, tolerance=1e-3)
        assert not all(each.done() for each in running)
    assert [each.result() for each in running] == [200] * 3


def test_the_docs_page_needs_no_other_host(http):
    page = http.get("/docs")
    assert page.status_code == 200 and "//" not in page.text.replace("<!DOCTYPE", "")
