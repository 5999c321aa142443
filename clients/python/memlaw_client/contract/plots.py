"""plots/…: an operation's own request, with the options of a drawing."""

import base64
import os
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from pydantic import ConfigDict, Field, create_model

from memlaw_client.contract.base import Reply, Request
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.operations import OPERATIONS

Format = Literal["png", "svg", "pdf"]
Plotted = Literal[
    "plan",
    "state/bounds",
    "state/finite-context-bounds",
    "context/gap",
    "stability/floor",
    "information/kl",
    "estimate",
    "forecast",
    "backtest",
    "audit",
]

MEDIA_TYPES: dict[Format, str] = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
LONGEST_TITLE = 300


class Drawing(Request):
    format: Format = "png"
    title: Annotated[str, Field(max_length=LONGEST_TITLE)] | None = None
    """Plain text, in place of the usual one."""
    stacked: bool = False
    """Put the panels in one column, for a narrow screen."""


class SweepDrawing(Drawing):
    # It is read from a query, where everything is text.
    model_config = ConfigDict(strict=False)

    target: str | None = None
    """The target that the first panels show. The default is the sweep's first."""


class Picture(Reply):
    """A notebook shows it."""

    format: Format
    data: str = Field(repr=False)
    """The file, in base64."""

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.data)

    def save(self, path: str | os.PathLike[str]) -> None:
        if format_of(path) not in (None, self.format):
            raise ValueError(f"This picture is {self.format.upper()}. Ask for it with format='{format_of(path)}'.")
        Path(path).write_bytes(self.content)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {MEDIA_TYPES[self.format]: self.content.decode() if self.format == "svg" else self.data}


def format_of(path: str | os.PathLike[str]) -> Format | None:
    return next((each for each in MEDIA_TYPES if Path(path).suffix.lower() == f".{each}"), None)


def is_plot(operation: str) -> bool:
    return operation.startswith("plots/")


def _plot(name: str) -> Operation[Picture]:
    plain = OPERATIONS[name].request
    # Its fields keep their descriptions, and a search for a source that it does not have is slow.
    config = ConfigDict(use_attribute_docstrings=False)
    request = create_model(
        plain.__name__.replace("Request", "PlotRequest"), __base__=(Drawing, plain), __config__=config
    )
    return Operation(f"plots/{name}", cast(type[Request], request), Picture, f"A picture of {name}.")


PLOTS = {name: _plot(name) for name in get_args(Plotted)}
FIGURE_1 = Operation("plots/figure-1", Drawing, Picture, "The paper's Fig. 1, computed afresh.")
