"""Rules that compute gradients, from the formulas for linear and quadratic forms or from a differential."""

from lsqwork.algebra import UnsupportedTermError
from lsqwork.rules.arithmetic import collect
from lsqwork.rules.blocks import make_block_selectors
from lsqwork.rules.canonical_order import factor_out_sign, negate_summands, sort_factors
from lsqwork.rules.matrices import conjugate_transpose, distribute_transpose, is_symmetric, transposes
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Rule, make_root_rule, rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    IMAGINARY,
    ONE,
    TWO,
    ZERO,
    Add,
    Adjoint,
    Block,
    Call,
    Derivative,
    Differential,
    Div,
    Hadamard,
    Identity,
    Mul,
    Neg,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    depends_on,
    get_shape,
    is_complex,
    is_inner_product,
    is_scalar,
    make_product,
    make_sum,
    replace_first,
    split_product,
)


@rule(EXHAUSTIVE)
def gradient_termwise(term: Term) -> Term | None:
    if not isinstance(term, Derivative) or is_scalar(x := term.variable):
        return None
    match body := term.body:
        case _ if not depends_on(body, [x]):
            return ZERO
        case Add() | Neg():
            return body.map(lambda operand: Derivative(operand, x))
        case Div(numerator, denominator) if not depends_on(denominator, [x]):
            return Mul((ONE / denominator, Derivative(numerator, x)))
        case Mul(operands) if constants := [node for node in operands if is_scalar(node) and not depends_on(node, [x])]:
            rest = make_product(factor for factor in operands if factor not in constants)
            return make_product([*constants, Derivative(rest, x)])
    return None


@rule()
def gradient_formulas(term: Term) -> Term | None:
    """∇(cᵀx) = c and ∇(xᵀBx) = (B + Bᵀ)x, or 2Bx if B is symmetric. Complex forms use † and Re."""
    if not isinstance(term, Derivative):
        return None
    body = term.body.body if isinstance(term.body, Call) and term.body.function == "Re" else term.body
    if not isinstance(body, Mul):
        return None
    x, (first, *middle, last) = term.variable, body.factors
    if not is_inner_product(body) or depends_on(make_product(middle), [x]):
        return None
    if first == conjugate_transpose(x) and last == x:
        inner = make_product(middle) if middle else Identity(get_shape(x).rows)
        if is_symmetric(inner):
            return Mul((TWO, inner, x))
        return Mul((Add((inner, transposes(conjugate_transpose(inner)))), x))
    if first == conjugate_transpose(x) and not depends_on(last, [x]):
        return make_product([*middle, last])
    if last == x and not depends_on(first, [x]):
        return transposes(conjugate_transpose(make_product([first, *middle])))
    return None


def differential_last(variable: Term) -> Rule:
    """Return a rule that rewrites a differential as R dx or tr(R dX) by transposing and rotating its terms."""

    def rewrite(term: Term) -> Term:
        product: Term = Mul((_extract_jacobian(term, variable), Differential(variable, variable)))
        product = product if get_shape(variable).columns == 1 else Call("tr", product)
        return Call("Re", product) if is_complex(product) else product

    name = "differential_last" if get_shape(variable).columns == 1 else "differential_last_in_trace"
    return make_root_rule(name, rewrite)


def _extract_jacobian(differential: Term, variable: Term) -> Term:
    """Return R such that `differential` is tr(R dX), or its real part."""
    increment = Differential(variable, variable)

    def extract_factor(term: Term, multiplier: Term) -> Term:
        """Return R for tr(multiplier · term)."""
        if term == increment:
            needs_identity = is_scalar(multiplier) and not is_scalar(increment)
            return multiplier * Identity(get_shape(increment).rows) if needs_identity else multiplier
        match term:
            case _ if term == ZERO:
                return ZERO
            case Add(terms):
                return make_sum(extract_factor(summand, multiplier) for summand in terms if increment in summand.walk())
            case Neg(body):
                return negate_summands(normalize_term(extract_factor(body, multiplier)))
            case Transpose(body):
                return extract_factor(body, distribute_transpose(multiplier.T))
            case Adjoint(body):
                return extract_factor(body, distribute_transpose(Adjoint(multiplier)))
            case Call("conj", body):
                return extract_factor(body, Call("conj", multiplier) if is_complex(multiplier) else multiplier)
            case Call("diag", body) if get_shape(body).columns == 1:
                square = multiplier * Identity(get_shape(body).rows) if is_scalar(multiplier) else multiplier
                return extract_factor(body, Call("diag", normalize_term(square)).T)
            case Hadamard(operands):
                varying = next(operand for operand in operands if increment in operand.walk())
                weights = [distribute_transpose(weight.T) for weight in replace_first(operands, varying)]
                if is_scalar(term):
                    return extract_factor(varying, make_product([multiplier, *weights]))
                square = multiplier * Identity(get_shape(term).rows) if is_scalar(multiplier) else multiplier
                return extract_factor(varying, Hadamard((normalize_term(square), *weights)))
            case Block():
                return make_sum(
                    extract_factor(block, normalize_term(Mul((right, multiplier, left))))
                    for block, (left, right) in zip(term.entries, make_block_selectors(term))
                    if increment in block.walk()
                )
            case Call("tr", body):
                return extract_factor(body, multiplier)
            case Call("Re" | "Im" as component, body):
                weight = Call("Re", multiplier) if is_complex(multiplier) else multiplier
                return extract_factor(body, weight if component == "Re" else normalize_term(Neg(IMAGINARY * weight)))
            case Div(numerator, denominator):
                return extract_factor(numerator, multiplier) / denominator
            case Sum(body):
                return term.replace(body=sort_factors(extract_factor(body, multiplier)))
            case Mul():
                scalars, chain = split_product(term)
                if dependent := next((scalar for scalar in scalars if increment in scalar.walk()), None):
                    rest = normalize_term(make_product([multiplier, *replace_first(scalars, dependent), *chain]))
                    rest = rest if is_scalar(rest) else normalize_term(Call("tr", rest))
                    if is_complex(rest) or not rest.contains(Call):
                        return extract_factor(dependent, rest)
                    inner = factor_out_sign(normalize_term(extract_factor(dependent, ONE)))
                    return Mul((rest, inner))  # print exp(…) only once
                i = next(i for i, operand in enumerate(chain) if increment in operand.walk())
                rotated = make_product([*scalars, *chain[i + 1 :], multiplier, *chain[:i]])
                return extract_factor(chain[i], normalize_term(rotated))
        raise UnsupportedTermError

    return collect(normalize_term(extract_factor(differential, ONE)))


def extract_gradient(differential: Term, variable: Symbol) -> Term:
    """Return the gradient Rᵀ for `differential` = tr(R dX), projected onto the matrix class of `variable`."""
    gradient = distribute_transpose(conjugate_transpose(_extract_jacobian(differential, variable)))
    if is_complex(gradient) and Trait.COMPLEX not in variable.traits:
        gradient = Call("Re", gradient)
    if Trait.DIAGONAL in variable.traits:
        return Call("diag", Call("diag", gradient))
    if variable.traits & {Trait.SYMMETRIC, Trait.HERMITIAN} and not is_symmetric(gradient):
        return Mul((ONE / TWO, normalize_term(gradient + distribute_transpose(conjugate_transpose(gradient)))))
    return gradient
