"""Written numbers, and when they are a correct rounding. No tolerance is used."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from lsqwork.numeric import Complex, Value
from lsqwork.numeric.conversions import from_fraction, get_decimal_exponent, get_midpoint
from lsqwork.terms import DOTS, Inverse, Matrix, Mul, Neg, Number, Pow, Term, get_rational_value

PRECISION_LOSS = fmpq(1, 10**45)  # what the working precision of logarithms and roots may leave behind


class Literal(NamedTuple):
    """A written number. `unit` is the value of its last digit, or zero if it must be exact."""

    value: fmpq
    unit: fmpq
    has_ellipsis: bool = False  # 1.4666… may be truncated

    def is_rounding_of(self, value: Value) -> bool:
        """A tie may go either way."""
        if isinstance(value, Complex):
            return not get_midpoint(value.im) and self.is_rounding_of(value.re)
        is_within = 2 * abs(get_midpoint(value) - self.value) <= self.unit * (1 + PRECISION_LOSS)
        return (
            is_within
            or are_equal(get_midpoint(value), self.value)
            or (self.has_ellipsis and self.is_truncation_of(value))
        )

    def is_truncation_of(self, value: Value) -> bool:
        value = get_midpoint(value)
        return value * self.value > 0 and 0 <= abs(value) - abs(self.value) < self.unit

    @property
    def digit_count(self) -> int:
        return get_decimal_exponent(self.value) - get_decimal_exponent(self.unit) + 1 if self.value and self.unit else 0

    @property
    def interval(self) -> arb:
        return arb(self.value, self.unit / 2)


def parse_literal(term: Term, is_approximate: bool = False) -> Literal | None:
    """Return `term` as one written number, if it is one.

    A one-digit integer is exact, unless it follows ≈. There, trailing zeros are not significant either.
    """
    match term:
        case Number(value, text):
            digits, _, exponent = (text or str(value)).lower().partition("e")
            decimal_places = len(digits.partition(".")[2])
            if is_approximate and not text and value:
                decimal_places = len(digits.rstrip("0")) - len(digits)
            is_exact = not (text or is_approximate) and value < 10
            return Literal(
                from_fraction(value), fmpq(0) if is_exact else fmpq(10) ** (int(exponent or 0) - decimal_places)
            )
        case Neg(body) if literal := parse_literal(body, is_approximate):
            return literal._replace(value=-literal.value)
        case Mul((body, dots)) if dots == DOTS and (literal := parse_literal(body)):
            return literal._replace(has_ellipsis=True)
        case Mul((body, Pow(Number(base), _) | Inverse(Number(base)) as scale)) if base == 10:
            power = get_rational_value(scale.exponent) if isinstance(scale, Pow) else Fraction(-1)
            if (literal := parse_literal(body, is_approximate)) and power is not None and power.denominator == 1:
                return Literal(literal.value * fmpq(10) ** int(power), literal.unit * fmpq(10) ** int(power))
    return None


def parse_literals(term: Term, is_approximate: bool = False) -> list[Literal] | None:
    """Return the entries of a bare number, or of a matrix of numbers and fractions."""
    if not isinstance(term, Matrix):
        return [literal] if (literal := parse_literal(term, is_approximate)) else None
    literals = []
    for entry in term.entries:
        if not (literal := parse_literal(entry)) and (value := get_rational_value(entry)) is None:
            return None
        literals.append(literal or Literal(from_fraction(value or 0), fmpq(0)))
    # Among decimals, the 8 of [6.3, 8] is 8.0.
    unit = max((literal.unit for literal in literals if 0 < literal.unit < 1), default=fmpq(is_approximate))
    return [x._replace(unit=unit) if x.value.q == 1 and not x.unit and unit else x for x in literals]


def list_entries(value: Value) -> list[Value]:
    return list(value.flat) if isinstance(value, np.ndarray) else [value]


def are_equal(left: Value, right: Value) -> bool:
    """Whether two values agree to the working precision, or overlap if they are intervals. A row equals a column."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        lefts, rights = list_entries(left), list_entries(right)
        rights *= len(lefts) if len(rights) == 1 and not rights[0] else 1  # a bare 0 has any shape
        return len(lefts) == len(rights) and all(map(are_equal, lefts, rights))
    difference = left - right
    if isinstance(difference, Complex):
        return are_equal(difference.re, fmpq(0)) and are_equal(difference.im, fmpq(0))
    if isinstance(difference, fmpq) and difference.q.bit_length() < 150:
        return not difference
    slack = PRECISION_LOSS * (1 + (0 if isinstance(left, Complex) else abs(get_midpoint(left))))
    return (arb(difference) + arb(0, slack)).contains(0)
