"""The entry points that read a data source as a table or as a matrix."""

import os
import re
from copy import replace
from fractions import Fraction
from typing import Any

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.i18n import Message
from lsqwork.tables.batches import Batch
from lsqwork.tables.cells import NUMBER, WORD, classify_cell, split_complex
from lsqwork.tables.column_conversion import to_numbers
from lsqwork.tables.detection.dialect import Dialect, Row, detect_dialect, parse_assignments, unwrap_lines
from lsqwork.tables.detection.table import Layout, find_table, transpose_if_horizontal, transpose_rows
from lsqwork.tables.number_format import ColumnProfile, NumberLocale, infer_style
from lsqwork.tables.options import ReadOptions
from lsqwork.tables.rational_column import ComplexEntry
from lsqwork.tables.table import Table
from lsqwork.tables.totals import SummaryFilter
from lsqwork.textio import Source, attach_filename
lazy from lsqwork.tables import chunked, workbook
lazy from lsqwork.tables.frames import read_in_memory_table

LARGE_FILE_BYTES = 500_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip archive, OLE compound file
_DEFAULT_OPTIONS = ReadOptions()


def read_table(
    source: Any, options: ReadOptions = _DEFAULT_OPTIONS, *, name: str | None = None, **overrides: Any
) -> Table:
    """Read a path ("-" for standard input), a file's bytes, a mapping of columns, a 2-D array or a data frame.

    A string is always a path, so pass pasted text as bytes. `name` identifies the source in messages, and
    `overrides` replace fields of `options`. Raises InputError if the source is unreadable or ambiguous.
    """
    if isinstance(source, Table):
        return source
    if hasattr(source, "read"):
        content = source.read()
        source = content.encode() if isinstance(content, str) else content
    if not isinstance(source, str | os.PathLike | bytes):
        return read_in_memory_table(source)
    file, options = _open_source(source, name), replace(options, **overrides)
    with attach_filename(file.name):
        if file.size > LARGE_FILE_BYTES and not file.read(4).startswith(_WORKBOOK_SIGNATURES):
            encoding = options.encoding or file.detect_encoding()
            if head := chunked.read_head(file, encoding, options):
                large = chunked.ChunkedFile(file, encoding, head, options)
                locale, names = _get_locale(large.dialect, options, large.layout), large.layout.names
                return Table(file.name, names, large.sample, large.iterate_loaders, locale, _probe=large.read_probe())
        rows, dialect, notes = _read_rows(file, options, may_transpose=options.header is None and options.rows is None)
        layout = find_table(rows, dialect, options)
        batch = Batch.from_rows(layout.rows, layout.skipped)
        data = SummaryFilter(layout.body, lambda: [batch], options).apply(batch, is_first=True, is_last=True)
        if not data.rows:
            raise InputError("tables.file.no-numbers")
        return Table(file.name, layout.names, data, None, _get_locale(dialect, options, layout), _remarks=notes)


def read_matrix_file(
    source: str | os.PathLike[str] | bytes, options: ReadOptions = _DEFAULT_OPTIONS, *, name: str | None = None
) -> list[list[Fraction | ComplexEntry]]:
    """Return the rows of the matrix in a file, without any header or row names. Entries may be 1/3 or 1+2i.

    Raises InputError if an entry is missing or is not a number.
    """
    file = _open_source(source, name)
    with attach_filename(file.name):
        rows, dialect, _ = _read_rows(file, options, may_transpose=False)
        lines = options.line_range
        rows = [row for row in rows if not row.comment and row.line in lines and row.line > (options.header or 0)]
        rows = _strip_matrix_labels(rows, dialect) if options.header is None else rows
        if not (filled := [j for row in rows for j, cell in enumerate(row.cells) if cell]):
            raise InputError("tables.file.no-numbers")
        span = range(min(filled), max((j for j, cell in enumerate(rows[0].cells) if cell), default=0) + 1)
        if len(rows) > 1 and len(span) > limits.COEFFICIENTS:  # a single row may be a vector
            raise LimitError("fitting.coefficient-limit", limit=limits.COEFFICIENTS)
        for row in rows:
            if any(row.cells[span.stop :]):
                raise InputError("tables.row.long", found=len(row.cells), width=len(span)).with_location(line=row.line)
        cells = [[*row.cells, *[""] * span.stop][span.start : span.stop] for row in rows]
        return _parse_entries(cells, rows, _get_locale(dialect, options))


def _open_source(source: str | os.PathLike[str] | bytes, name: str | None) -> Source:
    return Source(source, name or ("<data>" if isinstance(source, bytes) else None))


def _read_rows(file: Source, options: ReadOptions, *, may_transpose: bool) -> tuple[list[Row], Dialect, list[Message]]:
    notes: list[Message] = []
    transposed = None
    if file.read(4).startswith(_WORKBOOK_SIGNATURES):
        rows, notes = workbook.read_sheet_rows(file.read(), options.sheet)
        dialect = Dialect(width=len(rows[0].cells) if rows else 0)
    else:
        text = unwrap_lines(file.read_text(options.encoding))
        dialect = detect_dialect(text, options.delimiter_character)
        rows = dialect.parse_rows(text)
        if may_transpose and (assignments := parse_assignments(text)):
            _check_equal_lengths(assignments)
            transposed = transpose_rows(assignments)
            dialect = Dialect("," if dialect.delimiter != ";" else ";")
    if may_transpose and (transposed := transposed or transpose_if_horizontal(rows)):
        return transposed, Dialect(dialect.delimiter, len(transposed[0].cells)), [*notes, Message("tables.note.turned")]
    return rows, dialect, notes


def _check_equal_lengths(assignments: list[Row]) -> None:
    first_name, *first_values = assignments[0].cells
    for line, (name, *values), _ in assignments:
        if len(values) != len(first_values):
            counts = {"length": len(first_values), "found": len(values)}
            raise InputError("tables.memory.lengths", first=first_name, name=name, **counts).with_location(line=line)


def _get_locale(dialect: Dialect, options: ReadOptions, layout: Layout | None = None) -> NumberLocale:
    is_japanese = bool(layout and re.search("[ぁ-ヿ一-鿿]", "".join(layout.names.columns)))
    return NumberLocale(options.decimal_separator, dialect.delimiter, is_japanese)


def _strip_matrix_labels(rows: list[Row], dialect: Dialect) -> list[Row]:
    while rows and _is_matrix_header(rows[0], rows[1:2]):
        names, rows = rows[0].cells, rows[1:]
        has_index = not names[0] or (dialect.is_first_cell_quoted and len(names) == dialect.width - 1)
        if rows and _is_matrix_header(rows[0], []):
            continue
        if all(row.cells[0] and row.cells[1:] and (has_index or classify_cell(row.cells[0]) == WORD) for row in rows):
            rows = [Row(row.line, row.cells[1:]) for row in rows]
    return rows


def _is_matrix_header(row: Row, next_rows: list[Row]) -> bool:
    if not row.cells[0] and row.cells[1:2] == ["0"] and next_rows and next_rows[0].cells[0] == "0":  # from pandas
        return row.cells[1:] == [str(j) for j in range(len(row.cells) - 1)]
    types = {NUMBER if cell not in ("i", "j") and split_complex(cell) else classify_cell(cell) for cell in row.cells}
    return WORD in types and NUMBER not in types


def _parse_entries(
    cells: list[list[str]], rows: list[Row], locale: NumberLocale
) -> list[list[Fraction | ComplexEntry]]:
    lines = Batch.from_rows(rows).lines
    # The real and the imaginary parts of each matrix column are parsed as two columns.
    columns = [*zip(*(split_complex(cell) or (cell, "0") for cell in column)) for column in zip(*cells)]
    profiles = [ColumnProfile().update(column, lines) for column in columns]
    values = []
    for index, (column, profile) in enumerate(zip(columns, profiles)):
        style = replace(infer_style(str(index // 2 + 1), profile, lambda: profiles, locale), allows_fractions=True)
        numbers, is_missing = to_numbers(list(column), style, lines)
        if is_missing.any():
            raise InputError("tables.cell.gap", column=style.column).with_location(line=int(lines[is_missing.argmax()]))
        values.append(numbers.to_fractions())
    return [[ComplexEntry(a, b) if b else a for a, b in zip(row[::2], row[1::2])] for row in zip(*values)]
