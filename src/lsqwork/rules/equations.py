"""Rules that transform equations."""

from fractions import Fraction
from itertools import product
from math import gcd

from lsqwork import algebra
from lsqwork.rules.arithmetic import collect, expand, find_cofactor
from lsqwork.rules.canonical_order import sort_factors, split_coefficient
from lsqwork.rules.matrices import transposes
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Rule, apply_rules, make_equation_rule, make_root_rule, rule
from lsqwork.terms import (
    ONE,
    SCALAR,
    ZERO,
    Div,
    Identity,
    Inverse,
    Mul,
    Neg,
    Pow,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    get_factors,
    get_relations,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_number,
    make_product,
    make_sum,
    make_system,
    negate_term,
    replace_first,
    split_scalar_factors,
    substitute,
)


def _divide_sides(relation: Relation, divisor: Term) -> Term:
    return relation.map(lambda side: make_sum(sort_factors(summand / divisor) for summand in get_summands(side)))


def divide_by(divisor: Term) -> Rule:
    """Return a rule that divides both sides by `divisor`."""
    return make_equation_rule("divide_by", lambda relation: _divide_sides(relation, divisor), divisor=divisor)


def multiply_by(left: Term, sign: str = "⇒") -> Rule:
    """Return a rule that left-multiplies both sides by `left`. Pass `sign="⇔"` only if `left` is invertible."""
    return make_equation_rule(
        "multiply_by", lambda relation: relation.map(lambda side: Mul((left, side))), sign, factor=left
    )


@rule()
def cancel_factor(term: Term) -> Term | None:
    """Divide by the rational and positive factors common to all summands, and clear such denominators."""
    if not isinstance(term, Relation) or term.sign != "=" or term.left == ZERO:
        return None
    numbers, rests = zip(*map(split_coefficient, [*get_summands(term.left), *get_summands(term.right)]))
    common = Fraction(gcd(*(c.numerator for c in numbers)), gcd(*(c.denominator for c in numbers)))
    if len(get_summands(term.left)) == 1:  # avoids a nested fraction in the solution
        common = Fraction(common.numerator, numbers[0].denominator)
    if numbers[0] < 0 and term.right == ZERO and (common != 1 or len(numbers) == 1):
        common = -common
    numerators, denominators = zip(*map(_get_nonzero_factors, rests))
    shared = [operand for operand in numerators[0] if all(operand in others for others in numerators)]
    cleared = dict.fromkeys([*group for group in denominators])
    divisor = normalize_term(make_product([make_number(common), *shared]) / make_product(cleared))
    return _divide_sides(term, divisor) if common and divisor != ONE else None


def _get_nonzero_factors(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the positive symbols of the numerator, and the positive symbols and sums of the denominator."""
    numerators = (*get_factors(factor.numerator if isinstance(factor, Div) else factor) for factor in get_factors(term))
    denominators = (*get_factors(factor.denominator) for factor in get_factors(term) if isinstance(factor, Div))
    nonzero_denominators = [factor for factor in denominators if _is_positive_symbol(factor) or isinstance(factor, Sum)]
    return list(filter(_is_positive_symbol, numerators)), nonzero_denominators


def _is_positive_symbol(term: Term) -> bool:
    base = term.base if isinstance(term, Pow) else term
    return isinstance(base, Symbol) and Trait.POSITIVE in base.traits and base.shape == SCALAR


def unknowns_left(*unknowns: Term) -> Rule:
    """Return a rule that moves the summands with `unknowns` to the left side, in that order, and the rest right."""

    def get_sort_key(summand: Term) -> tuple[int, bool]:
        return next((i for i, x in enumerate(unknowns) if x in summand.walk()), len(unknowns)), isinstance(summand, Neg)

    def rewrite(relation: Relation) -> Term | None:
        operands = [*get_summands(relation.left), *map(negate_term, get_summands(relation.right))]
        left = sorted((operand for operand in operands if get_sort_key(operand)[0] < len(unknowns)), key=get_sort_key)
        right = [negate_term(operand) for operand in operands if operand not in left]
        if left and isinstance(next(filter(_has_sum_of_squares, left), left[0]), Neg):
            left, right = list(map(negate_term, left)), list(map(negate_term, right))
        left, right = (sorted(side, key=get_sort_key) for side in (left, right))
        return make_equation(make_sum(left), make_sum(right)) if relation.sign == "=" else None

    return make_equation_rule("unknowns_left", rewrite)


def _has_sum_of_squares(term: Term) -> bool:
    """Whether `term` contains a sum of powers, which by convention gets the plus sign."""
    return any(isinstance(get_factors(total.body)[-1], Pow) for total in term.find_all(Sum))


def unknown_last(*unknowns: Term) -> Rule:
    """Return a rule for (cᵀx)v = vcᵀx, where x is one of `unknowns`."""

    def rewrite(term: Term) -> Term | None:
        scalars, chain = split_scalar_factors(get_factors(term))
        if not chain or get_shape(term).columns != 1:
            return None
        numerator_groups = (get_factors(c.numerator) if isinstance(c, Div) else [c] for c in scalars)
        numerators = [operand for group in numerator_groups for operand in split_scalar_factors(group)[0]]
        denominator = make_product(scalar.denominator for scalar in scalars if isinstance(scalar, Div))
        for inner, x in product(numerators, unknowns):
            for form in (get_factors(inner), [transposes(factor.T) for factor in reversed(get_factors(inner))]):
                if form[-1:] == [x] and not is_scalar(x):
                    return make_product([make_product(replace_first(numerators, inner)) / denominator, *chain, *form])
        return None

    return Rule("unknown_last", rewrite)


def solve_product_equation(relation: Relation, unknown: Term) -> Relation | None:
    """Solve MxN = r as x = M⁻¹rN⁻¹, dividing if M is a scalar. Return None if `relation` has another form."""
    sides = _find_outer_factors(relation.left, unknown)
    if sides is None or unknown in relation.right.walk():
        return None
    left_factor, right_factor = sides
    scalars, chain = split_scalar_factors(get_factors(left_factor))
    if is_scalar(left_factor) or all(isinstance(operand, Identity) for operand in chain):
        if right_factor == ONE:
            return make_equation(unknown, normalize_term(relation.right / make_product(scalars)))
        left_factor, right_factor = ONE, make_product([*scalars, right_factor])
    inverses = [ONE if side == ONE else Inverse(side) for side in (left_factor, right_factor)]
    return make_equation(unknown, normalize_term(Mul((inverses[0], relation.right, inverses[1]))))


def _find_outer_factors(term: Term, unknown: Term) -> tuple[Term, Term] | None:
    """Return (M, N) if `term` is M·unknown·N. Either may be 1."""
    if left_factor := find_cofactor(term, unknown):
        return left_factor, ONE
    operands = get_factors(term)
    if 1 in get_shape(unknown) or [operand for operand in operands if unknown in operand.walk()] != [unknown]:
        return None
    i = operands.index(unknown)
    return make_product(operands[:i]), make_product(operands[i + 1 :])


def solve_for(unknown: Term) -> Rule:
    """Return a rule that solves an equation MxN = r for `unknown`."""
    name = "divide_out" if is_scalar(unknown) else "invert"
    return make_equation_rule(name, lambda relation: solve_product_equation(relation, unknown), unknown=unknown)


def solve_linear_equation(relation: Relation, unknown: Term) -> Relation:
    """Solve the scalar `relation` for `unknown`, in which it must be linear."""
    at_zero, at_one = (substitute(relation.left - relation.right, {unknown: value}) for value in (ZERO, ONE))
    return make_equation(unknown, apply_rules(algebra.factor_scalar(at_zero / (at_zero - at_one)), expand, collect))


def isolate(unknown: Term) -> Rule:
    """Return a rule that solves a linear scalar equation for `unknown`."""
    return make_equation_rule("isolate", lambda relation: solve_linear_equation(relation, unknown), unknown=unknown)


def isolate_each(*unknowns: Term) -> Rule:
    """Return a rule that solves each equation of a system for the corresponding one of `unknowns`."""

    def rewrite(term: Term) -> Term:
        return make_system(map(solve_linear_equation, get_relations(term), unknowns))

    return make_root_rule("isolate", rewrite, unknown=list(unknowns))
