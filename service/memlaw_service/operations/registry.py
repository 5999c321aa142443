"""Answers a request to any operation, from JSON to JSON."""

import math
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from memlaw import InputError
from memlaw_client.contract.base import Reply
from memlaw_client.contract.problem import Problem
from memlaw_service.operations import context, information, plan, risk, stability, state
from memlaw_service.operations.convert import to_law
from memlaw_service.operations.handler import Handler
from memlaw_service.operations.validation import validation_problem

_ALL: list[Handler[Any, Any]] = [plan.PLAN, state.BOUNDS, context.GAP, stability.FLOOR, information.KL, risk.RISK]
HANDLERS = {handler.operation.name: handler for handler in _ALL}

Body = bytes | dict[str, Any]


@dataclass(frozen=True)
class TooCostly:
    """The request has a valid shape and law. Its reply would take about `seconds`, and at most `reply_bytes`."""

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
    try:
        request = model.model_validate_json(body) if isinstance(body, bytes) else model.model_validate(body)
    except ValidationError as failure:
        return validation_problem(model, failure)
    try:
        if budget < math.inf and (seconds := handler.cost(request)) > budget:
            if request.law:
                to_law(request.law)
            return TooCostly(seconds, handler.reply_bytes(vars(request)))
        return to_json(handler.run(request))
    except InputError as error:
        return Problem.of(422, error.code, error.cause, error.remedy, error.field)


def to_json(reply: Reply) -> bytes:
    return reply.__pydantic_serializer__.to_json(reply, exclude_none=True)
