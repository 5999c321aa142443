"""Small sweeps, trained in the tests' own process."""

import torch

from memlaw_client.contract.sweeps import SweepRequest
from memlaw_service.sweeps.planning import plan
from memlaw_service.sweeps.stack import StoredRun
from memlaw_worker.training.stacks import MODELS, train_stack
from memlaw_worker.training.trainer import Trainer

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
