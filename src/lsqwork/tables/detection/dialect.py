"""Splitting text into rows of cells, and detection of the delimiter and comment markers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from copy import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.tables.cells import NUMBER, WORD, classify_cell, classify_cells

WHITESPACE = " "  # represents any run of whitespace
DELIMITERS = "\t;|&,，、 "  # in order of priority: earlier ones are less likely to occur inside a cell
COMMENT = re.compile(r"(?!#N/A|#[A-Z/0]+[!?])(?:#+|%+|//+(?!/)|!) *")
_HORIZONTAL_RULE = re.compile(
    r"(?=.*(?:[-=_─━]{3}|-:|:-))[-=_+|:─━\s]*+|\s*+(?:\\(?:hline|[a-z]+rule|begin|end)|```)[^&]*"
)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.|"")*+"(?!\S)|\S+')
_ANY_DELIMITER = re.compile(r"[\s;|&,，、]+")
_ASSIGNMENT = re.compile(
    r"(?P<name>[^\W\d][^=:：＝<,;\t]{0,40})(?P<operator>[=＝:：]|<-)\s*+(?:c|(?:np\.)?array)?(?P<values>[^=:：]+)"
)
_SAMPLE_LINE_COUNT = 60  # lines from each of the start, the middle and the end


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: str = ""  # the comment marker that starts the line


class Dialect(Struct, frozen=True):
    delimiter: str = "\t"
    width: int = 0  # of most numeric rows
    has_comments: bool = True  # False if every data row starts with a comment marker, as in #1, #2
    is_first_cell_quoted: bool = False  # as R writes row names
    column_spans: tuple[tuple[int, int], ...] = ()  # character ranges, if the columns are aligned

    def parse_rows(self, text: str, first_line: int = 1) -> list[Row]:
        """Return the nonempty rows of `text`. Raises InputError for an unclosed quotation mark."""
        return [row for row in self.parse_records(text, first_line) if any(row.cells)]

    def parse_records(self, text: str, first_line: int = 1, *, is_complete: bool = True) -> Iterator[Row]:
        """Yield all rows of `text`, which may end inside a quoted cell unless `is_complete`."""
        lines = io.StringIO(text.replace("\x1a", ""), newline="\n").readlines()
        if self.delimiter == WHITESPACE:
            for number, line in enumerate(lines, first_line):
                comment = self._get_comment_marker(line.lstrip())
                yield Row(number, self._split_whitespace(line.replace(comment, "", 1)), comment)
            return
        if self.delimiter in "|&":  # Markdown and LaTeX
            lines = [re.sub(r"^\s*\||\| *$|\\\\.*|\\hline|\$", "", line) for line in lines]
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # the caller has bounded the text
        reader, consumed_count = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True), 0
        for record in reader:
            if is_complete and (reader.line_num > consumed_count + 1 or (record and record[-1].endswith("\n"))):
                self._check_quotes(lines[consumed_count : reader.line_num], first_line + consumed_count)
            cells = [cell.strip() for cell in record]
            if comment := self._get_comment_marker(cells[0] if cells else ""):
                cells[0] = cells[0].removeprefix(comment)
                cells = (
                    self._split_whitespace(cells[0]) if len(cells) == 1 else cells
                )  # a header may ignore the delimiter
            elif len(cells) != self.width or self.delimiter in "|&":
                cells = [] if _is_horizontal_rule(lines[consumed_count]) else cells
            yield Row(first_line + consumed_count, _check_column_count(cells, first_line + consumed_count), comment)
            consumed_count = reader.line_num

    def _get_comment_marker(self, text: str) -> str:
        return match[0] if self.has_comments and (match := COMMENT.match(text)) else ""

    def _check_quotes(self, lines: list[str], line: int) -> None:
        """Reject an unclosed quotation mark, which would merge the following rows into one cell."""
        try:
            list(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError("tables.row.quote").with_location(line=line) from None

    def _split_whitespace(self, line: str) -> list[str]:
        """Split `line` at whitespace, or by the first alternative that yields `width` cells."""
        line = line.partition(" # ")[0]
        if _is_horizontal_rule(line):
            return []
        tokens = _TOKEN.findall(line) if '"' in line else line.split()
        if self.width and len(tokens) > self.width:
            splits = (
                re.split(r"\s{2,}|[\t\u3000]", line.strip()),
                re.split(r"(?<!\s)\s++(?![(\[（/])(?<!/ )", line.strip()),  # a unit stays with its name
                re.split(r"[,;] *", line.strip()) if NUMBER not in classify_cells(tokens) else [],
                _join_words(tokens),
            )
            tokens = next((split for split in splits if len(split) == self.width), tokens)
        elif len(tokens) < self.width and NUMBER in classify_cells(tokens):
            tokens = self._split_aligned(line) or tokens
        return _check_column_count([t[1:-1].strip() if len(t) > 1 and t[0] == t[-1] == '"' else t for t in tokens])

    def _split_aligned(self, line: str) -> list[str] | None:
        cells = [""] * len(self.column_spans)
        for token in _TOKEN.finditer(line):
            columns = [
                j for j, (start, end) in enumerate(self.column_spans) if start < token.end() and token.start() < end
            ]
            if len(columns) != 1 or cells[columns[0]]:
                return None
            cells[columns[0]] = token[0]
        return cells


def unwrap_lines(text: str) -> str:
    """Remove the quotation marks or brackets that enclose every line of `text`, if any do."""
    if re.fullmatch(r'(?:"[^"\n,;]*+[,;](?:[^"\n]|"")*+"(?:\n+|$))++', text):
        # CSV pasted into one column of a spreadsheet, and saved again
        return text if classify_cell(text.split('"')[1]) == NUMBER else re.sub(r'"("?)', r"\1", text)
    if re.match(r"\s*+\[[\s\[]*+[-+.\d]", text) and text.rstrip().endswith("]"):  # a matrix from Python
        return re.sub(r"[][]", "", re.sub(r"\],? *+(?:\n|(?=\[))", "\n", text))
    if re.fullmatch(r"(?:[^\d\n]*+\n)?(?:\s*+\([^(),\n]++,[^()\n]++\),?)++\s*", text):  # points
        return re.sub(r"[()]", "", re.sub(r"\),? *+\n?", "\n", text))
    return text


def parse_assignments(text: str) -> list[Row] | None:
    """Parse lines such as `x = 2, 4, 6` to rows of a name and its values, or return None if `text` has other data."""
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if match := _ASSIGNMENT.fullmatch(line.strip().removesuffix(";")):
            values = match["values"].strip("[](){} ")
            delimiter = next((d for d in (";", "[，、]", r",\s", r"\s+") if re.search(d, values)), ",")
            cells = [cell.strip() for cell in re.split(delimiter, values.rstrip(","))]
            if 2 * classify_cells(cells).count(NUMBER) > len(cells) > 2:
                rows.append((Row(number, [match["name"].strip(), *cells]), match["operator"]))
                continue
        if re.match(r"\D*+\d[^,;\s]*+[,;\s]\D*+\d", line) and not COMMENT.match(line):
            return None
    # With colons, at least as many rows as values are more likely labeled observations.
    is_vertical = any(operator in ":：" and len(row.cells) <= len(rows) + 1 for row, operator in rows)
    return [row for row, _ in rows] if len(rows) > 1 and not is_vertical else None


def detect_dialect(text: str, delimiter: str | None = None) -> Dialect:
    """Return the dialect that best explains `text`, with `delimiter` if the user gave one."""
    lines = [line for line in text.split("\n") if line.strip()]
    are_commented = [bool(COMMENT.match(line.lstrip())) for line in lines if re.search(r"\d", line)]
    has_comments = not all(are_commented)
    lines = [line[:100_000] for line in lines if not (has_comments and COMMENT.match(line.lstrip()))]
    if len(lines) > 3 * _SAMPLE_LINE_COUNT:
        lines = lines[:_SAMPLE_LINE_COUNT] + lines[len(lines) // 2 :][:_SAMPLE_LINE_COUNT] + lines[-_SAMPLE_LINE_COUNT:]
    sample = "\n".join(lines)
    scores = [
        _score_dialect(Dialect(d, has_comments=has_comments), sample)
        for d in delimiter or DELIMITERS
        if d in sample + WHITESPACE
    ]
    dialect = max(scores, key=lambda score: score[0], default=(0, Dialect(delimiter or WHITESPACE)))[1]
    dialect = replace(dialect, is_first_cell_quoted=2 * sum(line.startswith('"') for line in lines) > len(lines))
    return (
        replace(dialect, column_spans=_find_column_spans(lines, dialect.width))
        if dialect.delimiter == WHITESPACE
        else dialect
    )


def _score_dialect(dialect: Dialect, sample: str) -> tuple[float, Dialect]:
    """Return a score for how well `dialect` explains `sample`, and the dialect with its width set."""
    rows = [row.cells for row in dialect.parse_records(sample, is_complete=False) if any(row.cells)]
    row_types = [classify_cells(row) for row in rows]
    if dialect.delimiter == WHITESPACE and len({len(types) for types in row_types if NUMBER in types}) > 1:
        joined = [re.sub("w+", WORD, types) if NUMBER in types else types for types in row_types]
        row_types = joined if len({len(types) for types in joined if NUMBER in types}) == 1 else row_types
    widths = Counter[int]()
    for types in row_types:
        widths[len(types)] += types.count(NUMBER)
    if not widths.total():
        return 0.01 * (dialect.delimiter != WHITESPACE), dialect
    width = max(widths, key=widths.__getitem__)
    if width == 1:
        return 0.02 * (dialect.delimiter == WHITESPACE), replace(dialect, width=1)
    with_digits = [row for row in rows if re.search(r"\d", "".join(row))]
    regular_fraction = sum(len(types) == width and NUMBER in types for types in row_types) / len(with_digits)
    unsplit_count = sum(_has_several_numbers(cell, dialect.delimiter) for row in rows for cell in row)
    first = next(i for i, types in enumerate(row_types) if len(types) == width and NUMBER in types)
    has_header = any(len(types) == width and WORD in types for types in row_types[max(0, first - 2) : first])
    if dialect.delimiter == WHITESPACE and '"' in sample:
        regular_fraction *= 0.8  # quoted text suggests an explicit delimiter
    return regular_fraction * widths.total() / (widths.total() + 2 * unsplit_count) + has_header / 2, replace(
        dialect, width=width
    )


def _has_several_numbers(cell: str, delimiter: str) -> bool:
    """Whether another delimiter would split `cell` into several numbers."""
    if classify_cell(cell) == NUMBER:
        return delimiter == "," and " " in cell and "." not in cell  # as from 12,5 980,5
    tokens = _ANY_DELIMITER.split(cell)
    return len(tokens) > 1 and all(not token or classify_cell(token) == NUMBER for token in tokens) and any(tokens)


def _find_column_spans(lines: list[str], width: int) -> tuple[tuple[int, int], ...]:
    complete_rows = [matches for line in lines if len(matches := list(_TOKEN.finditer(line))) == width]
    numeric = [tokens for tokens in complete_rows if any(classify_cell(token[0]) == NUMBER for token in tokens)]
    column_spans = [(min(t.start() for t in column), max(t.end() for t in column)) for column in zip(*numeric)]
    return tuple(column_spans) if all(left[1] < right[0] for left, right in pairwise(column_spans)) else ()


def _join_words(tokens: list[str]) -> list[str]:
    """Join consecutive words, as in New York, into one cell."""
    runs = groupby(tokens, lambda token: classify_cell(token) == WORD)
    return [cell for words, run in runs for cell in ([" ".join(run)] if words else run)]


def _is_horizontal_rule(line: str) -> bool:
    return len(line) < 500 and not re.search(r"\d", line) and bool(_HORIZONTAL_RULE.fullmatch(line))


def _check_column_count(cells: list[str], line: int | None = None) -> list[str]:
    if len(cells) > limits.COLUMNS:
        raise LimitError("tables.limit.columns", limit=limits.COLUMNS).with_location(line=line)
    return cells
