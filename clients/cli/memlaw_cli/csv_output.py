"""A reply as CSV, with every digit."""

import csv
import sys
from collections.abc import Sequence
from typing import Any

from memlaw_cli.matrix_report import forecast_records
from memlaw_client.contract.base import Reply
from memlaw_client.contract.multivariate import FitReply, MatrixForecastReply, MatrixSimulateReply
from memlaw_client.contract.plan import PlanReply
from memlaw_client.contract.series import Estimate, SimulateReply
from memlaw_client.export import flat_cells

_MODELS: Any = {"model": True, "estimate": {"model"}}


def print_csv(reply: Reply, names: Sequence[str] = ()) -> None:
    """`names` are those of the series that the reply is about."""
    if isinstance(reply, SimulateReply | MatrixSimulateReply):
        print(f"seed {reply.seed}", file=sys.stderr)
    flat = [dict(flat_cells(record)) for record in records_of(reply, names)]
    writer = csv.DictWriter(sys.stdout, list({name: None for record in flat for name in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)


def records_of(reply: Reply, names: Sequence[str]) -> list[dict[str, Any]]:
    """One for each row, or for each entry of the reply's lists of numbers, or else one in all."""
    if isinstance(reply, MatrixForecastReply):
        return forecast_records(reply, names)
    if isinstance(reply, MatrixSimulateReply):
        return [{f"series_{number}": value for number, value in enumerate(row, start=1)} for row in reply.series]
    if isinstance(reply, Estimate) and reply.residuals:
        return [{"position": index, "residual": each} for index, each in enumerate(reply.residuals)]
    fields = reply.model_dump(exclude_none=True, exclude=_MODELS if isinstance(reply, Estimate | PlanReply) else None)
    if isinstance(reply, SimulateReply):
        paths = fields["rows"]
        suffixes = [f"_{number}" if len(paths) > 1 else "" for number in range(1, len(paths) + 1)]
        fields = {name + suffix: path[name] for path, suffix in zip(paths, suffixes, strict=True) for name in path}
    fields |= {f"weights_{lead}": row for lead, row in enumerate(fields.pop("path_weights", ()), start=1)}
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and name != "across_interval"}
    if lists and "rows" not in fields and not isinstance(reply, Estimate | FitReply):
        return [dict(zip(lists, entries, strict=True)) for entries in zip(*lists.values(), strict=True)]
    return fields.pop("rows", None) or [fields]
