"""The library and the SDK speak of laws alike, and no table lacks an entry."""

import dataclasses
import inspect
import json
import pickle
from typing import get_args

import numpy as np
import pytest

import memlaw
import memlaw_client
from benchmarks.cases import cases
from memlaw.laws.ahead import Ahead
from memlaw.laws.kinds import LAWS
from memlaw_client import Client, SharedHeads, Target
from memlaw_client.contract import laws
from memlaw_client.contract.operations import OPERATIONS
from memlaw_client.wire import dump_json
from memlaw_service.operations.registry import HANDLERS, TooCostly, answer, answer_within
from tests.processes import ROOT

WIRE = {each.model_fields["kind"].default: each for each in get_args(get_args(laws.Law)[0])}
KEYWORDS = [
    ("Fractional", {"d": 0.3, "variance": 2.0, "differences": 1}),
    ("Fractional", {"d": 0.3, "ar": [0.5], "ma": np.array([0.2]), "differences": 1}),
    ("Poles", {"poles": [{"frequency": 1.0, "d": 0.2}, memlaw.Pole(2.0, 0.1), memlaw_client.Pole(frequency=0, d=0.1)]}),
    ("Seasonal", {"d": 0.2, "period": 4}),
    ("SeasonalArfima", {"d": 0.1, "seasons": [{"period": 2, "d": 0.2}, memlaw.SeasonalTerms(4, ar=[0.5])]}),
    ("Algebraic", {"alpha": 1.5, "c": 0.2, "input": "observations"}),
    ("Mixture", {"terms": [{"alpha": 2.0}, memlaw.Term(alpha=1.5, c=0.1), memlaw_client.Term(alpha=3, shift=1)]}),
    ("Exponential", {"weights": [0.3, 0.1], "rates": np.array([0.5, 0.1]), "frequencies": [0, 1], "phases": [0, 0.5]}),
    ("Coefficients", {"values": np.array([0.5, 0.25, 0.1, 0.1])}),
]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


def concrete_laws(base):
    for each in base.__subclasses__():
        yield from concrete_laws(each)
        if not inspect.isabstract(each) and each.__module__.startswith("memlaw.") and each.__name__[0] != "_":
            yield each


def test_every_law_has_its_entry_its_wire_model_and_the_same_keywords():
    assert set(concrete_laws(memlaw.Law)) - {Ahead} == set(LAWS.values()) and set(LAWS) == set(WIRE)
    assert {WIRE[kind].__name__ for kind in LAWS} == {name for name, _ in KEYWORDS}
    for kind, law in LAWS.items():
        assert {each.name for each in dataclasses.fields(law)} == set(WIRE[kind].model_fields)
        assert getattr(memlaw, WIRE[kind].__name__) is law and getattr(memlaw_client, WIRE[kind].__name__) is WIRE[kind]


@pytest.mark.parametrize(("name", "keywords"), KEYWORDS, ids=lambda each: each if isinstance(each, str) else "")
def test_each_side_takes_the_others_law_and_a_dict(client, name, keywords):
    own, theirs = getattr(memlaw, name)(**keywords), getattr(memlaw_client, name)(**keywords)
    forms = [own, theirs, json.loads(json.dumps(own.to_dict())), pickle.loads(pickle.dumps(own))]
    expected = memlaw.context_gap(own, 3)
    for law in forms:
        assert memlaw.context_gap(law, 3) == pytest.approx(expected, rel=1e-12)
        assert client.context_gap(law, 3).rows[0].gap == pytest.approx(expected, rel=1e-12)
        assert memlaw.as_law(law).differences == keywords.get("differences", 0)
    assert memlaw.plan(theirs, 0.01).context.length == client.plan(own, tolerance=0.01).context.length
    assert memlaw.excess_risk(theirs, theirs) == client.risk(own, own).risk == 0
    (row,) = client.batch([{"operation": "context/gap", "body": {"law": own, "context": 3}}])
    assert row.response["rows"][0]["gap"] == pytest.approx(expected, rel=1e-12)


def test_an_estimated_law_keeps_its_differences_on_the_way(client):
    walk = np.random.default_rng(0).standard_normal(300).cumsum()
    estimate = memlaw.estimate_memory(walk)
    assert client.forecast(walk, law=estimate.law).rows[0].mean == pytest.approx(walk[-1])
    assert memlaw.forecast(memlaw.Model(client.estimate(walk).law), walk, 1).mean[0] == pytest.approx(walk[-1])
    assert np.std(memlaw.simulate(estimate.law, 2000, 50, seed=0).values[:, -1]) > 20


def test_kernels_and_laws_cross_inside_other_objects(client):
    law = memlaw.Fractional(0.3)
    best = client.state_bounds(law, 3).rows[0]
    assert memlaw.excess_risk(law, best.kernel) == pytest.approx(best.upper, rel=1e-9)
    assert json.loads(dump_json(Target(law=law)))["law"]["d"] == 0.3
    assert SharedHeads(heads=[law], matrices=[[[0.5]]]).heads[0].d == 0.3


@pytest.mark.parametrize(
    ("law", "code", "field"),
    [
        ({"d": 0.3}, "unknown_kind", "law.kind"),
        ({"kind": "fractional", "dd": 0.3}, "invalid_value", "law"),
        ({"kind": "fractional", "ar": [0.3]}, "invalid_value", "law"),
        ({"kind": "fractional", "d": 0.7}, "out_of_range", "law.d"),
        ({"kind": "mixture", "terms": [{"c": 1}]}, "out_of_range", "law.terms[0].alpha"),
        (0.3, "invalid_value", "law"),
    ],
)
def test_what_is_no_law_is_refused_by_name(law, code, field):
    with pytest.raises(memlaw.InputError) as refusal:
        memlaw.plan(law, 1e-3)
    assert (refusal.value.code, refusal.value.field) == (code, field)


def test_every_operation_has_a_handler_an_example_a_benchmark_and_a_line_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text() + (ROOT / "docs" / "multivariate.md").read_text()
    assert set(OPERATIONS) <= set(HANDLERS) == set(cases(0))
    for name, operation in OPERATIONS.items():
        assert f"`{name}`" in manual or f"## {name}" in manual or f"`{name.split('/')[-1]}`" in manual
        assert isinstance(answer(name, json.dumps(HANDLERS[name].example).encode()), bytes)
        parameters = inspect.signature(getattr(Client, name.replace("/", "_").replace("-", "_"))).parameters
        assert set(parameters) - {"fitting", "ahead"} <= set(operation.request.model_fields)


@pytest.mark.parametrize(("name", "keywords"), KEYWORDS[1:], ids=lambda each: each if isinstance(each, str) else "")
def test_only_closed_forms_run_on_the_event_loop(name, keywords):
    law = getattr(memlaw, name)(**keywords).to_dict()
    for operation, handler in HANDLERS.items():
        if "law" in handler.example:
            assert isinstance(answer_within(operation, handler.example | {"law": law}, 2e-4), TooCostly)


def test_the_library_reads_a_table_as_the_command_does(tmp_path):
    (tmp_path / "flows.csv").write_text("\ufeffdate;nile;rhine\n03.01.2020;1,5;7\n02.01.2020;NA;8\n01.01.2020;2,5;4\n")
    assert np.array_equal(memlaw.read_series(tmp_path / "flows.csv", "nile"), [2.5, np.nan, 1.5], equal_nan=True)
    assert list(memlaw.read_table(tmp_path / "flows.csv")) == ["nile", "rhine"]
    with pytest.raises(memlaw.TableError, match="Several columns"):
        memlaw.read_series(tmp_path / "flows.csv")


@pytest.mark.parametrize("predict", ["value", "mean", "path"])
def test_a_lead_means_the_same_in_the_sdk_and_the_library(client, predict):
    law, asked = memlaw.Cyclic([(1.0, 0.3)], variance=2, differences=1), {"lead": 7, "predict": predict}
    own = memlaw.plan(law, relative_tolerance=1e-3, **asked)
    plan = client.plan(law, relative_tolerance=1e-3, **asked)
    assert (plan.lead, plan.predict, plan.state.modes, plan.context.length) == (
        7,
        predict,
        own.state.modes,
        own.context.length,
    )
    assert plan.tolerance == pytest.approx(1e-3 * client.context_gap(law, 5, **asked).best_error)
    assert plan.stability.margin_reached == pytest.approx(own.stability.margin_reached)
    for kernel in (plan.state.kernel, own.state.kernel):
        assert client.risk(law, kernel, **asked).risk == pytest.approx(plan.state.risk, rel=1e-6)
    assert client.state_bounds(law, plan.state.modes, **asked).rows[0].upper <= plan.state.risk * (1 + 1e-9)
    assert client.context_predictor(law, plan.context.length, **asked).gaps[-1] == pytest.approx(plan.context.gap)
    floor = client.stability_floor(law, np.exp(-plan.stability.max_margin), plan.stability.gain, **asked).rows[0].floor
    assert floor == pytest.approx(plan.tolerance, rel=1e-6)
