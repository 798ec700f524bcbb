"""Location of the table among a file's rows: its numeric columns, its header and its first data row."""

import re
from collections import Counter
from copy import replace
from itertools import pairwise, zip_longest

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.tables.cells import MALFORMED, NUMBER, WORD, classify_cell, classify_cells, normalize_cell
from lsqwork.tables.detection.body import Body, SkippedRow, find_summary_label
from lsqwork.tables.detection.dialect import WHITESPACE, Dialect, Row
from lsqwork.tables.detection.header import are_years, build_column_names, find_header_rows
from lsqwork.tables.detection.summary_labels import classify_label
from lsqwork.tables.names import ColumnNames
from lsqwork.tables.number_format import create_malformed_error
from lsqwork.tables.options import ReadOptions

LAYOUT_ROW_COUNT = 500
_IDENTIFIER_NAME = re.compile(
    r"(?i)#|(.*[ _])?(id|no\.?|nr\.?|num(ber)?|#)|name|label|item|rank|run|trial|sample|specimen|subject|student"
    r"|case|obs(ervation)?|index|.*(番号|名|ID)|名前|順位|試料"
)


class Layout(Struct, frozen=True):
    names: ColumnNames
    body: Body
    rows: list[Row]  # data rows and summary rows
    skipped: list[SkippedRow]
    start_line: int  # of the body


def find_table(rows: list[Row], dialect: Dialect, options: ReadOptions, *, is_complete: bool = True) -> Layout:
    """Return the layout of `rows`, which are only the start of the file unless `is_complete`.

    Raises InputError if there is no table of numbers, or if its header or one of its rows is ambiguous.
    """
    lines = options.line_range
    rows = [row for row in rows if row.line < lines.stop or row.line == options.header]
    sample = [row for row in rows if row.line in lines and row.line > (options.header or 0) and not row.comment]
    sample = sample[:LAYOUT_ROW_COUNT] if _find_numeric_columns(sample[:LAYOUT_ROW_COUNT:25]) else sample
    has_code_row = len(sample) > 2 and classify_cells(sample[1].cells) == WORD * len(sample[0].cells)
    if not (numeric_columns := _find_numeric_columns(sample[has_code_row:]) or _find_numeric_columns(sample)):
        raise _create_no_numbers_error(rows)
    line_step = min([2, *(b.line - a.line for a, b in pairwise(sample))]) if len(sample) > 1 else 1
    body = Body(max(numeric_columns) + 1, numeric_columns, (), dialect.delimiter == WHITESPACE, line_step)

    first = _find_first_data_row(sample, body)
    preamble = [row for row in rows if row.line < sample[first].line]
    if options.header is None:
        header = find_header_rows(preamble, sample[first:], body, dialect, has_explicit_start=lines.start > 1)
    elif not (header := [row for row in rows if row.line == options.header]) and options.header:
        raise InputError("tables.option.header", value=options.header).with_option("header")
    has_identifiers = 0 not in numeric_columns or any(_IDENTIFIER_NAME.fullmatch(row.cells[0]) for row in header)
    body = replace(body, has_identifier_column=has_identifiers, headers=tuple(row.cells for row in header))
    start_line = max(lines.start, header[-1].line + 1 if header else _find_start_line(preamble, sample[first], body))
    body_rows = [row for row in rows if row.line >= start_line]

    body = replace(body, width=_detect_width(body_rows[:LAYOUT_ROW_COUNT], header, body))
    body_rows, footer = body.split_footer(body_rows) if is_complete else (body_rows, [])
    data, skipped = body.filter_rows(body_rows, start_line)
    if not data:
        raise InputError("tables.file.no-numbers")
    unlabeled = [row for row in data[:LAYOUT_ROW_COUNT] if not find_summary_label(row)]
    names, other_headers = build_column_names(header, unlabeled or data, body, dialect)
    header_lines = {row.line for row in header}
    titles = [SkippedRow.from_row("title", r) for r in rows if r.line < start_line and r.line not in header_lines]
    return Layout(names, body, data, titles + other_headers + skipped + footer, start_line)


def transpose_if_horizontal(rows: list[Row]) -> list[Row] | None:
    """Return the transpose of a short table that has one variable per row, as in textbooks, or else None."""
    wide = (
        [row for row in rows if not row.comment and len(classify_cells(row.cells).rstrip()) > 3]
        if len(rows) < 20
        else []
    )
    if len(wide) < 2 or any(classify_cell(row.cells[0]) != WORD for row in wide[1:]):
        return None
    row_types = [classify_cells(row.cells[1:]).rstrip() for row in wide]
    if NUMBER not in row_types[0]:  # observations named A, B, C, …
        labels = [
            normalize_cell(cell) for cell in wide[0].cells[1:] if cell and (cell == "N" or not classify_label(cell))
        ]
        if len(wide) < 3 or labels != [chr(ord("A") + i) for i in range(len(labels))]:
            return None
    elif classify_cell(wide[0].cells[0]) != WORD or (len(wide) > 4 and are_years(wide[0].cells[1:])):
        return None
    if len(row_types[0]) <= len(wide) or any(2 * types.count(NUMBER) <= len(types) for types in row_types[1:]):
        return None
    return transpose_rows(wide)


def transpose_rows(rows: list[Row]) -> list[Row]:
    """Return the nonempty columns of `rows` as rows, numbered from 1."""
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    return [Row(number, list(cells)) for number, cells in enumerate(columns, 1) if any(cells)]


def _create_no_numbers_error(rows: list[Row]) -> InputError:
    """Name the first malformed number if most rows have one."""
    malformed = [
        row for row in rows if not row.comment and MALFORMED in classify_cells(row.cells) and len(row.cells) > 1
    ]
    if 2 * len(malformed) <= len(rows):
        return InputError("tables.file.no-numbers" if rows else "tables.file.empty")
    index = classify_cells(malformed[0].cells).index(MALFORMED)
    return create_malformed_error(str(index + 1), malformed[0].cells[index], malformed[0].line)


def _find_numeric_columns(rows: list[Row]) -> tuple[int, ...]:
    number_weights, word_weights = Counter[int](), Counter[int]()
    for types, count in Counter(classify_cells(row.cells) for row in rows).items():
        # Rows with many numbers weigh most, so that a long list of settings does not outweigh a short table.
        if weight := count * types.count(NUMBER) ** 3:
            for j, cell_type in enumerate(types):
                number_weights[j] += weight * (cell_type == NUMBER)
                word_weights[j] += weight * (cell_type in (WORD, MALFORMED))
    maximum = max(number_weights.values(), default=0)
    columns = [j for j, weight in number_weights.items() if 2 * weight >= maximum and weight >= word_weights[j]]
    return tuple(sorted(columns or [j for j, weight in number_weights.items() if weight == maximum]))


def _find_first_data_row(rows: list[Row], body: Body) -> int:
    """Return the index of the first certain data row. Settings or column codes may precede the header."""
    indices = [i for i, row in enumerate(rows) if body.is_data(row)]
    if not indices:
        return next(i for i, row in enumerate(rows) if NUMBER in body.get_numeric_types(row))
    for count, (before, after) in enumerate(pairwise(indices), 1):
        if names := [row for row in rows[before + 1 : after] if body.has_only_words(row)]:
            has_header = indices[0] > 0 and body.has_only_words(rows[indices[0] - 1])
            is_apart = names[-1].line > rows[before].line + body.line_step
            is_minority = count < len(indices) - count
            are_settings = count == 1 or (len(body.numeric_columns) == 1 and is_apart and is_minority)
            cells = names[-1].cells
            has_distinct_names = set(classify_cells(cells)) == {WORD} and len(set(cells)) == len(cells)
            are_codes = count <= 2 and is_minority and not is_apart and has_distinct_names
            is_preamble = (are_settings and not has_header) or (are_codes and len(body.numeric_columns) > 1)
            return after if is_preamble else indices[0]
    return indices[0]


def _find_start_line(preamble: list[Row], first: Row, body: Body) -> int:
    """Return the first line of a body without a header. Rows with typos or missing values may precede `first`."""
    for row in map(body.restore_identifier, reversed(preamble)):
        types = body.get_numeric_types(row)
        if not row.comment:
            if WORD in types or not types.strip() or (len(row.cells) == 1 and body.width > 1):
                break
            first = row
    return first.line


def _detect_width(rows: list[Row], header: list[Row], body: Body) -> int:
    """Return the width of the header or of most rows, ignoring trailing cells that are always empty."""
    rows = [row for row in rows if NUMBER in body.get_numeric_types(row) and not row.comment]
    modal_width = max(Counter(len(row.cells) for row in rows).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    header = [row for row in header if not body.is_whitespace_delimited or len(row.cells) <= modal_width]
    rows = header + [row for row in rows if len(row.cells) == modal_width]
    return max([body.width, *(len(row.cells if row.cells[-1] else classify_cells(row.cells).rstrip()) for row in rows)])
