"""Finds the subterms that an author chose to blank in a line of a `{checked}` block."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from itertools import combinations, count

from lsqwork.document import Row
from lsqwork.errors import InputError
from lsqwork.markup.checked_marks import MarkedLine
from lsqwork.notation import Scope, format_term, parse, parse_with_inference
from lsqwork.terms import Add, Highlight, Mul, Symbol, Term


def mark_blanks(rows: Sequence[Row], line: MarkedLine) -> list[Row]:
    """Return `rows` with their `fill_in_sides`. Raises InputError if a blank of `line` is not a subterm."""
    sides = [*(row.left, row.right) for row in rows]
    for text, earlier_count in reversed(line.blanks):  # from the right, so that the counts stay valid
        spellings = _list_spellings(text, [side for side in sides if side])
        for target_index in range(earlier_count, -1, -1):
            indices = count()
            marked = [side and _highlight_match(side, spellings, indices, target_index) for side in sides]
            if marked != sides:
                break
        else:
            raise InputError("handout.blank", text=text)
        sides = marked
    pairs = [(left, right) for left, right in zip(sides[::2], sides[1::2]) if right]
    return [
        replace(row, fill_in_sides=(left, Highlight(right) if line.is_blank else right))
        for row, (left, right) in zip(rows, pairs)
    ]


def _list_spellings(text: str, sides: Sequence[Term]) -> set[str]:
    """Return how `text` prints, with and without the declarations of the symbols in `sides`."""
    scope = Scope({part.name: part for side in sides for part in side.walk() if isinstance(part, Symbol)})
    spellings = set()
    for read in (lambda: parse(text, scope), lambda: parse(text), lambda: parse_with_inference(text).term):
        with suppress(InputError):
            spellings.add(format_term(read(), "plain"))
    return spellings


def _highlight_match(term: Term, spellings: set[str], indices: Iterator[int], target_index: int) -> Term:
    """Highlight match number `target_index`: a subterm, or consecutive operands of a sum or product."""

    def is_target(candidate: Term) -> bool:
        return format_term(candidate, "plain") in spellings and next(indices) == target_index

    if isinstance(term, Highlight):
        return term
    if is_target(term):
        return Highlight(term)
    if isinstance(term, Add | Mul):
        operands = term.children
        for start, end in combinations(range(len(operands) + 1), 2):
            if 1 < end - start < len(operands) and is_target(run := type(term)(operands[start:end])):
                return type(term)((*operands[:start], Highlight(run), *operands[end:]))
    return term.map(lambda child: _highlight_match(child, spellings, indices, target_index))
