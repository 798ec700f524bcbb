"""Classification of the rows below the header as data, comments or footer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.tables.cells import BLANK, MALFORMED, NUMBER, WORD, classify_cell, classify_cells, truncate_text
from lsqwork.tables.detection.dialect import Row
from lsqwork.tables.detection.summary_labels import classify_label

_FOOTNOTE = re.compile(
    r"[※*†＊]|\(?\d\)\s*[^\W\d]|[(（]?(?:[注註][意記釈]?|備考|出[典所]|資料(?:出所)?)(?:[\W\d]|$)"
    r"|(?:notes?|sources?|quelle)\b\s*\d*\s*[:.)]",
    re.I,
)
# More full-width rows with numbers than this are data, not a footer.
_MAX_FOOTER_RECORDS = 10
_MAX_SEPARATE_FOOTER_RECORDS = 50  # after a blank line


class SkippedRow(NamedTuple):
    reason: str  # a message key under tables.skipped
    line: int
    text: str = ""

    @classmethod
    def from_row(cls, reason: str, row: Row) -> SkippedRow:
        return cls(reason, row.line, truncate_text(row.comment + " ".join(row.cells)))


class Body(Struct, frozen=True):
    """The structure of a table's data rows."""

    width: int
    numeric_columns: tuple[int, ...]
    headers: tuple[list[str], ...] = ()
    is_whitespace_delimited: bool = False  # if so, a short row does not show which cell it lacks
    line_step: int = 1  # 2 in a double-spaced file
    has_identifier_column: bool = False  # if so, a row that starts with #1 is not a comment

    def filter_rows(self, rows: Sequence[Row], first_line: int) -> tuple[list[Row], list[SkippedRow]]:
        """Return the data rows, padded to `width`, and the skipped rows. Raises InputError for a malformed row."""
        data, skipped, previous_line = [], [], first_line - 1
        for row in map(self.restore_identifier, rows):
            if reason := self._get_skip_reason(row):
                skipped.append(SkippedRow.from_row(reason, row))
                continue
            if row.line > previous_line + self.line_step and self._is_header(row):
                raise (
                    InputError("tables.row.second-table", line=row.line)
                    .with_option("rows")
                    .with_location(line=row.line)
                )
            data.append(row if len(row.cells) == self.width else self._resize_row(row))
            previous_line = row.line
        return data, skipped

    def split_footer(self, rows: list[Row]) -> tuple[list[Row], list[SkippedRow]]:
        """Split the last rows of a file into those before the footer and the footer."""
        end = len(rows)
        while end > 1 and (not self.is_data(rows[end - 1]) or find_summary_label(rows[end - 1])):
            end -= 1
        records = [
            i
            for i in range(end, len(rows))
            if len(rows[i].cells) == self.width and NUMBER in classify_cells(rows[i].cells)
        ]
        has_gap = any(rows[i].line > rows[i - 1].line + self.line_step for i in range(max(end, 1), len(rows)))
        if len(records) > (_MAX_SEPARATE_FOOTER_RECORDS if has_gap else _MAX_FOOTER_RECORDS):
            end = records[-1] + 1
        for index in range(max(end, 1), len(rows)):
            if self._starts_footer(rows[index], rows[index - 1]):
                reasons = ("total" if find_summary_label(row) else "footer" for row in rows[index:])
                return rows[:index], list(map(SkippedRow.from_row, reasons, rows[index:]))
        return rows, []

    def restore_identifier(self, row: Row) -> Row:
        """Return `row` as data if its comment marker is part of an identifier such as #1."""
        if row.comment != "#" or not self.has_identifier_column or not re.fullmatch(r"\d+[A-Za-z]?", row.cells[0]):
            return row
        has_values = len(row.cells) >= self.width and NUMBER in classify_cells(row.cells[1:])
        return Row(row.line, [f"#{row.cells[0]}", *row.cells[1:]]) if has_values else row

    def is_data(self, row: Row) -> bool:
        """Whether most numeric columns of `row` hold numbers and none holds a word."""
        types = self.get_numeric_types(row)
        return not row.comment and WORD not in types and 2 * types.count(NUMBER) > len(types) and not _is_footnote(row)

    def has_only_words(self, row: Row) -> bool:
        """Whether the numeric columns of `row` hold words and no numbers."""
        types = self.get_numeric_types(row)
        return WORD in types and NUMBER not in types and len(types) - types.count(BLANK) >= min(2, len(types))

    def get_numeric_types(self, row: Row) -> str:
        """Return the cell types of `row` in the numeric columns."""
        return classify_cells([row.cells[j] if j < len(row.cells) else "" for j in self.numeric_columns])

    def _get_skip_reason(self, row: Row) -> str | None:
        if row.comment:
            return "comment"
        if row.cells in self.headers:
            return "header"
        types = classify_cells(row.cells)
        if WORD not in types and MALFORMED not in types:
            return None
        if self.is_whitespace_delimited and len(row.cells) != self.width and classify_label(row.cells[0]):
            return "total"
        is_heading = types.strip() == WORD and (len(types) == 1 or types.index(WORD) in self.numeric_columns[:1])
        if NUMBER not in types and ((is_heading and self.width > 1) or _is_footnote(row)):
            return "comment"
        return None

    def _starts_footer(self, row: Row, previous: Row) -> bool:
        types = self.get_numeric_types(row)
        if label := find_summary_label(row):
            return types.count(WORD) > (row.cells.index(label) in self.numeric_columns)
        if _is_footnote(row) and (WORD in types or NUMBER not in types):
            return True
        is_apart = row.line > previous.line + self.line_step
        is_apart |= bool(find_summary_label(previous)) and NUMBER not in types
        first_type = classify_cells(row.cells).strip()[:1]
        if is_apart and first_type == MALFORMED and NUMBER not in types:
            return bool(re.search(r"[^\W\d]{3}|\d[-/:年]\d+[-/:月]", " ".join(row.cells)))
        if row.comment or first_type != WORD:
            return False
        if self.is_whitespace_delimited and len(row.cells) != self.width and types.count(WORD) > types.count(NUMBER):
            return True
        if is_apart:
            return WORD in types or (NUMBER not in types and MALFORMED not in types)
        has_numbers = NUMBER in types or MALFORMED in types
        return self.width > 1 and types.startswith(WORD) and self.numeric_columns[0] == 0 and not has_numbers

    def _is_header(self, row: Row) -> bool:
        types = self.get_numeric_types(row)
        return NUMBER not in types and types.count(WORD) > 1

    def _resize_row(self, row: Row) -> Row:
        cells, extra_types = row.cells[: self.width], classify_cells(row.cells[self.width :]).strip()
        # A comment may follow a number. After text, the extra cell may result from an unquoted delimiter.
        has_comment = extra_types.startswith(WORD) and self.width - 1 in self.numeric_columns
        is_short = self.is_whitespace_delimited and 1 < len(cells) <= max(self.numeric_columns, default=0)
        if (extra_types and not has_comment) or is_short:
            key = "long" if extra_types else "short"
            raise InputError(f"tables.row.{key}", found=len(row.cells), width=self.width).with_location(line=row.line)
        return Row(row.line, cells + [""] * (self.width - len(cells)))


def find_summary_label(row: Row) -> str | None:
    """Return the first cell of `row` that names a statistic."""
    return next((cell for cell in row.cells if not cell[-1:].isdigit() and classify_label(cell)), None)


def _is_footnote(row: Row) -> bool:
    first = next(filter(None, row.cells), "")
    return bool(_FOOTNOTE.match(first)) and bool(first.strip("*") or classify_cell("".join(row.cells[1:2])) == WORD)
