"""Follows the includes of a document, within its root directory."""

import os
import re
from pathlib import Path

from lsqwork.errors import InputError
from lsqwork.markup.macros import MacroExpander
from lsqwork.markup.paths import PathResolver
from lsqwork.markup.source_map import MappedText, SourceMap
from lsqwork.textio import read_text

_PROJECT_FILES = ("_quarto.yml", "_output.yml")


class IncludeLoader:
    """Loads the files that a document includes, and holds its macros. If `paths` is None, no file is read."""

    def __init__(self, paths: PathResolver | None) -> None:
        self.paths, self.sources, self.macros = paths, SourceMap(), MacroExpander(self.load_file)

    def load_file(self, spelling: str, offset: int) -> MappedText | None:
        """Return the file named at `offset`, or None if it is missing, outside the root or already open."""
        parent = self.sources.find_file(offset)
        # LaTeX resolves a path against the main file; Quarto and the subfiles package, against the including file.
        for including_file in (self.sources.files[0], parent) if self.paths else ():
            assert self.paths
            try:
                path = self.paths.resolve_file(os.fspath(including_file.ancestors[-1].parent / spelling)).absolute
            except InputError:
                continue
            if os.path.isfile(path) and path.resolve() not in parent.ancestors:
                name = os.path.normpath(Path(including_file.name or "").parent / spelling)
                return self.sources.add_file(read_text(path), name, (*parent.ancestors, path.resolve()))
        return None

    def expand_macros(self, source: MappedText, is_markdown: bool = False) -> MappedText:
        try:
            return self.macros.expand_text(source, is_markdown)
        except InputError as error:
            file = self.sources.find_file(self.macros.offset)
            raise error.with_location(file=file.name, line=file.locate_offset(self.macros.offset)[0]) from None

    def define_header_macros(self, header: MappedText, loads_project: bool = True) -> None:
        """Record the macros in `header`, which is YAML, and in the .tex files that it names.

        The configuration of a Quarto or bookdown project counts as part of the header.
        """
        offset = header.offsets[0] if header.text else 0
        for name in _PROJECT_FILES if loads_project else ():
            if project_file := self.load_file(name, offset):
                self.define_header_macros(project_file, loads_project=False)
        for match in re.finditer(r"(?m)^\s*#.*|(?<![\w./{-])([\w./-]++(?<=\.tex))", header.text):
            if match[1] and (file := self.load_file(match[1], offset)):
                self.expand_macros(file)
        self.expand_macros(header, is_markdown=True)
