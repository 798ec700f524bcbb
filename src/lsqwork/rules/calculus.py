"""Differentiation rules, one per node type, for both derivatives by a scalar and differentials."""

from collections.abc import Callable
from functools import wraps
from typing import assert_never

from msgspec import Struct

from lsqwork import algebra
from lsqwork.budget import consume_budget
from lsqwork.rules.canonical_order import sort_by_sign, sort_factors
from lsqwork.rules.matrices import conjugate_transpose, is_symmetric, squared_norm
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Folding, Rule, apply_rules, rule
from lsqwork.rules.strategies import EXHAUSTIVE, UNNORMALIZED, Rewrite
from lsqwork.rules.sums import own_term
from lsqwork.terms import (
    ONE,
    TWO,
    ZERO,
    Add,
    Adjoint,
    Apply,
    Array,
    Block,
    Call,
    Covariance,
    Derivative,
    Differential,
    Distribution,
    Div,
    Element,
    Filled,
    Hadamard,
    Highlight,
    Identity,
    Inverse,
    Matrix,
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
    System,
    Term,
    Transpose,
    WeightedNorm,
    as_node,
    compute_degree,
    depends_on,
    get_factors,
    get_free_symbols,
    get_rational_value,
    get_shape,
    is_complex,
    is_scalar,
    make_fresh_index,
    make_product,
    make_sum,
    substitute,
)


class _Operator(Struct, frozen=True):
    """The operator u ↦ ∂u/∂a or u ↦ du."""

    kind: type[Derivative | Differential]
    variable: Term

    def __call__(self, body: Term) -> Term:
        return self.kind(body, self.variable)

    def get_degree(self, body: Term) -> float:
        """Return the degree of `body` in the variable. x₂ is independent of x₁, but xᵢ may not be."""
        if not isinstance(self.variable, Element):
            return compute_degree(body, [self.variable])
        if all(isinstance(index, Number) for index in self.variable.indices):
            others = (e for e in body.find_all(Element) if e != self.variable and not get_free_symbols(*e.indices))
            body = substitute(body, dict.fromkeys(others, TWO))
        return compute_degree(body, [self.variable.base])

    def is_nonconstant(self, body: Term) -> bool:
        return self.get_degree(body) > 0


def _unpack_derivative(term: Term) -> tuple[Term, _Operator] | None:
    if isinstance(term, Differential) or (isinstance(term, Derivative) and is_scalar(term.variable)):
        return term.body, _Operator(type(term), term.variable)
    return None


def _match_nonlinear_derivative(rewrite: Callable[[Term, _Operator], Term | None]) -> Rewrite:
    """Adapt a rewrite of (body, operator) to derivative terms whose body is not linear."""

    @wraps(rewrite)
    def rewrite_derivative(term: Term) -> Term | None:
        return rewrite(*unpacked) if (unpacked := _unpack_derivative(term)) and not _is_linear(term) else None

    return rewrite_derivative


def _apply_linearity(body: Term, d: _Operator) -> Term | None:
    if not d.is_nonconstant(body):
        return ZERO
    match body := as_node(body):
        case Add(terms):
            return make_sum(d(summand) for summand in terms if d.is_nonconstant(summand))
        case Neg() | Transpose() | Adjoint() | Matrix() | Block() | Call("tr" | "Re" | "Im" | "conj" | "diag"):
            return body.map(d)
        case Pow(WeightedNorm(), Number(power)) if power == 2 and d.get_degree(body) == 1:  # linear in the weight
            return d(squared_norm(body))
        case Mean(inner, index, count):
            return Mul((ONE / count, d(Sum(inner, index, ONE, count))))
        case Sum(inner):
            if depends_on(d.variable, [body.index]):  # ∂/∂xᵢ Σᵢ: rename the bound index
                new_index = make_fresh_index(body, d.variable)
                return body.replace(body=d(substitute(inner, {body.index: new_index})), index=new_index)
            return body.replace(body=d(inner))
        case Mul(operands) | Hadamard(operands) if sum(map(d.is_nonconstant, operands)) == 1:
            return body.map(lambda operand: d(operand) if d.is_nonconstant(operand) else operand)
        case Div(numerator, denominator) if not d.is_nonconstant(denominator):
            return d(numerator) / denominator
        case Mul() | Hadamard() | Product() | Div() | Pow() | Inverse() | Norm() | WeightedNorm() | Call():
            return None  # left to NONLINEAR_RULES
        case Number() | Symbol() | Special() | Identity() | Filled() | Element() | Apply() | Array() | NormalDensity():
            return None
        case Derivative() | Differential() | Moment() | Covariance():
            return None
        case Distribution() | Relation() | System() | Highlight():
            return None
        case _:
            assert_never(body)


termwise = Rule("termwise", _match_nonlinear_derivative(_apply_linearity), EXHAUSTIVE, Folding.INTO_NEXT)


def _differentiate_linear(term: Term) -> Term | None:
    if isinstance(term, Derivative) and term.body == term.variable and is_scalar(term):
        return ONE
    return _apply_linearity(*unpacked) if (unpacked := _unpack_derivative(term)) else None


all_termwise = Rule("termwise", _differentiate_linear, EXHAUSTIVE)


@rule(UNNORMALIZED)
def linear_parts(term: Term) -> Term | None:
    """Differentiate a linear term in one step. Its sign stays in parentheses: 2(y − bx)(−x)."""
    if isinstance(term, Mul) and any(map(_is_linear, term.factors)):
        operands = [linear_parts(factor) for factor in term.factors]
        return ZERO if ZERO in operands else make_product(*get_factors(operand) for operand in operands)
    if isinstance(term, Add) and any(map(_is_linear, term.terms)):
        return normalize_term(term.map(linear_parts))
    return sort_by_sign(apply_rules(term, all_termwise, own_term)) if _is_linear(term) else None


def _is_linear(term: Term) -> bool:
    return bool((unpacked := _unpack_derivative(term)) and unpacked[1].get_degree(unpacked[0]) <= 1)


@rule()
@_match_nonlinear_derivative
def product_rule(body: Term, d: _Operator) -> Term | None:
    power = get_rational_value(body.exponent) if isinstance(body, Pow) and not is_scalar(body) else None
    if isinstance(body, Pow) and power and power.denominator == 1:
        body = make_product([body.base if power > 0 else Inverse(body.base)] * abs(int(power)))
    if isinstance(body, Product):  # wherever no factor is zero
        index = make_fresh_index(body, d.variable)
        factor = substitute(body.body, {body.index: index})
        return Mul((body, Sum(d(factor) / factor, index, body.lower, body.upper)))
    if not isinstance(body, Mul | Hadamard):
        return None
    operands = body.factors
    indices = [i for i, operand in enumerate(operands) if d.is_nonconstant(operand)]
    consume_budget(10 * len(indices) * len(operands))
    summands = (type(body)((*operands[:i], d(operands[i]), *operands[i + 1 :])) for i in indices)
    return make_sum(summands) if indices[1:] else None


@rule()
@_match_nonlinear_derivative
def quotient_rule(body: Term, d: _Operator) -> Term | None:
    if not (isinstance(body, Div) and d.is_nonconstant(denominator := body.denominator)):
        return None
    correction = Neg(Mul((body.numerator, d(denominator))) / denominator**2)
    return Add((d(body.numerator) / denominator, correction)) if d.is_nonconstant(body.numerator) else correction


@rule()
@_match_nonlinear_derivative
def chain_rule(body: Term, d: _Operator) -> Term | None:
    match body:
        case Pow(Norm(_, "" | "2" | "F") | WeightedNorm() | Call("abs"), Number(power)) if power == 2:
            return None
        case Pow(base, exponent) if is_scalar(base) and not d.is_nonconstant(exponent):
            return Mul((exponent, Pow(base, algebra.expand_scalar(exponent - ONE)), d(base)))
        case Pow(base, exponent) if is_scalar(base):
            return Mul((body, d(Mul((exponent, Call("log", base))))))
        case Call("abs", inner) if is_complex(inner):
            return d(Call("abs", inner) ** 2) / Mul((TWO, body))
        case Call("ramp", inner):
            return Mul((Call("ramp", Call("sign", inner)), d(inner)))
        case Call("sign"):
            return ZERO
        case Call(function, inner) if function in algebra.DIFFERENTIABLE:
            return Mul((sort_factors(algebra.differentiate_function(function, inner)), d(inner)))
    return None


@rule()
@_match_nonlinear_derivative
def norm_rule(body: Term, d: _Operator) -> Term | None:
    match body:
        case Pow(Norm(inner, "" | "2" | "F") | Call("abs", inner), Number(power)) if power == 2:
            return Mul((TWO, build_inner_product(inner, d(inner))))
        case Pow(WeightedNorm(inner, weight), Number(power)) if power == 2:
            if is_symmetric(weight) and not d.is_nonconstant(weight) and not is_complex(inner):
                return Mul((TWO, inner.T, weight, d(inner)))
            return d(squared_norm(body))
        case WeightedNorm():
            return d(body**2) / Mul((TWO, body))
        case Norm(inner, "1") if 1 in get_shape(inner) and not is_complex(inner):
            return build_inner_product(Call("sign", inner), d(inner))
        case Norm(inner, "" | "2" | "F"):
            return build_inner_product(inner, d(inner)) / body
    return None


def build_inner_product(u: Term, v: Term) -> Term:
    """Return the real inner product of `u` and `v`: uᵀv, tr(UᵀV), or Re(u†v)."""
    if is_scalar(u):
        product: Term = Mul((Call("conj", u) if is_complex(u) else u, v))
    else:
        product = Mul((conjugate_transpose(u), v))
        product = product if get_shape(u).columns == 1 else Call("tr", product)
    return Call("Re", product) if is_complex(product) else product


@rule()
@_match_nonlinear_derivative
def inverse_rule(body: Term, d: _Operator) -> Term | None:
    return Neg(Mul((body, d(body.body), body))) if isinstance(body, Inverse) else None


@rule()
@_match_nonlinear_derivative
def determinant_rule(body: Term, d: _Operator) -> Term | None:
    match body:
        case Call("log", Call("det", inner)):
            return Call("tr", Mul((Inverse(inner), d(inner))))
        case Call("det", inner):
            return Mul((body, Call("tr", Mul((Inverse(inner), d(inner))))))
    return None


NONLINEAR_RULES = (determinant_rule, inverse_rule, norm_rule, chain_rule, product_rule, quotient_rule)  # by priority
