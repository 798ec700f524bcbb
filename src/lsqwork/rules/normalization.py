"""Trivial simplifications that need no step of their own: unit factors, double signs, products of numbers."""

from collections.abc import Callable

from lsqwork import algebra
from lsqwork.budget import consume_budget
from lsqwork.terms import (
    ONE,
    SCALAR,
    ZERO,
    Add,
    Adjoint,
    Block,
    Call,
    Derivative,
    Differential,
    Distribution,
    Div,
    Filled,
    Hadamard,
    Identity,
    Inverse,
    Mean,
    Mul,
    Neg,
    Number,
    Pow,
    Shape,
    Sum,
    Symbol,
    Term,
    Transpose,
    get_factors,
    get_shape,
    get_summands,
    is_complex,
    is_scalar,
    make_product,
    make_sum,
    memoize,
    negate_term,
    replace_first,
    split_scalar_factors,
)


def is_zero(term: Term) -> bool:
    """Whether `term` is the number 0 or a matrix of zeros."""
    return term == ZERO or (isinstance(term, Filled) and term.value == 0)


def make_zero(shape: Shape) -> Term:
    return ZERO if shape == SCALAR else Filled(0, shape)


def map_operands(term: Term, function: Callable[[Term], Term]) -> Term:
    """Like `Term.map`, except that a block that becomes zero keeps its shape, and a distribution is left intact."""

    def map_block(block: Term) -> Term:
        result = function(block)
        return make_zero(get_shape(block)) if is_zero(normalize_term(result)) else result

    return term if isinstance(term, Distribution) else term.map(map_block if isinstance(term, Block) else function)


@memoize
def normalize_term(term: Term) -> Term:
    """Return `term` with nested sums and products flattened, identities removed and numeric factors multiplied."""
    consume_budget(4)
    match term := map_operands(term, normalize_term):
        case Add(terms):
            return make_sum([*get_summands(summand) for summand in terms if not is_zero(summand)])
        case Neg(Neg(body)):
            return body
        case (
            Neg(body)
            | Transpose(body)
            | Adjoint(body)
            | Div(body)
            | Sum(body)
            | Mean(body)
            | Derivative(body)
            | Differential(body)
            | Call("tr" | "Re" | "Im" | "conj", body)
        ) if is_zero(body):
            return ZERO
        case Hadamard(operands) if all(map(is_scalar, operands)):
            return _normalize_product(operands)
        case Hadamard(operands):
            return _normalize_entrywise_product(operands)
        case Call("Re", body) if not is_complex(body):
            return body
        case Call("tr", Neg(body)):
            return negate_term(normalize_term(Call("tr", body)))
        case Mul(operands):
            return _normalize_product(operands)
        case Div(Neg(numerator), denominator) | Div(numerator, Neg(denominator)):
            return negate_term(normalize_term(numerator / denominator))
        case Div(left, right) | Pow(left, right) if right == ONE:
            return left
        case Pow(base, exponent) if exponent == ZERO and is_scalar(base):
            return ONE
        case Transpose(Transpose(body)) | Adjoint(Adjoint(body)) | Inverse(Inverse(body)):
            return body
        case Transpose(Identity() as body) | Adjoint(Identity() as body) | Inverse(Identity() as body):
            return body
        case Transpose(Symbol() | Number() as body) | Call("tr", body) if is_scalar(body):
            return body
    return term


def _normalize_product(operands: tuple[Term, ...]) -> Term:
    flattened, is_negative = list(operands), False
    while operand := next((factor for factor in flattened if _should_flatten(factor, flattened)), None):
        is_negative ^= isinstance(operand, Neg)
        flattened = replace_first(flattened, operand, *operand.children)
    if any(map(is_zero, flattened)):
        return ZERO
    scalars = [operand for operand in flattened if is_scalar(operand)]
    chain = [operand for operand in flattened if not is_scalar(operand)]
    matrices = [operand for operand in chain if not isinstance(operand, Identity)]
    if matrices != chain:  # keep an identity if it alone determines the shape: λI, (uᵀv)I
        chain = matrices if split_scalar_factors(matrices)[1] else [*matrices, *split_scalar_factors(chain)[1][:1]]
    numeric = [operand for operand in scalars if _is_coefficient(operand)]
    coefficient = algebra.combine_like_terms(make_product(numeric)) if numeric[1:] else make_product(numeric)
    symbolic = [operand for operand in scalars if operand not in numeric]
    product = make_product([*get_factors(coefficient), *symbolic, *chain])
    return Neg(product) if is_negative else product


def _normalize_entrywise_product(operands: tuple[Term, ...]) -> Term:
    """Flatten nested entrywise products, and move signs and scalar factors outside."""
    for i, operand in enumerate(operands):
        scalars = [f for f in get_factors(operand) if is_scalar(f)]
        match operand:
            case _ if is_zero(operand):
                return ZERO
            case Hadamard() | Neg():
                inner = Hadamard((*operands[:i], *operand.children, *operands[i + 1 :]))
                return normalize_term(Neg(inner) if isinstance(operand, Neg) else inner)
            case Mul(factors) if scalars:
                matrix = make_product(f for f in factors if f not in scalars)
                return normalize_term(Mul((*scalars, Hadamard((*operands[:i], matrix, *operands[i + 1 :])))))
    return Hadamard(operands)


def _should_flatten(operand: Term, product: list[Term]) -> bool:
    """Whether to merge `operand` into `product`. An inner product beside matrices keeps its brackets: (xᵀAx) x."""
    if not isinstance(operand, Mul):
        return isinstance(operand, Neg)
    is_chain = is_scalar(operand) and not any(map(is_scalar, operand.factors))
    return not is_chain or sum(isinstance(other, Mul) or not is_scalar(other) for other in product) == 1


def _is_coefficient(term: Term) -> bool:
    """Return whether `term` is a number or a simple fraction such as λ/2 or 1/(2n)."""
    operands = [*get_factors(term.numerator), *get_factors(term.denominator)] if isinstance(term, Div) else [term]
    has_atomic_factors = all(isinstance(operand, Number | Symbol) and is_scalar(operand) for operand in operands)
    is_reciprocal = isinstance(term, Div) and term.numerator == ONE
    return has_atomic_factors and (is_reciprocal or any(isinstance(operand, Number) for operand in operands))
