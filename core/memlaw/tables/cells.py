"""What one cell means."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from memlaw.tables.errors import TableError

DecimalMark = Literal[".", ","]

# Such as #DIV/0!, #NAME? and #N/A, in any language, and the #### of a column that is too narrow.
SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-Ü][A-ZÀ-Ü/0]*[!?]|#(?i:N/?[ADV])\b|#{3,}[,;\t]")

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "–", "—", ".", "..", "?"}
_PLAIN = str.maketrans({"−": "-"} | dict.fromkeys("$€£¥%'’\u00a0\u202f\u2009"))
_NUMERIC = re.compile(r"[-+(]? ?(\d|[.,]\d)[\d.,]*( \d{3}[\d.,]*)*([eE][-+]?\d+)? ?\)?")
_NUMBER_LIKE = re.compile(r"[-+.]*(\d\S*|inf|infinity|∞)|#.*", re.IGNORECASE)
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+\.?")
_BARE = {mark: re.compile(rf"[-+0-9eE{mark}]*") for mark in ".,"}
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in ".,"}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.translate(_PLAIN).strip())) and not _DOTTED_DATE.fullmatch(cell)


def is_number_like(cell: str) -> bool:
    """Whether it is a number, or stands where one went wrong."""
    return looks_numeric(cell) or bool(_NUMBER_LIKE.fullmatch(cell))


def decimal_mark(cells: Sequence[str], delimiter: str) -> DecimalMark:
    """The mark that a column uses. One cell that cannot be grouped thousands settles it."""
    marked = []
    for number in filter(_has_mark, (_plain(cell) for cell in cells if not is_missing(cell))):
        last = max(".,", key=number.rfind)
        if not _GROUPED[last].fullmatch(number):
            return "." if last == "." else ","
        if number.count(last) > 1:
            return "," if last == "." else "."
        marked.append(number)
    # Those who group thousands with points do not part columns with commas.
    if not marked or (
        "." in marked[0] and len(marked) + sum(map(is_missing, cells)) == len(cells) and delimiter == ","
    ):
        return "."
    raise TableError(f"'{marked[0]}' can be a decimal or grouped thousands. Name the decimal mark.", "decimal")


def _has_mark(number: str) -> bool:
    return "." in number or "," in number


def bare_numbers(cells: Sequence[str], mark: DecimalMark) -> list[float] | None:
    """The values of a column that holds nothing but bare numbers, without reading each cell."""
    if _BARE[mark].fullmatch("".join(cells)):
        with suppress(ValueError):
            return list(map(float, cells if mark == "." else (cell.replace(",", ".") for cell in cells)))
    return None


def parse_number(cell: str, mark: DecimalMark) -> float | None:
    """None for a missing value. Raises ValueError for anything else that is not a number."""
    if is_missing(cell):
        return None
    whole, _, fraction = _plain(cell).partition(mark)
    grouping = "," if mark == "." else "."
    if not looks_numeric(cell) or (grouping in whole and not _GROUPED[grouping].fullmatch(whole)):
        raise ValueError(cell)
    return float(whole.replace(grouping, "") + (f".{fraction}" if fraction else ""))


def _plain(cell: str) -> str:
    number = cell.translate(_PLAIN).replace(" ", "")
    return f"-{number[1:-1]}" if number[:1] + number[-1:] == "()" else number
