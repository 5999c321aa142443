"""Replies about several series, with the names of their columns."""

import math
from collections.abc import Sequence
from typing import Any

from memlaw_cli.render import Facts, console, print_table, show_facts, show_grid, text, thinned
from memlaw_client.contract.multivariate import FitReply, MatrixForecastReply, SharedHeads

_FORECAST_FIELDS = ("mean", "standard_error", "lower", "upper")


def forecast_records(reply: MatrixForecastReply, names: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"step": row.step, "series": name} | {field: getattr(row, field)[index] for field in _FORECAST_FIELDS}
        for row in reply.rows
        for index, name in enumerate(names)
    ]


def show_forecast(reply: MatrixForecastReply, names: Sequence[str]) -> None:
    steps = set(thinned(len(reply.rows)))
    records = [each for each in forecast_records(reply, names) if each["step"] in steps]
    print_table(list(records[0]), (list(map(text, each.values())) for each in records))
    console.print(f"lower, upper: The {text(100 * reply.level)}% interval.")
    if len(steps) < len(reply.rows):
        console.print("Pass --csv for every step.")


def show_fit(reply: FitReply, names: Sequence[str]) -> None:
    memory = reply.memory
    matrices = f"share subspaces of width {len(memory.cores[0])}" if memory.cores else "are unrestricted"
    facts: Facts = [
        ("Series", f"{reply.length:,} rows of {', '.join(names)}"),
        *((f"Head {number}", each) for number, each in enumerate(_heads(memory), start=1)),
        ("Model", f"The heads' matrices {matrices}, which makes {reply.parameters:,} parameters."),
        ("Estimation risk", f"about {text(reply.estimation_risk, 3)} of extra mean squared error, over all series"),
    ]
    show_grid(facts + [("Note", each.message) for each in reply.diagnostics])
    show_facts(reply.conditioning)
    console.print("\nPass --json for the matrices. Other commands read that output as --memory @FILE.")


def _heads(memory: SharedHeads) -> list[str]:
    def decay(rate: float, alternates: bool = False) -> str:
        return f"rate {text(rate, 4)}, half-life {text(math.log(2) / rate, 3)} steps" + ", alternating" * alternates

    return [decay(rate) for rate in memory.rates or []] + [
        decay(each.rates[0], any(each.frequencies))
        if each.kind == "exponential" and len(each.rates) == 1
        else each.kind
        for each in memory.heads or []
    ]
