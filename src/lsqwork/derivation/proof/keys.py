"""Hashable keys under which terms that differ only in arrangement compare equal."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from lsqwork.rules.canonical_order import negate_summands, sort_factors, split_coefficient
from lsqwork.rules.matrices import transposes
from lsqwork.terms import (
    TWO,
    Add,
    Call,
    Div,
    Mean,
    Mul,
    Neg,
    Norm,
    Pow,
    Product,
    Relation,
    Sum,
    System,
    Term,
    get_factors,
    get_summands,
    is_complex,
    is_inner_product,
    make_sum,
    memoize,
    split_scalar_factors,
    substitute,
)

type KeyFunction = Callable[[Term], Hashable]


@memoize
def compute_strict_key(term: Term) -> Hashable:
    """Return a key that ignores the order of summands and scalar factors, and the names of bound indices."""
    return _compute_key(term, compute_strict_key)


@memoize
def compute_weak_key(term: Term) -> Hashable:
    """Return a key that also identifies uᵀv with vᵀu, tr(AB) with tr(BA), and u = v with u − v = 0."""
    match term:
        case Relation(left, "=", right):
            return "=", _compute_unsigned_key(subtract_sides(left, right), compute_weak_key)
        case Call("tr", body) if not is_complex(body) and not isinstance(body, Add):
            scalars, chain = split_scalar_factors(get_factors(body))
            rotations = frozenset(_compute_unoriented_key(chain[i:] + chain[:i]) for i in range(len(chain)))
            return "tr", _make_multiset(map(compute_weak_key, scalars)), rotations
        case Mul(factors) if is_inner_product(term) and not is_complex(term):
            return _compute_unoriented_key(factors)
    return _compute_key(term, compute_weak_key)


def subtract_sides(left: Term, right: Term) -> Term:
    """Return `left` − `right` as one flat sum."""
    return make_sum([*get_summands(left), *get_summands(negate_summands(right))])


def _compute_key(term: Term, get_key: KeyFunction) -> Hashable:
    if isinstance(term, Neg | Mul | Div | Pow):
        coefficient, term = split_coefficient(sort_factors(term))
        if coefficient != 1:
            return coefficient, get_key(term)
    match term:
        case Add() | System():
            return type(term).__name__, _make_multiset(map(get_key, term.children))
        case Mul(factors) if not is_inner_product(term):
            scalars, chain = split_scalar_factors(factors)
            return Mul, _make_multiset(map(get_key, scalars)), tuple(map(get_key, chain))
        case Pow(Add() as base, power) if power == TWO:
            return Pow, _compute_unsigned_key(base, get_key)
        case Norm(body, kind):
            return Norm, "" if kind in "2F" else kind, _compute_unsigned_key(body, get_key)
        case Sum() | Product() | Mean():
            depth = sum(isinstance(subterm, Sum | Product | Mean) for subterm in term.body.walk())
            body = substitute(term.body, {term.index: term.index.replace(name=f"?{depth}")})
            return type(term).__name__, get_key(body), *map(get_key, term.children[2:])
    if not term.children:
        return term
    return term.map(lambda _: TWO), *map(get_key, term.children)


def _compute_unsigned_key(term: Term, get_key: KeyFunction) -> Hashable:
    return frozenset({get_key(term), get_key(negate_summands(term))})


def _compute_unoriented_key(chain: Sequence[Term]) -> Hashable:
    transposed = [_transpose_factor(factor) for factor in reversed(chain)]
    return frozenset(tuple(map(compute_weak_key, factors)) for factors in (chain, transposed))


@memoize
def _transpose_factor(factor: Term) -> Term:
    return transposes(factor.T)


def _make_multiset(keys: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(keys).items())
