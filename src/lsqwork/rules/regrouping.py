"""Rules that regroup part of a term, where `expand` would multiply out all of it."""

from lsqwork.rules.canonical_order import scale_term, sort_factors, split_coefficient
from lsqwork.rules.matrices import cancel_inverse, orthonormal
from lsqwork.rules.normalization import is_zero
from lsqwork.rules.rewriting import Folding, Rule, apply_rules, make_equation_rule, rule
from lsqwork.terms import (
    ONE,
    TWO,
    Add,
    Block,
    Call,
    Element,
    Identity,
    Inverse,
    Matrix,
    Mul,
    Pow,
    Relation,
    Sum,
    Term,
    Transpose,
    get_factors,
    get_free_indices,
    get_index_bounds,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_product,
    make_sum,
    replace_first,
    split_scalar_factors,
)


def distribute_over(sum_index: int) -> Rule:
    """Return a rule that multiplies out only the first (`sum_index` 0) or last (−1) of several sums in a product."""

    def rewrite(term: Term) -> Term | None:
        factors = get_factors(term)
        indices = [i for i, factor in enumerate(factors) if isinstance(factor, Add)]
        if not isinstance(term, Mul) or not indices:
            return None
        i = indices[sum_index]
        return make_sum(sort_factors(Mul((*factors[:i], u, *factors[i + 1 :]))) for u in get_summands(factors[i]))

    return Rule("expand", rewrite)


@rule()
def collect_coefficients(term: Term) -> Term | None:
    """aM + bM = (a + b)M for scalars a and b"""
    if not isinstance(term, Add) or is_scalar(term):
        return None
    groups: dict[Term, list[Term]] = {}
    for summand in term.terms:
        number, rest = split_coefficient(sort_factors(summand))
        scalars, chain = split_scalar_factors(get_factors(rest))
        groups.setdefault(make_product(chain), []).append(sort_factors(scale_term(number, make_product(scalars))))
    if len(groups) == len(term.terms):
        return None
    return make_sum(Mul((make_sum(coefficients), matrix)) for matrix, coefficients in groups.items())


@rule()
def square_root(term: Term) -> Term | None:
    """(√u)² = u"""
    match term:
        case Pow(Call("sqrt", body), power) if power == TWO:
            return body
    return None


@rule(folding=Folding.INTO_PREVIOUS)
def invert_scalar(term: Term) -> Term | None:
    """a⁻¹ = 1/a"""
    return ONE / term.body if isinstance(term, Inverse) and is_scalar(term) else None


@rule()
def reduce_inverse(term: Term) -> Term | None:
    """A(A + B)⁻¹ = I − B(A + B)⁻¹, or its mirror image, where A is the longest summand."""
    factors = get_factors(term) if isinstance(term, Mul) else []
    for i, inverse in enumerate(factors):
        if not (isinstance(inverse, Inverse) and isinstance(inverse.body, Add)) or is_scalar(inverse):
            continue
        longest = max(inverse.body.terms, key=lambda summand: summand.node_count)
        rest, pattern = make_sum(replace_first(inverse.body.terms, longest)), get_factors(longest)
        identity, start, stop = Identity(get_shape(inverse).rows), i - len(pattern), i + 1 + len(pattern)
        if start >= 0 and factors[start:i] == pattern:
            return Mul((*factors[:start], identity - Mul((rest, inverse)), *factors[i + 1 :]))
        if factors[i + 1 : stop] == pattern:
            return Mul((*factors[:i], identity - Mul((inverse, rest)), *factors[stop:]))
    return None


@rule()
def join_identity(term: Term) -> Term | None:
    """[I, 0; 0, I] = I"""
    if not isinstance(term, Block | Matrix) or len(term.rows) != term.width:
        return None
    entries = ((i == j, entry) for i, row in enumerate(term.rows) for j, entry in enumerate(row))
    is_identity = all(isinstance(u, Identity) or u == ONE if is_diagonal else is_zero(u) for is_diagonal, u in entries)
    return Identity(get_shape(term).rows) if is_identity else None


def _sum_rows(term: Term) -> Term | None:
    """Σ XᵢYᵢᵀ = XᵀY and Σ yᵢXᵢ = Xᵀy, where Xᵢ is a row of X"""
    match term:
        case Sum(Mul((Element(x, (i,)), Transpose(Element(y, (j,)))) | (Element(y, (j,)), Element(x, (i,))))):
            is_over_rows = (term.lower, term.upper) == get_index_bounds(get_shape(x).rows)
            if is_over_rows and i == j == term.index and not get_free_indices(x * y) and get_shape(x).columns != 1:
                return Mul((x.T, y))
    return None


sum_rows = Rule("matrix_form", _sum_rows)


def _cancel_left_factor(equation: Relation) -> Term | None:
    """Mu = Mv becomes u = v. M must be invertible."""
    match equation:
        case Relation(Mul((first, *left)), "=", Mul((other, *right))) if first == other:
            is_square_matrix = get_shape(first).is_square and not is_scalar(first)
            return make_equation(make_product(left), make_product(right)) if is_square_matrix else None
    return None


cancel_left_factor = make_equation_rule("invert", _cancel_left_factor)


def _rotate_to_cancel(term: Term) -> Term | None:
    """Rotate the product in a trace so that two of its factors cancel."""
    match term:
        case Call("tr", Mul(factors)):
            rotations = (Mul((*factors[i:], *factors[:i])) for i in range(len(factors)))
            return next((Call("tr", u) for u in rotations if apply_rules(u, cancel_inverse, orthonormal) != u), None)
    return None


rotate_to_cancel = Rule("rotate_trace", _rotate_to_cancel)
