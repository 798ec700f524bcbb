"""Vectorized double-double arithmetic: a number is the sum of two floats, and has about 106 bits."""

from typing import Any

import numpy as np

from lsqwork.tables.rational_column import LOW_WORD_BITS, RationalColumn, WideColumn

type DoubleDouble = tuple[Any, Any]  # the rounded values, and their rounding errors

MAX_INTEGER_BITS = 100  # an integer of this width converts exactly
_HALF_BITS = MAX_INTEGER_BITS // 2


def add_exactly(a: Any, b: Any) -> DoubleDouble:
    """Knuth's TwoSum."""
    total = a + b
    rounded_b = total - a
    return total, (a - (total - rounded_b)) + (b - rounded_b)


def _split_mantissas(values: Any) -> DoubleDouble:
    """Veltkamp's split into halves of 26 bits, whose products are exact."""
    scaled = values * (2**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def evaluate_polynomials(high: Any, low: Any, indices: Any, t: DoubleDouble) -> DoubleDouble:
    """Return Σₖ (high + low)[k, indices] × tᵏ by the compensated Horner scheme.

    The terms past `len(low)` must be small enough for plain floats.
    """
    value, error, (t_high, t_low) = 0.0, 0.0, _split_mantissas(t[0])
    for k in reversed(range(len(low), len(high))):
        value = value * t[0] + high[k].take(indices)
    for k in reversed(range(len(low))):
        product, (value_high, value_low) = value * t[0], _split_mantissas(value)
        product_error = value_high * t_high - product + value_high * t_low + value_low * t_high + value_low * t_low
        product_error += value * t[1]
        value, sum_error = add_exactly(product, high[k].take(indices))
        error = error * t[0] + (product_error + sum_error + low[k].take(indices))
    return value, error


def from_integers(column: RationalColumn) -> DoubleDouble:
    """Convert the numerators of `column`, which have at most MAX_INTEGER_BITS bits."""
    if isinstance(column, WideColumn):
        low, high = column.low, (column.high << LOW_WORD_BITS - _HALF_BITS) + (column.low >> _HALF_BITS)
    else:
        low, high = column.integers, column.integers >> _HALF_BITS
    return add_exactly(high.astype(float) * 2.0**_HALF_BITS, (low & 2**_HALF_BITS - 1).astype(float))


def to_fixed_point(values: DoubleDouble, fraction_bits: int) -> WideColumn:
    """Round `values` to multiples of 2^−fraction_bits. The numerators must have at most MAX_INTEGER_BITS bits."""
    scaled, error = (part * 2.0**fraction_bits for part in values)
    high = np.rint(scaled * 2.0**-LOW_WORD_BITS)
    low = np.rint(scaled - high * 2.0**LOW_WORD_BITS).astype(np.int64) + np.rint(error).astype(np.int64)
    return WideColumn(high.astype(np.int64) + (low >> LOW_WORD_BITS), low & 2**LOW_WORD_BITS - 1, 2**fraction_bits)
