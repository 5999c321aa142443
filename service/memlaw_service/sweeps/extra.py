"""Whether this installation can train. Finding torch does not import it."""

from importlib.util import find_spec

from memlaw_client.contract.problem import Problem
from memlaw_service.jobs.record import QUEUES, Queue

TORCH_MISSING = Problem.of(
    501, "torch_missing", "Training needs torch, which is not installed.", "Install memlaw[train], and start again."
)


def servable_queues() -> tuple[Queue, ...]:
    return QUEUES if find_spec("torch") else ("analytic",)
