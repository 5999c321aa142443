"""`memlaw sweep`"""

import itertools
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from memlaw_cli.errors import UsageError
from memlaw_cli.files import check_output, read_text
from memlaw_cli.following import conclude, following
from memlaw_cli.options import FileOptions, json_option
from memlaw_cli.pictures import picture_format
from memlaw_client.client import Client
from memlaw_client.contract.model import Transform
from memlaw_client.contract.sweeps import SWEEPS, Forecast, Model, Precision, Preset, Start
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
    """Numbers of real states. A complex mode takes two. The default is 16."""
    contractions: Annotated[list[float] | None, _MANY] = None
    """Caps on the decay of the state. The default is 0.8."""
    starts: Annotated[list[Start] | None, _MANY] = None
    """random (the default), or designed: at the best kernel of a linear model. For complex, random is s4d and lru."""
    seeds: Annotated[list[int] | None, _MANY] = None
    """The seeds themselves. The default is 0 1 2."""
    lead: int | None = None
    """How many steps ahead to forecast. The default is 1."""
    predict: Forecast | None = None
    """The value at that lead (the default), or the mean of the values up to it."""
    transform: Transform | None = None
    """Model the series on this scale."""
    periods: Annotated[list[float] | None, _MANY] = None
    """The seasons of the series in steps, such as 24 168. By default they are found."""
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
    """Windows for a nonlinear model's excess risk and first chaos, where those are sampled. The default is 20,000."""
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


_NO_OPTIONS, _NO_FILE_OPTIONS = SweepOptions(), FileOptions()


def sweep(
    file: Path | None = None,
    /,
    *,
    options: SweepOptions = _NO_OPTIONS,
    series: Path | None = None,
    columns: FileOptions = _NO_FILE_OPTIONS,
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
    series
        A table with a series to train on, in place of targets. It is split by time.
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
    body = (_request(file) if file else {}) | options.body() | _series(series, columns)
    if bool(file or body) == bool(job):
        raise UsageError("Give --preset, a grid or a FILE to submit, or else --job ID to re-attach.")
    for written, read in itertools.product((output, plot), (file, series)):
        check_output(written, read)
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


def _series(path: Path | None, columns: FileOptions) -> dict[str, Any]:
    if path is None:
        if columns != _NO_FILE_OPTIONS:
            raise UsageError("The options about columns need --series FILE.")
        return {}
    # Imported here so that --help stays quick.
    from memlaw_cli.series_files import file_fields

    fields, source = file_fields(path, columns, ("series", "times"))
    if isinstance(fields["series"], dict):
        raise UsageError(f"A sweep trains on one series, and {path} has {len(source.columns):,}. Give one --column.")
    return fields


def _word_or_json(name: str, text: str) -> Any:
    return text if text.isidentifier() and text != "null" else json_option(name, text)


def _request(file: Path) -> dict[str, Any]:
    try:
        body = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{file} is not JSON: {error}. For a preset, give --preset, and for a table --series."
        ) from None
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
