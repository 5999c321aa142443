"""Every random number of a run. numpy draws them, so they are the same on each device and in each stack."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Stream(IntEnum):
    """Independent sources of randomness. The splits take no seed, so all runs see the same windows (G.4)."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    DIAGNOSTIC = 3
    START = 4
    BATCHES = 5


def generator(stream: Stream, seed: int = 0) -> np.random.Generator:
    return np.random.default_rng([int(stream), seed])


def window_blocks(stream: Stream, count: int, context: int, at_once: int) -> Iterator[NDArray[np.float32]]:
    """Standard Gaussian windows, oldest input first."""
    source = generator(stream)
    for start in range(0, count, at_once):
        yield source.standard_normal((min(at_once, count - start), context), dtype=np.float32)


def batches(seed: int, windows: int, batch: int) -> Iterator[NDArray[np.int64]]:
    """The windows of each step, drawn with replacement."""
    source = generator(Stream.BATCHES, seed)
    while True:
        yield source.integers(windows, size=batch)
