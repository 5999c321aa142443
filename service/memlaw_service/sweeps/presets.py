"""The paper's targets, protocol and grids (G.4 to G.9), and the defaults of a sweep."""

import math

from memlaw_client.contract.laws import Algebraic, Exponential, Law
from memlaw_client.contract.sweeps import Preset, SweepRequest

TARGETS: dict[str, Law] = {
    "algebraic": Algebraic(alpha=1.1),
    "matched": Exponential(weights=[1.0], rates=[-math.log(0.8)]),
    "slower": Exponential(weights=[1.0], rates=[-math.log(0.9)]),
}

DEFAULTS = SweepRequest.model_validate(
    {
        "models": ["ssm", "gated"],
        "targets": "algebraic",
        "widths": 16,
        "contractions": 0.8,
        "starts": "random",
        "seeds": [0, 1, 2],
        "lead": 1,
        "predict": "value",
        "context": 64,
        "steps": {"ssm": 1500, "gated": 900, "attention": 1000, "complex": 1500},
        "rate": {"ssm": 3e-2, "gated": 2e-2, "attention": 3e-3, "complex": 3e-2},
        "batch": 128,
        "train": 12_000,
        "validation": 3_000,
        "test": 6_000,
        "diagnostic": 20_000,
        "validate_every": 100,
        "precision": "float32",
    }
)

_WIDTHS = [2, 4, 8, 16, 32, 64, 128]
_PAPER_PARTS = [
    {"widths": _WIDTHS, "seeds": [0, 1, 2, 3]},
    {"contractions": [0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.995], "seeds": [0, 1, 2, 3]},
    {"widths": _WIDTHS, "targets": ["matched", "slower"]},
    {"models": "attention"},
]
_QUICK = {
    "parts": [{"targets": list(TARGETS), "widths": [4, 16]}, {"models": "attention"}],
    "seeds": [0, 1],
    "context": 32,
    "steps": {"ssm": 300, "gated": 300, "attention": 150, "complex": 300},
    "batch": 32,
    "train": 2_000,
    "validation": 500,
    "test": 1_000,
    "diagnostic": 2_000,
}

PRESETS: dict[Preset, SweepRequest] = {
    "paper": SweepRequest.model_validate({"parts": _PAPER_PARTS}),
    "quick": SweepRequest.model_validate(_QUICK),
}
