"""read-table"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import Reply, Request
from memlaw_client.contract.operation import Operation


class TableRequest(Request):
    text: Annotated[str, Field(max_length=2**25)]
    """A CSV file, or any other table in plain text."""
    column: Annotated[str, Field(max_length=1000)] | None = None
    """The name or number of the series, where several columns hold numbers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the text leaves it open."""


class TableColumn(Reply):
    number: int
    name: str


class TableReply(Reply):
    name: str | None = None
    series: list[float | None] | None = None
    """Oldest first, with null for a missing value."""
    times: list[str | float] | None = None
    """The date or number of each value, if the table has them."""
    choices: list[TableColumn] | None = None
    """In place of a series, if several columns could be it."""


READ_TABLE = Operation("read-table", TableRequest, TableReply, "The series in a table, as the command would read it.")
