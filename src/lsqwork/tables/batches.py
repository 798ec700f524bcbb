"""Conversion of batches of unparsed rows to blocks of exact values."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from itertools import compress
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.tables.column_conversion import RawColumn, to_levels, to_numbers
from lsqwork.tables.detection.body import SkippedRow
from lsqwork.tables.detection.dialect import Row
from lsqwork.tables.number_format import ColumnStyle
from lsqwork.tables.rational_column import Lines, RationalColumn

_THREAD_COUNT = min(os.process_cpu_count() or 1, 4)

type ColumnStyles = Mapping[int, ColumnStyle | None]  # the requested columns by index; None requests text


class Batch(Struct, frozen=True):
    """Consecutive data rows, before conversion to numbers."""

    lines: Lines
    get_column: Callable[[int], RawColumn]
    skipped: Sequence[SkippedRow] = ()
    progress: float = 1.0  # the fraction of the table read so far
    rows: Sequence[Row] = ()  # empty unless the general reader parsed the batch

    @classmethod
    def from_rows(cls, rows: Sequence[Row], skipped: Sequence[SkippedRow] = ()) -> Batch:
        lines = np.array([row.line for row in rows], np.int64)
        return cls(lines, lambda index: [row.cells[index] for row in rows], skipped, rows=rows)


class Block(Struct, frozen=True):
    """Consecutive rows that have a value in every requested column."""

    lines: Lines
    dropped_lines: Lines  # rows with a missing value
    columns: Mapping[str, RationalColumn | list[str]]
    skipped: Sequence[SkippedRow] = ()
    notes: Sequence[Message] = ()  # about units, brackets and footnote marks
    progress: float = 1.0

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Any:
        """Return `RationalColumn` for a numeric column, and a list of levels for a text column."""
        return self.columns[name]


def convert_batch(batch: Batch, indices: Mapping[str, int], styles: ColumnStyles) -> Block:
    """Convert the columns in `styles`, and name them as `indices` does. Raises InputError for an invalid cell."""
    styles = {index: style and replace(style, notes={}) for index, style in styles.items()}
    columns: dict[int, RationalColumn | list[str]] = {}
    is_dropped, errors = np.zeros(len(batch.lines), bool), []
    for index, style in styles.items():
        raw = batch.get_column(index)
        try:
            columns[index], is_missing = to_numbers(raw, style, batch.lines) if style else to_levels(raw)
            is_dropped |= is_missing
        except InputError as error:
            errors.append(error)
    if errors:  # the earliest, whatever the batch size
        raise min(errors, key=lambda error: error.line or 0)
    lines = batch.lines
    if is_dropped.any():
        lines = lines[kept := ~is_dropped]
        columns = {j: list(compress(c, kept)) if isinstance(c, list) else c[kept] for j, c in columns.items()}
    named_columns = {name: columns[index] for name, index in indices.items()}
    notes = [*style.notes.values() for style in styles.values() if style]
    return Block(lines, batch.lines[is_dropped], named_columns, batch.skipped, notes, batch.progress)


def convert_batches(
    loaders: Iterable[Callable[[], Batch]], indices: Mapping[str, int], styles: ColumnStyles
) -> Iterator[Block]:
    """Load and convert batches on a thread pool, and yield them in order with a bounded number in memory."""
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        yield from pool.map(lambda load: convert_batch(load(), indices, styles), loaders, buffersize=_THREAD_COUNT + 1)
