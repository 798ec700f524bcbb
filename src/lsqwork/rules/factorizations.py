"""Rules for inverses and determinants of products, and for diagonal and orthogonal factors."""

from contextlib import suppress
from itertools import groupby

from lsqwork import algebra
from lsqwork.algebra import UnsupportedTermError
from lsqwork.rules.canonical_order import sort_operands
from lsqwork.rules.matrices import conjugate_transpose
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    ONE,
    Add,
    Call,
    Div,
    Identity,
    Inverse,
    Mul,
    Neg,
    Pow,
    Product,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    get_factors,
    get_index_bounds,
    get_length,
    get_shape,
    is_scalar,
    make_fresh_index,
    make_product,
    make_sum,
    replace_first,
    split_scalar_factors,
)


def _is_orthogonal(term: Term) -> bool:
    base = term.body if isinstance(term, Transpose) else term
    return isinstance(base, Symbol) and Trait.ORTHONORMAL in base.traits and base.shape.is_square


def _split_summand(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the scalar factors of `term`, including its sign, and its matrix factors other than the identity."""
    if isinstance(term, Neg):
        scalars, chain = _split_summand(term.body)
        return [Neg(ONE), *scalars], chain
    scalars, chain = split_scalar_factors(get_factors(term))
    return scalars, [factor for factor in chain if not isinstance(factor, Identity)]


def _split_square_factors(matrix: Term) -> tuple[list[Term], list[Term]]:
    """Return the scalar factors and the square factors of the square `matrix`."""
    scalars, chain = _split_summand(matrix)
    is_split = chain and all(get_shape(factor).is_square for factor in chain)
    return scalars, chain if is_split else [make_product(chain or [Identity(get_shape(matrix).rows)])]


@rule(EXHAUSTIVE)
def invert_product(term: Term) -> Term | None:
    """(cAB)⁻¹ = (1/c)B⁻¹A⁻¹ for square A and B, and Q⁻¹ = Qᵀ for orthogonal Q"""
    if not isinstance(term, Inverse) or is_scalar(term):
        return None
    if _is_orthogonal(term.body):
        return conjugate_transpose(term.body)
    if isinstance(term.body, Div):
        return Mul((term.body.denominator, Inverse(term.body.numerator)))
    scalars, matrices = _split_square_factors(term.body)
    return normalize_term(make_product([ONE / make_product(scalars), *map(Inverse, reversed(matrices))]))


@rule()
def push_through(term: Term) -> Term | None:
    """(AB + cI)⁻¹A = A(BA + cI)⁻¹, or the same from right to left"""
    operands = get_factors(term) if isinstance(term, Mul) else []
    for i, operand in enumerate(operands):
        if not (isinstance(operand, Inverse) and isinstance(operand.body, Add)) or is_scalar(operand):
            continue
        summands = list(map(_split_summand, operand.body.terms))
        if len(chains := [chain for _, chain in summands if chain]) != 1 or len(chain := chains[0]) < 2:
            continue
        if operands[i + 1 : i + 2] == chain[:1]:
            inverse = _invert_with_chain(summands, [*chain[1:], chain[0]])
            return make_product([*operands[:i], chain[0], inverse, *operands[i + 2 :]])
        if operands[:i][-1:] == chain[-1:]:
            inverse = _invert_with_chain(summands, [chain[-1], *chain[:-1]])
            return make_product([*operands[: i - 1], inverse, chain[-1], *operands[i + 1 :]])
    return None


def _invert_with_chain(summands: list[tuple[list[Term], list[Term]]], new_chain: list[Term]) -> Term:
    identity = [Identity(size)] if (size := get_shape(new_chain[0]).rows) != 1 else []
    return Inverse(make_sum(make_product([*c, *(new_chain if chain else identity)]) for c, chain in summands))


@rule()
def apply_sherman_morrison(term: Term) -> Term | None:
    """(A + uvᵀ)⁻¹ = A⁻¹ − A⁻¹uvᵀA⁻¹/(1 + vᵀA⁻¹u). A must be invertible."""
    if not (isinstance(term, Inverse) and isinstance(term.body, Add)) or is_scalar(term):
        return None
    for summand in reversed(term.body.terms):
        scalars, chain = _split_summand(summand)
        if k := next((k for k, factor in enumerate(chain) if get_shape(factor).rows == 1), None):
            inverse = Inverse(make_sum(replace_first(term.body.terms, summand)))
            denominator = ONE + Mul((*scalars, *chain[k:], inverse, *chain[:k]))
            return inverse - Mul((*scalars, inverse, *chain, inverse)) / denominator
    return None


@rule()
def factor_orthogonal(term: Term) -> Term | None:
    """QMQᵀ + cI = Q(M + cI)Qᵀ for orthogonal Q"""
    if not isinstance(term, Add):
        return None
    summands = list(map(_split_summand, term.terms))
    chains = [chain for _, chain in summands if chain]
    if not chains or not _is_orthogonal(first := chains[0][0]):
        return None
    last, identity = conjugate_transpose(first), Identity(get_shape(term).rows)
    if any((chain[0], chain[-1]) != (first, last) for chain in chains):
        return None
    return Mul((first, make_sum(make_product([*c, identity, *chain[1:-1]]) for c, chain in summands), last))


@rule(EXHAUSTIVE)
def commute_diagonals(term: Term) -> Term | None:
    """S(S² + λI)⁻¹S = S²(S² + λI)⁻¹ for diagonal S: equal factors become a power, and inverses go last."""
    if not isinstance(term, Mul):
        return None
    operands: list[Term] = []
    for is_diagonal, run in groupby(term.factors, algebra.is_diagonal):
        factors = list(run)
        operands += _combine_powers(factors) if is_diagonal else factors
    return normalize_term(make_product(operands))


def _combine_powers(diagonals: list[Term]) -> list[Term]:
    exponents: dict[Term, list[Term]] = {}
    for factor in sorted(diagonals, key=lambda factor: isinstance(factor, Inverse)):
        base, exponent = factor.children if isinstance(factor, Pow) else (factor, ONE)
        exponents.setdefault(base, []).append(exponent)
    return [Pow(base, algebra.combine_like_terms(make_sum(powers))) for base, powers in exponents.items()]


@rule()
def expand_diagonal(term: Term) -> Term | None:
    """tr D = Σ Dᵢᵢ and det D = ∏ Dᵢᵢ for diagonal D"""
    match term:
        case Call("tr" | "det" as function, body) if algebra.is_diagonal(body):
            index = make_fresh_index(term)
            with suppress(UnsupportedTermError):
                entry = sort_operands(normalize_term(algebra.get_entry(body, index, index)))
                return (Sum if function == "tr" else Product)(entry, index, *get_index_bounds(get_shape(body).rows))
    return None


@rule(EXHAUSTIVE)
def split_determinants(term: Term) -> Term | None:
    """det(cAB) = cⁿ det A det B, det A⁻¹ = 1/det A, det Aᵀ = det A, det(QMQᵀ) = det M and det I = 1"""
    if not (isinstance(term, Call) and term.function == "det") or is_scalar(term.body):
        return None
    match term.body:
        case Identity():
            return ONE
        case Transpose(body):
            return Call("det", body)
        case Inverse(body):
            return ONE / Call("det", body)
        case Mul((first, *middle, last)) if middle and _is_orthogonal(first) and last == conjugate_transpose(first):
            return Call("det", make_product(middle))
    scalars, matrices = _split_square_factors(term.body)
    scale = [Pow(make_product(scalars), get_length(get_shape(term.body).rows))] if scalars else []
    return make_product([*scale, *(Call("det", matrix) for matrix in matrices)])
