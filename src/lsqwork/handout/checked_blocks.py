"""Converts the checked lines of a `{checked}` block to chains."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from typing import Protocol

from lsqwork.document import Block, Chain, Inline, Paragraph, Row
from lsqwork.errors import InputError, LsqworkError, Span
from lsqwork.handout.blanks import mark_blanks
from lsqwork.handout.typefaces import Typefaces
from lsqwork.i18n import Message
from lsqwork.markup.checked_marks import ARROWS, MarkedLine
from lsqwork.terms import Relation
lazy from lsqwork.derivation.proof.explanation import explain_claim
lazy from lsqwork.verification import Context

_ASSUME = re.compile(r"(?i)(?:assume|suppose)(?: that)?:?|仮定[:：]?")
_DEFINE = re.compile(r"(?i)(?:let|define):?")


class CheckedLine(Protocol):
    """The attributes of a checker result line that a handout uses."""

    number: int
    source: str
    status: str
    message: Inline | None
    rows: tuple[Row, ...]
    claims: tuple[tuple[Relation, Context] | None, ...]
    lead: str
    remark: str


class CheckError(LsqworkError):
    """A line is wrong (exit status 1) or undecided (3), so the handout is not built."""

    exit_status = 1


def raise_unless_right(lines: Sequence[CheckedLine], fence_line: int, format_message: Callable[[Inline], str]) -> None:
    """Raise CheckError for the first wrong line, or else the first undecided one."""
    for status, exit_status in (("wrong", 1), ("undecided", 3)):
        for line in lines:
            if line.status == status:
                error = CheckError(f"handout.{status}", why=format_message(line.message or ""))
                error.exit_status, text = exit_status, line.source.strip()
                raise error.with_location(Span(text, 0, len(text)), line=fence_line + line.number)


def build_chains(
    lines: Sequence[CheckedLine], marks: Sequence[MarkedLine], fence_line: int, parse_text: Callable[[str], Inline]
) -> Iterator[Block]:
    """Yield blocks. A trailing comment becomes a reason; leading text or a comment line becomes a paragraph."""
    has_blanks = any(mark.blanks or mark.is_blank for mark in marks)
    typefaces = Typefaces.from_source("\n".join(mark.text.partition("#")[0] for mark in marks))
    rows: list[Row] = []
    for line in lines:
        comment = line.remark.strip().lstrip("#＃").strip()
        mark = marks[line.number - 1]
        is_assumption = _ASSUME.fullmatch(line.lead.strip()) is not None
        is_keyword = is_assumption or _DEFINE.fullmatch(line.lead.strip())
        sentence = comment if not line.rows else "" if mark.is_cited or is_keyword else line.lead.strip()
        if arrow := next((sign for sign, pattern in ARROWS.items() if re.fullmatch(pattern, sentence)), ""):
            mark, sentence = replace(mark, arrow=arrow), ""
        if rows and (sentence or not line.source.strip()):
            yield Chain(tuple(rows))
            rows = []
        if sentence:
            yield Paragraph((parse_text(sentence),))
        try:
            if line.rows:
                reason = Message("rules.assume") if is_assumption and not comment and not mark.is_cited else None
                new_rows = _apply_marks(line.rows, mark, reason or parse_text(comment))
                new_rows = [replace(row, is_answer=line.status != "given") for row in new_rows]
                new_rows = mark_blanks(new_rows, mark) if has_blanks else new_rows
                rows += (typefaces.style_row(row, mark.text) for row in _fill_gaps(new_rows, line, mark))
            elif mark.label or mark.is_cited or mark.blanks:
                raise InputError("handout.no-equation")
        except InputError as error:
            raise error.with_location(line=fence_line + line.number) from None
    if rows:
        yield Chain(tuple(rows))


def _apply_marks(line_rows: Sequence[Row], mark: MarkedLine, reason: Inline) -> list[Row]:
    rows = list(line_rows)
    rows[0] = replace(rows[0], left=None if mark.has_added_left else rows[0].left, arrow=mark.arrow or rows[0].arrow)
    if mark.is_cited:  # the line may have several rows, and none was checked
        rows = [replace(row, reason=Message("handout.cited")) for row in rows]
        reason = Message("handout.cited-with-reason", reason=reason) if reason else ""
    rows[-1] = replace(rows[-1], reason=reason or rows[-1].reason, id=mark.label, is_numbered=bool(mark.label))
    return rows


def _fill_gaps(rows: Sequence[Row], line: CheckedLine, mark: MarkedLine) -> Iterator[Row]:
    """Yield `rows`, with the steps that lead to each one that follows `= ...`. Raise InputError if none are found."""
    for index, (row, claim) in enumerate(zip(rows, line.claims)):
        if index not in mark.gaps:
            yield row
            continue
        if not (found := explain_claim(*claim) if claim else []):
            raise InputError("proof.error.gap")
        first, *others = (
            *found[:-1],
            replace(row, left=None, arrow="", sign=found[-1].sign, reason=row.reason or found[-1].reason),
        )
        yield from (replace(first, left=row.left, arrow=row.arrow), *others)
