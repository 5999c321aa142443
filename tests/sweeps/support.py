"""Small sweeps, trained in the tests' own process."""

import itertools

import torch

from memlaw_client.contract.sweeps import SweepRequest
from memlaw_service.sweeps.planning import plan
from memlaw_service.sweeps.stack import StoredRun
from memlaw_service.sweeps.summary import row_of
from memlaw_worker.training.stacks import MODELS, train_stack
from memlaw_worker.training.trainer import Trainer

FRACTIONAL = {"kind": "fractional", "d": 0.3}
SMALL = {"context": 12, "batch": 16, "train": 300, "validation": 40, "test": 60, "diagnostic": 50, "steps": 50}


def stacks_of(**fields):
    return plan(SweepRequest.model_validate(SMALL | fields), time_limit=600)


def stack_of(**fields):
    (stack,) = stacks_of(**fields)
    return stack


def model_of(stack):
    return MODELS[stack.model](stack, torch.device("cpu"))


def trainer_of(stack):
    return Trainer(model_of(stack))


def trained(stack):
    rows = train_stack(0, stack.model_dump_json().encode(), lambda: None)
    return [StoredRun.model_validate_json(row) for row, _ in rows]


def rows_of(**fields):
    """Each row, with the details of its first run."""
    runs = [each for stack in stacks_of(**fields) for each in trained(stack)]
    groups = [list(group) for _, group in itertools.groupby(runs, lambda each: each.cell.number)]
    return [(row_of(next(iter(group[0].cell.names)), group), group[0].run) for group in groups]
