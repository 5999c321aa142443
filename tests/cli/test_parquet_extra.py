import sys

import pandas as pd
import pytest

from memlaw_cli.errors import UsageError
from tests.support import read_series


def test_without_pyarrow_a_parquet_file_names_what_to_install(tmp_path, monkeypatch):
    pd.DataFrame({"value": [1.0, 2.0]}).to_parquet(tmp_path / "two.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"extra 'parquet'.*pip install pyarrow"):
        read_series(tmp_path / "two.parquet")
