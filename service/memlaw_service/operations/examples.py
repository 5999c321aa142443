"""A small request for each operation. The OpenAPI document shows them, and a new process warms up on them."""

import random
from itertools import accumulate
from typing import Any

from memlaw_client.contract.plots import PLOTS

_LAW = {"kind": "fractional", "d": 0.3}
_ARFIMA = _LAW | {"ar": [0.5]}
_POWER = {"kind": "algebraic", "alpha": 1.1}
_MEMORY = {"kind": "shared_heads", "rates": [0.1], "matrices": [[[0.05, 0.03], [0, 0.06]]]}
_NOISE = random.Random(0)
_SERIES = [
    round(each, 2) for each in accumulate((_NOISE.gauss() for _ in range(200)), lambda last, new: last / 2 + new)
]
_PANEL = [_SERIES[start : start + 2] for start in range(0, 60, 2)]

EXAMPLES: dict[str, dict[str, Any]] = {
    "plan": {"law": _LAW, "tolerance": 1e-6},
    "state/bounds": {"law": _ARFIMA, "modes": [2]},
    "state/finite-context-bounds": {"law": _POWER, "modes": [1]},
    "state/compress": {"law": _LAW, "context": 100, "relative_error": 0.01},
    "state/short-memory": {"d": [0.01], "tolerance": 1e-5},
    "state/capped": {"law": _POWER, "modes": [1], "contraction": [0.8], "gain": 4, "horizon": 64},
    "state/gate": {
        "law": _POWER,
        "gate": {"kind": "sigmoid", "bias": [0], "slope": [1], "inflow": [1], "readout": [1]},
    },
    "state/gate-bounds": {"law": _POWER, "modes": [2]},
    "context/gap": {"law": _LAW, "context": [100, 10**9]},
    "context/predictor": {"law": _LAW | {"ar": [-0.2], "ma": [-0.3]}, "context": 8},
    "stability/floor": {"law": _POWER, "contraction": [0.9], "gain": 4},
    "information/kl": {"law": _ARFIMA, "reference": _LAW | {"d": 0.2}, "length": [100]},
    "information/fisher-hartwig": {"law": _LAW, "length": [1000]},
    "information/local-limit": {"h": 1, "length": [1000]},
    "information/fisher": {"law": _ARFIMA},
    "information/estimation-risk": {"law": _LAW, "length": 1000, "context": [100]},
    "information/pole-cusp": {"frequency": 0.5, "d": 0.2, "shift": [0.001]},
    "risk": {"law": _LAW, "candidate": {"kind": "exponential", "weights": [0.3], "rates": [0.5]}},
    "estimate": {"series": _SERIES[:40], "orders": [1, 0]},
    "forecast": {"series": _SERIES[:40], "horizon": 3, "modes": 2},
    "backtest": {"series": _SERIES, "window": 150, "refit_every": 100},
    "difference": {"series": _SERIES[:5], "d": 0.4, "streaming": True},
    "simulate": {"law": _LAW, "length": 10, "seed": 1},
    "audit": {"law": _LAW, "layer": {"kind": "rates", "rates": [0.01, 0.5]}},
    "export": {"law": _LAW, "modes": 2, "format": "s4d"},
    "multivariate/risk": {"memory": _MEMORY},
    "multivariate/stability": {"memory": _MEMORY},
    "multivariate/kl": {"memory": _MEMORY, "length": [1000]},
    "multivariate/classes": {"dimension": 20, "heads": 4, "width": 3, "length": 20_000},
    "multivariate/size": {"memory": _MEMORY, "heads": [1], "width": [1]},
    "multivariate/simulate": {"memory": _MEMORY, "length": 10, "seed": 1},
    "multivariate/fit": {"series": _PANEL, "rates": [0.5]},
    "multivariate/forecast": {"memory": _MEMORY, "series": _PANEL, "horizon": 2},
    "read-table": {"text": "year,level\n2001,3.5\n2002,2.75\n2003,4.25\n"},
    "plots/figure-1": {"format": "svg"},
}
EXAMPLES |= {each.name: EXAMPLES[name] for name, each in PLOTS.items()}
