"""What the words of a line, and the undecided lines above it, change about a `wrong` verdict."""

import re
from collections.abc import Iterator
from copy import replace

from lsqwork.checker.labels import get_label_formula
from lsqwork.checker.parser import ParsedSheet, parse_name, split_sides
from lsqwork.checker.patterns import find_outermost, get_pattern, load_data
from lsqwork.checker.results import ARITHMETIC_ONLY, COMPUTED, Diagnostic, Finding, LineStatus, build_undecided
from lsqwork.notation.token_tables import to_halfwidth
from lsqwork.terms import get_free_symbols
lazy from lsqwork.checker.numeric.settings import SheetFacts

_NUMBER = re.compile(r"\d[\d.]*\d")
_HEAD = re.compile(r"^\s*([^\W\d]\w*)\s*=")
_NAME = re.compile(r"[^\W\d]\w*")
_WORD = re.compile(r"[^\W\d]{2,}|[^\W\da-zA-Z]")
_SPECIFIC_NAME = re.compile(r"`#(?:slope|intercept|rss|tss|ess|products)`|S_[xy]{2}|SS[ERT]|RSS|[xy]_bar")
_FITTED_EQUATION = re.compile(r"(?:[yŷ]|y_?hat) ?=[^=]*\d[ *·]?x")
_VAGUE_MISTAKES = (None, "sign", "arithmetic_slip", "one_digit")  # which a misread name could also produce


def soften_verdicts(sheet: ParsedSheet, findings: list[Finding], facts: SheetFacts | None = None) -> list[Finding]:
    """Make a wrong line undecided if it may have been misread, or if it uses what an unverified line gives.

    `facts` is None for a sheet without data.
    """
    unverified: dict[str, int] = {}  # the first line that gives each number or name
    unexplained: dict[str, int] = {}  # the same for a result whose name was not checked
    unread_letters: dict[str, int] = {}  # on the left of an undecided relation
    verified: set[str] = set()
    wrong_lines: set[int] = set()
    doubted_lines: set[int] = set()
    softened = []
    for finding in findings:
        line, diagnostic = sheet.lines[finding.line_index], finding.diagnostic
        text = to_halfwidth(line.text)
        numbers = _NUMBER.findall(text)
        if diagnostic.status is LineStatus.UNDECIDED:
            unverified = dict.fromkeys([*numbers, *_HEAD.findall(text)], line.number) | unverified
            unread_letters = dict.fromkeys(_list_head_letters(finding), line.number) | unread_letters
        elif diagnostic.status is LineStatus.RIGHT:
            if diagnostic is ARITHMETIC_ONLY and numbers:
                unexplained.setdefault(numbers.pop(), line.number)
            verified.update(numbers)
        elif diagnostic.status is LineStatus.WRONG:
            suspects = unexplained | unverified if diagnostic.mistake in _VAGUE_MISTAKES else unverified
            sources = [suspects.get(operand, line.number) for operand in _list_operands(text, diagnostic) - verified]
            sources += [unread_letters.get(letter, line.number) for letter in _list_head_letters(finding) if facts]
            if (source := min(sources, default=line.number)) < line.number:
                diagnostic = build_undecided("rests-on", line=source)
            diagnostic = next(_list_doubts(sheet, finding, findings, facts), diagnostic)
            (wrong_lines if diagnostic.status is LineStatus.WRONG else doubted_lines).add(line.number)
        elif diagnostic.source_line in doubted_lines - wrong_lines:
            diagnostic = build_undecided("rests-on", line=diagnostic.source_line)
        softened.append(replace(finding, diagnostic=diagnostic))
    return softened


def _list_head_letters(finding: Finding) -> list[str]:
    """Return the capitals on the left of a relation, which may be the writer's own names for columns."""
    symbols = get_free_symbols(finding.row.left) if finding.row and finding.row.left else ()
    return [symbol.name for symbol in symbols if len(symbol.name) == 1 and symbol.name in "BCDEFGIJKLMNOTUVZ"]


def _list_operands(text: str, diagnostic: Diagnostic) -> set[str]:
    """Return the numbers and names of a wrong line that may be the cause of its error."""
    working = _HEAD.sub("", text.rpartition("=")[0] or text)
    if diagnostic.mistake == "arithmetic_slip":
        return set()
    return {*_NUMBER.findall(working), *(_NAME.findall(working) if diagnostic.mistake in _VAGUE_MISTAKES else ())}


def _list_doubts(
    sheet: ParsedSheet, finding: Finding, findings: list[Finding], facts: SheetFacts | None
) -> Iterator[Diagnostic]:
    """Yield each reason to think that the line of a wrong `finding` was misread."""
    line, segments = sheet.lines[finding.line_index], sheet.segments[finding.line_index]
    text, mistake = to_halfwidth(line.text), finding.diagnostic.mistake
    for reason, pattern in load_data("patterns")["words"]["ambiguous"].items():
        if find_outermost(re.compile(pattern), text):
            yield build_undecided(reason)
    cues = [get_pattern("words", "qualifier").search(segment.lead) for segment in segments]
    cues.append(get_pattern("words", "other_fit").search(text))
    if facts and mistake != "arithmetic_slip":
        cues.append(get_pattern("words", "several_fits").search(facts.text))
    yield from (build_undecided("qualified", word=cue[1]) for cue in cues if cue)
    if facts and mistake != "arithmetic_slip" and (later := _find_right_use(sheet, finding, findings)):
        yield build_undecided("used-rightly", line=later)
    # A known mistake that reproduces the line confirms its reading. With data, so does a line that follows from it.
    if (
        mistake not in (None, "dropped_term" if facts else None)
        or line.item
        or (facts and any(f.diagnostic.source_line == line.number for f in findings))
    ):
        return
    for segment in segments:
        words = get_pattern("words", "filler").sub(" ", segment.lead.replace(f"`{segment.label}`", " "))
        is_model = facts and _FITTED_EQUATION.match(segment.text)
        if not (is_model or _is_specific(parse_name(split_sides(segment.text)[0].text), facts)) and (
            word := _WORD.search(words)
        ):
            yield build_undecided("qualified", word=word[0]) if facts else build_undecided("open-context")


def _find_right_use(sheet: ParsedSheet, finding: Finding, findings: list[Finding]) -> int | None:
    """Return a later line that gets a right answer from the result of `finding`, which a true error would spoil."""
    line = sheet.lines[finding.line_index]
    result = to_halfwidth(line.text).rpartition("=")[2]
    is_followed = any(f.diagnostic.source_line == line.number for f in findings)
    if len(numbers := _NUMBER.findall(result)) != 1 or len(sheet.segments[finding.line_index]) > 1:
        return None
    if is_followed and len(numbers[0].replace(".", "").strip("0")) < 4:  # a short number may recur by chance
        return None
    later = (f for f in findings if f.line_index > finding.line_index)
    later = (f for f in later if f.row and f.row.left and get_free_symbols(f.row.left))  # not bare arithmetic
    lines = (sheet.lines[f.line_index] for f in later if _is_line_right(f.line_index, findings))
    return next((other.number for other in lines if numbers[0] in _NUMBER.findall(to_halfwidth(other.text))), None)


def _is_line_right(line_index: int, findings: list[Finding]) -> bool:
    return all(finding.diagnostic == COMPUTED for finding in findings if finding.line_index == line_index)


def _is_specific(name: str | None, facts: SheetFacts | None) -> bool:
    """Whether `name` leaves no doubt about what a statement is about, whatever words come before it."""
    if not (name and facts):
        return bool(name)
    return name in facts.letters or bool(_SPECIFIC_NAME.fullmatch(get_label_formula(name.strip("`")) or name))
