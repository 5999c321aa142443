"""Functions whose modules need the mathematics. Each is imported when it is called, in a thread or a helper."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SweepRow
from memlaw_service.operations.lines import Lines
from memlaw_service.operations.registry import load_handlers


def _call(place: str, *arguments: object) -> Any:
    load_handlers()
    return pkgutil.resolve_name(f"memlaw_service.sweeps.{place}")(*arguments)


sweep_lines: Callable[..., Lines | Problem] = partial(_call, "planning:sweep_lines")
sweep_page: Callable[..., bytes] = partial(_call, "reading:page")
run_detail: Callable[..., bytes] = partial(_call, "reading:run_detail")
rows_to_draw: Callable[..., list[SweepRow]] = partial(_call, "drawing:rows_to_draw")
draw_sweep: Callable[..., bytes | Problem] = partial(_call, "drawing:draw_sweep")
