"""A table that cannot be read without a guess."""

from typing import Literal


class TableError(ValueError):
    """A table cannot be read, or can be read in more than one way.

    Parameters
    ----------
    message : str
        The cause.
    *options : {"column", "decimal", "id", "filters_in"}
        The keywords that could settle it. Each interface has its own way to ask for them.

    Examples
    --------
    >>> import memlaw
    >>> from pathlib import Path
    >>> _ = Path("two.csv").write_text("rain,wind\\n1.5,7.2\\n0.5,3.1\\n2.5,4.4\\n")
    >>> try:
    ...     memlaw.read_series("two.csv")
    ... except memlaw.TableError as error:
    ...     print("column" in error.options)
    True
    """

    def __init__(self, message: str, *options: Literal["column", "decimal", "id", "filters_in"]) -> None:
        super().__init__(message)
        self.options = options
