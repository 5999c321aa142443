import numpy as np
import pandas as pd
import pytest

from memlaw_cli.errors import UsageError
from tests.support import read_series

VALUES = [1.157, 935.25, None, 1e-20, -0.5, 1169.75, 3.0, 0.1 + 0.2]
ARRAY = np.array(VALUES, dtype=float)
DAYS = pd.date_range("2020-01-01", periods=8)
FRAME = pd.DataFrame({"date": DAYS, "value": ARRAY})


def npy(array):
    return lambda file: np.save(file, array)


SAME = {
    "a vector": npy(ARRAY),
    "a column": npy(ARRAY[:, None]),
    "a row": npy(ARRAY[None]),
    "big-endian": npy(ARRAY.astype(">f8")),
    "years beside values, newest first": npy(np.column_stack([np.arange(1990, 1998), ARRAY])[::-1]),
    "records": npy(FRAME.to_records(index=False)[::-1]),
    "one column": FRAME[["value"]].to_parquet,
    "dates": FRAME.to_parquet,
    "newest first": FRAME[::-1].to_parquet,
    "a date index": FRAME.set_index("date")[::-1].to_parquet,
    "a time zone": FRAME.assign(date=DAYS.tz_localize("Europe/Berlin"))[::-1].to_parquet,
    "plain dates and a label": FRAME.assign(date=DAYS.date, station="a\tb").to_parquet,
    "shuffled dates": FRAME.sample(frac=1, random_state=0).to_parquet,
    "a falling index that is only metadata": FRAME[["value"]][::-1].to_parquet,
    "a falling index with gaps": FRAME[["value"]].set_axis([1, 4, 5, 9, 11, 20, 21, 30])[::-1].to_parquet,
    "an index that a sort left behind": FRAME.set_axis([5, 1, 40, 2, 7, 19, 3, 8]).to_parquet,
    "unnamed dates as the index": FRAME[["value"]].set_axis(DAYS)[::-1].to_parquet,
    "years as a named range": FRAME[["value"]].set_axis(pd.RangeIndex(1990, 1998, name="year"))[::-1].to_parquet,
    "nullable": FRAME.astype({"value": "Float64"}).to_parquet,
    "a numbered column": lambda file: FRAME.rename(columns={"value": "0"}).to_parquet(file),
}


def written(tmp_path, write):
    with (tmp_path / "data").open("wb") as file:
        write(file)
    return tmp_path / "data"


@pytest.mark.parametrize("name", SAME)
def test_binary_files_give_every_digit_in_order(tmp_path, name):
    assert read_series(written(tmp_path, SAME[name])).values == VALUES


def test_a_column_is_chosen_by_name_or_number(tmp_path):
    assert read_series(written(tmp_path, FRAME.assign(other=ARRAY**2).to_parquet), "value").values == VALUES
    assert read_series(written(tmp_path, npy(np.column_stack([ARRAY**2, ARRAY]))), "2").values == VALUES


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (FRAME.assign(other=ARRAY**2).to_parquet, "Several columns"),
        (FRAME.iloc[[0, 1, 1, 3, 4, 5, 6, 7]].to_parquet, "repeated"),
        (npy(np.ones((2, 9))), "shape"),
        (npy(np.ones((4, 3, 2))), "shape"),
        (npy(np.array([1, "a", None], dtype=object)), "cannot be read"),
        (npy(ARRAY + 1j), "No column of numbers"),
        (lambda file: file.write(FRAME.to_parquet()[:-20]), "cannot be read"),
    ],
)
def test_what_cannot_be_read_names_the_cause(tmp_path, write, message):
    with pytest.raises(UsageError, match=message):
        read_series(written(tmp_path, write))
