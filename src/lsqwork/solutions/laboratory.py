"""Error propagation to derived quantities, and results as value ± uncertainty with their units."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from lsqwork.document import Block, Inline, InlineSequence, ItemList, Row
from lsqwork.errors import InputError
from lsqwork.fitting import Fit
from lsqwork.fitting.derived import DerivedQuantity, make_coefficient_symbol
from lsqwork.fitting.units import format_unit, infer_coefficient_units
from lsqwork.notation.token_tables import GREEK
from lsqwork.numeric.conversions import Real, get_decimal_exponent, get_midpoint, get_power_of_ten
from lsqwork.quantities import LINE, QUANTITIES
from lsqwork.solutions.builder import (
    SolutionBuilder,
    build_chain,
    build_paragraph,
    build_section,
    instantiate_quantity,
    translate,
)
from lsqwork.solutions.number_format import POSITIONAL_EXPONENTS, format_at_exponent, is_zero, round_to_exponent
from lsqwork.solutions.statistics import get_coefficient_symbols
from lsqwork.solutions.uncertainty import apply_standard_error
from lsqwork.terms import (
    TWO,
    Apply,
    Call,
    Derivative,
    Element,
    Mul,
    Number,
    Pow,
    Symbol,
    Term,
    make_label,
    make_number,
    make_sum,
    substitute,
)
lazy from lsqwork import algebra

UNCERTAINTY_DIGITS = 2
MAX_EXPANDED_COEFFICIENTS = 2  # with more, the propagation is written with matrices


def build_derived_quantities(builder: SolutionBuilder, fit: Fit, quantities: Sequence[DerivedQuantity]) -> list[Block]:
    symbols = get_coefficient_symbols(builder, fit)
    builder.bindings.update(zip(symbols, fit.coefficients))
    builder.bindings.update(zip(map(apply_standard_error, symbols), fit.std_errors or ()))
    renaming: dict[Term, Term] = {make_coefficient_symbol(j): symbol for j, symbol in enumerate(symbols)}
    blocks: list[Block] = []
    for quantity in quantities:
        name, formula = _get_symbol(quantity), substitute(quantity.formula, renaming)
        lines = [builder.build_line(name, formula, quantity.value)]
        if quantity.std_error is not None:
            for j, value in quantity.gradient.items():
                derivative, expression = Derivative(name, symbols[j]), _differentiate(formula, symbols[j])
                lines.append(builder.build_line(derivative, expression or derivative, value))
            lines += _build_propagation(builder, fit, quantity, symbols)
        blocks.append(build_chain(*lines))
    introduction = build_paragraph(translate("derived.intro" if fit.std_errors else "derived.no-errors"))
    return build_section("derived", [introduction, *blocks] if blocks else [])


def _get_symbol(quantity: DerivedQuantity) -> Symbol:
    """Return a label, which cannot be mistaken for a symbol of the solution, unless the name is a Greek letter."""
    name = quantity.name.removeprefix("\\")
    name = next((spelling for spelling, letter in GREEK.items() if letter == name), name)
    return (
        Symbol(name)
        if name in GREEK.keys() - {"beta", "sigma", "nu", "chi", "phi"}
        else make_label(GREEK.get(name, name))
    )


def _differentiate(formula: Term, variable: Term) -> Term | None:
    """Return the derivative with its decimals as typed, or None if it has no closed form."""
    decimals = dict.fromkeys(part for part in formula.walk() if isinstance(part, Number) and part.text)
    constants: dict[Term, Term] = {decimal: Symbol(f"constant_{k}") for k, decimal in enumerate(decimals)}
    with suppress(InputError):
        derivative = algebra.to_sympy(substitute(formula, constants)).diff(algebra.to_sympy(variable))
        simplified = algebra.combine_like_terms(algebra.from_sympy(derivative))
        return substitute(simplified, {symbol: decimal for decimal, symbol in constants.items()})
    return None


def _build_propagation(
    builder: SolutionBuilder, fit: Fit, quantity: DerivedQuantity, symbols: list[Term]
) -> list[list[Row]]:
    name, indices = _get_symbol(quantity), list(quantity.gradient)
    derivatives = {j: Derivative(name, symbols[j]) for j in indices}
    errors = {j: apply_standard_error(symbols[j]) for j in indices}
    lines: list[list[Row]] = []
    if len(indices) == 1:
        formula = Call("abs", derivatives[indices[0]]) * errors[indices[0]]
    elif len(indices) <= MAX_EXPANDED_COEFFICIENTS:
        j, k = indices
        covariance = Apply(Symbol("Cov"), (symbols[j], symbols[k]))
        lines = [builder.build_line(covariance, _get_covariance_formula(builder, fit, j, k), fit.get_covariance(j, k))]
        squares = [(derivatives[i] * errors[i]) ** 2 for i in indices]
        formula = Call("sqrt", make_sum([*squares, Mul((TWO, derivatives[j], derivatives[k], covariance))]))
    else:
        gradient, matrix = Symbol("gamma"), Symbol("Sigma")
        covariances = np.array([[fit.get_covariance(j, k) for k in indices] for j in indices], dtype=object)
        values = np.array([list(quantity.gradient.values())], dtype=object).T
        lines = [
            builder.build_value_line(gradient, values, translate("derived.gradient")),
            builder.build_value_line(matrix, covariances, translate("derived.covariance")),
        ]
        formula = instantiate_quantity("propagated_error", {"g": gradient, "V": matrix})[1]
    reason = QUANTITIES["propagated_error"].name
    return [*lines, builder.build_line(apply_standard_error(name), formula, quantity.std_error, reason)]


def _get_covariance_formula(builder: SolutionBuilder, fit: Fit, j: int, k: int) -> Term:
    if builder.family is LINE:
        return instantiate_quantity(
            "weighted_coefficient_covariance" if fit.design.weights else "coefficient_covariance"
        )[1]
    first = int(not fit.design.has_intercept)
    entry = Element(Symbol("V" if fit.sandwich else "c"), (make_number(j + first), make_number(k + first)))
    builder.bind(entry, fit.get_covariance(j, k) if fit.sandwich else fit.equations.inverse[j, k])
    return entry if fit.sandwich or fit.options.sigma else Symbol("s") ** 2 * entry


def build_measurements(builder: SolutionBuilder, fit: Fit, quantities: Sequence[DerivedQuantity]) -> list[Block]:
    """Return the section that states each coefficient and derived quantity as value ± uncertainty."""
    if fit.std_errors is None:
        return []
    units = map(format_unit, infer_coefficient_units(fit.design))
    results = list(zip(get_coefficient_symbols(builder, fit), fit.coefficients, fit.std_errors, units))
    results += [(_get_symbol(q), q.value, q.std_error, q.unit) for q in quantities]
    items = tuple(_format_measurement(builder, *result) for result in results)
    return build_section("measurements", [build_paragraph(translate("derived.results")), ItemList(items)])


def _format_measurement(builder: SolutionBuilder, name: Term, value: Real, error: Real, unit: str) -> Inline:
    """Return `g = (9.81 ± 0.12) m/s²`, with the value rounded at the last digit of its uncertainty."""
    suffix: list[Inline] = [f" {unit}"] if unit else []
    if is_zero(error):
        return InlineSequence((builder.format_equality(name, value), *suffix))
    value, error = get_midpoint(value), get_midpoint(error)
    rounded = round_to_exponent(error, get_decimal_exponent(error) - UNCERTAINTY_DIGITS + 1)
    exponent = get_decimal_exponent(rounded) - UNCERTAINTY_DIGITS + 1
    leading_exponent = get_decimal_exponent(max(abs(value), rounded))
    scale = leading_exponent if exponent > 0 or exponent < POSITIONAL_EXPONENTS.start else 0
    centre, half_width = (
        format_at_exponent(x / get_power_of_ten(scale), exponent - scale, is_positional=True) for x in (value, error)
    )
    suffix[:0] = [" × ", Pow(make_number(10), make_number(scale))] if scale else []
    opening, closing = "()" if suffix else ("", "")
    return InlineSequence((name, f" = {opening}", centre, " ± ", half_width, closing, *suffix))
