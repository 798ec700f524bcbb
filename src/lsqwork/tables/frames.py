"""Conversion of mappings, arrays and data frames to tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.tables.batches import Batch
from lsqwork.tables.column_conversion import RawColumn
from lsqwork.tables.names import create_positional_names, name_columns
from lsqwork.tables.number_format import ColumnStyle, NumberLocale
from lsqwork.tables.table import Table

LARGE = 100_000  # rows; a longer table is read in batches, without a copy
BATCH = 1 << 19  # cells: fits in the CPU cache, and keeps the synchronisation of threads rare


def read_in_memory_table(data: Any) -> Table:
    """Build a table from a mapping of columns, a list of records, a 2-D array or a data frame. Raises InputError."""
    named_columns = _list_named_columns(data)
    if len(named_columns) > limits.COLUMNS:
        raise LimitError("tables.limit.columns", limit=limits.COLUMNS)
    columns = [_to_array(name, values) for name, values in named_columns]
    if not columns or not (length := len(columns[0])):
        raise InputError("tables.file.empty")
    for (name, _), column in zip(named_columns, columns):
        if len(column) != length:
            raise InputError(
                "tables.memory.lengths", first=named_columns[0][0], length=length, name=name, found=len(column)
            )

    if length <= LARGE:
        columns = [column.copy() for column in columns]  # the caller may modify its arrays later
    batch_rows = max(BATCH // len(columns), 1)

    def read_batch(start: int, size: int) -> Batch:
        stop = min(start + size, length)
        return Batch(
            np.arange(start + 1, stop + 1), lambda j: _to_raw_column(columns[j][start:stop]), progress=stop / length
        )

    def iterate_batches(_: object) -> Iterator[Callable[[], Batch]]:
        return (partial(read_batch, start, batch_rows) for start in range(0, length, batch_rows))

    names = name_columns([[name for name, _ in named_columns]])
    styles: dict[int, ColumnStyle | None] = {}
    for j, (_, values) in enumerate(named_columns):
        if str(getattr(values, "dtype", "")).lower().startswith(("categor", "enum")):
            styles[j] = None
        elif columns[j].dtype == object and any(isinstance(v, Rational) and v.denominator != 1 for v in columns[j]):
            styles[j] = ColumnStyle(names.columns[j], allows_fractions=True)
    if length > LARGE:
        return Table(None, names, read_batch(0, batch_rows), iterate_batches, NumberLocale("."), styles)
    return Table(None, names, read_batch(0, length), None, NumberLocale("."), styles)


def _list_named_columns(data: Any) -> list[tuple[str, Any]]:
    if hasattr(data, "items"):  # a mapping or a pandas frame
        return [(" ".join(map(str, k)) if isinstance(k, tuple) else str(k), v) for k, v in data.items()]
    if hasattr(data, "get_columns"):  # polars
        return [(column.name, column) for column in data.get_columns()]
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return [(name, data[name]) for name in fields]
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return [(str(key), [row.get(key) for row in data]) for key in keys]
    array = data if np.ma.isMaskedArray(data) else np.asarray(data, None if hasattr(data, "dtype") else object)
    if array.ndim != 2:
        raise InputError("tables.memory.kind", kind=type(data).__name__)
    return list(zip(create_positional_names(array.shape[1], []), array.T))


def _to_array(name: str, values: Any) -> NDArray[Any]:
    """Return an array with a numeric dtype if that is lossless, and an object array otherwise."""
    if np.ma.isMaskedArray(values):
        values = values.filled(np.nan) if values.dtype.kind == "f" else values.tolist()
    if hasattr(values, "to_list") and hasattr(values, "dtype"):
        # A series converts integers with missing values to floats, which would round those past 2^53.
        is_numeric = str(values.dtype).lower().startswith(("int", "uint", "float", "bool"))
        array = np.asarray(values) if is_numeric else None
        exact = array is not None and (array.dtype.kind in "iub" or "loat" in str(values.dtype))
        values = array if exact else values.to_list()
    elif isinstance(values, Iterator):
        values = list(values)
    array = np.asarray(values, None if isinstance(values, np.ndarray) else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError("tables.memory.column", name=name)
    if array.dtype == object and set(map(type, array)) == {float}:
        return array.astype(np.float64)
    return array


def _to_raw_column(values: NDArray[Any]) -> RawColumn:
    return (
        values
        if values.dtype.kind in "biuf"
        else list(map(_format_cell, values.tolist() if values.dtype.kind == "U" else values))
    )


def _format_cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    try:
        text = "" if value is None else str(value).strip()
    except ValueError:  # the integer exceeds Python's limit on digits
        raise LimitError("tables.limit.digits", limit=limits.DIGITS) from None
    return "" if text == "NaT" else text
