"""A job reserves about what its reply takes. Other tests cover audits, exports and sweeps."""

import json

import pytest

from memlaw_service.operations.lines import batch_lines
from memlaw_service.operations.registry import HANDLERS, answer, answer_within
from tests.support import fractional_noise

LAW = {"kind": "fractional", "d": 0.3}
POWER = {"kind": "algebraic", "alpha": 1.1}
PATH = {"lead": 300, "predict": "path"}
SERIES = fractional_noise(0.3, 1200, 0).tolist()
PANEL = [SERIES[start : start + 6] for start in range(0, 1200, 6)]
LENGTHS = [3**power for power in range(20)]
NAMES = [name for name in HANDLERS if name.removeprefix("plots/") not in ("audit", "export")]

# These are changes to the operation's example. The request fixes the size of these replies.
FIXED = [
    ("context/gap", {"context": LENGTHS}),
    ("context/predictor", {"context": 2000}),
    ("context/predictor", {"law": LAW, "context": 50} | PATH),
    ("state/bounds", {"law": LAW, "modes": [8, 64]}),
    ("state/bounds", {"law": LAW, "modes": [1, 8]} | PATH),
    ("information/kl", {"length": LENGTHS[:8]}),
    ("information/fisher", {"law": LAW | {"ar": [0.01] * 40}}),
    ("estimate", {"series": SERIES, "residuals": True}),
    ("forecast", {"horizon": 500}),
    ("difference", {"series": SERIES, "streaming": False}),
    ("simulate", {"length": 500, "paths": 3}),
    ("simulate", {"law": POWER, "length": 500}),
    ("multivariate/simulate", {"length": 500}),
    ("multivariate/fit", {"series": PANEL, "rates": [0.1, 0.5, 2]}),
]
USUAL = [
    *((name, {}) for name in NAMES if not name.startswith("plots/")),
    ("plots/context/gap", {}),
    ("plan", {"law": None, "tolerance": None, "series": SERIES}),
    ("plan", {"law": {"kind": "seasonal", "d": 0.3, "period": 24}, "tolerance": 1e-3}),
    ("plan", {"tolerance": 1e-3} | PATH),
    ("multivariate/forecast", {"horizon": 100}),
    ("read-table", {"text": "t,value\n" + "".join(f"{step},{each:.3f}\n" for step, each in enumerate(SERIES))}),
]


@pytest.mark.parametrize(
    ("name", "fields", "factor"), [*((*each, 1.25) for each in FIXED), *((*each, 3) for each in USUAL)]
)
def test_the_expected_size_is_near_the_real_one(name, fields, factor):
    request = HANDLERS[name].example | fields
    body = json.dumps(request).encode()
    expected = answer_within(name, body, -1).reply_bytes
    assert 1 / factor < expected / len(answer(name, body)) < factor
    # A batch reads the same fields unchecked, and without their defaults.
    batch = batch_lines(json.dumps({"requests": [{"operation": name, "body": request}]}).encode())
    assert batch.reply_bytes == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("junk", [None, -1, 1e300, "text", [], [[]], [10**400, -1, "a"], {"a": 10**400}])
def test_a_line_with_any_bad_field_reserves_little(junk):
    requests = [
        {"operation": name, "body": HANDLERS[name].example | change}
        for name in NAMES
        for field in HANDLERS[name].operation.request.model_fields
        for change in ({field: junk}, {field: dict.fromkeys(("period", "seasons", "ar", "law", "matrices"), junk)})
    ]
    sizes = [batch_lines(json.dumps({"requests": [each]}).encode()).reply_bytes for each in requests]
    assert 0 <= min(sizes) <= max(sizes) < 200_000
