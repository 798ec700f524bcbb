"""Samples outside general position: small or equal sizes, singular values, and each branch of a hypothesis."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from flint import fmpq

from lsqwork.numeric.constructions import find_structure
from lsqwork.numeric.evaluator import Evaluator
from lsqwork.numeric.hypothesis_solver import HypothesisSolver, find_solvable_symbols, solve_for_each_symbol
from lsqwork.numeric.linalg import Value
from lsqwork.numeric.sampling import Sampler, find_constants
from lsqwork.terms import (
    ZERO,
    Call,
    Identity,
    Relation,
    Symbol,
    Term,
    Trait,
    compute_degree,
    get_factors,
    get_free_symbols,
    is_scalar,
    make_equation,
)

FULL_RANK_TRAITS = frozenset({Trait.POSITIVE, Trait.POSITIVE_DEFINITE, Trait.ORTHONORMAL})
STRUCTURE_TRAITS = frozenset({Trait.SYMMETRIC, Trait.HERMITIAN, Trait.DIAGONAL, Trait.TRIANGULAR})


def generate_small_sizes(sampler: Sampler, base: Evaluator) -> Iterator[Evaluator | None]:
    """Yield samples with all sizes 1, 2 or 3, with each size 1 or 2, and with each pair of sizes equal."""
    sizes = sampler.get_sizes(base)
    variants = [dict.fromkeys(sizes, size) for size in (2, 1, 3)]
    variants += [sizes | {name: size} for name in sizes for size in (2, 1)]
    variants += [sizes | {first: sizes[second]} for first, second in combinations(sizes, 2)]
    for items in dict.fromkeys(tuple(variant.items()) for variant in variants if variant):
        yield sampler.draw(0, dict(items))


def generate_branches(constraints: Sequence[Relation], sampler: Sampler, base: Evaluator) -> Iterator[Evaluator | None]:
    """Yield samples with one symbol fixed on a branch of the constraints, such as c = 0 for a c = b c."""
    nonlinear = [
        e
        for e in constraints
        if compute_degree(e, [s for s in get_free_symbols(e) if not s.traits & {Trait.SIZE, Trait.INDEX}]) > 1
    ]
    yield from _generate_singular_values(nonlinear, base)
    for symbol in find_structure(tuple(constraints)).idempotent:
        yield base.bind({symbol.name: base.evaluate(Identity(symbol.shape.rows))})
    yield from solve_for_each_symbol(nonlinear, base) if len(nonlinear) > 1 else ()
    # At size 1, an eigenvalue equation such as XᵀXv = λv has a linear solution other than v = 0.
    smallest = sampler.draw(0, dict.fromkeys(sampler.size_names, 1)) if nonlinear else None
    for equation in nonlinear:
        yield from solve_for_each_symbol([equation], base)
        yield from solve_for_each_symbol([equation], smallest) if smallest else ()
        for factor in _find_common_factors(equation):
            branch = [make_equation(factor, ZERO) if e == equation else e for e in constraints]
            yield HypothesisSolver(branch, ()).solve(base)
        for symbol in find_solvable_symbols([equation]):
            if is_scalar(symbol) and not symbol.traits and 1 < compute_degree(equation, [symbol]) < np.inf:
                # The linear solver finds no root of a polynomial, so try the constants that it contains.
                for value in dict.fromkeys([fmpq(1), *find_constants(equation)]):
                    yield from (base.bind({symbol.name: root}) for root in (value, -value))


def _find_common_factors(equation: Relation) -> list[Term]:
    """Return the scalar factors at whose zeros both sides of `equation` are zero."""
    sides = [get_factors(side) for side in (equation.left, equation.right) if side != ZERO]
    candidates = [*factors for factors in sides if len(factors) > 1]
    return [f for f in dict.fromkeys(candidates) if is_scalar(f) and all(f in factors for factors in sides)]


def generate_discontinuities(terms: Sequence[Term], base: Evaluator) -> Iterator[Evaluator | None]:
    """Yield samples at which the argument of `pinv` or `rank` loses rank, or that of `sign` is zero."""
    calls = dict.fromkeys(subterm for term in terms for subterm in term.walk() if isinstance(subterm, Call))
    if any(call.function in ("pinv", "rank") for call in calls):
        yield from _generate_singular_values(terms, base)
    for call in calls:
        if call.function in ("pinv", "rank", "sign"):
            yield from solve_for_each_symbol([make_equation(call.body, ZERO)], base)


def _generate_singular_values(terms: Sequence[Term], base: Evaluator) -> Iterator[Evaluator | None]:
    """Yield `base` with each symbol rank-deficient or zero, where its declaration allows that."""
    for symbol in dict.fromkeys([*get_free_symbols(term) for term in terms]):
        if symbol.traits & {Trait.SIZE, Trait.INDEX, Trait.FUNCTION, *FULL_RANK_TRAITS}:
            continue
        value = base.values[symbol.name]
        if isinstance(value, np.ndarray):
            yield base.bind_cached((symbol, "singular"), {symbol.name: _reduce_rank(symbol, value)}.copy)
        yield base.bind_cached((symbol, "zero"), {symbol.name: value * fmpq(0)}.copy)


def _reduce_rank(symbol: Symbol, array: Value) -> Value:
    """Return a matrix with a dependent row and column, or a constant vector, whose variance is zero."""
    array = array.copy()
    if 1 in array.shape:
        array[:] = array[0, 0]
    elif symbol.traits & STRUCTURE_TRAITS:
        array[-1] = array[:, -1] = fmpq(0)
    else:
        array[-1] = array[0]
        array[:, -1] = 2 * array[:, 0]
    return array
