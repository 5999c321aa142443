"""The one error that the library raises for input it cannot answer."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A refusal of input that cannot be answered, which names the field, the cause and the remedy.

    Attributes
    ----------
    code : str
        A stable name for programs to branch on, such as ``out_of_range``.
    field : str
        The argument at fault, such as ``law.terms[0].alpha``.
    cause : str
        What is wrong with it.
    remedy : str
        What to give instead.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Algebraic(alpha=11)
    Traceback (most recent call last):
    memlaw.errors.InputError: alpha: 11 is out of range. Give a number from 1e-06 to 10.
    """

    def __init__(self, code: str, field: str, cause: str, remedy: str) -> None:
        super().__init__(code, field, cause, remedy)
        self.code = code
        self.field = field
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.field}: {self.cause} {self.remedy}"


@contextmanager
def inside(parent: str) -> Iterator[None]:
    """Errors that are raised within are about a field of `parent`."""
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{parent}.{error.field}", error.cause, error.remedy) from None


def require_between(field: str, value: float, low: float, high: float) -> None:
    """Refuse a value outside [low, high], or NaN."""
    if not low <= value <= high:
        remedy = f"Give a number from {low:,.15g} to {high:,.15g}."
        raise InputError("out_of_range", field, f"{value} is out of range.", remedy)


def require_whole(field: str, value: float, low: int, high: int) -> None:
    require_between(field, value, low, high)
    if value != int(value):
        raise InputError("out_of_range", field, f"{value} is not a whole number.", "Round it.")
