"""At the edges of every domain, a reply has no NaN, no negative risk and no lower bound above its upper one."""

import json
import math
import os
import random

import pytest

from memlaw_client.contract.problem import Problem
from memlaw_service.operations.registry import HANDLERS, TooCostly, answer_within

DRAWS = int(os.environ.get("EDGE_DRAWS", 12))
NON_NEGATIVE = ("risk", "gap", "gaps", "floor", "kl", "rate", "optimum", "standard_error", "squared_error")
ORDERED = [
    ("lower", "upper"),
    ("lower", "risk"),
    ("floor", "upper"),
    ("heads_floor", "risk"),
    ("prediction_floor", "risk"),
    ("modes_lower", "modes"),
]


class Edges(random.Random):
    def one(self, *options):
        return self.choice(options)

    def d(self):
        return self.one(0, 1e-100, 1e-9, 0.25, 0.499, 0.5 - 1e-12) * self.one(1, 1, -1)

    def variance(self):
        return self.one(1, 1, 1e-100, 1e100)

    def length(self):
        return self.one(1, 2, 65, 10**4, 10**15)

    def law(self):
        given = {"input": self.one("innovations", "innovations", "observations")}
        root = self.one(1e-9, 0.5, 0.999) * self.one(1, -1)
        return {"variance": self.variance()} | self.one(
            {"kind": "fractional", "d": self.d()},
            {"kind": "fractional", "d": self.d(), self.one("ar", "ma"): [root]},
            {"kind": "poles", "poles": [{"frequency": self.one(0, 1e-9, 1, math.pi - 1e-9, math.pi), "d": self.d()}]},
            {"kind": "seasonal", "d": self.d(), "period": self.one(1, 2, 7)},
            {"kind": "algebraic", "alpha": self.one(1, 1 + 1e-9, 2, 10), "c": self.one(0, 1e-100, -0.3, 1e50)} | given,
            {"kind": "mixture", "terms": [{"c": root, "alpha": self.one(1, 10), "shift": self.one(-0.9, 1e9)}]} | given,
            {"kind": "exponential", "weights": [root, -root], "rates": [self.one(1e-60, 1e-9, 1), self.one(1, 1e300)]}
            | given,
            {"kind": "coefficients", "values": self.one([], [0], [root], [0, 0, 1e50])} | given,
        )

    def series(self):
        noise = [self.gauss() for _ in range(self.one(20, 300))]
        shape = self.one(
            lambda t, x: x, lambda t, x: sum(noise[:t]), lambda t, x: (-1) ** t + 1e-9 * x, lambda t, x: float(x > 1)
        )
        scale, offset = self.one(1, 1e-40, 1e40), self.one(0, 1e6)
        return [scale * (offset + shape(t, x)) for t, x in enumerate(noise)]

    def memory(self):
        rates, size = [self.one(1e-30, 1e-9, 1, 1e300), self.one(1e-9, 1)], self.one(0, 1e-30, 0.2, 0.5 - 1e-9, 1e30)
        shape = self.one([[1, 0], [0, 1]], [[0, 1], [0, 0]], [[0, -1], [1, 0]], [[0.5, 0.5], [0.5, 0.5]])
        matrices = [[[-math.expm1(-rate) * size * each for each in row] for row in shape] for rate in rates]
        given = {"variance": self.one(1, 1e-60, 1e30), "input": self.one("observations", "observations", "innovations")}
        return {"kind": "shared_heads", "rates": rates, "matrices": matrices} | given

    def value(self, name, field, example):
        listed = (lambda each: [each]) if isinstance(example, list) else (lambda each: each)
        if field in ("law", "reference", "candidate"):
            return self.memory() if "multivariate" in name else self.law()
        if field == "series":
            series = self.series()
            return list(zip(series, series[::-1], strict=True)) if "multivariate" in name else series
        if field in ("context", "length") and not name.endswith(("simulate", "predictor")):
            return listed(self.length())
        makers = {
            "memory": self.memory,
            "d": self.d,
            "modes": lambda: self.one(0, 1, 2, 9),
            "tolerance": lambda: self.one(1e-105, 1e-9, 0.1, 1e95),
            "contraction": lambda: self.one(0, 1e-300, 0.5, 1 - 1e-15),
            "gain": lambda: self.one(0, 1e-300, 1, 1e60),
            "shift": lambda: self.one(0, 1e-300, -1e-9, 0.4),
            "h": lambda: self.one(0, 1e-90, -0.49, 1e6),
            "relative_error": lambda: self.one(1e-4, 0.5),
            "shape": lambda: self.one("free", "exponential"),
        }
        return listed(makers[field]()) if field in makers else example


def check(value, name=""):
    assert value is not None
    if isinstance(value, dict):
        for key, each in value.items():
            check(each, key)
        for low, high in ORDERED:
            ends = [value.get(low), value.get(high)]
            first, second = (each.get("at_most") if isinstance(each, dict) else each for each in ends)
            if isinstance(ends[0], int | float) and isinstance(second, int | float):
                assert first <= second, (low, high, first, second)
    elif isinstance(value, list):
        for each in value:
            check(each, name)
    elif isinstance(value, float):
        assert math.isfinite(value)
        assert value >= 0 or name.rpartition("_")[2] not in NON_NEGATIVE, name


@pytest.mark.parametrize("name", [each for each in HANDLERS if each not in ("read-table", "plots/figure-1")])
def test_replies_are_sound_at_the_edges(name):
    example = HANDLERS[name].example | ({"shape": "free"} if name == "multivariate/size" else {})
    draws, answers = DRAWS // 4 if name.startswith("plots/") else DRAWS, 0
    for seed in range(draws):
        edges = Edges(f"{name} {seed}")
        body = json.dumps({field: edges.value(name, field, each) for field, each in example.items()})
        print(body[:600])
        if not isinstance(reply := answer_within(name, body.encode(), 1.0), Problem | TooCostly):
            check(json.loads(reply))
            answers += 1
    # Many of these requests are rightly refused, but a test that saw only refusals would have checked nothing.
    assert answers >= draws / 6


@pytest.mark.parametrize("rate", [1e-60, 1e-20])
def test_an_answer_that_rounding_destroys_is_refused(rate):
    law = {"kind": "exponential", "weights": [0.999, -0.999], "rates": [rate, 1]}
    assert answer_within("information/kl", {"law": law, "length": 65}, math.inf).code == "unresolved"
    law |= {"weights": [-0.5, 0.5], "input": "observations"}
    assert answer_within("simulate", {"law": law, "length": 10}, math.inf).code == "unresolved"
