"""The picture of a sweep that has ended."""

from memlaw_client.contract.plots import SweepDrawing
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SweepRow
from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.store import Store
from memlaw_service.operations.registry import to_json
from memlaw_service.plots import sweeps
from memlaw_service.plots.pictures import picture
from memlaw_service.sweeps.reading import all_rows

_NO_RUNS = Problem.of(422, "not_applicable", "No run of this sweep was trained.", "Its rows say why.", "job_id")


def rows_to_draw(store: Store, job: JobRecord, target: str | None) -> list[SweepRow]:
    """Long lists are kept only where they may be drawn: for the widest rows so far of each model on the target."""
    rows: list[SweepRow] = []
    widest: dict[str, SweepRow] = {}
    for row in all_rows(store, job):
        if row.unexplained.mean is None:
            continue
        rows.append(row)
        row.runs, loser = [], row
        if row.target == (target or rows[0].target):
            loser, widest[row.model] = sorted([row, widest.get(row.model, row)], key=sweeps.prominence)
        if loser is not widest.get(row.model):
            loser.first_chaos = loser.kernel = None
    return rows


def draw_sweep(rows: list[SweepRow], drawing: SweepDrawing) -> bytes | Problem:
    if not rows:
        return _NO_RUNS
    target = drawing.target or rows[0].target
    if all(row.target != target for row in rows):
        return Problem.of(
            422, "unknown_target", "No trained row has this target.", "Give a name from the rows.", "target"
        )
    protocol = rows[0].protocol
    title = f"Trained models on windows of {protocol.context:,} values"
    if protocol.lead > 1:
        title += f", for the {'mean up to' if protocol.predict == 'mean' else 'value at'} lead {protocol.lead:,}"
    return to_json(picture(sweeps.sweep(rows, target), title, drawing))
