"""Answers a request to any operation, from JSON to JSON."""

import math
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from memlaw import InputError
from memlaw_client.contract.base import Reply
from memlaw_client.contract.problem import Problem
from memlaw_service.operations.bulk import too_bulky
from memlaw_service.operations.convert import to_law
from memlaw_service.operations.costs import effort
from memlaw_service.operations.handler import Handler
from memlaw_service.operations.handlers import (
    context,
    forecast,
    gate,
    information,
    layers,
    multivariate,
    plan,
    plots,
    risk,
    series,
    stability,
    state,
    tables,
)
from memlaw_service.operations.validation import input_problem, validation_problem

_MODULES = (
    plan,
    state,
    gate,
    context,
    stability,
    information,
    risk,
    series,
    forecast,
    layers,
    multivariate,
    plots,
    tables,
)
HANDLERS: dict[str, Handler[Any, Any]] = {each.operation.name: each for module in _MODULES for each in module.HANDLERS}

# A bad law is refused at once rather than in a job, unless even checking it is slow.
_QUICK_CHECK_SECONDS = 2e-3

Body = bytes | dict[str, Any]


@dataclass(frozen=True)
class TooCostly:
    """The request has a valid shape. Its reply would take about `seconds`, and at most `reply_bytes`."""

    seconds: float
    reply_bytes: int


def answer(name: str, body: Body) -> bytes | Problem:
    outcome = answer_within(name, body, math.inf)
    assert not isinstance(outcome, TooCostly)
    return outcome


def answer_within(name: str, body: Body, budget: float) -> bytes | Problem | TooCostly:
    """The reply as JSON, unless the request is bad or is estimated to take more than `budget` seconds."""
    handler = HANDLERS[name]
    model = handler.operation.request
    if isinstance(body, bytes) and (refusal := too_bulky(body)):
        return refusal
    try:
        request = model.model_validate_json(body) if isinstance(body, bytes) else model.model_validate(body)
    except ValidationError as failure:
        return validation_problem(model, failure)
    try:
        law = getattr(request, "law", None)
        if (
            budget < math.inf
            and (seconds := handler.cost(request) + (build := effort(law).build if law else 0)) > budget
        ):
            if law and build < _QUICK_CHECK_SECONDS:
                to_law(law)
            return TooCostly(seconds, handler.reply_bytes(vars(request)))
        return to_json(handler.run(request))
    except InputError as error:
        return input_problem(error)


def to_json(reply: Reply) -> bytes:
    return reply.__pydantic_serializer__.to_json(reply, exclude_none=True)
