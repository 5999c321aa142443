"""`memlaw sweep`"""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from memlaw_cli.answering import picture_format
from memlaw_cli.errors import UsageError
from memlaw_cli.files import read_text
from memlaw_cli.following import check_output, conclude, following
from memlaw_cli.options import json_option
from memlaw_client.client import Client
from memlaw_client.contract.sweeps import SWEEPS, Model, Precision, Preset, Start
from memlaw_client.export import opened
from memlaw_client.job_methods import of_operation
from memlaw_client.sweep_methods import SweepResult

Format = Literal["table", "json", "csv"]

_MANY = Parameter(negative="", consume_multiple=True)
_FORMATS_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".json": "json"}


@Parameter(name="*", group="Sweep")
@dataclass(frozen=True, kw_only=True)
class SweepOptions:
    preset: Preset | None = None
    """The paper's 191 runs, or a few that take seconds. Other options override a preset's."""
    models: Annotated[list[Model] | None, _MANY] = None
    """The default is ssm and gated."""
    targets: Annotated[list[str] | None, _MANY] = None
    """Each is algebraic (the default), matched, slower, or JSON or @FILE with a law, or with a name and a law."""
    widths: Annotated[list[int] | None, _MANY] = None
    """Numbers of recurrent states. The default is 16."""
    contractions: Annotated[list[float] | None, _MANY] = None
    """Caps on the decay of the state. The default is 0.8."""
    starts: Annotated[list[Start] | None, _MANY] = None
    """How the ssm begins: random (the default), or at the best kernel of its class."""
    seeds: Annotated[list[int] | None, _MANY] = None
    """The seeds themselves. The default is 0 1 2."""
    context: int | None = None
    """The length of a window, up to 4,096. The default is 64."""
    steps: int | None = None
    """Steps of Adam for every model. The default is the paper's for each."""
    rate: float | None = None
    """The learning rate for every model. The default is the paper's for each."""
    batch: int | None = None
    """Windows in a step. The default is 128."""
    budgets: str | None = None
    """none, or JSON with any of input, readout, gate, value and scale."""
    train: int | None = None
    """Training windows. The default is 12,000."""
    validation: int | None = None
    """Validation windows. The default is 3,000."""
    test: int | None = None
    """Test windows. The default is 6,000."""
    diagnostic: int | None = None
    """Windows for attention's first-chaos coefficients. The default is 20,000."""
    validate_every: int | None = None
    """Steps between checkpoints. The default is 100."""
    precision: Precision | None = None
    """The default is float32."""

    def body(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        if self.targets:
            fields["targets"] = [_word_or_json("targets", each) for each in self.targets]
        if self.budgets:
            fields["budgets"] = _word_or_json("budgets", self.budgets)
        return fields


_NO_OPTIONS = SweepOptions()


def sweep(
    file: Path | None = None,
    /,
    *,
    options: SweepOptions = _NO_OPTIONS,
    job: str | None = None,
    output: Path | None = None,
    plot: Path | None = None,
    format: Format | None = None,
    as_json: Annotated[bool, Parameter(name="--json", negative="")] = False,
    server: str | None = None,
) -> None:
    """Train sequence models on the service, and show their errors beside the theory.

    Parameters
    ----------
    file
        The whole request as JSON, or - for standard input. Options override its fields.
    job
        Re-attach to this job instead of submitting a sweep.
    output
        Where to write the rows. The default is standard output.
    plot
        Also draw the sweep, into a file that ends in .png, .svg or .pdf.
    format
        The default follows an output that ends in .csv or .json, and is otherwise a table.
    as_json
        The same as --format json.
    server
        The service's URL. The default is MEMLAW_URL, or else the local service.
    """
    body = (_request(file) if file else {}) | options.body()
    if bool(file or body) == bool(job):
        raise UsageError("Give --preset, a grid or a FILE to submit, or else --job ID to re-attach.")
    check_output(output, file)
    check_output(plot, file)
    drawn = picture_format(plot) if plot else None
    format = "json" if as_json else format or _FORMATS_BY_SUFFIX.get(output.suffix.lower() if output else "")
    with Client(server) as client:
        current = client.run(of_operation(job, SWEEPS)) if job else client.submit(SWEEPS, body)
        with following("sweep", current, output=output, plot=plot, format=format, server=server):
            current = client.wait(current, progress=True)
            _write(client.sweep_result(current), output, format)
            if plot and drawn:
                client.plot_sweep(current, format=drawn).save(plot)
    conclude(current, "runs trained")


def _word_or_json(name: str, text: str) -> Any:
    return text if text.isidentifier() and text != "null" else json_option(name, text)


def _request(file: Path) -> dict[str, Any]:
    try:
        body = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON: {error}. For a preset, give --preset.") from None
    if not isinstance(body, dict):
        raise UsageError(f"{file} is not a JSON object. Write the request's fields in one.")
    return body


def _write(result: SweepResult, output: Path | None, format: Format | None) -> None:
    # Imported here so that --help stays quick.
    from memlaw_cli.sweep_table import print_sweep

    with opened(output or sys.stdout) as stream:
        if format == "csv":
            result.to_csv(stream)
        elif format == "json":
            print(result.model_dump_json(exclude={"next_cursor"}, indent=2), file=stream)
        else:
            with redirect_stdout(stream):
                print_sweep(result.rows)
