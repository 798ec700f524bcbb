"""Arithmetic on whole columns: exact for polynomials, and at the working precision for other functions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from math import lcm
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpz

from lsqwork import limits, numeric
from lsqwork.numeric.conversions import PRECISION_BITS, RELATIVE_TOLERANCE, Real, get_midpoint, with_working_precision
from lsqwork.numeric.scalars import Overflow
from lsqwork.tables import RationalColumn
from lsqwork.terms import (
    ONE,
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Number,
    Pow,
    Symbol,
    Term,
    get_free_symbols,
    get_rational_value,
    make_number,
)

MAX_DENOMINATOR_BITS = 2_000  # with a larger common denominator, reciprocals are rounded too
LOGARITHM_BASES = frozendict(log=None, ln=None, log2=2, log10=10)  # None is e


class UndefinedRowError(ArithmeticError):
    """A term is undefined, or exceeds the size limit, in the row at `row_index`."""

    def __init__(self, row_index: int, is_overflow: bool) -> None:
        self.row_index, self.is_overflow = row_index, is_overflow


def to_rationals(column: RationalColumn) -> list[fmpq]:
    denominator = fmpz(column.denominator)
    return [fmpq(numerator, denominator) for numerator in column.integers.tolist()]


def from_rationals(values: Sequence[fmpq]) -> RationalColumn:
    return RationalColumn.from_ratios([(int(value.p), int(value.q)) for value in values])


def make_constant(value: int, length: int, denominator: int = 1) -> RationalColumn:
    scalar = np.array(value, dtype=np.int64 if abs(value) < 2**62 else object)
    return RationalColumn(np.broadcast_to(scalar, length), denominator)


def multiply_columns(left: RationalColumn, right: RationalColumn) -> RationalColumn:
    bit_width, denominator = left.bit_length + right.bit_length, left.denominator * right.denominator
    if max(bit_width, denominator.bit_length()) > limits.VALUE_BITS:
        raise UndefinedRowError(int(abs(left.integers).argmax()), is_overflow=True)
    return RationalColumn(_widen_integers(left, bit_width) * _widen_integers(right, bit_width), denominator)


def _raise_column(base: RationalColumn, exponent: int) -> RationalColumn:
    if exponent == 1:
        return base
    root = _raise_column(base, exponent // 2)
    return reduce(multiply_columns, [root, root, *[base] * (exponent % 2)])


def _add_columns(left: RationalColumn, right: RationalColumn) -> RationalColumn:
    common = lcm(left.denominator, right.denominator)
    a, b = (multiply_columns(side, make_constant(common // side.denominator, len(side))) for side in (left, right))
    return RationalColumn(_widen_integers(a, max(a.bit_length, b.bit_length) + 1) + b.integers, common)


def _widen_integers(column: RationalColumn, bit_width: int) -> Any:
    return column.integers if bit_width < 63 else column.integers.astype(object)


def evaluate_column(term: Term, data: Mapping[str, RationalColumn], length: int) -> tuple[RationalColumn, bool]:
    """Return the value of `term` in each row of `data`, and whether the values are exact. Raises UndefinedRowError."""
    if (polynomial := _evaluate_polynomial(term, data, length)) is not None:
        return polynomial, True
    if (logarithms := _evaluate_logarithm(term, data, length)) is not None:
        return logarithms, False
    if quotients := _evaluate_quotient(term, data, length):
        return quotients
    inputs, term = (
        {symbol.name: data[symbol.name[1:-1]] for symbol in get_free_symbols(term)},
        use_natural_logarithms(term),
    )
    distinct_rows: dict[tuple[int, ...], int] = {}  # values repeat, so each distinct row is evaluated once
    values: list[Real] = []
    value_indices = []
    rows = zip(*(column.integers.tolist() for column in inputs.values())) if inputs else [()] * length
    for row_index, row in enumerate(rows):
        if row not in distinct_rows:
            distinct_rows[row] = len(values)
            cells = {name: fmpq(cell, column.denominator) for (name, column), cell in zip(inputs.items(), row)}
            values.append(evaluate_row(term, cells, row_index))
        value_indices.append(distinct_rows[row])
    exact = all(isinstance(value, fmpq) for value in values) and bool(_find_small_denominator(int(v.q) for v in values))
    return from_rationals(values if exact else list(map(_round_value, values)))[value_indices], exact


def _evaluate_polynomial(term: Term, data: Mapping[str, RationalColumn], length: int) -> RationalColumn | None:
    if (value := get_rational_value(term)) is not None:
        return make_constant(value.numerator, length, value.denominator)
    operands: Sequence[Term]
    match term:
        case Symbol(name):
            return data[name[1:-1]]
        case Add(operands) | Mul(operands):
            pass
        case Neg(body):
            operands = (Neg(ONE), body)
        case Div(body, Number(divisor)) if divisor:
            operands = (Number(1 / divisor), body)
        case Pow(body, Number(power)) if power.denominator == 1 and 0 < power <= limits.DEGREE:
            base = _evaluate_polynomial(body, data, length)
            return None if base is None else _raise_column(base, int(power))
        case _:
            return None
    columns = [column for operand in operands if (column := _evaluate_polynomial(operand, data, length)) is not None]
    combine = _add_columns if isinstance(term, Add) else multiply_columns
    return reduce(combine, columns) if len(columns) == len(operands) else None


def _evaluate_logarithm(term: Term, data: Mapping[str, RationalColumn], length: int) -> RationalColumn | None:
    """Return the logarithm of a positive, nonconstant polynomial in fixed point, or None for any other `term`."""
    if not (isinstance(term, Call) and term.function in LOGARITHM_BASES):
        return None
    column = _evaluate_polynomial(term.body, data, length)
    if column is None or not 0 < column.integer_bounds[0] < column.integer_bounds[1]:
        return None
    numerators, indices = np.unique(column.integers, return_inverse=True)
    fraction_bits = PRECISION_BITS + column.denominator.bit_length() + 3  # |log| > 1/(8 × denominator), unless it is 0
    with ctx.workprec(fraction_bits + 32):
        base = LOGARITHM_BASES[term.function]
        scale = arb(2) ** fraction_bits / (arb(base).log() if base else 1)
        offset = 0.5 - arb(column.denominator).log() * scale  # with 0.5, the floor is the nearest integer
        integers = [int((arb(n).log() * scale + offset).mid().floor().unique_fmpz()) for n in numerators.tolist()]
    return RationalColumn(np.array(integers, object)[indices], 2**fraction_bits)


def _evaluate_quotient(
    term: Term, data: Mapping[str, RationalColumn], length: int
) -> tuple[RationalColumn, bool] | None:
    """Return a quotient of polynomials and whether it is exact, or None for any other `term` or a zero divisor."""
    if not isinstance(term, Div):
        return None
    top, bottom = (_evaluate_polynomial(side, data, length) for side in term.children)
    if top is None or bottom is None or not bottom.integers.all():
        return None
    a = multiply_columns(top, make_constant(bottom.denominator, length)).integers
    b = multiply_columns(bottom, make_constant(top.denominator, length)).integers
    divisors = np.gcd(a, b)
    a, b = (a // divisors).astype(object), (b // divisors).astype(object)
    exact_denominator = _find_small_denominator(b)
    denominator = exact_denominator or 2 ** (PRECISION_BITS + abs(b).max().bit_length())
    return RationalColumn.from_integers(((2 * a * denominator + b) // (2 * b)).tolist(), denominator), bool(
        exact_denominator
    )


def _find_small_denominator(denominators: Iterable[int]) -> int | None:
    """Return the least common multiple, or None if it exceeds MAX_DENOMINATOR_BITS."""
    common = 1
    is_small = all((common := lcm(common, value)).bit_length() <= MAX_DENOMINATOR_BITS for value in denominators)
    return common if is_small else None


@with_working_precision
def _round_value(value: Real) -> fmpq:
    ball = arb(value)
    return fmpq(0) if ball.contains(0) else get_midpoint(ball)


def use_natural_logarithms(term: Term) -> Term:
    term = term.map(use_natural_logarithms)
    if not isinstance(term, Call) or term.function not in LOGARITHM_BASES:
        return term
    base = LOGARITHM_BASES[term.function]
    return Call("log", term.body) / Call("log", make_number(base)) if base else Call("log", term.body)


def evaluate_row(term: Term, row: Mapping[str, fmpq], row_index: int) -> Real:
    try:
        value = numeric.evaluate(term, row)
    except numeric.Undefined as error:
        raise UndefinedRowError(row_index, is_overflow=isinstance(error, Overflow)) from None
    bit_count = value.height_bits() if isinstance(value, fmpq) else abs(value.mid().man_exp()[1])
    if bit_count > limits.VALUE_BITS or (
        isinstance(value, arb) and not value.rad() < RELATIVE_TOLERANCE * (1 + abs(value))
    ):
        raise UndefinedRowError(row_index, is_overflow=True)
    return value
