"""Moving a sample onto equations, exactly: assignments are evaluated and linear constraints are solved."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import combinations, islice, product

import numpy as np
from flint import fmpq

from lsqwork.budget import consume_budget
from lsqwork.numeric import linalg
from lsqwork.numeric.constructions import find_structure
from lsqwork.numeric.evaluator import Evaluator
from lsqwork.numeric.inputs import get_index_range
from lsqwork.numeric.linalg import Value, Values, as_2d_array, unwrap_scalar
from lsqwork.numeric.scalars import IMAGINARY_UNIT, Undefined, imaginary, is_nonzero, real, sign
from lsqwork.terms import (
    SCALAR,
    Array,
    Covariance,
    Derivative,
    Differential,
    Element,
    Inverse,
    Moment,
    Relation,
    Symbol,
    Term,
    Trait,
    compute_degree,
    depends_on,
    find_index_dimension,
    get_free_indices,
    get_free_symbols,
    get_shape,
    is_complex,
    substitute,
)

FREE_TRAITS = frozenset({Trait.SEQUENCE, Trait.COMPLEX, Trait.RANDOM, Trait.NOISE})  # these exclude no real value
FACTORABLE_TRAITS = FREE_TRAITS | {Trait.INVERTIBLE, Trait.SYMMETRIC, Trait.HERMITIAN, Trait.POSITIVE_DEFINITE}
SOLVABLE_TRAITS = FACTORABLE_TRAITS | {Trait.POSITIVE, Trait.NONNEGATIVE, Trait.DIAGONAL}
BINDING_WORK = 12  # operations that take as long as one assignment of indices
MAX_CANDIDATES = 40  # sets of symbols to try solving for
MAX_CANDIDATES_WITH_FIXED_NAMES = 4  # such samples are many, and often have no solution


def expand_indices(term: Term, sample: Evaluator) -> Iterator[Evaluator]:
    """Yield `sample` with each combination of values of the free indices of `term`."""
    if not (indices := get_free_indices(term)):
        yield sample
        return
    ranges = [
        get_index_range(size, sample.values) if (size := find_index_dimension(term, i)) else range(1, 4)
        for i in indices
    ]
    for point in product(*ranges):
        consume_budget(BINDING_WORK)
        yield sample.bind({index.name: fmpq(position) for index, position in zip(indices, point)})


def split_components(value: Value) -> list[Value]:
    """Return the real parts of all entries, then their imaginary parts."""
    if type(value) is fmpq:
        return [value, fmpq(0)]
    entries = as_2d_array(value).ravel().tolist()
    if set(map(type, entries)) == {fmpq}:
        return entries + [fmpq(0)] * len(entries)
    return [*map(real, entries), *(imaginary(x) if real(x) is not x else fmpq(0) for x in entries)]


def _compute_residuals(equations: Sequence[Relation], sample: Evaluator) -> list[Value]:
    differences = (at.evaluate(e.left) - at.evaluate(e.right) for e in equations for at in expand_indices(e, sample))
    return [*split_components(difference) for difference in differences]


def _generate_basis(symbol: Symbol, shape: tuple[int, int]) -> Iterator[Value]:
    """Yield a real basis of the changes that preserve the traits of `symbol`."""
    is_symmetric = symbol.traits & {Trait.SYMMETRIC, Trait.HERMITIAN}
    units = [fmpq(1), IMAGINARY_UNIT] if Trait.COMPLEX in symbol.traits else [fmpq(1)]
    for (row, column), unit in product(np.ndindex(shape), units):
        change = linalg.zeros(*shape)
        change[row, column] = unit
        change = linalg.project_onto_traits(symbol.traits, change)
        if is_nonzero(change[row, column]) and not (is_symmetric and row > column):
            yield unwrap_scalar(change)


class NonlinearError(Undefined):
    """The equations are not linear in the symbols that they were to be solved for."""


class LinearSystem:
    """Equations at a sample, in the real coordinates of `unknowns`. Raises Undefined if they are nonlinear."""

    def __init__(self, equations: Sequence[Relation], sample: Evaluator, unknowns: Sequence[Symbol]) -> None:
        self.sample, self.unknowns = sample, unknowns
        self.coordinates = [
            (s, v) for s in unknowns for v in _generate_basis(s, as_2d_array(sample.values[s.name]).shape)
        ]

        def compute_residuals(steps: dict[int, Value]) -> Value:
            return np.array(_compute_residuals(equations, sample.bind(self._apply_steps(steps))), dtype=object)

        offset, columns = compute_residuals({}), range(len(self.coordinates))
        if any(compute_degree(e, unknowns) > 1 for e in equations):  # the written degree is only an upper bound
            once, twice = (compute_residuals(dict.fromkeys(columns, fmpq(k))) for k in (1, 2))
            if any(map(sign, twice - 2 * once + offset)):
                raise NonlinearError
        jacobian = [compute_residuals({k: fmpq(1)}) - offset for k in columns]
        self.rows, pivots = linalg.row_reduce(np.column_stack([*jacobian, -offset]))
        self.pivots = [column for column in pivots if column in columns]
        self.is_consistent = self.pivots == pivots

    def _apply_steps(self, steps: dict[int, Value]) -> Values:
        changes: dict[str, Value] = {}
        for k, step in steps.items():
            symbol, direction = self.coordinates[k]
            changes[symbol.name] = changes.get(symbol.name, self.sample.values[symbol.name]) + direction * step
        return changes

    def solve(self) -> Values:
        """Return the changed values of a solution, in which free coordinates keep their sampled values."""
        if not self.is_consistent:
            raise Undefined
        return self._apply_steps({column: self.rows[row, -1] for row, column in enumerate(self.pivots)})

    def find_determined(self) -> list[Symbol]:
        free = {symbol for k, (symbol, _) in enumerate(self.coordinates) if k not in self.pivots}
        return [symbol for symbol in self.unknowns if symbol not in free]


def find_solvable_symbols(terms: Iterable[Term]) -> list[Symbol]:
    """Return the symbols whose traits a linear solution can preserve, unrestricted and small ones first."""
    solvable = dict.fromkeys(s for term in terms for s in get_free_symbols(term) if s.traits <= SOLVABLE_TRAITS)
    return sorted(
        solvable,
        key=lambda s: (bool(s.traits - {Trait.COMPLEX, Trait.INVERTIBLE}), s.shape.columns != 1, s.shape != SCALAR),
    )


def _check_traits(symbols: Iterable[Symbol], changes: Values) -> None:
    restricted = (s for s in symbols if s.name in changes and s.traits - FREE_TRAITS)
    if not all(linalg.has_traits(symbol.traits, as_2d_array(changes[symbol.name])) for symbol in restricted):
        raise Undefined


def solve_for(equations: Sequence[Relation], sample: Evaluator, unknowns: Sequence[Symbol]) -> Values:
    """Return values of `unknowns` that satisfy the equations and their declarations, or raise Undefined."""
    changes = LinearSystem(equations, sample, unknowns).solve()
    _check_traits(unknowns, changes)
    if any(map(sign, _compute_residuals(equations, sample.bind(changes)))):
        raise Undefined
    return changes


def find_assignments(equation: Relation, traits: frozenset[Trait] = FREE_TRAITS) -> Iterator[tuple[Symbol, Term]]:
    """Yield each reading of `equation` as `x = …`, `xᵢ = …` or `X⁻¹ = …`, for a symbol with no other than `traits`."""
    for target, value in (equation.left, equation.right), (equation.right, equation.left):
        match target:
            case Element(Symbol(shape=(_, 1)) as base, (Symbol() as index,)) if Trait.INDEX in index.traits:
                target, value = base, Array(value, (index,), base.shape)
            case Inverse(base):
                target, value = base, Inverse(value)
        if (
            isinstance(target, Symbol)
            and target.traits <= traits
            and get_shape(value) == target.shape
            and not (depends_on(value, [target]) or get_free_indices(value) or is_complex(value) > is_complex(target))
        ):
            yield target, value


@lru_cache(1024)
def split_equations(
    equations: tuple[Relation, ...], fixed_names: frozenset[str] = frozenset(), traits: frozenset[Trait] = FREE_TRAITS
) -> tuple[tuple[Relation, ...], tuple[tuple[Symbol, Term], ...]]:
    """Return the constraints, and the assignments to evaluate after solving them, in dependency order.

    An assigned symbol is eliminated from the constraints, so that A = U S Vᵀ leaves equations in U, S and V.
    """
    candidates = [
        (symbol, value, equations[:k] + equations[k + 1 :])
        for k, equation in enumerate(equations)
        for symbol, value in find_assignments(equation, traits)
        if symbol.name not in fixed_names
    ]
    for symbol, value, others in sorted(candidates, key=lambda c: any(depends_on(other, c[:1]) for other in c[2])):
        if all(_is_substitutable(symbol, other) for other in others):
            remaining = tuple(_substitute_sides(other, symbol, value) for other in others)
            constraints, assignments = split_equations(remaining, fixed_names, traits)
            return constraints, (*assignments, (symbol, value))
    return equations, ()


def _is_substitutable(symbol: Symbol, term: Term) -> bool:
    """False inside a derivative or a moment, which holds `symbol` constant but may vary the symbols of its value."""
    return not depends_on(term, [symbol]) or (
        not isinstance(term, Derivative | Differential | Moment | Covariance)
        and all(_is_substitutable(symbol, child) for child in term.children)
    )


def _substitute_sides(equation: Relation, symbol: Symbol, value: Term) -> Relation:
    if not depends_on(equation, [symbol]):
        return equation
    return Relation(substitute(equation.left, {symbol: value}), "=", substitute(equation.right, {symbol: value}))


class HypothesisSolver:
    """Moves samples onto `equations`, solving for `unknowns` if possible, else for other symbols."""

    def __init__(self, equations: Iterable[Relation], unknowns: Sequence[Symbol]) -> None:
        self.equations, self.unknowns = tuple(dict.fromkeys(equations)), tuple(unknowns)
        self.last_solved: dict[tuple[Relation, ...], tuple[Symbol, ...]] = {}  # the symbols, by constraints
        self.nonlinear: set[tuple[tuple[Relation, ...], tuple[Symbol, ...]]] = set()  # attempts not to repeat
        self.needs_stages = False

    def solve(self, sample: Evaluator) -> Evaluator | None:
        """Return `sample` moved onto the equations, with its fixed names unchanged, or None on failure."""
        if not self.equations:
            return sample
        return sample.bind_cached((self.equations, self.unknowns), lambda: self._compute_changes(sample))

    def _compute_changes(self, sample: Evaluator) -> Values:
        """A symmetric matrix is assigned too, as in A = Q L Qᵀ, unless that gives it a value it may not have."""
        plans = (split_equations(self.equations, sample.fixed_names, t) for t in (FACTORABLE_TRAITS, FREE_TRAITS))
        for constraints, assignments in dict.fromkeys(plans):
            with suppress(Undefined):
                changes = dict(find_structure(constraints).construct(sample))
                changes |= self._solve_in_stages(constraints, sample.bind(changes), sample.fixed_names)
                for symbol, value in assignments:
                    changes[symbol.name] = sample.bind(changes).evaluate(value)
                _check_traits((symbol for symbol, _ in assignments), changes)
                return changes
        raise Undefined

    def _solve_in_stages(
        self, constraints: tuple[Relation, ...], sample: Evaluator, fixed_names: frozenset[str]
    ) -> Values:
        """Solve jointly, or else the smaller constraints first: XᵀZ = 0 before the normal equations of [X, Z]."""
        if len(constraints) < 2:
            return self._solve_jointly(constraints, sample, fixed_names)
        if not self.needs_stages:
            with suppress(Undefined):
                return self._solve_jointly(constraints, sample, fixed_names)
            if fixed_names:
                raise Undefined
        *smaller, _ = sorted(constraints, key=lambda equation: len(get_free_symbols(equation)))
        if not (changes := self._solve_in_stages(tuple(smaller), sample, fixed_names)) and not self.needs_stages:
            raise Undefined
        changes = {**changes, **self._solve_jointly(constraints, sample.bind(changes), fixed_names)}
        self.needs_stages = True
        return changes

    def _solve_jointly(
        self, constraints: tuple[Relation, ...], sample: Evaluator, fixed_names: frozenset[str]
    ) -> Values:
        violated = [e for e in constraints if any(map(sign, _compute_residuals([e], sample)))]
        if not violated:
            return {}
        # Solving for a positive definite symbol that could not be assigned would give it the same rejected value.
        targets = [s for e in constraints for s, _ in find_assignments(e, FACTORABLE_TRAITS)]
        excluded = fixed_names.union(s.name for s in targets if Trait.POSITIVE_DEFINITE in s.traits)
        free = [s for s in find_solvable_symbols(constraints) if s.name not in excluded]
        preferred = [
            tuple(s for s in free if s in self.last_solved.get(constraints, ())),
            tuple(s for s in free if s in self.unknowns),
            tuple(s for s in free if s.shape == SCALAR and not s.traits),
        ]
        subsets = (*combinations(free, k) for k in range(1, len(free) + 1))
        subset_count = MAX_CANDIDATES_WITH_FIXED_NAMES if fixed_names else MAX_CANDIDATES
        for candidate in dict.fromkeys([*preferred, *islice(subsets, subset_count)]):
            is_nonlinear = not fixed_names and (constraints, candidate) in self.nonlinear
            if is_nonlinear or not all(depends_on(equation, candidate) for equation in violated):
                continue
            try:
                changes = solve_for(constraints, sample, candidate)
            except NonlinearError:
                self.nonlinear.add((constraints, candidate))
            except Undefined:
                pass
            else:
                if not fixed_names:
                    self.last_solved[constraints] = candidate
                return changes
        raise Undefined


def solve_for_each_symbol(equations: Sequence[Relation], sample: Evaluator) -> Iterator[Evaluator]:
    """Yield `sample` with `equations` solved for each symbol in turn, skipping those with no linear solution."""
    for symbol in find_solvable_symbols(equations):
        if symbol.name not in sample.fixed_names and all(depends_on(equation, [symbol]) for equation in equations):
            solve = partial(solve_for, equations, sample, [symbol])
            if solved := sample.bind_cached((*equations, symbol), solve):
                yield solved
