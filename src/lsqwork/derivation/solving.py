"""Tactics that derive the normal equations from gradients and solve them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from itertools import product

from msgspec.structs import replace

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.side_conditions import find_divisors
from lsqwork.derivation.steps import Calc, quietly
from lsqwork.derivation.sum_abbreviations import abbreviate_inner_products, define_sum_names, find_centered_sums
from lsqwork.errors import UndecidedError
from lsqwork.numeric import find_determined_unknowns
from lsqwork.rules.arithmetic import (
    arrange,
    by_unknowns,
    collect,
    expand,
    expand_in,
    factor,
    factor_out,
    find_cofactor,
    numbers,
    split_linear_terms,
)
from lsqwork.rules.blocks import multiply_ones
from lsqwork.rules.canonical_order import sort_operands
from lsqwork.rules.equations import (
    cancel_factor,
    isolate,
    solve_for,
    solve_product_equation,
    unknown_last,
    unknowns_left,
)
from lsqwork.rules.explicit_matrices import compare_entries, linear_in, small_inverse, write_out
from lsqwork.rules.matrices import (
    cancel_inverse,
    orthonormal,
    scalar_transpose,
    split_traces,
    trace_of_identity,
    transposes,
)
from lsqwork.rules.rewriting import Rule, apply_rules, make_root_rule
from lsqwork.rules.strategies import ONCE
from lsqwork.rules.substitution import abbreviate, using
from lsqwork.rules.sums import split_sums, to_means, zero_sums
from lsqwork.terms import (
    ZERO,
    Add,
    Derivative,
    Div,
    Element,
    Inverse,
    Matrix,
    Relation,
    Sum,
    Symbol,
    Term,
    depends_on,
    get_factors,
    get_free_symbols,
    get_relations,
    get_shape,
    is_scalar,
    make_equation,
    make_fresh_name,
    make_number,
    make_system,
    unfold_definitions,
)
from lsqwork.verification import is_positive, verify

type Solution = list[Relation]  # each unknown in terms of the inputs and of the unknowns listed before it
MAX_SHORTENED_NODES = 100  # a larger solution is neither simplified nor substituted into
MAX_CLOSED_FORM_UNKNOWNS = 3  # with more unknowns, the solution is an inverse times a vector


def _count_ones(term: Term) -> Term | None:
    """Rewrite 1ᵀ1 to n. A product 1ᵀx is left as it is, because x may be an unknown."""
    has_vector = any(not is_scalar(symbol) for symbol in get_free_symbols(term))
    return None if has_vector else multiply_ones.rewrite(term)


count_ones = replace(multiply_ones, rewrite=_count_ones)


def set_to_zero(d: Derivation, *gradients: Relation, constraints: Sequence[Relation] = ()) -> Calc:
    """Start a calculation that equates `gradients` to zero, appends `constraints` and cancels common factors."""
    equations = [*(make_equation(gradient.right, ZERO) for gradient in gradients), *constraints]
    calc = d.calc(make_system(equations), because="set_to_zero")
    with suppress(UndecidedError):  # the verifier cannot sample equations that are nonlinear in every symbol
        calc.tries(cancel_factor)
    return calc


def get_standard_form_rules(unknowns: Sequence[Term]) -> list[Rule]:
    """Return the rules that rewrite linear equations in `unknowns` to the form Mx = r."""
    expand_unknowns, split_once = expand_in(*unknowns), replace(split_sums, strategy=ONCE)
    expansion = [
        transposes,
        by_unknowns(*unknowns),
        expand_unknowns,
        split_once,
        split_traces,
        trace_of_identity,
        count_ones,
        zero_sums,
        *map(quietly, (split_sums, expand_unknowns, collect)),
        scalar_transpose,
    ]
    move_last = quietly(unknown_last(*unknowns))  # cancel_factor may undo it
    rearrangement = [orthonormal, move_last, unknowns_left(*unknowns), cancel_factor, move_last]
    return [*expansion, *rearrangement, factor_out(*unknowns)]


def normal_equations(d: Derivation, *gradients: Relation) -> Calc:
    """Equate `gradients` to zero and return the calculation that ends in the form Mx = r."""
    unknowns = [gradient.left.variable for gradient in gradients if isinstance(gradient.left, Derivative)]
    return set_to_zero(d, *gradients).tries(*get_standard_form_rules(unknowns))


def solve(d: Derivation, equations: Term, unknowns: Sequence[Symbol]) -> Solution | None:
    """Solve `equations` in standard form, one per unknown. Return None if no method applies."""
    rows = list(get_relations(equations))
    if all(depends_on(row.left, [x]) and not depends_on(row, set(unknowns) - {x}) for row, x in zip(rows, unknowns)):
        if not all(map(solve_product_equation, rows, unknowns)):
            return None
        calcs = (_solve_last_line(d, d.calc(row), x).tries(quietly(cancel_inverse)) for row, x in zip(rows, unknowns))
        return list(map(_simplify_solution, calcs))
    if not all(map(is_scalar, unknowns)):
        return solve_by_elimination(d, equations, unknowns)
    remainders = (*(split_linear_terms(row.left, unknowns)[1], row.right) for row in rows)
    if any(depends_on(term, unknowns) for term in remainders):
        return None
    return _solve_by_centering(d, rows, list(unknowns)) or solve_by_inverse(d, equations, unknowns)


def _solve_last_line(d: Derivation, calc: Calc, x: Term, should_abbreviate: bool = False) -> Calc:
    """Solve the last line Mx = r of `calc` for `x`. Name M first if it is a sum and `should_abbreviate` is true."""
    coefficient = get_factors(calc.relation.left)[0]
    # The prover reduces aaᵀM⁻¹b to scalars before it can cancel M, so it needs a name for a sum of outer products.
    if isinstance(coefficient, Add) and (should_abbreviate or any(map(_is_outer_product, coefficient.walk()))):
        d.write(d.get_message("solution.matrix"))
        name = d.define(Symbol(make_fresh_name(["M"], d.scope.names)), coefficient)
        calc = d.calc(calc.term).by(abbreviate(name))
    if calc.relation.right == ZERO:
        _require_divisors(d, solve_product_equation(calc.relation.replace(right=Symbol("?", get_shape(x))), x))
    return calc.tries(solve_for(x))


def _require_divisors(d: Derivation, term: Term | None) -> None:
    """Record the divisors in `term`, which simplification removes from a solution that depends on them."""
    for divisor in filter(get_free_symbols, find_divisors(term)) if term else ():
        d.require(divisor)
        d.hidden_divisors.append(divisor)


def _is_outer_product(term: Term) -> bool:
    shapes = [get_shape(factor) for factor in get_factors(term) if not is_scalar(factor)]
    return any(shape.columns == 1 for shape in shapes[:-1])


def _simplify_solution(calc: Calc) -> Relation:
    """Evaluate a numeric solution, or rewrite an average as a mean."""
    value = calc.tries(multiply_ones).relation.right
    if not get_free_symbols(value):
        calc.tries(make_root_rule("simplify", lambda term: term.map(write_out)))
    elif isinstance(value, Div) and isinstance(value.numerator, Sum) and value.numerator.upper == value.denominator:
        calc.tries(to_means)
    return calc.relation


def solve_by_inverse(d: Derivation, equations: Term, unknowns: Sequence[Symbol], name_sums: bool = True) -> Solution:
    """Solve scalar `equations` by inverting their matrix. If `name_sums`, abbreviate long sums first."""
    names = define_sum_names(d, equations, len(unknowns)) if name_sums else []
    name_products = abbreviate_inner_products(d, equations)
    calc = d.calc(equations).tries(abbreviate(*names), name_products).by(linear_in(unknowns))
    if all(row.right == ZERO for row in get_relations(equations)):
        _require_divisors(d, Inverse(get_factors(calc.relation.left)[0]))
    calc.by(solve_for(Matrix(tuple(unknowns))))
    if len(unknowns) > MAX_CLOSED_FORM_UNKNOWNS:
        return [calc.relation]
    if len(unknowns) == 2:
        return list(get_relations(calc.by(small_inverse, write_out, compare_entries).tries(quietly(numbers)).term))
    [determinant] = (
        child.denominator for child in small_inverse(calc.relation.right).children if isinstance(child, Div)
    )
    d.write(d.get_message("solution.cofactors"))
    delta = d.define(Symbol(make_fresh_name(["Delta"], d.scope.names)), determinant)
    calc = d.calc(calc.term).by(small_inverse, *map(quietly, (abbreviate(delta), write_out, compare_entries)))
    return list(get_relations(calc.term))


def _solve_by_centering(d: Derivation, equations: list[Relation], unknowns: list[Symbol]) -> Solution | None:
    """Solve for the intercept in terms of means, then for the other unknowns in terms of centered sums."""
    if len(unknowns) > MAX_CLOSED_FORM_UNKNOWNS or not (centering := find_centered_sums(d, equations, unknowns)):
        return None
    index = centering.intercept_index
    intercept, others = unknowns[index], unknowns[:index] + unknowns[index + 1 :]
    d.write(d.get_message("solution.weighted-means" if centering.means else "solution.means", constant=intercept))
    for mean in centering.means:
        d.define(mean.left, mean.right)
    calc = d.calc(make_system(equations)).tries(using(*centering.totals, because="to_means"), quietly(arrange))
    in_means = list(get_relations(calc.term))
    d.write(d.get_message("solution.constant", constant=intercept))
    intercept_equation = d.calc(in_means.pop(index)).by(isolate(intercept)).relation
    d.write(d.get_message("solution.eliminate", constant=intercept))
    names = [d.define(name.left, name.right) for name in centering.sums]
    with d.assuming(intercept_equation):
        remaining = d.calc(make_system(in_means)).by(using(intercept_equation, because="put_in"))
        remaining.tries(expand, quietly(collect), unknowns_left(*others), factor_out(*others), abbreviate(*names))
        if len(others) == 1:
            return [remaining.tries(solve_for(others[0])).relation, intercept_equation]
    d.write(d.get_message("solution.remaining"))
    return [*solve_by_inverse(d, remaining.term, others, name_sums=False), intercept_equation]


def solve_by_elimination(d: Derivation, equations: Term, unknowns: Sequence[Symbol]) -> Solution | None:
    """Solve one of `equations` for one unknown, substitute it into the others, and repeat.

    The i-th equation is the one that came from the i-th unknown. Scalar unknowns that a singular system leaves free
    are omitted from the solution. Return None if the elimination finds no invertible coefficient.
    """
    pending, remaining = dict(zip(unknowns, get_relations(equations))), list(unknowns)
    multipliers = [x for x, equation in pending.items() if not depends_on(equation, [x])]
    solution: Solution = []
    while remaining:
        substitution = _make_substitution_rule(solution)
        substituted = {source: substitution(equation) for source, equation in pending.items()}
        are_scalars = all(is_scalar(x) for x in [*remaining, *pending])
        with d.assuming(*solution):
            if not (pivot := _choose_pivot(d, substituted, remaining, multipliers)):
                if not (are_scalars and verify(make_system(pending.values()), d.context).holds):
                    return None
                d.write(d.get_message("solution.implied"))
                d.conclude(*pending.values(), boxed=False)
                return solution
            cost, source, x = pivot
            # An inverse needs one condition, where elimination would need one per pivot.
            is_coupled = cost is _PivotCost.CONDITIONAL and are_scalars and len(remaining) > 1
            if is_coupled and find_determined(d, substituted.values(), remaining) == remaining:
                if solution:
                    d.write(d.get_message("solution.rest", unknowns=remaining))
                calc = d.calc(make_system(pending.values())).tries(substitution, *get_standard_form_rules(remaining))
                return [*solve_by_inverse(d, calc.term, remaining), *solution]
            order = "first" if substituted[source] == pending[source] else "next"
            key = f"{order}-constraint" if source in multipliers else f"{order}-block"
            if len(unknowns) > 1:
                d.write(d.get_message(f"solution.{key}", source=source, unknown=x))
            calc = d.calc(pending.pop(source)).tries(substitution, *get_standard_form_rules([x]))
            remaining.remove(x)
            calc = _solve_last_line(d, calc, x, bool(remaining) and len(unknowns) > 2 and not is_scalar(x))
            solution.insert(0, _shorten_solution(d, calc).relation)
    return solution


def _make_substitution_rule(solution: Solution) -> Rule:
    rules = [using(relation) for relation in reversed(solution)]
    return make_root_rule("put_in", lambda term: apply_rules(term, *rules))


class _PivotCost(IntEnum):
    """The kinds of pivot, from the most to the least preferred."""

    DECOUPLED = auto()  # positive, and in an equation whose other unknowns are multipliers
    NUMBER = auto()
    POSITIVE_SCALAR = auto()
    CONDITIONAL = auto()


def _choose_pivot(
    d: Derivation, equations: dict[Symbol, Term], unknowns: Sequence[Symbol], multipliers: Sequence[Symbol]
) -> tuple[_PivotCost, Symbol, Symbol] | None:
    """Return the cost, the key of the equation and the unknown of the best pivot that is invertible in general."""
    candidates = []
    for (source, equation), x in product(equations.items(), unknowns):
        if source.shape == x.shape and depends_on(equation, [x]):
            standardized = apply_rules(equation, *get_standard_form_rules([x]))
            if isinstance(standardized, Relation) and solve_product_equation(standardized, x):
                cost = _PivotCost.CONDITIONAL
                if is_scalar(x) and is_positive(coefficient := find_cofactor(standardized.left, x) or ZERO):
                    cost = _PivotCost.POSITIVE_SCALAR if get_free_symbols(coefficient) else _PivotCost.NUMBER
                    if x == source and not depends_on(equation, set(unknowns) - {x, *multipliers}):
                        cost = _PivotCost.DECOUPLED
                candidates.append((cost, source, x, standardized))
    candidates.sort(key=lambda pivot: (pivot[0], pivot[1] != pivot[2], not is_scalar(pivot[2])))
    return next(((cost, source, x) for cost, source, x, row in candidates if find_determined(d, [row], [x])), None)


def find_determined(d: Derivation, equations: Iterable[Term], unknowns: Sequence[Symbol]) -> list[Symbol] | None:
    """Return the `unknowns` that the linear `equations` determine in general, or None if they are inconsistent."""
    unfolded = [*get_relations(unfold_definitions(equation, d.context.definitions)) for equation in equations]
    return find_determined_unknowns(unfolded, unknowns)


def _shorten_solution(d: Derivation, calc: Calc) -> Calc:
    """Append a step that evaluates or factors the right side of the solution in `calc`, if that makes it shorter."""
    value = calc.relation.right
    if not get_free_symbols(value):
        return calc.tries(make_root_rule("numbers", lambda term: term.map(write_out)))
    if value.node_count > MAX_SHORTENED_NODES:
        return calc
    forms = [sort_operands(value), sort_operands(collect(expand(value)))]
    forms += [factor(value)] if is_scalar(value) else []
    shortest = min(forms, key=lambda term: term.node_count)
    if set(find_divisors(value)) - set(find_divisors(shortest)):
        _require_divisors(d, value)
    return calc.tries(make_root_rule("simplify", lambda _: calc.relation.replace(right=shortest)))


def substitute_back(d: Derivation, solution: Solution) -> Solution:
    """Derive and return each relation of `solution` in terms of the inputs only, unless that makes it too long."""
    explicit: Solution = []
    for relation in solution:
        substitution = using(*explicit, because="put_in")
        if substitution(relation) != relation and substitution(relation).node_count <= MAX_SHORTENED_NODES:
            d.write(d.get_message("solution.back", unknown=relation.left))
            with d.assuming(*explicit):
                relation = _shorten_solution(d, d.calc(relation).by(substitution)).relation
        explicit += split_entries(relation)
    return explicit


def split_entries(relation: Relation) -> Solution:
    """Return one relation per unknown, if the left side of `relation` is a vector of unknowns."""
    if not isinstance(relation.left, Matrix):
        return [relation]
    unknowns = enumerate(relation.left.entries, 1)
    return [make_equation(x, Element(relation.right, (make_number(i),))) for i, x in unknowns]
