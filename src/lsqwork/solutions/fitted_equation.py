"""Format a fitted equation with enough digits to reproduce the fitted values."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from lsqwork.numeric.conversions import get_decimal_exponent
from lsqwork.solutions import number_format
from lsqwork.solutions.display_precision import evaluate_printed
from lsqwork.solutions.number_format import FormattedNumber, format_rounded
from lsqwork.terms import ZERO, Neg, Term, get_factors, make_product, make_sum

MAX_FRACTION_DIGITS = 4  # of an exact coefficient, in numerator and denominator together


def round_coefficients(
    coefficients: Sequence[fmpq],
    rows: Sequence[Sequence[fmpq]],
    digits: int,
    fraction_digits: int = MAX_FRACTION_DIGITS,
) -> list[FormattedNumber]:
    """Round `coefficients` so that they reproduce the fitted values of `rows` to `digits` significant digits."""
    if all(literals := [number_format.format_short_decimal(w, digits + 2) for w in coefficients]):
        return [FormattedNumber(term, True) for term in literals if term]
    fraction_digits = min(fraction_digits, MAX_FRACTION_DIGITS)
    if all(fractions := [number_format.format_as_fractions(w, fraction_digits) for w in coefficients]):
        return list(filter(None, fractions))
    x = np.array(rows, dtype=object)
    fitted = x @ np.array(coefficients, dtype=object)
    scale = min(filter(None, [max(map(abs, fitted)), 10 * (max(fitted) - min(fitted))]), default=fmpq(1))
    tolerance = fmpq(10) ** (get_decimal_exponent(scale) - digits + 1) / 2
    while True:
        formatted = [format_rounded(w, digits) for w in coefficients]
        recomputed = x @ np.array([evaluate_printed(coefficient.term) for coefficient in formatted], dtype=object)
        if max(map(abs, recomputed - fitted)) <= tolerance:
            return formatted
        digits += 1


def build_linear_combination(coefficients: Sequence[Term], terms: Sequence[Term]) -> Term:
    """Return c₀ + c₁x₁ − c₂x₂, without zero terms, unit factors or `+ −`."""
    summands: list[Term] = []
    for coefficient, term in zip(coefficients, terms):
        magnitude = coefficient.body if isinstance(coefficient, Neg) else coefficient
        product = make_product([*get_factors(magnitude), *get_factors(term)])
        if magnitude != ZERO:
            summands.append(Neg(product) if isinstance(coefficient, Neg) else product)
    return make_sum(summands)
