"""What calamine does not report about a sheet: hidden rows and columns, and formulas with no cached value.

All indices are zero-based. Repeated rows and columns are kept as ranges, because they may span the whole sheet.
"""

import io
import re
import zipfile
from xml.etree.ElementTree import Element, fromstring, iterparse

from msgspec import Struct
lazy import xlrd

type Area = tuple[range, range]  # rows, columns

_TRUE = ("1", "true")


class SheetMetadata(Struct):
    hidden_rows: list[range] = []
    hidden_columns: list[range] = []
    merged: list[Area] = []
    uncalculated: list[Area] = []


def read_metadata(data: bytes, sheet_name: str) -> SheetMetadata:
    """Return the metadata of the sheet `sheet_name` in the xlsx, xls or ods file `data`."""
    if not data.startswith(b"PK"):
        return _read_xls(data, sheet_name)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        return _read_ods(archive.read("content.xml"), sheet_name)
    return _read_xlsx(archive, sheet_name)


def parse_column_letters(letters: str) -> int:
    """Return the index of a column such as A or XFD."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _make_range(start: int, count: int = 1) -> range:
    return range(start, start + count)


def _strip_namespace(name: str) -> str:
    return name.rpartition("}")[2]


def _get_attributes(element: Element) -> dict[str, str]:
    return {_strip_namespace(name): value for name, value in element.items()}


def _read_xls(data: bytes, sheet_name: str) -> SheetMetadata:
    workbook = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )
    sheet = workbook.sheet_by_name(sheet_name)
    # xls always stores a result. A writer that calculates nothing stores "", so its formulas give no number.
    empty_results, numeric_columns = [], set()
    for i in range(sheet.nrows):
        for j, (cell_type, value) in enumerate(zip(sheet.row_types(i), sheet.row_values(i))):
            if cell_type == xlrd.XL_CELL_TEXT and not value:
                empty_results.append((i, j))
            elif cell_type == xlrd.XL_CELL_NUMBER:
                numeric_columns.add(j)
    return SheetMetadata(
        [_make_range(i) for i, info in sheet.rowinfo_map.items() if info.hidden],
        [_make_range(j) for j, info in sheet.colinfo_map.items() if info.hidden],
        [(range(top, bottom), range(left, right)) for top, bottom, left, right in sheet.merged_cells],
        [(_make_range(i), _make_range(j)) for i, j in empty_results if j not in numeric_columns],
    )


def _read_xlsx(archive: zipfile.ZipFile, sheet_name: str) -> SheetMetadata:
    workbook = fromstring(archive.read("xl/workbook.xml"))
    sheet_ids = {sheet.get("name"): _get_attributes(sheet)["id"] for sheet in workbook.iterfind("{*}sheets/*")}
    targets = {link.get("Id"): link.attrib["Target"] for link in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    xml = archive.read("xl/" + targets[sheet_ids[sheet_name]].removeprefix("/").removeprefix("xl/"))
    metadata = SheetMetadata()
    if not re.search(rb"""hidden=["'][1t]|mergeCell|[<:]f[\s>/]""", xml):  # parsing costs more than reading the values
        return metadata
    results: dict[Area, str] = {}
    i = -1
    for _, element in iterparse(io.BytesIO(xml)):
        tag, is_hidden = _strip_namespace(element.tag), element.get("hidden") in _TRUE
        if tag == "col" and is_hidden:
            metadata.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
        elif tag == "mergeCell":
            metadata.merged.append(_parse_area(element.attrib["ref"]))
        elif tag == "row":
            i, j = int(element.get("r", i + 2)) - 1, -1
            if is_hidden:
                metadata.hidden_rows.append(_make_range(i))
            for cell in element:
                j = parse_column_letters(cell.attrib["r"].rstrip("0123456789")) if "r" in cell.attrib else j + 1
                children = {_strip_namespace(child.tag): child.text or "" for child in cell}
                if "f" in children and not ("v" in children and cell.get("t") == "str") and "is" not in children:
                    results[_make_range(i), _make_range(j)] = children.get("v", "")
            element.clear()
    # XlsxWriter stores 0 as the result of every formula, and requests a recalculation on opening.
    is_stale = any(settings.get("fullCalcOnLoad") in _TRUE for settings in workbook.iterfind("{*}calcPr"))
    has_placeholders = is_stale and set(results.values()) <= {"", "0"}
    metadata.uncalculated = [area for area, result in results.items() if has_placeholders or not result]
    return metadata


def _parse_area(reference: str) -> Area:
    corners = [(int(row) - 1, parse_column_letters(name)) for name, row in re.findall(r"([A-Z]+)\$?(\d+)", reference)]
    (top, left), (bottom, right) = corners[0], corners[-1]
    return range(top, bottom + 1), range(left, right + 1)


def _read_ods(xml: bytes, sheet_name: str) -> SheetMetadata:
    metadata = SheetMetadata()
    if not re.search(rb"visibility=|-spanned=|formula=|:display=", xml):
        return metadata
    tables = fromstring(xml).iterfind(".//{*}spreadsheet/{*}table")
    table = next(table for table in tables if _get_attributes(table).get("name") == sheet_name)
    collapsed = {
        child
        for group in table.iter()
        if group.tag.endswith("-group") and _get_attributes(group).get("display") == "false"
        for child in group.iter()
    }

    def scan_axis(axis: str, hidden: list[range]) -> list[tuple[range, Element]]:
        elements, indices = [], range(0)
        for element in table.iterfind(f".//{{*}}table-{axis}"):
            attributes = _get_attributes(element)
            indices = _make_range(indices.stop, int(attributes.get(f"number-{axis}s-repeated", 1)))
            if attributes.get("visibility", "visible") != "visible" or element in collapsed:
                hidden.append(indices)
            elements.append((indices, element))
        return elements

    scan_axis("column", metadata.hidden_columns)
    for rows, row in scan_axis("row", metadata.hidden_rows):
        columns = range(0)
        for cell in row:
            attributes = _get_attributes(cell)
            columns = _make_range(columns.stop, int(attributes.get("number-columns-repeated", 1)))
            height, width = (int(attributes.get(f"number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
            if height * width > 1:
                metadata.merged.append((_make_range(rows.start, height), _make_range(columns.start, width)))
            if "formula" in attributes and not len(cell) and not any(name.endswith("value") for name in attributes):
                metadata.uncalculated.append((rows, columns))
    return metadata
