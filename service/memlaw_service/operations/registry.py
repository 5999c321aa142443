"""Answers a request to any operation, from JSON to JSON."""

import math
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from memlaw import InputError, as_law
from memlaw_client.contract.base import Reply
from memlaw_client.contract.laws import Law
from memlaw_client.contract.problem import Problem
from memlaw_client.wire import dump_json
from memlaw_service.operations import handlers
from memlaw_service.operations.bulk import too_bulky
from memlaw_service.operations.handler import HANDLERS
from memlaw_service.operations.validation import input_problem, validation_problem

__all__ = ["HANDLERS", "TooCostly", "answer", "answer_within", "refusal_of", "to_json"]

for _module in pkgutil.iter_modules(handlers.__path__):
    import_module(f"{handlers.__name__}.{_module.name}")

Body = bytes | dict[str, Any]


@dataclass(frozen=True)
class TooCostly:
    """The request has a valid shape. Its reply would take about `seconds`, and at most `reply_bytes`."""

    seconds: float
    reply_bytes: int
    law: Law | None = None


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
    if budget < math.inf:
        fields, text = vars(request), body if isinstance(body, bytes) else dump_json(body)
        if (seconds := handler.cost.seconds_for(fields, text)) > budget:
            return TooCostly(seconds, handler.cost.reply_bytes(fields, text), fields.get("law"))
    try:
        return to_json(handler.run(request))
    except InputError as error:
        return input_problem(error)


def refusal_of(law: Law) -> Problem | None:
    try:
        as_law(law)
    except InputError as error:
        return input_problem(error)
    return None


def to_json(reply: Reply) -> bytes:
    return reply.__pydantic_serializer__.to_json(reply, exclude_none=True)
