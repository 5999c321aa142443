"""The runs that are trained together, as a job stores them, and the stored row of each."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from pydantic import BaseModel, TypeAdapter

from memlaw import Coefficients, as_law
from memlaw.context.forecast import WindowForecast
from memlaw.numerics.arrays import Floats
from memlaw.series.splits import SeriesSplits
from memlaw.series.target import Target
from memlaw_client.contract.laws import Law
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import Forecast, Inputs, Model, Protocol, RunDetail, Start, Theory
from memlaw_service.jobs.leases import Row

# Raise it with any change to the models, the data or the training that changes a run.
PROTOCOL_VERSION = 2

ATTENTION_WIDTH = 32

_LAW: TypeAdapter[Law] = TypeAdapter(Law)


def forecast_of(law: Law, protocol: Protocol) -> WindowForecast:
    """Equal arguments give the same object for a while, so that the searches on it can be kept."""
    return _forecast(law.model_dump_json(), protocol.context, protocol.lead, protocol.predict, protocol.version)


@lru_cache(16)
def _forecast(wire: str, context: int, lead: int, predict: Forecast, version: int) -> WindowForecast:
    law = as_law(_LAW.validate_json(wire))
    # Version 1 applied every kernel to white noise, and its unfinished sweeps go on that way.
    if version == 1 and not law.reads_innovations:
        law = Coefficients(law.first_coefficients(context))
    return WindowForecast(law, context, lead, predict)


class StoredSeries(BaseModel):
    """What follows the fitted law, and where its validation and its test part begin."""

    values: list[float | None]
    cuts: list[int]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    def splits(self, law: Law, protocol: Protocol) -> SeriesSplits:
        values, target = np.array(self.values, dtype=float), Target(protocol.lead, protocol.predict)
        return SeriesSplits(as_law(law), values, self.cuts, protocol.context, target)


class Cell(BaseModel):
    """One configuration of a stack's model."""

    number: int
    """Its place in the sweep. A cell's runs are stored next to each other, even across stacks."""
    names: dict[str, list[int]]
    """The seeds that each name of its target asks for."""
    law: int
    """An index into the stack's laws."""
    width: int
    contraction: float | None
    start: Start


class StoredRun(BaseModel):
    """Stands alone, because a job's input is dropped when it ends."""

    model: Model
    cell: Cell
    protocol: Protocol
    theory: Theory | None
    run: RunDetail


class Stack(BaseModel):
    """A run for each cell and seed. They share their windows, so there is one law unless all read white noise."""

    model: Model
    protocol: Protocol
    laws: list[Law]
    cells: list[Cell]
    seeds: list[int]
    series: StoredSeries | None = None

    @cached_property
    def _forecasts(self) -> list[WindowForecast]:
        return [forecast_of(law, self.protocol) for law in self.laws]

    def forecast(self, cell: int) -> WindowForecast:
        return self._forecasts[self.cells[cell].law]

    @property
    def kernels(self) -> Floats:
        """The best weights for each cell, from lag 1 on."""
        return np.array([self.forecast(cell).weights for cell in range(len(self.cells))])

    @cached_property
    def splits(self) -> SeriesSplits | None:
        return self.series.splits(self.laws[0], self.protocol) if self.series else None

    @property
    def inputs(self) -> Inputs:
        return "series" if self.series else "white" if self.forecast(0).is_white else "process"

    @cached_property
    def _series_variance(self) -> float:
        assert self.splits
        return float(np.mean(self.splits.targets[self.splits.origins(0, self.protocol.train)] ** 2))

    def variance(self, cell: int) -> float:
        """Of a cell's target."""
        return self._series_variance if self.series else self.forecast(cell).variance

    def places(self) -> Iterator[tuple[int, int]]:
        """The positions of each run's cell and seed, in the order of their rows."""
        return ((cell, seed) for cell in range(len(self.cells)) for seed in range(len(self.seeds)))

    def hash_of(self, cell: Cell, seed: int) -> str:
        configuration = cell.model_dump(include={"width", "contraction", "start"}) | {
            "model": self.model,
            "law": self.laws[cell.law].model_dump(),
            "seed": seed,
            "protocol": self.protocol.model_dump(exclude={"lead", "predict"} if self.protocol.version == 1 else None),
        }
        if self.series:
            configuration["series"] = self.series.digest
        return hashlib.sha256(json.dumps(configuration, sort_keys=True).encode()).hexdigest()

    def row(self, first: int, place: tuple[int, int], theory: Theory | None, **outcome: object) -> Row:
        """The stored row of one run, where the stack's first has the index `first`."""
        cell, seed = self.cells[place[0]], self.seeds[place[1]]
        identity = {"index": first + place[0] * len(self.seeds) + place[1], "seed": seed}
        run = RunDetail.model_validate(identity | outcome | {"hash": self.hash_of(cell, seed)})
        stored = StoredRun(model=self.model, cell=cell, protocol=self.protocol, theory=theory, run=run)
        return stored.model_dump_json().encode(), run.error


def fail_stack(first: int, line: bytes, problem: Problem) -> list[Row]:
    stack = Stack.model_validate_json(line)
    return [stack.row(first, place, None, status="failed", error=problem) for place in stack.places()]
