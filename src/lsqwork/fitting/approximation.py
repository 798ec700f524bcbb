"""Fast values of a function of one long column, such as log(x), from piecewise Taylor polynomials.

The column's range is bisected until ball arithmetic bounds the remainder of each piece. Only the Gram matrix is
computed from these values, and `is_accurate` decides whether it may be used.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_series, ctx, fmpq

from lsqwork.fitting import double_double
from lsqwork.fitting.column_evaluation import UndefinedRowError, evaluate_column, evaluate_row, use_natural_logarithms
from lsqwork.fitting.floating_point import scale_matrix, to_floats
from lsqwork.fitting.formula import get_column_names
from lsqwork.fitting.gram import Gram
from lsqwork.fitting.normal_equations import NormalEquations
from lsqwork.numeric.conversions import from_fraction, with_working_precision
from lsqwork.tables import RationalColumn
from lsqwork.terms import PI, Add, Call, Div, Mul, Neg, Number, Pow, Symbol, Term, get_free_symbols

VALUE_ERROR = 2.0**-93  # of a value, relative to the largest in its column
RESULT_ERROR = 2.0**-56  # the relative error that `is_accurate` allows

_TERM_COUNT, _COMPENSATED_TERM_COUNT = 18, 9
_MAX_INTERVALS = 4_000  # tried for one block of rows
_MAX_INTERVAL_INDEX = 2**40  # so that floats locate a value's interval
_PROBE_ROWS = 200  # if these have exact values, the term is not approximated
_SLICE_ROWS = 8_192  # temporary arrays of this length stay in the processor's cache


class _Piece(NamedTuple):
    """A polynomial in t = (numerator − start) / radius − 1. Its coefficients are `high` + `low`."""

    start: float
    radius: float
    high: list[float]
    low: list[float]


def approximate_column(term: Term, data: Mapping[str, RationalColumn]) -> RationalColumn | None:
    """Return the values of `term` within VALUE_ERROR, or None if they may be exact or the bound cannot be met."""
    if len(names := get_column_names(term)) != 1:
        return None
    column = data[names[0]]
    with suppress(ArithmeticError), np.errstate(over="raise", invalid="raise"):
        probe = column[:_PROBE_ROWS]
        _, is_exact = evaluate_column(term, {names[0]: probe}, len(probe))
        if not is_exact and column.bit_length <= double_double.MAX_INTEGER_BITS:
            return _evaluate_pieces(use_natural_logarithms(term), column)
    return None


def _evaluate_pieces(term: Term, column: RationalColumn) -> RationalColumn | None:
    numerators, numerator_errors = double_double.from_integers(column)
    pieces = _cover_values(term, column.denominator, np.sort(numerators))
    starts, radii, high, low = (np.array(field).T.copy() for field in zip(*pieces))

    def evaluate_slice(start: int) -> double_double.DoubleDouble:
        rows = slice(start, start + _SLICE_ROWS)
        indices = np.searchsorted(starts, numerators[rows], "right") - 1
        radius = radii.take(indices)
        offset, error = double_double.add_exactly(numerators[rows], -(starts.take(indices) + radius))
        t = double_double.add_exactly(offset / radius, (error + numerator_errors[rows]) / radius)
        return double_double.evaluate_polynomials(high, low, indices, t)

    values, errors = map(np.concatenate, zip(*map(evaluate_slice, range(0, len(column), _SLICE_ROWS))))
    magnitude = abs(high).sum(axis=0).max()  # Horner's error is below 2⁻⁹⁶ of it
    fraction_bits = double_double.MAX_INTEGER_BITS - math.frexp(magnitude)[1]
    is_bounded = magnitude < 4 * abs(values).max() and 0 <= fraction_bits < 500  # clear of underflow
    return double_double.to_fixed_point((values, errors), fraction_bits) if is_bounded else None


def _cover_values(term: Term, denominator: int, sorted_numerators: Any) -> Iterator[_Piece]:
    """Yield pieces that contain all of `sorted_numerators`, in order. Raises OverflowError if they are too many."""
    width = 2**double_double.MAX_INTEGER_BITS
    pending = [(0, 2 * width), (-2 * width, 2 * width)]
    for _ in range(_MAX_INTERVALS):
        if not pending:
            return
        start, width = pending.pop()
        first, stop = sorted_numerators.searchsorted((float(start), float(start + width)))
        if abs(start) > width * _MAX_INTERVAL_INDEX:
            break
        if first < stop and (piece := _expand_interval(term, denominator, start, width)):
            yield piece
        elif first < stop:
            pending += (start + width // 2, width // 2), (start, width // 2)
    raise OverflowError("the term needs too many Taylor polynomials")


@lru_cache(4 * _MAX_INTERVALS)
@with_working_precision
def _expand_interval(term: Term, denominator: int, start: int, width: int) -> _Piece | None:
    """Return the polynomial for `width` numerators from `start`, or None if its error may be too large."""
    if width == 1:  # such as 0 under a square root, which has no series
        (symbol,) = get_free_symbols(term)
        coefficients = [arb(evaluate_row(term, {symbol.name: fmpq(start, denominator)}, 0))]
        coefficients += [arb(0)] * (_TERM_COUNT - 1)
        remainder = arb(0)
    else:
        radius = arb(fmpq(width, 2 * denominator))
        centre = fmpq(start, denominator) + radius
        remainder = _compute_coefficients(term, centre + radius * arb(0, 1 + 2**-10), radius)[-1]  # Lagrange's form
        if not remainder.is_finite():
            return None
        coefficients = _compute_coefficients(term, centre, radius)[:-1]
    magnitude = sum(map(abs, coefficients))
    error = abs(remainder) + sum(c.rad() for c in coefficients)
    error += sum(map(abs, coefficients[_COMPENSATED_TERM_COUNT:])) * 2.0**-48  # summed in plain floats
    if not error <= magnitude * 2.0**-98:
        if width == 1:
            raise UndefinedRowError(0, is_overflow=True)
        return None
    high = list(map(float, coefficients))
    low = [float(c - rounded) for c, rounded in zip(coefficients[:_COMPENSATED_TERM_COUNT], high)]
    return _Piece(float(start), width / 2, high, low)


def _compute_coefficients(term: Term, centre: arb, radius: arb) -> list[arb]:
    """Return _TERM_COUNT + 1 Taylor coefficients of `term` at centre + radius × t. They are NaN if it has none."""
    length, previous_cap = _TERM_COUNT + 1, ctx.cap
    ctx.cap = length
    try:
        return [*_evaluate_series(term, arb_series([centre, radius])).coeffs(), *[arb(0)] * length][:length]
    except ValueError, ZeroDivisionError:
        return [arb.nan()] * length
    finally:
        ctx.cap = previous_cap


def _evaluate_series(term: Term, x: arb_series) -> arb_series:
    operands = [_evaluate_series(child, x) for child in term.children]
    match term:
        case Symbol():
            return x
        case Number(value):
            return arb_series([from_fraction(value)])
        case Neg():
            return -operands[0]
        case Add() | Mul():
            return reduce(add if isinstance(term, Add) else mul, operands)
        case Div():
            return operands[0] * operands[1].inv()
        case Pow():
            return operands[0] ** operands[1]
        case Call("log" | "exp" | "sqrt" | "sin" | "cos" | "tan" as function):
            return getattr(operands[0], function)()
        case _ if term == PI:
            return arb_series([arb.pi()])
    raise ValueError(f"no Taylor series for {term}")


def is_accurate(gram: Gram, columns: list[int]) -> bool:
    """Whether VALUE_ERROR in these `columns` of `gram` leaves the sums and the coefficients within RESULT_ERROR.

    It does not if the columns are nearly dependent, the fit is nearly perfect, or a true value may be 0.
    """
    if not (scaled := scale_matrix(gram.float_sums[1:, 1:])):
        return False
    column_error = VALUE_ERROR * math.sqrt(gram.n)  # relative to the column's norm
    norms = np.sqrt(gram.float_sums.diagonal())
    for sums in gram.float_sums, gram.centred.float_sums:
        cosines = (sums / np.outer(norms, norms))[sums.diagonal() > 0][:, columns]
        if (abs(cosines) * RESULT_ERROR < 2 * column_error).any():
            return False
    # Every quadratic form in the Gram matrix has this relative error, which bounds that of the coefficients.
    form_error = 3 * column_error * math.sqrt(len(columns) / scaled.min_eigenvalue)
    equations = NormalEquations(gram.xtx)
    w = equations.solve(gram.xty)
    errors = form_error * np.sqrt(to_floats([gram.compute_rss(w)]) * equations.estimate_inverse_diagonal())
    return bool(form_error < RESULT_ERROR and (errors < RESULT_ERROR * abs(to_floats(w))).all())
