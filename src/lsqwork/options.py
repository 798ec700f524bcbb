"""The options that every report accepts, on the command line and in Python."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, attach_option
from lsqwork.i18n import BUILTIN_TEMPLATES, LANGUAGES

CHOICES = {
    "lang": LANGUAGES,
    "notation": ("strang", "statistics", "prml", "school"),
    "detail": ("brief", "normal", "full"),
    "vectors": ("plain", "bold", "arrow"),
}


class Options(Struct, frozen=True):
    """Report options. The first three affect how a Document is built, and the rest how it is rendered."""

    notation: str | None = None  # None selects the report's default symbols
    detail: str = "normal"
    digits: int | None = None  # None selects the report's default number of significant digits
    lang: str = "en"
    templates: Path | None = None
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    blanks: bool = False
    slides: bool = False
    fragment: bool = False
    symbols: tuple[tuple[str, str], ...] = ()  # the old and the new name of each renamed symbol
    vectors: str | None = None  # None selects the style of the notation

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied, ignoring None. Raises InputError for an invalid name or value."""
        valid_names = list(self.__struct_fields__)
        if invalid_names := [name for name in changes if name not in valid_names]:
            raise InputError("report.error.option", name=invalid_names[0], known=valid_names)
        values = {}
        for name, value in changes.items():
            if value is not None:
                with attach_option(name):
                    values[name] = _parse_option(name, value)
        return replace(self, **values)


def list_template_files(directory: Path | None) -> list[Path]:
    """Return the layout and wording files that rendering can read from a template directory."""
    if directory is None:
        return []
    layouts = (directory / path.relative_to(BUILTIN_TEMPLATES) for path in BUILTIN_TEMPLATES.glob("layout/*"))
    # `**` does not follow links to directories, so the levels are spelled out.
    patterns = ("wording/*/*.toml", "wording/*/lessons/*.toml")
    wording = [*directory.glob(pattern, case_sensitive=False) for pattern in patterns]
    return sorted(path for path in (*layouts, *wording) if path.is_file())


def _parse_option(name: str, value: Any) -> Any:
    if name in CHOICES and value not in CHOICES[name]:
        raise InputError("report.error.choice", name=name, value=str(value), known=list(CHOICES[name]))
    match name:
        case "digits":
            if not str(value).isdecimal() or len(str(value)) > 9 or int(value) < 1:
                raise InputError("report.error.digits", value=str(value), most=limits.SHOWN_DIGITS)
            if int(value) > limits.SHOWN_DIGITS:
                raise LimitError("report.error.digits", value=str(value), most=limits.SHOWN_DIGITS)
            return int(value)
        case "templates":
            if not Path(value).is_dir():
                raise InputError("report.error.no-folder", path=str(value))
            for path in (path for path in list_template_files(Path(value)) if path.suffix == ".toml"):
                try:
                    tomllib.loads(path.read_text("utf-8-sig"))
                except (OSError, ValueError) as error:
                    raise InputError("report.error.template", cause=str(error)).with_location(file=str(path)) from None
            return Path(value).resolve()
        case "only" | "skip":
            return tuple((value if isinstance(value, str) else ",".join(value)).replace(",", " ").split())
        case "symbols":
            return _parse_symbols(value)
    return value


def _parse_symbols(value: str | Mapping[str, str] | Iterable[str | tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Parse "x=I,y=V", a list of such strings or of pairs, or a mapping."""
    pairs: dict[str, str] = {}
    for item in value.items() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else [value]:
        text = "=".join(map(str, item)) if isinstance(item, tuple) else str(item)
        for entry in filter(str.strip, re.split("[,;，、；]", text)):
            old, *new = (name.strip() for name in re.split("[=＝]", entry))
            if len(new) != 1 or not old or not new[0] or pairs.setdefault(old, new[0]) != new[0]:
                raise InputError("report.error.symbols", value=entry.strip())
    return tuple(pairs.items())
