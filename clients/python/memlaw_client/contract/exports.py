"""export"""

from typing import Literal

from memlaw_client.contract.base import Horizon, Positive, Quantity, Reply, Request
from memlaw_client.contract.laws import Exponential, Kernel, Law
from memlaw_client.contract.state import ModeCount

Format = Literal["scipy", "sections", "s4d", "mamba", "lru"]
Precision = Literal["float64", "float32", "bfloat16"]


class ExportRequest(Request):
    law: Law
    format: Format
    """The tool to export to."""
    modes: ModeCount | None = None
    """Design the best kernel with so many states."""
    kernel: Exponential | None = None
    """Or export this kernel."""
    precision: Precision | None = None
    """The type that the parameters are stored in. The default is float64 for scipy and sections, and else float32."""
    step: Positive = 1.0
    """The step dt of s4d and mamba, 1 if left out."""
    tolerance: Positive | None = None
    """The largest risk to accept after rounding. The default is twice the risk before it."""
    horizon: Horizon = None


class ExportReply(Reply):
    format: Format
    precision: Precision
    step: float
    risk: Quantity
    """The risk with the rounded parameters."""
    exact_risk: Quantity
    """The risk before rounding."""
    recurrence: str
    """How the parameters are meant: the discretisation, and what the output forecasts."""
    parameters: dict[str, list[float] | list[list[float]]]
    kernel: Kernel
    """What the rounded parameters compute."""
