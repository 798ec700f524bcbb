"""Operations on the highlights that mark what a step changed."""

from collections.abc import Callable
from copy import replace

from lsqwork.document import Row
from lsqwork.terms import Element, Highlight, Pow, Term


def strip_highlights(term: Term) -> Term:
    return strip_highlights(term.body) if isinstance(term, Highlight) else term.map(strip_highlights)


def lift_highlights(term: Term) -> Term:
    """Move a highlight from a script, which is too small for it, to the entire power or element."""
    match term:
        case Pow(_, script) | Element(_, (script,)) if script != strip_highlights(script):
            return Highlight(strip_highlights(term))
        case Highlight(body):
            return Highlight(strip_highlights(body))
    return term.map(lift_highlights)


def map_sides(row: Row, transform: Callable[[Term], Term]) -> Row:
    return replace(row, left=row.left and transform(row.left), right=transform(row.right))
