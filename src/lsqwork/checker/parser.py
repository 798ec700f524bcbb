"""The third pass: segments to statements. A chain that runs over several lines becomes one statement.

Sides stay as text here, because how a run of letters is read depends on the names in scope.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import replace

from msgspec import Struct

from lsqwork import limits
from lsqwork.checker.patterns import RELATION, find_outermost, get_pattern
from lsqwork.checker.segmenter import Keyword, Segment, is_english_word, segment_line
from lsqwork.checker.source import SourceLine
from lsqwork.errors import InputError
from lsqwork.notation import canonicalize_name
from lsqwork.notation.token_tables import OPERATOR_SPELLINGS

_NAMED_DERIVATIVE = re.compile(
    r"[∂d]\s*\w+\s*/\s*[∂d]\s*\S+|\\d?frac\{\\partial\s*\w+\}\{\\partial[^{}]*(?:\{\w+\})?\}"
)
_BARE_INTERVAL = re.compile(r"[-−\d.\s]+(?:±|\\pm)(?:[\d.\s×*·()]|\\times)+")  # it only restates numbers
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_TUPLE = re.compile(r"\(((?:[-−]?\d+(?:\.\d+)?, ?)+[-−]?\d+(?:\.\d+)?)\)", re.ASCII)
_POINT = re.compile(r"(?<![\w.(])-?\d+(?:\.\d+)?(?![\d.]*\s?(?:%|\)\s|st|nd|rd|th))", re.ASCII)
_LOSS = re.compile(r"([A-Zfg])\s*(\([^()]*\))?")
_SUBSCRIPTED_LOSS = re.compile(r"([A-Zfg])_\{?([abcdkmpqαβ]|\\?(?:alpha|beta))\}?\s*(?:\([^()]*\))?")


class Side(Struct, frozen=True):
    """One expression of a chain: its text, the relation sign before it, and the index of its `SourceLine`."""

    text: str
    sign: str
    line_index: int


class Chain(Struct, frozen=True):
    """Expressions joined by relations. `segment` is the one that it starts in."""

    sides: tuple[Side, ...]
    segment: Segment

    @property
    def line_index(self) -> int:
        return self.sides[0].line_index

    @property
    def text(self) -> str:
        return " ".join(f"{side.sign} {side.text}" for side in self.sides).strip()


class Declaration(Struct, frozen=True):
    text: str
    line_index: int


class Unparsed(Struct, frozen=True):
    """Text that cannot be checked. `reason` is a key of `marking.undecided`."""

    text: str
    reason: str
    line_index: int


type Statement = Chain | Declaration | Unparsed


class ParsedSheet(Struct, frozen=True):
    """The statements of a sheet, with each line's segments and the numbers that it has in prose."""

    lines: Sequence[SourceLine]
    statements: list[Statement]
    segments: list[list[Segment]]
    prose_numbers: list[list[str]]


def parse_sheet(lines: Sequence[SourceLine], names: Collection[str], has_data: bool, response: str = "") -> ParsedSheet:
    """Segment each line and join the segments into statements. `names` are words that are not prose."""
    sheet, names = ParsedSheet(lines, [], [[] for _ in lines], [[] for _ in lines]), set(names)
    for index, line in enumerate(lines):
        for text in line.texts:
            if len(text) > limits.STATEMENT_LENGTH:
                sheet.statements.append(Unparsed("", "huge", index))
                continue
            segments, numbers = segment_line(text, frozenset(names), has_data, response)
            sheet.segments[index].extend(segments)
            points = [x.lstrip("-") for segment in segments if has_data for x in find_point_in_words(segment, response)]
            sheet.prose_numbers[index].extend(number for number in numbers if number not in points)
            # In "y = 16.2 when x = 10", the point comes first.
            for segment in sorted(
                segments, key=lambda s: not (has_data and s.lead.strip() in ("when", "at", "for", "if"))
            ):
                names.update(_find_new_words(segment))
                _append_segment(sheet.statements, segment, index)
    statements: list[Statement] = []
    chains = (s for s in sheet.statements if isinstance(s, Chain) and s.segment.keyword is not Keyword.GUESS)
    written = {number for chain in chains for number in _NUMBER.findall(chain.text)}
    for statement in sheet.statements:
        if isinstance(statement, Chain) and statement.segment.keyword is Keyword.GUESS and not statement.sides[2:]:
            numbers = _NUMBER.findall(f"{statement.segment.lead} {statement.sides[1].text}")
            if (
                not all(_is_rounding_of_any(number, written) for number in numbers) or "[[" in statement.text
            ):  # otherwise it only restates
                statements.append(statement)
                loose = sheet.prose_numbers[statement.line_index]
                loose[:] = [number for number in loose if number not in numbers]
        elif isinstance(statement, Chain) and _BARE_INTERVAL.fullmatch(statement.text):
            sheet.prose_numbers[statement.line_index].extend(_NUMBER.findall(statement.text))
        else:
            statements.append(statement)
    return replace(sheet, statements=list(_normalize_derivatives(statements)))


def _is_rounding_of_any(number: str, written: Collection[str]) -> bool:
    decimal_places = len(number.partition(".")[2])
    return number in written or any(
        decimal_places and f"{float(other):.{decimal_places}f}" == number for other in written
    )


def parse_name(text: str) -> str | None:
    """Return the canonical name that `text` spells, or None if it is not one name."""
    text = re.sub(r"\^\s*\{?\s*(?:\*|\\ast|\\star)\s*\}?$|\*$", "_star", text)
    if not re.search(r"[\w}]\s+[\w\\]", re.sub(r"\\[A-Za-z]+\s+|`.*`", "", text)):
        with suppress(InputError):
            return canonicalize_name(text)
    return None


def find_point_in_words(segment: Segment, response: str) -> list[str]:
    """Return the 6 of "for a car of 6 years, ŷ = …": the number or tuple in the words before a value of `response`."""
    head = RELATION.split(segment.text)[0]
    is_response = re.fullmatch(rf"(?:ln|log\d*)?\W*(?:y|{re.escape(response)})\W*", head)
    if not (is_response or get_pattern("words", "prediction").search(head)):
        return []
    if coordinates := _TUPLE.search(segment.lead):
        return coordinates[1].replace("−", "-").replace(" ", "").split(",")
    return numbers if len(numbers := _POINT.findall(segment.lead)) == 1 else []


def split_sides(text: str, line_index: int = 0) -> list[Side]:
    """Split `text` at its outermost relation signs."""
    signs = find_outermost(RELATION, text)
    starts, ends = [0, *(sign.end() for sign in signs)], [*(sign.start() for sign in signs), len(text)]
    canonical_signs = ["", *(OPERATOR_SPELLINGS.get(sign[0], "~") for sign in signs)]
    return [Side(text[start:end].strip(), sign, line_index) for start, end, sign in zip(starts, ends, canonical_signs)]


def _append_segment(statements: list[Statement], segment: Segment, index: int) -> None:
    first, *others = sides = split_sides(segment.text, index)
    if segment.keyword is Keyword.DECLARE:
        statements.append(Declaration(segment.text, index))
    elif segment.keyword is Keyword.UNREADABLE:
        statements.append(Unparsed(segment.text, "prose", index))
    elif not segment.label and _is_end_of_phrase(first.text, segment.lead, others[0].text if others else ""):
        phrase = re.split(r"[,;:、。]\s*(?![^()]*\))", f"{segment.lead.rstrip()} {first.text}".replace("`", ""))[
            -1
        ].strip()
        statements.append(Chain((replace(first, text=f"`{phrase}`"), *others), segment))
    elif first.text:
        statements.append(Chain(tuple(sides), segment))
    elif statements and isinstance(previous := statements[-1], Chain):
        statements[-1] = replace(previous, sides=(*previous.sides, *others))
    else:
        statements.append(Unparsed(segment.text, "nothing-above", index))


def _is_end_of_phrase(head: str, lead: str, working: str) -> bool:
    """Whether the first side is really a phrase, as in "the cost at 45 = …" and "the cost (in yen) = …"."""
    if head[:1] == "`":
        return bool(get_pattern("words", "other_quantity").search(lead))
    if head.isalpha() and head.islower() and is_english_word(head) and not re.search(r"[^\W\d]", working):
        return not get_pattern("words", "neutral").search(lead)
    if not head:
        is_call = re.search(r"[^\W\d]{2}.*\)\s*$|[A-Za-z]\.\s*$", lead)
        return bool(
            is_call or (re.search(r"[^\W\d]{2}\s*$", lead) and not get_pattern("words", "continuation").search(lead))
        )
    return bool(
        re.fullmatch(r"[\d.]+(?:e-2| (?:[a-z]{2,}|[sh]|[kmM°]?[NVAWJC]))?", head)
        and re.search(r"(?i)\b(?:at|for|in|of|on|after|[a-z]+(?<!ce|es|so|nd|en|us|re|se))\s*$", lead)
    )


def _find_new_words(segment: Segment) -> Iterator[str]:
    """A word that the sheet declares or defines is no longer prose."""
    separator = ":" if segment.keyword is Keyword.DECLARE else "="
    for part in segment.text.split(";"):
        heads = part.partition(separator)[0].split(",") if separator in part else []
        yield from (head.strip() for head in heads if head.strip().isalpha())


def _normalize_derivatives(statements: list[Statement]) -> Iterator[Statement]:
    """After a loss Q, read `Q_a` as ∂Q/∂a and `Q(a, b)` as Q. Split `∂Q/∂a = ∂Q/∂b = 0` in two."""
    has_arguments: dict[str, bool] = {}
    for statement in statements:
        if not isinstance(statement, Chain):
            yield statement
            continue
        if not statement.sides[1:]:
            yield Unparsed(statement.text, "no-relation", statement.line_index)
            continue
        head, *others = statement.sides
        if (loss := _LOSS.fullmatch(head.text)) and re.search(r"²|\^\{?2|\*\*2", others[0].text):
            has_arguments.setdefault(loss[1], bool(loss[2]))
        subscripted = _SUBSCRIPTED_LOSS.fullmatch(head.text)
        if (
            subscripted
            and subscripted[1] in has_arguments
            and (subscripted[2] in others[0].text or others[0].text == "0")
        ):
            head = replace(head, text=f"∂{subscripted[1]}/∂{subscripted[2]}")
        sides = [head, *others]
        for name in (name for name in "DSEJLFf" if has_arguments.get(name) is False):
            call = re.compile(rf"(?<![A-Za-z\\]){name}\((?:[a-zα-ω],? ?)+\)")
            sides = [replace(side, text=call.sub(name, side.text)) for side in sides]
        *derivatives, last = sides
        if last.text == "0" and derivatives[1:] and all(_NAMED_DERIVATIVE.fullmatch(s.text) for s in derivatives):
            yield from (replace(statement, sides=(replace(side, sign=""), last)) for side in derivatives)
        else:
            yield replace(statement, sides=tuple(sides))
