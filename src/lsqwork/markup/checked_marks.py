"""The author's marks on a line of a `{checked}` block: a label, `.cited`, and the parts to blank."""

import re
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from lsqwork.markup.displays import BLANK, RELATION
from lsqwork.markup.macros import MacroExpander
from lsqwork.markup.source_map import MappedText

_ATTRIBUTES = re.compile(r"\s*(?:\\label\{[^{}]*\}|\{(?:\s*(?:#[\w.:-]+|\.cited|\.blank))+\s*\})")
_SIGN = re.compile(rf"[<>!~]=|{RELATION}")
_GAP = re.compile(r"&?\s*[=＝]\s*(?:\.{3}|…+|⋯|・{3}|\\[cl]?dots)\s*(?=&?\s*[=＝<>≤≥]|\\[gl]eq?\b|(?:\\\\)?\s*$)")
ARROWS = {"⇔": r"<=>|⇔|\\iff\b|\\Leftrightarrow\b", "⇒": r"=>|⇒|\\implies\b|\\Rightarrow\b"}


class MarkedLine(Struct, frozen=True):
    text: str  # the line that is checked, without its marks
    label: str = ""
    is_cited: bool = False
    is_blank: bool = False  # its entire right side
    blanks: tuple[tuple[str, int], ...] = ()  # the text of each, and how often that occurs earlier in the line
    arrow: str = ""  # which was removed from `text`
    has_added_left: bool = False  # `text` starts with the previous line's right side
    gaps: tuple[int, ...] = ()  # the index of each relation that follows `= ...`, whose steps are filled in


def parse_marks(block: str, macros: MacroExpander) -> Iterator[MarkedLine]:
    """Yield each line of `block` expanded and without marks. A cited line becomes an assumption for later lines."""
    last_side, follows_citation, follows_gap = "", False, False
    for source in block.rstrip().split("\n"):
        line = macros.expand_text(MappedText(source, [0] * len(source)), is_markdown=True).text.replace("\n", " ")
        attributes = "".join(_ATTRIBUTES.findall(line))
        body, *comment = re.split(r"(?=[#＃])", _ATTRIBUTES.sub("", line), maxsplit=1)
        label = re.search(r"(?:\\label\{|#)([^{}\s]+)", attributes)
        blanks = tuple(
            (match[1], _count_occurrences(match[1], body[: match.start()])) for match in BLANK.finditer(body)
        )
        body, is_cited, arrow = BLANK.sub(r"\1", body), ".cited" in attributes, ""
        for sign, pattern in ARROWS.items() if is_cited else ():
            if match := re.match(rf"\s*(?:{pattern})", body):
                body, arrow = body[match.end() :], sign
        *prefixes, suffix = _GAP.split(body)
        gaps = [0] * follows_gap + [_count_signs(prefix) for prefix in accumulate(prefixes)]
        if prefixes:
            body = " ".join([*prefixes, suffix]) if _count_signs(suffix) else " ".join(prefixes)
            comment = comment or ["#"] * (not body.strip())  # a blank line would end the chain
        follows_gap = _count_signs(body) in gaps
        has_added_left = (is_cited or follows_citation) and _SIGN.match(body.lstrip(" &")) is not None
        body = f"{last_side} {body.lstrip(' &')}" if has_added_left else body
        if body.strip():
            last_side, follows_citation = _find_last_side(body), is_cited
        text = "assume " * is_cited + body + "".join(comment)
        yield MarkedLine(
            text,
            label[1] if label else "",
            is_cited,
            ".blank" in attributes,
            blanks,
            arrow,
            has_added_left,
            tuple(gaps),
        )


def _count_occurrences(text: str, prefix: str) -> int:
    pattern = r"\s*".join(map(re.escape, text.split()))
    return len(re.findall(rf"(?<![A-Za-z]){pattern}(?![A-Za-z])", prefix))


def _find_signs(body: str) -> list[re.Match[str]]:
    return [match for match in _SIGN.finditer(body) if not _is_inside_brackets(body[: match.start()])]


def _count_signs(body: str) -> int:
    return len(_find_signs(body))


def _find_last_side(body: str) -> str:
    return body[max((match.end() for match in _find_signs(body)), default=0) :].strip().rstrip("\\")


def _is_inside_brackets(prefix: str) -> bool:
    return sum(map(prefix.count, "([{")) > sum(map(prefix.count, ")]}"))
