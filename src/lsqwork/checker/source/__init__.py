"""The first pass: a file's text to `SourceLine`s."""

import os
from enum import StrEnum

from lsqwork.checker.source.line import SourceLine
from lsqwork.checker.source.text import read_sheet
lazy from lsqwork.checker.source.notes import read_note_lines

__all__ = ["SourceKind", "SourceLine", "read_sheet", "read_source"]


class SourceKind(StrEnum):
    SHEET = "sheet"
    LATEX = "tex"
    MARKDOWN = "md"
    NOTEBOOK = "ipynb"


def read_source(
    text: str, kind: SourceKind, path: str | None = None, root: str | os.PathLike[str] | None = None
) -> list[SourceLine]:
    """Return the lines of a sheet, or of notes with the files that `path` includes from the directory `root`."""
    return read_sheet(text) if kind is SourceKind.SHEET else read_note_lines(text, kind, path, root)
