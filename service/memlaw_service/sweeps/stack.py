"""The runs that are trained together, as a job stores them, and the stored row of each."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from memlaw import as_law
from memlaw.numerics.arrays import Floats
from memlaw_client.contract.laws import Law
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import Model, Protocol, RunDetail, Start, Theory
from memlaw_service.jobs.leases import Row

# Raise it with any change to the models, the data or the training that changes a run.
PROTOCOL_VERSION = 1

ATTENTION_WIDTH = 32


def kernel_of(law: Law, context: int, field: str = "law") -> Floats:
    return np.array(as_law(law, field).first_coefficients(context), dtype=float)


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
    """A run for each cell and seed."""

    model: Model
    protocol: Protocol
    laws: list[Law]
    cells: list[Cell]
    seeds: list[int]

    @cached_property
    def kernels(self) -> Floats:
        """The target of each cell, from lag 1 on."""
        return np.array([kernel_of(law, self.protocol.context) for law in self.laws])[[cell.law for cell in self.cells]]

    def places(self) -> Iterator[tuple[int, int]]:
        """The positions of each run's cell and seed, in the order of their rows."""
        return ((cell, seed) for cell in range(len(self.cells)) for seed in range(len(self.seeds)))

    def hash_of(self, cell: Cell, seed: int) -> str:
        configuration = cell.model_dump(include={"width", "contraction", "start"}) | {
            "model": self.model,
            "law": self.laws[cell.law].model_dump(),
            "seed": seed,
            "protocol": self.protocol.model_dump(),
        }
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
