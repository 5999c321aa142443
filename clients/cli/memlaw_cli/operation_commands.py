"""One command for each operation, with options derived from its request model."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import App, Parameter
from pydantic.fields import FieldInfo

from memlaw_cli.errors import UsageError
from memlaw_cli.options import FileOptions, LawOptions, OutputOptions, json_option, words_or_numbers
from memlaw_client.contract.operations import OPERATIONS, Operation, R
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import error_for

_JSON_FIELDS = {
    "candidate": " As JSON, @FILE, or zero.",
    "reference": " As JSON or @FILE.",
    **dict.fromkeys(["gate", "layer", "kernel", "forecaster", "state"], " As JSON or @FILE."),
}
_WORD_FIELDS = ("orders", "cycles")


def add_operation_commands(app: App) -> None:
    """`state/bounds` becomes `memlaw state bounds`."""
    for operation in OPERATIONS.values():
        *groups, name = operation.name.split("/")
        parent = app
        for group in groups:
            if group not in parent:
                members = [each.split("/")[-1] for each in OPERATIONS if each.startswith(f"{group}/")]
                parent.command(App(name=group, help=", ".join(members)))
            parent = parent[group]
        parent.command(_command(operation), name=name, help=operation.summary)


def _command(operation: Operation[Any, Any]) -> Callable[..., None]:
    def command(file: Path | None = None, /, *, output: OutputOptions | None = None, **given: Any) -> None:
        # Imported here so that --help stays quick.
        from memlaw_cli.report import show
        from memlaw_cli.tables.series import read_series

        output = output or OutputOptions()
        body = {name: json_option(name, value) if name in _JSON_FIELDS else value for name, value in given.items()}
        body |= {name: words_or_numbers(given[name]) for name in _WORD_FIELDS if given.get(name)}
        body["law"] = body.pop("law_options", LawOptions()).body()
        table = body.pop("file_options", FileOptions())
        source = None
        if file is not None:
            column = read_series(file, table.column, table.decimal)
            body["series"], source = column.values, f"{file}, column {column.name}"
        else:
            _require_subject(operation, body)
        show(_answer(operation, body, output.server), source, output)

    parameters = [each for name, field in operation.request.model_fields.items() for each in _parameters(name, field)]
    parameters.append(_keyword("output", OutputOptions | None, None))
    parameters.sort(key=lambda parameter: parameter.kind)
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _require_subject(operation: Operation[Any, Any], body: dict[str, Any]) -> None:
    """For a command that got no FILE."""
    ways = {"series": "a FILE", "law": "a law by --d, --alpha or --law", "forecaster": "--forecaster"}
    names = [name for name in ways if name in operation.request.model_fields]
    if "forecaster" in names:
        names.remove("law")
    if names and all(body.get(name) is None for name in names):
        raise UsageError(f"Give {', or '.join(ways[name] for name in names)}.")


def _parameters(name: str, field: FieldInfo) -> list[inspect.Parameter]:
    if name == "law":
        return [_keyword("law_options", LawOptions | None, None)]
    if name == "series":
        path = Annotated[Path | None, Parameter(help="A table that holds the series, or - for standard input.")]
        file = inspect.Parameter("file", inspect.Parameter.POSITIONAL_ONLY, default=None, annotation=path)
        return [file, _keyword("file_options", FileOptions | None, None)]
    description = (field.description or "") + _JSON_FIELDS.get(name, "")
    kind = str if name in _JSON_FIELDS else list[str] if name in _WORD_FIELDS else _plain_type(field.annotation)
    option = Parameter(help=description, negative="", consume_multiple=get_origin(kind) is list, show_default=False)
    if field.is_required():
        return [_keyword(name, Annotated[kind, option], inspect.Parameter.empty)]
    return [_keyword(name, Annotated[kind | None, option], None)]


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


def _answer(operation: Operation[Any, R], body: dict[str, Any], server: str | None) -> R:
    if server:
        from memlaw_client.client import Client
        from memlaw_client.methods import call

        with Client(server) as client:
            return client.run(call(operation, **body))

    from memlaw_client.wire import encode
    from memlaw_service.operations.registry import answer

    outcome = answer(operation.name, encode(body))
    if isinstance(outcome, Problem):
        raise error_for(outcome)
    return operation.reply.model_validate_json(outcome)
