"""Trains the stack of one stored line, and writes the row of each run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import Model
from memlaw_service.jobs.leases import Row
from memlaw_service.sweeps.stack import PROTOCOL_VERSION, Stack, fail_stack
from memlaw_worker.training.attention import AttentionModel
from memlaw_worker.training.complex import ComplexModel
from memlaw_worker.training.figures import Figures
from memlaw_worker.training.gated import GatedModel
from memlaw_worker.training.model import StackedModel
from memlaw_worker.training.ssm import StateSpaceModel
from memlaw_worker.training.theory import theory_of
from memlaw_worker.training.trainer import Trainer

MODELS: dict[Model, Callable[[Stack, torch.device], StackedModel]] = {
    "ssm": StateSpaceModel,
    "gated": GatedModel,
    "attention": AttentionModel,
    "complex": ComplexModel,
}

_DIVERGED = Problem.of(
    422,
    "diverged",
    "Its error overflowed, or ended far above where it began.",
    "Lower the rate, or keep the budgets.",
    "rate",
)
_OTHER_VERSION = Problem.of(
    409, "protocol_changed", "The worker trains by another version of the protocol.", "Submit the sweep again."
)


def train_stack(first: int, line: bytes, check: Callable[[], None]) -> list[Row]:
    """`first` is the index of the stack's first run. `check` is called often, and may raise to stop the work."""
    stack = Stack.model_validate_json(line)
    if stack.protocol.version not in (1, PROTOCOL_VERSION):
        return fail_stack(first, line, _OTHER_VERSION)
    # Until it has freed a large block, glibc returns memory after each step, and page faults take a third of the time.
    np.empty(30 * 2**20, np.uint8)
    theories = []
    for cell in range(len(stack.cells)):
        check()
        theories.append(theory_of(stack, cell))
    model = MODELS[stack.model](stack, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    trainer = Trainer(model, check)
    with _flushing_denormals():
        trained = trainer.train()
        figures, rows = Figures(model, trained, check), []
        for cell, seed in stack.places():
            check()
            diverged = {"status": "diverged", "error": _DIVERGED}
            outcome = diverged if trained.diverged[seed, cell] else {"status": "trained", **figures.of_run(cell, seed)}
            rows.append(stack.row(first, (cell, seed), theories[cell], device=model.device.type, **outcome))
        return rows


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Decays underflow all the time, which is slow. The mathematics in the same process needs them back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
