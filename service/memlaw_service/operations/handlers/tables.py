"""read-table"""

from memlaw import InputError
from memlaw.tables.errors import TableError
from memlaw.tables.series import read_columns
from memlaw.tables.table import Table
from memlaw_client.contract.tables import READ_TABLE, TableColumn, TableReply, TableRequest
from memlaw_service.operations.handler import NUMBER_BYTES, Fields, Handler

_SECONDS_A_CHARACTER = 4e-7


def _run(request: TableRequest) -> TableReply:
    choices: list[TableColumn] = []

    def choose(table: Table, indexes: list[int]) -> list[int]:
        choices.extend(TableColumn(number=index + 1, name=table.names[index]) for index in indexes)
        return indexes if len(indexes) == 1 else []

    try:
        if "\0" in request.text:
            raise TableError("It is not UTF-8 text. Save it as 'CSV UTF-8'.")
        names = [] if request.column is None else [request.column]
        found = read_columns(request.text.removeprefix("\ufeff"), names, request.decimal, choose)
    except TableError as error:
        field = error.options[0] if error.options else "text"
        raise InputError("invalid_table", field, "The table cannot be read.", str(error)) from None
    return TableReply(name=found[0].name, series=found[0].values) if found else TableReply(choices=choices)


def _size(fields: Fields) -> int:
    """A value or a name can take as little as two characters."""
    return NUMBER_BYTES * len(text) if isinstance(text := fields.get("text"), str) else 0


HANDLERS = [Handler(READ_TABLE, _run, lambda request: 2e-3 + _SECONDS_A_CHARACTER * len(request.text), _size)]
