"""The lexer. Declared names determine how a run of letters such as `bxbar` is split."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from copy import replace
from string import ascii_letters

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, Span
from lsqwork.notation import token_tables as tables
from lsqwork.terms import ACCENTS


class Token(Struct, frozen=True):
    kind: str  # number, ones, word, function, accent, over, begin, close, end, or the operator itself
    text: str
    start: int
    end: int
    has_leading_space: bool = False


_FONTS, _BOLD_FONTS, _WORD_FONTS, _LAYOUT, _LAYOUT_WITH_ARGUMENT = (
    "|".join(words.split())
    for words in (tables.FONTS, tables.BOLD_FONTS, tables.WORD_FONTS, tables.LAYOUT, tables.LAYOUT_WITH_ARGUMENT)
)
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_IID = r"(?:\s*(?:i\.?i\.?d|ind)\b\.?)?"
# In LaTeX `~` is a space, so it is a relation only before a distribution: N(…), (0, V), t(…), F(…) or χ².
_TILDE = rf"""~{_IID}(?=\s*(?:(?:\\math\w+\s*\{{?)?N(?:ormal)?\}}?(?:_\w)?\s*(?:\\left)?\(
    |(?:\\left)?\((?:[^()=]|\([^()]*\)){{1,200}},|(?<=\s)(?:[tF][(_]|χ|\\?chi)))"""
_SIGNS = "|".join(
    re.escape(sign) + ("(?![A-Za-z])" if sign[-1].isalpha() and sign[0] == "\\" else "")
    for sign in sorted(tables.OPERATOR_SPELLINGS, key=len, reverse=True)
)
_PATTERN = re.compile(
    rf"""(?P<tilde>{_TILDE}|\\sim[_^]{_GROUP})
    |(?P<space>[\s\u200b\ufeff]+|\\[,;:!> ]|~(?!=)|\\(?:left|right)\.|(?<=\\\\)\[[0-9.]+(?:pt|mm|em|ex)\]
        |\\(?:{_LAYOUT_WITH_ARGUMENT})\*?{_GROUP}|\\(?:{_LAYOUT})(?![A-Za-z]))
    |\\(?:overset|underset|stackrel)\s*{_GROUP}\s*(?:\{{\s*(?P<annotated>[=~]|\\[a-z]+)\s*\}}|(?P<unbraced>=|\\sim))
    |(?P<ones>\\(?:{_BOLD_FONTS})\s*(?:\{{\s*1\s*\}}|1(?![0-9.]))|\{{\\bf\s*1\s*\}})
    |\\(?:{_WORD_FONTS})\*?\s*\{{\s*(?P<upright>[A-Za-z]{{2,}})\s*\}}
    |\\(?:{_FONTS})\*?\s*\{{\s*(?P<styled>\\?[^\W_]+)\s*\}}
    |(?P<font>\\(?:{_FONTS})(?![A-Za-z])|np\.(?:linalg\.)?)
    |(?P<number>(?:[0-9]+\.[0-9]+|[0-9]+\.(?![.A-Za-z])|[0-9]+|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<times>(?<=[0-9)][ ])[xX](?=[ ](?:[0-9](?!_)|\([-−0-9.+ ]+\)))|(?<=[0-9)])[xX](?=[0-9][0-9.]))
    |(?P<vulgar>[½⅓⅔¼¾⅕⅙⅛])
    |(?P<label>`[^`]+`)
    |(?P<kanji>(?:[{tables.KANJI}]|(?<=[ァ-ヺ])ー)+)
    |(?P<left>(?:\{{\s*\}}\s*|(?<![^\s(=+])(?:(?<![\w)}}]\s)|(?=\^t[A-Za-z(])))\^\s*(?:[tT]|\{{\s*(?:\\math\w\w\{{[tT]\}}|(?:\\rm\s*)?[tT])\s*(?:\\!)?\}}))
    |(?P<dot>\.[TH](?![a-z]))
    |\\begin\{{(?P<begin>(?:[pbBv]|small)?matrix|array)\}}(?:(?<=array\}})\{{[lcr|: ]*\}})?
    |\\end\{{(?P<close>(?:[pbBv]|small)?matrix|array)\}}
    |(?P<sign>{_SIGNS})
    |\\(?P<command>[A-Za-z]+)
    |(?P<letters>[A-Za-z]+)
    |(?P<superscript>[{"".join(tables.FROM_SUPERSCRIPT)}]+)
    |(?P<subscript>[{"".join(tables.FROM_SUBSCRIPT)}]+)
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_MATRIX_SUFFIX = re.compile(r"\s*(?:[),}|]|$|\^\{?-1|⁻¹|\\right)")  # after which Σ cannot be a summation sign
_SPLIT_WORD = re.compile(rf"d[A-Za-z]|S[xy]{{2}}|[ijkl]+|\w+(?:{'|'.join(ACCENTS)})")  # \mathrm{dx} is not one name
_SUMMAND = re.compile(r"_\{?[ijk]\b|\s*\(?\s*[a-z](?:_\{?[ijk]|\^\{?2|[xy]?\s*(?:=|[-−]\s*\\bar))")


def tokenize(text: str, declared: Collection[str]) -> list[Token]:
    """Split `text` into tokens, the last of which has the kind "end".

    `declared` holds the declared names, their bases, and `x[]` for each array x. Raises InputError for an unknown
    symbol, and LimitError if `text` is too long.
    """
    if len(text) > limits.EXPRESSION_LENGTH:
        raise LimitError("maths.too-long", limit=limits.EXPRESSION_LENGTH)
    tokens: list[Token] = []
    has_leading_space = False
    for match in _PATTERN.finditer(tables.to_halfwidth(text)):
        if match.lastgroup == "space":
            has_leading_space = True
            continue
        for token in _convert_match(match, text, declared):
            tokens.append(replace(token, has_leading_space=True) if has_leading_space else token)
            has_leading_space = False
    return [*tokens, Token("end", "", len(text), len(text), True)]


def _convert_match(match: re.Match[str], source: str, declared: Collection[str]) -> Iterator[Token]:
    group = match.lastgroup or ""
    text = match[group]

    def make_token(kind: str, text: str = "") -> Token:
        return Token(kind, text or kind, match.start(), match.end())

    def tokenize_nested(text: str) -> Iterator[Token]:
        try:
            yield from (make_token(inner.kind, inner.text) for inner in tokenize(text, declared)[:-1])
        except InputError as error:
            error.span = Span(source, *match.span())
            raise

    match group:
        case "font":
            pass
        case "upright" if _is_upright_name(text, declared):
            yield make_token("word", text)
        case "styled" | "upright" | "annotated" | "unbraced":
            yield from tokenize_nested(text.replace("~", "∼"))
        case "tilde":
            yield make_token("∼")
        case "ones" | "number" if group == "ones" or source[match.start() : match.end()] in "𝟏𝟙𝟭":
            yield make_token("ones", "1")
        case "number" | "begin" | "close":
            yield make_token(group, text.replace("−", "-"))
        case "label":
            yield make_token("word", source[match.start() : match.end()])
        case "kanji":
            yield make_token("word", text if text in declared else f"`{text}`")
        case "times":
            yield make_token("*")
        case "vulgar":
            yield from tokenize_nested(f"({unicodedata.normalize('NFKC', text)})")
        case "command" if text in ("underbrace", "overbrace"):
            yield make_token("brace")
        case "command" if text == "Sigma" and text not in declared and _SUMMAND.match(match.string, match.end()):
            yield make_token("Σ")
        case "command" | "other" if (
            text in ("Pi", "Π") and "Pi" not in declared and _SUMMAND.match(match.string, match.end())
        ):
            yield make_token("∏")
        case "left":
            yield make_token("ᵗ")
        case "dot":
            yield make_token("'" if text == ".T" else "†")
        case "sign":
            is_declared = "Sigma" in declared and source[match.end() : match.end() + 1] not in (*"_ᵢⱼₖ",)
            is_letter = text == "Σ" and (is_declared or _MATRIX_SUFFIX.match(source, match.end()))
            yield make_token("word", "Sigma") if is_letter else make_token(tables.OPERATOR_SPELLINGS[text], text)
        case "command" if text in tables.ACCENT_COMMANDS:
            yield make_token("over", tables.ACCENT_COMMANDS[text])
        case "command" if text in tables.GREEK or text in tables.VARIANTS:
            yield make_token("word", tables.VARIANTS.get(text, text))
        case "command" if text in tables.FUNCTIONS:
            yield make_token("function", tables.FUNCTIONS[text])
        case "letters":
            yield from _split_letter_run(text, match.start(), declared)
        case "superscript" | "subscript":
            operator, table = ("^", tables.FROM_SUPERSCRIPT) if group == "superscript" else ("_", tables.FROM_SUBSCRIPT)
            inner = tokenize_nested(text.translate(str.maketrans(table)))
            yield from (make_token(operator), make_token("{"), *inner, make_token("}"))
        case "other" if text == "√":
            yield make_token("function", "sqrt")
        case "other" if all(map(_is_letter_or_accent, characters := unicodedata.normalize("NFD", text))):
            for c in characters:
                accent = tables.COMBINING.get(c)
                yield make_token("accent", accent) if accent else make_token("word", tables.LETTER_NAMES.get(c, c))
        case _:
            raise InputError("maths.unknown-sign", sign=match[0]).with_location(Span(source, *match.span()))


def _is_letter_or_accent(character: str) -> bool:
    return character in tables.LETTER_NAMES or character in tables.COMBINING or character in ascii_letters


_WORDS = {*tables.GREEK, *tables.FUNCTIONS, *tables.KEYWORDS, *ACCENTS} - {"xi"}  # `xi` is xᵢ unless declared
_WHOLE_WORDS = ("prod", "rank", "Rank", "Corr")  # not split from `product` or `ranking`
_MAX_WORD_LENGTH = 30


def _is_upright_name(word: str, declared: Collection[str]) -> bool:
    """Whether the `word` in `\\mathrm{…}` is a new name, such as RSS, and not a known word or a product."""
    is_product = len(word) == 2 and not word.isupper() and all(letter in declared for letter in word)
    return not (word in _WORDS or is_product or _SPLIT_WORD.fullmatch(word))


def _split_letter_run(run: str, start: int, declared: Collection[str]) -> Iterator[Token]:
    segments: list[str] = []
    rest = run
    while rest:
        prefixes = (rest[:k] for k in range(min(len(rest), _MAX_WORD_LENGTH), 1, -1))
        words = (word for word in prefixes if _is_word(word, declared) and (word == run or word not in _WHOLE_WORDS))
        segments.append(next(words, rest[0]))
        rest = rest[len(segments[-1]) :]
    for segment in [run] if segments[1:] and _is_single_name(run, segments, declared) else segments:
        if segment in declared:
            kind, text = "word", segment
        elif segment in tables.FUNCTIONS:
            kind, text = "function", tables.FUNCTIONS[segment]
        elif segment in tables.KEYWORDS:
            kind, text = tables.KEYWORDS[segment], segment
        else:
            kind, text = "accent" if segment in ACCENTS else "word", segment
        yield Token(kind, text, start, start := start + len(segment))


def _is_word(word: str, declared: Collection[str]) -> bool:
    if word in ("mu", "nu", "pi") and word not in declared:  # they may be pᵢ, m·u or n·u
        return "p[]" not in declared if word == "pi" else not (word[0] in declared and "u" in declared)
    return word in declared or word in _WORDS


def _is_single_name(run: str, segments: list[str], declared: Collection[str]) -> bool:
    """Whether undeclared letters form one name (`height`) rather than a product (`abxi`)."""
    undeclared_count = sum(len(segment) == 1 and segment != "i" and segment not in declared for segment in segments)
    is_pronounceable = len(segments) == len(run) >= 4 and re.search("[aeou]", run[1:])
    return run[1:].islower() and undeclared_count >= (2 if is_pronounceable else 4)
