"""What `memlaw export` adds to its operation: filters from a file, and a safetensors file of the reply."""

import json
from pathlib import Path
from typing import Any

from memlaw_cli.answering import answer
from memlaw_cli.errors import UsageError
from memlaw_cli.files import check_output, read_bytes
from memlaw_cli.options import ExportOptions, OutputOptions
from memlaw_cli.render import console, counted, print_table, show_grid, show_kernel, text
from memlaw_cli.report import show
from memlaw_client.contract.exports import ExportReply
from memlaw_client.contract.operations import OPERATIONS

_MOST_PRINTED = 256  # numbers of a tensor


def run_export(file: Path | None, body: dict[str, Any], options: ExportOptions, output: OutputOptions) -> None:
    if options.output and options.output.suffix != ".safetensors":
        raise UsageError(f"{options.output} does not name a safetensors file. End it in .safetensors, or use --json.")
    if options.prefix and not options.output:
        raise UsageError("--prefix is for the names in a file. Give --output too.")
    check_output(options.output, file)
    if (file is not None) + (body["law"] is not None) + (body.get("system") is not None) != 1:
        raise UsageError("Give one of a FILE of filters, a --system, and a law by --d, --alpha or --law.")
    if file:
        body = body | _file_fields(file, body.get("filters_in"), options)
    reply: ExportReply = answer(OPERATIONS["export"], body, output.server)
    if options.output:
        reply.save(options.output, options.prefix)
    if output.json or output.csv:
        show(reply, None, output)
    else:
        _show(reply, body, options.output)


def _file_fields(file: Path, filters_in: Any, options: ExportOptions) -> dict[str, Any]:
    from memlaw.tables.binary import npz_arrays
    from memlaw.tables.filters import filters_of
    from memlaw_cli.series_files import refusing_table

    data = read_bytes(file)
    with refusing_table(file):
        if (arrays := npz_arrays(data, ("A", "B", "C", "D", "dt"))) is not None:
            return {"system": {name: each.astype(float).tolist() for name, each in arrays.items()}}
        return {"filters": filters_of(data, filters_in, options.decimal), "filters_in": "rows"}


def _show(reply: ExportReply, body: dict[str, Any], saved: Path | None) -> None:
    rows = reply.rows or []
    facts = []
    if (filters := body.get("filters")) is not None:
        size = f"{counted(len(filters), 'filter')} of {counted(len(filters[0]), 'tap')}"
        facts.append(("Read", f"{size}, starting {', '.join(text(each, 4) for each in filters[0][:3])}"))
    risk = f"{text(reply.risk, 4)} in {reply.precision}, and {text(reply.exact_risk, 4)} before rounding"
    facts += [("Largest risk" if len(rows) > 1 else "Risk", risk), ("Recurrence", reply.recurrence)]
    facts += [("Config", json.dumps(reply.config))] * bool(reply.config) + [("Saved", str(saved))] * bool(saved)
    show_grid(facts)
    if body["law"] is None:
        cells = (
            [str(index), str(row.modes), text(row.risk, 4), text(row.relative_risk, 4)]
            for index, row in enumerate(rows)
        )
        print_table(["filter", "states", "risk", "relative risk"], cells)
        if filters is not None and not body.get("horizon"):
            hint = f"If the lags after it do not matter, --horizon {len(filters[0])} can save states."
            console.print(f"The risk counts what a channel puts out after its filter's end. {hint}")
        if len(rows) == 1:
            show_kernel(reply.kernel, "Kernel, with the first tap at lag 1")
    if saved:
        return
    print()
    for name, values in reply.parameters.items():
        line = f"{values}" if len(values) <= _MOST_PRINTED else ""
        print(f"{name} = {line if line and line.count(',') < _MOST_PRINTED else '…'}")
    console.print("Pass --output FILE.safetensors to save the parameters, or --json for all of them.")
