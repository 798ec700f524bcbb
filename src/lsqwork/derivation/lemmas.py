"""Short calculations that several lessons share."""

from collections.abc import Sequence

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.minimum import name_estimates
from lsqwork.derivation.steps import Calc, quietly
from lsqwork.rules.arithmetic import collect, expand, simplify
from lsqwork.rules.equations import solve_for
from lsqwork.rules.matrices import as_norms, squared_norm, transposes
from lsqwork.rules.quadratic_forms import drop
from lsqwork.rules.substitution import definition, using, vanishing
from lsqwork.rules.sums import split_sums, to_means
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    Norm,
    Relation,
    Sum,
    Symbol,
    System,
    Term,
    depends_on,
    find_index_dimension,
    get_free_indices,
    get_free_symbols,
    get_index_bounds,
    get_relations,
    make_equation,
    substitute,
)


def derive_moment_formula(d: Derivation, moment: Relation) -> Relation:
    """Derive the variance or covariance `moment` as a mean of products minus a product of means."""
    calc = d.calc(moment.left).by(definition(moment), expand, split_sums, to_means)
    return calc.by(simplify).relation


def derive_zero_deviation_sum(d: Derivation, deviation: Relation) -> Relation:
    """Derive that the sum of `deviation`, defined as a difference from the mean, is zero."""
    [index] = get_free_indices(deviation)
    total = Sum(deviation.left, index, *get_index_bounds(find_index_dimension(deviation, index) or DEFAULT_DIMENSION))
    return d.calc(total).by(definition(deviation), split_sums, to_means, quietly(collect)).relation


def apply_pythagoras(
    d: Derivation, norm_squared: Term, kept: Term, other: Term, orthogonality: Relation, bounded: bool = True
) -> Calc:
    """Split `norm_squared` into the orthogonal components `kept` and `other`. If `bounded`, then drop `other`."""
    vector = next(norm_squared.find_all(Norm)).body
    calc = d.calc(norm_squared).tries(using(make_equation(vector, kept + other), because="names"))
    calc.by(squared_norm, quietly(transposes), expand, vanishing([orthogonality], because="perpendicular"), as_norms)
    return calc.by(drop(lambda summand: depends_on(summand, [other]))) if bounded else calc


def conclude_estimates(
    d: Derivation, equations: Term, *solution: Term, unknowns: Sequence[Term] = ()
) -> list[Relation]:
    """Verify `solution` from `equations`, display it boxed with hats on the unknowns, and return those relations."""
    solved = [*get_relations(term) for term in solution]
    estimates = name_estimates(d, unknowns or [*get_free_symbols(relation.left) for relation in solved])
    conclusions = get_relations(substitute(System(tuple(solved)), estimates))
    with d.assuming(substitute(equations, estimates)):
        d.conclude(*conclusions)
    return list(conclusions)


def solve_and_conclude(d: Derivation, normal: Calc, x: Symbol) -> Relation:
    """Solve the normal equations `normal` for `x`, display the estimate boxed, and return the solution."""
    solution = d.calc(normal.term).by(solve_for(x)).relation
    conclude_estimates(d, normal.term, solution)
    return solution
