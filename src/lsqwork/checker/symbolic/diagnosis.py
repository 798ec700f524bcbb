"""The mistake in a relation between letters: a buggy rule that reproduces it, and a single edit that corrects it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from lsqwork.checker.buggy_rules import inject_errors, list_corrections
from lsqwork.checker.numeric.rounding import are_equal
from lsqwork.checker.symbolic.environment import Environment, is_confirmed
from lsqwork.errors import InputError
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.numeric import Counterexample, Undefined, evaluate
from lsqwork.numeric.linalg import Values
from lsqwork.terms import (
    Apply,
    Covariance,
    Derivative,
    Element,
    Mean,
    Moment,
    Mul,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_relations,
    get_shape,
    is_scalar,
    make_product,
    substitute,
)
from lsqwork.verification import Context

MAX_ATTEMPTS = 200  # for one relation
LONG_RELATION = 60  # nodes


class Diagnosis(NamedTuple):
    mistake: str | None = None
    correction: Relation | None = None


def list_edits(relation: Relation, count: Term | None) -> Iterator[tuple[str, Relation]]:
    """Yield (mistake id, relation) for each single edit, on the right first. A sum has `count` terms."""
    yield from ((name, relation.replace(right=term)) for name, term in list_corrections(relation.right, count))
    yield from ((name, relation.replace(left=term)) for name, term in list_corrections(relation.left, count))


def diagnose_relation(
    relation: Relation,
    environment: Environment,
    context: Context,
    counterexample: Counterexample | None,
    needs_correction: bool = False,
) -> Diagnosis:
    """Return the mistake in a false or ill-shaped `relation`, and the relation after one edit that makes it hold.

    With `needs_correction`, a mistake is only named if there is such an edit.
    """
    values = {symbol.name: value for symbol, value in counterexample.values.items()} if counterexample else {}

    defined_values = _evaluate_defined_names(relation, environment, values)

    def is_correct(candidate: Relation) -> bool:
        with suppress(InputError, Undefined):
            candidate = get_relations(resolve_identity_sizes(candidate))[0]
            if _is_false_at(candidate, defined_values):  # one evaluation rules out most candidates
                return False
            candidate = environment.unfold_term(candidate)
            get_shape(candidate)  # a definition may have made it ill-shaped
            return not _is_false_at(candidate, values) and is_confirmed(candidate, context)
        return False

    sums = (part for part in environment.unfold_term(relation).walk() if isinstance(part, Sum | Mean))
    count = next((part.upper if isinstance(part, Sum) else part.count for part in sums), None)
    edits = list_edits(relation, count)
    # In a long relation, the edits before the signs could use up the attempts or the budget.
    edits = iter(sorted(edits, key=lambda edit: edit[0] != "sign")) if relation.node_count > LONG_RELATION else edits
    mistake, correction = next((edit for edit in islice(edits, MAX_ATTEMPTS) if is_correct(edit[1])), (None, None))
    if needs_correction and not correction:
        return Diagnosis()
    symmetric = assume_symmetry(environment.unfold_term(relation)) if isinstance(relation.left, Derivative) else None
    if symmetric and is_confirmed(symmetric[1], Context()):
        return Diagnosis("assumed_symmetric", correction)
    errors = (
        (name, term)
        for name, term in inject_errors(environment.unfold_term(relation.left))
        if name not in ("sign", "dropped_factor_2")
    )
    rule = next((name for name, term in islice(errors, MAX_ATTEMPTS) if is_correct(relation.replace(left=term))), None)
    if not (rule or mistake):
        factor_edits = islice(_list_factor_edits(relation, environment.unfold_term(relation)), MAX_ATTEMPTS)
        return Diagnosis(*next((edit for edit in factor_edits if is_correct(edit[1])), ()))
    return Diagnosis(rule or mistake, correction)


def _is_false_at(relation: Relation, values: Values) -> bool:
    with suppress(KeyError):
        if values and relation.sign == "=":
            return not are_equal(evaluate(relation.left, values), evaluate(relation.right, values))
    return False


def _evaluate_defined_names(relation: Relation, environment: Environment, values: Values) -> Values:
    """Return `values` with those of the defined names of `relation`, or none if a value cannot stand for a formula."""
    if not values or any(isinstance(part, Derivative | Moment | Covariance | Apply) for part in relation.walk()):
        return {}
    with suppress(KeyError, InputError, Undefined):
        defined = (symbol for symbol in get_free_symbols(relation) if symbol in environment.definitions)
        return {**values, **{symbol.name: evaluate(environment.unfold_term(symbol), values) for symbol in defined}}
    return {}


def _is_design(matrix: Symbol, relation: Relation) -> bool:
    """The X of XᵀXw = Xy is square only because a transpose is missing."""
    has_gram = any((matrix.T, matrix) in pairwise(get_factors(part)) for part in relation.walk())
    return has_gram and (matrix.name in ("X", "Phi") or (matrix.name == "A" and len(get_free_symbols(relation)) > 2))


def _list_factor_edits(relation: Relation, unfolded: Term) -> Iterator[tuple[str, Relation]]:
    """Yield (mistake id, relation) with one name removed from a product on the right, or inserted into it."""

    def list_names(term: Term) -> list[Term]:
        factors = (f for part in term.walk() if isinstance(part, Mul) for f in part.factors)
        return [f for f in factors if isinstance(f, Symbol | Element | Mean)]

    names = dict.fromkeys([*list_names(relation), *list_names(unfolded)])
    sites = (part for part in relation.right.walk() if isinstance(part, Mul | Sum))
    for site in dict.fromkeys(part.body if isinstance(part, Sum) else part for part in (*sites, relation.right)):
        factors = get_factors(site)
        products = [("extra_factor", (*factors[:k], *factors[k + 1 :])) for k, f in enumerate(factors) if f in names]
        positions = range(len(factors) + 1)
        products += [
            ("dropped_factor", (*factors[:k], name, *factors[k:]))
            for name in names
            for k in (positions[:1] if is_scalar(name) else positions)
        ]
        for mistake, product in products:
            right = _replace_subterm(relation.right, site, make_product(product))
            if set(get_free_indices(right)) <= set(get_free_indices(relation)):
                yield mistake, relation.replace(right=right)


def _replace_subterm(term: Term, old: Term, new: Term) -> Term:
    """Unlike `substitute`, let `new` refer to the indices that are bound around `old`."""
    return new if term == old else term.map(lambda child: _replace_subterm(child, old, new))


def assume_symmetry(relation: Relation) -> tuple[list[Symbol], Relation] | None:
    """Return the square matrices of `relation` other than a design, and the relation with them declared symmetric."""
    squares = [
        s
        for s in get_free_symbols(relation)
        if s.shape.rows == s.shape.columns != 1 and Trait.SYMMETRIC not in s.traits and not _is_design(s, relation)
    ]
    declared: dict[Term, Term] = {
        symbol: symbol.replace(traits=symbol.traits | {Trait.SYMMETRIC}) for symbol in squares
    }
    return (squares, get_relations(substitute(relation, declared))[0]) if squares else None
