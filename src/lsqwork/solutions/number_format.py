"""Format numbers and matrices: exactly if the exact form is short, otherwise rounded."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from math import lcm
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq
from msgspec import Struct

from lsqwork.notation import format_term
from lsqwork.numeric import Complex, Value
from lsqwork.numeric.conversions import (
    Real,
    compute_sqrt,
    get_decimal_exponent,
    get_midpoint,
    get_power_of_ten,
    to_fraction,
    with_working_precision,
)
from lsqwork.numeric.linalg import unwrap_scalar
from lsqwork.terms import (
    DOTS,
    IMAGINARY,
    ONE,
    ZERO,
    Call,
    Div,
    Matrix,
    Mul,
    Neg,
    Number,
    Term,
    make_number,
    memoize,
    negate_term,
)

ELIDED: Value = None  # stands for omitted matrix entries
EXACT_DIGITS = 12  # the maximum for an exact decimal
FRACTION_DIGITS = 8  # the maximum for numerator and denominator together
VECTOR_FRACTION_DIGITS = 6
STATISTIC_FRACTION_DIGITS = 4  # 27/28 helps a reader to check R², and 2041/2160 does not
POSITIONAL_EXPONENTS = range(-5, 8)  # magnitudes displayed without scientific notation
MAX_COMMON_DENOMINATOR = 10**6
MAX_RADICAND = 300
MAX_UNSIMPLIFIED_RADICAND = 50_000  # before its square factors are taken out
MAX_MATRIX_WIDTH = 62  # characters
MAX_MATRIX_ROWS, MAX_MATRIX_COLUMNS = 13, 8
FIRST_ROWS = 4  # displayed before the elided rows
HALF = fmpq(1, 2)


class Surd(Struct, frozen=True):
    """The number numerator/√radicand."""

    numerator: fmpq
    radicand: fmpq

    @property
    @with_working_precision
    def value(self) -> Real:
        return self.numerator and self.numerator / compute_sqrt(self.radicand)


class FormattedNumber(NamedTuple):
    term: Term
    exact: bool


ELLIPSIS = FormattedNumber(DOTS, True)


def evaluate_surds(value: Value) -> Value:
    """Return `value` with each Surd replaced by its numeric value."""
    if isinstance(value, np.ndarray):
        return np.frompyfunc(evaluate_surds, 1, 1)(value)
    return value.value if isinstance(value, Surd) else value


def is_zero(value: Real) -> bool:
    return value.contains(0) if isinstance(value, arb) else not value


def round_to_exponent(value: Real, exponent: int) -> fmpq:
    """Round to the nearest multiple of 10^exponent, with ties away from zero."""
    value, unit = get_midpoint(value), get_power_of_ten(exponent)
    magnitude = (abs(value) / unit + HALF).floor() * unit
    return -magnitude if value < 0 else magnitude


def get_rounding_exponent(value: Real, digits: int) -> int:
    """Return the exponent of the last of `digits` significant digits. Positional notation keeps all integer digits."""
    leading_exponent = get_decimal_exponent(
        round_to_exponent(value, get_decimal_exponent(get_midpoint(value)) - digits + 1)
    )
    return (
        min(leading_exponent - digits + 1, 0)
        if leading_exponent in POSITIONAL_EXPONENTS
        else leading_exponent - digits + 1
    )


def format_at_exponent(value: Real, exponent: int, is_positional: bool = False) -> Term:
    result = round_to_exponent(value, exponent)
    digits = Decimal(f"{(abs(result) / get_power_of_ten(exponent)).p}e{exponent}")
    scientific = not is_positional and (exponent > 0 or digits.adjusted() < POSITIONAL_EXPONENTS.start)
    text = f"{digits:e}".replace("+", "") if scientific else f"{digits:f}" if exponent else ""
    literal = Number(to_fraction(abs(result)), text)
    return Neg(literal) if result < 0 else literal


def format_short_decimal(value: Real, max_digits: int = EXACT_DIGITS) -> Term | None:
    if not isinstance(value, fmpq) or not value:
        return ZERO if is_zero(value) else None
    return (
        None if (exponent := _get_terminal_exponent(value, max_digits)) is None else format_at_exponent(value, exponent)
    )


def _get_terminal_exponent(value: fmpq, max_digits: int) -> int | None:
    """Return the exponent of the last digit of a nonzero decimal, or None if it exceeds `max_digits`."""
    leading_exponent = get_decimal_exponent(value)
    scaled = value / get_power_of_ten(exponent := leading_exponent - max_digits + 1)
    if scaled.q != 1:
        return None
    exponent += len(text := str(scaled.p)) - len(text.rstrip("0"))
    return min(exponent, 0) if leading_exponent < EXACT_DIGITS else exponent


def format_short(value: Real | Surd, max_digits: int = EXACT_DIGITS) -> Term | None:
    """Return the exact decimal, fraction or radical, or None if it exceeds `max_digits`."""
    if isinstance(value, Surd):
        return (
            format_short(evaluated, max_digits)
            if isinstance(evaluated := evaluate_surds(value), fmpq)
            else _format_radical(value)
        )
    decimal = format_short_decimal(value, max_digits)
    return decimal or format_fraction(value, min(max_digits, FRACTION_DIGITS))


def format_fraction(value: Real | Surd, max_digits: int) -> Term | None:
    """Return an integer, or a fraction of at most `max_digits` digits even if a decimal is exact."""
    if not isinstance(rational := evaluate_surds(value), fmpq) or rational.q == 1:
        return format_short(value) if isinstance(value, Surd) else format_short_decimal(value)
    is_short = rational.height_bits() <= 4 * max_digits and len(f"{abs(rational.p)}{rational.q}") <= max_digits
    return make_number(to_fraction(rational)) if is_short else None


def _format_radical(value: Surd) -> Term | None:
    square = value.numerator**2 / value.radicand
    if square.p * square.q > MAX_UNSIMPLIFIED_RADICAND:
        return None
    inside = int(square.p * square.q)
    outside = max(k for k in range(1, int(inside**0.5) + 1) if inside % (k * k) == 0)
    if inside // outside**2 > MAX_RADICAND:
        return None
    factor, radical = Fraction(outside, int(square.q)), Call("sqrt", make_number(inside // outside**2))
    numerator = radical if factor.numerator == 1 else make_number(factor.numerator) * radical
    magnitude = numerator if factor.denominator == 1 else numerator / make_number(factor.denominator)
    return Neg(magnitude) if value.numerator < 0 else magnitude


def format_rounded(value: Value, digits: int) -> FormattedNumber:
    """Round a scalar or matrix to `digits` significant digits. Shorter decimals stay exact."""

    def format_scalar(entry: Real) -> FormattedNumber:
        if formatted := format_short_decimal(entry, digits):
            return FormattedNumber(formatted, True)
        exponent = get_rounding_exponent(entry, digits)
        return FormattedNumber(
            format_at_exponent(entry, exponent), isinstance(entry, fmpq) and round_to_exponent(entry, exponent) == entry
        )

    formatted = _format_entries(evaluate_surds(value), format_scalar)
    assert formatted
    return formatted


def format_exact(value: Value, max_digits: int = EXACT_DIGITS) -> FormattedNumber | None:
    """Return the exact form, or None if it is too long. A matrix's common denominator is factored out."""
    value = unwrap_scalar(value) if isinstance(value, np.ndarray) else value
    if isinstance(value, np.ndarray) and min(value.shape) > 1 and _has_common_denominator(value, max_digits):
        denominator = lcm(*(int(part.q) for entry in value.flat for part in _get_components(entry)))
        scaled = np.frompyfunc(lambda entry: None if entry is None else entry * denominator, 1, 1)(value)
        numerators = format_exact(scaled, max_digits) if denominator < MAX_COMMON_DENOMINATOR else None
        return numerators and FormattedNumber(Mul((ONE / make_number(denominator), numerators.term)), True)
    displayed = elide_array(value, MAX_MATRIX_ROWS, MAX_MATRIX_COLUMNS) if isinstance(value, np.ndarray) else value
    if isinstance(value, np.ndarray | Complex) and _has_fractions(np.asarray(displayed, dtype=object), max_digits):
        is_tall = isinstance(value, np.ndarray) and len(value) > FIRST_ROWS  # long fractions are then hard to read
        formatted = format_as_fractions(value, min(max_digits, VECTOR_FRACTION_DIGITS - is_tall))
    else:
        formatted = _format_entries(value, lambda entry: _mark_exact(format_short(entry, max_digits)))
    return formatted if formatted and estimate_width(formatted.term) <= MAX_MATRIX_WIDTH else None


def format_as_fractions(value: Value, max_digits: int) -> FormattedNumber | None:
    """Return a scalar or matrix with no decimal in it, or None if a fraction exceeds `max_digits`."""
    return _format_entries(value, lambda entry: _mark_exact(format_fraction(entry, max_digits)))


def _mark_exact(term: Term | None) -> FormattedNumber | None:
    return FormattedNumber(term, True) if term else None


def format_value(value: Value, digits: int, fraction_digits: int = FRACTION_DIGITS) -> FormattedNumber:
    return limit_fractions(format_exact(value), fraction_digits) or format_rounded(value, digits)


def limit_fractions(number: FormattedNumber | None, max_digits: int) -> FormattedNumber | None:
    """Return `number`, or None if it contains a fraction of more than `max_digits` digits."""
    fractions = (part for part in number.term.walk() if isinstance(part, Div)) if number else ()
    digit_counts = (sum(len(str(x.value)) for x in part.children if isinstance(x, Number)) for part in fractions)
    return number if max(digit_counts, default=0) <= max_digits else None


def _get_components(entry: Value) -> list[Value]:
    return [] if entry is None else [entry.re, entry.im] if isinstance(entry, Complex) else [entry]


def _has_fractions(array: Value, max_digits: int) -> bool:
    """Return whether some entry of `array` is a rational with no decimal of `max_digits` digits."""
    parts = (evaluate_surds(part) for entry in array.flat for part in _get_components(entry))
    return any(isinstance(x, fmpq) and x.q != 1 and _get_terminal_exponent(x, max_digits) is None for x in parts)


def _has_common_denominator(array: Value, max_digits: int) -> bool:
    parts = list(islice((*_get_components(entry) for entry in array.flat), 200))
    is_small = len(parts) < 200 and all(isinstance(x, fmpq) and x.q.bit_length() < 3 * max_digits for x in parts)
    return is_small and _has_fractions(array, max_digits)


def _format_entries(value: Value, format_scalar: Callable[[Value], FormattedNumber | None]) -> FormattedNumber | None:
    value = unwrap_scalar(value) if isinstance(value, np.ndarray) else value
    if value is ELIDED:
        return ELLIPSIS
    if not isinstance(value, np.ndarray | Complex):
        return format_scalar(value)
    value = value if isinstance(value, Complex) else elide_array(value, MAX_MATRIX_ROWS, MAX_MATRIX_COLUMNS)
    entries = _get_components(value) if isinstance(value, Complex) else value.flat
    results = []
    for entry in entries:
        if not (result := _format_entries(entry, format_scalar)):
            return None
        results.append(result)
    terms, exact = tuple(result.term for result in results), all(result.exact for result in results)
    return FormattedNumber(
        _build_complex(*terms) if isinstance(value, Complex) else Matrix(terms, value.shape[1]), exact
    )


def _build_complex(re: Term, im: Term) -> Term:
    magnitude = im.body if isinstance(im, Neg) else im
    imaginary_term = IMAGINARY if magnitude == ONE else magnitude * IMAGINARY
    signed = negate_term(imaginary_term) if isinstance(im, Neg) else imaginary_term
    return re if im == ZERO else signed if re == ZERO else re + signed


def elide_array(array: Value, rows: int, columns: int) -> Value:
    """Limit `array` to `rows` × `columns`, with ELIDED entries before the last row or column."""
    for axis, max_length in enumerate((rows, columns)):
        if array.shape[axis] > max_length:
            leading_count = min(max_length - 2, FIRST_ROWS)
            array = np.insert(array.take([*range(leading_count), -1], axis), leading_count, ELIDED, axis)
    return array


def format_within_width(value: Value, digits: int) -> FormattedNumber:
    """Round `value`, and elide matrix columns until it fits in MAX_MATRIX_WIDTH."""
    if not isinstance(value, np.ndarray) or value.size == 1:
        return format_rounded(value, digits)
    entries = np.frompyfunc(format_rounded, 2, 1)(elide_array(value, MAX_MATRIX_ROWS, MAX_MATRIX_COLUMNS), digits)
    choices = (
        _build_matrix(elide_array(entries, MAX_MATRIX_ROWS, columns)) for columns in range(MAX_MATRIX_COLUMNS, 3, -1)
    )
    return next((m for m in choices if estimate_width(m.term) <= MAX_MATRIX_WIDTH), None) or _build_matrix(
        elide_array(entries, MAX_MATRIX_ROWS, 3)
    )


def _build_matrix(entries: Value) -> FormattedNumber:
    terms, exact = zip(*(entry or ELLIPSIS for entry in entries.flat))
    return FormattedNumber(Matrix(terms, entries.shape[1]), all(exact))


@memoize
def estimate_width(term: Term) -> int:
    """Return the approximate typeset width in characters."""
    if isinstance(term, Matrix):
        return sum(max(map(estimate_width, column)) + 2 for column in zip(*term.rows)) + 1
    if any(isinstance(part, Matrix) for part in term.walk()):
        return sum(estimate_width(child) + 1 for child in term.children)
    return len(format_term(term))
