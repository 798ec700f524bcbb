"""Exact, vectorized parsing of decimal text. Parsing to floats would silently round long values.

Arrays are updated in place where possible, because allocation costs more than the arithmetic.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lsqwork.tables.rational_column import Mask

type Bytes = NDArray[np.uint8]
type Offsets = NDArray[np.intp]

_MAX_LENGTH = 28  # characters between the sign and the exponent
_MAX_PREFIX = 10**15  # a uint64 below this can take four more digits


class Decimals(Struct):
    """Cell k is signs[k] × digits[k] / 10^places[k]. An invalid cell has the digits 0."""

    signs: NDArray[np.int8]
    digits: NDArray[np.uint32 | np.uint64]
    places: NDArray[np.int8]
    is_valid: Mask
    has_separator: Mask
    separator: str

    def __getitem__(self, cells: slice) -> Decimals:
        signs, digits, places = self.signs[cells], self.digits[cells], self.places[cells]
        return Decimals(signs, digits, places, self.is_valid[cells], self.has_separator[cells], self.separator)


def parse_decimals(text: bytes, starts: Offsets, ends: Offsets, separator: str) -> Decimals:
    """Parse the cells `text[starts[k] : ends[k]]`, which are in ascending order and each followed by a delimiter."""
    padded = np.frombuffer(bytes(_MAX_LENGTH) + text, np.uint8)
    markers = cells = np.empty(0, np.intp)
    if b"e" in text or b"E" in text:
        markers = np.flatnonzero(padded[_MAX_LENGTH:] | 0x20 == ord("e"))
        previous = padded[markers + (_MAX_LENGTH - 1)]
        markers = markers[(previous <= ord("9")) & (previous >= ord(separator))]
        cells = np.searchsorted(ends, markers).clip(max=len(ends) - 1)
        is_inside = (starts[cells] < markers) & (markers < ends[cells])
        markers, cells = markers[is_inside], cells[is_inside]
    if not len(markers):
        decimals = _parse_fixed_point(padded, starts, ends, separator)
    else:
        mantissa_ends = ends.copy()
        mantissa_ends[cells] = markers
        decimals = _parse_fixed_point(padded, starts, mantissa_ends, separator)
        exponents = _parse_fixed_point(padded, mantissa_ends[cells] + 1, ends[cells], separator)
        decimals.is_valid[cells] &= exponents.is_valid & ~exponents.has_separator & (exponents.digits < 100)
        decimals.places[cells] -= exponents.signs * exponents.digits.astype(np.int8)
    if not decimals.is_valid.all():
        decimals.digits *= decimals.is_valid
        decimals.places *= decimals.is_valid
    return decimals


def _parse_fixed_point(padded: Bytes, starts: Offsets, ends: Offsets, separator: str) -> Decimals:
    first = padded[_MAX_LENGTH:].take(starts, mode="wrap")
    is_negative = first == ord("-")
    lengths = np.subtract(ends, starts, dtype=np.uint32, casting="unsafe")
    sizes = np.minimum(lengths, 255, out=lengths).astype(np.uint8) - (is_negative | (first == ord("+"))).view(np.uint8)
    longest = min(int(sizes.max(initial=1)), _MAX_LENGTH)
    text = np.zeros((longest + -longest % 4, len(ends)), np.uint8)  # row k: each cell's kth character from the end
    for k in range(longest):
        padded[_MAX_LENGTH - 1 - k :].take(ends, out=text[k], mode="wrap")

    positions = np.arange(len(text), dtype=np.uint8)[:, None]
    flags = np.empty_like(text)

    def compare(operator: np.ufunc, left: Bytes, right: Bytes | int) -> Bytes:
        return operator(left, right, out=flags.view(bool)).view(np.uint8)

    text *= compare(np.less, positions, sizes)
    separator_counts = compare(np.equal, text, ord(separator)).sum(axis=0, dtype=np.uint8)
    places = np.multiply(flags, positions, out=flags).sum(axis=0, dtype=np.uint8)
    text -= ord("0")
    weights = compare(np.less, text, 10)
    digit_counts = weights.sum(axis=0, dtype=np.uint8)
    text *= weights
    weights *= 9
    weights += 1
    is_valid = (digit_counts > 0) & (separator_counts < 2) & (digit_counts + separator_counts == sizes)
    signs, digits = 1 - 2 * is_negative.view(np.int8), _combine_digits(text, weights, is_valid)
    return Decimals(signs, digits, places.view(np.int8), is_valid, separator_counts > 0, separator)


def _combine_digits(digits: Any, weights: Any, is_valid: Mask) -> Any:
    """Apply Horner's rule, with weight 10 for a digit and 1 otherwise. Clears `is_valid` on overflow."""
    for dtype in (np.uint8, np.uint16):  # narrow types are faster, so pairs and quadruples are combined first
        digits, weights = digits.astype(dtype, copy=False), weights.astype(dtype, copy=False)
        digits[1::2] *= weights[::2]
        digits[::2] += digits[1::2]
        weights[::2] *= weights[1::2]
        digits, weights = digits[::2], weights[::2]
    total = digits[-1].astype(np.uint32 if len(digits) <= 2 else np.uint64)
    for k in reversed(range(len(digits) - 1)):
        if len(digits) - k > 4:
            is_valid &= total < _MAX_PREFIX
        total *= weights[k]
        total += digits[k]
    return total
