"""Headers for a request, and errors from a response."""

import re

import httpx
from pydantic import ValidationError

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import MemlawError, ProblemError, error_for


def header_text(name: str, text: str) -> str:
    """`text` without white space at its ends. The HTTP library's own refusal would quote it, and it may be a secret."""
    if not re.fullmatch(r"[ -~]*", text := text.strip()):
        raise MemlawError(f"The {name} has a line break or a character that is not printable ASCII. Copy it again.")
    return text


def raise_for_problem(response: httpx.Response) -> None:
    if response.is_success:
        is_picture = response.headers.get("Content-Type", "").startswith(("image/", "application/pdf"))
        if not (response.status_code == 204 or is_picture or response.content.lstrip().startswith(b"{")):
            raise unexpected_response(response)
        return
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        raise unexpected_response(response) from None
    raise _error(problem, response)


def unexpected_response(response: httpx.Response) -> ProblemError:
    cause = f"{response.url} answered {response.status_code}, but not as a memlaw service does."
    return _error(
        Problem.of(response.status_code, "unexpected_response", cause, "Check the URL and any proxy."), response
    )


def _error(problem: Problem, response: httpx.Response) -> ProblemError:
    seconds = response.headers.get("Retry-After", "")
    return error_for(problem, float(seconds) if seconds.isdigit() else None)
