"""Pictures into files. The HTTP library and the drawing are imported only when they are needed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from memlaw_cli.answering import answer
from memlaw_cli.errors import UsageError
from memlaw_cli.files import check_output
from memlaw_client.contract.layers import AuditReply
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.plots import LONGEST_TITLE, Drawing, Format, Picture, format_of
from memlaw_frames import Panel

if TYPE_CHECKING:
    from memlaw_service.plots import chart


def picture_format(path: Path) -> Format:
    if not (format := format_of(path)):
        raise UsageError(f"{path} does not name a kind of picture. End it in .png, .svg or .pdf.")
    return format


def check_picture(path: Path, read: Path | None) -> None:
    """Before the work, so that none of it is lost to a wrong name."""
    picture_format(path)
    check_output(path, read)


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
    from memlaw_cli.lookback_report import look_backs_of
    from memlaw_service.plots import lookback

    if not (found := look_backs_of(plans)):
        raise UsageError("A panel's picture shows its look-back windows, and no series is long enough for this lead.")
    _draw_here(lookback.look_backs(found), title, path)


def save_audit(reply: AuditReply, checkpoint: Path | None, path: Path) -> None:
    from memlaw_service.plots import layers

    _draw_here(layers.panels(reply), checkpoint.resolve().name[:LONGEST_TITLE] if checkpoint else layers.TITLE, path)


def _draw_here(panels: "list[chart.Panel]", title: str, path: Path) -> None:
    """For a reply that holds all that its picture shows, even if a service gave it."""
    from memlaw_service.plots.pictures import picture

    picture(panels, title, Drawing(format=picture_format(path))).save(path)
