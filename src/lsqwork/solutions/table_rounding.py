"""Round a table so that derived columns and totals are reproducible from the printed entries."""

from collections.abc import Mapping, Sequence
from functools import cache

from flint import arb, fmpq
from msgspec import Struct

from lsqwork.numeric import Value
from lsqwork.numeric.conversions import Real, get_decimal_exponent, get_midpoint
from lsqwork.solutions import number_format
from lsqwork.solutions.display_precision import (
    MAX_EXTRA_DIGITS,
    equals_exactly,
    evaluate_printed,
    find_operands,
    rounds_to,
)
from lsqwork.solutions.number_format import (
    FormattedNumber,
    format_at_exponent,
    format_exact,
    format_rounded,
    get_rounding_exponent,
    is_zero,
    round_to_exponent,
)
from lsqwork.terms import ZERO, Neg, Number, Term, make_sum, substitute

MAX_DENOMINATOR, MAX_MAGNITUDE = 40, 20  # of the entries in a table of fractions


class Column(Struct, frozen=True):
    """A table column. `formula` computes it from the headings of other columns."""

    heading: Term
    values: Sequence[Value]
    formula: Term | None = None
    total: Real | None = None
    decimal_places: Mapping[fmpq, int] = {}  # of the readings that were typed with a trailing zero


def format_columns(
    columns: Sequence[Column], digits: int, shows_all_rows: bool, allows_fractions: bool
) -> dict[Term, tuple[list[FormattedNumber], FormattedNumber | None]]:
    """Return each column's entries and total. If `shows_all_rows`, the printed entries add up to the total."""
    exponents: dict[Term, int | None] = {}
    by_heading = {column.heading: column for column in columns}
    uses_fractions = allows_fractions and all(map(_has_small_fractions, columns))
    for column in columns:
        inputs = find_operands(column.formula, exponents).values() if column.formula else ()
        is_exact = uses_fractions or (all(exponent is None for exponent in inputs) and _has_short_decimals(column))
        exponents[column.heading] = None if is_exact else _get_initial_exponent(column, digits)
    format_at = cache(lambda heading, exponent: _format_entries(by_heading[heading], exponent))
    for attempt in range(1, 8 * MAX_EXTRA_DIGITS):
        formatted = {heading: format_at(heading, exponent) for heading, exponent in exponents.items()}
        totals = {h: _format_total(column, formatted[h], digits, shows_all_rows) for h, column in by_heading.items()}
        too_coarse: set[Term] = set()
        for heading, column in by_heading.items():
            entries, total = formatted[heading], totals[heading]
            if shows_all_rows and total and not _is_reproducible(make_sum(entry.term for entry in entries), total):
                too_coarse.add(heading)
            others = {other: cells for other, cells in formatted.items() if other != heading}
            if column.formula and not all(map(_is_reproducible, _substitute_rows(column.formula, others), entries)):
                operands = [h for h in find_operands(column.formula, others) if exponents[h] is not None]
                is_tie = _has_tie(column, exponents[heading])  # which no precision of the operands resolves
                if operands and not is_tie:
                    too_coarse.add(max(operands, key=lambda h: _measure_rounding_error(by_heading[h], formatted[h])))
                if is_tie or attempt % 16 == 0:  # a small entry can be a tie at its own exponent
                    too_coarse.add(heading)
        if not too_coarse:
            return {heading: (entries, totals[heading]) for heading, entries in formatted.items()}
        exponents = {
            h: exponent - 1 if exponent is not None and h in too_coarse else exponent
            for h, exponent in exponents.items()
        }
    data_columns = [Column(column.heading, column.values) for column in columns if not column.formula]
    return format_columns(data_columns, digits, shows_all_rows, allows_fractions)


def _get_initial_exponent(column: Column, digits: int) -> int:
    """Return the exponent at which all entries of an inexact column are rounded."""
    largest = max(abs(get_midpoint(value)) for value in column.values) or fmpq(1)
    return get_rounding_exponent(largest, digits - bool(column.formula) or 1)


def _measure_rounding_error(column: Column, entries: Sequence[FormattedNumber]) -> fmpq:
    """Return the largest rounding error in `entries`, relative to the largest value of `column`."""
    values = list(map(get_midpoint, column.values))
    error = max(abs(value - evaluate_printed(entry.term)) for value, entry in zip(values, entries))
    return error and error / max(map(abs, values))


def _has_tie(column: Column, exponent: int | None) -> bool:
    """Return whether a value of `column` is halfway between two multiples of 10 to the power `exponent`."""
    return exponent is not None and any(
        isinstance(value, fmpq) and (value / fmpq(10) ** exponent).q == 2 for value in column.values
    )


def _has_short_decimals(column: Column) -> bool:
    return all(number_format.format_short_decimal(value, 10 if column.formula else 17) for value in column.values)


def _has_small_fractions(column: Column) -> bool:
    """Return whether `column` suits a hand calculation in fractions. A derived column may hold their squares."""
    power = 1 + bool(column.formula)
    return all(
        isinstance(value, fmpq)
        and value.q <= MAX_DENOMINATOR**power
        and abs(value) <= MAX_MAGNITUDE**power
        and number_format.format_fraction(value, number_format.FRACTION_DIGITS)
        for value in column.values
    )


def _format_entries(column: Column, exponent: int | None) -> list[FormattedNumber]:
    has_fractions = exponent is None and not all(number_format.format_short_decimal(v, 17) for v in column.values)

    def format_entry(value: Real) -> FormattedNumber:
        if isinstance(value, fmpq) and value in column.decimal_places:
            return FormattedNumber(format_at_exponent(value, -column.decimal_places[value]), True)
        if exponent is None or is_zero(value):
            fraction = number_format.format_fraction(value, number_format.FRACTION_DIGITS) if has_fractions else None
            return FormattedNumber(fraction or number_format.format_short_decimal(value, 17) or ZERO, True)
        entry_exponent = min(exponent, get_decimal_exponent(get_midpoint(value)))  # a small number keeps a digit
        return FormattedNumber(
            format_at_exponent(value, entry_exponent),
            not isinstance(value, arb) and round_to_exponent(value, entry_exponent) == value,
        )

    return list(map(format_entry, column.values))


def round_column(values: Sequence[Real], digits: int) -> list[Term]:
    """Round `values` at one decimal place, at which the largest has `digits` significant digits."""
    column = Column(ZERO, values)
    return [entry.term for entry in _format_entries(column, _get_initial_exponent(column, digits))] if values else []


def format_summands(values: Sequence[fmpq], digits: int) -> list[Term]:
    """Round `values` and their sum at one decimal place, such that the printed values add up to the printed sum."""
    column = Column(ZERO, [*values, total := sum(values)])
    exponent = min((get_rounding_exponent(value, digits) for value in column.values if value), default=0)
    if not all(number_format.format_short_decimal(value, digits) for value in column.values):
        for candidate in range(exponent, exponent - MAX_EXTRA_DIGITS, -1):
            if sum(round_to_exponent(value, candidate) for value in values) == round_to_exponent(total, candidate):
                return [entry.term for entry in _format_entries(column, candidate)]
    return [format_rounded(value, digits).term for value in column.values]


def _format_total(
    column: Column, entries: Sequence[FormattedNumber], digits: int, shows_all_rows: bool
) -> FormattedNumber | None:
    if column.total is None:
        return None
    if all(entry.exact for entry in entries):
        return format_exact(column.total, 17) or format_rounded(column.total, digits)
    if is_zero(column.total):
        return None if shows_all_rows else FormattedNumber(ZERO, True)
    total = format_rounded(column.total, digits)
    if not shows_all_rows or _is_reproducible(make_sum(entry.term for entry in entries), total):
        return total
    # A total with more decimals than its entries would force more digits on every column that they derive from.
    entry_digits = get_decimal_exponent(get_midpoint(column.total)) - _get_initial_exponent(column, digits) + 1
    return format_rounded(column.total, min(digits, max(entry_digits, digits - 1, 1)))


def _substitute_rows(formula: Term, formatted: Mapping[Term, Sequence[FormattedNumber]]) -> list[Term]:
    operands = find_operands(formula, formatted)
    rows = zip(*operands.values())
    return [substitute(formula, {heading: entry.term for heading, entry in zip(operands, row)}) for row in rows]


def _is_reproducible(term: Term, result: FormattedNumber) -> bool:
    printed = evaluate_printed(result.term)
    is_decimal = isinstance(result.term.body if isinstance(result.term, Neg) else result.term, Number)
    return equals_exactly(term, printed) or (is_decimal and rounds_to(term, result.term))
