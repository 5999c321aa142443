"""A command's options, derived from the fields of its operation's request."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from memlaw_cli.options import ExportOptions, FileOptions, LawOptions, OutputOptions, json_option
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.plots import PLOTS

_WORD_FIELDS = ("orders", "cycles")


def parameters_of(operation: Operation[Any]) -> list[inspect.Parameter]:
    parameters = [each for name, field in operation.request.model_fields.items() for each in _parameters(name, field)]
    parameters.append(_keyword("output", OutputOptions | None, None))
    if operation.name in PLOTS:
        option = Parameter(help="Also draw it, into a file that ends in .png, .svg or .pdf.", group="Output")
        parameters.append(_keyword("plot", Annotated[Path | None, option], None))
    parameters.sort(key=lambda parameter: parameter.kind)
    return parameters


def parsed(given: Mapping[str, Any], fields: Mapping[str, FieldInfo]) -> dict[str, Any]:
    """The options, with those that came as JSON or as words in the form of their fields."""
    body = {
        name: json_option(name, value) if name in fields and _takes_json(fields[name]) else value
        for name, value in given.items()
    }
    return body | {name: _words_or_numbers(given[name]) for name in _WORD_FIELDS if given.get(name)}


def _words_or_numbers(words: list[str]) -> Any:
    """For `--orders 1 1` and `--cycles auto`. The request model refuses what is neither."""
    values = [int(word) if word.isdecimal() else word for word in words]
    return values[0] if len(values) == 1 else values


def _parameters(name: str, field: FieldInfo) -> list[inspect.Parameter]:
    if name == "law":
        return [_keyword("law_options", LawOptions | None, None)]
    if name in ("names", "times", "regressors"):
        return []
    if name == "filters":
        words = "Filters to distil: a table or a .npy file of taps, or a .npz file of A, B and C."
        return [_file(words), _keyword("export_options", ExportOptions | None, None)]
    if name == "series":
        words = "A table that holds the series, or - for standard input."
        return [_file(words), _keyword("file_options", FileOptions | None, None)]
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


def _file(description: str) -> inspect.Parameter:
    annotation = Annotated[Path | None, Parameter(help=description)]
    return inspect.Parameter("file", inspect.Parameter.POSITIONAL_ONLY, default=None, annotation=annotation)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
