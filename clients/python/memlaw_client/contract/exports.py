"""export"""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from memlaw_client.contract.base import ARRAY, WHOLE, Horizon, Positive, Quantity, Reply, Request, at_most
from memlaw_client.contract.laws import Exponential, Kernel, Law
from memlaw_client.contract.state import ModeCount

Format = Literal["scipy", "sections", "s4d", "mamba", "lru"]
Precision = Literal["float64", "float32", "bfloat16"]
FiltersIn = Literal["rows", "columns"]

MOST_EXPORTED_CHANNELS = 16_384


def _as_rows(value: Any) -> Any:
    is_flat = isinstance(value, list) and not any(isinstance(each, list) for each in value[:1])
    return [value] if is_flat else value


def _rows(longest: int) -> Any:
    """Lets a list of rows take a single row too."""
    row: Any = Annotated[list[float], at_most(longest, least=1)]
    return BeforeValidator(_as_rows, json_schema_input_type=row | Annotated[list[row], Field(min_length=1)])


_Row = Annotated[list[float], at_most(512, least=1), ARRAY]
_Matrix = Annotated[list[_Row], at_most(MOST_EXPORTED_CHANNELS, least=1), _rows(512), ARRAY]
_Taps = Annotated[list[float], at_most(65_536, least=1), ARRAY]


class System(Request):
    """The filters of a linear system. Each row of C has the taps C·B, C·A·B, C·A²·B, …"""

    A: _Matrix
    B: _Matrix
    """One number for each state, in a row or a column."""
    C: _Matrix
    D: _Matrix | float | None = None
    """It must be 0. A feed-through needs no state, so keep your own."""
    dt: Positive | None = None
    """With this, A and B are in continuous time, and the input is held over steps of this length."""


class ExportRequest(Request):
    law: Law | None = None
    filters: Annotated[list[_Taps], at_most(65_536, least=1), _rows(65_536), ARRAY] | None = None
    """In place of a law: the taps of a filter to distil, or a row of them for each filter of a bank."""
    system: System | None = None
    """Or the system whose filters to distil: A, B and C, with dt if they are in continuous time."""
    filters_in: FiltersIn | None = None
    """Where the filters of a bank lie. The default is the rows of an array, and the columns of a table."""
    format: Format = "sections"
    """The tool to export to, sections if left out."""
    modes: ModeCount | None = None
    """Design the best kernel with so many states. The default is the fewest that meet the tolerance."""
    kernel: Exponential | None = None
    """Or export this kernel, with its risk under the law."""
    channels: Annotated[int, Field(ge=1, le=MOST_EXPORTED_CHANNELS), WHOLE] = 1
    """How many channels get the law's kernel, 1 if left out. A bank has one for each filter."""
    precision: Precision | None = None
    """The type that the parameters are stored in. The default is float64 for scipy and sections, and else float32."""
    step: Positive = 1.0
    """The step dt of s4d and mamba, 1 if left out."""
    tolerance: Positive | None = None
    """The largest risk to accept in the layer. The default is twice the risk before rounding, or a negligible one."""
    relative_tolerance: Positive | None = None
    """For filters, the same as a share of the sum of each one's squared taps."""
    horizon: Horizon = None


class ExportRow(Reply):
    modes: int
    """Real states. A complex mode takes two."""
    risk: Quantity
    """In the layer's own arithmetic. For a filter, the sum of the squared errors of its taps."""
    relative_risk: Quantity
    """risk over that of an output of 0."""
    exact_risk: Quantity
    """The risk before rounding."""
    kernel: Kernel
    """What the layer computes."""


class ExportReply(Reply):
    format: Format
    precision: Precision
    step: float
    risk: Quantity
    """The risk in the layer's own arithmetic. For a bank, the largest."""
    exact_risk: Quantity
    """The same kernel's risk before rounding."""
    recurrence: str
    """What loads the parameters, and how it runs them."""
    parameters: dict[str, list[float] | list[list[float]] | list[list[list[float]]]]
    """The layer's state dict."""
    config: dict[str, bool | int] | None = None
    """The keywords that build a layer of these shapes."""
    kernel: Kernel
    """What the layer computes. For a bank, in the channel with the largest risk."""
    rows: list[ExportRow] | None = None
    """One for a law, or one for each filter."""

    def save(self, file: str | os.PathLike[str], prefix: str = "") -> None:
        """Writes the parameters as a safetensors file in their own precision, with `prefix` before each name."""
        from memlaw_client.tensors import save_tensors

        tensors = {prefix + name: values for name, values in self.parameters.items()}
        save_tensors(file, tensors, self.precision, self.config or {})
