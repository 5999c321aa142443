"""A panel as one batch, whose lines the workers share."""

import sys
from collections.abc import Mapping
from typing import Any

from memlaw_client import job_methods
from memlaw_client.contract.jobs import BATCHES, BatchRow, Job
from memlaw_client.contract.operation import Operation, R
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError, error_for
from memlaw_client.flows import Exchange, Flow
from memlaw_frames import Panel, TimeSeries, model_of


def bodies(
    panel: Mapping[Any, TimeSeries], fields: Mapping[str, Any], answers: Panel[Any]
) -> dict[Any, dict[str, Any]]:
    """A request for each series. One that cannot be asked for has its error entered in the `answers`."""
    found = {}
    for name, series in panel.items():
        try:
            if series.fault:
                raise error_for(Problem.of(422, "invalid_series", "Its rows cannot be read.", series.fault, "series"))
            own = {"series": series, "times": None, "regressors": None}
            found[name] = {**fields, **own, **({"model": _model(fields["model"], name)} if "model" in fields else {})}
        except ProblemError as error:
            answers.errors[name] = error
    return found


def _model(models: Any, name: Any) -> Any:
    try:
        return model_of(models, name)
    except KeyError:
        raise error_for(
            Problem.of(422, "missing_field", "There is none for this series.", "Fit one.", "model")
        ) from None


def call_for_each(
    operation: Operation[R], panel: Mapping[Any, TimeSeries], fields: Mapping[str, Any]
) -> Flow[Panel[R]]:
    """A terminal or a notebook shows the progress. The job is deleted once it has been read."""
    answers = Panel[R]()
    if not (requests := bodies(panel, fields, answers)):
        return answers
    lines = [{"operation": operation.name, "body": body} for body in requests.values()]
    job = Job.model_validate_json((yield Exchange.post(BATCHES, {"requests": lines})).content)
    job = yield from job_methods.wait(job, progress=sys.stderr.isatty() or "ipykernel" in sys.modules)
    rows = map(BatchRow.model_validate, (yield from job_methods.result(job))["rows"])
    found, canceled = (
        {row.index: row for row in rows},
        Problem.of(409, "job_canceled", "The job was canceled.", "Ask again."),
    )
    for index, name in enumerate(requests):
        if (row := found.get(index)) and row.response is not None:
            answers[name] = operation.reply.model_validate(row.response)
        else:
            answers.errors[name] = error_for((row and row.error) or canceled)
    return answers
