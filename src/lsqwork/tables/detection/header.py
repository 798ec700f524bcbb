"""Detection of the header rows, and the column names that they define."""

import re
from copy import replace
from itertools import pairwise

from lsqwork.errors import InputError
from lsqwork.tables.cells import (
    BLANK,
    MALFORMED,
    MISSING,
    NUMBER,
    WORD,
    classify_cell,
    classify_cells,
    get_unit,
    normalize_cell,
)
from lsqwork.tables.detection.body import Body, SkippedRow
from lsqwork.tables.detection.dialect import Dialect, Row
from lsqwork.tables.names import ColumnNames, create_positional_names, find_main_row, is_unit_row, name_columns

_MAX_HEADER_ROWS = 8


def find_header_rows(
    preamble: list[Row], data: list[Row], body: Body, dialect: Dialect, has_explicit_start: bool
) -> list[Row]:
    """Return the header rows, possibly `data[0]` unless `has_explicit_start`. Raises InputError if ambiguous."""
    if not has_explicit_start and len(data) > 1 and _is_numbered_header(data[0], data[1:], body):
        return [data[0]]
    uncommented = [row for row in preamble if not row.comment]
    block = _find_header_block(uncommented, body, dialect)
    if all(is_unit_row(row.cells) for row in block):
        block = _find_commented_header(preamble, body, dialect) + block
    if block or has_explicit_start or not uncommented or uncommented[-1].line < data[0].line - body.line_step:
        return block
    return _find_irregular_header(uncommented[-1], data, body, dialect)


def _find_irregular_header(row: Row, data: list[Row], body: Body, dialect: Dialect) -> list[Row]:
    """Return `row` if it is a header although it has numbers or another delimiter."""
    numeric_types, types = body.get_numeric_types(row), classify_cells(row.cells)
    if _is_numbered_header(row, data, body):
        return [row]
    if len(row.cells) != dialect.width:
        names = re.split(r"[\s,;]+", row.cells[0]) if types == WORD else []
        return [Row(row.line, names)] if len(names) == dialect.width and 1 in map(len, names) else []
    if NUMBER not in types and numeric_types.count(MALFORMED) > 1:  # O2 and O3, or 1/u and 1/v
        return [row]
    if NUMBER not in types and MALFORMED in numeric_types and WORD in types:
        if not any(re.match(r"\W*\d", row.cells[j]) for j in body.numeric_columns if j < len(row.cells)):
            return [row]
        raise _create_ambiguity_error(row)
    if numeric_types.count(WORD) > numeric_types.count(NUMBER) > 0 and not body.is_whitespace_delimited:
        return [row]
    is_title = row.cells[0].endswith((":", "=", "：")) or (
        body.is_whitespace_delimited and len(row.cells[0]) > 2
    )  # Run 3
    if WORD in numeric_types and NUMBER in numeric_types and not is_title:
        raise _create_ambiguity_error(row)
    return []


def _create_ambiguity_error(row: Row) -> InputError:
    return InputError("tables.row.header-or-data", line=row.line).with_option("header").with_location(line=row.line)


def _find_header_block(rows: list[Row], body: Body, dialect: Dialect) -> list[Row]:
    """Return the last run of rows that can be header rows."""
    block: list[Row] = []
    for row in reversed(rows):
        has_names = any(BLANK not in body.get_numeric_types(below) and not is_unit_row(below.cells) for below in block)
        if len(block) == _MAX_HEADER_ROWS or (has_names and row.line < block[0].line - body.line_step):
            break
        if _may_be_header(row, body, dialect):
            block.insert(0, row)
        elif block:
            break
    if len(body.numeric_columns) > 1 and all(sum(map(bool, row.cells)) == 1 for row in block):
        return []
    # Under a full header, a row of nothing but typos is still data.
    if (
        len(block) > 1
        and not _is_code_row(block[-2], body)
        and not is_unit_row(block[-1].cells)
        and all(block[-2].cells + block[-1].cells)
    ):
        upper, lower = ("".join(row.cells) for row in block[-2:])
        if MALFORMED in body.get_numeric_types(block[-1]) and MALFORMED not in body.get_numeric_types(block[-2]):
            block.pop()
        elif len(body.numeric_columns) == 1 and upper.isascii() == lower.isascii():
            raise _create_ambiguity_error(block[-1])
    return block


def _is_code_row(row: Row, body: Body) -> bool:
    """Whether `row` has a code such as A1101 over each numeric column."""
    return all(
        j < len(row.cells) and re.fullmatch(r"#?[A-Za-z_]+\d{2,}\w*", row.cells[j]) for j in body.numeric_columns
    )


def _may_be_header(row: Row, body: Body, dialect: Dialect) -> bool:
    numeric_types, types = body.get_numeric_types(row), classify_cells(row.cells)
    if NUMBER in numeric_types or (
        body.is_whitespace_delimited and len(types) not in (dialect.width, dialect.width - 1)
    ):
        return False
    if WORD not in types or (WORD not in numeric_types and MALFORMED not in numeric_types):
        return MALFORMED in numeric_types and is_unit_row(row.cells)
    if types.strip() == WORD and dialect.width > 1:  # a title, unless it stands over a later column
        return types[0] == BLANK
    return WORD in numeric_types or (MISSING not in numeric_types and len(numeric_types) > 1)


def _find_commented_header(rows: list[Row], body: Body, dialect: Dialect) -> list[Row]:
    """Return the last comment that has a word for each column, and any unit rows below it."""
    block: list[Row] = []
    for row in reversed(rows):
        has_table_width = len(row.cells) == dialect.width
        if row.comment and has_table_width and NUMBER not in classify_cells(row.cells) and body.has_only_words(row):
            block.insert(0, row)
            if not is_unit_row(row.cells):
                break
    return block


def _is_numbered_header(row: Row, data: list[Row], body: Body) -> bool:
    """Whether a row names its columns by years, by 10cm and 20cm, or by 0, 1, 2 as pandas does."""
    numbers = [(j, normalize_cell(cell)) for j, cell in enumerate(row.cells) if classify_cell(cell) == NUMBER]
    cells = [cell for _, cell in numbers]
    below = [(j, other.cells[j]) for other in data[:20] for j, _ in numbers if j < len(other.cells)]
    if cells and all(map(get_unit, cells)) and not any(get_unit(cell) for _, cell in below):
        return not any(get_unit(cell) in "$¥€£" for cell in cells)
    if len(cells) > 1 and cells == [str(j) for j in range(len(cells))]:
        has_index = not row.cells[0] and data[0].cells[0] == "0"
        return has_index or (len(cells) > 2 and not any(cell.isdigit() for _, cell in below))
    if len(cells) > 1 and WORD in body.get_numeric_types(row):
        return are_years(cells) or cells == [str(j + 1) for j in range(len(cells))]
    return len(cells) > 1 and are_years(cells) and not any(are_years([cell]) for _, cell in below)


def are_years(cells: list[str]) -> bool:
    years = [int(cell[:4]) for cell in cells if re.fullmatch("(?:19|20)[0-9]{2}年?", cell)]
    steps = {b - a for a, b in pairwise(years)}
    return bool(years) and len(years) == len(cells) and len(steps) <= 1 and steps <= {-1, 1, 2, 5, 10}


def build_column_names(
    header: list[Row], data: list[Row], body: Body, dialect: Dialect
) -> tuple[ColumnNames, list[SkippedRow]]:
    """Return the column names, and the header rows other than the main one."""
    filled_columns = [j for j in range(body.width) if any(row.cells[j] for row in data)]
    positions = dict(
        zip(
            filled_columns,
            create_positional_names(
                len(filled_columns), [filled_columns.index(j) for j in body.numeric_columns if j in filled_columns]
            ),
        )
    )
    by_position = [positions.get(j, "") for j in range(body.width)]
    if not header:
        return name_columns([by_position]), []
    longest = max(header, key=lambda row: len(row.cells))
    padding = [""] * _lacks_index_name(longest, data, body, dialect)
    grid = [(padding + row.cells + [""] * body.width)[: body.width] for row in header]
    main = find_main_row(grid, body.numeric_columns)
    names = name_columns(grid, main)
    if comment := header[main].comment:  # "# of rooms" may be a name, and "# my data" no header at all
        extra_aliases = [(comment + cell, position) for cell, position in zip(grid[main], by_position)]
        used_names = set(names.columns)
        names = replace(names, aliases=tuple((*a, *set(b) - used_names) for a, b in zip(names.aliases, extra_aliases)))
    others = [row for i, row in enumerate(header) if i != main]
    return names, [SkippedRow.from_row("units" if is_unit_row(row.cells) else "heading", row) for row in others]


def _lacks_index_name(header: Row, data: list[Row], body: Body, dialect: Dialect) -> bool:
    """Whether the header has no cell over a first column of row names, as R writes it."""
    if len(header.cells) >= body.width:
        return False
    labels = [row.cells[0] for row in data]
    is_numbered = all(label.isdigit() for label in labels)
    has_row_names = (
        len(header.cells) == body.width - 1
        and len(set(labels)) == len(labels)
        and (is_numbered or body.numeric_columns[0])
    )
    ends_in_number = body.numeric_columns[-1] == body.width - 1
    if has_row_names and (dialect.is_first_cell_quoted or body.is_whitespace_delimited):
        return True
    if has_row_names and ends_in_number and (not is_numbered or (dialect.delimiter != "," and labels[0] in ("0", "1"))):
        return True
    if body.numeric_columns[-1] >= len(header.cells):
        longer = [row for row in data if any(row.cells[len(header.cells) :])]
        if 0 < len(longer) < len(data):
            raise InputError("tables.row.long", found=body.width, width=len(header.cells)).with_location(
                line=longer[0].line
            )
        error = InputError("tables.row.few-names", found=len(header.cells), width=body.width)
        raise error.with_option("header").with_location(line=header.line)
    return False
