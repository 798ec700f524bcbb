"""Proofs of inequalities: the larger side is the smaller one plus squares."""

from collections.abc import Iterator
from contextlib import suppress

from lsqwork import algebra, rules
from lsqwork.derivation.gradients import EXPANSION_RULES
from lsqwork.derivation.proof.equalities import find_equality_links, get_squared_base, replace_squared_base
from lsqwork.derivation.proof.keys import subtract_sides
from lsqwork.derivation.proof.links import Link, make_link
from lsqwork.derivation.proof.premises import Premises
from lsqwork.errors import InputError
from lsqwork.rules.arithmetic import split_linear_terms
from lsqwork.rules.canonical_order import filter_summands, negate_summands, sort_by_sign, sort_factors
from lsqwork.rules.equations import solve_product_equation
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.quadratic_forms import get_quadratic_part
from lsqwork.rules.rewriting import apply_rules
from lsqwork.terms import (
    ZERO,
    Derivative,
    Element,
    Mean,
    Mul,
    Sum,
    Symbol,
    Term,
    Trait,
    add_accent,
    compute_degree,
    get_free_symbols,
    get_free_variables,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_sum,
    unfold_definitions,
)
from lsqwork.verification import is_nonnegative, verify


def find_inequality_links(larger: Term, smaller: Term, premises: Premises) -> list[Link] | None:
    """Return steps from `larger` down to `smaller`, or None if no sum of squares is found for their difference."""
    for difference in _propose_differences(larger, smaller, premises):
        total = make_sum([*get_summands(smaller), *get_summands(difference)])
        if difference == ZERO or not is_nonnegative(unfold_definitions(difference, premises.context.definitions)):
            continue
        is_equal = verify(make_equation(larger, total), premises.context, prove=False).holds
        if is_equal and (links := find_equality_links(larger, total, premises)) is not None:
            return [*links, make_link("drop_squares", total, smaller, "≥")]
    return None


def _propose_differences(larger: Term, smaller: Term, premises: Premises) -> Iterator[Term]:
    """Yield candidates for `larger` − `smaller` that may be sums of squares, the simplest first."""
    yield filter_summands(larger, lambda summand: summand not in get_summands(smaller))
    unfolded, bound = (unfold_definitions(side, premises.context.definitions) for side in (larger, smaller))
    for point in (_match_symbols(unfolded, bound), _find_estimates(get_free_variables(unfolded), premises)):
        yield get_quadratic_part(unfolded, point) if point else ZERO
    if (u := get_squared_base(larger)) and (v := get_squared_base(smaller)) and get_shape(u) == get_shape(v):
        yield replace_squared_base(larger, rules.collect(subtract_sides(u, v)))
    for margin in dict.fromkeys([subtract_sides(larger, smaller), subtract_sides(unfolded, bound)]):
        yield from _complete_squares(apply_rules(margin, *EXPANSION_RULES))
    expanded = premises.expand_fully(subtract_sides(larger, smaller))
    yield rules.as_norms(apply_rules(expanded, *premises.substitutions.direct))


def _complete_squares(margin: Term) -> Iterator[Term]:
    """Yield candidates for the expanded `margin` as a sum of squares."""
    yield rules.as_norms(margin)
    quadratic = [x for x in get_free_variables(margin) if compute_degree(margin, [x]) == 2]
    if scalars := list(filter(is_scalar, quadratic)):
        yield sort_by_sign(rules.factor(margin))
        yield _complete_scalar_squares(margin, scalars)
    for x in quadratic:
        if Trait.SEQUENCE in x.traits:  # the spread about the mean
            for total in margin.find_all(Sum):
                entry = Element(x, (total.index,))
                yield total.replace(body=(entry - Mean(entry, total.index, total.upper)) ** 2)
        elif center := _find_stationary_point(margin, x):
            yield rules.as_norms(get_quadratic_part(margin, {x: center}))


def _match_symbols(pattern: Term, term: Term) -> dict[Term, Term]:
    """Return the subterm of `term` at the position of each symbol of `pattern`, where the two differ."""
    if isinstance(pattern, Symbol):
        return {pattern: term} if pattern != term else {}
    pairs = zip(pattern.children, term.children) if type(pattern) is type(term) else ()
    return {**_match_symbols(*pair) for pair in pairs}


def _find_estimates(variables: list[Symbol], premises: Premises) -> dict[Term, Term]:
    """Return x̂ for each variable x for which a premise mentions it."""
    context = premises.context
    symbols = {s.name: s for fact in (*context.definitions, *context.hypotheses) for s in get_free_symbols(fact)}
    return {x: symbols[name] for x in variables if (name := add_accent(x, "hat").name) in symbols}


def _complete_scalar_squares(margin: Term, variables: list[Symbol]) -> Term:
    """Complete the square in each of `variables` in turn."""
    squares = []
    for x in variables:
        if compute_degree(margin, [x]) == 2 and (center := _find_stationary_point(margin, x)):
            coefficients = (u / x**2 for u in get_summands(margin) if compute_degree(u, [x]) == 2)
            weight = algebra.factor_scalar(make_sum(coefficients))
            squares.append(sort_factors(Mul((weight, subtract_sides(x, center) ** 2))))
            margin = algebra.expand_scalar(margin - squares[-1])
    return normalize_term(make_sum([*squares, margin]))


def _find_stationary_point(quadratic: Term, x: Symbol) -> Term | None:
    with suppress(InputError, algebra.UnsupportedTermError):
        if is_scalar(x):
            derivative = apply_rules(Derivative(quadratic, x), rules.termwise, rules.chain_rule, rules.linear_parts)
            return rules.solve_linear_equation(make_equation(derivative, ZERO), x).right
        gradient = apply_rules(Derivative(quadratic, x), rules.gradient_termwise, rules.gradient_formulas)
        equation = rules.cancel_factor(make_equation(gradient, ZERO))
        [matrix], rest = split_linear_terms(equation.children[0], [x])
        solution = solve_product_equation(make_equation(normalize_term(Mul((matrix, x))), negate_summands(rest)), x)
        return solution and solution.right
    return None
