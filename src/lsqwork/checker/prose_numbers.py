"""Numbers in the words of a sheet, which must restate something that was checked."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations

from lsqwork.checker.parser import Chain, ParsedSheet
from lsqwork.checker.results import Finding, build_undecided
lazy from lsqwork.checker.numeric.values import Problem

_YEAR = re.compile(r"19[5-9]\d|20[0-4]\d")
# Steps, levels and units.
_USUAL_NUMBERS = frozenset(map(Fraction, "0 1 2 100 1000 0.01 0.05 0.1 0.9 0.95 0.99".split()))


def check_prose_numbers(sheet: ParsedSheet, problem: Problem | None) -> Iterator[Finding]:
    """Report each line whose prose has a number that restates nothing in the sheet's statements or its data."""
    if not any(sheet.prose_numbers):
        return
    texts = [statement.text for statement in sheet.statements if isinstance(statement, Chain)]
    written = {Fraction(number) for text in texts for number in re.findall(r"\d+(?:\.\d+)?", text)}
    percentages = {Fraction(number) for text in texts for number in re.findall(r"\d+(?:\.\d+)?e-2", text)}
    years = {Fraction(number) for numbers in sheet.prose_numbers for number in numbers if _YEAR.fullmatch(number)}
    known = written | years | percentages | _USUAL_NUMBERS | (problem.list_data_magnitudes() if problem else set())
    for index, numbers in enumerate(sheet.prose_numbers):
        unknown = next((number for number in numbers if not _is_restated(number, known)), None)
        if unknown and problem and len(numbers) == 2 and "%" not in "".join(numbers):  # "in 4 hours it goes 240 km"
            pairs = (
                (number, set(problem.list_predictions([Fraction(point)]))) for point, number in permutations(numbers)
            )
            unknown = None if any(_is_restated(*pair) for pair in pairs) else unknown
        if unknown:
            yield Finding(index, build_undecided("prose-number", number=unknown))


def _is_restated(text: str, known: set[Fraction]) -> bool:
    digits = text.rstrip("\\% ")
    if text.endswith("%") and _is_restated(digits, known - _USUAL_NUMBERS):  # an elasticity is read in per cent
        return True
    scale = Fraction(1, 100) if text.endswith("%") else 1
    unit = Fraction(1, 10 ** len(digits.partition(".")[2])) * scale
    value = Fraction(digits) * scale
    if digits.endswith("00") and "." not in digits and value > 1000:  # 10700 restates 10.68 thousand
        known, unit = known | {1000 * other for other in known - _USUAL_NUMBERS}, Fraction(100)
    return value in known or any(2 * abs(other - value) <= unit for other in known - _USUAL_NUMBERS)
