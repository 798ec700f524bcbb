"""Exact sums of products of columns, at the speed of floating point.

Integers are split into limbs so short that a sum of CHUNK_ROWS products of two limbs stays below 2⁵³,
where floats are exact in any order of summation.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz_mat

from lsqwork.tables.rational_column import LOW_WORD_BITS, RationalColumn, WideColumn

CHUNK_ROWS = 2048  # doubled for each unused bit of the limbs
LIMB_BITS = 21  # 2 × 21 + log₂ 2048 = 53
CHUNKS_IN_INT64 = 1023
MIN_ROWS = 64
MAX_LIMBS = 1000  # with more limbs, or with at most MIN_ROWS rows, FLINT's matrix product is faster


def compute_inner_products(left: Sequence[RationalColumn], right: Sequence[RationalColumn]) -> fmpq_mat:
    """Return the matrix whose entry (j, k) is the sum over the rows of left[j] × right[k]."""
    integer_products = _multiply_limbs(left, right) if len(left[0]) > MIN_ROWS else None
    if integer_products is None:
        integer_products = _to_matrix(left) * _to_matrix(right).transpose()
    return fmpq_mat(integer_products) / (_get_common_denominator(left) * _get_common_denominator(right))


def _get_common_denominator(columns: Sequence[RationalColumn]) -> int:
    return math.lcm(*(column.denominator for column in columns))


def _to_matrix(columns: Sequence[RationalColumn]) -> fmpz_mat:
    """Return the numerators over the common denominator, with one row for each column."""
    common = _get_common_denominator(columns)
    return fmpz_mat([(column.integers.astype(object) * (common // column.denominator)).tolist() for column in columns])


def _multiply_limbs(left: Sequence[RationalColumn], right: Sequence[RationalColumn]) -> fmpz_mat | None:
    if not (first := _split_columns(left)) or not (second := first if right is left else _split_columns(right)):
        return None
    (a, join_a), (b, join_b) = first, second
    rows = CHUNK_ROWS << sum(LIMB_BITS - min(LIMB_BITS, max(map(_get_bit_width, side))) for side in (left, right))
    chunks = [slice(start, start + rows) for start in range(0, a.shape[1], rows)]
    total = fmpz_mat(len(a), len(b))
    for start in range(0, len(chunks), CHUNKS_IN_INT64):
        partial_sum: Any = sum((a[:, c] @ b[:, c].T).astype(np.int64) for c in chunks[start : start + CHUNKS_IN_INT64])
        total += fmpz_mat(partial_sum.tolist())
    return join_a * total * join_b.transpose()


def _get_bit_width(column: RationalColumn) -> int:
    return LOW_WORD_BITS if isinstance(column, WideColumn) else column.bit_length


def _split_columns(columns: Sequence[RationalColumn]) -> tuple[Any, fmpz_mat] | None:
    """Return the limbs, one per row, and the matrix that recombines them into `_to_matrix(columns)`."""
    all_limbs = ((j, *entry) for j, column in enumerate(columns) for entry in _split_column(column))
    if len(entries := list(islice(all_limbs, MAX_LIMBS + 1))) > MAX_LIMBS:
        return None
    limbs, join = np.empty((len(entries), len(columns[0]))), fmpz_mat(len(columns), len(entries))
    common = _get_common_denominator(columns)
    for index, (j, shift, limb) in enumerate(entries):
        limbs[index], join[j, index] = limb, common // columns[j].denominator << shift
    return limbs, join


def _split_column(column: RationalColumn) -> Iterator[tuple[int, Any]]:
    """Yield (bit offset, limb) pairs. The most significant limb carries the sign."""
    if isinstance(column, WideColumn):
        yield from _split_column(RationalColumn(column.low))
        yield from ((LOW_WORD_BITS + shift, limb) for shift, limb in _split_column(RationalColumn(column.high)))
        return
    integers, width = column.integers, column.bit_length
    if integers.dtype == object:  # Python integers are split fastest through their bytes
        count = width // 16 + 1
        packed = b"".join([value.to_bytes(2 * count, "little", signed=True) for value in integers.tolist()])
        for k in range(count):
            yield 16 * k, np.frombuffer(packed, "<i2" if k == count - 1 else "<u2")[k::count]
        return
    for shift in range(0, width or 1, LIMB_BITS):
        shifted = integers >> shift if shift else integers
        yield shift, shifted if shift + LIMB_BITS >= width else shifted & (2**LIMB_BITS - 1)
