"""The answers that an exercise requests, and what a checked sheet gives for each."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from math import isclose

from msgspec import Struct
from msgspec.structs import replace

from lsqwork.checker import Answer, CheckedLine, CheckedSheet, LineStatus, check_sheet
from lsqwork.checker.results import ARITHMETIC_ONLY
from lsqwork.document import Row
from lsqwork.exercises.manifest import Entry
from lsqwork.exercises.variants import format_row
from lsqwork.terms import Derivative, Leaf, Symbol, Term, get_free_symbols, get_rational_value, make_number

GRADIENT = "gradient"
MIN_COPIED_ANSWERS = 3  # a slip often gives another variant's two coefficients by chance, but not its RSS as well
_BLANK_PATTERN = re.compile(r"[^=＝]*[=＝][\s?？.…_]*")  # "b =" or "b = ?"
_LINE_NUMBER_PATTERN = re.compile(r"(?i)(?:\bline|行の番号|行番号)[ \u3000:：=＝は]*(?:is )?(\d{1,3})|(\d{1,3})\s?行")


class AnswerStatus(StrEnum):
    RIGHT = "right"
    FOLLOWS = "follows"
    WRONG = "wrong"
    UNDECIDED = "undecided"
    MISSING = "missing"


class GradedAnswer(Struct, frozen=True):
    name: str
    status: AnswerStatus
    expected: Term | None = None
    written: Term | None = None


def list_answer_names(entry: Entry) -> list[str]:
    return list(entry.requested) if entry.data else [*(entry.answers or ()), GRADIENT]


def grade_answers(sheet: CheckedSheet, entry: Entry) -> tuple[GradedAnswer, ...]:
    """Return an answer for each of `list_answer_names`. `sheet` was checked with `entry.requested`."""
    if entry.data:
        return tuple(_grade_quantity(sheet, answer) for answer in sheet.answers if entry.requested)
    gradient = _grade_gradient(sheet, entry)
    if not entry.line:
        constants = (_grade_constant(sheet, *item, gradient.status) for item in (entry.answers or {}).items())
        return (*constants, gradient)
    if gradient.status is AnswerStatus.FOLLOWS:  # as it does in the question
        gradient = replace(gradient, status=AnswerStatus.WRONG)
    return (*(_grade_line_number(sheet, name, entry.line) for name in entry.answers or ()), gradient)


def list_undecided_attempts(sheet: CheckedSheet) -> list[CheckedLine]:
    """Return the undecided lines that may state an answer, which excludes those that were left blank."""
    lines = (line for line in sheet.lines if line.status is LineStatus.UNDECIDED)
    return [line for line in lines if not _BLANK_PATTERN.fullmatch(line.source)]


def find_copied_variant(sheet: CheckedSheet, entry: Entry, entries: Iterable[Entry]) -> str | None:
    """Return the id of another variant whose function is on the sheet, or which has most of its numeric answers."""
    written = {answer.name: get_rational_value(answer.written) for answer in sheet.answers if answer.written}
    sources = {"".join(line.source.partition("#")[0].split()) for line in sheet.lines}

    def count_matches(other: Entry) -> int:
        if other.given:
            return int("".join(other.given.partition("\n")[0].split()) in sources)
        pairs = ((written.get(name), value) for name, value in (other.answers or {}).items())
        return sum(x is not None and isclose(x, value, rel_tol=0.01) for x, value in pairs)

    if sheet.first_wrong_line is None:
        return None
    min_count = 1 if entry.given else max(min(MIN_COPIED_ANSWERS, len(entry.answers or ())), len(written) // 2 + 1)
    closest = max([entry, *entries], key=count_matches)  # `entry` wins a tie
    return closest.id if closest is not entry and count_matches(closest) >= min_count else None


def _iterate_equations(sheet: CheckedSheet) -> Iterator[tuple[Term, Term, LineStatus]]:
    """Yield the first side of each chain with each later side, and the status of that side's line."""
    head = None
    for line in sheet.lines:
        for row in line.rows:
            if (head := row.left or head) and row.sign in ("=", "≈"):
                yield head, row.right, line.status


def _grade_quantity(sheet: CheckedSheet, answer: Answer) -> GradedAnswer:
    if answer.status and answer.status in AnswerStatus:
        status = AnswerStatus(answer.status)
    else:
        status = AnswerStatus.UNDECIDED if _has_unnamed_value(sheet, answer.right) else AnswerStatus.MISSING
    return GradedAnswer(str(answer.name), status, answer.right, answer.written)


def _has_unnamed_value(sheet: CheckedSheet, expected: Term) -> bool:
    """Small integers occur by chance, so one counts only as the result of a line that names no known quantity."""
    value = get_rational_value(expected)
    if value is not None and value.denominator > 1:
        decimals = (text for line in sheet.lines for text in re.findall(r"\d+\.\d+", line.source))
        return any(isclose(float(text), abs(value), rel_tol=0.01, abs_tol=0.01) for text in decimals)
    unnamed_lines = (line for line in sheet.lines if line.message == ARITHMETIC_ONLY.message)
    last_numbers = (
        re.findall(r"\d+(?:\.\d+)?", line.source.partition("#")[0])[-1:]
        for line in (*unnamed_lines, *list_undecided_attempts(sheet))
    )
    if value is not None and any(float(text) == abs(value) for texts in last_numbers for text in texts):
        return True
    return any(
        side == expected and not isinstance(head, Leaf) and not get_free_symbols(head)
        for head, side, _ in _iterate_equations(sheet)
    )


def _grade_gradient(sheet: CheckedSheet, entry: Entry) -> GradedAnswer:
    """Grade the last closed form of the function's gradient. The gradient of only one of its terms is none."""
    function_name = (entry.given or "f").partition("=")[0].strip()
    for head, side, status in reversed(list(_iterate_equations(sheet))):
        if not isinstance(head, Derivative) or not get_free_symbols(side) or status not in AnswerStatus:
            continue
        if any(isinstance(part, Derivative) for part in side.walk()):
            continue
        claim = format_row(Row(Derivative(Symbol(function_name), head.variable), "=", side))
        if (isinstance(head.body, Symbol) and head.body.name == function_name) or check_sheet(
            claim, let=entry.let or "", given=entry.given or ""
        ).verdict is LineStatus.RIGHT:
            return GradedAnswer(GRADIENT, AnswerStatus(status), written=side)
    return GradedAnswer(GRADIENT, AnswerStatus.UNDECIDED if list_undecided_attempts(sheet) else AnswerStatus.MISSING)


def _grade_constant(sheet: CheckedSheet, name: str, value: float, gradient_status: AnswerStatus) -> GradedAnswer:
    """A constant that is not stated by itself is stated by the gradient."""
    expected = make_number(int(value))
    for head, side, status in reversed(list(_iterate_equations(sheet))):
        if isinstance(head, Symbol) and head.name == name and (number := get_rational_value(side)) is not None:
            is_carried = gradient_status is AnswerStatus.FOLLOWS or status is LineStatus.FOLLOWS
            wrong_status = AnswerStatus.UNDECIDED if is_carried else AnswerStatus.WRONG
            return GradedAnswer(name, AnswerStatus.RIGHT if number == value else wrong_status, expected, side)
    return GradedAnswer(name, gradient_status, expected)


def _grade_line_number(sheet: CheckedSheet, name: str, expected: int) -> GradedAnswer:
    """The first line number on the sheet is the answer. It is undecided if `expected` comes only after another."""
    matches = _LINE_NUMBER_PATTERN.finditer("\n".join(line.source for line in sheet.lines))
    if not (numbers := [int(match[1] or match[2]) for match in matches]):
        return GradedAnswer(name, AnswerStatus.MISSING, make_number(expected))
    wrong_status = AnswerStatus.UNDECIDED if expected in numbers else AnswerStatus.WRONG
    status = AnswerStatus.RIGHT if numbers[0] == expected else wrong_status
    return GradedAnswer(name, status, make_number(expected), make_number(numbers[0]))
