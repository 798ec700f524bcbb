"""What to say of a relation between numbers that does not hold."""

from collections.abc import Sequence

from lsqwork.checker.numeric.chains import ChainChecker, Link, Operand
from lsqwork.checker.numeric.diagnosis import diagnose_numbers
from lsqwork.checker.numeric.values import compute_key
from lsqwork.checker.results import Diagnostic, build_wrong
from lsqwork.document import Inline, InlineSequence
from lsqwork.i18n import Message
from lsqwork.notation import format_term
from lsqwork.numeric import Value
from lsqwork.terms import Term, get_free_symbols, make_equation, substitute
lazy from lsqwork.solutions.number_format import format_exact, format_rounded

MAX_DIAGNOSED_LINES = 12  # later wrong lines get their right value, but no search for the mistake


def format_number(value: Value, digits: int = 5) -> Term:
    return format_rounded(value, digits).term


def format_exactly(value: Value) -> Term:
    """As a fraction where that is short, so that a counterexample can be redone by hand."""
    return (format_exact(value) or format_rounded(value, 5)).term


def format_written(term: Term) -> Term:
    """Spell out the ids that the segmenter puts in place of some notations: `#t_critical` becomes `t critical`."""
    ids = (symbol for symbol in get_free_symbols(term) if symbol.name.startswith("`#"))
    return substitute(term, {s: s.replace(name=s.name.replace("#", "").replace("_", " ")) for s in ids})


def format_suggestion(correction: Term | None) -> str | None:
    return format_term(correction, "plain") if correction else None


def explain_link(
    checker: ChainChecker, operands: Sequence[Operand], links: Sequence[Link], subject: Inline | None
) -> Diagnostic:
    """Return the verdict on the last of `operands`, after the outcomes `links`. `subject` names the side before it."""
    before, operand = operands[-2:]
    candidates = links[-1].candidates if links else checker.list_candidates(before.term, True)
    digits = max([3, *(literal.digit_count for literal in operand.literals or [])])
    value = format_number(checker.values.evaluate(before.term), digits + 2)
    written = operand.written if operand.literals else format_number(checker.values.evaluate(operand.term), digits + 2)
    values = {"left": subject or before.written, "value": value, "written": written, "right": operand.written}
    if operand.sign not in "=≈":
        return build_wrong(Message("marking.wrong.relation", **values))
    message: Inline = Message(f"marking.wrong.{'value' if operand.literals else 'working'}", **values)
    carried = next((c for c in candidates if c.error_line is not None), None) if get_free_symbols(before.term) else None
    if carried and compute_key(carried.value) != compute_key(checker.values.evaluate(before.term)):
        note = Message("marking.wrong.carried", line=carried.error_line, value=format_number(carried.value, digits + 2))
        message = InlineSequence((message, Message("marking.gap"), note))
    checker.diagnosed_count += 1
    mistake, correction = None, None
    if checker.diagnosed_count <= MAX_DIAGNOSED_LINES:
        mistake, correction = diagnose_numbers(checker, [o.term for o in operands[:-1]], candidates, operand)
    if operand.literals and not subject:
        correction = format_number(checker.values.evaluate(before.term), digits)
    return build_wrong(message, mistake, format_suggestion(correction and make_equation(before.written, correction)))
