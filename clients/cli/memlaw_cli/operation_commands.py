"""One command for each operation."""

import inspect
import math
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from cyclopts import App

from memlaw_cli.errors import UsageError
from memlaw_cli.files import Source
from memlaw_cli.options import ExportOptions, FileOptions, LawOptions, OutputOptions
from memlaw_cli.request_options import parameters_of, parsed
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.operations import OPERATIONS
from memlaw_client.contract.plots import LONGEST_TITLE, PLOTS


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
        from memlaw_cli.answering import answer, answer_each
        from memlaw_cli.panel_report import show_panel
        from memlaw_cli.pictures import check_picture, save_look_backs, save_picture
        from memlaw_cli.report import show

        output = output or OutputOptions()
        if plot:
            check_picture(plot, file)
        fields = operation.request.model_fields
        body = parsed(given, fields)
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

    parameters = parameters_of(operation)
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
