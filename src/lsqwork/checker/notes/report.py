"""Checked notes as report blocks: the problems in the manner of a linter, the counts, and optionally every step."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from lsqwork.checker.report import annotate_line
from lsqwork.checker.results import CheckedLine, CheckedSheet, LineStatus
from lsqwork.document import Block, InlineSequence, Paragraph, Section, Sheet
from lsqwork.i18n import Message
from lsqwork.options import Options


def build_notes_blocks(sheets: Sequence[CheckedSheet], options: Options, lists_steps: bool) -> Iterator[Block]:
    """Yield the wrong steps of `sheets`, the undecided ones unless the detail is brief, and the counts."""
    lines = [line for sheet in sheets for line in sheet.lines if line.status]
    statuses = [LineStatus.WRONG, *[LineStatus.UNDECIDED] * (options.detail != "brief")]
    yield from (_describe_problem(line, options) for status in statuses for line in lines if line.status is status)
    if conventions := {repr(message): message for sheet in sheets for message in sheet.conventions}:
        yield Paragraph((Message("marking.conventions", names=list(conventions.values())),))
    counts = Counter(line.status.value for line in lines)
    summary = Message("notes.counts", **{key: counts[key] for key in ("right", "undecided", "wrong")})
    follows = [Message("notes.follows-count", count=counts["follows"])] if counts["follows"] else []
    yield Paragraph((InlineSequence((summary,), "strong"), *follows))
    for index, (file, group) in enumerate(groupby(lines if lists_steps else (), key=lambda line: line.file), 1):
        steps = Sheet(tuple(annotate_line(line, options) for line in group))
        yield Section(f"notes-{index}", file, (steps,)) if file else steps


def format_location(line: CheckedLine) -> str:
    """Return `file:line:column`. In a notebook it is `file:cell 3:line:column`."""
    parts = (line.file, line.cell and f"cell {line.cell}", line.number, line.column)
    return ":".join(str(part) for part in parts if part)


def _describe_problem(line: CheckedLine, options: Options) -> Paragraph:
    prefix = Message(
        "notes.problem",
        location=format_location(line),
        status=Message(f"report.status.{line.status}"),
        mistake=f" [{line.mistake}]" if line.mistake else "",
    )
    return Paragraph((InlineSequence((prefix, annotate_line(line, options).message or "")),))
