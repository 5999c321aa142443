"""Every random number of a run. numpy draws them, so they are the same on each device and in each stack."""

import math
from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

import memlaw
from memlaw_service.sweeps.stack import Stack

_BLOCK = 256  # windows that are drawn together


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


def window_blocks(stack: Stack, stream: Stream, count: int) -> Iterator[NDArray[np.float32]]:
    """Windows of inputs with variance 1, oldest first. Those of a law are independent, and exactly Gaussian."""
    source, forecast, splits = generator(stream), stack.forecast(0), stack.splits
    origins, law = splits.origins(stream, count) if splits else np.empty(0, int), forecast.law.one_step
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        if splits:
            yield splits.windows(origins[start : start + size]).astype(np.float32)
        elif forecast.is_white:
            yield source.standard_normal((size, forecast.context), dtype=np.float32)
        else:
            paths = memlaw.simulate(law, forecast.context + law.differences, size, seed=int(source.integers(2**63)))
            yield (np.diff(paths.values, law.differences) / math.sqrt(forecast.scale)).astype(np.float32)


def batches(seed: int, windows: int, batch: int) -> Iterator[NDArray[np.int64]]:
    """The windows of each step, drawn with replacement."""
    source = generator(Stream.BATCHES, seed)
    while True:
        yield source.integers(windows, size=batch)
