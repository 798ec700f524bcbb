"""Rules for matrices of symbolic size: norms, transposes, inverses and traces."""

from itertools import pairwise

from msgspec.structs import replace

from lsqwork import algebra
from lsqwork.rules.arithmetic import combine_like_terms
from lsqwork.rules.canonical_order import scale_term, split_coefficient
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    ONE,
    Add,
    Adjoint,
    Block,
    Call,
    Div,
    Hadamard,
    Identity,
    Inverse,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Special,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    get_factors,
    get_length,
    get_shape,
    get_summands,
    is_complex,
    is_scalar,
    make_adjoint,
    make_product,
    make_sum,
    replace_first,
    split_scalar_factors,
)


def conjugate_transpose(term: Term) -> Term:
    """Return the adjoint of a complex `term`, or the transpose of a real one."""
    return normalize_term(make_adjoint(term))


def is_symmetric(term: Term) -> bool:
    """Return whether `term` is provably symmetric, or Hermitian if it is complex."""
    if isinstance(term, Symbol):
        return (Trait.HERMITIAN if is_complex(term) else Trait.SYMMETRIC) in term.traits
    if isinstance(term, Inverse):
        return is_symmetric(term.body)
    return get_shape(term).is_square and algebra.are_equal(term, make_adjoint(term))


@rule()
def squared_norm(term: Term) -> Term | None:
    match term:
        case Pow(Norm(body, "" | "2" | "F"), Number(power)) if power == 2:
            product = Mul((conjugate_transpose(body), body))
            return product if get_shape(body).columns == 1 else Call("tr", product)
        case Pow(WeightedNorm(body, weight), Number(power)) if power == 2:
            return Mul((conjugate_transpose(body), weight, body))
    return None


@rule()
def as_norms(term: Term) -> Term | None:
    """uᵀu = ‖u‖²"""
    if not isinstance(term, Mul) or not is_scalar(term):
        return None
    scalars = list(filter(is_scalar, term.factors))
    chain = [factor for factor in term.factors if not is_scalar(factor)]
    row, column = make_product(chain[: len(chain) // 2]), make_product(chain[len(chain) // 2 :])
    if not chain or len(chain) % 2 or get_shape(column).columns != 1:
        return None
    return make_product([*scalars, Norm(column) ** 2]) if transposes(conjugate_transpose(column)) == row else None


@rule(EXHAUSTIVE)
def transposes(term: Term) -> Term | None:
    """(u + v)ᵀ = uᵀ + vᵀ and (AB)ᵀ = BᵀAᵀ, and the same for the adjoint."""
    if isinstance(term, Call) and term.function == "conj":
        return _distribute_conjugate(term.body)
    if not isinstance(term, Transpose | Adjoint):
        return None
    operator, body = type(term), term.body
    if is_scalar(body):
        return Call("conj", body) if operator is Adjoint and is_complex(body) else body
    match body:
        case Add() | Neg() | Hadamard():
            return body.map(operator)
        case Block():
            return Block(tuple(*map(operator, column) for column in zip(*body.rows)), len(body.rows))
        case Mul(operands):
            scalars, chain = split_scalar_factors(operands)
            return make_product(map(operator, [*scalars, *reversed(chain)]))
        case Div(numerator, denominator):
            return operator(numerator) / operator(denominator)
        case Sum(inner, index, lower, upper):
            return Sum(operator(inner), index, lower, upper)
        case Transpose(inner) | Adjoint(inner):
            return inner if isinstance(body, operator) else Call("conj", inner)
        case Call("conj", inner):
            return Transpose(inner) if operator is Adjoint else Adjoint(inner)
    if operator is Adjoint and not is_complex(body):
        return body.T
    return body if (operator is Adjoint or not is_complex(body)) and is_symmetric(body) else None


def distribute_transpose(term: Term) -> Term:
    """Move a transpose down to the matrix operands, leaving real scalar factors unchanged."""
    if (rewritten := transposes.rewrite(term)) is None:
        return term
    if is_scalar(term):
        return transposes(rewritten) if is_complex(term) else rewritten
    return normalize_term(rewritten.map(distribute_transpose))


def _distribute_conjugate(term: Term) -> Term | None:
    def make_conjugate(operand: Term) -> Term:
        return Call("conj", operand)

    match term:
        case _ if not is_complex(term):
            return term
        case Call("conj", inner):
            return inner
        case Special():
            return Neg(term)
        case Add() | Neg() | Div():
            return term.map(make_conjugate)
        case Mul(operands) if all(map(is_scalar, operands)):
            return term.map(make_conjugate)
        case Sum(inner):
            return term.replace(body=make_conjugate(inner))
    return None


adjoints = replace(transposes, name="adjoints")


@rule()
def scalar_transpose(term: Term) -> Term | None:
    """A 1×1 matrix is its own transpose, so xᵀAᵀb and bᵀAx are like terms."""
    return combine_like_terms(term, algebra.compute_normal_forms) if isinstance(term, Add) and is_scalar(term) else None


@rule()
def conjugate_pair(term: Term) -> Term | None:
    """z + z̄ = 2 Re z"""
    operands = get_summands(term) if isinstance(term, Add) and is_scalar(term) else []
    for i, first in enumerate(operands):
        for second in operands[i + 1 :]:
            if is_complex(first) and algebra.are_equal(Call("conj", first), second):
                coefficient, rest = split_coefficient(second)
                pair = scale_term(2 * coefficient, Call("Re", rest))
                return make_sum(replace_first(replace_first(operands, first, pair), second))
    return None


@rule()
def power_as_product(term: Term) -> Term | None:
    match term:
        case Pow(base, Number(power)) if not is_scalar(base) and power.denominator == 1 and 1 < power < 9:
            return Mul((base,) * int(power))
    return None


@rule(EXHAUSTIVE)
def cancel_inverse(term: Term) -> Term | None:
    operands = get_factors(term) if isinstance(term, Mul) else []
    for i, operand in enumerate(operands):
        if isinstance(operand, Inverse) and not is_scalar(operand):
            inner, identity = get_factors(operand.body), Identity(get_shape(operand).rows)
            if operands[i + 1 : i + 1 + len(inner)] == inner:
                return make_product([*operands[:i], identity, *operands[i + 1 + len(inner) :]])
            if i >= len(inner) and operands[i - len(inner) : i] == inner:
                return make_product([*operands[: i - len(inner)], identity, *operands[i + 1 :]])
    return None


@rule(EXHAUSTIVE)
def orthonormal(term: Term) -> Term | None:
    """QᵀQ = I, and QQᵀ = I if Q is square"""
    operands = get_factors(term) if isinstance(term, Mul) else []
    for i, pair in enumerate(pairwise(operands)):
        for adjoint, q in (pair, pair[::-1]):
            if not (isinstance(q, Symbol) and Trait.ORTHONORMAL in q.traits and adjoint == conjugate_transpose(q)):
                continue
            if q == pair[1] or q.shape.is_square:
                identity = ONE if q.shape.columns == 1 else Identity(q.shape.columns)
                return make_product([*operands[:i], identity, *operands[i + 2 :]])
    return None


@rule(EXHAUSTIVE)
def split_traces(term: Term) -> Term | None:
    match term:
        case Call("tr", Add() | Neg() as body):
            return body.map(lambda operand: Call("tr", operand))
        case Call("tr", Mul(operands)) if (split := split_scalar_factors(operands))[0]:
            return make_product([*split[0], Call("tr", make_product(split[1]))])
    return None


@rule()
def rotate_trace(term: Term) -> Term | None:
    """tr(AB) = tr(BA)"""
    match term:
        case Call("tr", Mul((first, *others))):
            return Call("tr", Mul((*others, first)))
    return None


@rule()
def trace_of_identity(term: Term) -> Term | None:
    match term:
        case Call("tr", Identity(size)):
            return get_length(size)
    return None
