"""Rules that complete the square, and inequalities that follow from the nonnegativity of squares."""

from collections.abc import Callable, Mapping
from fractions import Fraction

from lsqwork import algebra
from lsqwork.rules.arithmetic import find_cofactor, keep_leading_terms
from lsqwork.rules.calculus import build_inner_product
from lsqwork.rules.canonical_order import (
    factor_out_sign,
    filter_summands,
    is_negated_sum,
    negate_summands,
    scale_term,
    sort_factors,
    split_coefficient,
)
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Rule, make_root_rule, rule
from lsqwork.rules.strategies import UNNORMALIZED
from lsqwork.terms import (
    CONSTANT,
    TWO,
    ZERO,
    Add,
    Adjoint,
    Call,
    Identity,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Sum,
    Symbol,
    Term,
    Transpose,
    compute_degree,
    depends_on,
    get_factors,
    get_summands,
    is_scalar,
    make_number,
    make_product,
    make_sum,
    negate_term,
    split_scalar_factors,
    substitute,
)

type Point = Mapping[Term, Term]  # a value for each unknown


def _shift_leading_terms(term: Term, point: Point) -> Term:
    """Return the highest-degree part of `term` with x − x̂ substituted for each unknown x."""
    increments = {x: Add((x, Neg(value))) for x, value in point.items()}
    return normalize_term(substitute(_normalize_squares(keep_leading_terms(term, point)), increments))


def _normalize_squares(term: Term) -> Term:
    """Rewrite (−u − v)² to (u + v)², and (au)ᵀP(au) to a² uᵀPu."""
    match term := term.map(_normalize_squares):
        case Pow(base, exponent) if exponent == TWO and is_negated_sum(base):
            return Pow(negate_summands(base), TWO)
        case Norm(body, kind) if is_negated_sum(body):
            return Norm(negate_summands(body), kind)
        case Transpose(Neg(body)) | Adjoint(Neg(body)):
            return Neg(_normalize_squares(type(term)(body)))
        case Transpose(Mul(operands)) if (split := split_scalar_factors(operands))[0] and split[1]:
            return make_product([*split[0], make_product(split[1]).T])
        case Mul() if len(operands := normalize_term(term).children) > len(set(operands)) and is_scalar(term):
            return sort_factors(term)
    return term


def get_quadratic_part(term: Term, point: Point) -> Term:
    """Return Q(x − x̂), where Q is the degree-two part of `term` and x̂ is `point`."""
    return _shift_leading_terms(term, point) if compute_degree(term, point) == 2 else ZERO


def around(point: Point) -> Rule:
    """Return a rule that rewrites each linear subterm u(x) to u(x̂) plus its increment, where x̂ is `point`."""

    def rewrite(term: Term) -> Term | None:
        if isinstance(term, Transpose | Adjoint | Sum) or compute_degree(term, point) != 1:
            return None
        return Add((substitute(term, point), factor_out_sign(_shift_leading_terms(term, point))))

    return Rule("around", rewrite, UNNORMALIZED)


def by_powers(loss: Term, constant: Term, gradients: Point, point: Point) -> Rule:
    """Return a rule that rewrites the quadratic `loss` to its Taylor expansion at `point`."""

    def build_linear_term(x: Term) -> Term:
        coefficient, rest = _extract_common_coefficient(substitute(gradients[x], point))
        return scale_term(coefficient, build_inner_product(Add((x, Neg(point[x]))), rest))

    quadratic_terms = get_summands(get_quadratic_part(loss, point))
    return make_root_rule("by_powers", lambda _: make_sum([constant, *map(build_linear_term, point), *quadratic_terms]))


def _extract_common_coefficient(term: Term) -> tuple[Fraction, Term]:
    pairs = [split_coefficient(summand) for summand in get_summands(term)] or [(Fraction(1), ZERO)]
    common = pairs[0][0]
    if len(pairs) > 1 and any(abs(coefficient) != abs(common) for coefficient, _ in pairs):
        return Fraction(1), term
    return common, normalize_term(make_sum(scale_term(coefficient / common, rest) for coefficient, rest in pairs))


def complete_square(x: Symbol, center: Term | None = None) -> Rule:
    """Return a rule for px² + qx = p(x + q/2p)² − q²/4p. A vector `x` needs `center`; the remainder becomes `const`."""

    def rewrite(term: Term) -> Term | None:
        if not isinstance(term, Add) or compute_degree(term, [x]) != 2:
            return None
        square, linear, rest = (
            make_sum(summand for summand in term.terms if compute_degree(summand, [x]) == power) for power in (2, 1, 0)
        )
        if center:
            return _shift_leading_terms(square, {x: center}) + CONSTANT
        p = sort_factors(square / x**2)
        q = make_sum(find_cofactor(summand, x) or ZERO for summand in get_summands(linear))
        shift = sort_factors(algebra.factor_scalar(q / (TWO * p)))
        correction = sort_factors(algebra.factor_scalar(q**2 / (make_number(4) * p)))
        return make_sum([Mul((p, normalize_term(Add((x, shift))) ** 2)), *get_summands(rest), negate_term(correction)])

    return Rule("complete_square", rewrite, values={"unknown": x})


def sum_of_squares(constant: Term, point: Point) -> Rule:
    """Return a rule that rewrites the quadratic part as a weighted sum of squares in the increments x − x̂."""
    increments: dict[Term, Term] = {Add((x, Neg(value))): Symbol(f"?{i}") for i, (x, value) in enumerate(point.items())}

    def rewrite(term: Term) -> Term:
        form = substitute(make_sum(summand for summand in get_summands(term) if summand != constant), increments)
        squares = algebra.complete_squares(form, list(increments.values()))
        if not squares or any(depends_on(weight, increments.values()) for weight, _ in squares):
            return term
        result = make_sum([constant, *(Mul((weight, base**2)) for weight, base in squares)])
        return substitute(result, {name: increment for increment, name in increments.items()})

    return make_root_rule("complete_squares", rewrite)


def quadratic_form(x: Symbol) -> Rule:
    """Return a rule for xᵀAx + xᵀBx = xᵀ(A + B)x."""

    def rewrite(term: Term) -> Term | None:
        quadratic_terms = [summand for summand in get_summands(term) if compute_degree(summand, [x]) == 2]
        if len(quadratic_terms) < 2:
            return None
        coefficient, inner = _extract_common_coefficient(make_sum(quadratic_terms))
        matrices = (
            make_product(factor for factor in get_factors(summand) if factor not in (x, x.T)) * Identity(x.shape.rows)
            for summand in get_summands(inner)
        )
        form = scale_term(coefficient, Mul((x.T, make_sum(map(normalize_term, matrices)), x)))
        return make_sum([form, *(summand for summand in get_summands(term) if summand not in quadratic_terms)])

    return Rule("quadratic_form", rewrite)


def drop_constants(*unknowns: Term) -> Rule:
    """Return a rule that replaces the summands that do not depend on `unknowns` with `const`."""

    def rewrite(term: Term) -> Term | None:
        return make_sum([*(summand for summand in get_summands(term) if depends_on(summand, unknowns)), CONSTANT])

    return make_root_rule("drop_constants", rewrite, unknowns=list(unknowns))


def drop(should_drop: Callable[[Term], bool], because: str = "drop_squares") -> Rule:
    """Return a rule that gives a lower bound by removing the nonnegative summands that `should_drop` selects."""
    return make_root_rule(because, lambda term: filter_summands(term, lambda item: not should_drop(item)), sign="≥")


drop_squares = drop(lambda _: True)


def _bound_by_absolute_value(term: Term) -> Term | None:
    return Neg(Call("abs", term.body)) if isinstance(term, Neg) else None


at_most_size = Rule("at_most_size", _bound_by_absolute_value, sign="≥")


@rule()
def size_of_product(term: Term) -> Term | None:
    match term:
        case Call("abs", Mul(operands)):
            return make_product(u if isinstance(u, Number) else Call("abs", u) for u in operands)
    return None
