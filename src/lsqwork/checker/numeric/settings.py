"""What a sheet on data says besides its claims: its letters, the coefficient under test, the level, and a point."""

import re
from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from lsqwork.checker.labels import get_label_formula
from lsqwork.checker.numeric.expressions import UnknownNameError
from lsqwork.checker.numeric.fit_quantities import MAX_MANUAL_ROWS, ROW_COUNT, FitQuantities, get_entry
from lsqwork.checker.numeric.fitted_equation import list_predictor_names
from lsqwork.checker.numeric.model_statement import find_stated_letters
from lsqwork.checker.numeric.overloads import ResolvedSide, resolve_sides
from lsqwork.checker.numeric.spellings import build_column_names, find_column_aliases
from lsqwork.checker.numeric.symbol_table import SymbolTable
from lsqwork.checker.parser import Chain, ParsedSheet, parse_name
from lsqwork.checker.patterns import get_pattern
from lsqwork.notation.token_tables import FUNCTIONS, to_halfwidth
from lsqwork.numeric.conversions import to_fraction
from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Matrix,
    Neg,
    Term,
    compute_degree,
    depends_on,
    get_free_symbols,
    get_rational_value,
    make_number,
    substitute,
)

_POINT_NAMES = ("x", "t", "X", "x_0", "x_star", "x_new", "x_p", "x_h")
_SIGNIFICANCE_LEVELS = (Fraction(1, 10), Fraction(1, 20), Fraction(1, 100))
_LETTER = re.compile(r"[a-dmkpqA-Dw]|alpha|beta")
_LEVEL = re.compile(r"(?<![\d.])(9[059]|80|98) ?\\?%|[CP]I_?(9[059])")
_SIGNIFICANCE = re.compile(r"(?<![\d.])(10|5|1) ?\\?% ?(?:level|signif)|(?:水準|level of) ?(10|5|1) ?\\?%")
_PERCENTAGE_POINT = re.compile(r"([両片上]側|(?:one|two)(?=[- ](?:tail|side)))[^\d=]{0,12}(10|5|2\.5|1|0\.5) ?\\?%")
_TAIL = re.compile(
    r"(?<![A-Za-z])t_?[{(]?(?:\d+[,;]\s?)?(0?\.(?:025|975|005|995))(?=[,;}(]|\s*=)"
)  # t₀.₀₅ has one tail or two
_NAME_IN_LABEL = re.compile(r"(?:\b(?:for|of) |`)([^\s`:の]+)(?=\s*(?:[`:の]|$))")
_INTERCEPT, _SLOPE = re.compile(r"(?i)intercept|切片|定数項"), re.compile(r"(?i)slope|gradient|傾き")
_WORD = re.compile(r"[a-z]{2,}")
_MATHEMATICAL_ENDING = re.compile(r"(?:bar|hat|^sum|^mean|^[a-z][xyi]|eta|lpha|mbda|igma)$")
_CONDITION = re.compile(r"(?i)\b(?:when|at|if|for)\s*\0|\0\W*\w{0,4} ?の?とき")  # \0 is the statement


class SheetFacts(Struct, frozen=True):
    """What the whole sheet says about its names, under any conventions."""

    text: str
    letters: dict[str, Term]  # of the coefficients
    names_in_use: frozenset[str]  # on the left of an equation
    aliases: dict[str, str]  # the heading of the column that a letter stands for


def collect_facts(q: FitQuantities, sheet: ParsedSheet) -> SheetFacts:
    """Find the letters of the coefficients, from a statement of the model or else from labels."""
    chains = [statement for statement in sheet.statements if isinstance(statement, Chain)]
    texts = [chain.text for chain in chains] + [to_halfwidth(line.comment).replace("$", " ") for line in sheet.lines]
    heads = [(name, chain.segment.label) for chain in chains if (name := parse_name(chain.sides[0].text))]
    text = to_halfwidth("\n".join(line.source for line in sheet.lines))
    aliases = find_column_aliases(q, text)
    letters = find_stated_letters(q, texts, list_predictor_names(q, build_column_names(q, aliases)))
    for heading in () if letters else (name for name in q.fit.design.formula.predictors[:1] if name in q.data):
        initial = heading[0].lower()  # the c of A = mc + k is `conc`, although c is more often a coefficient
        if (
            heading.isascii()
            and len(heading) > 2
            and (letters := find_stated_letters(q, texts, {initial: q.data[heading]}))
        ):
            aliases[initial] = heading
    by_label: dict[str | None, Term] = {"`#slope`": q.coefficients[-1]} if q.p <= 2 else {}
    by_label |= {"`#intercept`": q.coefficients[0]} if q.first_slope else {}
    labelled = ((name, by_label.get(get_label_formula(words))) for name, words in reversed(heads) if words)
    letters = letters or {name: term for name, term in labelled if term and _LETTER.fullmatch(name)}
    names = (parse_name(side.text) for chain in chains for side in chain.sides[:-1])
    return SheetFacts(text, letters, frozenset(filter(None, names)), aliases)


def find_subject(chain: Chain, sides: Sequence[ResolvedSide], table: SymbolTable) -> int | None:
    """Return the index of the one coefficient that a chain or the words around it mention."""
    q, segment = table.quantities, chain.segment
    words = f"{segment.lead} `{segment.label}` {chain.sides[0].text} {segment.remark.partition(',')[0]}"
    if q.first_slope and _INTERCEPT.search(words):
        return 0
    if q.p <= 2 and _SLOPE.search(words):
        return q.p - 1
    names = [symbol.name for side in sides if side.written for symbol in get_free_symbols(side.written)]
    names += filter(None, map(parse_name, _NAME_IN_LABEL.findall(words)))
    coefficients = {table.find_coefficient(name, table.context.copy_unrecorded()) for name in names} - {None}
    return q.coefficients.index(coefficients.pop()) if len(coefficients) == 1 else None  # type: ignore[arg-type]


def find_level(line: str) -> Fraction | None:
    """Return the confidence level that `line` states."""
    text = to_halfwidth(line)
    if point := _PERCENTAGE_POINT.search(text):
        return 1 - Fraction(point[2]) / (100 if point[1] in ("両側", "two") else 50)
    if level := _LEVEL.search(text):
        return Fraction(int(level[1] or level[2]), 100)
    if significance := _SIGNIFICANCE.search(text):
        return 1 - Fraction(int(significance[1] or significance[2]), 100)
    return abs(1 - 2 * Fraction(tail[1])) if (tail := _TAIL.search(text)) else None


def is_legend(name: str, sides: Sequence[ResolvedSide], remark: str, table: SymbolTable) -> bool:
    """Whether a chain only says what a column is, as `x = length (m)` and a law in the writer's own letters do."""
    words = sides[1].source.text.split()
    if len(name) == 1 and not sides[2:] and words[1:] and all(_WORD.fullmatch(w) and w not in FUNCTIONS for w in words):
        return not set(words) <= table.columns.keys() and not any(map(_MATHEMATICAL_ENDING.search, words))
    if len(name) == 1 and not sides[2:] and len(words) == 1 and isinstance(sides[1].error, UnknownNameError):
        return True
    is_own_column = table.columns.get(word := sides[1].source.text, [None])[0] in table.columns.get(name, ())
    if (
        name in ("x", "y")
        and _WORD.fullmatch(word)
        and not sides[2:]
        and (is_own_column or re.match(r"\s*[a-z]{3}", remark))
    ):
        return True
    if (
        table.is_response(name)
        and not sides[2:]
        and sides[1].written
        and not re.search(r"\d[.\d]", sides[1].source.text)
    ):
        names = {symbol.name for symbol in get_free_symbols(sides[1].written)}  # V = V₀ exp(−t/τ)
        if names & table.headings and not all(map(table.list_overloads, names)):
            return True
    is_formula = re.search(r"(?<![\w^.{])\d|[-+−Σ∑]|^[XA]\s?[^\W\d]\b", sides[1].source.text)
    if sides[2:] or sides[1].source.sign != "=" or is_formula or name not in table.columns:
        return False
    return not resolve_sides(sides, table).sides[1].term


def find_observed_row(q: FitQuantities, difference: Term | None) -> tuple[Term, ...] | None:
    """Return the regressors of the one row whose response is a term of `difference`, such as 72 − 69.6."""
    if not isinstance(difference, Add) or q.n > MAX_MANUAL_ROWS:
        return None
    values = {abs(value) for part in difference.terms if (value := get_rational_value(part))}
    rows = [row.x for row in q.fit.design.observations if abs(to_fraction(row.y)) in values]
    return tuple(make_number(to_fraction(entry)) for entry in rows[0]) if len(rows) == 1 else None


def apply_setting(chain: Chain, name: str, value: Term, table: SymbolTable) -> bool:
    """Apply `x = 10`, `φ = [1, 2]`, `α = 0.05` or `w = 1/σ²`, which claim nothing, and return whether it is one."""
    q, context, number = table.quantities, table.context, get_rational_value(value)
    if q.w in table.columns.get(name, ()):
        return any(symbol.name in ("sigma", "s") for symbol in get_free_symbols(value))
    if name == "phi" and isinstance(value, Matrix) and len(value.entries) == q.p and not context.row:
        context.row = value.entries
        return True
    if number is None or chain.sides[2:] or chain.sides[1].sign not in "=≈" or name in table.letters:
        return False
    if name == "alpha" and number in _SIGNIFICANCE_LEVELS and not q.fit.penalty and "beta" not in table.names_in_use:
        context.level = 1 - number
        return True
    words = f"{chain.segment.lead}\0{chain.segment.remark}"
    is_response = table.is_response(name) or (
        q.y in table.initials.get(name, ()) and name.isupper() and name not in "RSF"
    )
    if is_response and (not context.row or get_pattern("words", "observation").search(words)):
        context.observation = value
        return q.p - q.first_slope == 1 and bool(re.search(r"[^\W\d]{2}", words))
    predictors: list[Term] = [q.data[key] for key in q.fit.design.formula.predictors if key in q.data]
    columns = table.columns.get(name) or table.initials.get(name) or []
    if (recoded := table.recoded_columns.get(name)) and len(predictors) == 1 and not q.indicators:
        entry, x = get_entry(recoded), get_entry(predictors[0])
        at_zero, at_one = (substitute(entry, {x: point}) for point in (ZERO, ONE))
        is_affine = compute_degree(substitute(entry, {x: ROW_COUNT}), [ROW_COUNT]) == 1
        if is_affine and not depends_on(entry, [ROW_COUNT]):
            columns, value = predictors, Add((value, Neg(at_zero))) / Add((at_one, Neg(at_zero)))
    is_condition = name != "t" or _CONDITION.search(words)
    if not columns and name in _POINT_NAMES and len(predictors) == 1 and is_condition:
        columns = predictors
        table.definitions |= {name: value} if "_" in name else {}
    if q.indicators or not columns or columns[0] not in predictors:
        return False
    context.point[columns[0]] = value
    if len(context.point) == len(predictors):
        context.row = q.build_row([context.point[predictor] for predictor in predictors])
    return True
