"""One command for each operation, with options derived from its request model."""

import inspect
import math
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import App, Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from memlaw_cli.errors import UsageError
from memlaw_cli.files import Source
from memlaw_cli.following import check_output
from memlaw_cli.options import ExportOptions, FileOptions, LawOptions, OutputOptions, json_option, words_or_numbers
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.operations import OPERATIONS
from memlaw_client.contract.plots import LONGEST_TITLE, PLOTS

_WORD_FIELDS = ("orders", "cycles")


def add_operation_commands(app: App, but: Container[str]) -> None:
    """`state/bounds` becomes `memlaw state bounds`. Those left out have commands of their own."""
    for operation in (each for each in OPERATIONS.values() if each.name not in but):
        *groups, name = operation.name.split("/")
        parent = app
        for group in groups:
            if group not in parent:
                members = [each.split("/")[-1] for each in OPERATIONS if each.startswith(f"{group}/")]
                parent.command(App(name=group, help=", ".join(members)))
            parent = parent[group]
        parent.command(_command(operation), name=name, help=operation.summary)


def _command(operation: Operation[Any]) -> Callable[..., None]:
    def command(
        file: Path | None = None, /, *, output: OutputOptions | None = None, plot: Path | None = None, **given: Any
    ) -> None:
        # Imported here so that --help stays quick.
        from memlaw_cli.answering import answer, answer_each, picture_format, save_look_backs, save_picture
        from memlaw_cli.panel_report import show_panel
        from memlaw_cli.report import show

        output = output or OutputOptions()
        if plot:
            picture_format(plot)
            check_output(plot, file)
        fields = operation.request.model_fields
        body = {
            name: json_option(name, value) if name in fields and _takes_json(fields[name]) else value
            for name, value in given.items()
        }
        body |= {name: words_or_numbers(given[name]) for name in _WORD_FIELDS if given.get(name)}
        body["law"] = body.pop("law_options", LawOptions()).body()
        if "filters" in fields:
            from memlaw_cli.exporting import run_export

            return run_export(file, body, body.pop("export_options", ExportOptions()), output)
        table, source = body.pop("file_options", FileOptions()), None
        if file is None:
            _require_subject(operation, body)
        else:
            from memlaw_cli.series_files import file_fields

            read, source = file_fields(file, table, fields)
            body |= read
        title = _title(source, body) if source and plot else None
        if isinstance(body.get("series"), dict):
            if plot and operation.name != "plan":
                raise UsageError("This picture shows one series, and the table has several. Choose one with --column.")
            answers = answer_each(operation, body, output.server)
            try:
                return show_panel(answers, output)
            finally:
                # A series that failed ends the command, but the others still get their picture.
                if plot and answers:
                    save_look_backs(answers, title or "", plot)
        show(answer(operation, body, output.server), source, output)
        if plot:
            save_picture(PLOTS[operation.name], body | {"title": title}, plot, output.server)
        return None

    parameters = [each for name, field in operation.request.model_fields.items() for each in _parameters(name, field)]
    parameters.append(_keyword("output", OutputOptions | None, None))
    if operation.name in PLOTS:
        option = Parameter(help="Also draw it, into a file that ends in .png, .svg or .pdf.", group="Output")
        parameters.append(_keyword("plot", Annotated[Path | None, option], None))
    parameters.sort(key=lambda parameter: parameter.kind)
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _title(source: Source, body: dict[str, Any]) -> str:
    lead = body.get("lead") or 1
    forecast = f": {forecast_words(int(lead), body.get('predict') or 'value')}" if 1 < lead < math.inf else ""
    return str(source._replace(file=Path(source.file).name))[: LONGEST_TITLE - len(forecast)] + forecast


def _require_subject(operation: Operation[Any], body: dict[str, Any]) -> None:
    """For a command that got no FILE."""
    ways = {
        "series": "a FILE",
        "law": "a law by --d, --alpha or --law",
        "model": "--model",
        "forecaster": "--forecaster",
    }
    names = [name for name in ways if name in operation.request.model_fields]
    if "forecaster" in names:
        names = ["series", "forecaster"]
    if names and all(body.get(name) is None for name in names):
        raise UsageError(f"Give {', or '.join(ways[name] for name in names)}.")


def _parameters(name: str, field: FieldInfo) -> list[inspect.Parameter]:
    if name == "law":
        return [_keyword("law_options", LawOptions | None, None)]
    if name in ("names", "times", "regressors"):
        return []
    if name == "filters":
        words = "Filters to distil: a table or a .npy file of taps, or a .npz file of A, B and C."
        held = Annotated[Path | None, Parameter(help=words)]
        file = inspect.Parameter("file", inspect.Parameter.POSITIONAL_ONLY, default=None, annotation=held)
        return [file, _keyword("export_options", ExportOptions | None, None)]
    if name == "series":
        path = Annotated[Path | None, Parameter(help="A table that holds the series, or - for standard input.")]
        file = inspect.Parameter("file", inspect.Parameter.POSITIONAL_ONLY, default=None, annotation=path)
        return [file, _keyword("file_options", FileOptions | None, None)]
    is_json = _takes_json(field)
    description = (field.description or "") + " As JSON or @FILE." * is_json
    kind = str if is_json else list[str] if name in _WORD_FIELDS else _plain_type(field.annotation)
    # A flag that is chosen when left out needs a way to say no.
    negative = f"--no-{name}" if field.annotation == bool | None else ""
    option = Parameter(
        help=description, negative=negative, consume_multiple=get_origin(kind) is list, show_default=False
    )
    if field.is_required():
        return [_keyword(name, Annotated[kind, option], inspect.Parameter.empty)]
    return [_keyword(name, Annotated[kind | None, option], None)]


def _takes_json(field: FieldInfo) -> bool:
    def holds_model(annotation: Any) -> bool:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return is_model or any(map(holds_model, get_args(annotation)))

    return holds_model(field.annotation)


def _plain_type(annotation: Any) -> Any:
    """A field's type without its constraints, which the request model checks. Whole numbers may be written 1e6."""
    arguments = get_args(annotation)
    if get_origin(annotation) is list:
        return list[float]
    if get_origin(annotation) is Annotated or type(None) in arguments:
        return _plain_type(arguments[0])
    return float if annotation is int else annotation


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
