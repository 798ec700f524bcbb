"""Detection of redundant and inconsistent constraints."""

from collections.abc import Sequence

from lsqwork import algebra
from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.constraints import get_residual
from lsqwork.errors import UndecidedError
from lsqwork.numeric import find_determined_unknowns
from lsqwork.rules.arithmetic import expand, simplify
from lsqwork.rules.equations import solve_linear_equation
from lsqwork.rules.explicit_matrices import write_out
from lsqwork.rules.matrices import transposes
from lsqwork.rules.rewriting import apply_rules
from lsqwork.rules.sums import split_sums
from lsqwork.terms import (
    ONE,
    ZERO,
    Matrix,
    Mul,
    Neg,
    Relation,
    Symbol,
    Term,
    depends_on,
    get_factors,
    get_free_symbols,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_product,
    make_sum,
    split_scalar_factors,
    substitute,
)
from lsqwork.verification import verify


def select_independent_constraints(
    d: Derivation, constraints: Sequence[Relation], unknowns: Sequence[Symbol]
) -> list[Relation] | None:
    """Return `constraints` without those that the others imply, or None if they are inconsistent.

    Each redundancy or contradiction is reported in the current section. Raise UndecidedError if neither a feasible
    point nor a contradiction is found.
    """
    rows = [*_split_rows(constraint) for constraint in constraints]
    for i, row in enumerate(rows):
        if find_determined_unknowns(rows[: i + 1], unknowns) is None:
            _show_contradiction(d, rows[:i], row, unknowns)
            return None
    independent = rows.copy()
    for i in reversed(range(len(rows))):
        with d.assuming(*(others := independent[:i] + independent[i + 1 :])):
            if verify(rows[i], d.context).holds:
                d.write(d.get_message("constraints.redundant" if others else "constraints.identity"))
                d.conclude(rows[i], boxed=False)
                independent = others
    return list(constraints) if independent == rows else independent


def _split_rows(constraint: Relation) -> list[Relation]:
    """Return one equation per row of Cx = d if C and d have explicit entries, else `constraint` alone."""
    match constraint:
        case Relation(Mul((Matrix() as matrix, x)), _, Matrix(values, 1)):
            return [make_equation(Matrix(row, len(row)) * x, value) for row, value in zip(matrix.rows, values)]
    return [constraint]


def _show_contradiction(
    d: Derivation, others: Sequence[Relation], constraint: Relation, unknowns: Sequence[Symbol]
) -> None:
    """Derive the constant value that the residual of `constraint` has wherever `others` hold."""
    residual = get_residual(constraint)
    value = _reduce_residual(residual, list(map(get_residual, others)), unknowns)
    if depends_on(value, unknowns):
        if not all(isinstance(size, int) for item in [*others, constraint] for size in get_shape(item.left)):
            raise UndecidedError("derivation.error.feasibility")  # the sampled sizes may be too small
        d.write(d.get_message("constraints.conflict", constraint=constraint))
        return
    d.write(d.get_message("constraints.residual" if others else "constraints.constant", constraint=constraint))
    with d.assuming(*others):
        d.conclude(make_equation(residual, value), boxed=False)
    d.write(d.get_message(f"constraints.{'unless' if get_free_symbols(value) else 'nonzero'}", value=value))


def _reduce_residual(residual: Term, others: Sequence[Term], unknowns: Sequence[Symbol]) -> Term:
    """Eliminate terms such as x, Cx and Σxᵢ from `residual`, given that each of `others` is zero."""
    placeholders: dict[object, tuple[Symbol, Term]] = {}

    def replace_atom(summand: Term) -> Term:
        if isinstance(summand, Neg):
            return Neg(replace_atom(summand.body))
        scalars, chain = split_scalar_factors(get_factors(summand))
        constants = [factor for factor in scalars if not depends_on(factor, unknowns)]
        atom = make_product([*(factor for factor in scalars if factor not in constants), *chain])
        if atom == ONE:
            return summand
        [key] = algebra.compute_normal_forms([atom])
        return make_product([*constants, placeholders.setdefault(key, (Symbol(f"?{len(placeholders)}"), atom))[0]])

    def to_scalar(term: Term) -> Term:
        expanded = apply_rules(term, *([write_out] if is_scalar(term) else []), transposes, expand, split_sums)
        return make_sum(map(replace_atom, get_summands(expanded)))

    target, *equations = map(to_scalar, [residual, *others])
    atoms: dict[Term, Term] = dict(placeholders.values())
    variables = [placeholder for placeholder, atom in atoms.items() if depends_on(atom, unknowns)]
    return substitute(simplify(substitute(target, solve_scalar_constraints(equations, variables))), atoms)


def solve_scalar_constraints(residuals: Sequence[Term], variables: Sequence[Term]) -> dict[Term, Term]:
    """Solve each linear equation `residual = 0` for one of the scalar `variables`, in terms of the remaining ones."""
    values: dict[Term, Term] = {}
    for residual in residuals:
        reduced = algebra.factor_scalar(substitute(residual, values))
        solutions = [
            solve_linear_equation(make_equation(reduced, ZERO), x) for x in variables if depends_on(reduced, [x])
        ]
        if solutions:
            x, value = min(solutions, key=lambda solution: solution.node_count).children
            values = {other: substitute(earlier, {x: value}) for other, earlier in values.items()} | {x: value}
    return values
