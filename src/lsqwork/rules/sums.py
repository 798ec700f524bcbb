"""Rules for sums and means."""

from lsqwork import algebra
from lsqwork.rules.canonical_order import sort_factors
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    ONE,
    ZERO,
    Derivative,
    Div,
    Element,
    Mean,
    Mul,
    Neg,
    Product,
    Sum,
    Term,
    depends_on,
    find_index_dimension,
    get_factors,
    get_index_bounds,
    get_summands,
    is_scalar,
    make_product,
    make_sum,
    negate_term,
    replace_first,
    substitute,
)


def count_indices(term: Sum | Product) -> Term:
    """Return the number of summands or factors of `term`."""
    return term.upper if term.lower == ONE else algebra.expand_scalar(term.upper - term.lower + ONE)


def _extract_constants(term: Sum) -> Term:
    body = sort_factors(term.body)
    if isinstance(body, Neg):
        return negate_term(_extract_constants(term.replace(body=body.body)))
    if not depends_on(body, [term.index]):
        return sort_factors(Mul((count_indices(term), body)))
    numerator, denominator = (body.numerator, body.denominator) if isinstance(body, Div) else (body, ONE)

    def split_constants(product: Term) -> tuple[Term, Term]:
        factors = get_factors(product)
        constants = [factor for factor in factors if is_scalar(factor) and not depends_on(factor, [term.index])]
        return make_product(constants), make_product(factor for factor in factors if factor not in constants)

    constants, dependents = zip(split_constants(numerator), split_constants(denominator))
    return sort_factors(Mul((Div(*constants), term.replace(body=normalize_term(Div(*dependents))))))


@rule(EXHAUSTIVE)
def constants_out(term: Term) -> Term | None:
    return _extract_constants(term) if isinstance(term, Sum) else None


@rule(EXHAUSTIVE)
def split_sums(term: Term) -> Term | None:
    """Σ(u + v) = Σu + Σv, with constant factors extracted and Σ1 evaluated."""
    if not isinstance(term, Sum):
        return None
    return make_sum(_extract_constants(term.replace(body=summand)) for summand in get_summands(term.body))


@rule()
def swap_sums(term: Term) -> Term | None:
    """Σᵢ uᵢ Σⱼ vᵢⱼ = Σⱼ Σᵢ uᵢ vᵢⱼ, with the factors that do not depend on i between the two sums."""
    if not isinstance(term, Sum):
        return None
    inner = next((factor for factor in get_factors(term.body) if isinstance(factor, Sum)), None)
    if not inner or depends_on(inner.upper, [term.index]):
        return None
    other_factors = replace_first(get_factors(term.body), inner)
    if any(depends_on(factor, [inner.index]) for factor in other_factors):
        return None
    return inner.replace(body=_extract_constants(term.replace(body=make_product([inner.body, *other_factors]))))


@rule()
def to_means(term: Term) -> Term | None:
    """Σu = n ū"""
    if isinstance(term, Sum) and term.lower == ONE and is_scalar(term):
        return Mul((term.upper, Mean(term.body, term.index, term.upper)))
    if isinstance(term, Mul | Div) and any(isinstance(child, Sum) for child in term.children):
        return sort_factors(term.map(to_means))
    return None


@rule()
def from_means(term: Term) -> Term | None:
    if isinstance(term, Mean):
        return Mul((ONE / term.count, Sum(term.body, term.index, ONE, term.count)))
    return None


@rule(EXHAUSTIVE)
def own_term(term: Term) -> Term | None:
    """∂xᵢ/∂xₖ is 1 if i = k and 0 otherwise, so a sum over i reduces to one summand."""
    if not isinstance(term, Sum):
        return None
    for factor in _get_numerator_factors(term.body):
        match factor:
            case Derivative(Element(base, indices), Element(other, targets)) if base == other and term.index in indices:
                target = targets[indices.index(term.index)]
                bounds = get_index_bounds(find_index_dimension(factor, term.index) or 1)
                if target != term.index and bounds == (term.lower, term.upper):
                    summand = substitute(term.body, {term.index: target})
                    return substitute(summand, {Derivative(factor.variable, factor.variable): ONE})
    return None


def _get_numerator_factors(term: Term) -> list[Term]:
    """Return the factors of `term`, ignoring signs and denominators."""
    if isinstance(term, Div):
        return _get_numerator_factors(term.numerator)
    return [*_get_numerator_factors(child) for child in term.children] if isinstance(term, Neg | Mul) else [term]


@rule()
def zero_sums(term: Term) -> Term | None:
    """Σ(xᵢ − x̄) = 0"""
    is_candidate = isinstance(term, Sum) and term.contains(Mean)
    return ZERO if is_candidate and algebra.are_equal(term, ZERO) else None
