"""Resolves the references to boxes, sections and tags. The renderer numbers equations and figures."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from lsqwork.document import Document, Figure, Group, Image, Inline, Ref, Row, Tex, walk_document
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.markup.paths import PathResolver
from lsqwork.textio import read_text


class Target(Struct, frozen=True):
    name: Inline  # such as "Theorem 2"
    number: Inline  # such as "2", for \ref


class Citation(Struct, frozen=True):
    """The first use of a reference: its text in the source, and its location."""

    markup: str
    file: str | None
    line: int | None


class References(Struct):
    targets: dict[str, Target] = {}
    citations: dict[Ref, Citation] = {}

    def add_citation(self, label: str, citation: Citation) -> Ref:
        reference = Ref(label, is_bare=re.match(r"\$?\\ref|\\@ref\((?!eq)", citation.markup) is not None)
        self.citations.setdefault(reference, citation)
        return reference

    def resolve_all(self, document: Document, paths: PathResolver) -> Document:
        """Return `document` with the text of each target. Raises InputError for an unknown equation or figure."""
        labels = {part.id for part in walk_document(document) if isinstance(part, Tex | Row | Figure | Image)}

        def resolve(reference: Ref) -> Inline:
            if target := self.targets.get(reference.id):
                return target.number if reference.is_bare else target.name
            if reference.id in labels:
                return reference
            citation = self.citations[reference]
            if re.match(r"\$?\\eqref|@(?:eq|fig)-", citation.markup):
                if chapter := _find_chapter(reference.id, paths):
                    return Message(
                        f"handout.chapter-{'figure' if '@fig' in citation.markup else 'equation'}", title=chapter
                    )
                error = InputError("report.error.reference", id=reference.id)
                raise error.with_location(file=citation.file, line=citation.line)
            return citation.markup  # it may be in another chapter, or not be a reference

        return _map_references(document, resolve)


def _find_chapter(label: str, paths: PathResolver) -> str | None:
    """Return the title of the chapter that defines `label`, if the handout is a chapter of a Quarto book."""
    if not (paths.base_directory / "_quarto.yml").is_file():
        return None
    for path in sorted(paths.base_directory.glob("*.qmd")):
        with suppress(InputError):  # an unreadable chapter, or a link to a file outside the root
            text = read_text(paths.resolve_file(path.name).absolute)
            if re.search(rf"(?:\{{#|label: *){re.escape(label)}(?![\w-])", text):
                return (
                    title[1].strip() if (title := re.search(r'(?m)^(?:# |title: *"?)([^{"\n]+)', text)) else path.stem
                )
    return None


def _map_references(node: Any, resolve: Callable[[Ref], Inline]) -> Any:
    match node:
        case Ref():
            return resolve(node)
        case Group(options=options) if options:  # a report, whose references are its own
            return node
        case Message():
            return Message(node.key, **{name: _map_references(value, resolve) for name, value in node.values.items()})
        case Struct():
            return type(node)(**dict(zip(node.__struct_fields__, _map_references(astuple(node), resolve))))
        case tuple():
            return tuple(_map_references(part, resolve) for part in node)
    return node
