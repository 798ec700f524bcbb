"""Size checks that run before a workbook is loaded.

calamine stores a sheet as a dense rectangle, so two cells far apart can require gigabytes.
"""

import io
import re
import struct
import zipfile

from lsqwork import limits
from lsqwork.errors import LimitError
from lsqwork.tables.sheet_metadata import parse_column_letters


def check_workbook_size(data: bytes) -> None:
    """Raise LimitError if the workbook `data` exceeds WORKBOOK_BYTES or WORKBOOK_CELLS."""
    if not data.startswith(b"PK"):
        check_cell_count(_count_xls_cells(data))
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise LimitError("tables.limit.workbook", limit=limits.WORKBOOK_BYTES)
    for member in archive.namelist():
        if member.startswith("xl/") and member.endswith(".xml"):
            check_cell_count(_count_xlsx_cells(archive.read(member)))
        elif member == "content.xml":
            check_cell_count(sum(map(_count_ods_cells, re.split(rb"<table:table\s", archive.read(member)))))


def check_cell_count(count: int) -> None:
    """Raise LimitError if `count` exceeds WORKBOOK_CELLS."""
    if count > limits.WORKBOOK_CELLS:
        raise LimitError("tables.limit.cells", limit=limits.WORKBOOK_CELLS)


def _count_xlsx_cells(xml: bytes) -> int:
    nonempty_cell = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']%s["'][^<>]*(?<!/)>"""
    column_names = set(re.findall(nonempty_cell % rb"([A-Z]{1,7})\d+", xml))
    width = 1 + max((parse_column_letters(name.decode()) for name in column_names), default=0)
    # Only a row number with this many digits can make the rectangle exceed the limit.
    digits = len(str(limits.WORKBOOK_CELLS // width))
    return width * max(map(int, re.findall(nonempty_cell % rb"[A-Z]+(\d{%d,12})" % digits, xml)), default=0)


def _count_xls_cells(data: bytes) -> int:
    """Sum the DIMENSIONS records: calamine loads every sheet when it opens the file."""
    records = re.findall(rb"\x00\x02\x0e\x00(..\0\0..[\0\1]\0.\0.[\0\1])\0\0", data, re.DOTALL)
    bounds = (struct.unpack("<IIHH", record) for record in records)
    return sum(max(0, bottom - top) * max(0, right - left) for top, bottom, left, right in bounds)


def _count_ods_cells(xml: bytes) -> int:
    def count_repeats(fragment: bytes, axis: bytes) -> int:
        return sum(int(count) - 1 for count in re.findall(rb"""number-%s-repeated=["'](\d{1,12})""" % axis, fragment))

    width = height = row_number = 0
    for row in xml.split(b"<table:table-row")[1:]:
        row_number += 1 + count_repeats(row, b"rows")
        if (last_value := max(row.rfind(b"value"), row.rfind(b"<text:p"))) > 0:
            used = row[: row.find(b">", last_value)]
            width, height = max(width, used.count(b"<table:") + count_repeats(used, b"columns")), row_number
    return width * height
