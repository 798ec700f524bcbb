"""The exception classes of lsqwork, with translatable messages and source locations."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec import Struct

from lsqwork.i18n import Message, get_wording

EXCERPT_LENGTH = 70  # characters shown on each side of a caret


class Span(Struct, frozen=True):
    """The range `start:end` of the input `text`."""

    text: str
    start: int
    end: int

    def format_caret(self) -> str:
        """Return an excerpt of the text, and a second line with carets under the span."""
        first = max(0, self.start - EXCERPT_LENGTH)
        last = min(self.end, self.start + EXCERPT_LENGTH)
        line = "".join(" " if c.isspace() and c.isascii() else c for c in self.text[first : last + EXCERPT_LENGTH])
        indent, width = get_display_width(line[: self.start - first]), get_display_width(self.text[self.start : last])
        return f"{line}\n{' ' * indent}{'^' * max(1, width)}"


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


class LsqworkError(Exception):
    """An error with a translatable message, given by its wording `key` and `values`, and an optional location."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.detail = Message(key, **values)
        self.file: str | None = None
        self.line: int | None = None
        self.span: Span | None = None
        self.option: str | None = None  # the keyword of the option that caused the error, or that resolves it

    def with_location(self, span: Span | None = None, *, file: str | None = None, line: int | None = None) -> Self:
        """Set the parts of the location that are still unset, and return this error."""
        self.span, self.file, self.line = self.span or span, self.file or file, self.line or line
        return self

    def with_option(self, option: str | None) -> Self:
        """Set `option` unless it is already set."""
        self.option = self.option or option
        return self

    def message(self, language: str = "en", overrides: Path | None = None) -> str:
        """Return the location and the message in `language`, preferring the template directory `overrides`."""

        def format_value(value: object) -> object:
            if isinstance(value, Message):
                values = {name: format_value(inner) for name, inner in value.values.items()}
                return get_wording(value.key, language, overrides).format_map(values)
            return ", ".join(str(format_value(item)) for item in value) if isinstance(value, list) else value

        location = ":".join(str(part) for part in (self.file, self.line) if part)
        caret = "".join(f"\n    {line}" for line in self.span.format_caret().split("\n")) if self.span else ""
        return f"{location and location + ': '}{format_value(self.detail)}{caret}"

    def __str__(self) -> str:
        return self.message()

    def __reduce__(self) -> tuple[object, ...]:
        """Bypass `__init__` when unpickling, since its signature differs between subclasses."""
        return type(self).__new__, (type(self), *self.args), vars(self)


@contextmanager
def attach_option(option: str) -> Iterator[None]:
    """Attach `option` to any LsqworkError raised in the block."""
    try:
        yield
    except LsqworkError as error:
        error.with_option(option)
        raise


class InputError(LsqworkError, ValueError):
    """Invalid input: exit status 2."""


class LimitError(InputError):
    """The input exceeds a limit in `lsqwork.limits`."""


class InternalError(LsqworkError):
    """An unexpected exception, which indicates a bug in lsqwork."""

    exit_status = 70  # EX_SOFTWARE in sysexits.h

    @classmethod
    def from_exception(cls, cause: Exception) -> Self:
        error = cls("classroom.error.fault", cause=repr(cause))
        error.__cause__ = cause
        return error


class DerivationError(LsqworkError):
    """A rule or tactic does not apply, or a step failed verification. No report is written."""


class UndecidedError(DerivationError):
    """A step could be neither confirmed nor refuted."""
