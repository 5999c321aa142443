"""Replies as tables that a person can read without the paper."""

import math
from collections.abc import Callable, Iterable, Sequence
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

_MOST_LAGS = 32
_MOST_MODES = 128


def show(reply: Reply, source: str | None, *, as_json: bool) -> None:
    if as_json:
        print(reply.model_dump_json(exclude_none=True, indent=2))
    elif isinstance(reply, PlanReply):
        _show_plan(reply, source)
    elif rows := getattr(reply, "rows", None):
        _show_rows(rows)
        _show_facts(reply)
    else:
        _show_facts(reply)
        _show_lags(reply)
        _show_kernels(reply)


def text(value: Any, digits: int = 6) -> str:
    if isinstance(value, Unresolved):
        return f"below {value.at_most:.2g} (unresolved)"
    if isinstance(value, Infinite):
        return "infinite"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, list):
        return "  ".join(text(each, digits) for each in value)
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, wrap: bool = False) -> None:
    """Only prose is wrapped to the terminal: a number broken over two lines reads as another number."""
    table = Table(
        *(Column(header, no_wrap=header != headers[-1]) for header in headers), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in rows:
        table.add_row(*row)
    (console if wrap else _unbounded).print(table)


def _fields(replies: Sequence[Reply], is_wanted: Callable[[Any], bool]) -> dict[str, str | None]:
    """The description of each field for which some reply has a wanted value."""
    return {
        name: field.description
        for name, field in type(replies[0]).model_fields.items()
        if any((value := getattr(each, name)) is not None and is_wanted(value) for each in replies)
    }


def _explain(fields: dict[str, str | None]) -> None:
    for name, description in fields.items():
        if description:
            console.print(f"{name}: {description}")


def _show_rows(rows: list[Reply]) -> None:
    fields = _fields(rows, lambda value: not isinstance(value, Kernel))
    print_table(list(fields), ([_cell(name, getattr(row, name)) for name in fields] for row in rows))
    _explain(fields)
    if len(rows) == 1:
        _show_kernels(rows[0])
    elif _fields(rows, lambda value: isinstance(value, Kernel)):
        console.print("Pass --json for the kernels.")


def _show_facts(reply: Reply) -> None:
    """The single values of a reply."""
    if note := getattr(reply, "note", None):
        console.print(note)
    elif fields := _fields([reply], lambda value: not isinstance(value, Kernel | list)):
        print_table(list(fields), [[_cell(name, getattr(reply, name)) for name in fields]])
        _explain(fields)


def _show_lags(reply: Reply) -> None:
    """The lists of a reply, which have an entry for each lag. Long ones are thinned."""
    if not (fields := _fields([reply], lambda value: isinstance(value, list) and bool(value))):
        return
    columns = [getattr(reply, name) for name in fields]
    count = len(columns[0])
    lags = [lag for lag in range(1, count + 1) if lag <= _MOST_LAGS or lag == count or lag.bit_count() == 1]
    print_table(["lag", *fields], ([text(lag), *(text(each[lag - 1], 8) for each in columns)] for lag in lags))
    _explain(fields)
    if len(lags) < count:
        console.print("Pass --json for every lag.")


def _show_kernels(reply: Reply) -> None:
    for name in _fields([reply], lambda value: isinstance(value, Kernel)):
        _show_kernel(getattr(reply, name), name.replace("_", " ").capitalize())


def _cell(name: str, value: Any) -> str:
    if isinstance(value, list):
        # The rows of a matrix line up only at a fixed width.
        return " ".join(f"{text(each):<12}" for each in value)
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
    match law.kind:
        case "fractional":
            words = f"{'ARFIMA' if law.ar or law.ma else 'fractional noise'}, d = {text(law.d)}"
            words += f", on the series differenced {law.differences} time(s)" if law.differences else ""
        case "poles":
            words = "poles: " + ", ".join(
                f"d = {text(each.d)} at frequency {text(each.frequency)}" for each in law.poles
            )
        case "seasonal":
            words = f"seasonal, d = {text(law.d)} with period {law.period}"
        case "algebraic":
            words = f"algebraic, weight {text(law.c)}·lag^-{text(law.alpha)} on the {law.input}"
        case "mixture":
            words = f"a mixture of {len(law.terms)} power laws on the {law.input}"
        case "exponential":
            words = f"{len(law.rates)} exponential modes on the {law.input}"
        case "coefficients":
            words = f"{len(law.values):,} coefficients on the {law.input}"
    terms = "".join(f", {name} {text(getattr(law, name))}" for name in ("ar", "ma") if getattr(law, name, None))
    return f"{words}{terms}, innovation variance {text(law.variance, 5)}"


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


def _show_kernel(kernel: Kernel, title: str = "Kernel") -> None:
    if not kernel.rates:
        return
    if len(kernel.rates) > _MOST_MODES:
        console.print(f"\nPass --json for the kernel's {len(kernel.rates):,} modes.")
        return
    columns = {"weight": kernel.weights, "rate": kernel.rates}
    formula = "weight·exp(-rate·(j-1))"
    if kernel.frequencies and kernel.phases:
        columns |= {"frequency": kernel.frequencies, "phase": kernel.phases}
        formula += "·cos(frequency·(j-1) + phase). A frequency between 0 and π takes two states"
    console.print(f"\n{title}: lag j has the weight Σ {formula}. Pass --json for all digits.")
    half_lives = [text(math.log(2) / rate, 3) for rate in kernel.rates]
    rows = zip(*(map(text, column) for column in columns.values()), half_lives, strict=True)
    print_table([*columns, "half-life in steps"], rows)
