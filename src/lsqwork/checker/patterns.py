"""The data files of the checker, with their regular expressions compiled on first use."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lsqwork.notation.token_tables import OPERATOR_SPELLINGS

_RELATION_SPELLINGS = sorted(
    (text for text, sign in OPERATOR_SPELLINGS.items() if sign in "=≈≠<≤>≥"), key=len, reverse=True
)
_DISTRIBUTED_AS = r"(?:~|∼|\\sim\b)(?=\s*(?:\\(?:mathcal|mathrm|text|operatorname)|[N(tFχ]|\\chi|\\left))"
RELATION = re.compile(
    "|".join([*(re.escape(s) + "(?![A-Za-z])" * s[-1].isalpha() for s in _RELATION_SPELLINGS), _DISTRIBUTED_AS])
)
TRAILING_OPERATOR = re.compile(r"(?:[-+−=≈≒×·/]|\\times|\\cdot)\s*$")


@cache
def load_data(name: str) -> dict[str, Any]:
    """Return the contents of `data/NAME.toml`."""
    return tomllib.loads(Path(__file__).with_name("data").joinpath(f"{name}.toml").read_text("utf-8"))


def expand_fragments(pattern: str, name: str = "patterns") -> str:
    """Replace each `<fragment>` in `pattern` by its definition in the data file `name`."""
    fragments = load_data(name)["fragments"]
    return re.sub(rf"(?<!\?P)<({'|'.join(fragments)})>", lambda m: expand_fragments(fragments[m[1]], name), pattern)


@cache
def get_pattern(table: str, key: str) -> re.Pattern[str]:
    """Return the expression at `table.key` in patterns.toml."""
    return re.compile(expand_fragments(load_data("patterns")[table][key]))


@cache
def _compile_rewrites(key: str) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(expand_fragments(old)), new) for old, new in load_data("patterns")["rewrites"][key]]


@lru_cache(4096)  # each trial, and each edit of a sheet, meets the same texts
def apply_rewrites(text: str, key: str) -> str:
    """Apply the list `rewrites.KEY` of patterns.toml to `text`."""
    for pattern, replacement in _compile_rewrites(key):
        text = pattern.sub(replacement, text)
    return text


def compute_depths(text: str) -> list[int]:
    """Return the number of open brackets at each character. A bracket itself counts as outside."""
    depths, depth = [], 0
    for index, character in enumerate(text):
        depth = max(0, depth - (character in ")]}⟩" or text.startswith("\\end", index)))
        depths.append(depth)
        depth += character in "([{⟨" or text.startswith("\\begin", index)
    return depths


def find_outermost(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Return the matches of `pattern` that start outside all brackets."""
    matches = list(pattern.finditer(text))
    depths = [*compute_depths(text), 0] if matches else []
    return [match for match in matches if not depths[match.start()]]
