"""The conventional order of factors and summands: 2 n b x̄ xᵢ², and u − v."""

from collections.abc import Callable
from fractions import Fraction
from math import prod

from lsqwork import algebra
from lsqwork.budget import consume_budget
from lsqwork.rules.normalization import normalize_term
from lsqwork.terms import (
    ONE,
    TWO,
    ZERO,
    Add,
    Apply,
    Call,
    Derivative,
    Differential,
    Div,
    Element,
    Mean,
    Mul,
    Neg,
    Number,
    Pow,
    Special,
    Sum,
    Symbol,
    Term,
    Trait,
    get_factors,
    get_summands,
    is_inner_product,
    is_scalar,
    make_number,
    make_product,
    make_sum,
    memoize,
    negate_term,
    split_scalar_factors,
)


@memoize
def split_coefficient(term: Term) -> tuple[Fraction, Term]:
    """Return the rational coefficient of `term` and the remaining factor: −2xy gives (−2, xy)."""
    consume_budget(4)
    match term:
        case Neg(body):
            coefficient, rest = split_coefficient(body)
            return -coefficient, rest
        case Number(value):
            return value, ONE
        case Mul(operands):
            pairs = [split_coefficient(operand) for operand in operands]
            coefficient = prod((c for c, _ in pairs), start=Fraction(1))
            return coefficient, make_product(rest for _, rest in pairs if rest != ONE)
        case Pow(Mul() | Div() | Neg() as base, Number(power)) if (
            power.denominator == 1 and power < 9 and is_scalar(base)
        ):
            coefficient, rest = split_coefficient(base)
            return coefficient ** int(power), rest if rest == ONE else rest ** int(power)
        case Div(numerator, denominator) if (divisor := split_coefficient(denominator))[0]:
            coefficient, rest = split_coefficient(numerator)
            return coefficient / divisor[0], rest if divisor[1] == ONE else rest / divisor[1]
    return Fraction(1), term


def scale_term(coefficient: Fraction, term: Term) -> Term:
    """Return the normalized product of `coefficient` and `term`."""
    return normalize_term(Mul((make_number(coefficient), term)))


@memoize
def sort_factors(term: Term) -> Term:
    """Combine like factors and sort them: 2 n b x̄ xᵢ² (…) Σ. Sums are not expanded."""
    term = normalize_term(term)
    if isinstance(term, Neg):
        return negate_term(sort_factors(term.body))
    if not isinstance(term.base if isinstance(term, Pow) else term, Mul | Div):
        return term
    powers: dict[Term, list[Term]] = {}
    chain: list[Term] = []

    def collect_factor(operand: Term, is_inverted: bool) -> None:
        if isinstance(operand, Div):
            collect_factor(operand.numerator, is_inverted)
            collect_factor(operand.denominator, not is_inverted)
        elif isinstance(operand, Mul) and not is_inner_product(operand):
            scalars, matrices = split_scalar_factors(operand.factors)
            for scalar in scalars:
                collect_factor(scalar, is_inverted)
            chain.extend(matrices)
        elif (
            isinstance(operand, Pow) and operand.exponent in (TWO, make_number(3)) and _is_scalar_product(operand.base)
        ):
            for _ in range(2 if operand.exponent == TWO else 3):
                collect_factor(operand.base, is_inverted)
        elif is_scalar(operand):
            base, exponent = (operand.base, operand.exponent) if isinstance(operand, Pow) else (operand, ONE)
            powers.setdefault(base, []).append(negate_term(exponent) if is_inverted else exponent)
        else:
            chain.append(operand)

    coefficient, rest = split_coefficient(term)
    collect_factor(rest, False)
    exponents = {base: _add_exponents(powers[base]) for base in sorted(powers, key=_get_sort_key) if base != ONE}
    numerators = [normalize_term(Pow(base, power)) for base, power in exponents.items() if not isinstance(power, Neg)]
    denominators = [normalize_term(Pow(base, k.body)) for base, k in exponents.items() if isinstance(k, Neg)]
    return _build_fraction(coefficient, numerators, denominators, chain)


def sort_operands(term: Term) -> Term:
    """Evaluate numeric subterms, sort every product, and start each sum with a positive summand if it has one."""
    term = normalize_term(term.map(sort_operands)) if isinstance(term, Add | Neg | Mul | Div | Pow) else term
    if all(isinstance(subterm, Number | Add | Neg | Mul | Div | Pow) for subterm in term.walk()):
        return algebra.combine_like_terms(term)
    return sort_factors(sort_by_sign(term))


def sort_by_sign(term: Term) -> Term:
    """−u + v becomes v − u."""
    if isinstance(term, Add) and isinstance(term.terms[0], Neg):
        return make_sum(sorted(term.terms, key=lambda operand: isinstance(operand, Neg)))
    return term


def filter_summands(term: Term, predicate: Callable[[Term], object]) -> Term:
    """Return the sum of the summands of `term` that satisfy `predicate`."""
    return make_sum(filter(predicate, get_summands(term)))


def negate_summands(term: Term) -> Term:
    """u − v becomes −u + v."""
    return make_sum(map(negate_term, get_summands(term)))


def is_negated_sum(term: Term) -> bool:
    """Return whether every summand of `term` has a minus sign."""
    return all(isinstance(summand, Neg) for summand in get_summands(term))


def factor_out_sign(term: Term) -> Term:
    """−u − v becomes −(u + v)."""
    return Neg(negate_summands(term)) if is_negated_sum(term) else term


def _is_scalar_product(base: Term) -> bool:
    return isinstance(base, Mul | Div | Pow) and all(map(is_scalar, base.children))


def _add_exponents(exponents: list[Term]) -> Term:
    return exponents[0] if len(exponents) == 1 else algebra.combine_like_terms(make_sum(exponents))


def _build_fraction(coefficient: Fraction, numerators: list[Term], denominators: list[Term], chain: list[Term]) -> Term:
    """Return the product as a fraction. Sums, derivatives and matrices follow the fraction: (2/n) Σ xᵢ."""
    is_monomial = all(map(_is_symbol_power, denominators))
    trailing: list[Term] = [factor for factor in numerators if is_monomial and isinstance(factor, Sum)]
    if not denominators and coefficient.denominator > 1:
        trailing = [operand for operand in numerators if not _is_symbol_power(operand)]
    trailing += [operand for operand in numerators if isinstance(operand, Derivative) and denominators]
    numerator = get_factors(make_number(abs(coefficient.numerator)))
    numerator += [factor for factor in numerators if factor not in trailing]
    denominator = make_product([*get_factors(make_number(coefficient.denominator)), *denominators])
    fraction = numerator if denominator == ONE else [make_product(numerator) / denominator]
    product = normalize_term(Mul((*fraction, *trailing, *chain)))
    return negate_term(product) if coefficient < 0 else product if coefficient else ZERO


def _is_symbol_power(term: Term) -> bool:
    return isinstance(term.base if isinstance(term, Pow) else term, Symbol | Special)


def _get_sort_key(factor: Term) -> tuple[int, str]:
    match factor:
        case Special():
            return 0, ""
        case Symbol(name, traits=traits):
            return (1, name) if Trait.SIZE in traits else (2, name) if Trait.POSITIVE in traits else (3, name)
        case Mean(body):
            return 4, _get_sort_key(body)[1] if isinstance(body, Element) else "~"
        case Element(Symbol(name, traits=traits)):
            return 5, name if Trait.POSITIVE not in traits else ""
        case Add((Element(Symbol(name)), *_)):
            return 7, name
        case Call() | Apply():
            return 6, ""
        case Sum():
            return 9, ""
    return 7 + isinstance(factor, Mul | Derivative | Differential), ""
