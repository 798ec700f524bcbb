"""Splits the LaTeX of a display into rows and cells, keeping their source."""

import re

_STRUCTURE = re.compile(r"\\\\(?:\[[-\d.]+[a-z]{2}\])?|\\[A-Za-z]+|\\.|[{}&]")


def find_body(source: str) -> str | None:
    """Return the content of the `aligned` or `gathered` that is all of `source`, other than labels."""
    outside = r"(?:\s|\\label\{[^{}]*\})*"
    match = re.fullmatch(rf"{outside}\\begin\{{(aligned|gathered)\}}(.*)\\end\{{\1\}}{outside}", source, re.DOTALL)
    if not match or re.match(r"(?s)(?:(?!\\begin).)*\\end", match[2]):  # two environments side by side
        return None
    return find_body(match[2]) or match[2]


def split_cells(source: str) -> list[list[str]]:
    """Split `source` into rows of cells. The separators in a group or an environment do not count."""
    rows: list[list[str]] = [[]]
    depth = start = 0
    for token in _STRUCTURE.finditer(source):
        depth += (token[0] in ("{", r"\begin")) - (token[0] in ("}", r"\end"))
        if depth == 0 and token[0].startswith(("&", "\\\\")):
            rows[-1].append(source[start : token.start()])
            rows += [[]] * (token[0] != "&")
            start = token.end()
    rows[-1].append(source[start:])
    return rows


def split_sides(cells: list[str]) -> tuple[str, str]:
    """Return the LaTeX before and after the first alignment point of a row."""
    return (cells[0].strip(), " ".join(cells[1:]).strip()) if len(cells) > 1 else ("", cells[0].strip())
