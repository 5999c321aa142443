import pytest

from memlaw_cli.errors import UsageError
from tests.support import read_series

VALUES = [1157.5, 935.25, -12.0, 1088.0, 0.5, 1169.75, 3.0, 984.5]


def lines(template, values=VALUES):
    return "".join(
        template.format(i=index + 1, v=value, c=str(value).replace(".", ",")) + "\n"
        for index, value in enumerate(values)
    )


def dated(dates, header="date,value"):
    return f"{header}\n" + "".join(f"{date},{value}\n" for date, value in zip(dates, VALUES, strict=True))


CLEAN = "year,value\n" + lines("{i},{v}")
DATED = "date,value\n" + lines("2020-01-0{i},{v}")
MONTHS = ["Sep", "Oct", "Nov", "Dec", "Jan", "Feb", "Mar", "Apr"]
SHUFFLED = [1, 2, 5, 4, 3, 8, 6, 7]
ALIGNED = "year     value   other\n" + lines("200{i} {v:9} {v:7}")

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
    "a row of dashes for units": CLEAN.replace("value\n", "value\n-,-\n"),
    "blank rows": CLEAN.replace("\n4,", "\n\n,\n4,"),
    "a total and a note": CLEAN + "Total,5326.5\nSource: a gauge\n",
    "dates": "date,value\n" + lines("2020-01-0{i},{v}"),
    "dotted dates": "date,value\n" + lines("0{i}.01.2020,{v}"),
    "newest first": "date,value\n" + "".join(reversed(lines("2020-01-0{i},{v}").splitlines(keepends=True))),
    "from pandas": ",0\n" + lines("{i},{v}"),
    "the series first": "value,year\n" + lines("{v},{i}"),
    "a column of text": "year,place,value\n" + lines("{i},Roda,{v}"),
    "typeset minus": CLEAN.replace("-", "−"),
    "a note over two lines": "year,value,note\n" + lines("{i},{v},").replace("0.5,", '0.5,"moved,\nthen fixed"'),
    "a quote in a comment": '# 5" gauge,"Roda\n' + CLEAN,
    "a total with a year": DATED + "Total 2020,5326.5\n",
    "a total without a label": CLEAN + ",5326.5\n",
    "an empty total": CLEAN + "Total,,\n",
    "a total after the value": "value,year\n" + lines("{v},{i}") + "5326.5,Total\n",
    "a total beside the sums": CLEAN + "36,5326.5,Total\n",
    "a total below months": dated(MONTHS, "month,value") + "Total,5326.5\n",
    "a total below months and years": dated(f"{month} {2000 + (n > 3)}" for n, month in enumerate(MONTHS))
    + "Total 2001,5326.5\n",
    "a total without a label below ids": dated(f"run{n}" for n in range(8)) + ",5326.5\n",
    "newest first, with months alone": "month,value\n" + "".join(reversed(dated(MONTHS).splitlines(True)[1:])),
    "values that are all totals": "year,kind,value\n" + lines("{i},Total,{v}"),
    "a header of 0": DATED.replace("value", "0"),
    "a header that is a gauge's number": DATED.replace("value", "06730500"),
    "a numeric header above months": dated(MONTHS, "month,4711"),
    "a numeric header before the dates": "4711,date\n" + lines("{v},2020-01-0{i}"),
    "a number in the title": "station,4711\n" + DATED,
    "years and months": dated((f"{2000 + n // 12},{n % 12 + 1}" for n in range(8, 16)), "year,month,value"),
    "years and month names": dated((f"{2000 + (n > 3)},{month}" for n, month in enumerate(MONTHS)), "year,m,value"),
    "dates and times": dated((f"2020-01-0{1 + n // 4},{6 * n % 24}:00" for n in range(8)), "date,time,value"),
    "the end of summer time": dated(f"2020-10-25T02:{n % 4 * 15:02}+0{2 - n // 4}:00" for n in range(8)),
    "morning and afternoon": dated(f"1/2/2020 {(n - 1) % 12 + 1}:00 {'AP'[n > 11]}M" for n in range(8, 16)),
    "a new century in two digits": dated(f"{month}-{99 if n < 4 else 0:02}" for n, month in enumerate(MONTHS)),
    "months first": dated(f"{1 + n // 4}/{1 + 7 * (n % 4)}/2020" for n in range(8)),
    "an index that was sorted by date": dated((f"{n},2020-01-0{day}" for day, n in enumerate(SHUFFLED, 1)), ",date,x"),
    "newest first, with days first": "date,value\n" + "".join(reversed(lines("0{i}.01.2020,{v}").splitlines(True))),
    "newest first, with an index": ",year,x\n" + "".join(f"{n},{2020 - n},{v}\n" for n, v in enumerate(VALUES[::-1])),
}


def read(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_series(path, **options).values


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(tmp_path, name):
    assert read(tmp_path, SAME[name]) == VALUES


@pytest.mark.parametrize(
    "text",
    [
        '"other" "value"\n' + lines('"{i}" 7 {v}'),
        '"other","value"\n' + lines('"200{i}",7,{v}'),
        "value\tother\n" + lines("{i}\t{v}\t7"),
        "   value  other\n" + lines("{i} {v:7}      7"),
        "t,value\n" + lines("{i},{v},"),
        "Levels of the Nile at Roda\nyear value other\n" + lines("{i} {v} 7"),
        "year,value,left\n" + "".join(f"{n},{v},{100 - n * n}\n" for n, v in enumerate(VALUES)),
    ],
)
def test_a_name_finds_its_own_column(tmp_path, text):
    assert read(tmp_path, text, column="value") == VALUES


@pytest.mark.parametrize(
    "text", ["year,value\n" + lines("200{i},{v},7"), "year high mark value\n" + lines("{i} {v} 7")]
)
def test_names_that_do_not_match_the_columns_are_not_used(tmp_path, text):
    with pytest.raises(UsageError, match="names for 3 columns"):
        read(tmp_path, text, column="value")
    assert read(tmp_path, text, column="2") == VALUES


def test_a_blank_in_an_aligned_table_keeps_its_column(tmp_path):
    text = ALIGNED.replace("-12.0", "     ", 1)
    assert read(tmp_path, text, column="value") == [*VALUES[:2], None, *VALUES[3:]]
    assert read(tmp_path, text, column="other") == VALUES


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("station,date", [f"{'AB'[n // 4]},2020-01-0{1 + n % 4}" for n in range(8)]),
        ("year,station", [f"{2000 + n // 2},{1 + n % 2}" for n in range(8)]),
        ("vuosi", [f"200{n}" for n in SHUFFLED]),
        ("month", [MONTHS[n - 1] for n in SHUFFLED]),
    ],
)
@pytest.mark.parametrize("column", [None, "value"])
def test_repeated_times_and_a_shuffled_index_are_refused(tmp_path, header, times, column):
    with pytest.raises(UsageError, match="repeated or out of order"):
        read(tmp_path, dated(times, f"{header},value"), column=column)


@pytest.mark.parametrize(
    ("header", "times"),
    [
        (",date", [f"{index},2020-01-0{n}" for index, n in enumerate(SHUFFLED)]),
        (",year", [f"{index},200{n}" for index, n in enumerate(SHUFFLED)]),
        ("year,month", [f"2000,{n}" for n in SHUFFLED]),
        ("t", SHUFFLED),
        ("date", [f"1{n}/01/2020" for n in SHUFFLED]),
        ("date", [f"1880m{n}" for n in SHUFFLED]),
    ],
)
def test_shuffled_rows_are_put_in_the_order_of_their_times(tmp_path, header, times):
    assert read(tmp_path, dated(times, f"{header},value")) == [
        value for _, value in sorted(zip(SHUFFLED, VALUES, strict=True))
    ]


@pytest.mark.parametrize(
    ("above", "name", "below"),
    [
        *(("", name, "") for name in ("10y yield", "2020 sales", "2020 GDP", "2020 Q1", "PM2.5", "2.5% quantile")),
        *(("Nile minima\n", name, "") for name in ("level", "water level", "y", "10y yield", "PM2.5")),
        *(("", "water level", f"{unit}\n") for unit in ("mm", "(metres)", "m3/s", "-----")),
        *(("", "level", f"{note}\n") for note in ("metres", "1000 t", "Source: Roda gauge")),
        ("Nile\n\n", "level", ""),
        ("sep=,\n", "10y yield", ""),
        ("1.1 GDP\n", "growth", ""),
        ("Nile minima\nExported 2020-01-31\n", "level", "mm\n"),
    ],
)
def test_one_column_is_named_by_its_header_among_titles_and_units(tmp_path, above, name, below):
    assert read(tmp_path, f"{above}{name}\n{below}" + lines("{v}"), column=name) == VALUES


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{header}{cell}\n" + lines("{v}")
            for header in ("", "level\n")
            for cell in ("11.5x", "11.5 x", "11.5 kWh", "11 *", "<5", "~11.5", "O.5", "l1.5", "1 1.5")
        ),
        "level\nabout 11.5\n" + lines("{v}"),
        "level\n11.5 x\nNA\n" + lines("{v}"),
        "0,11.5 x\n" + lines("{i},{v}"),
        "2019-12-31,<5\n" + lines("2020-01-0{i},{v}"),
    ],
    ids=lambda text: text[:16],
)
def test_a_mistyped_first_value_is_no_header(tmp_path, text):
    with pytest.raises(UsageError, match=r"Line [12]: .* (a mistyped|not a) number"):
        read(tmp_path, text)


def test_a_header_in_another_encoding(tmp_path):
    assert read(tmp_path, CLEAN.replace("value", "Höhe"), "cp1252") == VALUES


@pytest.mark.parametrize("cell", ["", "NA", "nan", "#N/A"])
def test_missing_values_keep_their_place(tmp_path, cell):
    assert read(tmp_path, CLEAN.replace("-12.0", cell)) == [*VALUES[:2], None, *VALUES[3:]]


def test_a_missing_first_value_keeps_its_place(tmp_path):
    assert read(tmp_path, "level\nNA\n" + lines("{v}")) == [None, *VALUES]


def test_options_settle_what_the_file_leaves_open(tmp_path):
    several = "t,a,b\n" + lines("{i},7,{v}")
    assert read(tmp_path, several, column="B") == read(tmp_path, several, column="3") == VALUES
    assert read(tmp_path, lines("{c}"), decimal=",") == read(tmp_path, lines("{i} {c}"), decimal=",") == VALUES
    assert read(tmp_path, "t;v\n1;1.157\n2;935\n3;1.002\n", decimal=",") == [1157, 935, 1002]


@pytest.mark.parametrize("header", ["", "Wert\n", '"Wert"\n', "Pegel Roda\n\nWert\n"])
@pytest.mark.parametrize(
    ("cells", "values", "is_clear"),
    [
        ("12,5 3,05 7 9,75 1,5", [12.5, 3.05, 7, 9.75, 1.5], True),
        ("1,5 -0,3 2,5 NA 8,1", [1.5, -0.3, 2.5, None, 8.1], True),
        ("1.157,5 935,02 1.088,25 984,5", [1157.5, 935.02, 1088.25, 984.5], True),
        ("12,5 3,25 7,5 9,75", [12.5, 3.25, 7.5, 9.75], False),
        ("0,5 0,31 0,2 0,77", [0.5, 0.31, 0.2, 0.77], False),
        # The whole parts only rise, as an index would.
        ("1034,5 1056,2 1101,7 1130,1 1188,4", [1034.5, 1056.2, 1101.7, 1130.1, 1188.4], False),
        ("2,5E-05 1,7E-05 3,1E-04 1,1E-05", [2.5e-5, 1.7e-5, 3.1e-4, 1.1e-5], False),
    ],
)
def test_one_column_with_decimal_commas_is_never_two(tmp_path, header, cells, values, is_clear):
    text = header + "\n".join(cells.split())
    assert read(tmp_path, text, decimal=",") == values
    for column in (None, "1"):
        if is_clear:
            assert read(tmp_path, text, column=column) == values
        else:
            with pytest.raises(UsageError, match=r"one number or two columns.*--decimal"):
                read(tmp_path, text, column=column)


def test_two_columns_of_whole_numbers_stay_two(tmp_path):
    counts = [1157, 935, 12, 1088, 5]
    assert read(tmp_path, lines("62{i},{v}", counts)) == read(tmp_path, lines("2020010{i},{v}", counts)) == counts
    assert read(tmp_path, "a,b\n" + lines("{v},{v}", counts), column="b") == counts
    assert read(tmp_path, lines("{v},{v}", counts), column="2", decimal=".") == counts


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
        ("year,value,note\n" + lines("{i},{v},ok").replace("0.5,ok", '0.5,"moved'), "Line 6 has a quote"),
        ("year,value,note\n" + lines("{i},{v},ok").replace(".0,ok", '.0,"', 2), "Line 4 has a quote"),
        (CLEAN.replace("\n5,", "\nTotal,3168.75\n5,"), "Line 6 is a total"),
        (DATED.replace("2020-01-05", "Total 2020,3168.75\n2020-01-05"), "Line 6 is a total"),
        (dated(MONTHS).replace("Jan", "Subtotal,3168.75\nJan"), "Line 6 is a total"),
        (DATED.replace("2020-01-05", "2020,3168.75\n2020-01-05"), "Line 6 has no date"),
        (lines("{v}") + "5326.5\n", "line 9 is the sum"),
        ("year a b\n" + lines("{i} {v} 7").replace("-12.0 ", ""), "Line 4 has 2 cells"),
        ("year\tvalue\n" + lines("{i}\t\t{v}").replace("3\t", "3"), "Line 4 has 2 cells"),
        (lines("{i} {c}"), "--decimal"),
        ("station,4711\n" + lines("Roda,{v}"), "4711 on line 1 can be a value or the column's name"),
        ("06730500\n" + lines("{v:.0f}"), "can be a value or the column's name"),
        ("0,1\n" + lines("200{i},{v}"), "pandas"),
        ("value,year\n" + lines("{v},{i}").replace("-12.0", "#DIV/0!"), "Line 4: '#DIV/0!' is not a number"),
        (lines("{v}").replace("1157.5", "#VALUE!"), "Line 1: '#VALUE!'"),
        (lines("{v}").replace("984.5", "#DIV/0!"), "Line 8: '#DIV/0!'"),
        ("t\tv\n1\t2.157\n2\t1.935\n3\t2.002\n", "'2.157' can be a decimal or grouped thousands"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)
