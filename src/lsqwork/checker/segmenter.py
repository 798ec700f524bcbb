"""The second pass: a line to its mathematics and the words around it. No text is discarded."""

import re
from collections.abc import Collection, Iterator
from copy import replace
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import groupby, pairwise

from msgspec import Struct

from lsqwork.checker.labels import get_label_formula, quote_labels
from lsqwork.checker.patterns import (
    RELATION,
    TRAILING_OPERATOR,
    apply_rewrites,
    compute_depths,
    find_outermost,
    get_pattern,
    load_data,
)
from lsqwork.notation.token_tables import FUNCTIONS, GREEK, KEYWORDS, to_halfwidth

_MATHEMATICAL_WORDS = {*GREEK, *FUNCTIONS, *KEYWORDS, "corr", "resid", "prod", "rank"}
_NUMBER = re.compile(r"(?<![A-Za-z_^{\d.α-ω\u0302])\d+(?:\.\d+)?(?:\s?\\?%)?")
_ENDS_IN_OPERATOR = re.compile(r"(?:[-+−=≈≒×·*/^_Σ∑√÷]|\\times|\\cdot|\\sum)\s*$")
_STARTS_WITH_OPERATOR = re.compile(r"\s*(?:[=≈≒+×·*/^÷]|[-−]\s)")
_AUGMENTED_MATRIX = re.compile(r"(?:^|(?<=[→⇒~>:]))\s*\[((?:[-−\d./\s,]+\|[-−\d./\s]+;?)+)\]\s*$")
_NUMERIC_RESULT = (
    r"\s*[(\[]?[-−ー]?[\d.]+(?:\s*(?:±|\+/?-|\\pm|,)\s*[\d.]+[)\]]?)?(?:\s*(?:[×*]|\\times)\s*10\^\S+|e-?\d+)?"
)
_SIGN_CONDITION = re.compile(r"(?:λ|\\?lambda|w_?\{?[iᵢ]\}?)\s*(?:>=?|≥|≧|\\geq?)\s*0")
_LABEL_AS_SUBJECT = re.compile(r"(`[^`]*`)(?:(?: [a-z]+){0,3} (?:is|was|will be|would be)|は[^=は]*[てと]、?) *$")
_STARTS_WITH_ARITHMETIC = re.compile(r"[-−\d.\s()+*×÷·/²^√]+=")
_LEADING_NOUN = re.compile(r"([^\W\d]{2,})(?: (?=[^\W\d]\w?\s*[=≈])|(?=`))")
_NONZERO = re.compile(r"\\?[^\W\d]+\s*(?:[>≠]|!=|\\neq?)\s*0")
_QUALIFYING_WORDS = ("with", "where", "for", "ただし")
_LABEL_WITH_UNIT = re.compile(r"(`[^`]*`)\s*\((\w+)\)(?=\s*:)")  # "residuals (V):", where V is a column
_UNIT_AFTER_ARITHMETIC = re.compile(r"(?<=\d) +[A-Za-zμ°]+(?:/[A-Za-z]+)+$")  # km/s/Mpc
_GAUSS_BRACKET = re.compile(r"(?<![EV])(?<!\d )\[([A-Za-z]{1,4})\](?=\s*(?:[-+−^²/[)]|=\s*\d))")  # [xy] is Σxy
_SHORT_WORD = re.compile(r"[A-Za-z](?:[aeiou][a-z]|[a-z][aeou])|[AEIOUaeiou][b-v]{2}")
_BETWEEN_WORDS = re.compile(
    r"(?:^|[,.:] )\0 (?:`|[a-z]{2,}\b(?![_^(]))|(?:[a-z]{3}|['’]s)(?<!sum) \0(?: \w|[,.:]|$)"
)  # \0 is the word itself
_INTERVAL = re.compile(r"[(\[][^,]*,[^,]*[)\]]")
_PROSE = "\0"  # masks a character that is not mathematics


class Keyword(Enum):
    """What the words around a statement say that it is."""

    NONE = auto()
    DECLARE = auto()
    DEFINE = auto()
    ASSUME = auto()
    GUESS = auto()  # the words may state this, as "at x = 3 the cost is 8.75" states ŷ ≈ 8.75
    UNREADABLE = auto()  # the words change its meaning, as in "44 over 30"


class Segment(Struct, frozen=True):
    """One piece of mathematics, with the words before it (`lead`) and after it (`remark`).

    `label` holds the words that name its first side, such as `slope` in "the slope is b = 2".
    """

    text: str
    keyword: Keyword = Keyword.NONE
    label: str = ""
    lead: str = ""
    remark: str = ""


@lru_cache(4096)  # an edit of a sheet changes one line
def segment_line(
    text: str, names: frozenset[str], has_data: bool, response: str = ""
) -> tuple[list[Segment], list[str]]:
    """Return the statements in `text`, and the numbers in it that are part of no statement.

    `names` are the words that are mathematics on this sheet, such as the names of columns. `response` is one of those.
    """
    text = _to_halfwidth(text)
    if declaration := get_pattern("words", "declaration").match(text):
        return [Segment(declaration[1].strip(), Keyword.DECLARE)], []
    text = apply_rewrites(text, "markup")
    if has_data:
        text = _AUGMENTED_MATRIX.sub(_format_system, apply_rewrites(text, "fit_signs"))
        text = _GAUSS_BRACKET.sub(lambda m: f" sum({m[1]})" if set(m[1]) <= {*names, "x", "y"} else m[0], text)
        text = _compile_fitted_response(response).sub("ŷ", text) if response else text
    text = quote_labels(text, names, has_data)
    text = _LABEL_WITH_UNIT.sub(lambda match: match[1] if match[2] in names else match[0], text)
    text = apply_rewrites(text, "sentences").strip() if has_data or "`" in text else text.strip()
    masked = _mask_prose(text, names)
    spans = [span for run in re.finditer(r"[^\0]+", masked) for span in _split_at_gaps(masked, *run.span())]
    spans = [(start, end) for start, end in spans if text[start:end].strip()]
    is_formula = len(spans) == 1 and _is_bare_formula(text, *spans[0])
    statements = spans if is_formula else [span for span in spans if RELATION.search(text, *span)]
    loose = [re.sub("`[^`]*`", "", text[start:end]) for start, end in spans if (start, end) not in statements]
    segments = list(_build_segments(text, statements, names, has_data))
    if not has_data and len(segments) == 1 and get_pattern("words", "special_case").search(text):
        return [], []
    numbers = [number for fragment in loose for number in _NUMBER.findall(fragment)]
    guesses = _guess_statement(text, statements[-1][1] if statements else 0, numbers) if has_data and numbers else ()
    return [*_spread_keywords(segments), *guesses], numbers


def _guess_statement(text: str, start: int, numbers: list[str]) -> Iterator[Segment]:
    """Yield the statement that the words after `start` most likely make, if they end in a value."""
    for stated in list(get_pattern("words", "stated_value").finditer(text, start))[-1:]:
        value, lead = stated["value"], text[: stated.start()]
        labels = re.findall("`[^`]*`|ŷ", lead[start:])
        is_list = "," in value
        has_point = not is_list and (start or len(numbers) > 1)
        labels = labels or ["`#gram`"] * value.startswith("[[")
        if head := labels[-1] if labels else "ŷ" if has_point else "`interval`" if _INTERVAL.fullmatch(value) else "":
            listed = f"[{value}]" if is_list and value[0] not in "([" else value
            yield Segment(f"{head} ≈ {listed}", Keyword.GUESS, lead=lead[start:], remark=text[stated.end() :])


@lru_cache(64)
def _compile_fitted_response(response: str) -> re.Pattern[str]:
    """Return the pattern of phrases such as "predicted price", in which `response` is `price`."""
    flags = "i" * (len(response) > 2)
    return re.compile(
        load_data("patterns")["words"]["fitted_response"].replace("<response>", f"(?{flags}:{re.escape(response)})")
    )


def _format_system(augmented: re.Match[str]) -> str:
    """Write an augmented matrix as the equations for the coefficients that it stands for."""
    rows = [row.split("|") for row in augmented[1].split(";") if row.strip()]
    left = ", ".join(f"[{', '.join(entries.replace(',', ' ').split())}]" for entries, _ in rows)
    return f" [{left}] `#coefficients` = [{', '.join(right for _, right in rows)}]"


def _to_halfwidth(text: str) -> str:
    """Circled numbers are labels and stay; a full-width space separates statements as two spaces do."""
    text = text.replace("\u3000", "  ")
    return "".join(old if "①" <= old <= "⑳" else new for old, new in zip(text, to_halfwidth(text)))


def _mask_prose(text: str, names: Collection[str]) -> str:
    """Return `text` with numbering, annotations, words and separators masked."""
    characters = list(text)

    def mask(start: int, end: int) -> None:
        characters[start:end] = _PROSE * (end - start)

    if numbering := get_pattern("layout", "numbering").match(text):
        mask(*numbering.span())
    unlabelled = re.sub("`[^`]*`", lambda label: "`" * len(label[0]), text)
    for annotation in get_pattern("layout", "annotation").finditer(unlabelled):
        mask(*annotation.span())
    for word in _find_prose_words(text, names):
        depths = compute_depths("".join(characters))
        if depths[word.start()] and characters[word.start()] != _PROSE:
            opening = max(index for index in range(word.start()) if not depths[index])
            if text[opening] == "{" or _ENDS_IN_OPERATOR.search(text, 0, opening):
                continue  # a name inside a formula
            closing = next((index for index in range(word.end(), len(text)) if not depths[index]), len(text) - 1)
            characters[opening] = characters[closing] = _PROSE
        mask(*word.span())
    remaining = "".join(_PROSE if new == _PROSE else old for old, new in zip(unlabelled, characters))
    for separator in find_outermost(get_pattern("layout", "separator"), remaining):
        mask(*separator.span())
    return "".join(characters)


@cache
def _load_connectives() -> frozenset[str]:
    return frozenset(load_data("patterns")["words"]["connectives"].split())


def _find_prose_words(text: str, names: Collection[str]) -> Iterator[re.Match[str]]:
    for match in get_pattern("layout", "word").finditer(text):
        word = match[0]
        if word in names or word in _MATHEMATICAL_WORDS or word[0] == "`":
            continue
        if _SHORT_WORD.fullmatch(word) and _BETWEEN_WORDS.search(f"{text[: match.start()]}\0{text[match.end() :]}"):
            yield match
            continue
        if (
            (word.lower() in _load_connectives() and not _is_operand(match))
            or re.search("[ぁ-ゖ]$|['’](?:s|t|ll|ve|re)$", word)
            or len(word) == 1 == len(word.encode())
            or (
                _is_pronounceable(word)
                and not (
                    _ENDS_IN_OPERATOR.search(text, 0, match.start()) or _STARTS_WITH_OPERATOR.match(text, match.end())
                )
            )
        ):
            yield match


def _is_operand(word: re.Match[str]) -> bool:
    """Whether a word such as `by` or `my` is a product of two letters, as in `z = ax + by`."""
    before, after = word.string[: word.start()], word.string[word.end() :]
    return len(word[0]) == 2 and bool(re.search(r"[-+−=] ?$", before)) and not re.match(r" +[a-z]{2}|:", after)


def is_english_word(word: str) -> bool:
    return word.isascii() and word not in _MATHEMATICAL_WORDS and _is_pronounceable(word)


def _is_pronounceable(word: str) -> bool:
    """Distinguish `height` from runs of letters such as `bxbar` and `AAT`."""
    if not word.isascii():
        return True
    if re.search(r"(?<!t)(?<!w)(?:bar|hat|tilde|star|yi)$|^sum[xyw]|xi(?![ms])", word) or any(
        letter in word for letter in GREEK if len(letter) > 3
    ):
        return False
    return bool(re.fullmatch(r"(?=.*[aeiouy][^xy]|.*[^xy][aeiou])[A-Za-z][a-z'’-]{3,}|[A-Z]{5,}", word))


def _split_at_gaps(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Split `text[start:end]` at a wide space between two relations."""
    run = text[start:end]
    offset, gaps = start, find_outermost(get_pattern("layout", "gap"), run)
    for before, after in pairwise(find_outermost(RELATION, run) if gaps else ()):
        for gap in gaps:
            left, right = run[before.end() : gap.start()], run[gap.end() : after.start()]
            if left.strip() and right.strip() and not (TRAILING_OPERATOR.search(left) or right.strip()[0] in "+-"):
                yield start, offset + gap.start()
                start = offset + gap.end()
                break
    yield start, end


def _is_bare_formula(text: str, start: int, end: int) -> bool:
    """An expression with no words around it may start a chain that the next line continues."""
    has_words = re.search(r"[^\W\d]{2}|:\s*$", f"{text[:start]} {text[end:]}") or text[start:end].strip()[0] == "`"
    return not has_words and bool(re.search(r"\w", text[start:end]))


def _build_segments(
    text: str, spans: list[tuple[int, int]], names: Collection[str], has_data: bool
) -> Iterator[Segment]:
    boundaries = [(0, 0), *spans, (len(text), len(text))]
    for (_, previous_end), (start, end), (next_start, _) in zip(boundaries, spans, boundaries[2:]):
        lead, remark = text[previous_end:start], text[end:next_start]
        formula = re.sub(r"^(?:\s|\\q?quad|\\[,;! ])+|(?:\s|\\q?quad|\\[,;! ]|\\$)+$", "", text[start:end])
        if (
            formula[:1] + formula[-1:] == "()" and RELATION.search(formula) and all(compute_depths(formula)[1:-1])
        ):  # an aside such as (n = 6)
            formula = formula[1:-1]
        label = re.match(
            r"`([^`]*)`\s*(?=[^\W\d]|`|\([A-Z]|\\(?!approx|times|cdot|[lg]e))(?=(?:`[^`]*`)?[^=≈`]*[=≈≒<>])", formula
        )
        if label and get_label_formula(label[1]):
            formula = formula[label.end() :]
        else:
            label = re.search(r"`([^`]*)`\s*(?:[:,、]|(?:is|are)(?: \w+){0,2}|は、?)?\s*$", lead)
        if (
            (noun := _LEADING_NOUN.match(formula))
            and noun[1] in names
            and re.search(r"[A-Za-z]{3}\s*$|(?:^|[、,])$", lead)
            and (lead or not noun[1].isascii())
        ):
            formula, lead = formula[noun.end() :], f"{lead} {noun[0]}"  # the column `cost` in "fixed cost a = 525"
        if has_data and (unit := _find_unit(formula, names)):
            formula, remark = formula[: unit.start()], unit[0] + remark
        label = None if get_pattern("words", "other_quantity").search(lead) else label
        keyword = _find_keyword(formula, lead, remark)
        subject = _LABEL_AS_SUBJECT.search(lead) if has_data and keyword is Keyword.NONE else None
        if subject and _STARTS_WITH_ARITHMETIC.match(formula):
            formula, keyword, label = f"{subject[1]} = {formula}", Keyword.GUESS, None
        yield Segment(_normalize_numbers(formula), keyword, label[1] if label else "", lead.lstrip(",;、 "), remark)


def _find_unit(formula: str, names: Collection[str]) -> re.Match[str] | None:
    """In `= 0.51 cm` the letters are a unit; in `= 2 + 3 m` they may be a name."""
    word = get_pattern("layout", "other_unit").search(formula)
    is_name = word and any(part in names or part in _MATHEMATICAL_WORDS for part in word[0].split()[:1])
    unit = get_pattern("layout", "unit").search(formula) or _UNIT_AFTER_ARITHMETIC.search(formula)
    if not (unit := unit or (None if is_name else word)):
        return None
    head, *_, last_side = RELATION.split(formula[: unit.start()]) * 2
    is_model = head.strip() != unit[0].strip() in names and head.strip() in (*names, "y", "ŷ")  # I = 0.2 V
    return unit if not is_model and re.fullmatch(_NUMERIC_RESULT, last_side) else None


def _normalize_numbers(formula: str) -> str:
    """Rewrite percentages and thousands separators."""
    formula = re.sub(r"(`[^`]*`)|(?<=\d)\s*\\?%", lambda match: match[1] or "e-2", formula)
    depths = compute_depths(formula)
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", lambda comma: "," * bool(depths[comma.start()]), formula)


def _find_keyword(formula: str, lead: str, remark: str) -> Keyword:
    if get_pattern("words", "operation").match(remark) or get_pattern("words", "negation").search(lead):
        return Keyword.UNREADABLE
    if _SIGN_CONDITION.fullmatch(formula) or (
        _NONZERO.fullmatch(formula) and lead.strip(" ,、(").endswith(_QUALIFYING_WORDS)
    ):
        return Keyword.ASSUME
    is_property = lead.strip(" ,") in ("with", "where") and get_pattern("words", "property").search(formula)
    if is_property or get_pattern("words", "assume").search(lead) or get_pattern("words", "assume_after").match(remark):
        return Keyword.ASSUME
    is_defined = get_pattern("words", "define").search(lead) or get_pattern("words", "define_after").match(remark)
    return Keyword.DEFINE if is_defined or re.search(r":=|≔|\\coloneqq|\\triangleq", formula) else Keyword.NONE


def _spread_keywords(segments: list[Segment]) -> list[Segment]:
    """A keyword covers a whole list, as in "let u = x − 4 and v = y − 7"."""
    list_numbers, count = [], 0
    for segment in segments:
        count += segment.lead.strip() not in ("", "and", "かつ")
        list_numbers.append(count)
    result: list[Segment] = []
    for _, group in groupby(zip(list_numbers, segments), key=lambda pair: pair[0]):
        items = [segment for _, segment in group]
        keyword = next((item.keyword for item in items if item.keyword in (Keyword.DEFINE, Keyword.ASSUME)), None)
        result += [replace(item, keyword=keyword) if keyword else item for item in items]
    return result
