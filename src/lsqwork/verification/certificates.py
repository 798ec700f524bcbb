"""Certificates for inequalities: syntactic forms, such as a sum of squares, whose sign is known."""

from collections.abc import Callable, Sequence

from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Adjoint,
    Call,
    Covariance,
    Div,
    Element,
    Identity,
    Inverse,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Number,
    Pow,
    Product,
    Relation,
    Special,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    get_rational_value,
    get_summands,
    is_complex,
    is_scalar,
    make_sum,
    negate_term,
    split_scalar_factors,
)


def compute_margin(relation: Relation) -> Term:
    """Return the larger side minus the smaller side, with common summands cancelled."""
    larger, smaller = (relation.left, relation.right) if relation.sign in ">≥" else (relation.right, relation.left)
    remaining = get_summands(larger)
    for summand in get_summands(smaller):
        if summand in remaining:
            remaining.remove(summand)
        else:
            remaining.append(negate_term(summand))
    return make_sum(remaining)


def is_nonnegative(term: Term, is_assumed: Callable[[Term], bool] = lambda _: False) -> bool:
    """Whether the form of `term` shows it to be at least 0, given the subterms that `is_assumed` accepts."""

    def is_certified(operand: Term) -> bool:
        return is_nonnegative(operand, is_assumed)

    match term:
        case Number() | Norm() | WeightedNorm() | NormalDensity() | Special("pi"):
            return True
        case Call("abs" | "exp" | "sqrt" | "ramp" | "cosh" | "rank"):
            return True
        case Moment() | Covariance() if is_scalar(term) and _is_semidefinite_moment(term):
            return True
        case Symbol(traits=traits) | Element(Symbol(traits=traits)) if traits & {Trait.POSITIVE, Trait.NONNEGATIVE}:
            return is_scalar(term)
        case Pow(base, exponent) if is_certified(base) or (
            (get_rational_value(exponent) or 1) % 2 == 0 and not is_complex(base)
        ):
            return is_scalar(base)
        case Add((Call("abs", body), other) | (other, Call("abs", body))) if other in (body, negate_term(body)):
            return True
        case Add() | Div() | Inverse() if all(map(is_certified, term.children)):
            return True
        case Sum(body) | Product(body) | Mean(body) if is_certified(body):
            return True
        case Call("tr" | "det", body) if is_positive_semidefinite(body):
            return True
        case Mul(factors) if is_scalar(term):
            scalars, _ = split_scalar_factors(factors)
            odd = [s for s in scalars if scalars.count(s) % 2 or is_complex(s)]
            if is_positive_semidefinite(term) if scalars == [term] else all(map(is_certified, odd)):
                return True
    return is_assumed(term)


def has_fixed_sign(term: Term, margins: Sequence[Term] = ()) -> bool:
    """Whether `term` never changes sign, by its form or because it is built from the nonnegative `margins`."""

    def is_assumed(subterm: Term) -> bool:
        match subterm:
            case Add((Symbol(traits=traits), Neg(Number(value)))) if Trait.SIZE in traits and value <= 1:
                return True
        return any(is_nonnegative(compute_margin(Relation(subterm, "≥", margin))) for margin in margins)

    negation = make_sum(map(negate_term, get_summands(term)))
    return is_nonnegative(term, is_assumed) or is_nonnegative(negation, is_assumed)


def is_positive_semidefinite(term: Term) -> bool:
    """Whether a matrix is positive semidefinite by its form, as DᵀD, DᵀWD and their sums are."""
    match term:
        case Identity():
            return True
        case Symbol(traits=traits) if not is_scalar(term):
            return Trait.POSITIVE_DEFINITE in traits or {Trait.DIAGONAL, Trait.POSITIVE} <= traits
        case Call("diag", Symbol(traits=traits)):
            return Trait.POSITIVE in traits
        case Moment() | Covariance():
            return _is_semidefinite_moment(term)
        case Add(terms):
            return all(map(is_positive_semidefinite, terms))
        case Inverse(body) | Sum(body):
            return is_positive_semidefinite(body)
        case Div(numerator, denominator):
            return is_positive_semidefinite(numerator) and is_nonnegative(denominator)
        case Mul(factors):
            chain = [*_distribute_transpose(operand) for operand in factors if not is_scalar(operand)]
            return all(is_nonnegative(operand) for operand in factors if is_scalar(operand)) and _is_congruence(chain)
    return is_scalar(term) and is_nonnegative(term)


def _is_semidefinite_moment(term: Moment | Covariance) -> bool:
    if isinstance(term, Covariance):
        return term.left == term.right
    return term.kind == "Var" or is_positive_semidefinite(term.body)


def _distribute_transpose(term: Term) -> list[Term]:
    """Return the factors Bᵀ and Aᵀ of (AB)ᵀ, or else `term` alone."""
    match term:
        case Transpose(Mul(factors)) | Adjoint(Mul(factors)) if not any(map(is_scalar, factors)):
            return [type(term)(operand) for operand in reversed(factors)]
    return [term]


def _is_congruence(chain: Sequence[Term]) -> bool:
    if len(chain) < 2:
        return all(map(is_positive_semidefinite, chain))
    first, *middle, last = chain
    transposes = (Adjoint,) if is_complex(first) else (Transpose, Adjoint)
    are_transposes = any(first == transpose(last) or last == transpose(first) for transpose in transposes)
    return are_transposes and _is_congruence(middle)


def is_positive(term: Term) -> bool:
    """Whether a scalar is positive, or a matrix positive definite, by its form."""
    match term:
        case Number(value):
            return value > 0
        case Special("pi") | Call("exp" | "cosh") | Identity() | NormalDensity():
            return True
        case Symbol(traits=traits) if not is_scalar(term):
            return is_positive_semidefinite(term)
        case Symbol(traits=traits) | Element(Symbol(traits=traits)):
            return Trait.POSITIVE in traits and is_scalar(term)
        case Add(terms):
            return all(map(is_positive_semidefinite, terms)) and any(map(is_positive, terms))
        case Mul(factors):
            return all(map(is_positive, factors)) and sum(not is_scalar(operand) for operand in factors) < 2
        case Div() | Inverse() | Call("sqrt"):
            return all(map(is_positive, term.children))
        case Pow(body) | Product(body) | Mean(body):
            return is_positive(body)
        case Sum(body, _, lower, upper):
            is_nonempty = lower in (ZERO, ONE) and isinstance(upper, Symbol) and Trait.SIZE in upper.traits
            return is_nonempty and is_positive(body)
    return False
