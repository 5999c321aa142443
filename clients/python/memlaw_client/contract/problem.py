"""Errors, as RFC 9457 problem details."""

from http.client import responses

from memlaw_client.contract.base import Reply

PROBLEM_MEDIA_TYPE = "application/problem+json"


class Problem(Reply):
    type: str
    title: str
    status: int
    detail: str
    """The field, the cause and the remedy in one line."""
    code: str
    """A stable name to branch on."""
    field: str | None = None
    """The path of the offending field, such as `law.d` or `context[3]`."""
    cause: str
    remedy: str

    @classmethod
    def of(cls, status: int, code: str, cause: str, remedy: str, field: str | None = None) -> "Problem":
        return cls(
            type=f"urn:memlaw:problem:{code}",
            title=responses.get(status, "Error"),
            status=status,
            detail=f"{field}: {cause} {remedy}" if field else f"{cause} {remedy}",
            code=code,
            field=field,
            cause=cause,
            remedy=remedy,
        )


INTERNAL_ERROR = Problem.of(500, "internal_error", "The service failed.", "Its log has the details.")
