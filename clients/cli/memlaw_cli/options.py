"""Groups of command-line options that several commands share."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from memlaw_cli.errors import UsageError
from memlaw_cli.files import read_text

_Numbers = Annotated[list[float] | None, Parameter(negative="", consume_multiple=True)]


def json_option(name: str, text: str) -> Any:
    """Inline JSON, `@FILE` for the JSON in a file, or a bare kind such as `zero`. A whole reply gives its own field."""
    if text.isidentifier():
        return {"kind": text}
    try:
        value = json.loads(read_text(Path(text[1:])) if text.startswith("@") else text)
    except json.JSONDecodeError as error:
        raise UsageError(f"--{name} is not JSON: {error}. Give an object with a kind, or @FILE.") from None
    if isinstance(value, dict) and "kind" not in value:
        value = value.get("estimate", value) if name == "model" else value
        if name == "model" and "answers" in value:
            return {series: each.get("estimate", each) for series, each in value["answers"].items()}
        if "version" not in value:
            return next((value[each] for each in (name, "memory", "model") if each in value), value)
    return value


@Parameter(name="*", group="Law")
@dataclass(frozen=True, kw_only=True)
class LawOptions:
    d: float | None = None
    """Fractional memory of this strength, between -0.5 and 0.5."""
    ar: _Numbers = None
    """Autoregressive terms, with --d or --pole."""
    ma: _Numbers = None
    """Moving-average terms, with --d or --pole. R's package arfima gives them the other sign."""
    period: int | None = None
    """Make --d seasonal, with this period."""
    pole: Annotated[list[tuple[float, float]] | None, Parameter(negative="", allow_leading_hyphen=True)] = None
    """A cyclic pole: its frequency in radians, then its d. Repeat it for more."""
    alpha: float | None = None
    """The algebraic kernel c·j^-alpha, with alpha above 0 and up to 10. Up to 0.5 it needs --horizon."""
    c: float | None = None
    """The algebraic kernel's first coefficient (1 if left out)."""
    input: Literal["innovations", "observations"] | None = None
    """What the algebraic kernel reads: white noise (if left out), or the process itself."""
    variance: float | None = None
    """The variance of the innovations (1 if left out)."""
    law: str | None = None
    """Any law as JSON, or @FILE."""

    def body(self) -> Any:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        if self.law is not None and len(fields) == 1:
            return json_option("law", self.law)
        if not fields:
            return None
        if self.law is not None or (self.d is None and not self.pole) == (self.alpha is None):
            raise UsageError("Give the law by exactly one of --d (or --pole), --alpha and --law.")
        if self.pole:
            poles = fields.pop("pole") + ([(0.0, fields.pop("d"))] if "d" in fields else [])
            return {"kind": "poles", "poles": [{"frequency": frequency, "d": d} for frequency, d in poles], **fields}
        return {"kind": "algebraic" if self.d is None else "seasonal" if "period" in fields else "fractional", **fields}


@Parameter(name="*", group="File")
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    column: Annotated[list[str] | None, Parameter(negative="")] = None
    """The name or number of the column, where several hold numbers. Repeat it for several series."""
    time: str | None = None
    """The column of dates or steps, where it is not the one that memlaw would take."""
    id: str | None = None
    """The column that tells the series of a long table apart. The default is one named unique_id."""
    regressor: Annotated[list[str] | None, Parameter(negative="")] = None
    """A column that explains the series. Repeat it for more. Last rows without a value give its future."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""


@Parameter(name="*", group="File")
@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    output: Path | None = None
    """Save the parameters in this file, which ends in .safetensors."""
    prefix: str = ""
    """Put this before each name in that file, such as layers.0.mixer. with its last dot."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where a table of filters leaves it open."""


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    json: Annotated[bool, Parameter(negative="")] = False
    """Print the reply as JSON."""
    csv: Annotated[bool, Parameter(negative="")] = False
    """Print its rows as CSV."""
    server: str | None = None
    """Ask the service at this URL instead of computing here. MEMLAW_API_KEY holds its key."""
