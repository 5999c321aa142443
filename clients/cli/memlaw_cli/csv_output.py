"""A reply as CSV, with every digit."""

import csv
import sys
from typing import Any

from memlaw_client.contract.base import Reply
from memlaw_client.contract.series import Estimate, SimulateReply
from memlaw_client.export import flat_cells


def print_csv(reply: Reply) -> None:
    """One record for each row, or for each entry of the reply's lists of numbers, or else one in all."""
    fields = reply.model_dump(exclude_none=True)
    if isinstance(reply, SimulateReply):
        paths = fields["rows"]
        suffixes = [f"_{number}" if len(paths) > 1 else "" for number in range(1, len(paths) + 1)]
        fields = {name + suffix: path[name] for path, suffix in zip(paths, suffixes, strict=True) for name in path}
        print(f"seed {reply.seed}", file=sys.stderr)
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and name != "across_interval"}
    records: list[dict[str, Any]] = fields.get("rows", [fields])
    if lists and "rows" not in fields and not isinstance(reply, Estimate):
        records = [dict(zip(lists, entries, strict=True)) for entries in zip(*lists.values(), strict=True)]
    flat = [dict(flat_cells(record)) for record in records]
    writer = csv.DictWriter(sys.stdout, list({name: None for record in flat for name in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
