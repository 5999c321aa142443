"""Numbers, rows and kernels as tables for a terminal."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from memlaw_client.contract.base import Infinite, Reply, Unattainable, Unresolved
from memlaw_client.contract.laws import Kernel

# File and column names are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)
_unbounded = Console(markup=False, highlight=False, emoji=False, width=10_000)

Facts = list[tuple[str, str]]

_MOST_LAGS = 32
_MOST_MODES = 128


def show_tables(reply: Reply) -> None:
    """Any reply, by its fields."""
    if rows := getattr(reply, "rows", None):
        show_rows(rows)
        show_facts(reply)
    else:
        show_facts(reply)
        _show_lags(reply)
        _show_kernels(reply)


def show_grid(facts: Facts) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for fact in facts:
        grid.add_row(*fact)
    console.print(grid)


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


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


def show_rows(rows: list[Reply]) -> None:
    fields = _fields(rows, lambda value: not isinstance(value, Kernel))
    print_table(list(fields), ([_cell(name, getattr(row, name)) for name in fields] for row in rows))
    _explain(fields)
    if len(rows) == 1:
        _show_kernels(rows[0])
    elif _fields(rows, lambda value: isinstance(value, Kernel)):
        console.print("Pass --json for the kernels.")


def show_facts(reply: Reply) -> None:
    """The single values of a reply."""
    if note := getattr(reply, "note", None):
        console.print(note)
    elif fields := _fields(
        [reply], lambda value: isinstance(value, str | int | float | Infinite | Unresolved | Unattainable)
    ):
        print_table(list(fields), [[_cell(name, getattr(reply, name)) for name in fields]])
        _explain(fields)


def thinned(count: int) -> list[int]:
    """The first of 1 to count, the powers of 2, and the last."""
    return [step for step in range(1, count + 1) if step <= _MOST_LAGS or step == count or step.bit_count() == 1]


def _show_lags(reply: Reply) -> None:
    """The lists of a reply, which have an entry for each lag. Long ones are thinned."""
    if not (fields := _fields([reply], lambda value: isinstance(value, list) and bool(value))):
        return
    if fields.pop("path_weights", None):
        console.print("The weights are those of the last lead. Pass --csv or --json for every lead's.")
    columns = [getattr(reply, name) for name in fields]
    count = len(columns[0])
    lags = thinned(count)
    print_table(["lag", *fields], ([text(lag), *(text(each[lag - 1], 8) for each in columns)] for lag in lags))
    _explain(fields)
    if len(lags) < count:
        console.print("Pass --json for every lag.")


def _show_kernels(reply: Reply) -> None:
    for name in _fields([reply], lambda value: isinstance(value, Kernel)):
        show_kernel(getattr(reply, name), name.replace("_", " ").capitalize())


def _cell(name: str, value: Any) -> str:
    if isinstance(value, list):
        # The rows of a matrix line up only at a fixed width.
        return " ".join(f"{text(each):<12}" for each in value)
    return repr(value) if name == "contraction" else text(value, 8)


def show_kernel(kernel: Kernel, title: str = "Kernel") -> None:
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
