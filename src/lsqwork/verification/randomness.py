"""Hypotheses about random variables.

A moment treats a symbol without a distribution as a constant. That is wrong where a hypothesis makes the symbol a
function of a random variable, so such a hypothesis is either unfolded or leaves the claim undecided.
"""

from collections.abc import Sequence
from copy import replace

from lsqwork.numeric import ClaimTester
from lsqwork.numeric.hypothesis_solver import find_assignments
from lsqwork.terms import (
    Covariance,
    Moment,
    Relation,
    Symbol,
    Term,
    compute_degree,
    depends_on,
    make_equation,
    memoize,
    substitute,
    unfold_definitions,
)

REDUNDANCY_SAMPLE_COUNT = 3


def unfold_in_moments(claims: list[Relation], hypotheses: list[Relation]) -> tuple[list[Relation], list[Relation]]:
    """Inside moments, replace each name that a hypothesis such as y = Xβ + u defines from a random variable."""
    definitions = list(_find_random_definitions(hypotheses, _find_variables([*claims, *hypotheses])).values())
    if not definitions:
        return claims, hypotheses

    def unfold_moments(term: Term) -> Term:
        is_moment = isinstance(term, Moment | Covariance)
        return unfold_definitions(term, definitions) if is_moment else term.map(unfold_moments)

    return [claim.map(unfold_moments) for claim in claims], [h.map(unfold_moments) for h in hypotheses]


def has_random_constraint(tester: ClaimTester) -> bool:
    """Whether there is a moment, and a hypothesis on a random variable that neither defines a name nor is redundant."""
    if not (variables := _find_variables([*tester.claims, *tester.hypotheses])):
        return False
    definitions = _find_random_definitions(tester.hypotheses, variables)
    random_symbols = [*variables, *(definition.left for definition in definitions.values())]
    constraints = [h for h in tester.hypotheses if h not in definitions and compute_degree(h, random_symbols)]
    redundancy = replace(tester, claims=constraints, hypotheses=[h for h in tester.hypotheses if h not in constraints])
    return bool(constraints) and (
        any(h.sign != "=" for h in constraints)
        or redundancy.search_generic(REDUNDANCY_SAMPLE_COUNT) != REDUNDANCY_SAMPLE_COUNT
    )


def _find_random_definitions(hypotheses: Sequence[Relation], variables: Sequence[Term]) -> dict[Relation, Relation]:
    """Map each hypothesis that defines a name from `variables` to that definition, with the other names unfolded."""
    definitions: dict[Relation, Relation] = {}
    pending = [h for h in hypotheses if variables and h.sign == "="]
    for hypothesis in pending * len(pending):  # a name may be used before it is defined
        for symbol, value in find_assignments(hypothesis) if hypothesis not in definitions else ():
            value = unfold_definitions(value, list(definitions.values()))
            is_fresh = symbol not in [*variables, *(d.left for d in definitions.values())]
            if is_fresh and compute_degree(value, variables) and not depends_on(value, [symbol]):
                definitions = {h: d.replace(right=substitute(d.right, {symbol: value})) for h, d in definitions.items()}
                definitions[hypothesis] = make_equation(symbol, value)
                break
    return definitions


def _find_variables(terms: Sequence[Term]) -> list[Symbol]:
    return list({*_find_averaged_symbols(term) for term in terms})


@memoize
def _find_averaged_symbols(term: Term) -> frozenset[Symbol]:
    if isinstance(term, Moment | Covariance):
        return frozenset(d.variable for d in term.distributions if isinstance(d.variable, Symbol))
    return frozenset(*_find_averaged_symbols(child) for child in term.children)
