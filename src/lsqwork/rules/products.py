"""Rules for indexed products, entrywise products and the normal density."""

from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.rules.sums import count_indices
from lsqwork.terms import (
    Call,
    Div,
    Hadamard,
    Mul,
    NormalDensity,
    Pow,
    Product,
    Sum,
    Term,
    depends_on,
    expand_definition,
    get_shape,
    is_scalar,
    make_product,
)


@rule(EXHAUSTIVE)
def split_products(term: Term) -> Term | None:
    """∏ c uᵢ = cⁿ ∏ uᵢ and ∏ exp(uᵢ) = exp(Σ uᵢ)"""
    if not isinstance(term, Product):
        return None
    match body := term.body:
        case _ if not depends_on(body, [term.index]):
            return Pow(body, count_indices(term))
        case Mul() | Div() if all(map(is_scalar, body.children)):
            return body.map(lambda operand: term.replace(body=operand))
        case Pow(base, exponent) if not depends_on(exponent, [term.index]):
            return Pow(term.replace(body=base), exponent)
        case Call("exp", exponent):
            return Call("exp", Sum(exponent, term.index, term.lower, term.upper))
    return None


@rule()
def expand_density(term: Term) -> Term | None:
    return expand_definition(term) if isinstance(term, NormalDensity) else None


@rule(EXHAUSTIVE)
def expand_entrywise(term: Term) -> Term | None:
    """u ⊙ v = diag(u) v"""
    if not isinstance(term, Hadamard) or is_scalar(term) or get_shape(term).columns != 1:
        return None
    return make_product([*(Call("diag", factor) for factor in term.factors[:-1]), term.factors[-1]])
