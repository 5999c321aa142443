"""read-table"""

from memlaw import InputError, TableError
from memlaw.tables.series import read_columns
from memlaw.tables.table import Table
from memlaw_client.contract.tables import READ_TABLE, TableColumn, TableReply, TableRequest
from memlaw_client.wire import written
from memlaw_service.operations.cost import Cost, count
from memlaw_service.operations.handler import handles

_READING = Cost(4e-7, 1, count("text", most=2**25), fixed=40, echo=8)


@handles(READ_TABLE, _READING, text="year,level\n2001,3.5\n2002,2.75\n2003,4.25\n")
def _read(request: TableRequest) -> TableReply:
    choices: list[TableColumn] = []

    def choose(table: Table, indexes: list[int]) -> list[int]:
        choices.extend(TableColumn(number=index + 1, name=table.names[index]) for index in indexes)
        return indexes if len(indexes) == 1 else []

    try:
        found = read_columns(request.text, [] if request.column is None else [request.column], request.decimal, choose)
    except TableError as error:
        field = next((each for each in error.options if each in TableRequest.model_fields), "text")
        raise InputError("invalid_table", field, "The table cannot be read.", str(error)) from None
    return (
        TableReply(name=found[0].name, series=found[0].values, times=found[0].times and written(found[0].times))
        if found
        else TableReply(choices=choices)
    )
