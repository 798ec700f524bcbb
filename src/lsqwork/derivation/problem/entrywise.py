"""Constrained problems that are sums over the entries of one unknown, such as Σ sᵢ² wᵢ² subject to Σ wᵢ = 1."""

from collections.abc import Sequence

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.solving import Solution, get_standard_form_rules, solve_by_elimination
from lsqwork.rules.equations import isolate
from lsqwork.rules.rewriting import make_root_rule
from lsqwork.rules.sums import from_means
from lsqwork.terms import (
    Element,
    Mean,
    Sum,
    Symbol,
    Term,
    compute_degree,
    depends_on,
    get_relations,
    is_complex,
    make_fresh_index,
    make_system,
    substitute,
    unfold_definitions,
)


def find_generic_entry(terms: Sequence[Term], unknowns: Sequence[Symbol]) -> Element | None:
    """Return wⱼ if w is the only unknown and each of `terms` is linear in sums whose i-th summand has only wᵢ."""
    x, total = unknowns[0], Symbol("?")

    def replace_sums(term: Term) -> Term:
        if not isinstance(term, Sum | Mean) or not depends_on(term, [x]):
            return term.map(replace_sums)
        return term if depends_on(substitute(term.body, {Element(x, (term.index,)): total}), [x]) else total

    if unknowns[1:] or x.shape.columns != 1 or is_complex(x):
        return None
    if any(depends_on(term, [x]) or compute_degree(term, [total]) > 1 for term in map(replace_sums, terms)):
        return None
    return Element(x, (make_fresh_index(*terms),))


def solve_by_entry(d: Derivation, equations: Term, entry: Element, multipliers: Sequence[Symbol]) -> Solution | None:
    """Solve the first of `equations` for `entry`, and the constraints that follow it for the `multipliers`."""
    stationarity, *constraints = get_relations(equations)
    d.write(d.get_message("solution.entry", entry=entry))
    formula = d.calc(stationarity).tries(isolate(entry)).relation
    d.write(d.get_message("solution.rest", unknowns=list(multipliers)))
    with d.assuming(formula):
        substitution = make_root_rule("put_in", lambda term: unfold_definitions(term, [formula]))
        calc = d.calc(make_system(constraints)).tries(from_means, substitution, *get_standard_form_rules(multipliers))
        solution = solve_by_elimination(d, calc.term, multipliers)
    return solution and [*solution, formula]
