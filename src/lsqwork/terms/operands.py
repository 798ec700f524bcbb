"""Conversion between sums, products and systems and their operand lists, and the degree of a term."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import inf

from lsqwork.terms.binding import depends_on
from lsqwork.terms.nodes import (
    ONE,
    ZERO,
    Add,
    Adjoint,
    Array,
    Block,
    Call,
    Covariance,
    Distribution,
    Div,
    Element,
    Hadamard,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Product,
    Relation,
    Sum,
    Symbol,
    System,
    Term,
    Transpose,
    WeightedNorm,
    make_number,
)
from lsqwork.terms.shapes import is_scalar


def get_summands(term: Term) -> list[Term]:
    return list(term.terms) if isinstance(term, Add) else [] if term == ZERO else [term]


def get_factors(term: Term) -> list[Term]:
    return list(term.factors) if isinstance(term, Mul) else [] if term == ONE else [term]


def make_sum(terms: Iterable[Term]) -> Term:
    operands = tuple(terms)
    return Add(operands) if len(operands) > 1 else operands[0] if operands else ZERO


def make_product(terms: Iterable[Term]) -> Term:
    operands = tuple(terms)
    return Mul(operands) if len(operands) > 1 else operands[0] if operands else ONE


def replace_first(terms: Sequence[Term], old: Term, *new: Term) -> list[Term]:
    """Return `terms` with the first occurrence of `old` replaced by the `new` terms, if any."""
    index = terms.index(old)
    return [*terms[:index], *new, *terms[index + 1 :]]


def negate_term(term: Term) -> Term:
    return term.body if isinstance(term, Neg) else Neg(term)


def get_relations(term: Term) -> tuple[Relation, ...]:
    return term.relations if isinstance(term, System) else (term,) if isinstance(term, Relation) else ()


def make_system(relations: Iterable[Relation]) -> Term:
    operands = tuple(relations)
    return operands[0] if len(operands) == 1 else System(operands)


def get_rational_value(term: Term) -> Fraction | None:
    """Return the value of a signed number or fraction, and None for any other term."""
    match term:
        case Number(value):
            return value
        case Neg(body) if (inner := get_rational_value(body)) is not None:
            return -inner
        case Div(Number(numerator), Number(denominator)) if denominator:
            return numerator / denominator
    return None


def compute_degree(term: Term, unknowns: Collection[Term]) -> float:
    """Return the degree of `term` in `unknowns`, ignoring cancellation, or infinity if it is not a polynomial."""
    if not depends_on(term, unknowns):
        return 0
    match term:
        case Symbol():
            return 1
        case Mul(factors) | Hadamard(factors):
            return sum(compute_degree(factor, unknowns) for factor in factors)
        case Pow(Norm(body, "" | "2" | "F") | Call("abs", body), Number(power)) if power % 2 == 0:
            return int(power) * compute_degree(body, unknowns)
        case Pow(WeightedNorm(body, weight), Number(power)) if power % 2 == 0:
            return compute_degree(Pow(Mul((body.T, weight, body)), make_number(power / 2)), unknowns)
        case Pow(Mul() | Neg() as body, Number() as exponent) if all(map(is_scalar, body.children)):
            return sum(compute_degree(Pow(child, exponent), unknowns) for child in body.children)
        case Pow(body, Number(power)) if power.denominator == 1:
            return int(power) * compute_degree(body, unknowns) if power else 0
        case Div(body, denominator) if not depends_on(denominator, unknowns):
            return compute_degree(body, unknowns)
        case Product(body, _, Number(lower), Number(upper)) if lower <= upper:
            return int(upper - lower + 1) * compute_degree(body, unknowns)
        case Moment("E", body, distributions):
            return _compute_moment_degree([body], distributions, unknowns)
        case Moment("Var", body, distributions):
            return _compute_moment_degree([body, body], distributions, unknowns)
        case Covariance(left, right, distributions):
            return _compute_moment_degree([left, right], distributions, unknowns)
        case (
            Add()
            | Neg()
            | Transpose()
            | Adjoint()
            | Sum()
            | Mean()
            | Element()
            | Matrix()
            | Block()
            | Array()
            | Relation()
            | System()
            | Call("tr" | "Re" | "Im" | "conj" | "diag")
        ):
            return max(compute_degree(child, unknowns) for child in term.children)
    return inf


def _compute_moment_degree(
    factors: list[Term], distributions: Sequence[Distribution], unknowns: Collection[Term]
) -> float:
    """Return the degree of a moment of `factors`, which is constant in the variables that it averages over."""
    if any(depends_on(parameter, unknowns) for d in distributions for parameter in (d.mean, d.covariance)):
        return inf
    parameters = set(unknowns) - {d.variable for d in distributions}
    return sum(compute_degree(factor, parameters) for factor in factors)
