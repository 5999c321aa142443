"""read-table"""

from typing import Annotated, Literal

from pydantic import Field

from memlaw_client.contract.base import WHOLE, Reply, Request
from memlaw_client.contract.operation import Operation


class TableRequest(Request):
    text: Annotated[str, Field(max_length=2**25)]
    """A CSV file, or any other table in plain text."""
    column: Annotated[str, Field(max_length=1000)] | None = None
    """The name or number of the series, where several columns hold numbers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the text leaves it open."""
    id: Annotated[str, Field(max_length=1000)] | None = None
    """The name or number of the column that tells the series of a long table apart. The default is unique_id."""
    member: Annotated[int, Field(ge=1), WHOLE] | None = None
    """Which of a long table's `members` to read, counted from 1."""
    outline: bool = False
    """Give only the table's `columns`."""


class TableColumn(Reply):
    number: int
    name: str
    numeric: bool = True


class TableReply(Reply):
    name: str | None = None
    series: list[float | None] | None = None
    """Oldest first, with null for a missing value."""
    times: list[str | float] | None = None
    """The date or number of each value, if the table has them."""
    choices: list[TableColumn] | None = None
    """In place of a series, if several columns could be it."""
    members: list[str] | None = None
    """The names of the series in a long table. If there are several, the reply has a series only for a `member`."""
    columns: list[TableColumn] | None = None
    """For an `outline`."""
    caveat: str | None = None
    """For an `outline`: why the header gave no names, if it did not."""


READ_TABLE = Operation("read-table", TableRequest, TableReply, "The series in a table, as the command would read it.")
