"""Tables of text, such as rosters and gradebooks, in which no cell is read or written as a number or a formula."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

lazy import python_calamine

from lsqwork.errors import InputError
from lsqwork.textio import Source

_FORMULA_PATTERN = re.compile(r"(?!-\Z)\s*[=+\-@＝＋－＠]|[\t\r\n]")  # a cell that a spreadsheet would evaluate
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """Return the index of the first of `names` in `header`, whose case, width and separators are ignored."""
    keys = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).casefold()) for cell in header]
    return next((keys.index(name) for name in names if name in keys), None)


def read_rows(path: Path, column_names: Collection[str]) -> list[list[str]]:
    """Return the nonempty rows from the header on, or none if no row has one of `column_names`.

    Each row is at least as long as the header. Raises InputError if the file is unreadable.
    """
    for rows in _list_interpretations(path):
        for index, header in enumerate(rows):
            if find_column(header, column_names) is not None:
                return [row + [""] * (len(header) - len(row)) for row in rows[index:] if "".join(row).strip()]
    return []


def _list_interpretations(path: Path) -> list[list[list[str]]]:
    """Return the rows of each sheet of a workbook, or of a text file under each delimiter."""
    source = Source(path)
    try:
        if path.suffix.lower() in _WORKBOOK_SUFFIXES:
            workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.read()))
            sheets = (workbook.get_sheet_by_name(name).to_python() for name in workbook.sheet_names)
            return [[[str(cell).removesuffix(".0") for cell in row] for row in sheet] for sheet in sheets]
        text = source.read_text()
        return [list(csv.reader(io.StringIO(text), delimiter=delimiter)) for delimiter in ",\t;"]
    except (csv.Error, python_calamine.CalamineError) as error:
        raise InputError("tables.file.unreadable", reason=str(error)).with_location(file=str(path)) from None


def encode_rows(rows: Iterable[Iterable[object]]) -> bytes:
    """Return a CSV for Excel, which needs a BOM to detect UTF-8 and an apostrophe to keep a formula as text."""
    csv.writer(buffer := io.StringIO()).writerows(
        (f"'{cell}" if isinstance(cell, str) and _FORMULA_PATTERN.match(cell) else cell for cell in row) for row in rows
    )
    return buffer.getvalue().encode("utf-8-sig")
