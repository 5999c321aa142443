"""An operation's answer, computed here or by a service."""

from typing import Any

from memlaw_client.contract.operation import Operation, R
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError, error_for
from memlaw_frames import Panel


def answer(operation: Operation[R], body: dict[str, Any], server: str | None) -> R:
    if server:
        from memlaw_client.calls import call
        from memlaw_client.client import Client

        with Client(server) as client:
            return client.run(call(operation, **body))

    from memlaw_client.wire import encode
    from memlaw_service.operations import registry

    outcome = registry.answer(operation.name, encode(operation.name, body))
    if isinstance(outcome, Problem):
        raise error_for(outcome)
    return operation.reply.model_validate_json(outcome)


def answer_each(operation: Operation[R], body: dict[str, Any], server: str | None) -> Panel[R]:
    """For a body whose series is a panel. A service runs it as one job."""
    from memlaw_client.client import Client
    from memlaw_client.panels import bodies, call_for_each

    if server:
        with Client(server) as client:
            return client.run(call_for_each(operation, body["series"], body))
    answers = Panel[R]()
    return answers.fill(
        bodies(body["series"], body, answers), lambda _, own: answer(operation, own, None), ProblemError
    )
