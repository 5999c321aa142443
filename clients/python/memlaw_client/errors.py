"""What the SDK raises."""

from memlaw_client.contract.problem import Problem


class MemlawError(Exception):
    """The base of every SDK error."""


class ConnectionFailed(MemlawError):
    """No answer came from the service."""


class ProblemError(MemlawError):
    """The service answered with a problem document."""

    def __init__(self, problem: Problem, retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.problem = problem
        self.retry_after = retry_after
        self.status, self.code, self.field = problem.status, problem.code, problem.field

    def __str__(self) -> str:
        return self.problem.detail


class InvalidRequest(ProblemError):
    """The request has no answer as it stands. `field` says what to change."""


class AccessDenied(ProblemError):
    """The key is missing or wrong, or the host is not allowed."""


class NotFound(ProblemError):
    """There is no such path or job."""


class NoResult(ProblemError):
    """The job has not ended yet, or was canceled before it had an answer."""


class Unavailable(ProblemError):
    """The service is busy or down, and retries did not help."""


_BY_STATUS: dict[int, type[ProblemError]] = {
    **dict.fromkeys((400, 413, 415, 422), InvalidRequest),
    **dict.fromkeys((401, 403), AccessDenied),
    404: NotFound,
    409: NoResult,
    **dict.fromkeys((429, 502, 503, 504), Unavailable),
}


def error_for(problem: Problem, retry_after: float | None = None) -> ProblemError:
    return _BY_STATUS.get(problem.status, ProblemError)(problem, retry_after)
