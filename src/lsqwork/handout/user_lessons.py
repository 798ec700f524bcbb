"""Loads the lessons in a user's Python file. Only the caller names that file: a handout's text cannot."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any
lazy import runpy
lazy import traceback

from lsqwork.errors import InputError, LsqworkError


def load_lessons(path: str | os.PathLike[str]) -> dict[str, Callable[[Any], None]]:
    """Run the file at `path`, and return its public functions of one parameter by name.

    Raises InputError if the file fails or has none. The lessons also raise InputError for their own exceptions.
    """
    name = os.path.expanduser(path)
    if not os.path.isfile(name):
        raise InputError("tables.file.missing").with_location(file=name)
    with _convert_exceptions(name):
        namespace = runpy.run_path(name)
    lessons: dict[str, Callable[[Any], None]] = {
        key: _convert_exceptions(name)(value)
        for key, value in namespace.items()
        if isinstance(value, FunctionType) and value.__code__.co_filename == name and not key.startswith("_")
        if value.__code__.co_argcount - len(value.__defaults__ or ()) == 1
    }
    if not lessons:
        raise InputError("handout.no-lessons").with_location(file=name)
    return lessons


@contextmanager
def _convert_exceptions(file: str) -> Iterator[None]:
    """Give an exception the innermost line of `file` that it passed through."""
    try:
        yield
    except (Exception, SystemExit) as cause:
        lines = [line for frame, line in traceback.walk_tb(cause.__traceback__) if frame.f_code.co_filename == file]
        line = lines[-1] if lines else getattr(cause, "lineno", None)
        if isinstance(cause, LsqworkError):
            raise cause.with_location(file=file, line=line) from None
        error = InputError("handout.lessons", cause=f"{type(cause).__name__}: {cause}")
        raise error.with_location(file=file, line=line) from cause
