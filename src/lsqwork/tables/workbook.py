"""Read one sheet of an xlsx, xls or ods workbook as a spreadsheet program displays it."""

import datetime
import io
import re
from collections import Counter
from itertools import compress, groupby, product
from string import ascii_uppercase

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.tables.cells import NUMBER, UNCALCULATED, classify_cell, get_decimal_separators
from lsqwork.tables.detection.dialect import Row
from lsqwork.tables.sheet_metadata import Area, read_metadata
from lsqwork.tables.workbook_size import check_cell_count, check_workbook_size

_COVER_NAME = re.compile(r"(?:cover|read ?me|about|(?:table of )?contents)(?: page| sheet)?|表紙|目次|はじめに", re.I)
_MAX_LISTED_RANGES = 12


def read_sheet_rows(data: bytes, sheet: str | int | None) -> tuple[list[Row], list[Message]]:
    """Return the visible, nonempty rows of a sheet, numbered as in the sheet, and notes on what was omitted.

    Args:
        data: The content of the file.
        sheet: A sheet's name or one-based number. None selects the first visible sheet that contains a table.

    Raises:
        InputError: The workbook is damaged or too large, or has no such sheet.
    """
    try:
        check_workbook_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = _list_visible_sheets(workbook)
        if sheet is None:
            candidates = sorted(names, key=lambda name: bool(_COVER_NAME.fullmatch(name.strip())))
        else:
            candidates = [_resolve_sheet_name(workbook.sheet_names, str(sheet))]
        sheets = {}
        for name in candidates:
            sheets[name] = _read_sheet(workbook, data, name)
            if _contains_table(sheets[name][0]):
                break
        else:
            name = max(sheets, key=lambda name: sum(sum(map(_is_number, row.cells)) for row in sheets[name][0]))
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in zipfile, zlib, expat, xlrd or calamine, with many types
        raise InputError("tables.workbook.damaged", reason=str(error)) from None
    rows, notes = sheets[name]
    if not any(classify_cell(cell) == NUMBER for row in rows for cell in row.cells):
        if line := next((row.line for row in rows if UNCALCULATED in row.cells), None):
            raise InputError("tables.workbook.uncalculated").with_location(line=line)
        raise InputError("tables.file.no-numbers")
    return rows, [Message("tables.note.sheet", name=name, names=names)] * (len(names) > 1) + notes


def list_sheet_names(data: bytes) -> list[str]:
    """Return the names of the visible worksheets, or none if `data` is not a readable workbook."""
    try:
        check_workbook_size(data)
        return _list_visible_sheets(CalamineWorkbook.from_filelike(io.BytesIO(data)))
    except Exception:  # `read_sheet_rows` reports the cause
        return []


def _list_visible_sheets(workbook: CalamineWorkbook) -> list[str]:
    return [
        entry.name
        for entry in workbook.sheets_metadata
        if entry.visible == SheetVisibleEnum.Visible and entry.typ == SheetTypeEnum.WorkSheet
    ]


def _resolve_sheet_name(names: list[str], sheet: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if not (name := sheet if sheet in names else by_number.get(sheet)):
        raise InputError("tables.workbook.no-sheet", sheet=sheet, names=names).with_option("sheet")
    return name


def _is_number(cell: str) -> bool:
    return cell == UNCALCULATED or classify_cell(cell) == NUMBER


def _contains_table(rows: list[Row]) -> bool:
    """Tell data from a cover sheet, whose rows have one number each, beside distinct labels."""
    patterns, labels = Counter[tuple[int, ...]](), Counter[tuple[str, ...]]()
    for row in rows[:1000]:
        columns = tuple(j for j, cell in enumerate(row.cells) if _is_number(cell))
        if len(columns) > 1:
            patterns[columns] += 1
        elif columns and (label := tuple(cell for cell in row.cells if cell and not _is_number(cell))):
            labels[label] += 1
    return max([*patterns.values(), *labels.values()], default=0) > 1


def _read_sheet(workbook: CalamineWorkbook, data: bytes, name: str) -> tuple[list[Row], list[Message]]:
    sheet, metadata = workbook.get_sheet_by_name(name, load_merged_cells=False), read_metadata(data, name)
    top, left = sheet.start or (0, 0)
    areas = [(range(top, top + sheet.height), range(left, left + sheet.width)), *metadata.uncalculated]
    height, width = (max(area[axis].stop for area in areas) for axis in (0, 1))
    check_cell_count(height * width)
    grid = [[""] * width for _ in range(height)]
    for row, values in zip(grid[top:], sheet.to_python()):
        row[left : left + len(values)] = map(_format_cell, values)
    for area in metadata.uncalculated:
        for i, j in product(*area):
            grid[i][j] = UNCALCULATED
    _fill_merged_cells(
        grid, [(_clip_range(rows, height), _clip_range(columns, width)) for rows, columns in metadata.merged]
    )

    # A hidden row without numbers may be the header, so it is kept.
    hidden_rows = {i for i in _expand_ranges(metadata.hidden_rows, height) if any(map(_is_number, grid[i]))}
    used_columns = {j for j in range(width) if any(row[j] for row in grid)}
    hidden_columns = _expand_ranges(metadata.hidden_columns, width) & used_columns
    notes = []
    if hidden_rows:
        notes.append(Message("tables.note.hidden-rows", rows=_format_row_ranges(sorted(hidden_rows))))
    if hidden_columns:
        notes.append(Message("tables.note.hidden-columns", columns=list(map(_format_column, sorted(hidden_columns)))))
    first_column = min(used_columns - hidden_columns, default=0)
    mask = [j >= first_column and j not in hidden_columns for j in range(width)]
    rows = (Row(i + 1, list(compress(cells, mask))) for i, cells in enumerate(grid) if i not in hidden_rows)
    return [row for row in rows if any(row.cells)], notes


def _fill_merged_cells(grid: list[list[str]], areas: list[Area]) -> None:
    """Copy each merged value to the data rows and columns that it spans.

    A row or column with no value of its own is only layout: filling it would duplicate a record or a variable.
    Text, or a number alone in its row, is a heading and is not copied across columns. Nor is text copied into rows
    without numbers, which belong to the header.
    """
    check_cell_count(sum(len(rows) * len(columns) for rows, columns in areas))
    values = {area: grid[area[0][0]][area[1][0]] for area in areas if all(area)}
    if not values:
        return
    for area, value in values.items():
        for i, j in product(*area):
            grid[i][j] = ""  # a covered cell may retain an old value
        grid[area[0][0]][area[1][0]] = value
    data_rows = {i for i, row in enumerate(grid) if any(map(_is_number, row))}
    data_columns = {j for i in data_rows for j, cell in enumerate(grid[i]) if cell}
    for (rows, columns), value in values.items():
        is_number = _is_number(value)
        is_heading = not is_number or sum(map(bool, grid[rows[0]])) == 1
        for i, j in product(rows, columns[:1] if is_heading else columns):
            if (i in data_rows or (is_number and any(grid[i]))) and (j in data_columns or not is_number):
                grid[i][j] = value


def _clip_range(indices: range, stop: int) -> range:
    return range(indices.start, min(indices.stop, stop))


def _expand_ranges(ranges: list[range], stop: int) -> set[int]:
    return {*_clip_range(indices, stop) for indices in ranges}


def _format_row_ranges(indices: list[int]) -> list[str]:
    runs = ([i + 1 for _, i in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]))
    texts = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return texts[:_MAX_LISTED_RANGES] + ["…"] * (len(texts) > _MAX_LISTED_RANGES)


def _format_column(index: int) -> str:
    return (_format_column(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # The extra zero stops a stored 1.228 from being read as 1228 where text cells use a decimal comma.
        return text + "0" if text[-4:-3] == "." and get_decimal_separators(text) == ".," else text
    return value.isoformat() if isinstance(value, datetime.date) else str(value).strip()
