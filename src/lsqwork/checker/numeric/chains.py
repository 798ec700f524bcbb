"""Checking a chain of numbers: each side against what the sides before it may have been."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import isclose
from typing import NamedTuple

from flint import arb
from msgspec import Struct

from lsqwork.checker.numeric.linear_equations import EquationHistory
from lsqwork.checker.numeric.rounding import Literal, are_equal, list_entries, parse_literals
from lsqwork.checker.numeric.value_history import Candidate, ValueHistory, find_first_error
from lsqwork.checker.numeric.values import Problem, Values, compute_key
from lsqwork.notation.parser.core import is_interval
from lsqwork.numeric import Complex, Undefined, Value
from lsqwork.numeric.conversions import get_midpoint
from lsqwork.numeric.linalg import map_entries
from lsqwork.terms import Add, Div, Mul, Number, Term, get_free_symbols

APPROXIMATION_TOLERANCE = 0.005  # relative, for ≈ between two expressions, and for what follows from a wrong line
_ALLOWED_SIGNS = {"≠": {-1, 1}, "<": {-1}, "≤": {-1, 0}, ">": {1}, "≥": {0, 1}}


class Operand(Struct, frozen=True, dict=True):
    """One side: its `term`, the term as `written`, the relation `sign` before it, and the number of its line."""

    term: Term
    written: Term
    sign: str = "="
    line_number: int = 0

    @cached_property
    def literals(self) -> list[Literal] | None:
        """Its entries, if it is nothing but numbers."""
        return parse_literals(self.written, self.sign == "≈")

    @cached_property
    def numbers(self) -> frozenset[Term]:
        return frozenset(part for part in self.written.walk() if isinstance(part, Number))


class Link(NamedTuple):
    """The outcome of one relation: whether it `holds`, and the wrong line that it carries forward, if any.

    `candidates` are the values that the chain may have after it.
    """

    holds: bool
    error_line: int | None
    candidates: list[Candidate]
    carried: Value  # the value of the new side that later lines most likely use


class ChainChecker:
    """Checks the chains of one sheet in order, and remembers the values that they write."""

    def __init__(self, values: Values) -> None:
        self.values, self.history = values, ValueHistory(values)
        self.equations = EquationHistory(values) if isinstance(values, Problem) else None
        self.has_error = False
        self.diagnosed_count = 0

    def check_chain(self, operands: Sequence[Operand]) -> list[Link]:
        """Return the outcome of each relation. Raises Undefined if a side has no value."""
        if not self.has_error:  # most chains hold with exact values, which is quick to see
            links = self._check_links(operands, lambda term, _=False: [Candidate(self.values.evaluate(term))])
            if all(link.holds for link in links):
                return links
        return self._check_links(operands, self.list_candidates)

    def list_candidates(self, term: Term, is_recomputed: bool = False) -> list[Candidate]:
        solved = self.equations.list_candidates(term) if self.equations else ()
        return [*self.history.list_candidates(term, is_recomputed), *solved]

    def _check_links(self, operands: Sequence[Operand], list_candidates: Callable[..., list[Candidate]]) -> list[Link]:
        head, links = operands[0], []
        candidates = list_candidates(head.term, True)
        if head.numbers and not head.literals:  # the 4.16 of 4.16a + 6.73b = 14.6 is rounded
            candidates = [
                *candidates,
                *self.history.list_readings(head.term, head.numbers, bool(get_free_symbols(head.term))),
            ]
        for operand in operands[1:]:
            links.append(link := self.compare(candidates, operand, list_candidates))
            candidates = link.candidates
        return links

    def compare(
        self, before: list[Candidate], operand: Operand, list_candidates: Callable[..., list[Candidate]]
    ) -> Link:
        """Compare `operand` with the values that the chain may have before it."""
        is_equation = operand.sign in "=≈"
        own = self._list_own_values(operand, list_candidates)
        matches = list(
            self._match_equation(before, operand, own) if is_equation else _match_inequality(before, operand.sign, own)
        )
        carried = own[min(1, len(own) - 1)].value
        if not matches and operand.sign == "≈" and not operand.literals:  # a check such as 7.401 ≈ ȳ
            matches = [c for c in before if _is_near(c.value, own[0].value)]
        if not matches and is_equation:  # the student may have carried more digits of a wrong value than were written
            matches = [c for c in before if c.error_line and _is_near(c.value, own[0].value)]
        if not matches:
            error_line: int | None = operand.line_number
            return Link(
                False, error_line, [Candidate(c.value, error_line) for c in (*own, *before[:is_equation])], carried
            )
        # What is computed from a wrong line follows from it, even where it could pass as a rounding.
        is_exact = any(
            c.error_line is None and (not is_equation or are_equal(_compute_midpoints(c.value), own[0].value))
            for c in matches
        )
        error_line = None if is_exact else find_first_error(matches)
        kept = [c for c in matches if (c.error_line is None) == (error_line is None)] if is_equation else []
        return Link(True, error_line, [*(Candidate(c.value, c.error_line or error_line) for c in own), *kept], carried)

    def _list_own_values(self, operand: Operand, list_candidates: Callable[..., list[Candidate]]) -> list[Candidate]:
        if operand.literals and len(operand.literals) == 1:
            return [Candidate(operand.literals[0].value)]
        return (
            list_candidates(operand.term)
            if get_free_symbols(operand.term)
            else [Candidate(self.values.evaluate(operand.term))]
        )

    def _match_equation(self, before: list[Candidate], operand: Operand, own: list[Candidate]) -> Iterator[Candidate]:
        if literals := operand.literals:
            yield from _match_literals(before, literals)
            return
        if is_interval(operand.written):
            self.history.half_widths.add(operand.written.children[1].children[-1])
        is_exact = not operand.numbers or (before[0].error_line is None and are_equal(before[0].value, own[0].value))
        readings = own if is_exact else [*own, *self.history.list_readings(operand.term, operand.numbers)]
        for candidate in before:
            if equal := [reading for reading in readings if are_equal(candidate.value, reading.value)]:
                is_clean = any(reading.error_line is None for reading in equal)
                yield candidate._replace(
                    error_line=candidate.error_line or (None if is_clean else find_first_error(equal))
                )

    def record_chain(self, operands: Sequence[Operand], links: Sequence[Link]) -> None:
        """Remember the values that a checked chain gives to its named sides."""
        count = next((k for k, operand in enumerate(operands[1:]) if operand.sign not in "=≈"), len(links))
        self.has_error |= not all(link.holds for link in links)
        quantities = [operand.term for operand in operands[: count + 1] if get_free_symbols(operand.term)] or [
            operands[0].term
        ]
        for previous, operand, link in zip(operands, operands[1 : count + 1], links):
            with suppress(Undefined):
                if not link.holds:
                    self._record_wrong_operand(previous.term, operand)
                    self._record_swap(previous.term, operand)
                for term in (
                    quantities
                    if link.error_line is not None or operand.literals or not get_free_symbols(operand.term)
                    else ()
                ):
                    self.history.record(term, Candidate(_compute_midpoints(link.carried), link.error_line))
        if self.equations and count:
            self._record_equation(operands[0], operands[count], links[count - 1], quantities)

    def _record_equation(self, head: Operand, last: Operand, link: Link, quantities: list[Term]) -> None:
        is_rounded_result = link.error_line is None and not head.numbers
        if self.equations and not is_rounded_result:
            self.equations.record(head.term - last.term, link.error_line)

    def _record_swap(self, before: Term, operand: Operand) -> None:
        """A sheet that gives one coefficient the value of another is expected to give that one the first's value."""
        coefficients = self.equations.coefficients if self.equations and operand.literals else []
        for other in coefficients if before in coefficients else ():
            if operand.literals and operand.literals[0].is_rounding_of(self.values.evaluate(other)):
                self.history.record(other, Candidate(self.values.evaluate(before), operand.line_number))

    def _record_wrong_operand(self, before: Term, operand: Operand) -> None:
        """Where two sides differ in one operand, such as a denominator, that operand may be carried on alone."""
        after = operand.term
        if (
            type(before) is type(after)
            and isinstance(after, Add | Div | Mul)
            and len(before.children) == len(after.children)
        ):
            values = [
                (old, self.values.evaluate(old), self.values.evaluate(new))
                for old, new in zip(before.children, after.children)
            ]
            changed = [(old, new_value) for old, old_value, new_value in values if not are_equal(old_value, new_value)]
            if len(changed) == 1:
                self.history.record(changed[0][0], Candidate(changed[0][1], operand.line_number))


def _compute_midpoints(value: Value) -> Value:
    return map_entries(lambda entry: entry if isinstance(entry, Complex) else get_midpoint(entry), value)


def _is_near(left: Value, right: Value) -> bool:
    pairs = list(zip(compute_key(left), compute_key(right)))
    return len(pairs) == len(compute_key(left)) and all(
        isclose(*pair, rel_tol=APPROXIMATION_TOLERANCE) for pair in pairs
    )


def _match_literals(before: list[Candidate], literals: list[Literal]) -> Iterator[Candidate]:
    """Each entry of a list may be rounded from a different candidate."""

    def list_matches(candidate: Candidate) -> list[bool]:
        entries = list_entries(candidate.value)
        expanded = literals * len(entries) if len(literals) == 1 and not literals[0].value else literals
        return [len(entries) == len(expanded) and _is_compatible(x, entry) for x, entry in zip(expanded, entries)]

    table = [list_matches(candidate) for candidate in before]
    complete = [candidate for candidate, row in zip(before, table) if all(row)]
    yield from complete
    if not complete and len(literals) > 1:
        sources = [[c for c, row in zip(before, table) if row[k : k + 1] == [True]] for k in range(len(literals))]
        if all(sources):
            needed = (candidates[0] for candidates in sources if all(c.error_line is not None for c in candidates))
            yield Candidate(before[0].value, find_first_error(needed))


def _is_compatible(literal: Literal, value: Value) -> bool:
    return literal.is_rounding_of(value) or (
        are_equal(literal.interval if literal.unit else literal.value, value)
        and isinstance(value, arb)
        and value.rad() > 1e-40
    )


def _match_inequality(before: list[Candidate], sign: str, own: list[Candidate]) -> Iterator[Candidate]:
    def compute_sign(left: Value, right: Value) -> int:
        if isinstance(left - right, Complex):
            raise Undefined
        return (
            0
            if are_equal(_compute_midpoints(left), _compute_midpoints(right))
            else 1
            if get_midpoint(left - right) > 0
            else -1
        )

    for left in before:
        for right in own:
            differences = list_entries(left.value - right.value)
            if {compute_sign(difference, 0 * difference) for difference in differences} <= _ALLOWED_SIGNS[sign]:
                yield Candidate(left.value, find_first_error([left, right]))
