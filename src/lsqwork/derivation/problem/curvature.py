"""Classification of a stationary point of a quadratic loss by the sign of its quadratic part."""

from collections.abc import Iterator, Sequence

from lsqwork import algebra
from lsqwork.derivation.builder import Derivation, Outcome
from lsqwork.derivation.constraints import get_residual
from lsqwork.derivation.minimum import Expansion
from lsqwork.derivation.problem.feasibility import solve_scalar_constraints
from lsqwork.derivation.side_conditions import make_sign_condition
from lsqwork.rules.arithmetic import simplify
from lsqwork.rules.canonical_order import negate_summands
from lsqwork.rules.quadratic_forms import drop, get_quadratic_part, sum_of_squares
from lsqwork.rules.rewriting import make_root_rule
from lsqwork.terms import (
    ZERO,
    Neg,
    Pow,
    Relation,
    Term,
    depends_on,
    get_factors,
    get_free_symbols,
    get_summands,
    is_scalar,
    make_product,
    make_sum,
    substitute,
)
from lsqwork.verification import Status, is_nonnegative, is_positive, verify


def classify_curvature(
    d: Derivation, expansion: Expansion, is_regular: bool, constraints: Sequence[Relation] = ()
) -> Outcome:
    """Return UNIQUE or MANY if every stationary point is a minimum, NONE if none is, and DEPENDS otherwise.

    `is_regular` says whether there is only one stationary point. For DEPENDS, the conditions are recorded in `d`.
    """
    calc, point, value = expansion.calc, expansion.point, expansion.value.left
    if not is_nonnegative(expansion.quadratic_part) and all(map(is_scalar, point)):
        if constraints and all(is_scalar(constraint.left) for constraint in constraints):
            _eliminate_increments(expansion, constraints)
        calc.tries(sum_of_squares(value, point))
    quadratic_part = expansion.quadratic_part
    if is_nonnegative(quadratic_part):
        calc.tries(drop(lambda summand: summand != value))
        return Outcome.UNIQUE if is_regular else Outcome.MANY
    increments = [*point, *point.values()]
    weights = list(_find_weights(quadratic_part, increments))
    convexity = Relation(quadratic_part, "≥", ZERO)
    is_concave = is_nonnegative(negate_summands(quadratic_part)) and (is_regular or not constraints)
    has_inputs = not set(get_free_symbols(convexity)) <= set(increments)
    if is_concave or (not has_inputs and verify(convexity, d.context).status is Status.REFUTED):
        return Outcome.NONE
    if not (is_regular and all(map(is_scalar, point)) and len(weights) == len(get_summands(quadratic_part))):
        d.side_conditions.append(convexity)
    elif any(is_positive(algebra.factor_scalar(Neg(weight))) for weight in weights):
        return Outcome.NONE
    else:  # the squares are independent, and no weight is zero in a regular system
        conditions = list(filter(None, map(make_sign_condition, weights)))
        d.side_conditions += conditions
        d.write(d.get_message("minimum.weights", conditions=conditions))
    return Outcome.DEPENDS


def _eliminate_increments(expansion: Expansion, constraints: Sequence[Relation]) -> None:
    """Rewrite the quadratic part in the unknowns that the scalar `constraints` leave free."""
    values = solve_scalar_constraints(list(map(get_residual, constraints)), list(expansion.point))
    restricted = get_quadratic_part(simplify(substitute(expansion.loss.right, values)), expansion.point)
    expansion.calc.tries(
        make_root_rule("restrict", lambda _: make_sum([expansion.value.left, *get_summands(restricted)]))
    )


def _find_weights(quadratic_part: Term, increments: Sequence[Term]) -> Iterator[Term]:
    """Yield c for each summand c u² of `quadratic_part`, where only u depends on `increments`."""
    for summand in get_summands(quadratic_part):
        factors = get_factors(summand.body if isinstance(summand, Neg) else summand)
        squares = [factor for factor in factors if depends_on(factor, increments)]
        if len(squares) == 1 and isinstance(squares[0], Pow):
            weight = make_product(factor for factor in factors if factor not in squares)
            yield Neg(weight) if isinstance(summand, Neg) else weight
