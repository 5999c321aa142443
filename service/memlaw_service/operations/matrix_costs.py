"""Approximation seconds and reply sizes of the multivariate operations, from shapes alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from memlaw_client.contract import multivariate as wire
from memlaw_client.contract.series import LONGEST_SERIES
from memlaw_service.operations.handler import NUMBER_BYTES, Fields, count_of, fields_of, items_of

MOST_SIMULATED = 2**21

_POWER_LAW_MODES = 200


class Extent(NamedTuple):
    dimension: int
    lags: int
    modes: int
    heads: int

    @classmethod
    def of_heads(cls, dimension: int, rates: Sequence[float] | None, heads: Sequence[wire.Head] | None) -> "Extent":
        laws = heads or []
        lags = max((len(each.values) for each in laws if each.kind == "coefficients"), default=0)
        modes = len(rates or []) + sum(len(each.rates) for each in laws if each.kind == "exponential")
        modes += _POWER_LAW_MODES * any(each.kind not in ("coefficients", "exponential") for each in laws)
        return cls(dimension, lags, modes, len(rates or laws))

    @classmethod
    def of(cls, memory: wire.MatrixMemory | None) -> "Extent":
        if memory is None:
            return cls(1, 0, 0, 0)
        if memory.kind == "coefficients":
            size, lags = len(memory.values[0]), len(memory.values)
            return cls(size, lags, 0, min(lags, size**2))
        size = len(memory.matrices[0] if memory.matrices else memory.output_basis or [0])
        return cls.of_heads(size, memory.rates, memory.heads)

    @property
    def frequencies(self) -> int:
        return 300 + 24 * self.lags + 6 * min(self.modes, _POWER_LAW_MODES)

    def sweep_seconds(self) -> float:
        """Of one pass over the spectrum, with a decomposition at each frequency."""
        size = self.dimension
        each = 3e-6 + 3e-8 * size**2 + 5e-10 * size**3 + (self.lags + self.modes) * (4e-8 + 2e-10 * self.heads)
        return 1e-3 + self.frequencies * each


def spectrum_seconds(*memories: wire.MatrixMemory | None) -> float:
    return 5 * Extent(*map(max, zip(*map(Extent.of, memories), strict=True))).sweep_seconds()


def kl_seconds(request: wire.MatrixKlRequest) -> float:
    own, other = Extent.of(request.memory), Extent.of(request.reference)
    states = min(own.dimension * (max(own.lags, other.lags) + own.modes + other.modes), 1024)
    joins = sum(math.log2(2 * length) for length in request.length or [])
    return spectrum_seconds(request.memory, request.reference) + joins * (2e-4 + 1e-9 * states**3)


def size_seconds(request: wire.SizeRequest) -> float:
    fits = 12 if request.tolerance else len(request.heads or [0]) * len(request.width or [0])
    each = 0.01 + Extent.of(request.memory).sweep_seconds()
    return spectrum_seconds(request.memory) + fits * each * (
        3 * max(request.heads or [4]) if request.shape != "free" else 1
    )


def path_seconds(memory: wire.MatrixMemory, rows: int) -> float:
    size, lags, modes, heads = Extent.of(memory)
    step = 2e-7 * size + 3e-10 * size * (size * (lags + heads) + modes * (heads + 1))
    return 0.6 * spectrum_seconds(memory) + rows * step


def fit_seconds(request: wire.FitRequest) -> float:
    rows, size = len(request.series), len(request.series[0]) if request.series else 1
    extent = Extent.of_heads(size, request.rates, request.heads)
    count = extent.heads or request.learn or 2
    gram = rows * size * (2e-11 * count**2 * size + 1e-9 * (count + extent.modes + extent.lags * count))
    passes = 2 if extent.heads else 40 if request.learn else 100
    return 0.02 + 1e-7 * rows * size + passes * (1e-3 + gram) + 2 * extent.sweep_seconds()


def _dimension(fields: Fields) -> int:
    memory = fields_of(fields, "memory")
    for source, name in [(fields, "series"), (memory, "values"), (memory, "matrices")]:
        if isinstance(items := source.get(name), list) and items and isinstance(items[0], list):
            return min(len(items[0]), wire.MOST_SERIES)
    return min(items_of(memory, "output_basis"), wire.MOST_SERIES)


def _most_heads(fields: Fields) -> int:
    given = fields.get("heads")
    counts = given if isinstance(given, list) else [given]
    return max((count_of({"heads": each}, "heads", default=64, most=64) for each in counts), default=64)


def size_bytes(fields: Fields) -> int:
    size, heads, memory = _dimension(fields), _most_heads(fields), fields_of(fields, "memory")
    each_head = size**2 + 20 + (items_of(memory, "values") if "values" in memory else 2048)
    return 400 * 256 + NUMBER_BYTES * (200 + 3 * size**2 + min(heads, 1024 // max(size, 1)) * each_head)


def simulate_bytes(fields: Fields) -> int:
    length = count_of(fields, "length", default=1, most=LONGEST_SERIES)
    return (NUMBER_BYTES + 3) * min(length * _dimension(fields), MOST_SIMULATED)


def fit_bytes(fields: Fields) -> int:
    heads = fields.get("heads")
    laws = [fields_of({"law": each}, "law") for each in heads] if isinstance(heads, list) else []
    echoed = sum(100 * items_of(law, name) for law in laws for name in law)
    count = max(len(laws), items_of(fields, "rates"), 12)
    return (
        3000
        + 6 * wire.LONGEST_NAME * items_of(fields, "names")
        + echoed
        + NUMBER_BYTES * (count + 4) * (_dimension(fields) ** 2 + 8)
    )


def forecast_bytes(fields: Fields) -> int:
    return count_of(fields, "horizon", default=1, most=wire.LONGEST_HORIZON) * (
        100 + 4 * NUMBER_BYTES * _dimension(fields)
    )
