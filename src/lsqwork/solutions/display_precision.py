"""Choose display precision so that recomputing a line from its printed operands gives its printed result.

No error bound is used: the printed operands are evaluated, and gain digits until they round to the printed
result. The substitution step is omitted if no precision achieves that.
"""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np
from flint import fmpq

from lsqwork.numeric import Complex, Undefined, Value, evaluate
from lsqwork.numeric.conversions import Real, from_fraction, with_working_precision
from lsqwork.numeric.linalg import as_2d_array
from lsqwork.solutions import number_format
from lsqwork.solutions.number_format import (
    EXACT_DIGITS,
    FormattedNumber,
    format_exact,
    format_rounded,
    get_rounding_exponent,
    is_zero,
    limit_fractions,
    round_to_exponent,
)
from lsqwork.terms import (
    DOTS,
    Call,
    Div,
    Matrix,
    Mul,
    Number,
    Term,
    get_free_symbols,
    get_rational_value,
    memoize,
    substitute,
)

MAX_EXTRA_DIGITS = 24  # for an operand, beyond the digits of the result
SIMPLE_DIGITS = 5  # in numerator and denominator together
DECIMAL_AS_FRACTION_DIGITS = 3  # 0.5 may become 1/2, but 161.5 does not become 323/2
MAX_LINE_WIDTH = 72  # characters
type Link = tuple[str, Term]  # = or ≈, and what follows it


def build_links(
    formula: Term | None, bindings: Mapping[Term, Value], result: Value, digits: int, fraction_digits: int
) -> list[Link]:
    """Return `formula` with its operands substituted, if that can be displayed, followed by `result`.

    A fraction of more than `fraction_digits` digits is displayed as a decimal.
    """
    exact = limit_fractions(format_exact(result), fraction_digits)
    decimal, substituted = number_format.format_within_width(result, digits), None
    if formula and (operands := find_operands(formula, bindings)):
        substituted = _substitute_operands(formula, operands, result, decimal, digits, fraction_digits)
    if exact and (substituted is None or substituted.exact):
        is_sufficient = decimal.exact or format_exact(result, digits + 2) == format_rounded(result, digits + 2)
        is_array = any(isinstance(part, Matrix) for part in exact.term.walk())
        ending = [exact] if is_sufficient or is_array else [exact, decimal]
    else:
        ending = [FormattedNumber(decimal.term, decimal.exact and (substituted is None or substituted.exact))]
    steps = ending if substituted is None or substituted.term == ending[0].term else [substituted, *ending]
    return [("=" if step.exact else "≈", step.term) for step in steps]


def find_operands(formula: Term, bindings: Mapping[Term, Value]) -> dict[Term, Value]:
    """Return the maximal subterms of `formula` that have a value in `bindings`."""
    if formula in bindings:
        return {formula: bindings[formula]}
    return {part: value for child in formula.children for part, value in find_operands(child, bindings).items()}


def _format_exact_operands(
    formula: Term, operands: Mapping[Term, Value], fraction_digits: int
) -> dict[Term, FormattedNumber | None]:
    """Return the exact form of each of `operands`, or None for one that is to be rounded."""
    # A long fraction reads badly inside another fraction or a root.
    nested = {inner for outer in formula.walk() if isinstance(outer, Div | Call) for inner in outer.walk()}
    exact = {
        part: format_exact(value, SIMPLE_DIGITS if part in nested and _is_fraction(value) else EXACT_DIGITS)
        for part, value in operands.items()
    }
    return _unify_forms({part: limit_fractions(number, fraction_digits) for part, number in exact.items()}, operands)


def _substitute_operands(
    formula: Term,
    operands: Mapping[Term, Value],
    result: Value,
    decimal: FormattedNumber,
    digits: int,
    fraction_digits: int,
) -> FormattedNumber | None:
    if any(entry is None for value in (*operands.values(), result) for entry in as_2d_array(value).flat):
        return None
    exact = _format_exact_operands(formula, operands, fraction_digits)
    has_matrices = any(isinstance(value, np.ndarray) for value in operands.values())
    max_width = MAX_LINE_WIDTH if has_matrices else 2 * MAX_LINE_WIDTH  # a line of scalars can be broken
    for extra in range(MAX_EXTRA_DIGITS):
        formatted = {part: exact[part] or format_rounded(value, digits + extra) for part, value in operands.items()}
        term = flatten_products(substitute(formula, {part: operand.term for part, operand in formatted.items()}))
        if (
            get_free_symbols(term)
            or number_format.estimate_width(term) > max_width
            or DOTS in (*term.walk(), *decimal.term.walk())
        ):
            return None
        if all(operand.exact for operand in formatted.values()):
            return FormattedNumber(term, True) if equals_exactly(term, result) else None
        if rounds_to(term, decimal.term, digits):
            return FormattedNumber(term, False)
    return None


def _unify_forms(
    exact: dict[Term, FormattedNumber | None], operands: Mapping[Term, Value]
) -> dict[Term, FormattedNumber | None]:
    """Keep the fractions and radicals in `exact` only if no operand is a decimal. None marks one to round."""
    forms = {part: [*number.term.walk()] for part, number in exact.items() if number}
    fractions = [part for part, nodes in forms.items() if any(isinstance(node, Div | Call) for node in nodes)]
    if not fractions:
        return exact
    unified = dict(exact)
    for part, nodes in forms.items():
        if any(isinstance(node, Number) and node.value.denominator > 1 for node in nodes):
            unified[part] = number_format.format_as_fractions(operands[part], DECIMAL_AS_FRACTION_DIGITS)
    are_simple = all(format_exact(operands[part], SIMPLE_DIGITS) for part in fractions)
    return unified if all(unified.values()) and (are_simple or unified == exact) else exact | dict.fromkeys(fractions)


def flatten_products(term: Term) -> Term:
    """Merge nested products into one."""
    term = term.map(flatten_products)
    if not isinstance(term, Mul):
        return term
    return Mul(tuple(f for part in term.factors for f in (part.factors if isinstance(part, Mul) else [part])))


def _is_fraction(value: Value) -> bool:
    return isinstance(value, fmpq) and not number_format.format_short_decimal(value)


@with_working_precision
def equals_exactly(term: Term, value: Value) -> bool:
    try:
        difference = as_2d_array(evaluate_printed(term)) - as_2d_array(number_format.evaluate_surds(value))
    except Undefined:
        return False
    return all(is_zero(part) for entry in difference.flat for part in _split_complex(entry))


@memoize
def evaluate_printed(term: Term) -> Value:
    """Evaluate a term without symbols. Most are literals, which skip the evaluator."""
    return evaluate(term, {}) if (literal := get_rational_value(term)) is None else from_fraction(literal)


def _split_complex(entry: Value) -> tuple[Real, Real]:
    return (entry.re, entry.im) if isinstance(entry, Complex) else (entry, fmpq(0))


def rounds_to(term: Term, result: Term, digits: int = 1) -> bool:
    """Return whether `term` rounds to each entry of `result`, at its printed precision and to at least `digits`."""
    try:
        values = as_2d_array(evaluate_printed(term))
    except Undefined:
        return False
    for value, entry in zip(values.flat, result.entries if isinstance(result, Matrix) else [result]):
        exponents = iter(get_printed_exponent(part) for part in entry.walk() if isinstance(part, Number))
        finest = min(exponents, default=0)
        for actual, printed in zip(_split_complex(value), _split_complex(evaluate_printed(entry))):
            if not printed:
                exponent = None
            else:
                exponent = get_rounding_exponent(printed, digits)
                exponent = exponent if isinstance(value, Complex) else min(exponent, finest)
            if not (is_zero(actual) if exponent is None else round_to_exponent(actual, exponent) == printed):
                return False
    return True


def get_printed_exponent(literal: Number) -> int:
    return int(Decimal(literal.text or "0").as_tuple().exponent)
