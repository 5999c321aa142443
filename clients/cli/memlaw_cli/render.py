"""Replies as tables that a person can read without the paper."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from memlaw_client.contract.base import Infinite, Reply, Unattainable, Unresolved
from memlaw_client.contract.laws import Kernel, Law
from memlaw_client.contract.plan import Estimate, PlanReply, StabilityBudget

# File and column names are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)
_unbounded = Console(markup=False, highlight=False, emoji=False, width=10_000)


def show(reply: Reply, source: str | None, *, as_json: bool) -> None:
    if as_json:
        print(reply.model_dump_json(exclude_none=True, indent=2))
    elif isinstance(reply, PlanReply):
        _show_plan(reply, source)
    else:
        _show_rows(getattr(reply, "rows", [reply]))
        if note := getattr(reply, "note", None):
            console.print(note)


def text(value: Any, digits: int = 6) -> str:
    if isinstance(value, Unresolved):
        return f"below {value.at_most:.2g} (unresolved)"
    if isinstance(value, Infinite):
        return "infinite"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, wrap: bool = False) -> None:
    """Only prose is wrapped to the terminal: a number broken over two lines reads as another number."""
    table = Table(
        *(Column(header, no_wrap=header != headers[-1]) for header in headers), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in rows:
        table.add_row(*row)
    (console if wrap else _unbounded).print(table)


def _show_rows(rows: list[Reply]) -> None:
    fields = {name: field for name, field in type(rows[0]).model_fields.items() if field.annotation is not Kernel}
    print_table(list(fields), ([_cell(name, getattr(row, name)) for name in fields] for row in rows))
    for name, field in fields.items():
        if field.description:
            console.print(f"{name}: {field.description}")
    if kernel := getattr(rows[0], "kernel", None):
        if len(rows) == 1:
            _show_kernel(kernel)
        else:
            console.print("Pass --json for the kernels.")


def _cell(name: str, value: Any) -> str:
    return repr(value) if name == "contraction" else text(value, 8)


def _show_plan(plan: PlanReply, source: str | None) -> None:
    facts = [("Law", _describe(plan.law))]
    if plan.estimate:
        facts = _estimate_facts(plan.estimate, source) + facts
    share = text(100 * plan.tolerance / plan.law.variance, 3)
    facts.append(("Tolerance", f"{text(plan.tolerance, 4)} of extra mean squared error, {share}% of the variance"))
    facts += [("Warning", each.message) for each in (plan.estimate.diagnostics if plan.estimate else [])]
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for fact in facts:
        grid.add_row(*fact)
    console.print(grid)

    state, context = plan.state, plan.context
    states = f"The kernel below reaches {text(state.risk, 3)}."
    if state.modes:
        states += f" No linear recurrence with fewer than {state.modes_lower} states meets the tolerance."
    window = f"With the best weights for that window. Cutting the endless kernel needs {context.length_if_cut:,}."
    if not state.modes:
        states = window = "Always predicting the mean meets the tolerance."
    rows = [
        ("States", f"{state.modes}", states + "\n"),
        ("Context", f"{context.length:,} past values", window + "\n"),
        ("Stability margin", *_stability(plan.stability)),
    ]
    print_table(["Budget", "Needed", "Meaning"], rows, wrap=True)
    _show_kernel(state.kernel)


def _describe(law: Law) -> str:
    variance = f"innovation variance {text(law.variance, 5)}"
    if law.kind == "fractional":
        return f"fractional noise, d = {text(law.d)}, {variance}"
    return f"algebraic, weight {text(law.c)}·lag^-{text(law.alpha)} on the {law.input}, {variance}"


def _estimate_facts(estimate: Estimate, source: str | None) -> list[tuple[str, str]]:
    series = f"{source}: {estimate.length:,} values, mean {text(estimate.mean, 5)}"
    if estimate.missing:
        series += f", {estimate.missing:,} missing"
    if estimate.trend is not None:
        series += f", trend of {text(estimate.trend, 3)} a step removed"
    memory = f"d = {estimate.d:.3f}, standard error {text(estimate.standard_error, 2)} (0 is none, 0.5 the most)"
    return [("Series", series), ("Memory", memory)]


def _stability(budget: StabilityBudget) -> tuple[str, str]:
    own = ""
    if not isinstance(budget.kernel_margin, Infinite):
        own = f" The kernel's own margin is {text(budget.kernel_margin, 3)}."
    gain = f"gain {text(budget.gain, 3)}"
    if isinstance(budget.max_margin, Unattainable):
        return "out of reach", f"No margin meets the tolerance at {gain}. Raise --gain.{own}"
    if isinstance(budget.max_margin, Infinite):
        return "no limit shown", f"The floor rules no margin out at {gain}.{own}"
    who = "A recurrence" if budget.applies_to == "any_recurrence" else "A linear recurrence"
    loss = text(-100 * math.expm1(-budget.max_margin), 3)
    return (
        f"at most {text(budget.max_margin, 3)}",
        f"{who} with {gain} whose whole state fades by more than {loss}% a step misses the tolerance.{own}",
    )


def _show_kernel(kernel: Kernel) -> None:
    if not kernel.rates:
        return
    console.print("\nKernel: lag j has the weight Σ weight·exp(-rate·(j-1)). Pass --json for all digits.")
    modes = zip(kernel.weights, kernel.rates, strict=True)
    rows = ([text(weight), text(rate), text(math.log(2) / rate, 3)] for weight, rate in modes)
    print_table(["weight", "rate", "half-life in steps"], rows)
