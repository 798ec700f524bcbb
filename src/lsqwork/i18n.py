"""Translatable messages. Their text is in `templates/wording/LANGUAGE/AREA.toml`."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "ja")
BUILTIN_TEMPLATES = Path(*import_module("lsqwork.templates").__path__)


class Message:
    """An untranslated message: its key, `AREA.name`, and the values of its `{placeholders}`.

    A value is a string, a number, a term, another message, or a list of those. A formula between dollar
    signs in the wording is parsed with the term values as its names.
    """

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.values) == (other.key, other.values)

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.values!r})"


def get_wording(key: str, language: str = "en", overrides: Path | None = None) -> str:
    """Return the text of `key`, preferring the template directory `overrides`. Raises KeyError if there is none."""
    area, _, name = key.partition(".")
    if overrides and name in (user_wording := _read_wording(overrides, language, area)):
        return user_wording[name]
    return _read_builtin_wording(language, area)[name]


def has_wording(key: str) -> bool:
    area, _, name = key.partition(".")
    return name in _read_builtin_wording("en", area)


@cache
def _read_builtin_wording(language: str, area: str) -> dict[str, str]:
    return _read_wording(BUILTIN_TEMPLATES, language, area)


def _read_wording(directory: Path, language: str, area: str) -> dict[str, str]:
    path = directory / "wording" / language / f"{area}.toml"
    return dict(_flatten_table(tomllib.loads(path.read_text("utf-8-sig")))) if path.is_file() else {}


def _flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten_table(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
