"""The SDK's methods for the operations. A law or candidate is a model from this package, or the same as a dict."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from memlaw_client import job_methods
from memlaw_client.binding import Method
from memlaw_client.contract import operations
from memlaw_client.contract.context import GapReply
from memlaw_client.contract.information import KlReply
from memlaw_client.contract.jobs import Job
from memlaw_client.contract.laws import Candidate, Kernel, Law
from memlaw_client.contract.operations import Operation, R
from memlaw_client.contract.plan import PlanReply
from memlaw_client.contract.risk import RiskReply
from memlaw_client.contract.stability import FloorReply
from memlaw_client.contract.state import StateBoundsReply
from memlaw_client.errors import MemlawError
from memlaw_client.flows import Exchange, Flow
from memlaw_client.wire import encode_series

LawLike = Law | Mapping[str, Any]
Numbers = float | Iterable[float]


def call(operation: Operation[Any, R], **fields: Any) -> Flow[R]:
    """The reply to a request, whether the service answers at once or with a job."""
    response = yield Exchange.post(operation.name, fields)
    if response.status_code != 202:
        return operation.reply.model_validate_json(response.content)
    job = yield from job_methods.wait(Job.model_validate_json(response.content))
    reply = operation.reply.model_validate((yield from job_methods.result(job)))
    # The caller never saw this job, so nobody else would free its storage.
    with suppress(MemlawError):
        yield from job_methods.delete(job)
    return reply


def plan(
    law: LawLike | None = None,
    *,
    series: Iterable[float | None] | None = None,
    tolerance: float | None = None,
    gain: float | None = None,
    transform: Literal["log"] | None = None,
    detrend: bool | None = None,
) -> Flow[PlanReply]:
    """The states, context and stability margin that a tolerance needs, for a law or a series.

    A series is a list, a numpy array or a pandas series, oldest first. NaN marks a missing value.
    """
    values = None if series is None else encode_series(series)
    return call(
        operations.PLAN, law=law, series=values, tolerance=tolerance, gain=gain, transform=transform, detrend=detrend
    )


def state_bounds(law: LawLike, modes: Numbers) -> Flow[StateBoundsReply]:
    """The best kernel with so many modes, its risk, and a risk that no linear recurrence of that size goes below."""
    return call(operations.STATE_BOUNDS, law=law, modes=modes)


def context_gap(law: LawLike, context: Numbers) -> Flow[GapReply]:
    """The excess risk of the best predictor that sees only so many past values."""
    return call(operations.CONTEXT_GAP, law=law, context=context)


def stability_floor(law: LawLike, contraction: Numbers, gain: float) -> Flow[FloorReply]:
    """The least risk of a recurrence whose weight on lag j is at most gain·contraction^(j−1)."""
    return call(operations.STABILITY_FLOOR, law=law, contraction=contraction, gain=gain)


def information_kl(law: LawLike, length: Numbers, reference: LawLike | None = None) -> Flow[KlReply]:
    """The KL divergence of a block of so many values from white noise, in nats."""
    return call(operations.INFORMATION_KL, law=law, length=length, reference=reference)


def risk(
    law: LawLike, candidate: Candidate | Kernel | Mapping[str, Any], context: int | None = None
) -> Flow[RiskReply]:
    """The excess risk of a candidate kernel, cut after `context` lags if that is given."""
    candidate = candidate.as_candidate() if isinstance(candidate, Kernel) else candidate
    return call(operations.RISK, law=law, candidate=candidate, context=context)


class Methods(job_methods.JobMethods):
    plan = Method(plan)
    state_bounds = Method(state_bounds)
    context_gap = Method(context_gap)
    stability_floor = Method(stability_floor)
    information_kl = Method(information_kl)
    risk = Method(risk)
