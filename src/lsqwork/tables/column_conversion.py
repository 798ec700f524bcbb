"""Conversion of a batch's column to exact numbers: vectorized where possible, otherwise cell by cell."""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lsqwork.errors import LsqworkError
from lsqwork.tables.cells import MISSING_VALUES
from lsqwork.tables.decimal_parser import Decimals, Offsets
from lsqwork.tables.number_format import ColumnStyle
from lsqwork.tables.rational_column import Lines, Mask, RationalColumn
lazy from lsqwork.tables.float_to_decimal import convert_short_floats, convert_to_shortest_decimals

_MIN_VECTORIZED_FLOATS = 100
_MAX_PADDED_BYTES = 16


class EncodedColumn(Struct, frozen=True):
    """A column whose cell k is the UTF-8 text `data[starts[k] : ends[k]]`."""

    data: bytes
    starts: Offsets
    ends: Offsets
    decimals: Decimals | None  # the parsed cells, if the column is numeric

    def decode(self, rows: Mask | slice = slice(None)) -> list[str]:
        """Return the text of the cells in `rows`."""
        starts = self.starts[rows]
        sizes = self.ends[rows] - starts + 1
        stops = sizes.cumsum()
        codes = np.frombuffer(self.data, np.uint8)[np.repeat(starts + sizes - stops, sizes) + np.arange(sizes.sum())]
        codes[stops - 1] = 0  # text files contain no NUL
        return _split_text(codes.tobytes())

    def decode_distinct(self, rows: Mask | slice) -> set[str]:
        """Return the distinct cells in `rows`. Short cells are deduplicated as bytes, which is faster."""
        starts = self.starts[rows]
        sizes = self.ends[rows] - starts
        if (width := sizes.max(initial=1)) > _MAX_PADDED_BYTES:
            return set(self.decode(rows))
        offsets = np.arange(width)[:, None]
        padded = np.frombuffer(self.data, np.uint8).take(starts + offsets, mode="clip") * (offsets < sizes)
        return set(_split_text(b"\0".join([*np.unique_values(padded.T.copy().view(f"S{width}")).flat, b""])))


def _split_text(data: bytes) -> list[str]:
    """Return the cells of `data`, each of which ends with NUL, stripped and with their quotation marks unescaped."""
    return list(map(str.strip, data.decode().replace('""', '"').split("\0")[:-1]))


type RawColumn = list[str] | NDArray[Any] | EncodedColumn


def to_cells(raw: RawColumn) -> list[str]:
    """Return the text of each cell."""
    if isinstance(raw, np.ndarray):
        return [str(value).removesuffix(".0") for value in raw]
    return raw if isinstance(raw, list) else raw.decode()


def to_levels(raw: RawColumn) -> tuple[list[str], Mask]:
    """Return the text of each cell, and the mask of missing values."""
    levels = to_cells(raw)
    return levels, np.fromiter(map(MISSING_VALUES.__contains__, levels), bool, len(levels))


def to_numbers(raw: RawColumn, style: ColumnStyle, lines: Lines) -> tuple[RationalColumn, Mask]:
    """Return the numbers, with 0 for a missing value, and the mask of missing values.

    Raises InputError, with the line taken from `lines`, for a cell that is not a number in `style`.
    """
    if isinstance(raw, np.ndarray):
        return _convert_array(raw, style, lines)
    if isinstance(raw, EncodedColumn) and raw.decimals and not style.unit:
        return _convert_decimals(raw, raw.decimals, style, lines)
    return _convert_cells(to_cells(raw), style, lines)


def _convert_cells(cells: list[str], style: ColumnStyle, lines: Lines) -> tuple[RationalColumn, Mask]:
    ratios: list[tuple[int, int] | None] = []
    try:
        for cell in cells:
            ratios.append(style.parse_ratio(cell))
    except LsqworkError as error:
        raise error.with_location(line=int(lines[len(ratios)])) from None
    return RationalColumn.from_ratios([ratio or (0, 1) for ratio in ratios]), np.array(
        [not ratio for ratio in ratios], bool
    )


def _convert_array(values: NDArray[Any], style: ColumnStyle, lines: Lines) -> tuple[RationalColumn, Mask]:
    if values.dtype.kind != "f":
        may_overflow = values.dtype.kind == "u" or values.min(initial=0) == -(2**63)
        integers = values.astype(object if may_overflow and values.itemsize == 8 else np.int64)
        return RationalColumn(integers), np.zeros(len(values), bool)
    values = np.ascontiguousarray(values)
    missing = np.isnan(values)
    filled = np.where(missing, 0, values) if missing.any() else values
    if values.dtype == np.float64 and (numbers := convert_short_floats(filled)):
        return numbers, missing
    if len(values) > _MIN_VECTORIZED_FLOATS and values.dtype in (np.float32, np.float64) and np.isfinite(filled).all():
        return convert_to_shortest_decimals(filled), missing
    return _convert_cells(to_cells(values), ColumnStyle(style.column), lines)


def _convert_decimals(
    column: EncodedColumn, decimals: Decimals, style: ColumnStyle, lines: Lines
) -> tuple[RationalColumn, Mask]:
    signs, digits, places, unparsed = decimals.signs, decimals.digits, decimals.places, ~decimals.is_valid
    if decimals.separator != style.decimal_separator:
        unparsed |= decimals.has_separator
    if not unparsed.any() or MISSING_VALUES.issuperset(cells := column.decode(unparsed)):
        return RationalColumn.from_decimals(signs, digits, places), unparsed
    missing = unparsed.copy()
    numbers, missing[unparsed] = _convert_cells(cells, style, lines[unparsed])
    wide_digits = digits.astype(object if numbers.integers.dtype == object else np.uint64)
    signs, wide_places = signs.copy(), places.astype(np.int64)
    signs[unparsed], wide_digits[unparsed] = np.sign(numbers.integers), np.abs(numbers.integers)
    wide_places[unparsed] = round(math.log10(numbers.denominator))
    return RationalColumn.from_decimals(signs, wide_digits, wide_places), missing
