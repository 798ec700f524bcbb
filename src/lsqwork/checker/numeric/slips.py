"""Slips in a calculation, which are the same whatever the quantity."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice

from flint import fmpq

from lsqwork.checker.numeric.rounding import Literal, are_equal, list_entries
from lsqwork.notation import format_term
from lsqwork.numeric import Complex, Value
from lsqwork.numeric.conversions import get_midpoint
from lsqwork.terms import TWO, Call, Number, Pow, Sum, Term, get_rational_value, get_summands, make_number, substitute

MAX_LITERALS = 20
MAX_ROWS = 12  # with more rows, some omission would match by chance
TEN = make_number(10)


def find_slip(literals: list[Literal], value: Value, is_data: bool) -> str | None:
    """Return the id of the slip that turns `value` into `literals`. `is_data` says that they are copied."""
    entries = list_entries(value)
    if len(literals) != len(entries) or any(isinstance(entry, Complex) for entry in entries):
        return None
    wrong = [(literal, entry) for literal, entry in zip(literals, entries) if not literal.is_rounding_of(entry)]
    if is_data:
        return "data_miscopied" if len(wrong) <= 2 else None
    if wrong and all(0 < literal.unit < 1 and literal.is_truncation_of(entry) for literal, entry in wrong):
        return "truncation"
    is_shifted = (
        x.digit_count > 1 and any(x.is_rounding_of(entry * fmpq(10) ** k) for k in (-2, -1, 1, 2)) for x, entry in wrong
    )
    return "decimal_point" if wrong and all(is_shifted) else None


def list_transpositions(term: Term) -> Iterator[Term]:
    """Yield `term` with two neighbouring digits of one number exchanged."""
    for literal in islice(dict.fromkeys(part for part in term.walk() if isinstance(part, Number)), MAX_LITERALS):
        text = format_term(literal, "plain")
        for k in range(len(text) - 1) if "e" not in text and len(text) < 12 else ():
            if text[k : k + 2].isdigit() and text[k] != text[k + 1]:
                swapped = text[:k] + text[k + 1] + text[k] + text[k + 2 :]
                yield substitute(term, {literal: Number(Fraction(swapped), swapped if literal.text else "")})


def differs_in_one_digit(literals: list[Literal], value: Value) -> bool:
    """Whether one of `literals` is wrong, and agrees with its entry of `value` in all but one of several digits."""
    entries = list_entries(value)
    wrong = [(literal, entry) for literal, entry in zip(literals, entries) if not literal.is_rounding_of(entry)]
    if len(literals) != len(entries) or len(wrong) != 1:
        return False
    [(literal, entry)] = wrong
    if literal.digit_count < 2 or isinstance(entry, Complex):
        return False
    written, true = (str((x / literal.unit + fmpq(1, 2)).floor()) for x in (literal.value, get_midpoint(entry)))
    return len(written) == len(true) and sum(a != b for a, b in zip(written, true)) == 1


def differs_in_one_term(total: Term, written: Term, evaluate: Callable[[Term], Value]) -> bool:
    """Whether `written` lists the terms of the sum `total`, and exactly one of them is wrong."""
    terms = get_summands(written)
    if not isinstance(total, Sum) or get_rational_value(total.upper) != len(terms) or len(terms) < 3:
        return False
    expected = (evaluate(substitute(total.body, {total.index: make_number(row)})) for row in range(1, len(terms) + 1))
    return sum(not are_equal(value, evaluate(term)) for value, term in zip(expected, terms)) == 1


def list_other_bases(term: Term) -> Iterator[Term]:
    """Yield `term` with one power of 10 as a power of e, or the reverse."""
    for part in term.walk():
        match part:
            case Call("exp", exponent):
                yield substitute(term, {part: Pow(TEN, exponent)})
            case Pow(base, exponent) if base == TEN:
                yield substitute(term, {part: Call("exp", exponent)})


def list_slipped_terms(term: Term) -> Iterator[tuple[str, Term]]:
    """Yield (mistake id, what a slip computes in place of `term`)."""
    yield from (("logarithm_base", other) for other in list_other_bases(term))
    match term:
        case Call("exp", exponent) | Pow(Number(10), exponent):
            yield "not_transformed_back", exponent
        case Sum(body, index, _, upper) if (row_count := int(get_rational_value(upper) or 0)) <= MAX_ROWS:
            for row in range(1, row_count + 1):
                yield "row_omitted", term - substitute(body, {index: make_number(row)})
    for part in term.walk():
        if isinstance(part, Pow) and part.exponent == TWO:
            yield "square_as_double", substitute(term, {part: TWO * part.base})
