"""Rules for matrices whose entries are explicit."""

from collections.abc import Sequence
from contextlib import suppress

from lsqwork import algebra
from lsqwork.algebra import UnsupportedTermError
from lsqwork.rules.arithmetic import collect, expand, split_linear_terms
from lsqwork.rules.canonical_order import sort_operands
from lsqwork.rules.rewriting import Rule, apply_rules, rule
from lsqwork.terms import (
    ONE,
    Div,
    Element,
    Inverse,
    Leaf,
    Matrix,
    Mul,
    Relation,
    System,
    Term,
    get_free_symbols,
    is_scalar,
    make_equation,
    make_matrix,
    make_product,
)


@rule()
def write_out(term: Term) -> Term | None:
    """Expand a matrix expression of numeric size into its entries. A leading scalar factor is not distributed."""
    if isinstance(term, Relation | System | Matrix | Leaf | Element):
        return None
    if isinstance(term, Mul) and not is_scalar(term) and is_scalar(term.factors[0]) and get_free_symbols(term):
        return Mul((term.factors[0], write_out(make_product(term.factors[1:]))))
    with suppress(UnsupportedTermError):
        explicit = algebra.to_explicit_matrix(term)
        return explicit.map(sort_operands) if isinstance(explicit, Matrix) else sort_operands(explicit)
    return None


@rule()
def small_inverse(term: Term) -> Term | None:
    """A⁻¹ = adj(A)/det(A)"""
    if not (isinstance(term, Inverse) and isinstance(term.body, Matrix)):
        return None
    determinant = sort_operands(algebra.compute_determinant(term.body))
    return Mul((ONE / determinant, algebra.compute_adjugate(term.body).map(sort_operands)))


@rule()
def simplify_entries(term: Term) -> Term | None:
    return algebra.to_explicit_matrix(term).map(
        lambda entry: sort_operands(algebra.expand_scalar(algebra.factor_scalar(entry)))
    )


def linear_in(unknowns: Sequence[Term]) -> Rule:
    """Return a rule that rewrites a vector of linear expressions, or a linear system, as a matrix times `unknowns`."""

    def build_product(expressions: Sequence[Term]) -> Term:
        rows = [split_linear_terms(expression, unknowns)[0] for expression in expressions]
        return make_matrix(rows) * Matrix(tuple(unknowns))

    def rewrite(term: Term) -> Term | None:
        if isinstance(term, System):
            lefts, rights = zip(*(relation.children for relation in term.relations))
            return make_equation(build_product(lefts), Matrix(rights))
        if isinstance(term, Matrix):
            return build_product([apply_rules(entry, expand, collect) for entry in term.entries])
        return None

    return Rule("linear_in", rewrite)


@rule()
def compare_entries(term: Term) -> Term | None:
    match term:
        case Relation(Matrix(lefts), "=", Matrix(rights)):
            return System(tuple(map(make_equation, lefts, rights)))
        case Relation(Matrix(lefts), "=", Mul((Div(scale, denominator), Matrix(rights)))) if scale == ONE:
            return System(tuple(make_equation(left, right / denominator) for left, right in zip(lefts, rights)))
    return None
