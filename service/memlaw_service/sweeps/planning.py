"""From a sweep's request to the stacks of its job. What could not finish is refused here, before it starts."""

import itertools
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import partial

from pydantic import ValidationError

from memlaw import InputError
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SweepRequest
from memlaw_service.operations.bulk import too_bulky
from memlaw_service.operations.lines import Lines
from memlaw_service.operations.validation import input_problem, validation_problem
from memlaw_service.sweeps import costs
from memlaw_service.sweeps.grid import Key, Sweep, resolve, seeds_of
from memlaw_service.sweeps.stack import Cell, Stack

# Long enough for stacking to pay, and short enough to spread over workers and to lose little with one.
_STACK_SECONDS = 8.0
# With the libraries' own 0.5 GB, these keep a worker under 2 GB.
_DATA_BYTES = 768 * 2**20
_WORKING_BYTES = 384 * 2**20
_STORED_BYTES = 4 * 2**20
_LAW_BYTES = 64 * 2**20
_MOST_CHECKPOINTS = 10_000


def sweep_lines(body: bytes, time_limit: float) -> Lines | Problem:
    if refusal := too_bulky(body):
        return refusal
    try:
        stacks = plan(SweepRequest.model_validate_json(body), time_limit)
    except ValidationError as failure:
        return validation_problem(SweepRequest, failure)
    except InputError as error:
        return input_problem(error)
    return Lines(
        b"\n".join(stack.model_dump_json().encode() for stack in stacks),
        sum(len(stack.seeds) * _stored_bytes(stack, cell) for stack in stacks for cell in stack.cells),
        [len(stack.cells) * len(stack.seeds) for stack in stacks],
    )


def _stored_bytes(stack: Stack, cell: Cell) -> int:
    texts = cell.model_dump_json() + (stack.laws[0].model_dump_json() if stack.series else "")
    return costs.stored_bytes(stack.model, stack.protocol, cell.width) + len(texts.encode())


def plan(request: SweepRequest, time_limit: float) -> list[Stack]:
    """A stack holds whole configurations, or some seeds of one. So the runs of a row are stored side by side."""
    sweep = resolve(request)
    for key in sweep.wanted:
        _check(sweep, key, time_limit)
    numbers = {key: number for number, key in enumerate(sweep.wanted)}

    def shared(key: Key) -> tuple[str, int | None, list[int]]:
        """Laws that read white noise have the same windows."""
        return key.model, None if sweep.inputs_of(key) == "white" else key.law, seeds_of(sweep.wanted[key])

    groups = [
        group
        for (*_, seeds), keys in itertools.groupby(numbers, shared)
        for group in _split(sweep, list(keys), seeds, time_limit)
    ]
    series_bytes = len(sweep.series.model_dump_json()) if sweep.series else 0
    law_bytes = [len(law.model_dump_json()) + series_bytes for law in sweep.laws]
    if (size := sum(law_bytes[law] for keys, _ in groups for law in {key.law for key in keys})) > _LAW_BYTES:
        field, remedy = ("series", "Shorten it") if sweep.series else ("targets", "Cut the laws at the context")
        cause = f"Each stack of runs stores its {field}, which would take {size / 2**20:,.0f} MiB in all."
        raise InputError("sweep_too_large", field, cause, f"{remedy}, or split the sweep.")
    return [_stack(sweep, {key: numbers[key] for key in keys}, seeds) for keys, seeds in groups]


def _check(sweep: Sweep, key: Key, time_limit: float) -> None:
    protocol = sweep.protocols[key.model]
    if (size := costs.data_bytes(protocol)) > _DATA_BYTES:
        most = _DATA_BYTES // (protocol.context * costs.item_bytes(protocol))
        cause = f"The windows would take {size / 2**20:,.0f} MiB, and a worker holds {_DATA_BYTES // 2**20} MiB."
        remedy = f"Keep train, validation and test to {most:,} windows in all, or shorten the context."
        raise InputError("sweep_too_large", "train", cause, remedy)
    if costs.checkpoints(protocol) > _MOST_CHECKPOINTS + 1:
        cause = f"It gives more than {_MOST_CHECKPOINTS:,} checkpoints."
        raise InputError("sweep_too_large", "validate_every", cause, "Validate less often.")
    if (seconds := _seconds(sweep, [key], 1)) > time_limit:
        cause = f"One {key.model} run of width {key.width} would take about {seconds:,.0f} seconds."
        remedy = (
            f"The limit is {time_limit:,.15g}. Lower the steps, batch, context or split sizes, "
            "or have the operator raise MEMLAW_TIME_LIMIT_SECONDS."
        )
        raise InputError("sweep_too_large", "steps", cause, remedy)


def _fixed_seconds(sweep: Sweep, key: Key) -> float:
    return costs.stack_seconds(key.model, sweep.protocols[key.model], sweep.inputs_of(key))


def _seconds(sweep: Sweep, keys: list[Key], seeds: int) -> float:
    model, inputs, protocol = keys[0].model, sweep.inputs_of(keys[0]), sweep.protocols[keys[0].model]
    widths = [key.width for key in keys]
    padded = [max(widths)] * len(keys) if model in costs.LINEAR_MODELS else widths
    runs = sum(
        costs.run_seconds(model, protocol, inputs, width, key.contraction)
        for key, width in zip(keys, padded, strict=True)
    )
    states = sum(
        costs.state_seconds(model, protocol.context, width) for _, width in {(key.law, key.width) for key in keys}
    )
    capped = {(key.law, key.contraction, key.width if inputs == "white" else None) for key in keys}
    theory = states + len(capped) * costs.capped_seconds(model, protocol.context)
    return _fixed_seconds(sweep, keys[0]) + theory + seeds * (costs.seed_seconds(model, protocol) + runs)


def _split(sweep: Sweep, keys: list[Key], seeds: list[int], time_limit: float) -> Iterator[tuple[list[Key], list[int]]]:
    model, protocol = keys[0].model, sweep.protocols[keys[0].model]
    # A stack whose own cost is large needs as much work again to be worth it.
    shared = _fixed_seconds(sweep, keys[0]) + costs.seed_seconds(model, protocol) * min(len(seeds), 4)
    longest = min(max(_STACK_SECONDS, 4 * shared), time_limit / 4)

    def fits(group: list[Key], count: int) -> bool:
        runs, widest = len(group) * count, max(key.width for key in group)
        return runs == 1 or (
            # One attention run fills the processor by itself.
            model != "attention"
            and _seconds(sweep, group, count) <= longest
            and runs * costs.run_bytes(model, protocol, widest) <= _WORKING_BYTES
            and runs * costs.stored_bytes(model, protocol, widest) <= _STORED_BYTES
        )

    def largest(most: int, fit: Callable[[int], bool]) -> int:
        return max(bisect(range(1, most + 1), False, key=lambda size: not fit(size)), 1)

    while keys:
        size = largest(len(keys), lambda size: fits(keys[:size], len(seeds)))  # noqa: B023
        group, keys = keys[:size], keys[size:]
        count = largest(len(seeds), partial(fits, group))
        yield from ((group, seeds[first : first + count]) for first in range(0, len(seeds), count))


def _stack(sweep: Sweep, numbers: dict[Key, int], seeds: list[int]) -> Stack:
    laws, model = list(dict.fromkeys(key.law for key in numbers)), next(iter(numbers)).model
    cells = [
        Cell(
            number=number,
            names=sweep.wanted[key],
            law=laws.index(key.law),
            width=key.width,
            contraction=key.contraction,
            start=key.start,
        )
        for key, number in numbers.items()
    ]
    return Stack(
        model=model,
        protocol=sweep.protocols[model],
        laws=[sweep.laws[law] for law in laws],
        cells=cells,
        seeds=seeds,
        series=sweep.series,
    )
