"""The part of a table that a fit uses, guarded against later changes to its file or arrays."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import zip_longest
from random import Random
from typing import Any

import numpy as np
from flint import fmpq

from lsqwork.errors import InputError
from lsqwork.fitting.options import to_halfwidth
from lsqwork.i18n import Message
from lsqwork.numeric.conversions import from_fraction
from lsqwork.tables import Block, RationalColumn, Table
from lsqwork.tables.names import name_columns
from lsqwork.tables.rational_column import WideColumn

type Progress = Callable[[float], None] | None  # receives the fraction of the table that has been read

_TRAILING_ZERO = re.compile(r"(?P<integer>[-+]?[0-9]{0,15})[.,](?P<decimals>[0-9]{0,14}0)[^0-9]*")


class DataSource:
    """The `columns` of `table`. Every pass yields the same blocks as the first, and a pickle contains them."""

    def __init__(self, table: Table, columns: list[str]) -> None:
        self.name, self.is_large, self.columns, self.has_x = table.name, table.is_large, columns, "x" in table
        self.numeric_columns = list(filter(table.is_numeric, columns))
        self.notes: list[Message] = []
        self._table: Table | None = table
        self._blocks: list[Block] = []  # all of a small or an unpickled table
        self._checksums: list[int] = []  # of each block of a large table

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_table": None, "_blocks": list(self.read_blocks())}

    def resolve_column(self, name: str) -> str:
        """Return the column that a typed `name` refers to, or raise InputError."""
        if self._table:
            return self._table.resolve_column(name)
        return self.columns[name_columns([self.columns]).get_index(name)]

    def read_blocks(self, progress: Progress = None) -> Iterator[Block]:
        """Yield the rows in blocks. Raises InputError if a large table has changed since the first pass."""
        if self._blocks or not self._table:
            yield from self._blocks
        elif self._checksums:
            for block, checksum in zip_longest(
                self._table.read_blocks(self.columns, progress=progress), self._checksums
            ):
                if block is None or _compute_checksum(block) != checksum:
                    raise InputError("fitting.data-changed").with_location(file=self.name)
                yield block
        else:
            for block in self._table.read_blocks(self.columns, progress=progress):
                if self.is_large:
                    self._checksums.append(_compute_checksum(block))
                else:
                    self._blocks.append(block)
                yield block
            self.notes = self._table.notes


def _compute_checksum(block: Block) -> int:
    return hash(tuple(map(_hash_column, block.columns.values())))


def _hash_column(column: RationalColumn | list[str]) -> int:
    if isinstance(column, list):
        return hash(tuple(column))
    arrays = (column.high, column.low) if isinstance(column, WideColumn) else (column.integers,)
    digests = (
        hash(tuple(a.tolist())) if a.dtype == object else int(a @ _make_hash_weights(len(a).bit_length())[: len(a)])
        for a in arrays
    )
    return hash((column.denominator, *digests))


@lru_cache(2)
def _make_hash_weights(length_bits: int) -> Any:
    """Return 2^length_bits random odd weights. A dot product with them modulo 2⁶⁴ is faster than CRC-32."""
    return np.frombuffer(Random(0).randbytes(8 << length_bits), np.int64) | 1


def read_decimal_places(table: Table, columns: list[str]) -> dict[str, dict[fmpq, int]]:
    """For each column, map the values that were typed with a trailing zero, such as 2.50, to their decimal places."""
    decimal_places: dict[str, dict[fmpq, int]] = {name: {} for name in columns}
    for block in table.read_blocks(columns, text=columns):
        for name in columns:
            for match in filter(None, map(_TRAILING_ZERO.fullmatch, map(to_halfwidth, block[name]))):
                value = Fraction(f"{match['integer']}.{match['decimals']}")
                decimal_places[name][from_fraction(value)] = len(match["decimals"])
    return decimal_places
