"""memlaw audit"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from memlaw_cli.answering import answer
from memlaw_cli.audit_report import printable, show_audit
from memlaw_cli.errors import UsageError
from memlaw_cli.options import LawOptions, OutputOptions, json_option
from memlaw_cli.pictures import check_picture, save_audit
from memlaw_client.contract.layers import MOST_LAYERS, AuditReply
from memlaw_client.contract.operations import OPERATIONS

_MOST_NUMBERS = 2**20  # in one request, which keeps a large model within the limit on a body


def audit(
    checkpoint: Path | None = None,
    /,
    *,
    layer: str | None = None,
    gain: float | None = None,
    horizon: float | None = None,
    law: LawOptions | None = None,
    output: OutputOptions | None = None,
    plot: Annotated[Path | None, Parameter(group="Output")] = None,
) -> None:
    """How far back a model's layers reach, and with a law, what their timescales can do for it.

    Parameters
    ----------
    checkpoint
        A safetensors file or folder with Mamba, Mamba-2, S4D or LRU layers.
    layer
        In place of that, one layer's timescales, for a row on each of its channels. As JSON or @FILE.
    gain
        The gain at which to give each channel's stability floor, with --layer. By default it suits the risk.
    horizon
        Count only the lags up to this one. It needs innovations as input.
    plot
        Also draw it, into a file that ends in .png, .svg or .pdf.
    """
    if (checkpoint is None) == (layer is None):
        raise UsageError("Give either a CHECKPOINT or --layer.")
    if plot:
        check_picture(plot, checkpoint)
    output = output or OutputOptions()
    body = {"law": (law or LawOptions()).body(), "gain": gain, "horizon": horizon}
    if checkpoint:
        reply, skipped = _of_checkpoint(checkpoint, body, output.server)
    else:
        reply, skipped = (
            answer(OPERATIONS["audit"], body | {"layer": json_option("layer", layer or "")}, output.server),
            {},
        )
    show_audit(reply, output)
    for name, reason in skipped.items():
        print(printable(f"Skipped {name or 'the layer'}: {reason}"), file=sys.stderr)
    if plot:
        save_audit(reply, checkpoint, plot)


def _of_checkpoint(path: Path, body: dict[str, Any], server: str | None) -> tuple[AuditReply, dict[str, str]]:
    """The files are read here, so a service gets only the timescales."""
    from memlaw import InputError, read_checkpoint

    try:
        found = read_checkpoint(path)
    except InputError as error:
        raise UsageError(printable(f"{error.cause} {error.remedy}")) from None
    replies = [answer(OPERATIONS["audit"], body | {"layers": each}, server) for each in _groups(found.layers)]
    layers = [each for reply in replies for each in reply.layers or []]
    noted = next((each for each in replies if each.step_note), replies[0])
    return noted.model_copy(update={"layers": layers, "skipped": found.skipped}), found.skipped


def _groups(layers: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    group, numbers = dict[str, Any](), 0
    for name, layer in layers.items():
        size = sum(getattr(each, "size", 0) for each in layer.values())
        if group and (numbers + size > _MOST_NUMBERS or len(group) == MOST_LAYERS):
            yield group
            group, numbers = {}, 0
        group[name], numbers = layer, numbers + size
    yield group
