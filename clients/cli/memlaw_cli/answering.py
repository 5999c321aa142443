"""An operation's answer, computed here or by a service."""

from pathlib import Path
from typing import Any

from memlaw_cli.errors import UsageError
from memlaw_client.contract.operation import Operation, R
from memlaw_client.contract.plots import Drawing, Format, Picture, format_of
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


def picture_format(path: Path) -> Format:
    if not (format := format_of(path)):
        raise UsageError(f"{path} does not name a kind of picture. End it in .png, .svg or .pdf.")
    return format


def save_picture(operation: Operation[Picture], body: dict[str, Any], path: Path, server: str | None) -> None:
    body = body | {"format": picture_format(path)}
    if not server:
        return answer(operation, body, None).save(path)

    from memlaw_client.client import Client
    from memlaw_client.flows import Exchange
    from memlaw_client.plot_methods import fetch_picture

    with Client(server) as client:
        return client.run(fetch_picture(Exchange.post(operation.name, body))).save(path)


def save_look_backs(plans: Panel[Any], title: str, path: Path) -> None:
    """The replies hold all that the picture shows, so it is drawn here even if a service gave them."""
    from memlaw_cli.lookback_report import look_backs_of
    from memlaw_service.plots import lookback
    from memlaw_service.plots.pictures import picture

    if not (found := look_backs_of(plans)):
        raise UsageError("A panel's picture shows its look-back windows, and no series is long enough for this lead.")
    picture(lookback.look_backs(found), title, Drawing(format=picture_format(path))).save(path)
