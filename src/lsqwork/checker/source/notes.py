"""Lecture notes in LaTeX, Markdown or a notebook."""

import os
import re
from copy import replace

from lsqwork.checker.source.line import SourceLine
from lsqwork.checker.source.text import join_continued_lines, read_sheet
from lsqwork.markup import ItemKind, read_notes

_STATEMENT_COMMENT = re.compile(r"\s*(?:lsqwork:\s*)?((?:let|assume) .*)", re.S)
_IGNORE_COMMENT = re.compile(r"\s*lsqwork:\s*ignore\b")


def read_note_lines(
    text: str, kind: str, path: str | None = None, root: str | os.PathLike[str] | None = None
) -> list[SourceLine]:
    """Return a line for each item of the notes. Only rows, {checked} blocks and directives have text to check."""
    lines: list[SourceLine] = []
    ignores_next_row = False
    for item in read_notes(text, kind, path, root):
        if item.kind is ItemKind.DISPLAY_ROW:
            lines.append(SourceLine(item.line, item.source, (item.text,), item=item, is_ignored=ignores_next_row))
            ignores_next_row = False
        elif item.kind is ItemKind.SHEET:
            rows = (line for line in read_sheet(item.text) if line.source.strip())
            lines += [replace(line, number=item.line + line.number - 1, item=item) for line in rows]
        elif item.kind is not ItemKind.COMMENT:
            lines.append(SourceLine(item.line, item.source, item=item))
        elif _IGNORE_COMMENT.match(item.text):
            ignores_next_row = not _ignore_rows(lines, item.file, item.line)
        elif (directive := _STATEMENT_COMMENT.match(item.text)) and re.search(
            "[:=~]", directive[1].removeprefix("let")
        ):
            lines += [replace(line, number=item.line, item=item) for line in read_sheet(directive[1])]
    return join_continued_lines(lines)


def _ignore_rows(lines: list[SourceLine], file: str | None, line_number: int) -> bool:
    """Mark the last rows of `lines` that extend to `line_number` of `file`, and return whether there are any."""
    for index in reversed(range(len(lines))):
        line = lines[index]
        if not (
            line.texts and line.item and line.item.file == file and line.number + line.source.count("\n") >= line_number
        ):
            return index < len(lines) - 1
        lines[index] = replace(line, is_ignored=True)
    return bool(lines)
