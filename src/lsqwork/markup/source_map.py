"""Text that keeps the source position of each character through macro expansion and substitution."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import LimitError

type Replacement = str | Callable[[re.Match[str]], str | slice]


class MappedText(Struct, frozen=True):
    """A string, and for each character its offset in a SourceMap."""

    text: str
    offsets: Sequence[int]

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls("".join(part.text for part in parts), [*part.offsets for part in parts])

    def __getitem__(self, span: slice) -> MappedText:
        return MappedText(self.text[span], self.offsets[span])

    def get_group(self, match: re.Match[str], group: str | int = 0) -> MappedText:
        """Return a group of a match in `text`."""
        return self[slice(*match.span(group))]

    def insert_at(self, index: int, text: str) -> MappedText:
        """Return new `text` that has the position of the character at `index`."""
        return MappedText(text, [self.offsets[index]] * len(text))

    def strip(self) -> MappedText:
        return self[len(self.text) - len(self.text.lstrip()) : len(self.text.rstrip())]

    def substitute(self, pattern: str | re.Pattern[str], replacement: Replacement) -> MappedText:
        """Replace each match by a literal string, or by the string or slice of `text` that a function returns."""
        parts, end = [], 0
        for match in re.finditer(pattern, self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            parts += [
                self[end : match.start()],
                self[new] if isinstance(new, slice) else self.insert_at(match.start(), new),
            ]
            end = match.end()
        return MappedText.join([*parts, self[end:]]) if parts else self


class SourceFile(Struct, frozen=True):
    """A file or notebook cell. `ancestors` are its own path and those of the files that include it."""

    name: str | None
    cell: int | None
    ancestors: tuple[Path, ...]
    lines: Sequence[str]
    line_offsets: Sequence[int]

    def locate_offset(self, offset: int) -> tuple[int, int]:
        """Return the line and column of `offset`, counting from 1."""
        line = bisect_right(self.line_offsets, offset, hi=len(self.lines))
        return line, offset - self.line_offsets[line - 1] + 1


class SourceMap(Struct):
    """The files of one document, which occupy consecutive ranges of offsets."""

    files: list[SourceFile] = []
    line_count: int = 0

    def add_file(self, text: str, name: str | None, ancestors: tuple[Path, ...], cell: int | None = None) -> MappedText:
        """Register `text`, and return it with its offsets. Raises LimitError if the document is then too long."""
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        start, lines = self.files[-1].line_offsets[-1] if self.files else 0, text.split("\n")
        self.line_count += len(lines)
        if self.line_count > limits.SHEET_LINES or start + len(text) > limits.TEXT_BYTES:
            raise LimitError("markup.too-long", lines=limits.SHEET_LINES, characters=limits.TEXT_BYTES).with_location(
                file=name
            )
        line_offsets = list(accumulate((len(line) + 1 for line in lines), initial=start))
        self.files.append(SourceFile(name, cell, ancestors, lines, line_offsets))
        return MappedText(text, range(start, start + len(text)))

    def find_file(self, offset: int) -> SourceFile:
        return self.files[bisect_right(self.files, offset, key=lambda file: file.line_offsets[0]) - 1]
