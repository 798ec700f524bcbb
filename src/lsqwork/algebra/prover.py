"""Proofs of equations from hypotheses, by reducing the difference of the sides to zero."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product

import sympy as sp

from lsqwork import limits
from lsqwork.algebra.atoms import (
    Expr,
    UnsupportedTermError,
    clear_denominators,
    expand,
    iter_leaves,
    merge_sums,
    remove_factor,
)
from lsqwork.algebra.calculus import Normalizer
from lsqwork.algebra.diagonal import convert_diagonal_atoms, get_scalar_conditions
from lsqwork.algebra.index_notation import get_entry
from lsqwork.algebra.lemmas import add_inverse_rules, find_determinant_facts, find_entry_facts
from lsqwork.algebra.noncommutative import Word, combine_linearly, get_word_sort_key
from lsqwork.terms import (
    Add,
    Array,
    Block,
    Call,
    Dimension,
    Element,
    Hadamard,
    Inverse,
    Matrix,
    Neg,
    Relation,
    Symbol,
    Term,
    find_index_dimension,
    get_free_indices,
    get_shape,
    is_scalar,
    make_equation,
    make_index_symbol,
    make_number,
)

MAX_ORIENTATIONS = 8  # of the matrix hypotheses as rewrite rules
MAX_MULTIPLICATIONS = 2  # of a goal by an invertible matrix
MAX_COMPARED_ENTRIES = 36  # in an entrywise comparison of matrices


def is_provable(
    claims: Sequence[Relation],
    hypotheses: Sequence[Relation] = (),
    nonzero: Sequence[Term] = (),
    cache: Normalizer | None = None,
) -> bool:
    """Whether `claims` follow from `hypotheses` wherever all terms are defined. False means unproved, not refuted.

    `nonzero` lists nonzero scalars and invertible matrices. `cache` keeps normal forms across calls; no hypothesis
    is stored in it.
    """
    equations = [h for h in hypotheses if h.sign == "="]
    signs = [h for h in hypotheses if h.sign in "<≤>≥" and is_scalar(h.left - h.right)]
    nonzero = [*nonzero, *(h.left - h.right for h in hypotheses if h.sign == "≠" and is_scalar(h.left))]
    cache = cache or Normalizer()
    if not (claims := [claim for claim in claims if not _is_trivial(cache, claim, equations)]):
        return True
    goals, premises = ([Add((r.left, Neg(r.right))) for r in group] for group in (claims, equations))
    with suppress(UnsupportedTermError):
        if _prove_goals(goals, premises, signs, nonzero):
            return True
    relations = [*claims, *equations]
    if any(_needs_entries(subterm) for relation in relations for subterm in relation.walk()):
        indices = [(index, find_index_dimension(r, index)) for r in relations for index in get_free_indices(r)]
        with suppress(UnsupportedTermError):
            by_entry = [[e for r in group for e in _get_entry_differences(r, indices)] for group in (claims, equations)]
            return by_entry != [goals, premises] and _prove_goals(by_entry[0], by_entry[1], signs, nonzero)
    return False


def _needs_entries(term: Term) -> bool:
    return isinstance(term, Element | Matrix | Array | Hadamard) or (isinstance(term, Call) and term.function == "diag")


def _is_trivial(normalizer: Normalizer, claim: Relation, equations: Sequence[Relation]) -> bool:
    """Whether `claim` is an identity or a multiple of one of `equations`, as most claims are."""
    normalizer.budget = limits.EXPANSION
    with suppress(UnsupportedTermError):
        if (left := normalizer.normalize(claim.left)) == (right := normalizer.normalize(claim.right)):
            return True
        goal = left - right
        facts = (expand(normalizer.normalize(r.left) - normalizer.normalize(r.right)).primitive()[1] for r in equations)
        return normalizer.is_zero(goal) or any(expand(goal).primitive()[1] in (fact, expand(-fact)) for fact in facts)
    return False


def are_equal(left: Term, right: Term) -> bool:
    """Whether `left` = `right` is provable without hypotheses."""
    return left == right or is_provable([make_equation(left, right)])


def compute_normal_forms(terms: Sequence[Term]) -> list[object]:
    """Return a hashable key for each term. Terms with the same key are equal."""
    normalizer = Normalizer()

    def compute_key(term: Term) -> object:
        with suppress(UnsupportedTermError):
            return expand(normalizer.normalize(term))
        return term

    return list(map(compute_key, terms))


def _get_entry_differences(relation: Relation, indices: list[tuple[Symbol, Dimension | None]]) -> list[Term]:
    """Return each entry of left − right. A symbolic size uses one free index, reusing those in `indices`."""
    difference, used = Add((relation.left, Neg(relation.right))), get_free_indices(relation)
    axis_indices: list[list[Term]] = []
    for axis, size in enumerate(get_shape(difference)):
        unused = (i for i, index_size in indices if index_size == size and i not in used)
        index = next(unused, make_index_symbol(f"#{axis}{size}"))
        axis_indices.append([make_number(k + 1) for k in range(size)] if isinstance(size, int) else [index])
        used.append(index)
    if len(axis_indices[0]) * len(axis_indices[1]) > MAX_COMPARED_ENTRIES:
        raise UnsupportedTermError
    return [get_entry(difference, row, column) for row, column in product(*axis_indices)]


def _prove_goals(
    goals: Sequence[Term], premises: Sequence[Term], signs: list[Relation], nonzero: Sequence[Term]
) -> bool:
    terms = [*goals, *premises]
    normalizer = Normalizer(signs, any(term.contains(Block) for term in terms))
    remaining = [goal for goal in map(normalizer.normalize, goals) if not normalizer.is_zero(goal)]
    if not remaining:
        return True
    facts: list[tuple[Expr, bool]] = []
    for term in premises:
        with suppress(UnsupportedTermError):
            fact = normalizer.normalize(term)
            facts += normalizer.split_blocks(fact) or [(fact, is_scalar(term))]
    for term in nonzero:
        with suppress(UnsupportedTermError):
            normalizer.normalize(Inverse(term))
    scalars = [fact for fact, scalar in facts if scalar] + find_entry_facts(normalizer, terms)
    choices = [rules for fact, scalar in facts if not scalar and (rules := list(_orient_equation(normalizer, fact)))]
    structural = dict(normalizer.rules)
    for orientation, uses_lemmas in product(islice(product(*choices), MAX_ORIENTATIONS), (True, False)):
        normalizer.rules, normalizer.budget = structural | normalizer.inverse_rules, limits.EXPANSION
        for rule in orientation:
            normalizer.add_rule(*rule)
        with suppress(UnsupportedTermError, RecursionError):
            if uses_lemmas and not add_inverse_rules(normalizer):
                continue
            zeros = scalars + find_determinant_facts(normalizer)
            remaining = [g for g in remaining if not _reduces_to_zero(normalizer, normalizer.reduce_again(g), zeros)]
        if not remaining:
            return True
    return False


def _orient_equation(normalizer: Normalizer, fact: Expr) -> Iterator[tuple[Word, Expr]]:
    """Yield a rewrite rule for each word of `fact` that is not a subword of another."""
    terms = normalizer.get_coefficients(fact)
    for word in sorted(terms, key=lambda w: (len(w) != 1, -len(w), get_word_sort_key(w))):
        is_subword = any(w != word and word in (w[k : k + len(word)] for k in range(len(w))) for w in terms)
        if word and not is_subword and normalizer.is_invertible(terms[word]):
            rest = sp.Add(*(c * normalizer.word_to_expr(w) for w, c in terms.items() if w != word))
            yield word, -rest * normalizer.invert_scalar(terms[word])


def _reduces_to_zero(
    normalizer: Normalizer, goal: Expr, scalars: list[Expr], multiplications: int = MAX_MULTIPLICATIONS
) -> bool:
    """Whether `goal` is zero if `scalars` are, after at most `multiplications` by an invertible matrix."""
    facts = [*map(normalizer.reduce_again, scalars), *sorted(normalizer.critical_pairs, key=sp.default_sort_key)]
    facts = [convert_diagonal_atoms(normalizer, fact) for fact in facts]
    residuals = (
        _eliminate_atoms(normalizer, clear_denominators(condition), facts)
        for condition in get_scalar_conditions(normalizer, goal)
    )
    if all(clear_denominators(merge_sums(residual)) == 0 for residual in residuals):
        return True
    if blocks := normalizer.split_blocks(goal):
        return all(_reduces_to_zero(normalizer, block, scalars, multiplications) for block, _ in blocks)
    words = list(normalizer.get_coefficients(goal))
    products = _iter_invertible_multiples(normalizer, goal, words) if multiplications else ()
    if any(_reduces_to_zero(normalizer, normalizer.reduce(p), scalars, multiplications - 1) for p in products):
        return True
    inner = _remove_common_factors(normalizer, goal) if multiplications == MAX_MULTIPLICATIONS else None
    return inner is not None and _reduces_to_zero(normalizer, inner, scalars, multiplications)


def _remove_common_factors(normalizer: Normalizer, goal: Expr) -> Expr | None:
    """Return G if `goal` is LGR, where L and R are words without inverses and not both empty."""
    words, coefficients = zip(*normalizer.get_coefficients(goal).items())
    original = words
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(w and w[end] == words[0][end] and w[end].name not in normalizer.inverted_matrices for w in words):
            words = tuple(word[rest] for word in words)
    return combine_linearly(zip(coefficients, map(normalizer.word_to_expr, words))) if words != original else None


def _iter_invertible_multiples(normalizer: Normalizer, goal: Expr, words: list[Word]) -> Iterator[Expr]:
    """Yield M·G or G·M for each invertible M. It is zero only if the goal G is."""
    ends = dict.fromkeys((word[end], end) for word in words if word for end in (0, -1))
    inverses = [(factor, end) for factor, end in ends if factor.name in normalizer.inverted_matrices]
    if not inverses and ends:  # the inverse may have cancelled already
        size, factors = next(iter(ends))[0].shape.rows, normalizer.factors.values()
        conformable = [x for x in factors if x.name in normalizer.inverted_matrices and x.shape.rows == size]
        inverses = list(dict.fromkeys((y, 0) for x in conformable for y in (x, x.H)))
    for factor, end in inverses:
        inverted = normalizer.get_inverted_matrix(factor)
        # Cancel the inverse directly, because no rule matches once a 1×1 subword is extracted from the product.
        terms = normalizer.get_coefficients(goal).items()
        cancelled = [(c, normalizer.word_to_expr(w[:-1] if end else w[1:])) for w, c in terms if w and w[end] == factor]
        rest = combine_linearly((c, normalizer.word_to_expr(w)) for w, c in terms if not w or w[end] != factor)
        yield combine_linearly(cancelled) + (rest * inverted if end else inverted * rest)


def _eliminate_atoms(normalizer: Normalizer, goal: Expr, facts: list[Expr]) -> Expr:
    """Solve each fact for an atom in which it is linear and substitute it into `goal`. A multiple of a fact is zero."""
    facts = [clear_denominators(fact) for fact in facts] if goal != 0 else []
    while goal != 0 and (pivot := _find_pivot(normalizer, facts)):
        fact, atom, coefficient = pivot
        facts.remove(fact)
        value = {atom: expand(coefficient * atom - fact) * normalizer.invert_scalar(coefficient)}
        goal, *facts = (clear_denominators(expr.xreplace(value)) for expr in (goal, *facts))
    primitives = {expand(sign * fact).primitive()[1] for fact in facts for sign in (1, -1)} if goal != 0 else ()
    return sp.S.Zero if primitives and expand(goal).primitive()[1] in primitives else goal


def _find_pivot(normalizer: Normalizer, facts: list[Expr]) -> tuple[Expr, Expr, Expr] | None:
    linear = sorted(
        ((fact, *pivot) for fact in facts for pivot in _find_linear_atoms(fact)),
        key=lambda f: len(list(iter_leaves(f[2]))),
    )
    return next((pivot for pivot in linear if normalizer.is_invertible(pivot[2])), None)


@sp.cacheit
def _find_linear_atoms(fact: Expr) -> list[tuple[Expr, Expr]]:
    """Return each atom in which the polynomial `fact` is linear, with its coefficient."""
    linear_atoms = []
    for atom in dict.fromkeys(iter_leaves(fact)):
        terms = [term for term in sp.Add.make_args(fact) if term.has(atom)]
        if atom.is_integer or any(term.as_powers_dict()[atom] != 1 for term in terms):
            continue
        cofactors = [remove_factor(term, atom) for term in terms]
        if not any(cofactor.has(atom) for cofactor in cofactors):
            linear_atoms.append((atom, sp.Add(*cofactors)))
    return linear_atoms
