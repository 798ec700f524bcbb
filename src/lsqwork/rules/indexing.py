"""Rules that convert between index notation and matrices of symbolic size."""

from contextlib import suppress

from lsqwork import algebra
from lsqwork.algebra import UnsupportedTermError
from lsqwork.rules.rewriting import Rule, make_equation_rule, rule
from lsqwork.terms import (
    TWO,
    ZERO,
    Add,
    Call,
    Derivative,
    Div,
    Element,
    Mul,
    Neg,
    Norm,
    Pow,
    Sum,
    Symbol,
    Term,
    Transpose,
    depends_on,
    find_index_dimension,
    get_factors,
    get_free_indices,
    get_index_bounds,
    is_complex,
    is_scalar,
    make_product,
    split_scalar_factors,
)

type AxisIndex = Symbol | None  # a row or column index; None for an axis of length 1


@rule()
def index_notation(term: Term) -> Term | None:
    return algebra.to_index_notation(term) if isinstance(term, Mul) and is_scalar(term) else None


def stack(index: Symbol) -> Rule:
    """Return a rule that rewrites an equation that holds for every value of `index` as one vector equation."""

    def stack_side(side: Term) -> Term:
        return side if side == ZERO else convert_to_matrix(side, index, None)

    return make_equation_rule("stack", lambda relation: relation.map(stack_side), index=index)


@rule()
def matrix_form(term: Term) -> Term | None:
    """Rewrite a sum over all entries as a norm or an inner product."""
    if not isinstance(term, Sum) or get_free_indices(term) or not _has_full_range(term):
        return None
    with suppress(UnsupportedTermError):
        if isinstance(term.body, Pow) and term.body.exponent == TWO and not is_complex(term):
            return Norm(convert_to_matrix(term.body.base, term.index, None)) ** 2
        return convert_to_matrix(term, None, None)
    return None


def convert_to_matrix(term: Term, row: AxisIndex, column: AxisIndex) -> Term:
    """Return the matrix or vector whose entry at (`row`, `column`) is `term`, or raise UnsupportedTermError."""
    if column and not row:
        return convert_to_matrix(term, column, None).T
    axes = tuple(index for index in (row, column) if index)
    match term:
        case Element(base, indices) if is_scalar(term) and indices in (axes, axes[::-1]):
            return base if indices == axes else base.T
        case Derivative(body, Element(base, indices)) if indices == axes and not depends_on(body, axes):
            return Derivative(body, base)
        case Add() | Neg():
            return term.map(lambda operand: convert_to_matrix(operand, row, column))
        case Div(numerator, denominator) if not depends_on(denominator, axes):
            return convert_to_matrix(numerator, row, column) / denominator
        case Mul((Transpose(w), Element(data, indices)) | (Transpose(Element(data, indices)), w)):
            if indices == axes and not depends_on(w, axes):
                return data * w  # wᵀxᵢ, where xᵢ is a row of the data
        case Mul() if row and _get_scalar_factors(term) != [term]:
            return _convert_weighted_product(_get_scalar_factors(term), row, column)
        case Sum(Add() | Neg() as body) as total:
            return convert_to_matrix(body.map(lambda operand: total.replace(body=operand)), row, column)
        case Sum(body, index) if _has_full_range(term) and is_scalar(body):
            return _convert_contraction(_get_scalar_factors(body), index, row, column)
    raise UnsupportedTermError


def _has_full_range(term: Sum) -> bool:
    """Return whether the sum covers the full length of every axis that its index addresses."""
    sizes = {find_index_dimension(subterm, term.index) for subterm in term.body.find_all(Element)}
    return {get_index_bounds(size) for size in sizes if size} == {(term.lower, term.upper)}


def _get_scalar_factors(product: Term) -> list[Term]:
    return split_scalar_factors(get_factors(product))[0]


def _convert_weighted_product(operands: list[Term], row: Symbol, column: AxisIndex) -> Term:
    """c wᵢ uᵢ becomes c diag(w) u."""
    indexed = [operand for operand in operands if depends_on(operand, [row, column or row])]
    if not indexed or (column and indexed[1:]):
        raise UnsupportedTermError
    diagonals = [Call("diag", convert_to_matrix(weight, row, None)) for weight in indexed[:-1]]
    constants = [operand for operand in operands if operand not in indexed]
    return make_product([*constants, *diagonals, convert_to_matrix(indexed[-1], row, column)])


def _convert_contraction(operands: list[Term], index: Symbol, row: AxisIndex, column: AxisIndex) -> Term:
    """Σₖ Aᵢₖ Bₖⱼ becomes AB."""
    operands = [*([term.base] * 2 if isinstance(term, Pow) and term.exponent == TWO else [term]) for term in operands]
    constants = [operand for operand in operands if not depends_on(operand, [index])]
    summed = [operand for operand in operands if operand not in constants]
    if any(axis and depends_on(operand, [axis]) for operand in constants for axis in (row, column)):
        raise UnsupportedTermError
    left = [operand for operand in summed if depends_on(operand, [row])] if row else summed[-1:]
    right = [operand for operand in summed if operand not in left] if row else summed[:-1]
    matrices = convert_to_matrix(make_product(left), row, index), convert_to_matrix(make_product(right), index, column)
    return make_product([*constants, *matrices])
