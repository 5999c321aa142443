"""Requests as the JSON lines that a job stores, and the row that answers each."""

import gc
import json
from dataclasses import dataclass
from typing import Any

import pydantic_core
from pydantic import ValidationError

from memlaw_client.contract.jobs import BatchLine, BatchRequest
from memlaw_client.contract.problem import INTERNAL_ERROR, Problem
from memlaw_client.wire import dump_json
from memlaw_service.logs import log
from memlaw_service.memory import OUT_OF_MEMORY
from memlaw_service.operations.bulk import MOST_ITEMS, too_bulky
from memlaw_service.operations.cost import PROBLEM_BYTES
from memlaw_service.operations.registry import HANDLERS, answer, to_json
from memlaw_service.operations.validation import invalid_json, validation_problem

_UNKNOWN_OPERATION = Problem.of(
    422, "unknown_operation", "There is no such operation.", f"Give one of {', '.join(HANDLERS)}.", "operation"
)
_NOT_AN_OBJECT = Problem.of(
    422, "invalid_line", "The line is not a JSON object.", "Give an object with custom_id, operation and body."
)


@dataclass(frozen=True)
class Lines:
    """`text` has one request a line. Their rows are expected to take `reply_bytes` more than they do.

    With `runs`, each line is a stack to train, and gives that many rows.
    """

    text: bytes
    reply_bytes: int
    runs: list[int] | None = None


def single_line(name: str, body: bytes, reply_bytes: int) -> Lines:
    # Inside JSON strings a line break is always escaped, so these are mere white space.
    return Lines(b'{"operation":"%s","body":%s}' % (name.encode(), body.replace(b"\n", b" ")), reply_bytes)


def batch_lines(body: bytes) -> Lines | Problem:
    """Lines are checked when they run, so that a bad one fails alone."""
    if refusal := too_bulky(body, most_fields=MOST_ITEMS):
        return refusal
    # Parsed JSON has no cycles, and searching it for some would triple the time.
    gc.disable()
    try:
        # pydantic's parser would refuse the whole body for one string that is not valid Unicode.
        requests = BatchRequest.model_validate(json.loads(body.decode(errors="surrogateescape"))).requests
        lines = list(map(dump_json, requests))
        return Lines(b"\n".join(lines), sum(map(_reply_bytes, requests, lines)))
    except ValidationError as failure:
        return validation_problem(BatchRequest, failure)
    except (ValueError, RecursionError) as error:
        return invalid_json(str(error))
    finally:
        gc.enable()


def _reply_bytes(request: Any, line: bytes) -> int:
    try:
        return HANDLERS[request["operation"]].cost.reply_bytes(request["body"], line)
    except (LookupError, TypeError, AttributeError):
        return PROBLEM_BYTES


def answer_line(index: int, line: bytes) -> tuple[bytes, Problem | None]:
    """The line's row, and its error if it has one."""
    try:
        request = BatchLine.model_validate_json(line)
    except ValidationError as failure:
        return fail_line(index, line, validation_problem(BatchLine, failure) if line[:1] == b"{" else _NOT_AN_OBJECT)
    try:
        outcome = answer(request.operation, request.body) if request.operation in HANDLERS else _UNKNOWN_OPERATION
    except MemoryError:
        outcome = OUT_OF_MEMORY
    except Exception as error:
        # numba wraps a worker's interruption in a SystemError, and that is no fault of the line.
        cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        if not isinstance(cause, Exception):
            raise cause from None
        log.exception("line_crashed operation=%s index=%d", request.operation, index)
        outcome = INTERNAL_ERROR
    if isinstance(outcome, Problem):
        return fail_line(index, line, outcome)
    return _row(index, request.custom_id, b"response", outcome), None


def fail_line(index: int, line: bytes, problem: Problem) -> tuple[bytes, Problem]:
    try:
        request = json.loads(line)
    except RecursionError:
        request = None
    custom_id = request.get("custom_id") if isinstance(request, dict) else None
    # A lone surrogate in a row would make its whole page unreadable.
    text = str(custom_id).encode(errors="backslashreplace").decode() if isinstance(custom_id, str | int) else None
    return _row(index, text, b"error", to_json(problem)), problem


def _row(index: int, custom_id: str | None, key: bytes, content: bytes) -> bytes:
    label = b"" if custom_id is None else b'"custom_id":%s,' % pydantic_core.to_json(custom_id)
    return b'{"index":%d,%s"%s":%s}' % (index, label, key, content)
