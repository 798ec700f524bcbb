"""Reads notes of any kind into items."""

import os
from pathlib import Path

import msgspec

from lsqwork.errors import InputError
from lsqwork.markup.items import NotesItem
from lsqwork.markup.paths import PathResolver
from lsqwork.textio import attach_filename
lazy from lsqwork.markup.collector import ItemCollector
lazy from lsqwork.markup.latex import read_latex
lazy from lsqwork.markup.markdown import read_markdown

KINDS_BY_SUFFIX = frozendict(
    {".tex": "tex", ".md": "md", ".markdown": "md", ".qmd": "md", ".rmd": "md", ".ipynb": "ipynb"}
)


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def read_notes(
    text: str, kind: str, path: str | os.PathLike[str] | None = None, root: str | os.PathLike[str] | None = None
) -> list[NotesItem]:
    """Return the items of a document and of the files that it includes, in reading order.

    Args:
        text: The content of the document.
        kind: The value in KINDS_BY_SUFFIX for the lower-case suffix of its file.
        path: Its file. If this is None, no included file is read.
        root: The directory to which included files are confined. The default is the working directory if that
            contains `path`, else the directory of `path`.

    Raises:
        InputError: A notebook is not valid, a macro's argument is not closed, or a limit is exceeded.
    """
    name = None if path is None else os.fspath(path)
    collector = ItemCollector(None if name is None else PathResolver.for_document(name, root))
    ancestors = (Path(name).expanduser().resolve(),) if name else ()
    with attach_filename(name):
        if kind != "ipynb":
            (read_latex if kind == "tex" else read_markdown)(
                collector.sources.add_file(text, name, ancestors), collector
            )
            return collector.items
        for number, cell in enumerate(_decode_cells(text), 1):
            if cell.cell_type == "markdown":
                read_markdown(collector.sources.add_file("".join(cell.source), name, ancestors, number), collector)
    return collector.items


def _decode_cells(text: str) -> list[_Cell]:
    try:
        return msgspec.json.decode(text.removeprefix("\ufeff"), type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError("markup.notebook", cause=str(error)) from None
