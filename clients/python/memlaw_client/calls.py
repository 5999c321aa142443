"""One call of an operation."""

from typing import Any

from memlaw_client import job_methods
from memlaw_client.contract.forecast import ForecastReply
from memlaw_client.contract.jobs import Job
from memlaw_client.contract.laws import Kernel
from memlaw_client.contract.multivariate import LONGEST_NAME
from memlaw_client.contract.operation import Operation, R
from memlaw_client.flows import Exchange, Flow
from memlaw_client.panels import call_for_each
from memlaw_client.wire import series_in
from memlaw_frames import TimeSeries, forecasts_as_given


def call(operation: Operation[R], **fields: Any) -> Flow[R]:
    """The reply to a request, whether the service answers at once or with a job."""
    kernel: Any = fields.get("candidate")
    if isinstance(kernel, Kernel):
        fields["candidate"] = kernel.as_candidate()
    elif hasattr(kernel, "to_dict"):
        # The library's modes have no kind of their own.
        fields["candidate"] = {"kind": "exponential"} | kernel.to_dict()
    if "names" in operation.request.model_fields and hasattr(fields["series"], "columns"):
        fields["names"] = [str(each)[:LONGEST_NAME] for each in fields["series"].columns]
    if "times" not in operation.request.model_fields or fields.get("series") is None:
        return (yield from _answer(operation, fields))
    series, given = fields["series"], series_in(fields)
    if isinstance(given, TimeSeries):
        reply: Any = yield from _answer(operation, fields | {"series": given, "times": None, "regressors": None})
    else:
        reply = yield from call_for_each(operation, given, fields)
    found: R = (
        forecasts_as_given(series, given, reply, ForecastReply.columns) if operation.reply is ForecastReply else reply
    )
    return found


def _answer(operation: Operation[R], fields: dict[str, Any]) -> Flow[R]:
    response = yield Exchange.post(operation.name, fields)
    if response.status_code != 202:
        return operation.reply.model_validate_json(response.content)
    job = yield from job_methods.wait(Job.model_validate_json(response.content))
    return operation.reply.model_validate((yield from job_methods.result(job)))
