"""Compiles Typst source to PDF or PNG."""

import re
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import typst

from lsqwork.errors import InputError
from lsqwork.report import fonts
from lsqwork.report.atomic_write import write_files

_MISSING_GLYPH = re.compile(r'the text `?"(.*)"`? could not be displayed')


class TypstCompiler(TemporaryDirectory[str]):
    """Compiles in its own directory. Typst reuses the layout of whatever is unchanged since the last call."""

    def __init__(self) -> None:
        super().__init__()
        self._compilers: dict[bool, typst.Compiler] = {}  # by whether they have the system fonts

    def compile_source(self, source: str, files: Mapping[str, bytes], format: str) -> bytes:
        """PDF/A makes a missing glyph an error, and only after that error are the system fonts loaded."""
        settings: dict[str, Any] = {"pdf_standards": "a-2b", "timestamp": 0} if format == "pdf" else {"ppi": 200}
        settings["format"] = format
        contents = {"main.typ": source.encode(), **files}
        write_files({Path(self.name, name): content for name, content in contents.items()})
        for include_system_fonts in (False, True):
            if include_system_fonts not in self._compilers:
                self._compilers[include_system_fonts] = typst.Compiler(
                    Path(self.name, "main.typ"), self.name, _load_fonts(include_system_fonts)
                )
            try:
                return cast(bytes, self._compilers[include_system_fonts].compile(**settings))
            except typst.TypstError as error:
                if not (missing_glyph := _MISSING_GLYPH.search(error.message)):
                    raise InputError("report.error.typst", cause=error.message) from error
                character = missing_glyph[1]
        raise InputError("report.error.glyph", character=character)


# If set, the compiler that successive builds share.
SHARED_COMPILER: ContextVar[TypstCompiler | None] = ContextVar("SHARED_COMPILER", default=None)


def compile_typst(source: str, files: Mapping[str, bytes], format: str = "pdf") -> bytes:
    """Compile `source`, which can read only `files`. Raises InputError if Typst fails."""
    if compiler := SHARED_COMPILER.get():
        return compiler.compile_source(source, files, format)
    with (compiler := TypstCompiler()):
        return compiler.compile_source(source, files, format)


@cache
def _load_fonts(include_system_fonts: bool) -> typst.Fonts:
    return typst.Fonts(include_system_fonts=include_system_fonts, font_paths=[fonts.get_japanese_font_path().parent])
