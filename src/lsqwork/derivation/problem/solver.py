"""The derivations that `grad` and `minimize` return."""

from collections.abc import Sequence

from lsqwork import limits
from lsqwork.budget import limit_budget
from lsqwork.derivation.builder import Derivation, Outcome
from lsqwork.derivation.constraints import define_lagrangian, derive_kkt_system, expand_on_feasible_set
from lsqwork.derivation.gradients import gradient
from lsqwork.derivation.lemmas import conclude_estimates
from lsqwork.derivation.minimum import expand_at_stationary_point, name_estimates
from lsqwork.derivation.problem.curvature import classify_curvature
from lsqwork.derivation.problem.entrywise import find_generic_entry, solve_by_entry
from lsqwork.derivation.problem.feasibility import select_independent_constraints
from lsqwork.derivation.problem.nonquadratic import find_sign_change, solve_by_sign_change
from lsqwork.derivation.problem.parsing import parse_problem
from lsqwork.derivation.side_conditions import get_generic_entry
from lsqwork.derivation.solving import (
    MAX_CLOSED_FORM_UNKNOWNS,
    Solution,
    find_determined,
    get_standard_form_rules,
    normal_equations,
    set_to_zero,
    solve,
    solve_by_elimination,
    solve_by_inverse,
    split_entries,
    substitute_back,
)
from lsqwork.derivation.sum_abbreviations import define_sum_names
from lsqwork.errors import InputError, LimitError, UndecidedError
from lsqwork.notation import format_term
from lsqwork.rules.equations import cancel_factor
from lsqwork.rules.rewriting import make_root_rule
from lsqwork.rules.substitution import abbreviate
from lsqwork.terms import (
    ZERO,
    Call,
    Derivative,
    Matrix,
    Mul,
    Relation,
    Symbol,
    Term,
    Trait,
    compute_degree,
    depends_on,
    get_defined_symbol,
    get_relations,
    get_size_symbols,
    is_complex,
    is_scalar,
    make_equation,
    make_matrix,
    make_system,
    substitute,
    unfold_definitions,
)

type Values = dict[Term, Term]  # the value of each unknown, in terms of the inputs
RESTRICTING_TRAITS = (Trait.POSITIVE, Trait.NONNEGATIVE, Trait.POSITIVE_DEFINITE, Trait.ORTHONORMAL, Trait.TRIANGULAR)


@limit_budget(limits.PROBLEM_WORK)
def derive_gradient(expression: str, wrt: Sequence[str], let: str = "") -> Derivation:
    """Derive the gradient of `expression` by each variable in `wrt`, under the declarations `let`."""
    d, function, *_, variables = parse_problem("grad", expression, wrt, let)
    with d.section("slopes", d.get_message("slopes.gradient")):
        derivatives = [_differentiate_function(d, function, x) for x in variables]
        d.conclude(*derivatives)
    for x, derivative in zip(variables, derivatives):
        shaped = Mul((ZERO, x)) if derivative.right == ZERO and not is_scalar(x) else derivative.right
        name = x.name if isinstance(x, Symbol) else format_term(x, "plain")
        d.result(f"gradient_{name}" if variables[1:] else "gradient", shaped)
    return d


@limit_budget(limits.PROBLEM_WORK)
def derive_minimum(expression: str, wrt: Sequence[str], let: str = "", subject_to: Sequence[str] = ()) -> Derivation:
    """Derive the minimizer of `expression` over `wrt`, among the solutions of the linear equations `subject_to`.

    Raise InputError if the declaration of an unknown of a quadratic restricts it, as `positive` does.
    """
    d, loss, unknowns, constraints, _ = parse_problem("minimize", expression, wrt, let, subject_to)
    if sum(not is_scalar(x) for x in unknowns) > limits.BLOCKS:
        raise LimitError("derivation.error.blocks", limit=limits.BLOCKS)
    if compute_degree(loss.right, unknowns) <= 2:
        _require_unrestricted(unknowns)
    if constraints:
        with d.section("constraints", d.get_message("constraints.title")):
            independent = select_independent_constraints(d, constraints, unknowns)
            if independent is None:
                _conclude_outcome(d, Outcome.INFEASIBLE)
                return d
        if not d.sections[-1].items:
            d.sections.pop()
        constraints = independent
    if constraints:
        values = _minimize_constrained(d, loss, unknowns, constraints)
    else:
        values = _minimize_unconstrained(d, loss, unknowns)
    if values and d.outcome is not Outcome.NONE:
        for x in unknowns:
            d.result(x.name, values.get(x, x))
    return d


def _require_unrestricted(unknowns: list[Symbol]) -> None:
    if restricted := [(x.name, trait) for x in unknowns for trait in RESTRICTING_TRAITS if trait in x.traits]:
        raise InputError("derivation.error.constrained", name=restricted[0][0], trait=restricted[0][1])


def _minimize_unconstrained(d: Derivation, loss: Relation, unknowns: list[Symbol]) -> Values:
    gradients = _derive_gradients(d, loss, unknowns)
    if compute_degree(loss.right, unknowns) > 2:
        return _minimize_nonquadratic(d, loss, unknowns, gradients)
    if any(depends_on(derivative.right, unknowns) for derivative in gradients):
        return _minimize_quadratic(d, loss, unknowns, gradients)
    with d.section("minimum", d.get_message("minimum.whether")):
        if all(derivative.right == ZERO for derivative in gradients):
            _conclude_outcome(d, Outcome.MANY, "constant")
        else:
            _conclude_outcome(d, Outcome.NONE, "linear")
    return {}


def _derive_gradients(d: Derivation, function: Relation, unknowns: Sequence[Term]) -> list[Relation]:
    are_scalars = all(is_scalar(x) and not is_complex(x) for x in unknowns)
    with d.section("slopes", d.get_message("slopes.partials" if are_scalars else "slopes.gradient")):
        return [_differentiate_function(d, function, x) for x in unknowns]


def _differentiate_function(d: Derivation, function: Relation, x: Term) -> Relation:
    """Derive the gradient, and record a side condition for each non-differentiable point of an absolute value."""
    derivative = gradient(d, function, x)
    arguments = dict.fromkeys(call.body for call in derivative.right.find_all(Call) if call.function == "sign")
    d.side_conditions += [Relation(get_generic_entry(argument), "≠", ZERO) for argument in arguments]
    return derivative


def _conclude_outcome(d: Derivation, outcome: Outcome, *message_keys: str) -> None:
    d.outcome = outcome
    d.write(*(d.get_message(f"outcome.{key}") for key in message_keys or [outcome]))


def _equate_to_zero(gradients: list[Relation]) -> list[Relation]:
    return [make_equation(derivative.right, ZERO) for derivative in gradients]


def _minimize_quadratic(d: Derivation, loss: Relation, unknowns: list[Symbol], gradients: list[Relation]) -> Values:
    determined = find_determined(d, _equate_to_zero(gradients), unknowns)
    is_regular = determined == unknowns
    with d.section("normal-equations"):
        if determined is None:
            d.calc(make_system(_equate_to_zero(gradients)), because="set_to_zero")
            _conclude_outcome(d, Outcome.NONE, "inconsistent")
            return {}
        equations = normal_equations(d, *gradients).term
    # The loss is linear in a multiplier, with a coefficient that depends on the other unknowns.
    multipliers = [
        x
        for x, derivative in zip(unknowns, gradients)
        if compute_degree(loss.right, [x]) == 1 and depends_on(derivative.right, unknowns)
    ]
    with d.section("solution"):
        if not is_regular:
            solution = _solve_singular(d, equations, unknowns, determined)
        else:
            solution = (solve_by_elimination if multipliers else solve)(d, equations, unknowns)
        _conclude_solution(d, equations, solution, unknowns)
    with d.section("minimum", d.get_message("minimum.whether")):
        d.write(d.get_message("minimum.value", loss=loss.left))
        expansion = expand_at_stationary_point(d, loss, *gradients)
        if multipliers and is_regular:
            d.outcome = Outcome.NONE
            d.write(d.get_message("outcome.saddle", multiplier=multipliers[-1]))
        elif (outcome := classify_curvature(d, expansion, is_regular)) is Outcome.NONE or solution is not None:
            _conclude_outcome(d, outcome)
        else:
            d.write(d.get_message("outcome.depends" if outcome is Outcome.DEPENDS else "outcome.solutions"))
    return _back_substitute(solution or [])


def _conclude_solution(d: Derivation, equations: Term, solution: Solution | None, unknowns: list[Symbol]) -> None:
    if solution is None:
        _conclude_outcome(d, Outcome.NO_CLOSED_FORM, "unsolved")
    elif solution:
        matrices = [r for r in d.definitions if not is_scalar(r.left) and depends_on(make_system(solution), [r.left])]
        conclude_estimates(d, abbreviate(*matrices)(equations), *solution, unknowns=unknowns)


def _minimize_constrained(d: Derivation, loss: Relation, unknowns: list[Symbol], constraints: list[Relation]) -> Values:
    with d.section("lagrangian"):
        lagrangian = define_lagrangian(d, loss, constraints)
    entry = find_generic_entry([loss.right, *constraints], unknowns)
    gradients = _derive_gradients(d, lagrangian.definition, [entry] if entry else unknowns)
    if compute_degree(loss.right, unknowns) > 2:
        _conclude_no_closed_form(d, gradients, constraints)
        return {}
    variables = [*unknowns, *lagrangian.multipliers]
    stationarity = [*_equate_to_zero(gradients), *constraints]
    determined = find_determined(d, stationarity, variables)
    is_regular = determined == variables
    row_counts = [*get_size_symbols(multiplier.shape.rows) for multiplier in lagrangian.multipliers]
    if not is_regular and len(row_counts) > 1:
        raise UndecidedError("derivation.error.feasibility")  # the sampled sizes may be the cause
    with d.section("kkt"):
        if determined is None:
            d.calc(make_system(stationarity), because="set_to_zero")
            _conclude_outcome(d, Outcome.NONE, "constrained.inconsistent")
            return {}
        equations = derive_kkt_system(d, lagrangian, *gradients).term
    with d.section("solution"):
        if entry and is_regular:
            solution = solve_by_entry(d, equations, entry, lagrangian.multipliers)
        else:
            solution = _solve_kkt_system(d, equations, unknowns, determined)
        values = _conclude_kkt_solution(d, equations, solution)
    with d.section("minimum", d.get_message("minimum.whether")):
        d.write(d.get_message("minimum.feasible", loss=loss.left))
        expansion = expand_on_feasible_set(d, lagrangian, *gradients)
        outcome = classify_curvature(d, expansion, set(unknowns) <= set(determined), constraints)
        is_unsolved = d.outcome is Outcome.NO_CLOSED_FORM and outcome is not Outcome.NONE
        key = "solutions" if is_unsolved and outcome is not Outcome.DEPENDS else outcome
        _conclude_outcome(d, Outcome.NO_CLOSED_FORM if is_unsolved else outcome, f"constrained.{key}")
    return values


def _conclude_kkt_solution(d: Derivation, equations: Term, solution: Solution | None) -> Values:
    """Substitute `solution` back, display it with the multipliers last, and return the values."""
    if not solution or isinstance(solution[-1].left, Matrix):  # nothing to substitute into
        _conclude_solution(d, equations, solution, d.unknowns)
        return _back_substitute(solution or [])
    explicit = substitute_back(d, solution)
    if free := [x for x in d.unknowns if x not in map(get_defined_symbol, explicit)]:
        d.write(d.get_message("solution.free", free=free))
    # The prover cannot invert a matrix in a hypothesis, so it also gets the verified formulas for the vectors.
    premises = make_system([*get_relations(equations), *(item for item in solution if not is_scalar(item.left))])
    ordered = sorted(explicit, key=lambda item: d.unknowns.index(get_defined_symbol(item)))
    _conclude_solution(d, premises, ordered, d.unknowns)
    return _back_substitute(explicit)


def _solve_kkt_system(
    d: Derivation, equations: Term, unknowns: list[Symbol], determined: list[Symbol]
) -> Solution | None:
    variables, is_unique = d.unknowns, set(unknowns) <= set(determined)
    if determined != variables:
        d.write(d.get_message("solution.multipliers" if is_unique else "solution.singular"))
    if all(map(is_scalar, variables)):
        if names := define_sum_names(d, equations, len(unknowns)):
            equations = d.calc(equations).by(abbreviate(*names)).term
            if len(unknowns) > MAX_CLOSED_FORM_UNKNOWNS and determined == variables:
                return solve_by_inverse(d, equations, variables, name_sums=False)
    elif determined != variables:
        return None if is_unique else []
    return solve_by_elimination(d, equations, variables)


def _minimize_nonquadratic(d: Derivation, loss: Relation, unknowns: list[Symbol], gradients: list[Relation]) -> Values:
    """Minimize over one scalar by the sign of its derivative, after the unknowns in which the loss is quadratic."""
    for x, derivative in zip(unknowns, gradients):
        others = [other for other in unknowns if other != x]
        other_gradients = [other for other in gradients if other != derivative]
        if not is_scalar(x) or is_complex(x) or (others and not _is_separable(d, loss, x, others, other_gradients)):
            continue
        point = name_estimates(d, others)
        if change := find_sign_change(substitute(loss.right, point), substitute(derivative.right, point), x):
            values: Values = {}
            if others:
                d.write(d.get_message("sign.fixed", x=x, unknowns=others))
                values = _minimize_quadratic(d, loss, others, other_gradients)
                if d.outcome is not Outcome.UNIQUE:
                    return {}
            with d.section("sign"):
                if others:
                    d.write(d.get_message("sign.profile", point=list(point.values()), x=x))
                d.outcome = solve_by_sign_change(d, substitute(derivative.right, point), change)
            return values | {x: substitute(change.root, {point[other]: values[other] for other in others})}
    _conclude_no_closed_form(d, gradients)
    return {}


def _is_separable(d: Derivation, loss: Relation, x: Symbol, others: list[Symbol], gradients: list[Relation]) -> bool:
    """Return whether the loss is quadratic in `others`, with a stationary point that does not depend on `x`."""
    equations = _equate_to_zero(gradients)
    return (
        compute_degree(loss.right, others) == 2
        and not any(trait in other.traits for other in others for trait in RESTRICTING_TRAITS)
        and not depends_on(cancel_factor(make_system(equations)), [x])
        and find_determined(d, equations, others) == others
    )


def _conclude_no_closed_form(d: Derivation, gradients: list[Relation], constraints: Sequence[Relation] = ()) -> None:
    with d.section("stationary"):
        set_to_zero(d, *gradients, constraints=constraints)
        _conclude_outcome(d, Outcome.NO_CLOSED_FORM, "no-closed-form", *(["kinks"] if d.side_conditions else []))


def _solve_singular(
    d: Derivation, equations: Term, unknowns: list[Symbol], determined: list[Symbol]
) -> Solution | None:
    """Solve singular scalar equations for the `determined` unknowns in terms of the others."""
    d.write(d.get_message("solution.singular"))
    if not determined or not all(map(is_scalar, unknowns)):
        return []
    independent = make_system(equation for equation, x in zip(get_relations(equations), unknowns) if x in determined)
    # The other equations are redundant only where these are nonsingular, which the solution's conditions state.
    jacobian = make_matrix([[Derivative(e.left - e.right, x) for x in determined] for e in get_relations(independent)])
    context = d.context
    d.require(jacobian)
    calc = d.calc(equations).by(make_root_rule("redundant", lambda _: independent))
    d.context = context
    reduced = calc.tries(*get_standard_form_rules(determined)).term
    d.write(d.get_message("solution.free", free=[x for x in unknowns if x not in determined]))
    return solve(d, reduced, determined)


def _back_substitute(solution: Solution) -> Values:
    """Return the value of each unknown of `solution` in terms of the inputs only."""
    values: Values = {}
    for relation in [*split_entries(item) for item in solution]:
        x, value = get_defined_symbol(relation), substitute(relation.right, values)
        values[x] = unfold_definitions(x, [relation.replace(right=value)])  # stacks a formula for xⱼ
    return values
