"""Reads a handout's file, and splits it into front matter and Markdown."""

import os
import re
from collections.abc import Mapping
from copy import replace

from msgspec import Struct
lazy import yaml

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.markup.markdown_math import FRONT_MATTER
from lsqwork.markup.paths import PathResolver
from lsqwork.options import Options
from lsqwork.textio import read_text

BYLINE_KEYS = ("subtitle", "author", "date")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


class HandoutSource(Struct, frozen=True):
    name: str
    paths: PathResolver
    markdown: str  # the front matter is replaced by blank lines, which preserves line numbers
    options: Options
    title: str = ""
    byline: tuple[str, ...] = ()
    front_matter: str = ""


def read_source(
    path: str | os.PathLike[str], root: str | os.PathLike[str] | None, overrides: Mapping[str, object]
) -> HandoutSource:
    """Read the handout at `path`, confined to `root`. The report options in `overrides` replace its own."""
    source = parse_source(read_text(path), os.fspath(path), root)
    return replace(source, options=source.options.with_changes(**overrides))


def parse_source(text: str, name: str, root: str | os.PathLike[str] | None = None) -> HandoutSource:
    """Parse the text of a handout. Unknown front matter keys are ignored, since they may be meant for Quarto."""
    if len(text.encode()) > limits.HANDOUT_BYTES:
        raise LimitError("handout.too-long", limit=limits.HANDOUT_BYTES).with_location(file=name)
    paths = PathResolver.for_document(name, root)
    if not (match := FRONT_MATTER.match(text)):
        return HandoutSource(name, paths, text, Options())
    first_line = text.count("\n", 0, match.start(1)) + 1
    options, metadata = Options(), {}
    try:
        for key, node in _parse_entries(match[1]):
            line = first_line + node.start_mark.line
            if key in ("title", *BYLINE_KEYS):
                metadata[key] = _get_scalar_text(node)
            elif key == "symbols" and isinstance(node, yaml.MappingNode):
                options = options.with_changes(symbols=[tuple(map(_get_scalar_text, pair)) for pair in node.value])
            elif key in Options.__struct_fields__:
                options = options.with_changes(**{key: _parse_value(key, _get_scalar_text(node), paths)})
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError("handout.front-matter").with_location(
            file=name, line=first_line + (mark.line if mark else 0)
        ) from None
    except InputError as error:
        raise error.with_location(file=name, line=line) from None
    markdown = "\n" * match[0].count("\n") + text[match.end() :]
    byline = tuple(metadata[key] for key in BYLINE_KEYS if metadata.get(key))
    return HandoutSource(name, paths, markdown, options, metadata.get("title", ""), byline, match[0])


def _parse_entries(text: str) -> list[tuple[str, yaml.Node]]:
    """Compose the YAML without constructing it, so that a date or `no` remains a string."""
    try:
        root_node = yaml.compose(re.sub(r"(?m)^([\w-]+) *(?:：|:\u3000)\s?", r"\1: ", text), yaml.BaseLoader)
    except RecursionError:
        root_node = None
    if not isinstance(root_node, yaml.MappingNode):
        raise yaml.YAMLError
    return [(str(key.value), node) for key, node in root_node.value if isinstance(key, yaml.ScalarNode)]


def _get_scalar_text(node: yaml.Node) -> str:
    parts = node.value if isinstance(node, yaml.SequenceNode) else [node]
    parts = [_find_name(part) if isinstance(part, yaml.MappingNode) else part for part in parts]
    if not all(isinstance(part, yaml.ScalarNode) for part in parts):
        raise InputError("handout.front-matter")
    return ", ".join(part.value for part in parts).strip()


def _find_name(author: yaml.MappingNode) -> yaml.Node:
    """Return the name of one of Quarto's authors, who may also have an affiliation."""
    return next((value for key, value in author.value if key.value == "name"), author)


def _parse_value(key: str, text: str, paths: PathResolver) -> object:
    if isinstance(getattr(Options(), key), bool):
        if text.lower() not in _BOOLEANS:
            raise InputError("report.error.choice", name=key, value=text, known=["true", "false"])
        return _BOOLEANS[text.lower()]
    if key == "templates":
        return paths.resolve_templates(text)
    return text.partition("-")[0] if key == "lang" else text
