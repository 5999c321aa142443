"""An audit as tables of layers."""

from memlaw_cli.csv_output import print_csv
from memlaw_cli.options import OutputOptions
from memlaw_cli.render import console, print_table, show_tables, text
from memlaw_cli.report import show
from memlaw_client.contract.base import Reply, Unresolved
from memlaw_client.contract.layers import AuditReply, LayerRow

_REACH = """\
shortest, median, longest: Timescales, the steps in which a mode fades by the factor e.
margin: The slowest rate, which is 1/longest.
reach: Beyond this lag every mode has faded to less than 1%. Beyond the median reach, half the channels have."""
_RISKS = """\
any weights: The least excess risk of any readout of all the layer's decays. It can need weights that no float holds.
moderate: The risk of a readout with moderate weights, on up to 256 of those decays.
best, median, worst: The least risk of one channel alone, among those scored: an even spread, slowest to fastest."""


def show_audit(reply: AuditReply, output: OutputOptions) -> None:
    layers = reply.layers or []
    if output.json or (output.csv and reply.rows):
        return show(reply, None, output)
    if output.csv:
        return print_csv(Reply.model_validate({"rows": layers}))
    if reply.rows:
        show_tables(reply)
    headers = ["layer", "kind", "channels", "modes", "shortest", "median", "longest", "margin", "reach", "median reach"]
    print_table(headers, map(_reach, layers))
    console.print(_REACH)
    if reply.zero_risk is not None:
        print_table(["layer", "any weights", "moderate", "best", "median", "worst", "scored"], map(_risks, layers))
        console.print(f"{_RISKS}\nPredicting zero has the risk {text(reply.zero_risk, 3)}.")
    for note in filter(None, (reply.floor_note, reply.step_note)):
        console.print(note)
    return None


def printable(name: str) -> str:
    """A file's names must not control the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name)


def _reach(layer: LayerRow) -> list[str]:
    steps = [
        *map(_steps, layer.timescales[::2]),
        text(layer.margin, 3),
        _steps(layer.reach),
        _steps(layer.median_reach),
    ]
    return [printable(layer.name) or "-", layer.kind, text(layer.channels), text(layer.modes), *steps]


def _steps(count: float) -> str:
    return text(round(count)) if 100 <= count < 1e9 else text(count, 3)


def _risks(layer: LayerRow) -> list[str]:
    risks = layer.risk, layer.readout_risk, layer.best_channel_risk, layer.median_channel_risk, layer.worst_channel_risk
    cells = (f"at most {each.at_most:.2g}" if isinstance(each, Unresolved) else text(each, 3) for each in risks)
    return [printable(layer.name) or "-", *cells, text(layer.channels_scored)]
