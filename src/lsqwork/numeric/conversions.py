"""Conversions between real number types: exact rationals, balls with certified digits, and floats."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, wraps
from math import inf

from flint import arb, ctx, fmpq

from lsqwork.numeric.scalars import PRECISION, sqrt

type Real = fmpq | arb
PRECISION_BITS = PRECISION  # the working precision of balls
RELATIVE_TOLERANCE = fmpq(
    1, 2 ** (PRECISION_BITS - 64)
)  # a smaller relative difference between balls is rounding error


def with_working_precision[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Decorate `function` to run at the working precision and then restore the caller's precision."""

    @wraps(function)
    def wrapped(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        with ctx.workprec(PRECISION_BITS):
            return function(*arguments, **keywords)

    return wrapped


@with_working_precision
def compute_sqrt(value: Real) -> Real:
    """Return the square root, exact if it is rational."""
    return sqrt(value)


def get_midpoint(value: Real) -> fmpq:
    """Return the midpoint of a ball, or a rational unchanged."""
    if not isinstance(value, arb):
        return value if type(value) is fmpq else fmpq(value)
    mantissa, exponent = value.mid().man_exp()
    return mantissa * fmpq(2) ** int(exponent)


def to_fraction(value: Real) -> Fraction:
    value = get_midpoint(value)
    return Fraction(int(value.p), int(value.q))


def from_fraction(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_float(value: Real) -> float:
    value = get_midpoint(value)
    return divide_to_float(int(value.p), int(value.q))


def divide_to_float(numerator: int, denominator: int) -> float:
    """Return the float nearest to the quotient, or an infinity on overflow."""
    try:
        return numerator / denominator
    except OverflowError:
        return inf if numerator > 0 else -inf


@lru_cache(1024)
def get_power_of_ten(k: int) -> fmpq:
    return fmpq(10) ** k


def get_decimal_exponent(value: fmpq) -> int:
    """Return the k with 10ᵏ ≤ |value| < 10ᵏ⁺¹."""
    k = (value.p.bit_length() - value.q.bit_length()) * 30103 // 100000 + 1
    while get_power_of_ten(k) > abs(value):
        k -= 1
    return k
