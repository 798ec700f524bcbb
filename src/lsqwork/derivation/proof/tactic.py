"""The tactic that fills in the steps of a claim."""

from lsqwork import limits
from lsqwork.budget import limit_budget
from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.proof.equalities import find_equality_links
from lsqwork.derivation.proof.inequalities import find_inequality_links
from lsqwork.derivation.proof.links import Link, replay_links, reverse_links
from lsqwork.derivation.proof.premises import Premises
from lsqwork.derivation.proof.search import search_links
from lsqwork.derivation.steps import Calc
from lsqwork.errors import DerivationError, UndecidedError
from lsqwork.notation import format_term
from lsqwork.terms import Relation, Term, get_relations


def fill_steps(d: Derivation, start: str | Term, end: str | Term, *lemmas: Relation, sign: str = "=") -> Calc:
    """Find and record the steps from `start` to `end`: two expressions that `sign` relates, or two equations.

    The steps may use the definitions and hypotheses in force, and the derived equations `lemmas`. Raise
    DerivationError if no steps are found.
    """
    start, end = d(start), d(end)
    if (links := _find_links(start, sign, end, Premises(d.context, lemmas))) is None:
        raise UndecidedError("proof.error.no-steps", start=format_term(start), end=format_term(end))
    calc = d.calc(start)
    try:
        return replay_links(calc, links)
    except DerivationError:
        d.sections[-1].items.pop()
        raise


@limit_budget(limits.PROBLEM_WORK)
def _find_links(start: Term, sign: str, end: Term, premises: Premises) -> list[Link] | None:
    """Return unverified steps from `start` to `end`, or None if none are found."""
    if get_relations(start):
        return search_links(start, end, premises)
    match sign:
        case "=":
            return find_equality_links(start, end, premises)
        case "≥":
            return find_inequality_links(start, end, premises)
        case "≤" if links := find_inequality_links(end, start, premises):
            return reverse_links(links)
    return None
