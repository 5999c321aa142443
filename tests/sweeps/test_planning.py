"""From a request to stacks of runs."""

import json
from collections import Counter

import pytest

from memlaw_client.contract.sweeps import SweepRequest
from memlaw_service.sweeps import costs
from memlaw_service.sweeps.planning import plan, sweep_lines
from tests.support import fractional_noise
from tests.sweeps.support import FRACTIONAL, stacks_of

NOISE = fractional_noise(0.3, 300, 0).tolist()
LONG_LAWS = [{"kind": "coefficients", "values": [1 / n] * 16_384} for n in (3, 7, 11, 13)]


def hashes(stacks):
    return [stack.hash_of(stack.cells[cell], stack.seeds[seed]) for stack in stacks for cell, seed in stack.places()]


def test_the_paper_preset_is_its_191_runs():
    stacks = plan(SweepRequest(preset="paper"), 600)
    assert Counter(stack.model for stack in stacks for _ in stack.places()) == {"ssm": 94, "gated": 94, "attention": 3}
    assert len(set(hashes(stacks))) == 191
    assert 5 <= len(stacks) <= 20
    assert {
        (stack.model, (each := stack.protocol).steps, each.rate, each.batch, each.train, each.validation, each.test)
        for stack in stacks
    } == {
        ("ssm", 1500, 0.03, 128, 12_000, 3_000, 6_000),
        ("gated", 900, 0.02, 128, 12_000, 3_000, 6_000),
        ("attention", 1000, 0.003, 128, 12_000, 3_000, 6_000),
    }
    variances = {round(float(kernel @ kernel), 3) for stack in stacks for kernel in stack.kernels}
    assert variances == {1.485, 2.778, 5.263}


def test_the_hash_covers_the_configuration_but_not_the_name():
    base = {"models": "ssm", "seeds": [0]}
    changes = [{}, {"models": "gated"}, {"targets": "slower"}, {"widths": 3}, {"contractions": 0.5}, {"seeds": [1]}]
    changes += [{"starts": "designed"}, {"budgets": None}, {"budgets": {"input": 1}}, {"precision": "float64"}]
    changes += [{name: 17} for name in ("context", "steps", "rate", "batch", "train", "validation", "test")]
    changes += [{"validate_every": 7}, {"lead": 2}, {"lead": 2, "predict": "mean"}]
    found = [hashes(stacks_of(**base | change))[0] for change in changes]
    assert len(set(found)) == len(changes)
    renamed = {"name": "mine", "law": {"kind": "algebraic", "alpha": 1.1, "c": 1}}
    assert hashes(stacks_of(**base, targets=renamed, diagnostic=9, rate={"gated": 1})) == found[:1]
    (newer,) = stacks_of(**base)
    newer.protocol.version += 1
    assert hashes([newer]) != found[:1]


def test_a_shared_run_is_planned_once():
    parts = [{"widths": [2, 4, 4]}, {"widths": 4, "contractions": [0.8, 0.9], "seeds": [2, 3, 3]}]
    parts += [{"widths": 2, "targets": {"kind": "algebraic", "alpha": 1.1}}]
    found = hashes(stacks_of(models="ssm", parts=parts))
    assert len(found) == len(set(found)) == 3 + 4 + 2


def test_each_model_takes_its_own_starts_and_each_process_its_own_stack():
    targets = ["algebraic", "slower", FRACTIONAL, FRACTIONAL | {"d": 0.2}]
    stacks = stacks_of(models=["ssm", "complex"], targets=targets, starts=["random", "lru"], contractions=[0.5, 0.9])
    assert [(stack.inputs, len(stack.laws)) for stack in stacks] == [("white", 2), ("process", 1), ("process", 1)] * 2
    assert [(cell.contraction, cell.start) for cell in stacks[2].cells] == [(0.5, "random"), (0.9, "random")]
    assert [(cell.contraction, cell.start) for cell in stacks[5].cells] == [(None, "s4d"), (None, "lru")]


def test_a_large_sweep_is_split_into_stacks_that_fit():
    request = SweepRequest(widths=[1, 1024, 3, 500], seeds=list(range(40)), context=4096, steps=2, validation=2, test=2)
    stacks = plan(request, 600)
    assert len(set(hashes(stacks))) == 2 * 4 * 40
    order = [stack.cells[cell].number for stack in stacks for cell, _ in stack.places()]
    assert order == sorted(order)
    for stack in stacks:
        each = costs.run_bytes(stack.model, stack.protocol, max(cell.width for cell in stack.cells))
        assert each * len(list(stack.places())) < 2**29


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({}, "missing_field", "preset"),
        ({"preset": "full"}, "invalid_value", "preset"),
        ({"width": [4]}, "unknown_field", "width"),
        ({"models": ["lstm"]}, "invalid_value", "models[0]"),
        ({"context": 4097}, "out_of_range", "context"),
        ({"contractions": [0.5, 1]}, "out_of_range", "contractions[1]"),
        ({"widths": []}, "too_short", "widths"),
        ({"seeds": 3}, "invalid_value", "seeds"),
        ({"rate": 0}, "out_of_range", "rate.ssm"),
        ({"budgets": {"input": -1}}, "out_of_range", "budgets.input"),
        ({"targets": ["matched", "fast"]}, "unknown_target", "targets[1]"),
        ({"targets": [{"law": {"kind": "fractional", "d": 0.7}}]}, "out_of_range", "targets[0].law.d"),
        ({"parts": [{"targets": {"kind": "fractional", "d": 0}}]}, "out_of_range", "parts[0].targets[0].law"),
        ({"targets": {"kind": "seasonal", "d": 0.3, "period": 65}}, "out_of_range", "targets[0].law"),
        (
            {"targets": ["slower", {"name": "slower", "law": {"kind": "algebraic", "alpha": 2}}]},
            "conflicting_fields",
            "targets[1].name",
        ),
        ({"starts": "s4d"}, "not_applicable", "starts"),
        ({"models": "complex", "widths": [4, 5]}, "out_of_range", "widths"),
        ({"predict": "path"}, "invalid_value", "predict"),
        ({"transform": "log"}, "conflicting_fields", "transform"),
        ({"series": NOISE, "targets": "slower"}, "conflicting_fields", "targets"),
        ({"series": NOISE[:30]}, "invalid_series", "series"),
        ({"series": NOISE, "context": 200}, "invalid_series", "series"),
        ({"series": NOISE, "lead": 10_000}, "invalid_series", "series"),
        ({"series": NOISE[:250] + [None] * 200 + [1.0]}, "invalid_series", "series"),
        ({"series": [1.0] * 300}, "constant_series", "series"),
        ({"series": [1 + abs(each) for each in NOISE] + [0.0], "transform": "log"}, "invalid_series", "series[300]"),
        ({"models": "gated", "starts": "designed"}, "not_applicable", "starts"),
        ({"widths": list(range(1, 257)), "seeds": list(range(64))}, "sweep_too_large", "seeds"),
        ({"context": 4096, "train": 10**6}, "sweep_too_large", "train"),
        ({"context": 4096, "models": "attention"}, "sweep_too_large", "steps"),
        ({"models": "attention", "targets": LONG_LAWS, "seeds": list(range(64))}, "sweep_too_large", "targets"),
        ({"steps": 20_000, "validate_every": 1}, "sweep_too_large", "validate_every"),
    ],
)
def test_refusals_name_their_field(body, code, field):
    problem = sweep_lines(json.dumps(body).encode(), 600)
    assert (problem.status, problem.code, problem.field) == (422, code, field)
