"""Answers a request to any operation, from JSON to JSON."""

import math
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from memlaw import InputError
from memlaw_client.contract.base import Reply
from memlaw_client.contract.problem import Problem
from memlaw_service.operations import context, information, plan, risk, stability, state
from memlaw_service.operations.handler import Handler
from memlaw_service.operations.validation import validation_problem

_ALL: list[Handler[Any, Any]] = [plan.PLAN, state.BOUNDS, context.GAP, stability.FLOOR, information.KL, risk.RISK]
HANDLERS = {handler.operation.name: handler for handler in _ALL}


@dataclass(frozen=True)
class TooCostly:
    """The request is valid as far as it was read, and would take about this long."""

    seconds: float


def answer(name: str, body: bytes) -> bytes | Problem:
    outcome = answer_within(name, body, math.inf)
    assert not isinstance(outcome, TooCostly)
    return outcome


def answer_within(name: str, body: bytes, budget: float) -> bytes | Problem | TooCostly:
    """The reply as JSON, unless the request is bad or is estimated to take more than `budget` seconds."""
    handler = HANDLERS[name]
    model = handler.operation.request
    try:
        request = model.model_validate_json(body)
    except ValidationError as failure:
        return validation_problem(model, failure)
    try:
        if budget < math.inf and (seconds := handler.cost(request)) > budget:
            return TooCostly(seconds)
        return to_json(handler.run(request))
    except InputError as error:
        return Problem.of(422, error.code, error.cause, error.remedy, error.field)


def to_json(reply: Reply) -> bytes:
    return reply.__pydantic_serializer__.to_json(reply, exclude_none=True)
