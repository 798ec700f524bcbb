"""Rewrites the rows and chains of lecture notes into the forms that the checker of derivations reads."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import replace
from functools import lru_cache

from lsqwork.checker.notes.sentences import Sentence, list_base_names
from lsqwork.checker.parser import Chain, Statement, parse_name, split_sides
from lsqwork.checker.segmenter import Keyword, Segment
from lsqwork.checker.source import SourceLine
from lsqwork.errors import InputError
from lsqwork.markup import ItemKind
from lsqwork.notation import Scope, parse
from lsqwork.terms import Symbol, get_free_symbols

DISTRIBUTED_AS = ("~", "∼")
ARGUMENTS = re.compile(r"\s*(?:\\left)?\([^()|]*\)$")
_SIDE_WORDS = re.compile(r"(\()?(?:\\(?:text|mathrm|textrm)\s*\{)?(\()?(?P<word>LHS|RHS|左辺|右辺)(?(2)\))\}?(?(1)\))")
_REASON = re.compile(
    r"(?:\\quad\s*)*(?:(?:\\left)?\(\s*)?(?:\\because|∵).*|\\quad\s*\(\s*\w\s*\\in\b.*|\\quad\s*\\text\{[ -z]*\}$"
    r"|\.?\s*\\quad\s*(?:\\text\{\s*[(（]|\([^=]*\\text\{)[^=]*$"
)
_MOMENT = re.compile(r"(?<![A-Za-z])(?:E|V|[Vv]ar|[Cc]ov)\}*\s*(?:\\left)?[(\[]")
_GIVEN_DESIGN = re.compile(
    r"(?:\\mid|\\middle\s*\||\\vert|(?<!\\)\|)\s*(?:\\\w+\{)*[Xx]\}*(?:_\{?i\}?)?(?:\s*=\s*x(?:_i)?)?\s*(?=(?:\\right)?[)\]])"
)
_SUM_OF_SQUARES = re.compile(
    r"(?:\\[a-z]?frac(?:\{\w+\}|\w){2} ?)?(?:\\sum|(?:\\left)?(?:\\\||\|\||\\l?Vert)).*\^\{?2.*"
    r"|(?:\\left)?\(.*\)(?:\^T|').*"
)
_UNINDEXED_X = re.compile(r"(?<!\\ma)(?<!\\appro)(?<!\\mbo)([xX])(?![pt]|_\{?[ikn]|\^\{\()")
_DESIGN_PRODUCT = re.compile(
    r"[A-Z](?:\^T|'|\^\{-)|(?:[A-Z]|Phi)\}? ?(?:\\(?:wide)?hat\W?)?(?:[xwb]|\\beta|\\theta)(?!_)"
)


def parse_head(statement: Statement) -> str | None:
    """Return the name that `statement` has the form of defining: `Q(a, b) = …` gives `Q`."""
    if not isinstance(statement, Chain) or statement.sides[1].sign not in ("=", *DISTRIBUTED_AS):
        return None
    head = ARGUMENTS.sub("", statement.sides[0].text)
    if statement.sides[1].sign != "=" and "hat" in head:
        return None  # the distribution of an estimate is a claim
    return parse_name(re.sub(r"\^\{?2\}?$", "", head) if re.search(r"sigma|^[sR]\b", head) else head)


@lru_cache(4096)
def list_names(formula: str) -> frozenset[str]:
    """Return the names in `formula` with their accents and labels, but no index: ŷᵢ gives `y_hat`, and β₀ `beta_0`."""
    words = {name for name in list_base_names(formula) if name.isupper() and name[1:]}
    with suppress(InputError):
        symbols = get_free_symbols(parse(formula, Scope().with_symbols(*map(Symbol, sorted(words)))))
        return frozenset(symbol.name for symbol in symbols)
    return list_base_names(formula)


def set_keyword(statement: Statement, keyword: Keyword) -> Statement:
    """Return `statement` with `keyword`, unless it has one, or `keyword` is DEFINE and its first side is no name."""
    if not isinstance(statement, Chain) or statement.segment.keyword is not Keyword.NONE:
        return statement
    is_applicable = keyword is not Keyword.DEFINE or parse_head(statement)
    return replace(statement, segment=replace(statement.segment, keyword=keyword)) if is_applicable else statement


def simplify_row(text: str) -> str:
    """Remove a trailing remark or reason, and the conditioning on a design that every moment of the row has."""
    text = _REASON.sub("", text)
    unconditioned, count = _GIVEN_DESIGN.subn("", text)
    return unconditioned if count == len(_MOMENT.findall(text)) else text


def replace_side_words(lines: Sequence[SourceLine], sentences: Mapping[int, list[Sentence]]) -> Iterator[SourceLine]:
    """Replace LHS and 左辺 by that side of the latest equation that is announced as a theorem or a goal."""
    goal, is_announced = "", False
    for index, line in enumerate(lines):
        for sentence in sentences.get(index, ()):
            is_announced |= sentence.has_cue("goal") or sentence.has_cue("theorem")
            is_announced &= not sentence.has_cue("proof")
            if is_announced and sentence.equations:
                goal = sentence.equations[-1]
        if line.item and line.item.kind is ItemKind.ENVIRONMENT_START:
            is_announced = line.item.name not in ("proof", "solution")
        if not _SIDE_WORDS.search(line.text):
            goal = line.text if line.text and is_announced else goal
        elif split_sides(goal)[1:]:
            line, is_announced = replace(line, texts=(_substitute_sides(line.text, goal),)), False
        yield line


def _substitute_sides(text: str, goal: str) -> str:
    left, *_, right = split_sides(goal)
    return _SIDE_WORDS.sub(lambda match: f"({(left if match['word'] in ('LHS', '左辺') else right).text})", text)


def name_objective(text: str) -> str:
    """Return a sum of squares that stands alone as the definition of the objective, and any other `text` as it is."""
    return f"`objective` = {text}" if _SUM_OF_SQUARES.fullmatch(text) and not split_sides(text)[1:] else text


def is_pointwise_model(chain: Chain, responses: Collection[str]) -> bool:
    """Whether `chain` is a model such as y = ax + b or ŷ = wᵀx, whose x and y are not the data."""
    formula = chain.sides[-1].text
    return (
        (parse_head(chain) or "").removesuffix("_hat") in responses
        and "(" not in chain.sides[0].text
        and bool(_UNINDEXED_X.search(formula))
        and not (_DESIGN_PRODUCT.search(chain.text) or re.search(r"bar|overline|matrix|_\{?i", chain.text))
    )


def index_prediction(model: Chain) -> list[Chain]:
    """Return the definition ŷᵢ = axᵢ + b that the pointwise `model` ŷ = ax + b implies, if it is of that kind."""
    head, formula = model.sides[0], model.sides[-1]
    if "hat" not in head.text or re.search(r"[xX]_|\^T|'|\d\.\d", formula.text):
        return []
    sides = (replace(head, text=f"{head.text}_i"), replace(formula, text=_UNINDEXED_X.sub(r"\1_i", formula.text)))
    return [Chain(sides, Segment("", Keyword.DEFINE))]


def split_chain(chain: Chain) -> list[Chain]:
    """Return the statements that `chain` abbreviates: each of `u ~ N(…) ~ N(…)` is about u."""
    head, *others = chain.sides
    if others[1:] and all(side.sign in DISTRIBUTED_AS for side in others):
        return [replace(chain, sides=(replace(head, line_index=side.line_index), side)) for side in others]
    return [chain]
