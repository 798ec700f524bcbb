"""The shapes and symmetries that the words of a sheet state, as in "X is n×k" and 「W は対角行列」."""

import re
from collections.abc import Iterator
from copy import replace
from operator import attrgetter

from lsqwork.checker.parser import Chain, Declaration, ParsedSheet, Statement, split_sides
from lsqwork.checker.patterns import expand_fragments, get_pattern, load_data
from lsqwork.checker.segmenter import Keyword, Segment
from lsqwork.notation.token_tables import to_halfwidth
lazy from lsqwork.checker.notes.sentences import read_sentences

_DESCRIPTION = re.compile(
    r"symmetric|diagonal|definite|invertible|対称|対角|正定値|正則"
    r"|(?:\bis|\bbe|\ban?|[はを]) ?\$?\w ?(?:×|\\times|by \w\b)"
)
_BARE_NAME = re.compile(r"(?:^|(?<=[a-z]{2} |.[,.;:] )|(?<=[、。ぁ-ゖ(]))([A-HJ-ZΩΣΦ])(?=\s?[はを]|[ ,.]|$)")
_MISSING_VERB = re.compile(r"(?:with )?(\$[^$]+\$) (?=symmetric|diagonal|positive)")
_CONCLUSION = re.compile(
    r"(?i)^(?:(?!symmetric|diagonal|definite).)*\b(?:so|hence|thus|therefore|show|prove)\b.*(?:symmetric|diagonal|definite)"
    r"|よって|したがって|ゆえに|示"
)
_ORTHONORMAL = re.compile(r"\b([A-Z])\$? ?(?:has orthonormal columns|の列(?:ベクトル)?[はが]正規直交)")
_PROPERTY = re.compile(r"([A-Z])(?:(?:\^\{?\\?[Tt](?:op)?\}?|[ᵀ']) ?(?:= \1|\1 = I\S*)|(?:²|\^2) = \1)")
_STATISTIC = re.compile(r"\b(?:SS[ERT]|[RTE]SS|MS[ER])\b")
_CENTRED = re.compile(r"(?i)(?:variables|data|x and y) (?:are|is) (?:already )?cent(?:re|ere)d")
_get_line_index = attrgetter("line_index")
_SYMMETRIC = {"symmetric", "diagonal", "positive-definite"}


def add_stated_context(sheet: ParsedSheet) -> ParsedSheet:
    """Return `sheet` with the statements that its words make or imply, each before the others of its line."""
    stated = [s for index, line in enumerate(sheet.lines) for s in _read_line(to_halfwidth(line.text), index, sheet)]
    statements = sorted([*stated, *(_assume_description(s, sheet) for s in sheet.statements)], key=_get_line_index)
    return replace(sheet, statements=sorted([*_list_implied_statements(statements), *statements], key=_get_line_index))


def _list_implied_statements(statements: list[Statement]) -> Iterator[Statement]:
    text = "\n".join(statement.text for statement in statements)
    heads = {statement.sides[0].text for statement in statements if isinstance(statement, Chain)}
    yield from (Declaration(f"{name}: scalar", 0) for name in sorted(set(_STATISTIC.findall(text)) - heads))
    for pattern, keyword, template in load_data("implied")["statements"]:
        if not (match := re.search(expand_fragments(pattern, "implied"), text, re.MULTILINE | re.DOTALL)):
            continue
        formula, index = match.expand(template), statements[text.count("\n", 0, match.end())].line_index
        yield Declaration(formula, 0) if keyword == "DECLARE" else _build_chain(formula, index, Keyword[keyword])


def _assume_description(statement: Statement, sheet: ParsedSheet) -> Statement:
    """In "P is a projection, so P² = P", the equation describes P, unless the sheet defines it."""
    if not (isinstance(statement, Chain) and (property_ := _PROPERTY.fullmatch(statement.text))):
        return statement
    is_defined = any(isinstance(s, Chain) and s.sides[0].text == property_[1] for s in sheet.statements)
    text = sheet.lines[statement.line_index].text
    if is_defined or not get_pattern("words", "description").search(text) or re.search("(?i)show|prove|示", text):
        return statement
    return replace(statement, segment=replace(statement.segment, keyword=Keyword.ASSUME))


def _read_line(text: str, index: int, sheet: ParsedSheet) -> Iterator[Statement]:
    if _CENTRED.search(text) and any(re.search("x(?:_i|ᵢ)", s.text) for s in sheet.statements):
        yield from (_build_chain(f"Σ{name}_i = 0", index) for name in "xy")
    if not sheet.segments[index]:
        yield from (_build_chain(f"{name}^T {name} = I", index) for name in _ORTHONORMAL.findall(text))
    if not _DESCRIPTION.search(text) or any(segment.keyword is Keyword.DECLARE for segment in sheet.segments[index]):
        return
    text = re.sub(r"\b(\w) by (\w)\b", r"\1×\2", text)
    prose = _MISSING_VERB.sub(r"\1 is ", text if "$" in text else _BARE_NAME.sub(r"$\1$", text))
    for sentence in read_sentences(prose):
        for name, (rows, columns) in sentence.shapes.items():
            yield Declaration(f"{name}: vector {rows}" if columns == 1 else f"{name}: matrix {rows} x {columns}", index)
        invertible = (name for name, kinds in sentence.properties.items() if "invertible" in kinds)
        yield from (_build_chain(f"{name}^-1 {name} = I", index) for name in invertible)  # which makes it square
        is_conclusion = _CONCLUSION.search(sentence.text)
        for name in (name for name, kinds in sentence.properties.items() if kinds & _SYMMETRIC and not is_conclusion):
            if not any(isinstance(s, Chain) and s.sides[0].text == name for s in sheet.statements):  # not defined
                yield _build_chain(f"{name}^T = {name}", index)


def _build_chain(formula: str, line_index: int, keyword: Keyword = Keyword.ASSUME) -> Chain:
    return Chain(tuple(split_sides(formula, line_index)), Segment(formula, keyword))
