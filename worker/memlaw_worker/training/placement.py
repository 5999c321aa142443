"""Fits a stack onto its process's device: whole if the memory allows, and otherwise in parts."""

import re
from collections.abc import Callable

import torch

from memlaw_client.contract.problem import Problem
from memlaw_service.jobs.leases import Row
from memlaw_service.logs import log
from memlaw_service.sweeps.stack import Stack, fail_stack
from memlaw_worker.training.stacks import train_stack

# Only torch's GPU allocator has an exception of its own. The driver, cuBLAS and the CPU raise plain ones.
_NO_MEMORY = re.compile(r"out of memory|ALLOC_FAILED|can't allocate memory")

_RUN_TOO_LARGE = Problem.of(
    422,
    "out_of_memory",
    "This run does not fit in the memory of the worker's device, even alone.",
    "Lower the context, the width or the number of windows, or free the device's memory.",
)


def train_on_own_device(process: int, first: int, line: bytes, check: Callable[[], None]) -> list[Row]:
    """`train_stack` on the GPU of the process with that number. A worker's processes take the GPUs in turn."""
    if torch.cuda.is_available():
        torch.cuda.set_device(process % torch.cuda.device_count())
    return _train_in_parts(first, line, check)


def _train_in_parts(first: int, line: bytes, check: Callable[[], None]) -> list[Row]:
    """A run's result does not depend on its stack, so splitting changes no row."""
    try:
        return train_stack(first, line, check)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
    finally:
        torch.cuda.empty_cache()
    # Only here, past the handler, has the traceback let go of the failed attempt's tensors.
    stack = Stack.model_validate_json(line)
    log.warning("stack_out_of_memory index=%d runs=%d", first, len(stack.cells) * len(stack.seeds))
    # A cell's rows are adjacent, so its seeds are parted last.
    field = "cells" if len(stack.cells) > 1 else "seeds"
    whole = getattr(stack, field)
    if len(whole) == 1:
        return fail_stack(first, line, _RUN_TOO_LARGE)
    rows: list[Row] = []
    for half in whole[: len(whole) // 2], whole[len(whole) // 2 :]:
        rows += _train_in_parts(
            first + len(rows), stack.model_copy(update={field: half}).model_dump_json().encode(), check
        )
    return rows
