"""A column of exact numbers, as integers over one denominator."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Mask = NDArray[np.bool_]
type Lines = NDArray[np.int64]

LOW_WORD_BITS = 63  # bits in the low word of a wide integer
_MAX_WIDE_DIGITS = 33  # up to this, the error of a float estimate is far below 2⁶²
_WRAPPED_POWERS = np.array([10**k % 2**64 for k in range(_MAX_WIDE_DIGITS + 1)], np.uint64)
_FLOAT_POWERS = np.array([float(10**k) for k in range(_MAX_WIDE_DIGITS + 1)])


class ComplexEntry(NamedTuple):
    real: Fraction
    imag: Fraction


class RationalColumn:
    """The exact values `integers[k] / denominator`."""

    def __init__(self, integers: NDArray[Any], denominator: int = 1) -> None:
        self.integers = integers  # int64 where all of them fit, Python's integers otherwise
        self.denominator = denominator

    @staticmethod
    def from_ratios(ratios: Sequence[tuple[int, int]]) -> RationalColumn:
        """Build a column from (numerator, denominator) pairs."""
        denominator = math.lcm(*{divisor for _, divisor in ratios})
        integers = [numerator * (denominator // divisor) for numerator, divisor in ratios]
        return RationalColumn.from_integers(integers, denominator)

    @staticmethod
    def from_integers(integers: list[int], denominator: int) -> RationalColumn:
        fits_int64 = max(map(abs, integers), default=0) < 2**63
        return RationalColumn(np.array(integers, np.int64 if fits_int64 else object), denominator)

    @staticmethod
    def from_decimals(signs: NDArray[Any], digits: NDArray[Any], places: NDArray[Any]) -> RationalColumn:
        """Build the column signs × digits / 10^places. `digits` has an unsigned or object dtype."""
        places = places.astype(np.intp)
        scale = int(places.max(initial=0))
        shifts = np.subtract(scale, places, out=places)
        if (max_shift := int(shifts.max(initial=0))) <= _MAX_WIDE_DIGITS and digits.dtype != object:
            # Modular arithmetic gives the low 64 bits exactly, and a float estimate gives the high bits.
            magnitudes = _WRAPPED_POWERS.take(shifts, mode="wrap")
            magnitudes *= (digits := np.ascontiguousarray(digits))
            residues = np.multiply(magnitudes.view(np.int64), signs, out=magnitudes.view(np.int64))
            if int(digits.max(initial=0)) * 10**max_shift < 2**62:
                return RationalColumn(residues, 10**scale)
            estimates = digits * _FLOAT_POWERS.take(shifts)
            if (largest := estimates.max(initial=0)) < 2**62:
                return RationalColumn(residues, 10**scale)
            if largest < _FLOAT_POWERS[-1]:
                low = residues & (2**LOW_WORD_BITS - 1)
                return WideColumn(
                    np.rint((estimates * signs - low) * 2.0**-LOW_WORD_BITS).astype(np.int64), low, 10**scale
                )
        powers = np.array([10**k for k in range(max_shift + 1)], object)
        return RationalColumn(digits.astype(object) * signs * powers[shifts], 10**scale)

    def __len__(self) -> int:
        return len(self.integers)

    def __getitem__(self, rows: Any) -> RationalColumn:
        return RationalColumn(self.integers[rows], self.denominator)

    @cached_property
    def integer_bounds(self) -> tuple[int, int]:
        """The minimum and maximum of `integers`."""
        return (int(self.integers.min()), int(self.integers.max())) if len(self) else (0, 0)

    @property
    def bit_length(self) -> int:
        return max(map(abs, self.integer_bounds)).bit_length()

    def to_fractions(self) -> list[Fraction]:
        return [Fraction(integer, self.denominator) for integer in self.integers.tolist()]

    def to_floats(self) -> NDArray[np.float64]:
        """Raises OverflowError where a value is past the range of floats."""
        exact = self.integers if self.denominator < 2**53 else self.integers.astype(object)
        return np.asarray(exact / self.denominator, np.float64)


class WideColumn(RationalColumn):
    """Integers high × 2⁶³ + low, as 17-digit decimals require. Python integers are created on demand."""

    def __init__(self, high: NDArray[np.int64], low: NDArray[np.int64], denominator: int) -> None:
        self.high, self.low, self.denominator = high, low, denominator

    @cached_property
    def integers(self) -> NDArray[Any]:  # type: ignore[override]
        return (self.high.astype(object) << LOW_WORD_BITS) + self.low

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Any) -> WideColumn:
        return WideColumn(self.high[rows], self.low[rows], self.denominator)

    @cached_property
    def integer_bounds(self) -> tuple[int, int]:
        def get_extreme(extreme: Any) -> int:
            high = extreme(self.high)
            return (int(high) << LOW_WORD_BITS) + int(extreme(self.low[self.high == high]))

        return (get_extreme(np.min), get_extreme(np.max)) if len(self) else (0, 0)
