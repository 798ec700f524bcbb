"""Vectorized conversion of floats to their shortest decimals, with the same result as `repr`."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqwork.tables.cells import parse_number
from lsqwork.tables.rational_column import RationalColumn

_ROUND_TRIP_DIGITS = 15  # no two decimals of this many digits are the same float
_POWERS = 10.0 ** np.arange(23)  # those that floats hold exactly
_FRACTION_BITS = 52  # bits after the point of a fixed-point number, which leaves ±2048 before it
_TIE_TOLERANCE = 1e-9  # to a tie, or to the end of a float's interval; the arithmetic is good to 1e-12


def convert_short_floats(values: NDArray[np.float64]) -> RationalColumn | None:
    """Return `values` as decimals if 15 digits at one common scale represent them all, or else None."""
    ends = np.array([values.min(), values.max()] if len(values) else [0, 0])
    largest = abs(ends).max()
    if not largest < 10**_ROUND_TRIP_DIGITS:
        return None
    places, sample = 0, values[:32, None]
    while True:
        powers = _POWERS[places:]
        is_sufficient = (np.rint(sample * powers) / powers == sample).all(axis=0) & (
            largest * powers < 10**_ROUND_TRIP_DIGITS
        )
        if not is_sufficient.any():
            return None
        places += int(is_sufficient.argmax())
        scaled = values * _POWERS[places]
        integers = np.rint(scaled, out=scaled).astype(np.int64)
        is_inexact = np.divide(scaled, _POWERS[places], out=scaled) != values
        if not is_inexact.any():
            numbers = RationalColumn(integers, 10**places)
            minimum, maximum = map(round, ends * _POWERS[places])
            numbers.integer_bounds = minimum, maximum  # saves two passes
            return numbers
        sample = values[is_inexact][:32, None]


def convert_to_shortest_decimals(values: NDArray[Any]) -> RationalColumn:
    """Return the shortest decimals of finite float32 or float64 `values`.

    Each float is scaled by the power of ten that puts its ulp in [1, 10). Its decimal is the multiple of ten within
    half an ulp, if there is one, and otherwise the nearest integer. Borderline cases fall back to `repr`.
    """
    float_info = np.finfo(values.dtype)
    fractions, exponents = np.frexp(np.abs(values))
    mantissas = np.multiply(fractions, 2.0 ** (float_info.nmant + 1), dtype=np.float64)
    first, last = int(exponents.min()), int(exponents.max())
    table = zip(*(_scale_ulp(exponent - float_info.nmant - 1) for exponent in range(first, last + 1)))
    index = (exponents - first).astype(np.intp)
    places, ulps, fixed, remainders = (np.array(column).take(index) for column in table)

    # mantissas × ulps = tens + remainder. Floats estimate the tens; modular integer arithmetic gives the remainder.
    tens = (mantissas * ulps * 0.1).astype(np.int64) * 10
    remainder = (
        mantissas.astype(np.int64) * fixed - (tens << _FRACTION_BITS)
    ) * 2.0**-_FRACTION_BITS + mantissas * remainders
    nearest_ten, nearest_integer = np.rint(remainder * 0.1) * 10, np.rint(remainder)
    margin = ulps * 0.5 - np.abs(remainder - nearest_ten)
    digits = tens + (nearest_integer + (nearest_ten - nearest_integer) * (margin > 0)).astype(np.int64)

    is_borderline = (np.abs(margin) < _TIE_TOLERANCE) | (np.abs(remainder - nearest_integer) > 0.5 - _TIE_TOLERANCE)
    is_borderline |= fractions == 0.5  # the float below a power of two is nearer than the one above
    if first <= float_info.minexp:
        is_borderline |= exponents <= float_info.minexp  # subnormal
    if is_borderline.any():
        distinct, inverse = np.unique(np.abs(values[is_borderline]), return_inverse=True)
        printed = [number[:2] for value in distinct if (number := parse_number(str(value)))]
        digits[is_borderline], places[is_borderline] = np.array(printed)[inverse].T
    places *= digits != 0
    return RationalColumn.from_decimals(np.sign(values).astype(np.int64), digits.view(np.uint64), places)


@cache
def _scale_ulp(exponent: int) -> tuple[int, float, int, float]:
    """Return the power of ten that scales 2^exponent into [1, 10), and the result as float, fixed point and error."""
    places = -math.floor(exponent * math.log10(2))
    ulp = Fraction(2) ** exponent * Fraction(10) ** places
    fixed = round(ulp * 2**_FRACTION_BITS)
    return places, float(ulp), fixed, float(ulp - Fraction(fixed, 2**_FRACTION_BITS))
