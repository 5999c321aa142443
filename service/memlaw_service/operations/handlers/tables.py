"""read-table"""

from memlaw import InputError, TableError
from memlaw.tables.series import Roles, read_columns
from memlaw.tables.table import Table
from memlaw_client.contract.tables import READ_TABLE, TableColumn, TableReply, TableRequest
from memlaw_client.wire import written
from memlaw_service.operations.cost import Cost, count
from memlaw_service.operations.handler import handles

_READING = Cost(4e-7, 1, count("text", most=2**25), fixed=40, echo=8)


@handles(READ_TABLE, _READING, text="year,level\n2001,3.5\n2002,2.75\n2003,4.25\n")
def _read(request: TableRequest) -> TableReply:
    try:
        return _outline(request) if request.outline else _series(request)
    except TableError as error:
        field = next((each for each in error.options if each in TableRequest.model_fields), "text")
        raise InputError("invalid_table", field, "The table cannot be read.", str(error)) from None


def _outline(request: TableRequest) -> TableReply:
    table = Table.of(request.text, request.decimal)
    numeric = set(table.numeric)
    columns = [TableColumn(number=at + 1, name=name, numeric=at in numeric) for at, name in enumerate(table.names)]
    return TableReply(columns=columns, caveat=table.caveat.strip() or None)


def _series(request: TableRequest) -> TableReply:
    choices: list[TableColumn] = []

    def choose(table: Table, indexes: list[int]) -> list[int]:
        choices.extend(TableColumn(number=index + 1, name=table.names[index]) for index in indexes)
        return indexes if len(indexes) == 1 else []

    names = [] if request.column is None else [request.column]
    found = read_columns(request.text, names, request.decimal, choose, Roles(request.id, is_panel=True))
    if not found:
        return TableReply(choices=choices)
    members = [each.name for each in found] if len(found) > 1 else None
    if members and request.member is None:
        return TableReply(members=members)
    if (number := request.member or 1) > len(found):
        raise InputError("out_of_range", "member", f"The table has {len(found):,} series.", "Choose one of them.")
    one = found[number - 1]
    if one.error:
        raise InputError("invalid_table", "member" if members else "text", "Its rows cannot be read.", one.error)
    return TableReply(name=one.name, series=one.values, times=one.times and written(one.times), members=members)
