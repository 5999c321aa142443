import pytest

from memlaw_cli.errors import UsageError
from memlaw_cli.tables.series import read_series

VALUES = [1157.5, 935.25, -12.0, 1088.0, 0.5, 1169.75, 3.0, 984.5]


def lines(template, values=VALUES):
    return "".join(
        template.format(i=index + 1, v=value, c=str(value).replace(".", ",")) + "\n"
        for index, value in enumerate(values)
    )


CLEAN = "year,value\n" + lines("{i},{v}")

SAME = {
    "clean": CLEAN,
    "one column": lines("{v}"),
    "one named column": "level\n" + lines("{v}") + "\n\n",
    "no header": lines("{i},{v}"),
    "byte-order mark": "\ufeff" + lines("{i},{v}"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": "Jahr;Wert\n" + lines("{i};{c}"),
    "the same without a header": lines("{i};{c}"),
    "quoted decimal commas": "year,value\n" + lines('{i},"{c}"'),
    "grouped thousands": "year,value\n" + lines('{i},"{v:,}"'),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": "year   value\n" + lines("  {i}   {v:9}"),
    "titles and comments": "# exported\nNile minima, 622\n\n" + CLEAN,
    "a row of units": CLEAN.replace("value\n", "value\n,mm\n"),
    "blank rows": CLEAN.replace("\n4,", "\n\n,\n4,"),
    "a total and a note": CLEAN + "Total,5326.5\nSource: a gauge\n",
    "dates": "date,value\n" + lines("2020-01-0{i},{v}"),
    "dotted dates": "date,value\n" + lines("0{i}.01.2020,{v}"),
    "newest first": "date,value\n" + "".join(reversed(lines("2020-01-0{i},{v}").splitlines(keepends=True))),
    "from pandas": ",0\n" + lines("{i},{v}"),
    "the series first": "value,year\n" + lines("{v},{i}"),
    "a column of text": "year,place,value\n" + lines("{i},Roda,{v}"),
    "typeset minus": CLEAN.replace("-", "−"),
}


def read(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_series(path, **options).values


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(tmp_path, name):
    assert read(tmp_path, SAME[name]) == VALUES


def test_a_header_in_another_encoding(tmp_path):
    assert read(tmp_path, CLEAN.replace("value", "Höhe"), "cp1252") == VALUES


@pytest.mark.parametrize("cell", ["", "NA", "nan", "#N/A"])
def test_missing_values_keep_their_place(tmp_path, cell):
    assert read(tmp_path, CLEAN.replace("-12.0", cell)) == [*VALUES[:2], None, *VALUES[3:]]


def test_options_settle_what_the_file_leaves_open(tmp_path):
    several = "t,a,b\n" + lines("{i},7,{v}")
    assert read(tmp_path, several, column="B") == read(tmp_path, several, column="3") == VALUES
    assert read(tmp_path, lines("{c}"), decimal=",") == VALUES
    assert read(tmp_path, "t;v\n1;1.157\n2;935\n3;1.002\n", decimal=",") == [1157, 935, 1002]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No column of numbers"),
        ("t,a,b\n" + lines("{i},7,{v}"), r"\(a, b\).*--column"),
        (lines("0,{v:.0f}", [5, 31, 2, 77]), "--decimal"),
        ("t;v\n1;1.157\n2;935\n3;1.002\n", "'1.157' can be a decimal or grouped thousands"),
        (CLEAN.replace("-12.0", "12..0"), "Line 4"),
        (CLEAN.replace("-12.0", '"1,2"'), "Line 4"),
        (CLEAN.replace("1157.5", "about 1157"), "Line 2"),
        (CLEAN.replace("984.5", "inf"), "Line 9"),
        (CLEAN.replace("1088.0", "1,088.0"), "Line 5 has 3 cells"),
        (lines("{v}").replace("-12.0", ""), "Line 3 has no value"),
        ("0\n" + lines("{v}"), "pandas"),
        ("date,value\n" + lines("2020-01-0{i},{v}").replace("01-04", "01-03"), "line 5 is repeated"),
        ("date,value\n" + lines("2020-01-0{i},{v}").replace("2020-01-07", "Subtotal"), "Line 8"),
        ("a\0b", "not UTF-8 text"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)
