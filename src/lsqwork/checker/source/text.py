"""Plain-text sheets."""

import re
from copy import replace

from lsqwork.checker.patterns import RELATION, TRAILING_OPERATOR, get_pattern
from lsqwork.checker.source.line import SourceLine
from lsqwork.notation.token_tables import to_halfwidth

MAX_JOINED_LINES = 60
_MATRIX_ROW = re.compile(r"[\[|(]([-−\d./,;\s]+)[\]|)]\s*$")
_LEADING_OPERATOR = re.compile(r"\s*(?:\\q?quad\s*|\{\}\s*)*(?:\+|[-−](?![->]|\s*[A-Za-z]{4}))")


def read_sheet(text: str) -> list[SourceLine]:
    """Return the lines of `text`, with their comments separated."""
    lines = []
    for number, source in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff").rstrip()), 1):
        body, *comment = get_pattern("layout", "comment").split(source, maxsplit=1)
        lines.append(SourceLine(number, source, (body,) * bool(body.strip()), "".join(comment).strip()))
    return join_continued_lines(lines)


def join_continued_lines(lines: list[SourceLine]) -> list[SourceLine]:
    """Move the rest of a matrix, or of a formula that is broken at an operator, to its first line."""
    lines = list(lines)
    for first in range(len(lines)):
        for index in range(first + 1, min(first + MAX_JOINED_LINES, len(lines))) if lines[first].text else ():
            if not (text := _join_texts(lines[first].text, lines[index].text.strip())):
                break
            lines[first], lines[index] = replace(lines[first], texts=(text,)), replace(lines[index], texts=())
    return lines


def _join_texts(text: str, following: str) -> str | None:
    if (lower := _MATRIX_ROW.match(following)) and "=" in text and (upper := _MATRIX_ROW.search(text)):
        return text[: upper.start()] + f"[{upper[1]}; {lower[1]}]".replace(",", " ")
    if not _is_continued(to_halfwidth(text), to_halfwidth(following)):
        return None
    is_row = text.count("[") - text.count("]") == 1 and re.search(r"\d\s*$", text) and re.match(r"[-−]?\d", following)
    return f"{text}; {following}" if is_row else f"{text} {following}"


def _is_continued(text: str, following: str) -> bool:
    if not (following and (RELATION.search(text) or "[" in text or "\\begin" in text)):
        return False
    start = RELATION.split(following)[0]
    if text.count("[") > text.count("]") or text.count("\\begin") > text.count("\\end"):
        return start == following or start.count("]") > start.count("[") or "\\end" in start
    ends_in_operator = TRAILING_OPERATOR.search(text) and re.search(r"\w", text)
    return bool(ends_in_operator or (_LEADING_OPERATOR.match(following) and start == following))
