"""A cap on the memory that a computation may take, so that it fails alone instead of the system killing a process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memlaw_client.contract.problem import Problem

OUT_OF_MEMORY = Problem.of(
    422,
    "out_of_memory",
    "It needs more memory than one computation may take.",
    "Split the request, or have the operator raise MEMLAW_MEMORY_LIMIT.",
)


@contextmanager
def memory_limited(most_bytes: int) -> Iterator[None]:
    """Inside, taking more than `most_bytes` beyond what the process has raises MemoryError. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    # The sixth figure counts the pages of data and stack.
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = held + most_bytes if soft == resource.RLIM_INFINITY else min(held + most_bytes, soft)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
