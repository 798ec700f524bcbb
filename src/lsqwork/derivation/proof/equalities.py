"""Tactics that prepare an equality for the search: regrouping a square, and multiplying through by a matrix."""

from collections.abc import Iterator
from copy import replace
from functools import partial
from itertools import permutations, product

from lsqwork.derivation.proof import rule_sets
from lsqwork.derivation.proof.keys import compute_weak_key
from lsqwork.derivation.proof.links import Link, make_link, reverse_links
from lsqwork.derivation.proof.premises import Premises
from lsqwork.derivation.proof.search import search_links
from lsqwork.rules import build_inner_product, cancel_inverse
from lsqwork.rules.canonical_order import split_coefficient
from lsqwork.rules.normalization import normalize_term
from lsqwork.terms import (
    ONE,
    TWO,
    Add,
    Identity,
    Inverse,
    Mul,
    Norm,
    Pow,
    Sum,
    Term,
    get_factors,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_product,
    split_scalar_factors,
)
from lsqwork.verification import verify


def find_equality_links(left: Term, right: Term, premises: Premises) -> list[Link] | None:
    """Return steps from `left` to `right`, or None if no tactic finds any."""
    # A rule that is the claim itself would explain nothing.
    circular = [
        rule
        for rule in (rule_sets.zero_sums, *rule_sets.INVERSE_THEOREMS)
        if any(compute_weak_key(rule(u)) == compute_weak_key(v) for u, v in permutations((left, right)))
    ]
    if links := _split_square(left, right, premises):
        return links
    if links := _split_square(right, left, premises):
        return reverse_links(links)
    if not any(outer := _find_outer_inverses(left, right)):
        return search_links(left, right, premises, circular)
    if (links := search_links(left, right, premises, [*circular, *rule_sets.INVERSE_THEOREMS])) is not None:
        return links
    return _multiply_through(left, right, premises, *outer) or search_links(left, right, premises, circular)


def _split_square(left: Term, right: Term, premises: Premises) -> list[Link] | None:
    """Prove ‖w‖² = ‖u‖² + ‖v‖² + …, or the same for Σw², by writing w as u ± v."""
    if not (base := get_squared_base(left)) or left == base**2:
        return None
    factors = (*get_factors(summand) for summand in get_summands(right))
    bases = [u for factor in factors if (u := get_squared_base(factor))]
    for u, v in permutations(bases, 2):
        if not get_shape(u) == get_shape(v) == get_shape(base):
            continue
        for total, sign in ((Add((u, v)), ONE), (Add((u, -v)), -ONE)):
            if total != base and _is_regrouping(base, total, premises):
                cross_term = build_inner_product(u, v)
                cross_term = left.replace(body=cross_term) if isinstance(left, Sum) else cross_term
                squares = [replace_squared_base(left, w) for w in (u, v)]
                expanded = Add((squares[0], normalize_term(Mul((sign, TWO, cross_term))), squares[1]))
                if (rest := search_links(expanded, right, premises)) is not None:
                    regrouping = make_link("regroup", left, replace_squared_base(left, total))
                    return [regrouping, make_link("expand_square", regrouping.after, expanded), *rest]
    return None


def _is_regrouping(term: Term, total: Term, premises: Premises) -> bool:
    """Whether `total` equals `term` without any hypothesis."""
    return verify(make_equation(term, total), replace(premises.context, hypotheses=()), prove=False).holds


def get_squared_base(term: Term) -> Term | None:
    match term:
        case Pow(Norm(base, "" | "2" | "F"), power) | Sum(Pow(base, power)) | Pow(base, power) if power == TWO:
            return base
    return None


def replace_squared_base(term: Term, base: Term) -> Term:
    return term.replace(body=base**2) if isinstance(term, Sum) else (base if is_scalar(base) else Norm(base)) ** 2


def _find_outer_inverses(*sides: Term) -> tuple[Term | None, Term | None]:
    """Return the matrices whose inverses are the first and the last factor of a summand of `sides`."""

    def list_chains() -> Iterator[list[Term]]:
        for summand in (*get_summands(side) for side in sides if not is_scalar(side)):
            yield split_scalar_factors(get_factors(split_coefficient(summand)[1]))[1]

    def find_longest(factors: Iterator[Term]) -> Term | None:
        matrices = (factor.body for factor in factors if isinstance(factor, Inverse) and isinstance(factor.body, Add))
        return max(matrices, key=lambda matrix: matrix.node_count, default=None)

    return find_longest(*chain[:1] for chain in list_chains()), find_longest(*chain[1:][-1:] for chain in list_chains())


def _multiply_outside(first: Term | None, last: Term | None, term: Term) -> Term:
    return cancel_inverse(normalize_term(make_product(filter(None, (first, term, last)))))


def _divide_outside(first: Term | None, last: Term | None, term: Term) -> Term:
    factors = get_factors(term) if not isinstance(term, Identity) else []
    return make_product(filter(None, (first and Inverse(first), *factors, last and Inverse(last))))


def _multiply_through(left: Term, right: Term, premises: Premises, m: Term | None, n: Term | None) -> list[Link] | None:
    """Write `left` as M⁻¹(M left N)N⁻¹, rewrite the middle to M right N, and cancel."""
    for first, last in dict.fromkeys(product((m, None), (n, None))):
        if not (first or last):
            continue
        start, end = (_multiply_outside(first, last, side) for side in (left, right))
        if (links := search_links(start, end, premises)) is not None:
            divide = partial(_divide_outside, first, last)
            links = [make_link("insert_inverse", left, divide(start)), *(link.embed_in(divide) for link in links)]
            return [*links, make_link("cancel_inverse", divide(end), right)]
    return None
